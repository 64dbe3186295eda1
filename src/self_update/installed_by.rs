//! Who installed the running cudaup, and so who may replace or remove it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::installation::Installation;
use crate::env::Env;
use crate::files;

pub enum InstalledBy {
    /// The install script, into the home at this path.
    Script(PathBuf),
    Manager(&'static Manager),
    /// A build folder, an unpacked archive or a system package: the programs' folder.
    Unknown(PathBuf),
}

pub struct Manager {
    pub name: &'static str,
    pub upgrade: &'static str,
    pub remove: &'static str,
}

const CARGO: Manager =
    Manager { name: "cargo", upgrade: "cargo install", remove: "cargo uninstall cudaup" };
const PIP: Manager =
    Manager { name: "pip", upgrade: "pip install --upgrade", remove: "pip uninstall cudaup" };
const PIPX: Manager =
    Manager { name: "pipx", upgrade: "pipx upgrade cudaup", remove: "pipx uninstall cudaup" };
const UV_PIP: Manager =
    Manager { name: "uv", upgrade: "uv pip install --upgrade", remove: "uv pip uninstall cudaup" };
const UV_TOOL: Manager =
    Manager { name: "uv", upgrade: "uv tool upgrade cudaup", remove: "uv tool uninstall cudaup" };

impl InstalledBy {
    pub fn of_this_program(env: &Env) -> Result<Self> {
        let program = dunce::canonicalize(env.program())?;
        let folder = program.parent().context("a program has a folder")?;
        let root = folder.parent().unwrap_or(folder);
        Ok(if folder.ends_with("bin") && Installation::path(root).exists() {
            Self::Script(root.to_owned())
        } else {
            manager_of(root).map_or_else(|| Self::Unknown(folder.to_owned()), Self::Manager)
        })
    }
}

/// By the records that each keeps above the programs' folder.
fn manager_of(root: &Path) -> Option<&'static Manager> {
    let text_of = |path: PathBuf| files::read_text(&path).ok().flatten().unwrap_or_default();
    if text_of(root.join(".crates.toml")).contains("\"cudaup ") {
        return Some(&CARGO);
    }
    let metadata = wheel_metadata(root)?;
    Some(if root.join("uv-receipt.toml").exists() {
        &UV_TOOL
    } else if root.join("pipx_metadata.json").exists() {
        &PIPX
    } else if text_of(metadata.join("INSTALLER")).trim() == "uv" {
        &UV_PIP
    } else {
        &PIP
    })
}

fn wheel_metadata(root: &Path) -> Option<PathBuf> {
    let entries = |folder: PathBuf| files::entries(&folder).unwrap_or_default();
    let pythons = entries(root.join("lib")).into_iter().chain(entries(root.join("lib64")));
    let pythons = pythons.filter(|(name, _)| name.starts_with("python")).map(|(_, path)| path);
    pythons
        .chain([root.join("Lib"), root.to_owned()])
        .flat_map(|python| ["site-packages", "dist-packages"].map(|name| python.join(name)))
        .flat_map(entries)
        .find(|(name, _)| name.starts_with("cudaup-") && name.ends_with(".dist-info"))
        .map(|(_, path)| path)
}
