//! What an install does when a file cannot be had.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow};

use super::{Installer, Job};
use crate::catalog::Build;
use crate::fetch::Unavailable;
use crate::home::Receipt;
use crate::home::receipt::SelectedArtifact;
use crate::model::compatibility::addon_runs_on;
use crate::model::hint::find_cause;
use crate::model::text::listed;
use crate::model::{Artifact, Checksum, Component, Hint, Source, Version};
use crate::store::{CheckDepth, Stored};

impl Installer<'_> {
    /// Where a mirror is a folder, or no connection is allowed, it is known beforehand which builds of
    /// an add-on can be had. The choice is then among those, if one of them fits.
    pub(super) fn with_builds_at_hand(
        &self,
        job: &mut Job,
        before: Option<&Receipt>,
        planned: Receipt,
    ) -> Result<Receipt> {
        let is_at_hand = |artifact: &Artifact| {
            self.fetcher.has(artifact) != Some(false)
                || job.given.iter().any(|given| given.artifact == *artifact)
                || Stored::find(self.home, &artifact.checksum, CheckDepth::Quick).is_some()
        };

        let mut narrowed = BTreeMap::new();
        for pick in planned.picks.iter().filter(|pick| pick.artifact.holds[0].is_addon()) {
            let name = pick.artifact.holds[0].family();
            if narrowed.contains_key(name) || is_at_hand(&pick.artifact) {
                continue;
            }
            let components =
                || job.wanted.components.iter().filter(|spec| spec.component.family() == name);
            let oldest_gpu = job.oldest_gpu();
            let builds: Vec<Build> = job
                .available
                .fitting_builds(name)
                .filter(|build| {
                    components()
                        .filter_map(|spec| spec.version.as_ref())
                        .all(|it| it.covers(&build.version))
                        && oldest_gpu.is_none_or(|sm| addon_runs_on(name, &build.version, sm))
                        // Bootlin's gcc is only for the releases that can have no other.
                    && build.artifacts.iter().all(|it| it.source != Source::Bootlin && is_at_hand(it))
                })
                .cloned()
                .collect();
            narrowed.insert(name.to_owned(), builds);
        }
        narrowed.retain(|_, builds| !builds.is_empty());
        if narrowed.is_empty() {
            return Ok(planned);
        }
        job.available.addons.extend(narrowed);
        let receipt = self.plan(job, before)?.receipt;
        for (name, version) in
            receipt.addons.iter().filter(|(name, it)| planned.addons.get(*name) != Some(it))
        {
            self.notice(format!(
                "taking {name} {version}, the newest that fits and can be had here"
            ));
        }
        Ok(receipt)
    }

    /// Makes the next step name the build that the mirror lacks, if the unavailable file is an add-on's.
    pub(super) fn naming_the_addon(&self, error: anyhow::Error, failed: &Receipt) -> anyhow::Error {
        let has_mirror = |it: &&Unavailable| self.fetcher.mirrors().has_one_for(it.from);
        let addon = find_cause::<Unavailable>(&error)
            .filter(has_mirror)
            .and_then(|it| self.addon_of(it, failed));
        let Some((name, version)) = addon else { return error };
        anyhow!("{error:#}").hint(format!(
            "check the mirror, or add that build to it: `cudaup mirror DIR {} -c {name}@{version}`",
            failed.release
        ))
    }

    fn addon_of<'a>(
        &self,
        unavailable: &Unavailable,
        failed: &'a Receipt,
    ) -> Option<(&'a String, &'a Version)> {
        let is_it = |pick: &&SelectedArtifact| {
            self.fetcher
                .mirrors()
                .locate(&pick.artifact)
                .is_ok_and(|it| it.to_string() == unavailable.location)
        };
        failed.addons.get_key_value(failed.picks.iter().find(is_it)?.artifact.holds[0].family())
    }

    /// Another plan for `job`, if `error` is that a file of the `failed` one is unavailable. Each
    /// call narrows the job's available, so calls come to an end.
    pub(super) fn plan_around(
        &self,
        job: &mut Job,
        before: Option<&Receipt>,
        failed: &Receipt,
        error: &anyhow::Error,
    ) -> Option<Receipt> {
        let unavailable = find_cause::<Unavailable>(error)?;
        let gcc = Component::whole("gcc");
        let gcc_is_extra = !job.wanted.components.iter().any(|spec| spec.component == gcc)
            && !before.is_some_and(|before| before.has(&gcc));
        let is_of_gcc = self.addon_of(unavailable, failed).is_some_and(|(name, _)| name == "gcc");
        if gcc_is_extra && is_of_gcc {
            self.notice(format!("{unavailable}; going on without that gcc"));
            job.available.addons.insert(gcc.family().into(), Vec::new());
            return Some(self.plan(job, before).ok()?.receipt);
        }
        if job.is_locked || failed.source == Some(unavailable.from) {
            return None;
        }

        let given: Vec<Checksum> =
            job.given.iter().map(|given| given.artifact.checksum.clone()).collect();
        job.available.retain(|artifact| {
            artifact.source != unavailable.from || given.contains(&artifact.checksum)
        });
        let other = self.plan(job, before).ok()?.receipt;
        let is_kept =
            |component: &&Component| other.has(component) || (gcc_is_extra && **component == gcc);
        // Another source may give the same version a fourth number.
        let is_same = |(name, version): (&String, &Version)| {
            let start =
                |version: &Version| version.numbers().iter().take(3).copied().collect::<Vec<_>>();
            other.addons.get(name).is_none_or(|other| start(other) == start(version))
        };
        if other.picks == failed.picks
            || !failed.addons.iter().all(is_same)
            || !failed.components().iter().all(is_kept)
        {
            return None;
        }
        let new_picks = other
            .picks
            .iter()
            .filter(|pick| failed.picks.iter().all(|old| old.artifact != pick.artifact));
        let stand_ins: BTreeSet<Source> = new_picks.map(|pick| pick.artifact.source).collect();
        self.notice(if stand_ins.is_empty() {
            format!("{unavailable}; going on without NVIDIA's patches, which --from can also take")
        } else {
            format!(
                "{unavailable}; going on from {} instead of {}",
                listed(stand_ins),
                unavailable.from
            )
        });
        Some(other)
    }
}
