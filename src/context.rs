//! What every command and launcher starts from.

use anyhow::{Context as _, Result};

use crate::env::Env;
use crate::home::{Home, Settings};
use crate::host::Machine;
use crate::model::{Hint, Request};
use crate::project::{PIN_FILE, Project};
use crate::select::Selection;

pub struct Context {
    pub env: Env,
    pub home: Home,
    pub settings: Settings,
    pub machine: Machine,
}

impl Context {
    /// For `cudaup`, which refuses settings that it does not know.
    pub fn load(env: &Env) -> Result<Self> {
        let home = Home::locate(env)?;
        Ok(Self::new(env, Settings::load(env, &home)?, home))
    }

    /// For launchers, which may be older than the settings.
    pub fn load_known(env: &Env, home: Home) -> Result<Self> {
        Ok(Self::new(env, Settings::load_known(env, &home)?, home))
    }

    pub fn new(env: &Env, settings: Settings, home: Home) -> Self {
        Self { env: env.clone(), machine: Machine::new(env, &home), home, settings }
    }

    /// The selection for the working folder, as `cudaup` sees it.
    pub fn selection(&self, request: Option<Request>) -> Result<Option<Selection>> {
        let selection = Selection::here(&self.env, &self.home, &self.settings, request)?;
        selection.as_ref().and_then(Selection::project).map_or(Ok(()), Project::refuse_unknown)?;
        Ok(selection)
    }

    /// The project of the working folder. `otherwise` is the next step where there is none.
    pub fn project(&self, otherwise: &str) -> Result<Project> {
        let project = Project::find(&self.home, self.env.working_folder()?)?
            .with_context(|| format!("there is no {PIN_FILE} in this folder or above it"))
            .hint(otherwise)?;
        project.refuse_unknown()?;
        Ok(project)
    }

    /// With the settings as they are now, after a command has stored one.
    pub fn reloaded(&self) -> Result<Self> {
        Self::load(&self.env)
    }
}
