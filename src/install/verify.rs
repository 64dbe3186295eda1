//! Finds changed and missing files, and repairs them.

use anyhow::Result;

use super::Installer;
use super::remove::managed_receipt;
use crate::home::Toolkit;
use crate::home::lock::Access;
use crate::model::InnerPath;
use crate::prefix::{Damage, Prefix};
use crate::store::CheckDepth;

/// Reads every file of a toolkit that cudaup installed. Writes nothing.
pub fn damage(toolkit: &Toolkit) -> Result<Vec<(InnerPath, Damage)>> {
    managed_receipt(toolkit)?;
    Prefix::at(&toolkit.prefix).damage(CheckDepth::Full)
}

impl Installer<'_> {
    /// Repairs files that are gone or empty, as a power cut leaves them, so that installing again
    /// mends a toolkit. Files that someone has edited are left to `verify`.
    pub(super) fn restore_lost_files(&self, toolkit: &Toolkit) -> Result<()> {
        let mut lost = Prefix::at(&toolkit.prefix).damage(CheckDepth::Quick)?;
        lost.retain(|(path, damage)| {
            *damage == Damage::Missing
                || path.below(&toolkit.prefix).metadata().is_ok_and(|file| file.len() == 0)
        });
        if !lost.is_empty() {
            self.notice(format!(
                "restoring files that CUDA {} has lost, such as {}",
                toolkit.name(),
                lost[0].0
            ));
            self.renew(toolkit, &lost)?;
        }
        Ok(())
    }

    /// Fetches only the artifacts whose stored copy is damaged too. Changed files are set aside.
    pub fn repair(&self, toolkit: &Toolkit, damage: &[(InnerPath, Damage)]) -> Result<()> {
        self.refuse_shared(toolkit)?;
        self.renew(toolkit, damage)
    }

    pub(super) fn renew(&self, toolkit: &Toolkit, damage: &[(InnerPath, Damage)]) -> Result<()> {
        let paths: Vec<InnerPath> = damage.iter().map(|(path, _)| path.clone()).collect();
        let store = self.lock_store(Access::Shared)?;
        let prefix = self.lock_prefix(&toolkit.prefix)?;
        self.apply(&toolkit.prefix, &mut managed_receipt(toolkit)?, &[], Some(&paths))?;
        drop((prefix, store));
        self.tidy();
        Ok(())
    }
}
