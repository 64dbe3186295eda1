//! Ready-made choices of components.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Component, Family, Part};

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum Profile {
    /// Nothing but the components that you name: for the smallest images
    Empty,
    /// The compiler and the CUDA runtime: enough for kernels
    Minimal,
    /// Minimal, and every library's headers and link stubs: for framework extensions and CI
    Build,
    /// Build, and the run-time libraries and binary utilities: what compiles also runs
    #[default]
    Default,
    /// Default, and static libraries, debugger, sanitizer and profilers
    Complete,
    /// The run-time libraries alone: for deployment images
    Runtime,
    /// One that a later cudaup has put in a receipt
    #[value(skip)]
    #[serde(other)]
    Unknown,
}

impl Profile {
    pub fn holds(self, component: &Component) -> bool {
        let smallest = match Family::find(component.family()) {
            Some(family) => family.profile,
            // New in a release that came out after this cudaup.
            None => Some(Self::Complete),
        };
        let Some(smallest) = smallest else { return false };
        match (self, component.part()) {
            (Self::Runtime, part) => part == Part::Runtime && smallest <= Self::Default,
            (_, Part::Headers) if smallest == Self::Default => self >= Self::Build,
            (_, Part::Static) if smallest == Self::Default => self == Self::Complete,
            _ => self >= smallest,
        }
    }

    /// Whether this profile holds all that `other` does.
    pub fn covers(self, other: Self) -> bool {
        match (self, other) {
            // It may hold anything, and a launcher must not stop for that.
            (_, Self::Empty) | (Self::Unknown, _) => true,
            (_, Self::Runtime) => self >= Self::Default,
            (Self::Runtime, _) => false,
            _ => self >= other,
        }
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}
