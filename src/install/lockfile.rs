//! Works out a project's `cuda.lock`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::Installer;
use crate::catalog::InstallSpec;
use crate::model::compatibility::addon_runs_on;
use crate::model::{ComponentSpec, Platform, Request, Source, Version};
use crate::project::lockfile::{Locked, LockedArtifact};
use crate::project::{Lockfile, Pin};

impl Installer<'_> {
    /// The lock for `pin`. It keeps the release, add-on versions and source of `earlier` where the pin
    /// allows. Failing that it takes the release `in_use`, and failing that the newest.
    pub fn lockfile(
        &self,
        pin: &Pin,
        earlier: Option<&Lockfile>,
        in_use: Option<Version>,
        source: Option<Source>,
    ) -> Result<Lockfile> {
        let host = Platform::host();
        let earlier = earlier.filter(|earlier| pin.request.matches(&earlier.release));
        let request = earlier
            .map(|earlier| earlier.release.clone())
            .or(in_use)
            .map_or_else(|| pin.request.clone(), Request::Release);
        let release = self.available(&request, &host, source)?.release;
        let manifest = self.catalog.manifest(&release)?;

        let mut platforms = BTreeMap::new();
        for platform in
            &Platform::supported().into_iter().chain([host.clone()]).collect::<BTreeSet<_>>()
        {
            if !manifest.artifacts.contains_key(platform) {
                self.notice(format!("the lock leaves out {platform}, for which CUDA {release} is not known; `cudaup update` may learn it"));
                continue;
            }
            let earlier = earlier.and_then(|earlier| earlier.platforms.get(platform));
            // conda-forge may have the release for one platform only.
            let has = |source: &Source| {
                manifest.artifacts[platform].iter().any(|artifact| artifact.source == *source)
            };
            match self.lock_platform(
                pin,
                &Request::Release(release.clone()),
                platform,
                earlier,
                source.or(earlier.and_then(|earlier| earlier.source)).filter(has),
            ) {
                Ok(locked) => drop(platforms.insert(platform.clone(), locked)),
                Err(error) if *platform == host => return Err(error),
                Err(error) => self.notice(format!("the lock leaves out {platform}: {error}")),
            }
        }
        Ok(Lockfile::new(pin, release, platforms))
    }

    fn lock_platform(
        &self,
        pin: &Pin,
        release: &Request,
        platform: &Platform,
        earlier: Option<&Locked>,
        source: Option<Source>,
    ) -> Result<Locked> {
        let as_before = |spec: &ComponentSpec| {
            let before = earlier.and_then(|earlier| earlier.addons.get(spec.component.family()));
            let before = before
                .filter(|before| spec.version.as_ref().is_none_or(|wanted| wanted.covers(before)))
                .filter(|before| {
                    pin.oldest_gpu()
                        .is_none_or(|sm| addon_runs_on(spec.component.family(), before, sm))
                });
            ComponentSpec {
                component: spec.component.clone(),
                version: before.or(spec.version.as_ref()).cloned(),
            }
        };
        let components: Vec<ComponentSpec> = pin.components_on(platform).map(as_before).collect();
        let mut available = self.catalog.resolve(release, platform, source)?;
        available.load_addons(&self.catalog, components.iter().map(|spec| &spec.component))?;
        let oldest_gpu = pin.oldest_gpu();
        let receipt = available
            .plan(
                None,
                &InstallSpec {
                    profile: Some(pin.profile.unwrap_or_default()),
                    components,
                    source,
                    oldest_gpu,
                },
            )?
            .receipt;
        let mut artifacts: Vec<LockedArtifact> =
            receipt.picks.iter().map(|pick| (&pick.artifact).into()).collect();
        artifacts.sort();
        let components = receipt.components().into_iter().cloned().collect();
        Ok(Locked { source, components, addons: receipt.addons, artifacts })
    }
}
