//! `installation.json`: marks a home that has its own cudaup, and says what to undo outside it.
//!
//! `self update` reads it whatever the home's format is, so its keys can only ever be added to.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::startup_file::Edit;
use crate::files;
use crate::home::Home;
use crate::home::lock::{Access, Lock};
use crate::model::Hint;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Installation {
    /// Where it was installed from.
    pub releases: Option<String>,
    pub edits: Vec<Edit>,
}

impl Installation {
    pub fn path(root: &Path) -> PathBuf {
        root.join("installation.json")
    }

    pub fn load(root: &Path) -> Result<Option<Self>> {
        let path = Self::path(root);
        let Some(bytes) = files::read_bytes(&path)? else { return Ok(None) };
        serde_json::from_slice(&bytes)
            .with_context(|| format!("{} is damaged", path.display()))
            .hint("replace its contents with {}, and run the command again")
    }

    pub fn change(home: &Home, change: impl FnOnce(&mut Self)) -> Result<()> {
        let _lock = Lock::acquire(home, "installation", Access::Exclusive, "the home")?;
        let mut record = Self::load(home.root())?.unwrap_or_default();
        change(&mut record);
        home.write(&Self::path(home.root()), &serde_json::to_vec_pretty(&record)?)
    }
}
