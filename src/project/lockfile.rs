//! `cuda.lock`: the exact release, add-ons and artifacts of a pin, on every platform.
//!
//! A lock only narrows the choice among catalogued artifacts. Nothing in it is used as an address.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};

use super::Pin;
use crate::files;
use crate::home::Home;
use crate::model::text::listed;
use crate::model::{
    Artifact, Checksum, Component, Family, Hint, InnerPath, Platform, Source, Version,
};
use crate::toolkit::{Receipt, ToolkitId, Variant};

const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lockfile {
    format: u32,
    /// The summary of the pin it was made from.
    pub pin: String,
    pub release: Version,
    pub platforms: BTreeMap<Platform, Locked>,
}

/// What is installed on one platform.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Locked {
    /// The source that `--source` forced.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub addons: BTreeMap<String, Version>,
    pub components: BTreeSet<Component>,
    pub artifacts: Vec<LockedArtifact>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LockedArtifact {
    pub source: Source,
    pub path: InnerPath,
    pub checksum: Checksum,
}

impl From<&Artifact> for LockedArtifact {
    fn from(artifact: &Artifact) -> Self {
        Self {
            source: artifact.source,
            path: artifact.path.clone(),
            checksum: artifact.checksum.clone(),
        }
    }
}

impl Lockfile {
    pub fn new(pin: &Pin, release: Version, platforms: BTreeMap<Platform, Locked>) -> Self {
        Self { format: FORMAT, pin: pin.summary(), release, platforms }
    }

    pub fn load(path: &Path) -> Result<Option<Self>> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        const REMAKE: &str = "restore it, or delete it and run `cudaup lock`";
        if super::is_ignored(path) {
            return Ok(None);
        }
        let text = files::read_small_text(path).map_err(anyhow::Error::from).hint(REMAKE)?;
        let Some(text) = text else { return Ok(None) };
        let read = || {
            text.lines().try_for_each(super::refuse_conflict)?;
            // Until its format is seen it may be any file, a private one too, and is not quoted.
            let header: Header =
                toml::from_str(&text).ok().context("it is damaged, or not a lock file")?;
            if header.format != FORMAT {
                return Err(
                    anyhow!("it was written by a newer cudaup").hint("run `cudaup self update`")
                );
            }
            files::parse_toml(&text)
        };
        read().with_context(|| format!("cannot read {}", path.display())).hint(REMAKE)
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        let text = format!(
            "# Written by `cudaup lock`. Commit this file; do not edit it.\n{}",
            toml::to_string(self)?
        );
        files::replace(path, text.as_bytes())
    }

    pub fn agrees_with(&self, pin: &Pin) -> bool {
        // With lines that only a later cudaup knows, the summary cannot be compared.
        // Format 1 has also taken an add-on's headers for the whole add-on.
        let whole = |text: String, addon: &Family| {
            text.replace(&format!("{}-headers", addon.name), &addon.name)
        };
        (self.pin == pin.summary()
            || self.pin == Family::addons().fold(pin.summary(), whole)
            || !pin.unknown.is_empty())
            && pin.request.matches(&self.release)
    }

    pub fn on(&self, platform: &Platform) -> Result<&Locked> {
        self.platforms
            .get(platform)
            .with_context(|| format!("cuda.lock covers {}, but not {platform}", listed(self.platforms.keys())))
            .hint(format!("run `cudaup update` and `cudaup lock`, or pin a release and components that {platform} has"))
    }
}

impl Locked {
    /// The variant of `release` that holds this. Its key is made of the checksums. One installer serves
    /// several profiles, so where another lock's prefix has that key, the components count too. That
    /// prefix is then the second value, if it has all of this lock's and can serve until `install` has run.
    pub fn variant(&self, home: &Home, release: &Version) -> (Variant, Option<Variant>) {
        let key = |text: &str| {
            Variant::Locked(Checksum::sha256_of(text.as_bytes()).as_str()[..10].into())
        };
        let checksums: String =
            self.artifacts.iter().map(|artifact| artifact.checksum.as_str()).collect();
        let (usual, exact) =
            (key(&checksums), key(&format!("{checksums} {}", listed(&self.components))));
        let receipt = |variant: &Variant| {
            let id = ToolkitId { release: release.clone(), variant: variant.clone() };
            home.with_shared().find_map(|home| Receipt::load(&home.prefix(&id)).ok()?)
        };
        if receipt(&exact).is_some() {
            return (exact, None);
        }
        let Some(receipt) = receipt(&usual) else { return (usual, None) };
        let mut installed = receipt.components();
        installed.retain(|it| it.family() != Family::GCC || self.components.contains(it));
        if installed.iter().copied().eq(&self.components) {
            return (usual, None);
        }
        (exact, self.components.iter().all(|it| installed.contains(it)).then_some(usual))
    }

    pub fn lists(&self, artifact: &Artifact) -> bool {
        self.artifacts.contains(&artifact.into())
    }
}
