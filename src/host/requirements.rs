//! The framework that a project's lock or requirements file asks for, and its CUDA release.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use serde::Deserialize;

use super::frameworks::{Framework, tagged};
use crate::files;
use crate::model::{Version, VersionRange};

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
