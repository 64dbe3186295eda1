//! Writes `manifests/releases`, `manifests/addons` and `manifests/exports`. The same inputs give the same bytes.

pub mod conda;
mod conda_addons;
mod legacy;
mod wheel_record;
mod wheels;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cudaup::catalog::{AddonManifest, Build, CUDA, Manifest, nvidia_index};
use cudaup::env::Env;
use cudaup::fetch::Fetcher;
use cudaup::files;
use cudaup::home::Settings;
use cudaup::model::{Artifact, Component, Part, Source, Version, VersionRange};

/// Generate the manifests from NVIDIA's indexes, the table of old installers, conda-forge's records and NVIDIA's wheels
#[derive(clap::Args)]
pub struct Args {
    /// A folder with `<product>/redistrib_*.json` [default: NVIDIA's server]
    #[arg(long, value_name = "DIR")]
    indexes: Option<PathBuf>,
    /// Fail if the result differs from the files in the repository, and write nothing
    #[arg(long)]
    check: bool,
}

/// Everything gathered so far.
#[derive(Default)]
struct Gathered {
    releases: BTreeMap<Version, Manifest>,
    addons: BTreeMap<String, Vec<Build>>,
    /// Per release, the version of each family that NVIDIA's index lists.
    versions: BTreeMap<Version, BTreeMap<String, Version>>,
    exports: BTreeMap<String, wheels::Exports>,
}

pub fn run(args: &Args) -> Result<()> {
    let mut gathered = Gathered::default();
    read_indexes(args.indexes.as_deref(), &mut gathered)?;
    legacy::read(&crate::repository().join("manifests/installers.tsv"), &mut gathered)?;
    for (subdir, platform) in conda::SUBDIRS {
        let packages = conda::Packages::new(conda::records(subdir)?, subdir, platform.parse()?);
        packages.add_releases(&mut gathered)?;
        conda_addons::add(&packages, &mut gathered)?;
    }
    gathered.addons.entry("gcc".into()).or_default().extend(bootlin_gccs()?);
    conda_addons::add_zlibwapi(&mut gathered)?;

    wheels::add(&mut gathered)?;
    note_what_is_lacking(&mut gathered);

    let mut texts = BTreeMap::new();
    for (family, exports) in &gathered.exports {
        texts.insert(format!("exports/{family}.txt"), wheels::exports_text(exports)?);
    }
    for (release, manifest) in &gathered.releases {
        texts.insert(format!("releases/{release}.toml"), manifest.to_toml()?);
    }
    for (name, mut builds) in gathered.addons {
        builds.sort_by(|a, b| {
            (&a.version, &a.cuda, &a.platform).cmp(&(&b.version, &b.cuda, &b.platform))
        });
        texts.insert(format!("addons/{name}.toml"), AddonManifest { builds }.to_toml()?);
    }
    for (name, text) in &texts {
        let (path, text) = (
            crate::repository().join("manifests").join(name),
            format!("# Written by `cargo xtask manifests`. Do not edit.\n\n{text}"),
        );
        if args.check {
            ensure!(
                fs_err::read_to_string(&path)? == text,
                "manifests/{name} is not what the generator writes"
            );
        } else {
            fs_err::write(path, text)?;
        }
    }
    println!("{} manifests", texts.len());
    Ok(())
}

/// A release without an index lacks what the last one with an index has, and it has not.
fn note_what_is_lacking(gathered: &mut Gathered) {
    let components = |artifacts: &[Artifact]| -> BTreeSet<Component> {
        artifacts.iter().flat_map(Artifact::components).collect()
    };
    let mut indexed = BTreeMap::new();
    for (release, manifest) in &mut gathered.releases {
        if gathered.versions.contains_key(release) {
            indexed = manifest
                .artifacts
                .iter()
                .map(|(platform, all)| (platform.clone(), components(all)))
                .collect();
            continue;
        }
        for (platform, usual) in
            indexed.iter().filter(|(it, _)| manifest.artifacts.contains_key(it))
        {
            let mut lacking = usual - &components(&manifest.artifacts[platform]);
            // An index gives every library a static part, though these have none.
            lacking.retain(|it| {
                it.part() != Part::Static || !["nvtx", "opencl"].contains(&it.family())
            });
            manifest.lacks.insert(platform.clone(), lacking);
        }
    }
}

/// The indexes of one product, by their versions.
fn indexes(folder: Option<&Path>, product: &str) -> Result<BTreeMap<Version, Vec<u8>>> {
    let mut indexes = BTreeMap::new();
    if let Some(folder) = folder {
        for (name, path) in files::entries(&folder.join(product))? {
            let version = nvidia_index::versions_in(&name).pop_first();
            indexes.insert(
                version.with_context(|| format!("{name} is not an index"))?,
                fs_err::read(path)?,
            );
        }
    } else {
        let fetcher = Fetcher::new(&Env::from_process(), &Settings::default(), false)?;
        for version in cudaup::catalog::indexes::listed(&fetcher, product)? {
            let json = cudaup::catalog::indexes::text(&fetcher, product, &version)?;
            indexes.insert(version, json);
        }
    }
    ensure!(!indexes.is_empty(), "no index of {product} was found");
    Ok(indexes)
}

fn read_indexes(folder: Option<&Path>, gathered: &mut Gathered) -> Result<()> {
    for product in nvidia_index::products() {
        for (version, json) in indexes(folder, product)? {
            let name = nvidia_index::file_name(&version);
            if product == CUDA {
                let archives = nvidia_index::archives(&json, CUDA)?.into_iter();
                let versions = archives.filter_map(|archive| {
                    Some((archive.artifact.main().family().to_owned(), archive.version?))
                });
                gathered.versions.insert(version.clone(), versions.collect());
                gathered.releases.insert(
                    version.clone(),
                    nvidia_index::import_release(&json, &version).context(name)?,
                );
            } else {
                gathered
                    .addons
                    .entry(product.into())
                    .or_default()
                    .extend(nvidia_index::import_addon(&json, product).context(name)?);
            }
        }
    }
    Ok(())
}

/// conda-forge starts at gcc 7. CUDA 8.0 to 9.1 need gcc 5, and locks may name the gcc 6.
fn bootlin_gccs() -> Result<Vec<Build>> {
    let rows = [
        (
            "5.4.0",
            "2017.05-toolchains-1-1",
            "5a2a296ff2bdfa60ff1b0b59d8ede8f1211b9a0f695ce7b7006a173c0ea2e5b8",
        ),
        ("6.4.0", "2018.02-2", "2e2e60ddf593aaea4dace384b46c1132a66a4e182975194efc02407f8adf75d1"),
    ];
    let build = |(version, date, checksum): (&str, &str, &str)| {
        let artifact = Artifact {
            holds: vec![Component::whole("gcc")],
            source: Source::Bootlin,
            path: format!("x86-64-core-i7/tarballs/x86-64-core-i7--glibc--stable-{date}.tar.bz2")
                .parse()?,
            url: None,
            offset: None,
            size: None,
            checksum: checksum.parse()?,
            earlier_checksum: None,
        };
        Ok(Build {
            version: version.parse()?,
            cuda: VersionRange::default(),
            platform: "linux-x86_64".parse()?,
            artifacts: vec![artifact],
        })
    };
    rows.into_iter().map(build).collect()
}
