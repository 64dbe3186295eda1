//! Fills the cached mirror of real archives that the real suite and the benchmarks serve.

use std::collections::BTreeMap;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cudaup::catalog::{Catalog, InstallSpec, Target};
use cudaup::fetch::Mirrors;
use cudaup::home::Settings;
use cudaup::mirror::place_of;
use cudaup::model::{Artifact, Platform, Source};
use cudaup::project::Pin;

use crate::micromamba::{self, Record};

/// Fetch the conda-forge archives and the wheels of some plans into the cached mirror, and print its path
#[derive(clap::Args)]
pub struct Args {
    /// Pins, with `;` between their lines: "12.9; profile = build; cudnn = 9"
    #[arg(required = true)]
    pins: Vec<String>,
    #[arg(long, default_value_t = Platform::host())]
    platform: Platform,
}

pub fn run(args: &Args) -> Result<()> {
    let mut artifacts = Vec::new();
    for pin in &args.pins {
        artifacts.extend(plan_for(pin, &args.platform)?);
    }
    println!("{}", fill(&artifacts)?.display());
    Ok(())
}

pub fn plan(pin: &str) -> Result<Vec<Artifact>> {
    plan_for(pin, &Platform::host())
}

/// What installing `pin` fetches where NVIDIA's own archives cannot be had.
pub fn plan_for(pin: &str, platform: &Platform) -> Result<Vec<Artifact>> {
    let pin = Pin::parse(&pin.replace(';', "\n")).map_err(|error| error.problem)?;
    let catalog = Catalog::built_in();
    let mut available = catalog.newest(&pin.request, platform, None)?;
    available.load_addons(&catalog, pin.components.iter().map(|it| &it.component))?;
    let nvidias = available.all_artifacts().filter(|it| it.source == Source::Nvidia);
    let wanted = InstallSpec {
        profile: Some(pin.profile.unwrap_or_default()),
        components: pin.components.into_iter().collect(),
        excluded: nvidias.map(|it| it.checksum.clone()).collect(),
        ..InstallSpec::default()
    };
    let picks = catalog.plan(&available, &wanted, Target::default(), None)?.receipt.picks;
    Ok(picks.into_iter().map(|pick| pick.artifact).collect())
}

/// Makes sure that the cached mirror has `artifacts`, and returns its path.
pub fn fill(artifacts: &[Artifact]) -> Result<PathBuf> {
    let mirror = testkit::cache().join("mirror");
    fs_err::create_dir_all(&mirror)?;
    let lock = fs_err::File::create(mirror.with_extension("lock"))?;
    lock.lock()?;
    let mut missing: BTreeMap<&str, Vec<&Artifact>> = BTreeMap::new();
    for artifact in artifacts
        .iter()
        .filter(|it| !place_of(&mirror, it).exists() && !whole_in(&mirror, it).exists())
    {
        missing.entry(&artifact.path).or_default().push(artifact);
    }
    let (wheels, packages): (Vec<_>, Vec<_>) =
        missing.into_values().partition(|it| it[0].is_wheel());
    if !packages.is_empty() {
        eprintln!("Fetching {} archives with micromamba", packages.len());
        fetch_packages(&packages.iter().map(|it| it[0]).collect::<Vec<_>>(), &mirror)?;
    }
    wheels.iter().try_for_each(|of_one| fetch_wheel(of_one, &mirror))?;
    Ok(mirror)
}

fn whole_in(mirror: &Path, artifact: &Artifact) -> PathBuf {
    place_of(mirror, &Artifact { offset: None, ..artifact.clone() })
}

/// Where only parts of the wheel are wanted, only those are kept.
fn fetch_wheel(artifacts: &[&Artifact], mirror: &Path) -> Result<()> {
    let (name, whole) = (artifacts[0].file_name(), whole_in(mirror, artifacts[0]));
    eprintln!("Fetching {name} with pip");
    let scratch = tempfile::tempdir_in(testkit::cache())?;
    let wheel = crate::pip::download_file(name, scratch.path())?;
    fs_err::create_dir_all(whole.parent().context("a file has a folder")?)?;
    let Some(parts) = artifacts.iter().map(|it| it.part()).collect::<Option<Vec<_>>>() else {
        return Ok(fs_err::rename(wheel, whole)?);
    };
    let mut file = fs_err::File::open(wheel)?;
    for (artifact, part) in artifacts.iter().zip(parts) {
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(part.start))?;
        file.by_ref().take(part.end - part.start).read_to_end(&mut bytes)?;
        cudaup::files::replace(&place_of(mirror, artifact), &bytes)?;
    }
    Ok(())
}

fn fetch_packages(artifacts: &[&Artifact], mirror: &Path) -> Result<()> {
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
