//! Build folders that were configured with another toolkit.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::environment::outputs::SourceTree;
use crate::files;
use crate::host::build_folder::{self, Tool};
use crate::host::cmake::{BuildFolder, CACHE_FILE};
use crate::launch::tools::reconfigure;
use crate::shell::Step;
use crate::toolkit::Toolkit;

#[derive(Clone, Debug)]
pub struct StaleFolder {
    tool: Tool,
    pub folder: PathBuf,
    /// Visual Studio's toolset is fixed for good.
    pub is_studios: bool,
}

impl StaleFolder {
    pub(super) fn at(folder: &Path) -> Self {
        let build = BuildFolder::at(folder);
        let tool = if build.is_some() {
            Tool::Cmake
        } else if build_folder::is_configured(folder) {
            Tool::Meson
        } else {
            Tool::Xmake
        };
        Self {
            tool,
            folder: folder.into(),
            is_studios: build.is_some_and(|it| it.studio_toolset().is_some()),
        }
    }

    /// What moves it to the selected toolkit.
    pub fn step(&self) -> Step {
        let file = self.folder.join(CACHE_FILE);
        if self.is_studios {
            Step::Rename(file.clone(), file.with_added_extension("old"))
        } else {
            reconfigure(self.tool, &self.folder)
        }
    }

    /// Keeps CMake's cache under another name, and in its place too if `leaves_a_copy`. Returns false for another tool.
    pub fn set_cache_aside(&self, leaves_a_copy: bool) -> Result<bool> {
        let file = self.folder.join(CACHE_FILE);
        let Some(bytes) = files::read_bytes(&file)? else { return Ok(false) };
        files::set_aside(&file)?;
        if leaves_a_copy {
            files::replace(&file, &bytes)?;
        }
        SourceTree::at(&self.folder).outdate().map(|()| true)
    }
}

/// The build folders in or near `folder` that were not configured with `toolkit`, each with what shows that.
pub(super) fn stale_near(folder: &Path, toolkit: &Toolkit) -> Vec<(StaleFolder, String)> {
    let parents = [folder.to_owned(), folder.join("build"), folder.join("out").join("build")];
    let below = parents.iter().flat_map(|parent| files::entries(parent).unwrap_or_default());
    let builds = std::iter::once(folder.to_owned()).chain(below.map(|(_, path)| path));
    let stale = |folder: PathBuf| {
        let (_, other) = build_folder::configured_otherwise(&folder, toolkit)?;
        Some((StaleFolder::at(&folder), format!("configured for {other}")))
    };
    builds.filter_map(stale).collect()
}
