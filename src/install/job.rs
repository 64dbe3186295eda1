//! What one prefix should hold, and the plan that follows from it on this machine.

use std::path::PathBuf;

use anyhow::{Result, anyhow};

use super::{Given, Installer, host_fit};
use crate::catalog::{Offer, Plan, Wanted};
use crate::home::{Receipt, Toolkit, ToolkitId};
use crate::model::text::listed;
use crate::model::{Hint, Profile, Source, Wish};
use crate::project::lockfile::Locked;

/// What one prefix should hold.
pub struct Job {
    pub offer: Offer,
    pub variant: Option<String>,
    /// With no profile, a new toolkit gets the default one and an installed one keeps what it has.
    pub wanted: Wanted,
    /// Whether the offer has been narrowed to a lock, so that no other source may step in.
    pub(super) is_locked: bool,
    pub(super) given: Vec<Given>,
    /// A folder outside the home to write a self-contained toolkit to.
    pub into: Option<PathBuf>,
    /// Whether it is for other machines, so that this one's GPUs say nothing.
    pub is_for_elsewhere: bool,
}

impl Job {
    pub fn new(offer: Offer, variant: Option<String>, wanted: Wanted) -> Self {
        Self {
            offer,
            variant,
            wanted,
            is_locked: false,
            given: Vec::new(),
            into: None,
            is_for_elsewhere: false,
        }
    }

    /// The oldest architecture among the pin's and, unless it is for elsewhere, this machine's.
    pub(super) fn oldest_gpu(&self) -> Option<u32> {
        let here =
            if self.is_for_elsewhere { None } else { crate::host::gpu::oldest_architecture() };
        here.into_iter().chain(self.wanted.oldest_gpu).min()
    }

    pub fn id(&self) -> ToolkitId {
        ToolkitId { release: self.offer.release.clone(), variant: self.variant.clone() }
    }

    /// Takes `given` in place of downloading it, and in place of any other source's copy.
    pub fn give(&mut self, given: Given) -> Result<()> {
        if self.is_locked && given.artifact.source == Source::File {
            return Err(anyhow!("{} is not one of the files in cuda.lock", given.file.display())
                .hint("give a file that the lock lists, or leave out --from"));
        }
        given.prefer_in(&mut self.offer);
        self.given.push(given);
        Ok(())
    }

    pub(super) fn is_met_by(&self, receipt: &Receipt) -> bool {
        let Wanted { profile, wishes, source, .. } = &self.wanted;
        profile.is_none_or(|profile| receipt.has_profile(profile))
            && wishes.iter().all(|wish| receipt.grants(wish))
            && source.is_none_or(|source| receipt.source == Some(source))
            && self.given.iter().all(|given| given.is_in(receipt))
    }
}

impl Installer<'_> {
    /// Adds components to an installed toolkit. One in the shared home gets a twin in the user's own.
    pub fn job_for(&self, toolkit: &Toolkit, wishes: Vec<Wish>) -> Result<Job> {
        let receipt = super::remove::managed_receipt(toolkit)?;
        let mut manifest = self.catalog.manifest(&receipt.release)?;
        let mut artifacts = manifest.artifacts.remove(&receipt.platform).unwrap_or_default();
        // An installer that no manifest lists stands for the whole release.
        let own = receipt
            .picks
            .iter()
            .map(|pick| &pick.artifact)
            .find(|artifact| artifact.source == Source::File && !artifact.holds[0].is_addon());
        if let Some(own) = own {
            artifacts = vec![own.clone()];
        }
        let mut job = Job::new(
            Offer::new(receipt.release, receipt.platform, artifacts),
            toolkit.id.variant.clone(),
            Wanted { wishes, ..Wanted::default() },
        );
        self.load_addons(&mut job)?;
        Ok(job)
    }

    /// Loads the add-ons that `job` wishes for. Call this before `give` and `hold_to_lock`.
    pub fn load_addons(&self, job: &mut Job) -> Result<()> {
        job.offer.load_addons(&self.catalog, job.wanted.wishes.iter().map(|wish| &wish.component))
    }

    /// Narrows `job` to the artifacts of a lock, all of which must be in the catalogue.
    pub fn hold_to_lock(&self, job: &mut Job, locked: &Locked) -> Result<()> {
        self.load_addons(job)?;
        if let Some(foreign) = locked
            .artifacts
            .iter()
            .find(|entry| !job.offer.all_artifacts().any(|artifact| **entry == artifact.into()))
        {
            return Err(anyhow!("cuda.lock lists {}, which cudaup's catalogue does not have with that checksum", foreign.path)
                .hint("run `cudaup update` if the lock was made with newer releases; otherwise `cudaup lock --upgrade` rewrites it"));
        }
        job.offer.retain(|artifact| locked.lists(artifact));
        let is_held =
            |component: &&_| job.offer.all_artifacts().any(|artifact| artifact.provides(component));
        if let Some(absent) = locked.components.iter().find(|component| !is_held(component)) {
            return Err(anyhow!("cuda.lock is incomplete: it has no artifact for {absent}")
                .hint("restore it, or rewrite it with `cudaup lock --upgrade`"));
        }
        job.wanted.profile.get_or_insert_default();
        job.variant = Some(locked.variant());
        job.is_locked = true;
        Ok(())
    }

    /// What `job` would make of a prefix that holds `installed`.
    pub fn plan(&self, job: &mut Job, installed: Option<&Receipt>) -> Result<Plan> {
        self.load_addons(job)?;
        let mut wanted = job.wanted.clone();
        if installed.is_none() {
            wanted.profile.get_or_insert(Profile::Default);
        }
        if wanted.wishes.iter().any(|wish| wish.component.is_addon()) {
            wanted.oldest_gpu = job.oldest_gpu();
        }
        let mut base = installed.cloned();
        if let Some(base) = &mut base {
            job.given.iter().for_each(|given| given.make_room_in(base));
        }
        let mut plan = job.offer.plan(base.as_ref(), &wanted)?;
        if let Some(gcc) = host_fit::missing_compiler(self, &mut job.offer, &plan.receipt)? {
            plan.receipt = job
                .offer
                .plan(Some(&plan.receipt), &Wanted { wishes: vec![gcc], ..Wanted::default() })?
                .receipt;
        }
        if !plan.left_out.is_empty() {
            self.notice(format!(
                "{} does not have these for CUDA {}, so they are left out: {}",
                listed(plan.receipt.source),
                job.offer.release,
                listed(&plan.left_out)
            ));
        }
        Ok(plan)
    }
}
