//! Fills the cached mirror of real archives that the real suite and the benchmarks serve.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cudaup::catalog::{Catalog, InstallSpec, Target};
use cudaup::fetch::Mirrors;
use cudaup::home::Settings;
use cudaup::mirror::place_of;
use cudaup::model::{Artifact, Platform, Source};
use cudaup::project::Pin;

use crate::micromamba::{self, Record};

/// Fetch the conda-forge archives of some plans into the cached mirror, and print its path
#[derive(clap::Args)]
pub struct Args {
    /// Pins, with `;` between their lines: "12.9; profile = build; cudnn = 9"
    #[arg(required = true)]
    pins: Vec<String>,
}

pub fn run(args: &Args) -> Result<()> {
    let mut artifacts = Vec::new();
    for pin in &args.pins {
        artifacts.extend(plan(pin)?);
    }
    println!("{}", fill(&artifacts)?.display());
    Ok(())
}

/// What installing `pin` from conda-forge fetches.
pub fn plan(pin: &str) -> Result<Vec<Artifact>> {
    let pin = Pin::parse(&pin.replace(';', "\n")).map_err(|error| error.problem)?;
    let (catalog, source) = (Catalog::built_in(), Some(Source::CondaForge));
    let wanted = InstallSpec {
        profile: Some(pin.profile.unwrap_or_default()),
        components: pin.components.into_iter().collect(),
        source,
        ..InstallSpec::default()
    };
    let available = catalog.newest(&pin.request, &Platform::host(), source)?;
    Ok(catalog
        .plan(&available, &wanted, Target::default(), None)?
        .receipt
        .picks
        .into_iter()
        .map(|pick| pick.artifact)
        .collect())
}

/// Makes sure that the cached mirror has `artifacts`, and returns its path.
pub fn fill(artifacts: &[Artifact]) -> Result<PathBuf> {
    let mirror = testkit::cache().join("mirror");
    fs_err::create_dir_all(&mirror)?;
    let lock = fs_err::File::create(mirror.with_extension("lock"))?;
    lock.lock()?;
    let missing: BTreeMap<&str, &Artifact> = artifacts
        .iter()
        .filter(|artifact| !place_of(&mirror, artifact).exists())
        .map(|artifact| (&*artifact.path, artifact))
        .collect();
    if !missing.is_empty() {
        eprintln!("Fetching {} archives with micromamba", missing.len());
        fetch(&missing.into_values().collect::<Vec<_>>(), &mirror)?;
    }
    Ok(mirror)
}

fn fetch(artifacts: &[&Artifact], mirror: &Path) -> Result<()> {
    let known: BTreeMap<String, Record> = crate::manifests::conda::records("linux-64")?
        .into_iter()
        .map(|record| (record.path(), record))
        .collect();
    let defaults = Mirrors::new(&Settings::default())?;
    let mut records = Vec::new();
    for artifact in artifacts {
        let record = known
            .get(&*artifact.path)
            .with_context(|| format!("conda-forge has no {}", artifact.path))?;
        ensure!(
            defaults.locate(artifact)?.to_string() == record.url,
            "cudaup's address for {} is not the one in its record",
            artifact.path
        );
        records.push(record);
    }
    let scratch = tempfile::tempdir_in(testkit::cache())?;
    for (artifact, download) in
        artifacts.iter().zip(micromamba::download(&records, scratch.path())?)
    {
        let place = place_of(mirror, artifact);
        fs_err::create_dir_all(place.parent().context("a file has a folder")?)?;
        fs_err::rename(download, place)?;
    }
    Ok(())
}
