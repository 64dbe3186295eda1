//! The reader of `manifests/frameworks.toml`.

use std::sync::LazyLock;

use serde::Deserialize;

use super::{Version, VersionRange};

/// A row of the table, which explains the fields.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct KnownFramework {
    pub name: String,
    pub packages: Vec<String>,
    pub conda: Vec<String>,
    pub builds: Vec<FrameworkBuild>,
    pub follows: bool,
    pub libraries: Vec<String>,
    pub brings: Vec<String>,
    pub module: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FrameworkBuild {
    pub versions: VersionRange,
    pub cuda: Version,
    #[serde(default)]
    pub conda: Vec<Version>,
    pub python: Option<u32>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GccBound {
    pub reason: String,
    torch: VersionRange,
    #[serde(default)]
    cuda: VersionRange,
    pub gcc: VersionRange,
}

#[derive(Deserialize)]
struct BuildTools {
    torch: VersionRange,
    requirements: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Table {
    framework: Vec<KnownFramework>,
    gcc: Vec<GccBound>,
    build_tools: Vec<BuildTools>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    toml::from_str(include_str!("../../manifests/frameworks.toml"))
        .expect("the built-in table is valid")
});

pub const PYTORCH: &str = "PyTorch";

impl KnownFramework {
    /// By a package's normalised name.
    pub fn of_package(package: &str, is_conda: bool) -> Option<&'static Self> {
        let untagged = package.split_once("-cuda1").map_or(package, |(start, _)| start);
        let is_it = |row: &&Self| {
            row.packages.iter().any(|it| it == untagged)
                || is_conda && row.conda.iter().any(|it| it == package)
        };
        TABLE.framework.iter().find(is_it)
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        TABLE.framework.iter().find(|row| row.name == name)
    }

    pub fn usual_release(&self, version: &Version) -> Option<&Version> {
        self.builds.iter().find(|it| it.versions.contains(version)).map(|it| &it.cuda)
    }
}

pub fn gcc_bounds(torch: &Version, release: &Version) -> impl Iterator<Item = &'static GccBound> {
    TABLE.gcc.iter().filter(|row| row.torch.contains(torch) && row.cuda.contains(release))
}

/// Requirements, as pip takes them.
pub fn build_tools(torch: &Version) -> impl Iterator<Item = &'static str> {
    TABLE
        .build_tools
        .iter()
        .filter(|row| row.torch.contains(torch))
        .flat_map(|row| &row.requirements)
        .map(String::as_str)
}
