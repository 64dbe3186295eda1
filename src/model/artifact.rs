//! Downloadable files, and where they come from.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Checksum, Component, InnerPath};

/// In order of preference.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    /// NVIDIA's builds as conda-forge packs them: half the bytes, and faster to unpack
    CondaForge,
    /// NVIDIA's download server
    Nvidia,
    /// Bootlin's toolchains, for a gcc older than any on conda-forge
    #[value(skip)]
    Bootlin,
    /// A file given to `--from` that no manifest lists
    #[value(skip)]
    File,
    /// One that a later cudaup has put in a lock or receipt
    #[value(skip)]
    #[serde(other)]
    Unknown,
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::CondaForge => "conda-forge",
            Self::Nvidia => "nvidia",
            Self::Bootlin => "bootlin",
            Self::File => "file",
            Self::Unknown => "unknown",
        })
    }
}

/// One archive or installer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Artifact {
    /// What is inside. With several, files are told apart by the patterns in `components.toml`,
    /// and the first one takes those that no pattern claims.
    pub holds: Vec<Component>,
    pub source: Source,
    /// Below the source's address, and below the source's folder in a mirror.
    pub path: InnerPath,
    /// The whole address, if the file is not on the source's usual host.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
    pub checksum: Checksum,
    /// The checksum before NVIDIA replaced the file at the same address. Either is accepted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earlier_checksum: Option<Checksum>,
}

impl Artifact {
    pub fn file_name(&self) -> &str {
        self.path.file_name()
    }

    pub fn accepts(&self, checksum: &Checksum) -> bool {
        self.checksum == *checksum || self.earlier_checksum.as_ref() == Some(checksum)
    }

    /// Everything it holds, with each library divided into its parts.
    pub fn components(&self) -> impl Iterator<Item = Component> {
        self.holds.iter().flat_map(Component::all_parts)
    }

    pub fn provides(&self, component: &Component) -> bool {
        self.holds.iter().any(|held| held.includes(component))
    }
}
