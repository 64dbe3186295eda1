//! What one release has on one platform, and what to say when it lacks something.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow};

use super::{Build, Catalog};
use crate::model::compatibility::Series;
use crate::model::text::{listed, nearest};
use crate::model::{Artifact, Component, ComponentSpec, Family, Hint, Platform, Version};

/// Everything that can go into one release's prefix on one platform.
#[derive(Clone, Debug)]
pub struct Available {
    pub release: Version,
    pub platform: Platform,
    pub artifacts: Vec<Artifact>,
    /// The builds of those add-ons that have been loaded.
    pub addons: BTreeMap<String, Vec<Build>>,
}

impl Available {
    pub fn new(release: Version, platform: Platform, artifacts: Vec<Artifact>) -> Self {
        Self { release, platform, artifacts, addons: BTreeMap::new() }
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
        self.artifacts.iter().flat_map(Artifact::components).collect()
    }

    /// The builds of a loaded add-on that work with this release.
    pub fn fitting_builds(&self, addon: &str) -> impl Iterator<Item = &Build> {
        let newest_gcc =
            (addon == Family::GCC).then(|| Series::of(&self.release).newest_working_gcc());
        let builds = self.addons.get(addon).into_iter().flatten();
        builds.filter(move |build| {
            build.cuda.contains(&self.release)
                && newest_gcc
                    .as_ref()
                    .is_none_or(|newest| build.version <= *newest || newest.covers(&build.version))
        })
    }

    /// False for a gcc that this release accepts, but fails with on some code.
    pub fn is_proven(&self, addon: &str, build: &Build) -> bool {
        let newest = Series::of(&self.release).addon_gcc.as_ref();
        addon != Family::GCC || newest.is_none_or(|it| build.version.major() <= it.major())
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
