//! Decides what a missing header, library, name, architecture or option says about the toolkit.

use super::history::{self, Owned};
use super::rules::Subject;
use crate::diagnose::Cause;
use crate::diagnose::diagnosis::{CureKind, Diagnosis};
use crate::diagnose::finding::described;
use crate::model::{Component, ComponentSpec, Part, Version, VersionRange};
use crate::project::Architecture;

/// The release that a build used, as far as that is known.
#[derive(Clone, Copy, Default)]
pub(super) struct Used<'a> {
    pub in_log: Option<&'a Version>,
    /// The build may have used another, so this only decides between causes.
    pub selected: Option<&'a Version>,
}

/// `None` if the thing is not the toolkit's, or if the release used has it.
pub(super) fn diagnose(subject: Subject, name: &str, used: Used) -> Option<Diagnosis> {
    match subject {
        Subject::Release => None,
        Subject::Header => header(&name.replace('\\', "/"), used),
        Subject::Library => library(name, used),
        Subject::LoadedLibrary => loaded_library(name),
        Subject::Program => {
            // A missing nvcc has causes of its own.
            let owner = Component::owning(&format!("bin/{name}"))
                .filter(|it| it.family() != "nvcc" && it.part() == Part::Whole && !it.is_addon())?;
            Some(missing(
                Cause::MissingProgram,
                name,
                Owned { owner, cuda: VersionRange::default() },
                Used::default(),
            ))
        }
        Subject::Name => {
            let unscoped = || history::name(name.rsplit("::").next()?);
            out_of_range(name, history::name(name).or_else(unscoped)?, used)
        }
        // nvcc has refused it, so a release that the log seems to name was not the one that ran.
        Subject::Option => out_of_range(name, history::option(name)?, Used::default()),
        // With a release that has it, it is CMake that is too old.
        Subject::Dialect => out_of_range(name, history::option(name)?, used),
        Subject::Architecture => Some(architecture(name)),
    }
}

fn header(path: &str, used: Used) -> Option<Diagnosis> {
    let name = path.rsplit_once("include/").map_or(path, |(_, name)| name);
    let release = used.in_log.or(used.selected);
    if let Some(group) = history::move_of(name)
        && let Some(folder) = &group.moved_to
        && release.map_or(group.usual, |release| {
            group.cuda.contains(release) && !is_gone(name, folder, release)
        })
    {
        let summary = format!("{} keep {name} in include/{folder}", described(&group.cuda));
        return Some(Diagnosis {
            cuda: group.cuda.clone(),
            include: Some(folder.clone()),
            components: history::header(name).map(|owned| owned.owner.into()).into_iter().collect(),
            ..Diagnosis::new(Cause::MovedHeader, summary)
        });
    }
    Some(missing(Cause::MissingHeader, name, history::header(name)?, used))
}

/// Whether a header is in neither its old place nor its new folder.
fn is_gone(name: &str, folder: &str, release: &Version) -> bool {
    history::header(&format!("{folder}/{name}")).is_none()
        && history::header(name).is_some_and(|owned| !owned.cuda.contains(release))
}

fn library(file: &str, used: Used) -> Option<Diagnosis> {
    let (name, _) = name_and_number(file);
    let (name, is_static) = name.split_once("_static").map_or((name, false), |(it, _)| (it, true));
    let name = if name == "cuda_driver" { "cuda" } else { name };
    let mut owned = history::library(name)?;
    if is_static || ["cudadevrt", "culibos"].contains(&name) {
        owned.owner = owned.owner.part_holding("lib.a");
    }
    let shown = if owned.owner.family() == "driver-stub" {
        "the driver's link stub, lib64/stubs/libcuda.so,".to_owned()
    } else {
        format!("the library {file}")
    };
    Some(missing(Cause::MissingLibrary, &shown, owned, used))
}

fn missing(cause: Cause, what: &str, Owned { owner, cuda }: Owned, used: Used) -> Diagnosis {
    // Every toolkit has these components, so if one of their files is absent, its release lacks it.
    let is_basic = ["cudart", "cccl", "crt"].contains(&owner.family());
    // CCCL is often left out or not searched, which is likelier than a release before 12.
    let recent = if owner.family() == "cccl" { 12 } else { 11 };
    let points_at_release = used.in_log.is_some()
        || cuda.until.as_ref().is_some_and(|until| is_basic || until.major() < 12)
        || cuda.since.as_ref().is_some_and(|since| is_basic && since.major() >= recent);
    let diagnosis = points_at_release.then(|| out_of_range(what, cuda.clone(), used)).flatten();
    let diagnosis = diagnosis.unwrap_or_else(|| {
        let cause = if owner.family() == "cudnn" { Cause::MissingCudnn } else { cause };
        let summary = format!("{what} is not installed or not searched; it is part of {owner}");
        Diagnosis { cuda, ..Diagnosis::new(cause, summary) }
    });
    Diagnosis { components: vec![owner.into()], ..diagnosis }
}

