//! The add-ons on conda-forge.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use cudaup::catalog::Build;
use cudaup::model::{Component, Family, Version, VersionRange};

use super::Gathered;
use super::conda::{Packages, artifact};
use crate::micromamba::Record;

/// What every gcc needs besides its own packages, and the version to take. The sysroot serves only
/// where the machine has no C headers; its glibc is old so that programs built with it start anywhere.
const GCC_SUPPORT: &[(&str, &str)] = &[
    ("binutils_impl_*", "2.44"),
    ("ld_impl_*", "2.44"),
    ("sysroot_*", "2.17"),
    ("kernel-headers_*", "3.10"),
    ("libgcc", "15"),
    ("libstdcxx", "15"),
    ("libgomp", "15"),
    ("zstd", "1"),
    ("libzlib", "1"),
];

pub fn add(packages: &Packages, gathered: &mut Gathered) -> Result<()> {
    let mut add =
        |name: &str, version: Version, cuda: VersionRange, records: &[&Record]| -> Result<()> {
            let artifacts = records
                .iter()
                .map(|record| artifact(record, vec![Component::whole(name)]))
                .collect::<Result<_>>()?;
            gathered.addons.entry(name.into()).or_default().push(Build {
                version,
                cuda,
                platform: packages.platform.clone(),
                artifacts,
            });
            Ok(())
        };

    for family in Family::addons() {
        // Records come oldest first, so the newest build of each version and range stays.
        let mut builds = BTreeMap::new();
        for names in &family.conda_packages {
            let (first, pinned) =
                names.split_once('+').map_or((&**names, None), |(a, b)| (a, Some(b)));
            for record in packages.named(first).filter(|record| !is_metapackage(record, family)) {
                let records: Option<Vec<_>> = pinned
                    .map(|name| packages.pinned_by(record, name))
                    .into_iter()
                    .chain([Some(record)])
                    .collect();
                let cuda = records.iter().flatten().rev().find_map(|record| cuda_range(record));
                builds.extend(record.parsed_version().zip(cuda).zip(records));
            }
        }
        anyhow::ensure!(
            family.conda_packages.is_empty() || !builds.is_empty(),
            "conda-forge has no build of {} that names its CUDA release; check `conda-packages`",
            family.name
        );
        for ((version, cuda), records) in builds {
            add(&family.name, version, cuda, &records)?;
        }
    }

    for record in packages.named("cuda-compat") {
        if let (Some(release), Some(driver)) =
            (record.parsed_version(), packages.pinned_by(record, "cuda-compat-impl"))
        {
            let cuda = VersionRange {
                since: Some(Version::new(&[release.major()])),
                until: Some(release.series()),
            };
            add("compat", driver.version.parse()?, cuda, &[driver])?;
        }
    }

    let newest = |&(name, start): &(&str, &str)| {
        let start: Version = start.parse().ok()?;
        packages
            .named(name)
            .rfind(|record| record.parsed_version().is_some_and(|version| start.covers(&version)))
    };
    let Some(support) = GCC_SUPPORT.iter().map(newest).collect::<Option<Vec<_>>>() else {
        return Ok(());
    };
    let by_major: BTreeMap<_, _> = packages
        .named("gxx_impl_*")
        .filter_map(|gxx| Some((gxx.parsed_version()?.major(), gcc_packages(packages, gxx)?)))
        .collect();
    // No gcc may be newer than the run-time libraries that come with it.
    for own in by_major.range(..=15).map(|(_, own)| own) {
        add(
            "gcc",
            own[0].version.parse()?,
            VersionRange::default(),
            &[&support[..], own].concat(),
        )?;
    }
    Ok(())
}

/// The one package of conda-forge's that Windows takes.
pub fn add_zlibwapi(gathered: &mut Gathered) -> Result<()> {
    let packages = Packages::new(
        crate::micromamba::search("libzlib-wapi", "win-64")?,
        "win-64",
        "windows-x86_64".parse()?,
    );
    let record =
        packages.named("libzlib-wapi").next_back().context("conda-forge has no libzlib-wapi")?;
    let artifacts = vec![artifact(record, vec![Component::whole(Family::ZLIBWAPI)])?];
    let build = Build {
        version: record.version.parse()?,
        cuda: VersionRange::default(),
        platform: packages.platform.clone(),
        artifacts,
    };
    gathered.addons.insert(Family::ZLIBWAPI.into(), vec![build]);
    Ok(())
}

/// Whether it only names another of the add-on's packages, as `cudnn` does from 9.10.
fn is_metapackage(record: &Record, family: &Family) -> bool {
    let mut firsts = family.conda_packages.iter().filter_map(|names| names.split('+').next());
    firsts.any(|name| record.constraints_on(name).next().is_some())
}

fn gcc_packages<'a>(packages: &'a Packages, gxx: &'a Record) -> Option<Vec<&'a Record>> {
    let gcc = packages.pinned_by(gxx, "gcc_impl_*")?;
    let mut own = vec![
        gxx,
        gcc,
        packages.pinned_by(gcc, "libgcc-devel_*")?,
        packages.pinned_by(gxx, "libstdcxx-devel_*")?,
    ];
    own.extend(packages.pinned_by(gcc, "libsanitizer"));
    Some(own)
}

/// Reads `cuda-version >=12.6,<13.0a0`, `cudatoolkit 10.1|10.1.*` and `cudatoolkit 11.*`.
fn cuda_range(record: &Record) -> Option<VersionRange> {
    let constraint =
        record.constraints_on("cuda-version").chain(record.constraints_on("cudatoolkit")).next()?;
    let first = constraint.split([',', '|']).next()?;
    let version: Version = first.trim_start_matches(">=").trim_end_matches(".*").parse().ok()?;
    // Before 11 every minor release had library names of its own.
    Some(if first.starts_with(">=") && version.at_least(&[11]) {
        VersionRange { until: Some(Version::new(&[version.major()])), since: Some(version) }
    } else {
        VersionRange::of(version)
    })
}
