//! What is wrong, apart from how this machine would cure it.

use serde::Deserialize;

use super::Cause;
use crate::model::{ComponentSpec, VersionRange};

/// A cause, and what its cure has to provide.
pub(super) struct Diagnosis {
    pub cause: Cause,
    pub summary: String,
    pub cure: CureKind,
    pub cuda: VersionRange,
    pub components: Vec<ComponentSpec>,
    /// A folder below `include` that the compiler has to search.
    pub include: Option<String>,
    pub advice: Option<String>,
}

impl Diagnosis {
    pub fn new(cause: Cause, summary: String) -> Self {
        let (cure, cuda) = Default::default();
        Self { cause, summary, cure, cuda, components: Vec::new(), include: None, advice: None }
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
