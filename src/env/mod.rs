//! What a process is given: its variables, its working folder and its own path.

pub mod variables;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use crate::files;
use crate::model::{Hint, Platform};

/// Each program reads this once and passes it down, so a test can make up its own.
#[derive(Clone, Debug, Default)]
pub struct Env {
    variables: Arc<BTreeMap<String, OsString>>,
    folder: Option<PathBuf>,
    /// Where the search for a pin starts, if not in the working folder.
    project_folder: Option<PathBuf>,
    program: PathBuf,
}

impl Env {
    pub fn from_process() -> Self {
        let named = |(name, value): (OsString, _)| Some((name.into_string().ok()?, value));
        Self {
            folder: std::env::current_dir().ok(),
            program: dunce::simplified(&std::env::current_exe().unwrap_or_default()).to_owned(),
            ..Self::new(std::env::vars_os().filter_map(named))
        }
    }

    pub fn new(
        variables: impl IntoIterator<Item = (impl AsRef<str>, impl Into<OsString>)>,
    ) -> Self {
        let variables =
            variables.into_iter().map(|(name, value)| (key(name.as_ref()), value.into()));
        Self { variables: Arc::new(variables.collect()), ..Self::default() }
    }

    #[must_use]
    pub fn in_folder(self, folder: &Path) -> Self {
        Self { folder: Some(folder.to_owned()), ..self }
    }

    /// For a command that names the folder whose toolkit it wants.
    pub fn for_project(self, folder: &Path) -> Result<Self> {
        let real = dunce::canonicalize(folder).ok().filter(|it| it.is_dir());
        let real = real.with_context(|| format!("{} is not a folder", folder.display()));
        Ok(Self { project_folder: Some(real.hint("give the folder that has the pin")?), ..self })
    }

    /// With each variable set or, with `None`, removed.
    #[must_use]
    pub fn changed<'a>(
        mut self,
        changes: impl Iterator<Item = (&'a str, Option<&'a OsStr>)>,
    ) -> Self {
        for (name, value) in changes {
            let variables = Arc::make_mut(&mut self.variables);
            match value {
                Some(value) => variables.insert(key(name), value.into()),
                None => variables.remove(&key(name)),
            };
        }
        self
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &OsString)> {
        self.variables.iter()
    }

    /// Like [`Self::get`], but tells an empty value from none.
    pub fn exact(&self, name: &str) -> Option<&OsStr> {
        self.variables.get(&key(name)).map(OsString::as_os_str)
    }

    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.exact(name).filter(|value| !value.is_empty())
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.get(name).map(|value| value.to_string_lossy().into_owned())
    }

    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.get(name).map(|value| files::expand_home(value.as_ref()))
    }

    /// The entries of a search path.
    pub fn paths(&self, name: &str) -> Vec<PathBuf> {
        split(self.get(name))
    }

    /// Every program called `name` on PATH, in its order. A relative entry stands for a folder of
    /// whatever project is at hand, so it is left out.
    pub fn programs(&self, name: &str) -> impl Iterator<Item = PathBuf> + use<> {
        let name = Platform::host().program(name.trim_end_matches(".exe"));
        self.program_folders()
            .into_iter()
            .map(move |folder| folder.join(&name))
            .filter(|it| files::is_program(it))
    }

    /// The program that a path or a bare name stands for.
    pub fn locate(&self, program: &Path) -> Option<PathBuf> {
        if program.components().count() > 1 {
            Some(program.to_owned())
        } else {
            self.programs(program.to_str()?).next()
        }
    }

    pub fn program_folders(&self) -> Vec<PathBuf> {
        self.paths("PATH").into_iter().filter(|folder| folder.is_absolute()).collect()
    }

    pub fn working_folder(&self) -> Result<&Path> {
        self.folder
            .as_deref()
            .context("cannot find the working folder")
            .hint("change to a folder that exists")
    }

    /// Where the search for a pin starts.
    pub fn project_folder(&self) -> Result<&Path> {
        self.project_folder.as_deref().map_or_else(|| self.working_folder(), Ok)
    }

    /// The running program. Once an update has replaced it, only the folder of this path still exists.
    pub fn program(&self) -> &Path {
        &self.program
    }
}

/// The entries of a search path, less empty ones, which would stand for the working folder.
pub fn split(value: Option<&OsStr>) -> Vec<PathBuf> {
    let entries = value.into_iter().flat_map(std::env::split_paths);
    entries.filter(|entry| !entry.as_os_str().is_empty()).collect()
}

/// A variable's name as the system compares it.
pub fn key(name: &str) -> String {
    if cfg!(windows) { name.to_ascii_uppercase() } else { name.into() }
}
