//! Build folders in which CMake has cached another toolkit.

use std::path::{Path, PathBuf};

use crate::files;
use crate::host::cmake::{BuildFolder, CACHE_FILE, toolset_field};
use crate::model::Version;
use crate::shell::Step;
use crate::toolkit::release_of_folder;

/// Entries that hold a path in the toolkit, and how far below its top that lies.
const PATHS: [(&str, usize); 3] =
    [("CMAKE_CUDA_COMPILER", 2), ("CUDAToolkit_BIN_DIR", 1), ("CUDA_TOOLKIT_ROOT_DIR", 0)];

pub(super) struct StaleCache {
    pub file: PathBuf,
    /// What shows the other toolkit.
    pub evidence: String,
    /// Visual Studio was told of no toolkit, and so took the machine's newest.
    pub lacks_toolset: bool,
}

impl StaleCache {
    /// Without its cache CMake detects the compilers anew. The options in it stay there to be read.
    pub fn set_aside(&self) -> Step {
        Step::Rename(self.file.clone(), self.file.with_added_extension("old"))
    }
}

/// The caches in or near `folder` that were not made with the series of `release`.
pub(super) fn stale_caches(folder: &Path, release: &Version) -> Vec<StaleCache> {
    let parents = [folder.to_owned(), folder.join("build"), folder.join("out").join("build")];
    let below = parents.iter().flat_map(|parent| files::entries(parent).unwrap_or_default());
    let builds = std::iter::once(folder.to_owned()).chain(below.map(|(_, path)| path));
    builds.filter_map(|path| stale_cache(&BuildFolder::at(&path)?, &release.series())).collect()
}

fn stale_cache(build: &BuildFolder, series: &Version) -> Option<StaleCache> {
    let other_path = |(name, depth): (&str, usize)| {
        // A compiler may be a list, with options after the program.
        let path = Path::new(build.entry(name)?.split(';').next()?);
        // clang's place says nothing of the toolkit that it uses.
        let is_clang = path.file_name()?.to_string_lossy().contains("clang");
        let release = path.ancestors().nth(depth).and_then(release_of_folder).filter(|_| !is_clang);
        let is_other = !path.exists() || release.is_some_and(|release| release != *series);
        (path.is_absolute() && is_other).then(|| format!("{name}={}", path.display()))
    };
    // A shim's path says nothing of the release behind it, but CMake also keeps the version it saw.
    let other_series =
        || Some(format!("configured for CUDA {}", build.series().filter(|it| it != series)?));
    Some(StaleCache {
        file: build.path.join(CACHE_FILE),
        evidence: PATHS.into_iter().find_map(other_path).or_else(other_series)?,
        lacks_toolset: build.studio_toolset().is_some_and(|it| toolset_field(it, "cuda").is_none()),
    })
}
