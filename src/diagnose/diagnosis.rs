//! What a log shows, before this machine is considered.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Cause;
use crate::model::{ComponentSpec, Version, VersionRange};
use crate::project::Architecture;

/// What a log shows besides its cause.
#[derive(Default)]
pub(super) struct LogFacts {
    /// The one that it names first.
    pub release: Option<Version>,
    /// Each with the text of its pattern's group `name`.
    pub marks: BTreeMap<Mark, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Mark {
    /// The program says which major version of CUDA it needs.
    NeededMajor,
    /// A package for that major version is installed.
    LikelyMajor,
    /// PyTorch's builder has accepted the toolkit.
    TorchBuild,
    Python,
    UsrLocal,
    /// The file in which a configure script has left the details.
    OtherLog,
}

/// A cause, and what its cure has to provide.
pub(super) struct Diagnosis {
    pub cause: Cause,
    pub summary: String,
    pub cure: CureKind,
    pub cuda: VersionRange,
    pub gcc: VersionRange,
    pub gpu: Option<Architecture>,
    pub components: Vec<ComponentSpec>,
    /// A folder below `include` that the compiler has to search.
    pub include: Option<String>,
    pub advice: Option<String>,
}

impl Diagnosis {
    pub fn new(cause: Cause, summary: String) -> Self {
        let (cure, cuda, gcc, gpu) = Default::default();
        Self {
            cause,
            summary,
            cure,
            cuda,
            gcc,
            gpu,
            components: Vec::new(),
            include: None,
            advice: None,
        }
    }
}

/// How a cause is cured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum CureKind {
    /// Build in the environment of a fitting toolkit with the right components. Those down to `Driver` refine this.
    #[default]
    Toolkit,
    /// And correct the variables that name it.
    Variables,
    /// And tell XLA where it is.
    Xla,
    /// And give its ptxas to Triton.
    Triton,
    /// And bring a gcc if none here fits.
    Compiler,
    /// And name GPU architectures in the pin.
    Architectures,
    /// Or do that, which leaves out the one that the build trips on.
    OtherArchitectures,
    /// It must be one that cudaup installed.
    AmendedHeaders,
    /// A release after the one used.
    Newer,
    /// A release before the one used.
    Older,
    /// A release that accepts a newer MSVC than the one used.
    Msvc,
    /// A release that compiles for this machine's GPU.
    Gpu,
    /// A release that the driver can run, if the driver is known.
    Driver,
    /// Take CUDA libraries and stubs off the loader's path.
    LibraryPath,
    /// Only advice on making the driver reachable.
    NoDriver,
    Nothing,
}
