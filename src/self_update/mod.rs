//! Installs, updates and removes cudaup itself.

mod installation;
mod installed_by;
pub mod release;
mod removal;
mod startup_file;
mod update;
pub mod user_path;

use anyhow::{Result, anyhow};

use self::installation::Installation;
pub use self::installed_by::InstalledBy;
pub use self::removal::uninstall;
pub use self::startup_file::StartupFile;
pub use self::update::Update;
use crate::env::Env;
use crate::home::Home;
use crate::home::programs::CUDAUP;
use crate::install::shims;
use crate::model::Hint;

/// Copies the running cudaup into `home`, and notes where its updates come from.
pub fn install(env: &Env, home: &Home) -> Result<()> {
    if Installation::load(home.root())?.is_none() && shims::in_bin(home, CUDAUP).exists() {
        return Err(anyhow!(
            "{} has a cudaup that was installed another way",
            home.bin().display()
        )
        .hint("remove that one first, or set CUDAUP_HOME to another folder"));
    }
    let releases = release::location_from_variable(env)?;
    home.create()?;
    Installation::change(home, |record| {
        if let Some(releases) = releases {
            // A password is never written to disk, and the address alone would be of no use.
            record.releases = (!releases.has_credentials()).then(|| releases.to_string());
        }
    })?;
    shims::adopt_programs(env, home)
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
