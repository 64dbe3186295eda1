//! The Python frameworks of a project, and the CUDA they were built with. Python is never run.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::python::{self, EnvState, site_packages};
use crate::env::Env;
use crate::files;
use crate::model::{Request, Version, VersionRange};
use crate::project::{self, PIN_FILE};

#[derive(Clone, Debug)]
pub struct Framework {
    pub name: &'static str,
    pub version: Option<String>,
    /// A series, or a major version if any of its releases will do. `None` for a CPU build.
    pub cuda: Option<Version>,
    /// The file that says so.
    pub source: PathBuf,
    /// Whether it is installed in an environment that is active or lies in the project.
    pub is_in_use: bool,
}

impl fmt::Display for Framework {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)?;
        self.version.iter().try_for_each(|version| write!(f, " {version}"))
    }
}

/// Those of the first place that has any: an environment that is active or the project's, its
/// lock or requirements, or the Python on PATH. The one strictest about its release is first.
pub fn of_project(env: &Env, folder: &Path) -> Vec<Framework> {
    let folders = project_folders(folder);
    let (ambient, close): (Vec<_>, Vec<_>) =
        python::environments(&folders, env).partition(|(state, _)| *state == EnvState::Ambient);
    let home = env.path("HOME");
    let elsewhere = ambient.iter().flat_map(|(_, it)| python::import_prefixes(it, home.as_deref()));
    close
        .iter()
        .map(|(_, environment)| installed_in(environment, true))
        .chain(folders.iter().map(|folder| Vec::from_iter(framework_in(folder))))
        .chain(elsewhere.map(|environment| installed_in(&environment, false)))
        .find(|found| !found.is_empty())
        .unwrap_or_default()
}

/// `folder` and those above it, up to the project's root. Just `folder` if no root is marked.
fn project_folders(folder: &Path) -> Vec<&Path> {
    let is_root = |folder: &Path| {
        let marks = [".git", PIN_FILE, "pyproject.toml", ".venv"].map(|mark| folder.join(mark));
        marks.iter().any(|mark| mark.exists() && !project::is_ignored(mark))
    };
    folder.ancestors().take(folder.ancestors().position(is_root).unwrap_or(0) + 1).collect()
}

fn installed_in(environment: &Path, is_in_use: bool) -> Vec<Framework> {
    let mut found = Vec::new();
    for site in site_packages(environment) {
        found.extend(torch(&site));
        let mut records = files::entries(&site).unwrap_or_default();
        records.reverse();
        found.extend(records.iter().filter_map(|(name, path)| recorded(&site, name, path)));
    }
    found.dedup_by_key(|framework| framework.name);
    found.into_iter().map(|framework| Framework { is_in_use, ..framework }).collect()
}

/// Stands for the build of PyTorch in an environment.
pub fn torch_build(environment: &Path) -> Option<String> {
    let sites = site_packages(environment);
    let text = sites
        .iter()
        .find_map(|site| files::read_bytes(&site.join("torch").join("version.py")).ok()?)?;
    Some(crate::home::cache::key(&text))
}

fn torch(site: &Path) -> Option<Framework> {
    let source = site.join("torch").join("version.py");
    let text = files::read_text(&source).ok()??;
    let value = |name: &str| {
        let line = text.lines().find(|line| line.split([' ', ':', '=']).next() == Some(name))?;
        Some(line.split_once('=')?.1.trim().trim_matches(['\'', '"']).to_owned())
    };
    let cuda =
        value("cuda").and_then(|cuda| cuda.parse::<Version>().ok()).map(|cuda| cuda.series());
    Some(Framework {
        name: "PyTorch",
        version: value("__version__"),
        cuda,
        source,
        is_in_use: false,
    })
}

/// The framework that an installed wheel's record, such as `cupy_cuda12x-13.3.0.dist-info`, is of.
fn recorded(site: &Path, record: &str, path: &Path) -> Option<Framework> {
    let (package, version) = record.strip_suffix(".dist-info")?.split_once('-')?;
    let (name, cuda, source) = if let Some(tag) = package.strip_prefix("cupy_cuda") {
        ("CuPy", tagged(tag), path.to_owned())
    } else if let Some(tag) =
        package.strip_prefix("jax_cuda").and_then(|it| it.strip_suffix("_plugin"))
    {
        ("JAX", tagged(tag), path.to_owned())
    } else if let Some((_, tag)) = version.split_once("+cuda").filter(|_| package == "jaxlib") {
        ("JAX", tagged(tag.split('.').next()?), path.to_owned())
    } else if ["tensorflow", "tensorflow_gpu", "tf_nightly"].contains(&package) {
        let source = site.join("tensorflow/python/platform/build_info.py");
        let text = files::read_text(&source).ok().flatten().unwrap_or_default();
        // Windows builds give the number in the DLL's name: `64_112`.
        let pattern = Regex::new(r"cuda_version(?:_number)?'?(?:,| =) '(?:64_)?([0-9.]+)'").ok()?;
        ("TensorFlow", pattern.captures(&text).and_then(|found| tagged(&found[1])), source)
    } else {
        return None;
    };
    Some(Framework { name, version: Some(version.into()), cuda, source, is_in_use: false })
}