fn loaded_library(file: &str) -> Option<Diagnosis> {
    let (name, number) = name_and_number(file);
    if ["cuda", "nvcuda", "nvidia-ml", "nvml", "nvidia-ptxjitcompiler"].contains(&name) {
        let summary = format!("{file} belongs to the NVIDIA driver, which is absent or hidden");
        return Some(Diagnosis {
            cure: CureKind::NoDriver,
            ..Diagnosis::new(Cause::DriverUnusable, summary)
        });
    }
    let Owned { owner, cuda } = history::library(name)?;
    let (cuda, version) = match number {
        Some(number) if owner.is_addon() => (cuda, Some(Version::new(&[number.major()]))),
        Some(number) => (history::releases_with_number(name, &number), None),
        None => (cuda, None),
    };
    let cause = match owner.family() {
        "cudnn" => Cause::MissingCudnn,
        "nvvm" => Cause::MissingNvvm,
        _ => Cause::MissingRuntimeLibrary,
    };
    // cuSPARSELt and cuFile are still at soname 0, whatever their version.
    let spec =
        ComponentSpec { component: owner, version: version.filter(|version| version.major() > 0) };
    let releases = if cuda == VersionRange::default() {
        String::new()
    } else {
        format!(" for {}", described(&cuda))
    };
    let summary = format!("{file} cannot be loaded; it is part of {spec}{releases}");
    let runtime = Component::new(spec.component.family(), Part::Runtime);
    // The name without a number is a link that comes with the headers.
    let is_link = file.rsplit('.').next() == Some("so");
    let spec = if spec.component.all_parts().contains(&runtime) && !is_link {
        runtime.into()
    } else {
        spec
    };
    Some(Diagnosis { cuda, components: vec![spec], ..Diagnosis::new(cause, summary) })
}

/// Reads `libcublas.so.9.0`, `cublas64_90.dll`, `nvrtc64_120_0.dll`, `cublas.lib` and `cublas`.
fn name_and_number(file: &str) -> (&str, Option<Version>) {
    let file = file.strip_prefix("lib").unwrap_or(file);
    let (stem, rest) = file.split_once('.').unwrap_or((file, ""));
    if let Some(number) = rest.strip_prefix("so.") {
        return (stem, number.parse().ok());
    }
    let Some((name, digits)) = stem.split_once("64_").or_else(|| {
        stem.split_once('_').filter(|(_, rest)| rest.starts_with(|c: char| c.is_ascii_digit()))
    }) else {
        return (stem, None);
    };
    let number = digits.split('_').next().and_then(|digits| digits.parse::<u32>().ok());
    let version = |number| match number {
        70..1000 => Version::new(&[number / 10, number % 10]),
        _ => Version::new(&[number]),
    };
    (name, number.map(version))
}

fn out_of_range(what: &str, cuda: VersionRange, used: Used) -> Option<Diagnosis> {
    let is_before = |release: &Version| cuda.since.as_ref().is_some_and(|since| release < since);
    let is_too_old = match used.in_log {
        Some(release) if cuda.contains(release) => return None,
        Some(release) => is_before(release),
        None if cuda == VersionRange::default() => return None,
        None => cuda.until.is_none() || used.selected.is_some_and(is_before),
    };
    let cause = if is_too_old { Cause::ToolkitTooOld } else { Cause::ToolkitTooNew };
    let summary = format!("{what} exists only in {}", described(&cuda));
    Some(Diagnosis { cuda, ..Diagnosis::new(cause, summary) })
}

fn architecture(name: &str) -> Diagnosis {
    let known = name.parse::<Architecture>().ok().and_then(|it| Some((it, it.releases()?)));
    let Some((architecture, cuda)) = known else {
        let summary = "nvcc does not know a GPU architecture that the build asks for";
        let advice = "Check the architectures that the build asks for, such as CUDAARCHS or TORCH_CUDA_ARCH_LIST.";
        return Diagnosis {
            cure: CureKind::Gpu,
            advice: Some(advice.into()),
            ..Diagnosis::new(Cause::ArchUnsupported, summary.into())
        };
    };
    let summary = format!("only {} compile for sm_{}", described(&cuda), architecture.undotted());
    Diagnosis {
        cuda,
        cure: CureKind::OtherArchitectures,
        ..Diagnosis::new(Cause::ArchUnsupported, summary)
    }
}
