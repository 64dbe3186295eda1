//! The files that tell Visual Studio about a toolkit.

pub(crate) mod presets;
pub(crate) mod props;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::files;
use crate::host::msvc::{self, MsvcLimits, Toolset};
use crate::model::{Hint, Version};
use crate::toolkit::Toolkit;

/// What an IDE has to know.
pub struct Setup {
    prefix: PathBuf,
    series: Version,
    /// The toolkit's part of PATH.
    path: String,
    generator: &'static str,
    /// The compiler's fields of CMake's toolset.
    pub msvc: String,
}

impl Setup {
    pub fn of(toolkit: &Toolkit, installed: &[Toolset]) -> Result<Self> {
        let toolset = MsvcLimits::of(toolkit).choose(installed, None)?;
        let studios = installed.iter().map(|other| other.studio.version.major());
        let generator = studios
            .filter(|&studio| toolset.serves(studio))
            .max()
            .and_then(msvc::generator_of)
            .context("cudaup does not know this version of Visual Studio")
            .hint("run `cudaup self update`")?;
        let path = std::env::join_paths(toolkit.layout().programs())?;
        Ok(Self {
            prefix: toolkit.prefix.clone(),
            series: toolkit.release().series(),
            path: path.to_string_lossy().into_owned(),
            generator,
            msvc: toolset.cmake_fields(),
        })
    }

    /// Adds to the two files in `folder`, and returns their paths.
    pub fn write(&self, folder: &Path) -> Result<[PathBuf; 2]> {
        // Both are worked out first, so that a file that cannot be merged leaves both as they were.
        let updates = [
            merged(&folder.join(presets::FILE), self, presets::merge)?,
            merged(&folder.join(props::FILE), self, props::merge)?,
        ];
        for (path, text) in &updates {
            files::replace(path, text.as_bytes())?;
        }
        Ok(updates.map(|(path, _)| path))
    }
}

fn merged(
    path: &Path,
    setup: &Setup,
    merge: fn(Option<&str>, &Setup) -> Result<String>,
) -> Result<(PathBuf, String)> {
    let attempt = || {
        files::refuse_link(path)?;
        // Decoding anything else would change the user's text.
        let text = files::read_bytes(path)?.map(String::from_utf8).transpose()?;
        merge(text.as_deref().filter(|text| !text.trim().is_empty()), setup)
    };
    let text = attempt()
        .with_context(|| format!("cannot add to {}", path.display()))
        .hint("correct that file, or move it away; nothing was written")?;
    Ok((path.to_owned(), text))
}

#[cfg(test)]
fn example(prefix: &str) -> Setup {
    Setup {
        prefix: prefix.into(),
        series: Version::new(&[12, 4]),
        path: format!(r"{prefix}\bin;{prefix}\bin\x64"),
        generator: "Visual Studio 17 2022",
        msvc: "v143".into(),
    }
}
