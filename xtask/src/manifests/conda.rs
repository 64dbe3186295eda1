//! The toolkit's components on conda-forge.
//!
//! A release means the same component versions from either source. They are taken from NVIDIA's
//! index or, where that is not at hand, from conda-forge's metapackages; nothing is solved.

use std::collections::BTreeMap;

use anyhow::Result;
use cudaup::model::FamilyKind;
use cudaup::model::{Artifact, Component, Family, Part, Platform, Source, Version};

use super::Gathered;
use crate::micromamba::{self, Record};

/// conda-forge's Windows and Arm packages have not been examined, so those platforms use NVIDIA's.
pub const SUBDIRS: [(&str, &str); 1] = [("linux-64", "linux-x86_64")];

const SEARCHES: &[&str] = &[
    "cuda-*",
    "libcu*",
    "libnv*",
    "libnpp*",
    "nsight-compute",
    "*_linux-64",
    "libgcc",
    "libstdcxx",
    "libgomp",
    "libsanitizer",
    "zstd",
    "libzlib",
];
const METAPACKAGES: &[&str] = &[
    "cuda-compiler",
    "cuda-libraries",
    "cuda-libraries-dev",
    "cuda-command-line-tools",
    "cuda-visual-tools",
];

/// The packages of the compiler and runtime: name (`*` is the subdir), the family whose version it
/// has, and what it holds. Those marked `?` are held only until they get a package of their own.
const CORE: &[(&str, &str, &[&str])] = &[
    ("cuda-nvcc-tools", "nvcc", &["nvcc", "?nvvm"]),
    ("cuda-nvcc-dev_*", "nvcc", &["nvcc", "?crt", "?nvptxcompiler"]),
    ("cuda-nvcc-impl", "nvcc", &["?nvvm"]),
    ("cuda-crt-tools", "nvcc", &["nvcc"]),
    ("cuda-crt-dev_*", "nvcc", &["crt"]),
    ("cuda-nvvm-tools", "nvcc", &["nvvm"]),
    ("cuda-nvvm-impl", "nvcc", &["nvvm"]),
    ("libnvptxcompiler-dev_*", "nvcc", &["nvptxcompiler"]),
    ("cuda-cudart_*", "cudart", &["cudart-runtime"]),
    ("cuda-cudart-dev_*", "cudart", &["cudart-headers"]),
    ("cuda-cudart-dev", "cudart", &["cudart-headers"]),
    ("cuda-cudart-static_*", "cudart", &["cudart-static"]),
    ("cuda-driver-dev_*", "cudart", &["driver-stub"]),
    ("cuda-cccl_*", "cccl", &["cccl"]),
];

/// Without these a release is not taken from conda-forge at all.
const ESSENTIAL: &[&str] = &[
    "cuda-nvcc-tools",
    "cuda-nvcc-dev_*",
    "cuda-cudart_*",
    "cuda-cudart-dev_*",
    "cuda-cudart-static_*",
];

/// conda-forge's cuda-gdb needs conda's own Python and libraries.
const NOT_STANDALONE: &[&str] = &["gdb"];

pub fn records(subdir: &str) -> Result<Vec<Record>> {
    let addons = Family::addons()
        .flat_map(|family| &family.conda_packages)
        .flat_map(|names| names.split('+'));
    Ok(SEARCHES
        .iter()
        .copied()
        .chain(addons)
        .map(|pattern| micromamba::search(pattern, subdir))
        .collect::<Result<Vec<_>>>()?
        .concat())
}

pub struct Packages {
    /// Oldest version and build first.
    records: Vec<Record>,
    subdir: &'static str,
    pub platform: Platform,
}

impl Packages {
    pub fn new(mut records: Vec<Record>, subdir: &'static str, platform: Platform) -> Self {
        records.retain(|record| record.parsed_version().is_some());
        records.sort_by_cached_key(|record| {
            (
                record.parsed_version(),
                record.build_number,
                record.timestamp,
                record.file_name.clone(),
            )
        });
        records.dedup_by(|a, b| a.file_name == b.file_name);
        Self { records, subdir, platform }
    }

