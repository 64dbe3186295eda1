//! Installs, updates and removes cudaup itself.

mod installation;
mod installed_by;
pub mod release;
mod removal;
mod startup_file;
mod update;

use std::path::PathBuf;

use anyhow::{Result, anyhow};

use self::installation::Installation;
pub use self::installed_by::InstalledBy;
pub use self::removal::{Remains, uninstall};
pub use self::startup_file::StartupFile;
pub use self::update::Update;
use crate::files;
use crate::home::lock::Access;
use crate::home::programs::CUDAUP;
use crate::home::{Home, Toolkit};
use crate::install::remove::managed_receipt;
use crate::install::{Installer, shims};
use crate::model::Hint;

/// Copies the running cudaup into `home`, and notes where its updates come from.
pub fn install(home: &Home) -> Result<()> {
    if Installation::load(home.root())?.is_none() && shims::in_bin(home, CUDAUP).exists() {
        return Err(anyhow!(
            "{} has a cudaup that was installed another way",
            home.bin().display()
        )
        .hint("remove that one first, or set CUDAUP_HOME to another folder"));
    }
    let releases = release::location_from_variable()?;
    home.create()?;
    Installation::change(home, |record| {
        if let Some(releases) = releases {
            // A password is never written to disk, and the address alone would be of no use.
            record.releases = (!releases.has_credentials()).then(|| releases.to_string());
        }
    })?;
    shims::adopt_programs(home)
}

/// Adds the line to a profile, so that `uninstall` can take it out. Says whether it was missing.
pub fn add_to_profile(home: &Home, profile: &StartupFile) -> Result<bool> {
    let Some(edit) = profile.plan_edit()? else { return Ok(false) };
    // Noted first: a note without its line is harmless, a line without its note would stay for ever.
    Installation::change(home, |record| record.edits.push(edit.clone()))?;
    edit.apply()?;
    Ok(true)
}

/// Whether new shells have the home's programs on PATH through [`add_to_profile`].
pub fn has_changed_profiles(home: &Home) -> bool {
    Installation::load(home.root()).ok().flatten().is_some_and(|record| !record.edits.is_empty())
}

impl Installer<'_> {
    /// Gives every toolkit of the home the running cudaup's launcher, and renews the shims.
    /// Returns the prefixes that had to keep their old one.
    pub fn refresh_programs(&self) -> Result<Vec<PathBuf>> {
        let launcher = shims::launcher()?;
        let mut kept = Vec::new();
        for toolkit in self.home.installed()?.into_iter().filter(|it| self.home.owns(it)) {
            if let Err(error) = self.refresh_launcher(&toolkit, &launcher) {
                self.notice(format!(
                    "CUDA {} keeps the earlier cudaup's launcher: {error}",
                    toolkit.name()
                ));
                kept.push(toolkit.prefix);
            }
        }
        shims::refresh(self.home)?;
        self.tidy();
        Ok(kept)
    }

    fn refresh_launcher(&self, toolkit: &Toolkit, launcher: &[u8]) -> Result<()> {
        // The prefix's copy ends in a line of its own.
        let is_current = |bytes: Vec<u8>| {
            bytes.strip_prefix(launcher).is_some_and(|rest| rest.starts_with(b"\ncudaup"))
        };
        if files::read_bytes(&toolkit.program("nvcc"))?.is_none_or(is_current) {
            return Ok(());
        }
        let _store = self.lock_store(Access::Shared)?;
        let _prefix = self.lock_prefix(&toolkit.prefix)?;
        self.apply(&toolkit.prefix, &mut managed_receipt(toolkit)?, &[], None)
    }
}
