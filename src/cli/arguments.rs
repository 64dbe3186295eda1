//! Arguments that several commands take.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::Result;

use super::output::say;
use crate::catalog::{Catalog, InstallSpec, LocalFile};
use crate::context::Context;
use crate::diagnose::{Workspace, auto};
use crate::files;
use crate::install::Order;
use crate::model::{Checksum, ComponentSpec, Profile, Request, Source, hint};

/// Parses an argument so that clap's message includes the next step.
pub fn with_hint<T: FromStr<Err = anyhow::Error>>(text: &str) -> Result<T, String> {
    // clap has named the value already.
    text.parse().map_err(|error| hint::next_step(&error).map_or(error.to_string(), str::to_owned))
}

/// A request, or the wish that cudaup choose one.
#[derive(Clone)]
pub enum RequestOrAuto {
    Request(Request),
    Auto,
}

impl FromStr for RequestOrAuto {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.eq_ignore_ascii_case("auto") {
            Ok(Self::Auto)
        } else {
            text.parse().map(Self::Request)
        }
    }
}

impl RequestOrAuto {
    pub fn resolve(&self, context: &Context) -> Result<Request> {
        match self {
            Self::Request(request) => Ok(request.clone()),
            Self::Auto => {
                let (series, reason) = auto::choose(&Workspace::here(&context.env)?, &[])?;
                say(format_args!("Chose CUDA {series}: {reason}"));
                Ok(Request::Release(series))
            }
        }
    }
}

/// A file or folder. An address is refused here, before a message or a folder's name repeats its password.
#[derive(Clone)]
pub struct LocalPath;

impl clap::builder::TypedValueParser for LocalPath {
    type Value = PathBuf;

    fn parse_ref(
        &self,
        command: &clap::Command,
        _: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<PathBuf, clap::Error> {
        if value.is_empty() || value.to_string_lossy().contains("://") {
            let message = "give the path of a file or folder on this machine, not an address";
            return Err(command.clone().error(clap::error::ErrorKind::InvalidValue, message));
        }
        Ok(files::expand_home(value.as_ref()))
    }
}

// What a toolkit should hold.
#[derive(clap::Args)]
pub struct InstallArgs {
    /// Which components to take; a new toolkit gets `default`, and an installed one keeps what it has
    #[arg(long, ignore_case = true)]
    profile: Option<Profile>,
    /// A further component or add-on, such as cusparse, cudnn or cudnn@8.9; may be repeated
    #[arg(short, long = "component", value_name = "COMPONENT", value_delimiter = ',')]
    #[arg(value_parser = with_hint::<ComponentSpec>)]
    components: Vec<ComponentSpec>,
    /// Take the toolkit from this source only
    #[arg(long)]
    source: Option<Source>,
}

impl InstallArgs {
    pub fn spec(&self) -> InstallSpec {
        InstallSpec {
            profile: self.profile,
            components: self.components.clone(),
            source: self.source,
            ..InstallSpec::default()
        }
    }
}

impl LocalFiles {
    /// Finds out which of the order's artifacts the files are. With a checksum, the first may stand for `addon`.
    pub fn add_to(
        &self,
        catalog: &Catalog,
        order: &mut Order,
        addon: Option<&ComponentSpec>,
    ) -> Result<()> {
        if !self.from.is_empty() {
            let available = catalog.narrowed(&order.available, &order.spec)?;
            order.spec.local_files =
                LocalFile::identify_all(&self.from, self.sha256.as_ref(), &available, addon)?;
        }
        Ok(())
    }
}

// Files to take in place of downloads.
#[derive(clap::Args)]
pub struct LocalFiles {
    /// Use an installer, patch or archive that you already have; may be repeated
    #[arg(long, value_name = "FILE", value_parser = LocalPath)]
    pub from: Vec<PathBuf>,
    /// The SHA-256 of the first --from file, which admits one that cudaup does not know
    #[arg(long, value_name = "HEX", requires = "from")]
    pub sha256: Option<Checksum>,
}
