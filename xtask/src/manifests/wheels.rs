//! The toolkit's components and the add-ons in NVIDIA's wheels.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use anyhow::{Context, Result};
use cudaup::catalog::{Build, Manifest};
use cudaup::model::{
    Artifact, Component, Family, FamilyKind, Part, Platform, Source, Version, VersionRange,
};

use super::Gathered;
use super::wheel_record::Record;

/// The newest patch of each series in use, and the patches that a PyTorch was built with.
const RELEASES: &str = "11.7.1 11.8.0 12.1.1 12.4.1 12.6.3 12.8.1 12.8.2 12.9.1 12.9.2 13.0.2 13.0.3 13.1.2 13.2.2 13.3.1 13.4.3 13.5.1";

/// A smaller library is fetched whole, even for its headers.
const WORTH_DIVIDING: u64 = 1_000_000;

/// For each library of one family, by its wheel and its name, its functions.
pub type Exports = BTreeMap<(String, String), BTreeSet<String>>;

/// By family: a wheel's project and version.
type Projects = BTreeMap<String, (String, Version)>;

pub fn add(gathered: &mut Gathered) -> Result<()> {
    let mut last = None;
    for release in RELEASES.split(' ') {
        let release: Version = release.parse()?;
        let projects = projects_of(&release, gathered)?;
        if !gathered.releases.contains_key(&release) {
            let inherited = inherited(&release, &projects, gathered, last.as_ref())?;
            gathered.releases.insert(release.clone(), inherited);
        }
        for platform in Platform::supported() {
            add_release(&release, &platform, &projects, gathered)?;
        }
        last = Some((release, projects));
    }
    Family::addons().try_for_each(|family| add_addon(family, gathered))
}

/// From the metadata of `cuda-toolkit`, which starts at 11.8.
fn projects_of(release: &Version, gathered: &Gathered) -> Result<Projects> {
    let record = Record::of("cuda-toolkit", &release.to_string(), &"linux-x86_64".parse()?)?;
    let mut projects = Projects::new();
    let Some(record) = record else {
        for (family, version) in
            gathered.versions.get(release).context("its versions are unknown")?
        {
            let group = if ["cupti", "nvrtc"].contains(&&**family) { "cuda-" } else { "" };
            projects.insert(
                family.clone(),
                (format!("nvidia-{group}{family}-cu{}", release.major()), version.clone()),
            );
        }
        return Ok(projects);
    };
    for line in &record.requirements {
        let requirement: pep508_rs::Requirement = line.parse()?;
        let Some(pep508_rs::VersionOrUrl::VersionSpecifier(bounds)) = &requirement.version_or_url
        else {
            continue;
        };
        let lowest = bounds
            .iter()
            .map(pep508_rs::pep440_rs::VersionSpecifier::version)
            .min()
            .context("it has a bound")?;
        let project = requirement.name.to_string();
        projects.insert(
            Component::spelled(&project)?.family().into(),
            (project, lowest.to_string().parse()?),
        );
    }
    Ok(projects)
}

/// A patch that leaves the compiler as it was has the archives of the one before it, less the changed ones.
fn inherited(
    release: &Version,
    projects: &Projects,
    gathered: &Gathered,
    last: Option<&(Version, Projects)>,
) -> Result<Manifest> {
    let mut manifest = Manifest::default();
    let Some((earlier, archives)) =
        gathered.releases.range(release.series()..release.clone()).next_back()
    else {
        return Ok(manifest);
    };
    let before = match last.filter(|(it, _)| it == earlier) {
        Some((_, projects)) => projects.clone(),
        None => projects_of(earlier, gathered)?,
    };
    let is_same = |family: &str| projects.get(family) == before.get(family);
    if is_same("nvcc") {
        manifest.artifacts = archives.artifacts.clone();
        // Elsewhere no wheel makes up for what has changed.
        manifest.artifacts.retain(|platform, _| Platform::supported().contains(platform));
        for artifacts in manifest.artifacts.values_mut() {
            artifacts.retain(|it| it.source != Source::Wheels && is_same(it.main().family()));
        }
    }
    Ok(manifest)
}

