//! Variables that lead a build outside `cuda-env` to another toolkit, or to none.

use std::path::Path;

use super::Report;
use crate::diagnose::cure::dangling_compiler_variables;
use crate::diagnose::{Cause, Finding, Workspace, shell};
use crate::home::toolkit::release_of_folder;
use crate::home::{Toolkit, variables};
use crate::host::toolkits::{self, holds_driver, holds_stubs};
use crate::model::Version;

/// Variables that name a toolkit or its compiler.
const POINTERS: &[&str] = &[
    "CUDA_HOME",
    "CUDA_PATH",
    "CUDA_ROOT",
    "CUDAToolkit_ROOT",
    "CUDA_TOOLKIT_ROOT_DIR",
    "CUDACXX",
];
const SEARCH_PATHS: &[&str] = &[
    "LD_LIBRARY_PATH",
    "LIBRARY_PATH",
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "INCLUDE",
    "LIB",
];
const LASTING: &str =
    "To make that last, correct your shell's profile, or see `cudaup hook --help`.";

pub(super) fn check(workspace: &Workspace, toolkit: &Toolkit, report: &mut Report) {
    let pointers = POINTERS.iter().filter_map(|name| pointer(workspace, toolkit, name));
    let compilers = dangling_compiler_variables().map(|name| {
        Finding::new(
            Cause::BadEnv,
            format!("{name} names a compiler that is not there"),
            assignment(name),
        )
        .fixed_by([shell::unset(name)])
    });
    let paths = SEARCH_PATHS.iter().filter_map(|name| search_path(toolkit, name));
    let findings = pointers.chain(compilers).chain(paths).chain(stubs());
    report.findings.extend(findings.map(|finding| finding.advising(LASTING)));
}

fn pointer(workspace: &Workspace, toolkit: &Toolkit, name: &str) -> Option<Finding> {
    let path = variables::path(name)?;
    let is_compiler = name == "CUDACXX";
    // CUDACXX may be a bare name, or carry options.
    if is_compiler && !(path.is_absolute() && path.file_stem().is_some_and(|stem| stem == "nvcc")) {
        return None;
    }
    let (cause, summary) = match release_at(&path) {
        _ if !path.exists() => (Cause::BadEnv, format!("{name} names something that is not there")),
        Some(other) if other != toolkit.release().series() => (
            Cause::MixedToolkits,
            format!("{name} names CUDA {other}, but CUDA {} applies here", toolkit.release()),
        ),
        _ if !is_compiler
            && release_of_folder(&path).is_none()
            && !path.join("bin/nvcc").exists() =>
        {
            (Cause::BadEnv, format!("{name} is not the top folder of a toolkit"))
        }
        _ => return None,
    };
    let fix =
        if workspace.toolkit.is_some() { shell::enter_environment() } else { shell::unset(name) };
    Some(Finding::new(cause, summary, assignment(name)).fixed_by([fix]))
}

fn search_path(toolkit: &Toolkit, name: &str) -> Option<Finding> {
    let other = |entry: &Path| {
        let release =
            release_at(entry).filter(|_| toolkits::is_part_of_one(entry) && entry.exists())?;
        (release != toolkit.release().series() && !holds_driver(entry)).then_some(release)
    };
    let entries = variables::paths(name);
    let (entry, release) = entries.iter().find_map(|entry| Some((entry, other(entry)?)))?;
    let summary =
        format!("{name} holds CUDA {release}, but CUDA {} applies here", toolkit.release());
    // The libraries of another major version have other names, so the loader cannot confuse them.
    let is_harmless = name == shell::LOADER_PATH && release.major() != toolkit.release().major();
    let finding =
        Finding::new(Cause::MixedToolkits, summary, entry.display()).warning_if(is_harmless);
    Some(finding.fixed_by(shell::remove_entries(name, |entry| other(entry).is_some())))
}

fn stubs() -> Option<Finding> {
    let entry =
        variables::paths(shell::LOADER_PATH).into_iter().find(|entry| holds_stubs(entry))?;
    let summary = format!(
        "{} holds link stubs, which programs load in place of real libraries",
        shell::LOADER_PATH
    );
    let finding = Finding::new(Cause::DriverUnusable, summary, entry.display());
    Some(finding.fixed_by(shell::remove_entries(shell::LOADER_PATH, holds_stubs)))
}

/// The series of the toolkit that `path` is in.
fn release_at(path: &Path) -> Option<Version> {
    path.ancestors().take(3).find_map(release_of_folder)
}

fn assignment(name: &str) -> String {
    format!("{name}={}", variables::text(name).unwrap_or_default())
}
