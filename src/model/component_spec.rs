//! Components as users ask for them.

use std::fmt;
use std::str::FromStr;

use anyhow::{Result, ensure};

use super::{Component, Family, Platform, Version};

/// A component as a user asks for it: `cusparse-dev`, `cudnn`, `cudnn@8.9`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ComponentSpec {
    pub component: Component,
    /// Only add-ons have versions of their own.
    pub version: Option<Version>,
}

impl ComponentSpec {
    /// Whether the component can exist on `platform` at all. A pin serves a whole team, so its
    /// `gcc` and `nccl` lines mean nothing on Windows, and its `msbuild` nothing on Linux.
    pub fn applies_to(&self, platform: &Platform) -> bool {
        Family::find(self.component.family()).is_none_or(|family| family.exists_on(platform))
    }
}

impl From<Component> for ComponentSpec {
    fn from(component: Component) -> Self {
        Self { component, version: None }
    }
}

impl FromStr for ComponentSpec {
    type Err = anyhow::Error;

    fn from_str(typed: &str) -> Result<Self> {
        let (name, version) = match typed.split_once('@') {
            Some((name, version)) => (name, Some(version.trim().parse()?)),
            None => (typed, None),
        };
        let component = Component::spelled(name)?;
        ensure!(
            version.is_none() || component.is_addon(),
            "{component} has no version of its own: it comes with the CUDA release, so leave out the version"
        );
        // Debian's `libcudnn8` and `gcc-11` carry the major version in the name. A number after
        // `-cu` or `-cuda` is CUDA's, as all of compat's are.
        let name = name.to_ascii_lowercase().replace('_', "-");
        let own = name.split(|c: char| c.is_ascii_digit()).next().unwrap_or_default();
        let is_cudas = ["-cu", "-cuda", "-cuda-"].iter().any(|end| own.ends_with(end));
        let digits = name[own.len()..].split(|c: char| !c.is_ascii_digit()).next();
        let has_own = component.is_addon() && !is_cudas && component.family() != "compat";
        let version = version.or_else(|| digits.filter(|_| has_own)?.parse().ok());
        Ok(Self { component, version })
    }
}

impl fmt::Display for ComponentSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.version {
            Some(version) => write!(f, "{}@{version}", self.component),
            None => self.component.fmt(f),
        }
    }
}

super::serde_as_text!(ComponentSpec);
