//! Build files that name /usr/local/cuda, whatever toolkit is selected.

use std::path::{Path, PathBuf};

use crate::files;
use crate::host::cmake::CACHE_FILE;
use crate::launch::usr_local::USUAL_PLACE;
use crate::model::Version;
use crate::toolkit::release_of_folder;

const BUILD_FILES: &str = "{Makefile,makefile,GNUmakefile,Makefile.config,*.mk,CMakeLists.txt,*.cmake,*.sh,\
    setup.py,setup.cfg,build.py,build.rs,meson.build,CMakePresets.json,.bazelrc}";

pub(super) struct HardCoded {
    pub file: PathBuf,
    pub number: usize,
    pub line: String,
    /// The series in a path such as /usr/local/cuda-11.8.
    pub series: Option<Version>,
}

/// The first such line of each file, unless its path leads to a toolkit of the series `kept`.
pub(super) fn in_folder(folder: &Path, kept: Option<Version>) -> impl Iterator<Item = HardCoded> {
    // CMake writes the toolkit's path into the files that it generates.
    let entries = if folder.join(CACHE_FILE).exists() {
        Vec::new()
    } else {
        files::entries(folder).unwrap_or_default()
    };
    entries.into_iter().filter(|(name, _)| fast_glob::glob_match(BUILD_FILES, name)).filter_map(
        move |(_, file)| {
            let text = files::read_text(&file).ok()??;
            (1..).zip(text.lines()).find_map(|(number, line)| {
                // A default that the environment overrides does no harm.
                let is_default = ["?=", ":-", "environ", "getenv", "env::var"]
                    .iter()
                    .any(|sign| line.contains(sign));
                let (_, rest) =
                    line.split('#').next()?.split_once(USUAL_PLACE).filter(|_| !is_default)?;
                let suffix =
                    rest.split(|c: char| !c.is_ascii_digit() && c != '-' && c != '.').next()?;
                let is_kept = kept.is_some()
                    && release_of_folder(format!("{USUAL_PLACE}{suffix}").as_ref()) == kept;
                let series = suffix.trim_start_matches('-').parse().ok();
                (!is_kept).then(|| HardCoded {
                    file: file.clone(),
                    number,
                    line: line.trim().into(),
                    series,
                })
            })
        },
    )
}
