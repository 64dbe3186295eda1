//! An argument that names an installed toolkit: a request, or anything that `cudaup list` prints.

use std::fmt;
use std::str::FromStr;

use anyhow::{Result, anyhow};

use crate::context::Context;
use crate::home::Home;
use crate::model::text::listed;
use crate::model::{Hint, Request};
use crate::select;
use crate::toolkit::{Toolkit, ToolkitId, Variant};

#[derive(Clone)]
pub enum ToolkitName {
    Request(Request),
    /// Such as `12.4.1-cudnn8.9`, which no request means.
    Variant(ToolkitId),
}

impl FromStr for ToolkitName {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let variant = || {
            let (release, suffix) = text.split_at(text.find('-')?);
            Some(ToolkitId {
                release: release.parse().ok()?,
                variant: Variant::from_suffix(suffix)?,
            })
        };
        text.parse().map(Self::Request).or_else(|error| variant().map(Self::Variant).ok_or(error))
    }
}

impl fmt::Display for ToolkitName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Request(request) => request.fmt(f),
            Self::Variant(id) => id.fmt(f),
        }
    }
}

impl ToolkitName {
    /// The newest installed match.
    pub fn find(&self, context: &Context) -> Result<Toolkit> {
        match self {
            Self::Request(request) => {
                select::required(&context.home, context.selection(Some(request.clone()))?.as_ref())
            }
            Self::Variant(_) => self.find_only(&context.home),
        }
    }

    /// The one installed toolkit that this can mean, for a command that must not guess.
    pub fn find_only(&self, home: &Home) -> Result<Toolkit> {
        let installed = home.installed()?;
        let is_match = |toolkit: &&Toolkit| match self {
            Self::Request(request) => {
                toolkit.id.variant == Variant::Plain && request.matches(toolkit.release())
            }
            Self::Variant(id) => toolkit.id == *id,
        };
        let matching: Vec<&Toolkit> = installed.iter().filter(is_match).collect();
        match matching[..] {
            [only] => Ok(only.clone()),
            [] => {
                let mut names: Vec<String> = installed.iter().map(Toolkit::name).collect();
                names.extend(home.linked()?.into_iter().map(|(name, _)| name));
                let next_step = if names.is_empty() {
                    format!("{} has no toolkit at all; check CUDAUP_HOME", home.root().display())
                } else {
                    format!("name one of {}", listed(names))
                };
                Err(match self {
                    Self::Request(request) if !request.is_a_release() => {
                        anyhow!("no toolkit is called `{request}`")
                    }
                    _ => anyhow!("CUDA {self} is not installed"),
                }
                .hint(next_step))
            }
            _ => {
                let names = listed(matching.iter().map(|toolkit| toolkit.name()));
                Err(anyhow!("{self} could mean {names}").hint("name the one that you mean in full"))
            }
        }
    }
}
