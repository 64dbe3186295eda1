//! What one release has on one platform, and what to say when it lacks something.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow};

use super::{Build, Catalog, InstallSpec, Manifest};
use crate::model::compatibility::Series;
use crate::model::text::{listed, nearest};
use crate::model::{Artifact, Component, ComponentSpec, Family, Hint, Platform, Source, Version};

/// Everything that can go into one release's prefix on one platform.
#[derive(Clone, Debug)]
pub struct Available {
    pub release: Version,
    pub platform: Platform,
    pub artifacts: Vec<Artifact>,
    /// What it probably has too, though only NVIDIA's index could say where.
    pub lacks: BTreeSet<Component>,
    /// What a lock lists stays on offer, even if it brings no files.
    pub locked: BTreeSet<Component>,
    /// The builds of those add-ons that have been loaded.
    pub addons: BTreeMap<String, Vec<Build>>,
}

impl Available {
    pub fn new(release: Version, platform: Platform, artifacts: Vec<Artifact>) -> Self {
        Self {
            release,
            platform,
            artifacts,
            lacks: BTreeSet::new(),
            locked: BTreeSet::new(),
            addons: BTreeMap::new(),
        }
    }

    pub(super) fn of(release: Version, platform: &Platform, mut manifest: Manifest) -> Self {
        let artifacts = manifest.artifacts.remove(platform).unwrap_or_default();
        Self {
            lacks: manifest.lacks.remove(platform).unwrap_or_default(),
            ..Self::new(release, platform.clone(), artifacts)
        }
    }

    /// What `spec` asks for, and only NVIDIA's index could supply.
    pub fn lacking(&self, spec: &InstallSpec) -> Vec<&Component> {
        let is_wanted = |it: &&Component| {
            spec.profile.is_some_and(|profile| profile.holds(it))
                || spec.components.iter().any(|named| named.component.usual_parts().contains(it))
        };
        self.lacks.iter().filter(is_wanted).collect()
    }

    /// Loads the builds of the add-ons among `components`.
    pub fn load_addons<'a>(
        &mut self,
        catalog: &Catalog,
        components: impl IntoIterator<Item = &'a Component>,
    ) -> Result<()> {
        for addon in components.into_iter().filter(|component| component.is_addon()) {
            if !self.addons.contains_key(addon.family()) {
                let mut builds = catalog.addon(addon.family())?.builds;
                builds.retain(|build| build.platform == self.platform);
                self.addons.insert(addon.family().into(), builds);
            }
        }
        Ok(())
    }

    /// The release's artifacts, then those of the loaded add-ons.
    pub fn all_artifacts(&self) -> impl Iterator<Item = &Artifact> {
        self.artifacts
            .iter()
            .chain(self.addons.values().flatten().flat_map(|build| &build.artifacts))
    }

    /// Drops the artifacts that fail `keep`, and the add-on builds that need them.
    pub fn retain(&mut self, keep: impl Fn(&Artifact) -> bool) {
        self.artifacts.retain(&keep);
        for builds in self.addons.values_mut() {
            builds.retain(|build| build.artifacts.iter().all(&keep));
        }
    }

    /// The release's own components, with libraries divided into parts.
    pub fn components(&self) -> BTreeSet<Component> {
        let is_hollow = |it: &Component| {
            Family::find(it.family())
                .is_some_and(|family| family.is_hollow(&self.release, &self.platform))
        };
        self.artifacts
            .iter()
            .flat_map(Artifact::components)
            .filter(|it| self.locked.contains(it) || !is_hollow(it))
            .collect()
    }

    /// The builds of a loaded add-on that work with this release.
    pub fn fitting_builds(&self, addon: &str) -> impl Iterator<Item = &Build> {
        let series = Series::of(&self.release);
        self.addons.get(addon).into_iter().flatten().filter(move |build| {
            // Pins and locks may name Bootlin's gcc 6, which compiles most code.
            let is_bootlins = build.artifacts.iter().all(|it| it.source == Source::Bootlin);
            let newest = if is_bootlins { series.gcc.clone() } else { series.newest_working_gcc() };
            build.cuda.contains(&self.release)
                && (addon != Family::GCC
                    || build.version <= newest
                    || newest.covers(&build.version))
        })
    }

    /// False for a gcc that this release accepts, but fails with on some code.
    pub fn is_proven(&self, addon: &str, build: &Build) -> bool {
        let series = Series::of(&self.release);
        let newest = || series.addon_gcc.clone().unwrap_or_else(|| series.newest_working_gcc());
        addon != Family::GCC || build.version.major() <= newest().major()
    }

    pub(super) fn no_such_build(&self, spec: &ComponentSpec) -> anyhow::Error {
        let name = spec.component.family();
        let series: BTreeSet<Version> =
            self.fitting_builds(name).map(|build| build.version.series()).collect();
        let error = anyhow!(
            "no build of {spec} is known that fits CUDA {} on {}",
            self.release,
            self.platform
        );
        if series.is_empty() {
            error.hint(format!("if you have one, run `cudaup component add {name}@VERSION --from FILE --sha256 HEX`"))
        } else {
            error.hint(format!("these versions fit: {}", listed(series)))
        }
    }

    pub(super) fn no_such_component(
        &self,
        component: &Component,
        offered: &BTreeSet<Component>,
    ) -> anyhow::Error {
        if component.usual_parts().iter().any(|part| self.lacks.contains(part)) {
            return anyhow!(
                "{component} of CUDA {} is listed only in NVIDIA's index, which is not at hand",
                self.release
            )
            .hint("run `cudaup update` where NVIDIA's server or a mirror of it can be reached");
        }
        if Family::find(component.family()).is_some() {
            return anyhow!("{component} is not available for CUDA {} on {}", self.release, self.platform)
                .hint("`cudaup component list` shows what a toolkit can have, and `cudaup update` may learn more");
        }
        let addons = Family::addons().map(|family| family.name.as_str());
        let names: BTreeSet<&str> = offered.iter().map(Component::family).chain(addons).collect();
        let error = anyhow!("there is no component called `{component}`");
        match nearest(component.family(), names.iter().copied()) {
            similar if similar.is_empty() => {
                error.hint(format!("the components are {}", listed(names)))
            }
            similar => error.hint(format!("did you mean {}?", similar.join(" or "))),
        }
    }
}
