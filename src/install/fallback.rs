//! Plans an install, and plans it again when a file cannot be had. A fallback is the same thing from
//! elsewhere, never another version.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow};
use log::{debug, info};

use super::Order;
use super::edit::Edit;
use crate::catalog::{Available, Build, Catalog, Plan, Target};
use crate::download::Downloader;
use crate::fetch::Unavailable;
use crate::model::compatibility::addon_runs_on;
use crate::model::hint::find_cause;
use crate::model::text::listed;
use crate::model::{Artifact, Checksum, Component, Family, Hint, Source, Version};
use crate::store::{CheckDepth, Stored};
use crate::toolkit::Receipt;

pub(super) struct Planner<'a> {
    pub catalog: Catalog,
    pub order: Order,
    pub target: Target,
    pub before: Option<&'a Receipt>,
    pub downloader: &'a Downloader<'a>,
}

impl Planner<'_> {
    pub fn carry_out(mut self, edit: &Edit) -> Result<Receipt> {
        let first = self.plan()?;
        let mut plan = self.with_builds_at_hand(first)?;
        loop {
            for note in &plan.notes {
                info!("{note}");
            }
            debug!("planned for {:?}: {}", self.target, listed(plan.receipt.components()));
            let Err(error) = edit.apply(&mut plan.receipt, &self.order.spec, None) else {
                return Ok(plan.receipt);
            };
            let Some(unavailable) = find_cause::<Unavailable>(&error) else { return Err(error) };
            plan = match (
                self.plan_around(&plan.receipt, unavailable),
                self.addon_of(unavailable, &plan.receipt),
            ) {
                (Some(other), _) => other,
                (None, Some((name, version)))
                    if self.downloader.fetcher.mirrors().has_one_for(unavailable.from) =>
                {
                    let command =
                        format!("cudaup mirror DIR {} -c {name}@{version}", plan.receipt.release);
                    return Err(anyhow!("{error:#}")
                        .hint(format!("check the mirror, or add that build to it: `{command}`")));
                }
                (None, _) => return Err(error),
            };
        }
    }

    fn plan(&self) -> Result<Plan> {
        self.catalog.plan(&self.order.available, &self.order.spec, self.target, self.before)
    }

    /// All that could go into the plan, and the builds of each add-on that `planned` has.
    fn choices(&self, planned: &Receipt) -> Result<Available> {
        let mut available = self.catalog.narrowed(&self.order.available, &self.order.spec)?;
        available.load_addons(&self.catalog, planned.components())?;
        Ok(available)
    }

    /// Where a mirror is a folder, or no connection is allowed, it is known beforehand which builds of
    /// an add-on can be had. The choice is then among those, if one of them fits.
    fn with_builds_at_hand(&mut self, planned: Plan) -> Result<Plan> {
        let Self { order: Order { spec, .. }, downloader, .. } = &*self;
        let is_at_hand = |artifact: &Artifact| {
            downloader.fetcher.has(artifact) != Some(false)
                || spec.local_files.iter().any(|local| local.artifact == *artifact)
                || Stored::find(downloader.home, &artifact.checksum, CheckDepth::Quick).is_some()
        };
        let of_addons = planned
            .receipt
            .picks
            .iter()
            .map(|pick| &pick.artifact)
            .filter(|it| it.main().is_addon());
        let absent: BTreeSet<&str> =
            of_addons.filter(|it| !is_at_hand(it)).map(|it| it.main().family()).collect();
        if absent.is_empty() {
            return Ok(planned);
        }
        let (choices, oldest_gpu) = (
            self.choices(&planned.receipt)?,
            spec.oldest_gpu.into_iter().chain(self.target.oldest_gpu).min(),
        );
        let mut excluded: Vec<Checksum> = Vec::new();
        for name in absent {
            // Bootlin's gcc is only for the releases that can have no other.
            let is_usable =
                |artifact: &Artifact| artifact.source != Source::Bootlin && is_at_hand(artifact);
            let versions = || {
                spec.components
                    .iter()
                    .filter(|it| it.component.family() == name)
                    .filter_map(|it| it.version.as_ref())
            };
            let serves = |build: &Build| {
                versions().all(|version| version.covers(&build.version))
                    && oldest_gpu.is_none_or(|sm| addon_runs_on(name, &build.version, sm))
                    && build.artifacts.iter().all(is_usable)
            };
            if choices.fitting_builds(name).any(serves) {
                let artifacts = choices.fitting_builds(name).flat_map(|build| &build.artifacts);
                excluded
                    .extend(artifacts.filter(|it| !is_usable(it)).map(|it| it.checksum.clone()));
            }
        }
        self.order.spec.excluded.extend(excluded);
        let plan = self.plan()?;
        for (name, version) in plan
            .receipt
            .addons
            .iter()
            .filter(|(name, it)| planned.receipt.addons.get(*name) != Some(it))
        {
            info!("taking {name} {version}, the newest that fits and can be had here");
        }
        Ok(plan)
    }

    /// Another plan, now that a file of the `failed` one is unavailable. Each call excludes more, so
    /// calls come to an end.
    fn plan_around(&mut self, failed: &Receipt, unavailable: &Unavailable) -> Option<Plan> {
        let (spec, before) = (&self.order.spec, self.before);
        let is_unasked = |it: &Component| {
            !spec.names(it.family()) && !before.is_some_and(|before| before.has(it))
        };
        let extras: Vec<_> = [Family::GCC, Family::ZLIBWAPI]
            .map(Component::whole)
            .into_iter()
            .filter(is_unasked)
            .collect();
        let choices = self.choices(failed).ok()?;
        let lost_addon = self.addon_of(unavailable, failed).map(|(name, _)| Component::whole(name));
        if let Some(extra) = lost_addon.filter(|it| extras.contains(it)) {
            info!("{unavailable}; going on without that {extra}");
            let builds = choices.all_artifacts().filter(|artifact| *artifact.main() == extra);
            self.order.spec.excluded.extend(builds.map(|artifact| artifact.checksum.clone()));
            return self.plan().ok();
        }
        let spec = &mut self.order.spec;
        if spec.lock.is_some() || failed.source == Some(unavailable.from) {
            return None;
        }
        let is_lost = |artifact: &&Artifact| {
            artifact.source == unavailable.from
                && spec.local_files.iter().all(|it| it.artifact != **artifact)
        };
        let lost: Vec<Checksum> =
            choices.all_artifacts().filter(is_lost).map(|it| it.checksum.clone()).collect();
        spec.excluded.extend(lost);

        let plan = self.plan().ok()?;
        let other = &plan.receipt;
        let is_kept = |component: &&Component| other.has(component) || extras.contains(component);
        let is_same = |(name, version): (&String, &Version)| {
            other.addons.get(name).is_none_or(|it| it.upstream() == version.upstream())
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
        if stand_ins.is_empty() {
            info!("{unavailable}; going on without NVIDIA's patches, which --from can also take");
        } else {
            info!(
                "{unavailable}; going on from {} instead of {}",
                listed(stand_ins),
                unavailable.from
            );
        }
        Some(plan)
    }

    /// The add-on that the unavailable file belongs to, if any.
    fn addon_of<'r>(
        &self,
        unavailable: &Unavailable,
        failed: &'r Receipt,
    ) -> Option<(&'r String, &'r Version)> {
        let mirrors = self.downloader.fetcher.mirrors();
        let mut artifacts = failed.picks.iter().map(|pick| &pick.artifact);
        let lost = artifacts.find(|artifact| {
            mirrors.locate(artifact).is_ok_and(|it| it.to_string() == unavailable.location)
        })?;
        failed.addons.get_key_value(lost.main().family())
    }
}
