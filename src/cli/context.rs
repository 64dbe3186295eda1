//! What every command starts from.

use anyhow::{Context as _, Result};

use super::progress;
use crate::home::{Home, Settings};
use crate::install::{Installer, shims};
use crate::model::{Hint, Request};
use crate::project::{PIN_FILE, Project};
use crate::select::{self, Selection};

pub struct Context {
    pub home: Home,
    pub settings: Settings,
}

impl Context {
    pub fn load() -> Result<Self> {
        let home = Home::locate()?;
        Ok(Self { settings: Settings::load(&home)?, home })
    }

    /// For `cuda-env`, which may be older than the settings, and for `config`, which mends them.
    pub fn load_known() -> Result<Self> {
        let home = Home::locate()?;
        Ok(Self { settings: Settings::load_known(&home)?, home })
    }

    /// After an upgrade by cargo or pip, renews the launchers along with the shims.
    pub fn refreshed(self) -> Self {
        if shims::are_of_another_build(&self.home) {
            // The command itself may need no write access, so a failure here must not stop it.
            let _ = local_installer(&self.home).and_then(|installer| installer.refresh_programs());
        }
        self
    }

    pub fn installer(&self, offline: bool) -> Result<Installer<'_>> {
        Installer::new(&self.home, &self.settings, offline, &progress::report)
    }

    pub fn selection(&self, request: Option<Request>) -> Result<Option<Selection>> {
        Selection::here(&self.home, &self.settings, request)?.map(Selection::known).transpose()
    }
}

/// For work that fetches nothing, in whose way no faulty mirror setting should stand.
pub fn local_installer(home: &Home) -> Result<Installer<'_>> {
    Installer::new(home, &Settings::default(), true, &progress::report)
}

/// The project of the working folder. `otherwise` is the next step where there is none.
pub fn current_project(home: &Home, otherwise: &str) -> Result<Project> {
    let project = Project::find(home, &select::working_folder()?)?
        .with_context(|| format!("there is no {PIN_FILE} in this folder or above it"))
        .hint(otherwise)?;
    project.refuse_unknown()?;
    Ok(project)
}
