//! The files that tell editors and Visual Studio about a toolkit.

mod clangd;
pub(crate) mod presets;
pub(crate) mod props;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::Entry;
use crate::files;
use crate::host::msvc::{self, MsvcLimits, Toolset};
use crate::model::{Hint, Version};
use crate::toolkit::Toolkit;

/// What Visual Studio has to know.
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
        write_all([
            merged(&folder.join(presets::FILE), |text| {
                presets::merge(text, presets::for_studio(self)?)
            })?,
            merged(&folder.join(props::FILE), |text| props::merge(text, self))?,
        ])
    }
}

/// Adds to the files in `folder` that editors on Linux read, and returns their paths.
pub fn write_for_editors(entry: Entry, folder: &Path) -> Result<[PathBuf; 2]> {
    let build = presets::build_folder(&entry.toolkit.prefix);
    write_all([
        merged(&folder.join(presets::FILE), |text| {
            presets::merge(text, presets::for_editors(entry)?)
        })?,
        merged(&folder.join(clangd::FILE), |text| {
            clangd::merge(text, entry.toolkit, build.as_ref())
        })?,
    ])
}

/// Both are worked out first, so that a file that cannot be merged leaves both as they were.
fn write_all(updates: [(PathBuf, String); 2]) -> Result<[PathBuf; 2]> {
    for (path, text) in &updates {
        files::replace(path, text.as_bytes())?;
    }
    Ok(updates.map(|(path, _)| path))
}

/// `text` with `block` in place of the marks and what is between them. `None` if it has no marks.
fn replace_between(text: &str, [first, last]: [&str; 2], block: &str) -> Result<Option<String>> {
    match (text.find(first), text.find(last)) {
        (Some(begin), Some(end)) if begin < end => {
            Ok(Some(format!("{}{block}{}", &text[..begin], &text[end + last.len()..])))
        }
        (None, None) => Ok(None),
        _ => bail!("one of cudaup's two marks is missing or out of place"),
    }
}

fn merged(
    path: &Path,
    merge: impl FnOnce(Option<&str>) -> Result<String>,
) -> Result<(PathBuf, String)> {
    let attempt = || {
        files::refuse_link(path)?;
        // Decoding anything else would change the user's text.
        let text = files::read_bytes(path)?.map(String::from_utf8).transpose()?;
        merge(text.as_deref().filter(|text| !text.trim().is_empty()))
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
