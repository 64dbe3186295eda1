//! Removes components and toolkits.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow};

use super::Installer;
use crate::files;
use crate::home::inventory::link_in;
use crate::home::lock::Access;
use crate::home::{Receipt, Toolkit};
use crate::model::text::listed;
use crate::model::{Component, Hint, Part};
use crate::prefix::Prefix;

impl Installer<'_> {
    /// Returns the components that went.
    pub fn remove_components(
        &self,
        toolkit: &Toolkit,
        unwanted: &[Component],
    ) -> Result<BTreeSet<Component>> {
        let removed = self.remove_components_once_locked(toolkit, unwanted);
        self.tidy();
        removed
    }

    fn remove_components_once_locked(
        &self,
        toolkit: &Toolkit,
        unwanted: &[Component],
    ) -> Result<BTreeSet<Component>> {
        self.refuse_shared(toolkit)?;
        let _store = self.lock_store(Access::Shared)?;
        let _prefix = self.lock_prefix(&toolkit.prefix)?;
        let before = managed_receipt(toolkit)?;
        let goes =
            |component: &Component| unwanted.iter().any(|unwanted| unwanted.includes(component));
        let (removed, staying): (BTreeSet<&Component>, BTreeSet<&Component>) =
            before.components().into_iter().partition(|component| goes(component));
        if let Some(absent) = unwanted
            .iter()
            .find(|unwanted| !removed.iter().any(|component| unwanted.includes(component)))
        {
            return Err(anyhow!("CUDA {} does not have {absent} installed", toolkit.name())
                .hint("`cudaup component list` shows what it has"));
        }
        let dependents: BTreeSet<String> = staying
            .iter()
            .filter(|component| component.needs().iter().any(|needed| removed.contains(needed)))
            .map(|component| {
                if component.part() == Part::Static {
                    component.to_string()
                } else {
                    component.family().to_owned()
                }
            })
            .collect();
        if !dependents.is_empty() {
            return Err(anyhow!(
                "{} cannot go: still needed by {}",
                listed(unwanted),
                listed(&dependents)
            )
            .hint("name those too, to remove them together"));
        }

        let mut receipt = before.clone();
        receipt.remove(goes);
        self.free_when_unused(&before);
        self.apply(&toolkit.prefix, &mut receipt, &[], None)?;
        Ok(removed.into_iter().cloned().collect())
    }

    /// Removes one of `Home::installed`.
    pub fn uninstall(&self, toolkit: &Toolkit, keep_cache: bool) -> Result<()> {
        self.refuse_shared(toolkit)?;
        // Only the list tells cudaup's files from the user's, and the store can make it again.
        if let Ok(Some(receipt)) = toolkit.receipt()
            && Prefix::at(&toolkit.prefix).file_list(&receipt).is_err()
        {
            self.renew(toolkit, &[]).map_err(|error| {
                anyhow!("{error:#}")
                    .context(format!("the list of CUDA {}'s files is damaged", toolkit.name()))
                    .hint(format!(
                        "run `{}` first, or delete {} yourself",
                        toolkit.command_to_repair(),
                        toolkit.prefix.display()
                    ))
            })?;
        }
        let store = self.lock_store(Access::Shared)?;
        let prefix = self.lock_prefix(&toolkit.prefix)?;
        // A damaged receipt must not make a toolkit impossible to remove.
        if let Some(receipt) = toolkit.receipt().ok().flatten().filter(|_| !keep_cache) {
            self.free_when_unused(&receipt);
        }
        if Prefix::at(&toolkit.prefix).remove()? {
            self.notice(format!(
                "{} stays, for the files in it that someone has added or edited",
                toolkit.prefix.display()
            ));
        }
        drop((prefix, store));
        self.tidy();
        Ok(())
    }

    /// Forgets an adopted toolkit, and leaves its files alone.
    pub fn unlink(&self, name: &str) -> Result<()> {
        let link = self.home.links().join(name);
        if link_in(name, &link).is_none() {
            return Err(anyhow!("`{name}` is linked in the shared home, which is read-only")
                .hint("ask whoever keeps that home"));
        }
        Ok(files::remove_file(&link)?)
    }

    pub(super) fn refuse_shared(&self, toolkit: &Toolkit) -> Result<()> {
        if toolkit.link.is_none() && !self.home.owns(toolkit) {
            return Err(anyhow!(
                "CUDA {} is in the shared home, which is read-only",
                toolkit.name()
            )
            .hint("ask whoever keeps that home"));
        }
        Ok(())
    }
}

/// The receipt of a toolkit that cudaup may change.
pub fn managed_receipt(toolkit: &Toolkit) -> Result<Receipt> {
    toolkit.receipt()?.ok_or_else(|| {
        anyhow!("`{}` was not installed by cudaup, which has no record of its files and never changes it", toolkit.name())
            .hint(format!(
                "run `cudaup install {}` for a toolkit that it manages",
                toolkit.release()
            ))
    })?.known()
}
