//! The receipt: what a prefix holds. A prefix counts as installed exactly when it has one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};

use crate::files;
use crate::model::text::listed;
use crate::model::{
    Artifact, Component, ComponentSpec, Family, Hint, Part, Platform, Profile, Source, Version,
};

/// The folder in a prefix for cudaup's own records.
pub const RECORDS: &str = ".cudaup";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Receipt {
    pub release: Version,
    pub platform: Platform,
    /// The profiles that are installed in full. `empty` goes without saying.
    pub profiles: BTreeSet<Profile>,
    /// The source that `--source` forced.
    pub source: Option<Source>,
    pub addons: BTreeMap<String, Version>,
    /// In the order they are laid over each other, so a patch follows its installer.
    pub picks: Vec<SelectedArtifact>,
    /// Libraries that link but cannot run (`cusparse` for `-lcusparse`), and the component that has each.
    pub stub_only: BTreeMap<String, Component>,
    /// The name of the list of files, which lies beside the receipt.
    pub file_list: String,
    /// The bytes in those files.
    #[serde(default)]
    pub size: Option<u64>,
}

/// An artifact, and the components that are taken from it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SelectedArtifact {
    pub artifact: Artifact,
    pub components: BTreeSet<Component>,
}

impl Receipt {
    pub fn empty(release: Version, platform: Platform) -> Self {
        Self {
            release,
            platform,
            profiles: BTreeSet::new(),
            source: None,
            addons: BTreeMap::new(),
            picks: Vec::new(),
            stub_only: BTreeMap::new(),
            file_list: String::new(),
            size: None,
        }
    }

    pub fn path(prefix: &Path) -> PathBuf {
        prefix.join(RECORDS).join("receipt.json")
    }

    pub fn load(prefix: &Path) -> Result<Option<Self>> {
        let path = Self::path(prefix);
        let Some(bytes) = files::read_bytes(&path)? else { return Ok(None) };
        serde_json::from_slice(&bytes)
            .with_context(|| format!("{} is damaged", path.display()))
            .hint("remove this toolkit with `cudaup uninstall`, and install it again")
    }

    /// Refuses what a later cudaup wrote and this one would lose by writing it back.
    pub fn known(self) -> Result<Self> {
        let mut sources = self.picks.iter().map(|pick| pick.artifact.source).chain(self.source);
        if sources.any(|it| it == Source::Unknown) || self.profiles.contains(&Profile::Unknown) {
            return Err(anyhow!("CUDA {} was installed by a newer cudaup", self.release)
                .hint("run `cudaup self update`"));
        }
        Ok(self)
    }

    pub fn components(&self) -> BTreeSet<&Component> {
        self.picks.iter().flat_map(|pick| &pick.components).collect()
    }

    /// Each as `cudnn 9.1.0`.
    pub fn addon_versions(&self) -> impl Iterator<Item = String> {
        self.addons.iter().map(|(name, version)| {
            let part = if self.has(&Component::new(name, Part::Headers)) { "-headers" } else { "" };
            format!("{name}{part} {version}")
        })
    }

    /// Such as `build profile, cudnn 9.1.0`. Empty if it has no whole profile and no add-on.
    pub fn summary(&self) -> String {
        let is_largest = |profile: &&Profile| {
            self.profiles.iter().all(|other| other == *profile || !other.covers(**profile))
        };
        let profiles = self.profiles.iter().filter(is_largest);
        listed(profiles.map(|profile| format!("{profile} profile")).chain(self.addon_versions()))
    }

    pub fn has(&self, component: &Component) -> bool {
        self.picks.iter().any(|pick| pick.components.contains(component))
    }

    /// The largest of its profiles.
    pub fn profile(&self) -> Option<Profile> {
        self.profiles
            .iter()
            .copied()
            .filter(|it| *it != Profile::Unknown)
            .max_by_key(|it| (*it != Profile::Runtime, *it))
    }

    pub fn is_from_installer(&self) -> bool {
        self.picks.iter().any(|pick| pick.artifact.is_installer())
    }

    pub fn has_profile(&self, profile: Profile) -> bool {
        profile == Profile::Empty || self.profiles.iter().any(|installed| installed.covers(profile))
    }

    pub fn satisfies(&self, spec: &ComponentSpec) -> bool {
        match &spec.version {
            version if spec.component.is_addon() => {
                let installed = self.addons.get(spec.component.family());
                installed.is_some_and(|it| version.as_ref().is_none_or(|wanted| wanted.covers(it)))
                    && self.components().iter().any(|it| it.includes(&spec.component))
            }
            Some(wanted) => self
                .addons
                .get(spec.component.family())
                .is_some_and(|version| wanted.covers(version)),
            // A later cudaup may have divided it into parts.
            None if Family::find(spec.component.family()).is_none() => {
                self.components().iter().any(|part| spec.component.includes(part))
            }
            None => spec.component.usual_parts().iter().all(|part| self.has(part)),
        }
    }

    /// Takes out every component for which `unwanted` holds, and the profiles that this breaks.
    pub fn remove(&mut self, unwanted: impl Fn(&Component) -> bool) {
        let removed: Vec<Component> = self
            .components()
            .into_iter()
            .filter(|component| unwanted(component))
            .cloned()
            .collect();
        let all = <Profile as clap::ValueEnum>::value_variants().iter().copied();
        self.profiles = all
            .filter(|&profile| profile != Profile::Empty)
            .filter(|&profile| {
                self.has_profile(profile) && !removed.iter().any(|gone| profile.holds(gone))
            })
            .collect();
        self.addons.retain(|addon, _| removed.iter().all(|gone| gone.family() != addon));
        for pick in &mut self.picks {
            pick.components.retain(|component| !unwanted(component));
        }
        self.picks.retain(|pick| !pick.components.is_empty());
    }
}
