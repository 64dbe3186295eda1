//! Works out a project's `cuda.lock`. It serves a whole team, so nothing of this machine goes into it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::{Catalog, InstallSpec, Target};
use crate::model::compatibility::addon_runs_on;
use crate::model::{Platform, Request, Source, Version};
use crate::project::lockfile::{Locked, LockedArtifact};
use crate::project::{Lockfile, Pin};

impl Catalog {
    /// The lock of `release` for `pin`. It keeps the add-on versions and source of `earlier` where the pin allows.
    pub fn lockfile(
        &self,
        pin: &Pin,
        release: Version,
        earlier: Option<&Lockfile>,
        source: Option<Source>,
    ) -> Result<Lockfile> {
        let (host, manifest) = (Platform::host(), self.manifest(&release)?);
        let mut platforms = BTreeMap::new();
        for platform in
            Platform::supported().into_iter().chain([host.clone()]).collect::<BTreeSet<_>>()
        {
            let earlier = earlier.and_then(|earlier| earlier.platforms.get(&platform));
            // conda-forge may have the release for one platform only.
            let has = |source: &Source| {
                manifest
                    .artifacts
                    .get(&platform)
                    .into_iter()
                    .flatten()
                    .any(|it| it.source == *source)
            };
            let source = source.or(earlier.and_then(|earlier| earlier.source)).filter(has);
            match self.lock_platform(pin, &release, &platform, earlier, source) {
                Ok(locked) => drop(platforms.insert(platform, locked)),
                Err(error) if platform == host => return Err(error),
                Err(error) => log::info!("the lock leaves out {platform}: {error}"),
            }
        }
        Ok(Lockfile::new(pin, release, platforms))
    }

    fn lock_platform(
        &self,
        pin: &Pin,
        release: &Version,
        platform: &Platform,
        earlier: Option<&Locked>,
        source: Option<Source>,
    ) -> Result<Locked> {
        let mut spec = InstallSpec { source, ..InstallSpec::of_pin(pin, platform) };
        for wanted in &mut spec.components {
            let name = wanted.component.family();
            if let Some(before) = earlier.and_then(|earlier| earlier.addons.get(name))
                && wanted.version.as_ref().is_none_or(|version| version.covers(before))
                && pin.oldest_gpu().is_none_or(|sm| addon_runs_on(name, before, sm))
            {
                wanted.version = Some(before.clone());
            }
        }
        let available = self.newest(&Request::Release(release.clone()), platform, source)?;
        let receipt = self.plan(&available, &spec, Target::default(), None)?.receipt;
        let mut artifacts: Vec<LockedArtifact> =
            receipt.picks.iter().map(|pick| (&pick.artifact).into()).collect();
        artifacts.sort();
        let components = receipt.components().into_iter().cloned().collect();
        Ok(Locked { source, components, addons: receipt.addons, artifacts })
    }
}
