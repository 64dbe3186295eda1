//! The home's record of which Python environment is bound to which project.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::python::site_packages;
use crate::files;
use crate::home::{Home, cache};

/// In the environment's packages: the module, and the file that imports it when Python starts.
pub const MODULE: &str = "_cudaup_binding";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Binding {
    pub environment: PathBuf,
    pub project: PathBuf,
    /// The module's first line. An environment that has since been replaced lacks it.
    pub token: String,
}

impl Binding {
    /// Those of a project that still hold.
    pub fn of_project(home: &Home, project: &Path) -> Vec<Self> {
        let mut all = Self::recorded(&folder_of(home, project));
        all.retain(Self::holds);
        all
    }

    pub fn all(home: &Home) -> Vec<Self> {
        files::entries(&home.bindings())
            .unwrap_or_default()
            .iter()
            .flat_map(|(_, it)| Self::recorded(it))
            .collect()
    }

    pub fn holds(&self) -> bool {
        let is_ours = |site: PathBuf| {
            files::read_small_text(&site.join(MODULE).with_extension("py"))
                .is_ok_and(|it| it.is_some_and(|it| it.starts_with(&self.token)))
        };
        site_packages(&self.environment).into_iter().any(is_ours)
    }

    pub fn file(&self, home: &Home) -> PathBuf {
        folder_of(home, &self.project)
            .join(cache::key(self.environment.as_os_str().as_encoded_bytes()))
    }

    pub fn record(&self, home: &Home) -> Result<()> {
        home.create()?;
        home.remember(&self.file(home), &serde_json::to_vec(self)?)
    }

    fn recorded(folder: &Path) -> Vec<Self> {
        let read = |(name, file): (String, PathBuf)| {
            serde_json::from_slice(&files::read_bytes(&file).ok().filter(|_| !name.contains('.'))??)
                .ok()
        };
        files::entries(folder).unwrap_or_default().into_iter().filter_map(read).collect()
    }
}

fn folder_of(home: &Home, project: &Path) -> PathBuf {
    home.bindings().join(cache::key(project.as_os_str().as_encoded_bytes()))
}