    pub fn named(&self, name: &str) -> impl DoubleEndedIterator<Item = &Record> + use<'_> {
        let name = name.replace('*', self.subdir);
        self.records.iter().filter(move |record| record.name == name)
    }

    /// The package that `record` depends on by exact version and build.
    pub fn pinned_by(&self, record: &Record, name: &str) -> Option<&Record> {
        self.named(name).rfind(|other| {
            record
                .constraints_on(&other.name)
                .any(|pin| pin == format!("{} {}", other.version, other.build))
        })
    }

    fn newest_build(&self, name: &str, version: &Version) -> Option<&Record> {
        self.named(name).rfind(|record| record.parsed_version().as_ref() == Some(version))
    }

    pub(super) fn add_releases(&self, gathered: &mut Gathered) -> Result<()> {
        let mut versions = gathered.versions.clone();
        for metapackage in METAPACKAGES.iter().flat_map(|name| self.named(name)) {
            let pins = versions.entry(metapackage.version.parse()?).or_default();
            for (name, pin) in
                metapackage.depends.iter().filter_map(|depend| depend.split_once(' '))
            {
                let name = name.strip_suffix(&format!("_{}", self.subdir)).unwrap_or(name);
                if let (Ok(component), Ok(version)) =
                    (Component::spelled(name), pin.trim_end_matches(".*").parse())
                {
                    pins.entry(component.family().to_owned()).or_insert(version);
                }
            }
        }
        for (release, versions) in versions.iter().filter(|(release, _)| release.at_least(&[12])) {
            if let Some(mut artifacts) = self.core(release, versions)? {
                artifacts.extend(self.others(versions)?);
                let listed = gathered
                    .releases
                    .entry(release.clone())
                    .or_default()
                    .artifacts
                    .entry(self.platform.clone())
                    .or_default();
                listed.splice(0..0, artifacts);
            }
        }
        Ok(())
    }

    fn core(
        &self,
        release: &Version,
        versions: &BTreeMap<String, Version>,
    ) -> Result<Option<Vec<Artifact>>> {
        let found: Vec<_> = CORE
            .iter()
            .filter_map(|&(name, family, holds)| {
                Some((name, self.newest_build(name, versions.get(family)?)?, holds))
            })
            .collect();
        let split_out: &[&str] = if release.at_least(&[12, 2]) {
            &["cuda-crt-tools", "cuda-crt-dev_*", "cuda-nvvm-tools", "cuda-nvvm-impl"]
        } else {
            &["cuda-nvcc-impl"]
        };
        if !ESSENTIAL
            .iter()
            .chain(split_out)
            .all(|essential| found.iter().any(|(name, ..)| name == essential))
        {
            return Ok(None);
        }
        let has_own_package = |held: &str| {
            found.iter().any(|(_, _, holds)| holds.contains(&held))
                || (held == "nvptxcompiler" && release.at_least(&[12, 9, 1]))
        };
        let mut artifacts = Vec::new();
        for (_, record, holds) in &found {
            let holds = holds.iter().filter_map(|held| {
                held.strip_prefix('?')
                    .map_or(Some(*held), |held| (!has_own_package(held)).then_some(held))
            });
            let holds: Vec<Component> = holds.map(str::parse).collect::<Result<_>>()?;
            if !holds.is_empty() {
                artifacts.push(artifact(record, holds)?);
            }
        }
        Ok(Some(artifacts))
    }

    /// Libraries come as `x`, `x-dev` and `x-static`; tools as `x`.
    fn others(&self, versions: &BTreeMap<String, Version>) -> Result<Vec<Artifact>> {
        let is_core = |family: &Family| {
            CORE.iter().flat_map(|(_, _, holds)| *holds).any(|held| held.starts_with(&family.name))
        };
        let mut artifacts = Vec::new();
        for family in Family::all().iter().filter(|family| {
            family.kind != FamilyKind::Addon
                && !is_core(family)
                && !NOT_STANDALONE.contains(&&*family.name)
        }) {
            let Some(version) = versions.get(&family.name) else { continue };
            let find = |suffix: &str| {
                let names = [&family.name].into_iter().chain(&family.aliases);
                let mut spellings = names.flat_map(|name| {
                    ["cuda-", "lib", ""].map(|prefix| format!("{prefix}{name}{suffix}"))
                });
                spellings.find_map(|name| self.newest_build(&name, version))
            };
            let parts = match family.kind {
                // NVML's library is the driver's, so its one package is all there is.
                FamilyKind::Library if family.name == "nvml" => vec![(find("-dev"), Part::Whole)],
                FamilyKind::Library => vec![
                    (find(""), Part::Runtime),
                    (find("-dev"), Part::Headers),
                    (find("-static"), Part::Static),
                ],
                _ => vec![(find("").or_else(|| find("-static")), Part::Whole)],
            };
            for (record, part) in parts {
                artifacts.extend(
                    record
                        .map(|record| artifact(record, vec![Component::new(&family.name, part)]))
                        .transpose()?,
                );
            }
        }
        Ok(artifacts)
    }
}

pub fn artifact(record: &Record, holds: Vec<Component>) -> Result<Artifact> {
    let (path, checksum) = (record.path().parse()?, record.sha256.clone());
    Ok(Artifact {
        holds,
        source: Source::CondaForge,
        path,
        url: None,
        offset: None,
        size: Some(record.size),
        checksum,
        earlier_checksum: None,
    })
}
