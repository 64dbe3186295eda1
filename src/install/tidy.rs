//! Clears away what a removal has freed, and what a killed process left behind.

use anyhow::Result;

use super::Installer;
use super::prune::is_checksum;
use crate::fetch::is_partial_file;
use crate::home::lock::{self, Lock};
use crate::home::{Home, Receipt, ToolkitId, programs};
use crate::prefix::Prefix;
use crate::{files, resources, store};

/// A file in `staging` named `<checksum>.release` asks that an artifact leave the store if nothing uses it.
const FREE: &str = ".release";

impl Installer<'_> {
    /// Has the next sweep free the artifacts of `receipt` that are unused by then. It is noted
    /// before the removal, so that a kill in between loses no space.
    pub fn free_when_unused(&self, receipt: &Receipt) {
        for pick in &receipt.picks {
            let noted = fs_err::File::create(
                self.home.staging().join(format!("{}{FREE}", pick.artifact.checksum)),
            );
            // A full disk is the likeliest reason for a removal, so it must not prevent one.
            if noted.is_err() {
                self.notice("run `cudaup prune` afterwards to free the space".into());
                break;
            }
        }
    }

    /// Does nothing while another process is at work, since the last one out tidies. A failure is
    /// no reason to fail the command: the next one tries again.
    pub fn tidy(&self) {
        if self.home.exists()
            && let Ok(Some(_store)) = Lock::try_acquire(self.home, lock::STORE)
        {
            let _ = self.sweep();
        }
    }

    /// The caller holds the store's lock exclusively.
    pub fn sweep(&self) -> Result<()> {
        let home = self.home;
        for (name, path) in files::entries(&home.locks())? {
            if name.ends_with(lock::INNER) && Lock::is_lock_file(&name, &path) {
                files::remove_file(&path)?;
            }
        }
        for (name, spool) in files::entries(&home.downloads())? {
            if is_checksum(&name) && home.store().join(name).exists() && is_partial_file(&spool) {
                files::remove_file(&spool)?;
            }
        }
        let staged = files::entries(&home.staging())?;
        let released: Vec<&str> = staged
            .iter()
            .filter_map(|(name, _)| name.strip_suffix(FREE))
            .filter(|name| is_checksum(name))
            .collect();
        if !released.is_empty() {
            let used = self.used_artifacts()?;
            let unused = released.into_iter().filter(|name| !used.contains(*name));
            resources::try_map(resources::cores(), unused, |name| store::evict(home, name))?;
        }
        clear_staging(home)?;
        for (name, root) in files::entries(&home.toolkits())? {
            let prefix = Prefix::at(&root);
            if ToolkitId::is_folder_name(&name) && !root.is_symlink() && prefix.is_unfinished()? {
                prefix.recover()?;
            }
        }
        Ok(())
    }
}

/// Removes cudaup's unfinished work from `staging`. The caller holds the store's lock exclusively.
pub fn clear_staging(home: &Home) -> Result<()> {
    let _staging = home.lock_staged_files()?;
    for (name, path) in files::entries(&home.staging())? {
        let is_note =
            name.strip_suffix(FREE).is_some_and(is_checksum) && files::is_empty_file(&path);
        if is_checksum(&name) {
            store::remove_entry(&path)?;
            files::remove_if_empty(&path);
        } else if ToolkitId::is_folder_name(&name) {
            Prefix::at(&path).discard_staged()?;
        } else if is_note
            || files::is_temporary(&name)
            || (name == "shim" && programs::is_cudaups(&path))
        {
            // On Windows a replaced shim may still be running.
            let _ = std::fs::remove_file(&path);
        }
    }
    Ok(())
}
