//! Downloadable files, and where they come from.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Checksum, Component, InnerPath, Version};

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
    /// NVIDIA's Python wheels, whose headers can be fetched without their libraries
    Wheels,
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

/// Each source's name, which is also its folder in a mirror, and its own server.
const SOURCES: &[(Source, &str, Option<&str>)] = &[
    (Source::CondaForge, "conda-forge", Some(env!("CUDAUP_CONDA_FORGE_URL"))),
    (Source::Nvidia, "nvidia", Some("https://developer.download.nvidia.com/compute")),
    (
        Source::Bootlin,
        "bootlin",
        Some("https://toolchains.bootlin.com/downloads/releases/toolchains"),
    ),
    (Source::Wheels, "wheels", Some("https://pypi.nvidia.com")),
    (Source::File, "file", None),
];

impl Source {
    /// Those that have a server, with its address.
    pub fn servers() -> impl Iterator<Item = (Self, &'static str)> {
        SOURCES.iter().filter_map(|&(source, _, address)| Some((source, address?)))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(
            SOURCES
                .iter()
                .find(|(source, ..)| source == self)
                .map_or("unknown", |(_, name, _)| name),
        )
    }
}

/// One archive or installer, or a part of a wheel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Artifact {
    /// What is inside. With several, files are told apart by the patterns in `components.toml`,
    /// and the first one takes those that no pattern claims.
    #[serde(deserialize_with = "not_empty")]
    pub holds: Vec<Component>,
    pub source: Source,
    /// Below the source's address, and below the source's folder in a mirror.
    pub path: InnerPath,
    /// The whole address, if the file is not on the source's usual host.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// Where a part starts in its file. `size` and `checksum` are then the part's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub offset: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
    pub checksum: Checksum,
    /// The checksum before NVIDIA replaced the file at the same address. Either is accepted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earlier_checksum: Option<Checksum>,
}

fn not_empty<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<Component>, D::Error> {
    let holds = Some(Vec::deserialize(deserializer)?).filter(|holds: &Vec<_>| !holds.is_empty());
    holds.ok_or_else(|| serde::de::Error::custom("an artifact holds at least one component"))
}

impl Artifact {
    /// The component that takes the files which no other claims.
    pub fn main(&self) -> &Component {
        &self.holds[0]
    }
    pub fn file_name(&self) -> &str {
        self.path.file_name()
    }

    /// The bytes of its file that it is, if it is a part.
    pub fn part(&self) -> Option<std::ops::Range<u64>> {
        Some(self.offset?..self.offset?.saturating_add(self.size?))
    }

    /// Where a mirror that lacks the whole file keeps it.
    pub fn own_path(&self) -> InnerPath {
        let of_part = |part: std::ops::Range<u64>| {
            format!("{}.{}-{}", self.path, part.start, part.end).parse().ok()
        };
        self.part().and_then(of_part).unwrap_or_else(|| self.path.clone())
    }

    /// That of its first component, as its file's name gives it.
    pub fn version(&self) -> Option<Version> {
        let mut words = self.file_name().split('-').filter(|_| !self.is_installer());
        words.find_map(|word| word.split(".post").next()?.parse().ok().filter(Version::is_exact))
    }

    /// Whether it is one of NVIDIA's whole installers, or a patch for one.
    pub fn is_installer(&self) -> bool {
        ["nvcc", "cudart", "cublas"]
            .iter()
            .all(|family| self.holds.iter().any(|it| it.family() == *family))
    }

    pub fn is_wheel(&self) -> bool {
        fast_glob::glob_match("*.whl", self.file_name())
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
