//! What one prefix should hold, and the plan that follows from it on this machine.

use std::path::PathBuf;

use anyhow::{Result, anyhow};

use super::{Installer, LocalFile, host_fit};
use crate::catalog::{Available, InstallSpec, Plan};
use crate::home::{Receipt, Toolkit, ToolkitId};
use crate::model::text::listed;
use crate::model::{ComponentSpec, Hint, Profile, Source};
use crate::project::lockfile::Locked;

/// What one prefix should hold.
pub struct Job {
    pub available: Available,
    pub variant: Option<String>,
    /// With no profile, a new toolkit gets the default one and an installed one keeps what it has.
    pub wanted: InstallSpec,
    /// Whether the available has been narrowed to a lock, so that no other source may step in.
    pub(super) is_locked: bool,
    pub(super) given: Vec<LocalFile>,
    /// A folder outside the home to write a self-contained toolkit to.
    pub into: Option<PathBuf>,
    /// Whether it is for other machines, so that this one's GPUs say nothing.
    pub is_for_elsewhere: bool,
}

impl Job {
    pub fn new(available: Available, variant: Option<String>, wanted: InstallSpec) -> Self {
        Self {
            available,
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
        ToolkitId { release: self.available.release.clone(), variant: self.variant.clone() }
    }

    /// Takes `given` in place of downloading it, and in place of any other source's copy.
    pub fn give(&mut self, given: LocalFile) -> Result<()> {
        if self.is_locked && given.artifact.source == Source::File {
            return Err(anyhow!("{} is not one of the files in cuda.lock", given.file.display())
                .hint("give a file that the lock lists, or leave out --from"));
        }
        given.prefer_in(&mut self.available);
        self.given.push(given);
        Ok(())
    }

    pub(super) fn is_met_by(&self, receipt: &Receipt) -> bool {
        let InstallSpec { profile, components, source, .. } = &self.wanted;
        profile.is_none_or(|profile| receipt.has_profile(profile))
            && components.iter().all(|spec| receipt.satisfies(spec))
            && source.is_none_or(|source| receipt.source == Some(source))
            && self.given.iter().all(|given| given.is_in(receipt))
    }
}

impl Installer<'_> {
    /// Adds components to an installed toolkit. One in the shared home gets a twin in the user's own.
    pub fn job_for(&self, toolkit: &Toolkit, components: Vec<ComponentSpec>) -> Result<Job> {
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
            Available::new(receipt.release, receipt.platform, artifacts),
            toolkit.id.variant.clone(),
            InstallSpec { components, ..InstallSpec::default() },
        );
        self.load_addons(&mut job)?;
        Ok(job)
    }

    /// Loads the add-ons that `job` components for. Call this before `give` and `hold_to_lock`.
    pub fn load_addons(&self, job: &mut Job) -> Result<()> {
        job.available
            .load_addons(&self.catalog, job.wanted.components.iter().map(|spec| &spec.component))
    }

    /// Narrows `job` to the artifacts of a lock, all of which must be in the catalogue.
    pub fn hold_to_lock(&self, job: &mut Job, locked: &Locked) -> Result<()> {
        self.load_addons(job)?;
        if let Some(foreign) = locked
            .artifacts
            .iter()
            .find(|entry| !job.available.all_artifacts().any(|artifact| **entry == artifact.into()))
        {
            return Err(anyhow!("cuda.lock lists {}, which cudaup's catalogue does not have with that checksum", foreign.path)
                .hint("run `cudaup update` if the lock was made with newer releases; otherwise `cudaup lock --upgrade` rewrites it"));
        }
        job.available.retain(|artifact| locked.lists(artifact));
        let is_held = |component: &&_| {
            job.available.all_artifacts().any(|artifact| artifact.provides(component))
        };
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
        if wanted.components.iter().any(|spec| spec.component.is_addon()) {
            wanted.oldest_gpu = job.oldest_gpu();
        }
        let mut base = installed.cloned();
        if let Some(base) = &mut base {
            job.given.iter().for_each(|given| given.make_room_in(base));
        }
        let mut plan = job.available.plan(base.as_ref(), &wanted)?;
        if let Some(gcc) = host_fit::missing_compiler(self, &mut job.available, &plan.receipt)? {
            plan.receipt = job
                .available
                .plan(
                    Some(&plan.receipt),
                    &InstallSpec { components: vec![gcc], ..InstallSpec::default() },
                )?
                .receipt;
        }
        if !plan.left_out.is_empty() {
            self.notice(format!(
                "{} does not have these for CUDA {}, so they are left out: {}",
                listed(plan.receipt.source),
                job.available.release,
                listed(&plan.left_out)
            ));
        }
        Ok(plan)
    }
}
