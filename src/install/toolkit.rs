//! Installs a toolkit, or adds to one.

use anyhow::{Result, anyhow};
use log::warn;

use super::{Installer, Job, shims};
use crate::home::lock::Access;
use crate::home::{Receipt, Toolkit};
use crate::model::Hint;
use crate::prefix::Prefix;
use crate::{files, resources};

pub struct Outcome {
    pub toolkit: Toolkit,
    pub receipt: Receipt,
    /// `None` if the toolkit is new.
    pub before: Option<Receipt>,
}

impl Installer<'_> {
    pub fn install(&self, mut job: Job) -> Result<Outcome> {
        resources::prepare_for_install()?;
        let outcome = self.install_once_locked(&mut job);
        self.tidy();
        let outcome = outcome?;
        if job.into.is_none() {
            shims::refresh(self.home)?;
        }
        Ok(outcome)
    }

    fn install_once_locked(&self, job: &mut Job) -> Result<Outcome> {
        if let Some(outcome) = self.current(job)?.filter(|outcome| job.is_met_by(&outcome.receipt))
        {
            if job.into.is_some() || self.home.owns(&outcome.toolkit) {
                self.restore_lost_files(&outcome.toolkit)?;
            }
            return Ok(outcome);
        }
        let (id, prefix) =
            (job.id(), job.into.clone().unwrap_or_else(|| self.home.prefix(&job.id())));
        let _store = self.lock_store(Access::Shared)?;
        let _toolkit = self.lock_prefix(&prefix)?;
        let before = match self.current(job)? {
            Some(outcome) if job.is_met_by(&outcome.receipt) => return Ok(outcome),
            current => current.map(|outcome| outcome.receipt),
        };

        let planned = self.plan(job, before.as_ref())?.receipt;
        let mut receipt = self.with_builds_at_hand(job, before.as_ref(), planned)?;
        while let Err(error) = self.apply(&prefix, &mut receipt, &job.given, None) {
            receipt = match self.plan_around(job, before.as_ref(), &receipt, &error) {
                Some(other) => other,
                None => return Err(self.naming_the_addon(error, &receipt)),
            };
        }
        Ok(Outcome { toolkit: Toolkit { id, prefix, link: None }, receipt, before })
    }

    /// The job's toolkit as it is now, which may be in the shared home.
    fn current(&self, job: &Job) -> Result<Option<Outcome>> {
        let prefixes = match &job.into {
            Some(folder) => vec![folder.clone()],
            None => self.home.with_shared().map(|home| home.prefix(&job.id())).collect(),
        };
        for prefix in prefixes {
            let found = Toolkit::installed_at(&prefix);
            let is_shared = job.into.is_none() && !prefix.starts_with(self.home.toolkits());
            if let (Err(error), true) = (&found, is_shared) {
                warn!("passing over the shared home's CUDA {}: {error}", job.id());
            } else if let Some((toolkit, receipt)) = found? {
                let receipt = receipt.known()?;
                if receipt.release != job.available.release {
                    return Err(anyhow!("{} holds CUDA {}", prefix.display(), receipt.release)
                        .hint("give --into a new folder"));
                }
                return Ok(Some(Outcome { toolkit, before: Some(receipt.clone()), receipt }));
            }
        }
        if let Some(file) = job.into.as_ref().filter(|path| path.is_file()) {
            return Err(anyhow!("{} is not a folder", file.display())
                .hint("give --into a new or empty folder"));
        }
        if let Some(folder) = &job.into
            && !files::entries(folder)?.is_empty()
            && !Prefix::at(folder).is_unfinished()?
        {
            return Err(anyhow!("{} is not empty", folder.display())
                .hint("give --into a new or empty folder"));
        }
        Ok(None)
    }
}
