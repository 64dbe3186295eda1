//! A folder on PATH in which the shim stands in for the machine's build tools, to check each build
//! before it starts. It has only the tools that the machine has, so none seems installed that is not.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Changes;
use crate::context::Context;
use crate::files;
use crate::home::{cache, programs};
use crate::model::Platform;

pub const GUARDED: &[&str] = &["cmake", "make", "gmake", "ninja", "uv", "xmake"];

/// xmake tries /usr/local/cuda before PATH, and reads no variable for it.
const XMAKE_FILE: (&str, &str) = ("xmake.lua", "set_config(\"cuda\", os.getenv(\"CUDA_HOME\"))\n");
const XMAKE_VARIABLE: &str = "XMAKE_RCFILES";

/// Puts the folder on PATH, behind the toolkit's, and creates it. Builds go on without one that cannot be made.
pub(super) fn add(changes: &mut Changes, context: &Context, prefix: &Path) -> Result<()> {
    let env = changes.result();
    let tools: Vec<&str> =
        GUARDED.iter().copied().filter(|tool| env.programs(tool).next().is_some()).collect();
    if tools.is_empty() {
        return Ok(());
    }
    let folder = match folder_for(context, &tools) {
        Ok(folder) => folder,
        Err(error) => {
            log::debug!("build tools are not guarded: {error:#}");
            return Ok(());
        }
    };
    if tools.contains(&"xmake") {
        changes.note_choice(XMAKE_VARIABLE);
        changes.prepend(XMAKE_VARIABLE, folder.join(XMAKE_FILE.0))?;
    }
    let mut path = changes.entries("PATH");
    let is_toolkits = |entry: &&PathBuf| entry.starts_with(prefix) && prefix != Path::new("/usr");
    // A linked conda environment has build tools of its own.
    let has_tools = tools.iter().any(|tool| prefix.join("bin").join(tool).exists());
    let place = if has_tools { 0 } else { path.iter().take_while(is_toolkits).count() };
    path.insert(place, folder);
    changes.set_entries("PATH", path)
}

/// PATH without such folders.
pub fn path_without(path: Vec<PathBuf>) -> OsString {
    std::env::join_paths(path.into_iter().filter(|it| !cache::is_guards_folder(it)))
        .unwrap_or_default()
}

fn folder_for(Context { env, home, .. }: &Context, tools: &[&str]) -> Result<PathBuf> {
    let shim = programs::beside_running(env, programs::SHIM)?;
    // Windows gets copies, which an update does not reach.
    let age = if cfg!(windows) { shim.metadata()?.modified().ok() } else { None };
    let name = cache::key(format!("{} {age:?} {tools:?}", shim.display()).as_bytes());
    let folder = home.cache().join(cache::GUARDS).join(name);
    if folder.join(XMAKE_FILE.0).exists() {
        return Ok(folder);
    }
    if !home.exists() {
        home.create()?;
    }
    home.create_folder(&folder)?;
    for tool in tools {
        let place = folder.join(Platform::host().program(tool));
        if place.symlink_metadata().is_err() {
            let made = files::symlink(&shim.to_string_lossy(), &place)
                .or_else(|_| std::fs::hard_link(&shim, &place));
            if made.is_err() && !place.exists() {
                let copy = files::temporary_name(&folder)?;
                fs_err::copy(&shim, &copy)?;
                files::rename(&copy, &place)?;
            }
        }
    }
    // Last, so that it shows the folder to be whole.
    home.remember(&folder.join(XMAKE_FILE.0), XMAKE_FILE.1.as_bytes())?;
    Ok(folder)
}