/// Reads `12`, `12x`, `124`, `12.4` and `12.4.127` as a major version or a series.
pub(super) fn tagged(tag: &str) -> Option<Version> {
    let Request::Release(cuda) = format!("cu{}", tag.trim_end_matches('x')).parse().ok()? else {
        return None;
    };
    Some(if cuda.is_exact() { cuda.series() } else { cuda })
}

/// Locks come first, since they say what was resolved.
const FILES: &[&str] = &[
    "uv.lock",
    "poetry.lock",
    "pdm.lock",
    "pylock.toml",
    "requirements.txt",
    "pyproject.toml",
    "environment.yml",
    "environment.yaml",
];

/// What follows a package's name to give its version, in a requirement or in a lock.
const IS: &str = r#"(?:\[[\w,-]*\])?(?:"\s+version = "| *(?:===?|~=|=) *"?)"#;

/// The most telling first. `cuda` is a tag for the release; `version` is looked up in the table.
const SIGNS: &[(&str, &str)] = &[
    ("PyTorch", r"\btorch%is%[0-9.a-z]+\+cu(?<cuda>\d+)"),
    ("PyTorch", r"/whl/(?:nightly/)?cu(?<cuda>\d+)"),
    ("PyTorch", r"\bpytorch-cuda%is%(?<cuda>\d+\.\d+)"),
    ("PyTorch", r"\btorch%is%[0-9.a-z]+\+(?:cpu|rocm)|/whl/(?:cpu|rocm)"),
    (
        "the CUDA runtime",
        r"\b(?:nvidia[-_]cuda[-_]runtime(?:[-_]cu\d+)?|cuda-version|cudatoolkit)%is%(?<cuda>\d+\.\d+)",
    ),
    ("PyTorch", r"(?:^|[^\w-])(?<package>torch)%is%(?<version>\d+\.\d+(?:\.\d+)?)"),
    (
        "TensorFlow",
        r"(?:^|[^\w-])(?<package>tensorflow)(?:-gpu)?%is%(?<version>\d+\.\d+(?:\.\d+)?)",
    ),
    ("JAX", r"\bjax(?:\[|[-_])cuda(?<cuda>\d+)"),
    ("CuPy", r"\bcupy[-_]cuda(?<cuda>\d+)"),
];

pub(super) fn framework_in(folder: &Path) -> Option<Framework> {
    FILES.iter().map(|name| folder.join(name)).filter(|path| path.is_file()).find_map(|source| {
        if crate::project::is_ignored(&source) {
            return None;
        }
        let text = files::read_text(&source).ok()??;
        let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
        let text = lines.filter_map(|line| line.split(" #").next()).collect::<Vec<_>>().join("\n");
        SIGNS.iter().find_map(|&(name, sign)| {
            let pattern = format!("(?i-u){}", sign.replace("%is%", IS));
            let pattern = regex::bytes::Regex::new(&pattern).expect("the pattern is valid");
            let found = pattern.captures(text.as_bytes())?;
            let group = |key| std::str::from_utf8(found.name(key)?.as_bytes()).ok();
            let cuda = match group("package").zip(group("version")) {
                Some((package, version)) => Some(usual_release(package, &version.parse().ok()?)?),
                None => group("cuda").and_then(tagged),
            };
            let version = group("version").map(str::to_owned);
            Some(Framework { name, version, cuda, source: source.clone(), is_in_use: false })
        })
    })
}

/// The reader of `manifests/frameworks.toml`.
fn usual_release(package: &str, version: &Version) -> Option<Version> {
    #[derive(Deserialize)]
    struct Row {
        versions: VersionRange,
        cuda: Version,
    }
    static TABLE: LazyLock<BTreeMap<String, Vec<Row>>> = LazyLock::new(|| {
        toml::from_str(include_str!("../../manifests/frameworks.toml"))
            .expect("the built-in table is valid")
    });
    let rows = TABLE.get(&package.to_ascii_lowercase())?;
    rows.iter().find(|row| row.versions.contains(version)).map(|row| row.cuda.clone())
}
