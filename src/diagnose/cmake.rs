//! Build folders that were configured with another toolkit.

use std::path::{Path, PathBuf};

use crate::files;
use crate::host::build_folder::{self, Tool};
use crate::host::cmake::{BuildFolder, CACHE_FILE};
use crate::shell::Step;
use crate::toolkit::Toolkit;

pub(super) struct StaleCache {
    pub tool: Tool,
    pub folder: PathBuf,
    /// What shows the other toolkit.
    pub evidence: String,
    pub is_studios: bool,
}

impl StaleCache {
    /// Without its cache CMake detects the compilers anew. The options in it stay there to be read.
    pub fn set_aside(&self) -> Step {
        let file = self.folder.join(CACHE_FILE);
        Step::Rename(file.clone(), file.with_added_extension("old"))
    }
}

/// The build folders in or near `folder` that were not configured with `toolkit`.
pub(super) fn stale_caches(folder: &Path, toolkit: &Toolkit) -> Vec<StaleCache> {
    let parents = [folder.to_owned(), folder.join("build"), folder.join("out").join("build")];
    let below = parents.iter().flat_map(|parent| files::entries(parent).unwrap_or_default());
    let builds = std::iter::once(folder.to_owned()).chain(below.map(|(_, path)| path));
    let stale = |folder: PathBuf| {
        let (tool, other) = build_folder::configured_otherwise(&folder, toolkit)?;

        let is_studios = BuildFolder::at(&folder).is_some_and(|it| it.studio_toolset().is_some());
        Some(StaleCache { tool, folder, evidence: format!("configured for {other}"), is_studios })
    };
    builds.filter_map(stale).collect()
}