fn add_release(
    release: &Version,
    platform: &Platform,
    projects: &Projects,
    gathered: &mut Gathered,
) -> Result<()> {
    for (name, (project, version)) in projects {
        let Some(family) = Family::find(name).filter(|it| it.exists_on(platform)) else { continue };
        let known = gathered.releases[release].artifacts.get(platform).into_iter().flatten();
        let served: BTreeSet<Component> = known
            .filter(|it| it.source == Source::CondaForge)
            .flat_map(Artifact::components)
            .collect();
        // Before 13 the wheels of the compiler and the runtime hold only a few of their files.
        let is_whole = release.at_least(&[13])
            || family.kind == FamilyKind::Library && name != "cudart"
            || name == "profiler-api";
        if !is_whole
            || Component::whole(name).usual_parts().iter().all(|part| served.contains(part))
        {
            continue;
        }
        let Some(record) = Record::of(project, &version.to_string(), platform)? else { continue };
        let part = |part| Component::new(name, part);
        let holds = match &**name {
            "cudart" => vec![Component::whole(name), Component::whole("driver-stub")],
            "nvml" => vec![Component::whole(name)],
            _ if family.kind == FamilyKind::Library => {
                vec![part(Part::Runtime), part(Part::Headers)]
            }
            _ => vec![Component::whole(name)],
        };
        let is_divided = holds[0].part() == Part::Runtime && record.size > WORTH_DIVIDING;
        let artifacts = gathered
            .releases
            .entry(release.clone())
            .or_default()
            .artifacts
            .entry(platform.clone())
            .or_default();
        artifacts.push(whole(project, &record, holds)?);
        if is_divided {
            artifacts.extend(headers(project, &record, name)?);
        }
        note_exports(name, record, gathered);
    }
    Ok(())
}

fn add_addon(family: &Family, gathered: &mut Gathered) -> Result<()> {
    for wheel in &family.wheels {
        let (project, version) = wheel.split_once("==").context("a wheel is `project==version`")?;
        let cuda = VersionRange::of(
            project.rsplit_once("-cu").context("its project ends in -cuXX")?.1.parse()?,
        );
        for platform in Platform::supported().into_iter().filter(|it| family.exists_on(it)) {
            let Some(record) = Record::of(project, version, &platform)? else { continue };
            let all = vec![whole(project, &record, vec![Component::whole(&family.name)])?];
            for artifacts in [all, headers(project, &record, &family.name)?] {
                let build = Build {
                    version: version.parse()?,
                    cuda: cuda.clone(),
                    platform: platform.clone(),
                    artifacts,
                };
                gathered.addons.entry(family.name.clone()).or_default().push(build);
            }
            note_exports(&family.name, record, gathered);
        }
    }
    Ok(())
}

fn whole(project: &str, record: &Record, holds: Vec<Component>) -> Result<Artifact> {
    Ok(Artifact {
        holds,
        source: Source::Wheels,
        path: format!("{project}/{}", record.file_name).parse()?,
        url: None,
        offset: None,
        size: Some(record.size),
        checksum: record.sha256.clone(),
        earlier_checksum: None,
    })
}

fn headers(project: &str, record: &Record, family: &str) -> Result<Vec<Artifact>> {
    let whole = whole(project, record, vec![Component::new(family, Part::Headers)])?;
    let parts = record.parts.iter().map(|(range, checksum)| Artifact {
        offset: Some(range.start),
        size: Some(range.end - range.start),
        checksum: checksum.clone(),
        ..whole.clone()
    });
    Ok(parts.collect())
}

fn note_exports(family: &str, record: Record, gathered: &mut Gathered) {
    for (library, functions) in record.exports {
        gathered
            .exports
            .entry(family.into())
            .or_default()
            .insert((record.file_name.clone(), library), functions);
    }
}

/// As `prefix::exports` reads it. Each function stands once, under the libraries that have it.
pub fn exports_text(exports: &Exports) -> Result<String> {
    let (mut text, mut owners) = (String::new(), BTreeMap::<&str, Vec<String>>::new());
    for (number, ((wheel, library), functions)) in exports.iter().enumerate() {
        writeln!(text, "library {number} {wheel} {library}")?;
        for function in functions {
            owners.entry(function).or_default().push(number.to_string());
        }
    }
    let mut groups = BTreeMap::<String, Vec<&str>>::new();
    for (function, numbers) in owners {
        groups.entry(numbers.join(" ")).or_default().push(function);
    }
    for (numbers, functions) in groups {
        writeln!(text, "\nin {numbers}\n{}", functions.join("\n"))?;
    }
    Ok(text)
}
