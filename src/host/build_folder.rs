//! Whether a build folder, or a build's commands, are bound to another toolkit than the selected one.

use std::fmt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::cmake::{self, BuildFolder};
use super::toolkits;
use crate::files;
use crate::home::programs;
use crate::model::{Platform, Version};
use crate::toolkit::{Toolkit, prefix_in_a_home, release_around, release_of_folder};

const MESON: &str = "meson-info";

/// What a folder has once CMake or Meson has configured it.
pub const MARKS: [&str; 2] = [cmake::CACHE_FILE, MESON];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Cmake,
    Meson,
    Xmake,
}

/// A toolkit other than the selected one. At least one field is known.
#[derive(Debug)]
pub struct OtherToolkit {
    pub release: Option<Version>,
    /// Its prefix, or something in it.
    pub path: Option<PathBuf>,
}

impl fmt::Display for OtherToolkit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.release {
            Some(release) => write!(f, "CUDA {release}")?,
            None => write!(f, "a toolkit that is gone")?,
        }
        self.path.iter().try_for_each(|path| write!(f, " ({})", path.display()))
    }
}

pub fn is_configured(folder: &Path) -> bool {
    MARKS.iter().any(|mark| folder.join(mark).exists())
}

/// The tool that configured `folder`, if it did so with another toolkit.
pub fn configured_otherwise(folder: &Path, toolkit: &Toolkit) -> Option<(Tool, OtherToolkit)> {
    if let Some(build) = BuildFolder::at(folder) {
        return Some((Tool::Cmake, of_cmake(&build, toolkit)?));
    }
    if folder.join(MESON).is_dir() {
        return Some((Tool::Meson, of_meson(folder, toolkit)?));
    }
    let below = |folder: PathBuf| {
        files::entries(&folder).unwrap_or_default().into_iter().map(|(_, path)| path)
    };
    let mut settings = below(folder.join(".xmake")).flat_map(below);
    settings.find_map(|folder| {
        let text = files::read_text(&folder.join("xmake.conf")).ok()??;
        let prefix = text.split_once("cuda = \"")?.1.split('"').next()?;
        Some((Tool::Xmake, outside(Path::new(&prefix.replace(r"\\", r"\")), toolkit)?))
    })
}

pub fn of_cmake(build: &BuildFolder, toolkit: &Toolkit) -> Option<OtherToolkit> {
    let paths = build.toolkit_paths();
    let of_cudaup = build.found_paths().filter_map(prefix_in_a_home);
    let by_path =
        paths.iter().map(PathBuf::as_path).chain(of_cudaup).find_map(|it| outside(it, toolkit));
    by_path.or_else(|| other_series(&build.series()?, toolkit))
}

fn of_meson(folder: &Path, toolkit: &Toolkit) -> Option<OtherToolkit> {
    let read = |name: &str| -> Option<Value> {
        serde_json::from_slice(&files::read_bytes(&folder.join(MESON).join(name)).ok()??).ok()
    };
    let (compilers, dependencies) =
        (read("intro-compilers.json")?, read("intro-dependencies.json")?);
    let cuda = &compilers["host"]["cuda"];
    let dependencies = dependencies.as_array()?;
    let lists = dependencies
        .iter()
        .flat_map(|it| [&it["compile_args"], &it["link_args"]])
        .chain([&cuda["exelist"]]);
    let mut words = lists.filter_map(Value::as_array).flatten().filter_map(Value::as_str);
    words.find_map(|word| outside(root_in(word)?, toolkit)).or_else(|| {
        other_series(
            &cuda["version"].as_str().filter(|_| cuda["id"] == "nvcc")?.parse().ok()?,
            toolkit,
        )
    })
}

/// A toolkit of another series that is on this machine, and that commands or a build file name.
pub fn named_in(text: &str, toolkit: &Toolkit) -> Option<OtherToolkit> {
    let code = text.lines().filter_map(|line| line.split('#').next());
    let words =
        code.flat_map(|line| line.split(|c: char| c.is_whitespace() || "\"'=,;:()$".contains(c)));
    let mut seen = std::collections::BTreeSet::new();
    words
        .filter(|word| word.contains("cuda") || word.contains("/toolkits/"))
        .filter(|word| seen.insert(*word))
        .find_map(|word| {
            let root = root_in(word)?;
            let other = other_series(&release_of_folder(root)?, toolkit)?;
            Some(OtherToolkit { path: Some(root.into()), ..other })
        })
}

/// The toolkit that a path, or a flag with one, leads into.
fn root_in(word: &str) -> Option<&Path> {
    let path = Path::new(
        ["-I", "-L", "-isystem"].iter().find_map(|flag| word.strip_prefix(flag)).unwrap_or(word),
    );
    path.ancestors().take(2).find_map(toolkits::root_of)
}

fn outside(path: &Path, toolkit: &Toolkit) -> Option<OtherToolkit> {
    // A shim's folder says nothing of the toolkit behind it.
    let nvcc = Platform::host().program("nvcc");
    if !path.is_absolute()
        || [path.join(&nvcc), path.join("bin").join(&nvcc)].iter().any(|it| programs::is_shim(it))
    {
        return None;
    }
    let real = |path: &Path| dunce::canonicalize(path).ok();
    let release = real(path).and_then(|it| release_around(&it));
    let is_inside = real(path)
        .zip(real(&toolkit.prefix))
        .is_some_and(|(path, prefix)| path.starts_with(prefix));
    // A distribution's toolkit has /usr for its prefix, which others lie in too.
    let is_same = is_inside && release.as_ref().is_none_or(|it| *it == toolkit.release().series());
    (!is_same).then(|| OtherToolkit { release, path: Some(path.into()) })
}

fn other_series(release: &Version, toolkit: &Toolkit) -> Option<OtherToolkit> {
    let series = release.series();
    (series != toolkit.release().series())
        .then_some(OtherToolkit { release: Some(series), path: None })
}
