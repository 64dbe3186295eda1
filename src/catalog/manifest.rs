//! The formats of `manifests/releases/*.toml` and `manifests/addons/*.toml`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::model::{Artifact, Component, Platform, Source, Version, VersionRange};

/// One release. Within a source, later artifacts are laid over earlier ones.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub artifacts: BTreeMap<Platform, Vec<Artifact>>,
    /// What only NVIDIA's index can supply, if the manifest was made without that.
    #[serde(default)]
    pub lacks: BTreeMap<Platform, BTreeSet<Component>>,
}

impl Manifest {
    pub fn has_source(&self, source: Source) -> bool {
        self.artifacts.values().flatten().any(|artifact| artifact.source == source)
    }

    pub fn lacks_index(&self) -> bool {
        !self.lacks.is_empty() || !self.has_source(Source::Nvidia)
    }

    /// Takes NVIDIA's archives from the manifest that its index gives.
    pub fn add_index(&mut self, index: Self) {
        for (platform, artifacts) in index.artifacts {
            let own = self.artifacts.entry(platform).or_default();
            for artifact in artifacts {
                if own.iter().all(|known| known.checksum != artifact.checksum) {
                    own.push(artifact);
                }
            }
        }
        self.lacks.clear();
    }

    pub fn to_toml(&self) -> Result<String> {
        let mut text = String::from("[artifacts]\n");
        for (platform, artifacts) in &self.artifacts {
            writeln!(text, "{platform} = {}", one_to_a_line(artifacts)?)?;
        }
        text += if self.lacks.is_empty() { "" } else { "\n[lacks]\n" };
        for (platform, components) in &self.lacks {
            writeln!(text, "{platform} = {}", inline(components)?)?;
        }
        Ok(text)
    }
}

/// Every build of one add-on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AddonManifest {
    #[serde(rename = "build")]
    pub builds: Vec<Build>,
}

/// One version of an add-on, from one source.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Build {
    pub version: Version,
    /// The releases it works with.
    pub cuda: VersionRange,
    pub platform: Platform,
    pub artifacts: Vec<Artifact>,
}

impl AddonManifest {
    pub fn to_toml(&self) -> Result<String> {
        let mut tables = Vec::new();
        for Build { version, cuda, platform, artifacts } in &self.builds {
            let (cuda, artifacts) = (inline(cuda)?, one_to_a_line(artifacts)?);
            tables.push(format!("[[build]]\nversion = \"{version}\"\ncuda = {cuda}\nplatform = \"{platform}\"\nartifacts = {artifacts}\n"));
        }
        Ok(tables.join("\n"))
    }
}

fn one_to_a_line(artifacts: &[Artifact]) -> Result<String> {
    let mut text = String::from("[\n");
    for artifact in artifacts {
        writeln!(text, "  {},", inline(artifact)?)?;
    }
    Ok(text + "]")
}

fn inline(value: &impl Serialize) -> Result<String> {
    let mut text = String::new();
    value.serialize(toml::ser::ValueSerializer::new(&mut text))?;
    Ok(text)
}
