//! Writes `manifests/releases` and `manifests/addons`. The same inputs give the same bytes.

pub mod conda;
mod conda_addons;
mod legacy;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cudaup::catalog::{AddonManifest, Build, CUDA, Manifest, nvidia_index};
use cudaup::env::Env;
use cudaup::fetch::Fetcher;
use cudaup::files;
use cudaup::home::Settings;
use cudaup::model::{Artifact, Component, Source, Version, VersionRange};

/// Generate the manifests from NVIDIA's indexes, the table of old installers and conda-forge's records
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
    gathered.addons.entry("gcc".into()).or_default().push(bootlin_gcc()?);

    let mut texts = BTreeMap::new();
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

/// conda-forge starts at gcc 7, and CUDA 9.0 and 9.1 end at gcc 6.
fn bootlin_gcc() -> Result<Build> {
    let artifact = Artifact {
        holds: vec![Component::whole("gcc")],
        source: Source::Bootlin,
        path: "x86-64-core-i7/tarballs/x86-64-core-i7--glibc--stable-2018.02-2.tar.bz2".parse()?,
        url: None,
        size: None,
        checksum: "2e2e60ddf593aaea4dace384b46c1132a66a4e182975194efc02407f8adf75d1".parse()?,
        earlier_checksum: None,
    };
    Ok(Build {
        version: "6.4.0".parse()?,
        cuda: VersionRange::default(),
        platform: "linux-x86_64".parse()?,
        artifacts: vec![artifact],
    })
}
