//! The project's frameworks, build folders and build files, against the toolkit.

use super::Report;
use crate::diagnose::hard_coded::{self, HardCoded};
use crate::diagnose::plan::Requirement;
use crate::diagnose::solver::Constraint;
use crate::diagnose::{Cause, Finding, StaleFolder, Workspace, cmake};
use crate::environment;
use crate::environment::outputs::SourceTree;
use crate::host::frameworks::Framework;
use crate::launch::usr_local::USUAL_PLACE;
use crate::model::Version;
use crate::model::text::excerpt;
use crate::shell::Step;
use crate::toolkit::Toolkit;

pub(super) fn check(workspace: &Workspace, toolkit: Option<&Toolkit>, report: &mut Report) {
    for framework in workspace.frameworks() {
        let build = if framework.cuda.is_empty() {
            "the CPU".into()
        } else {
            format!("CUDA {}", crate::model::text::listed(&framework.cuda))
        };
        report.fact(
            "framework",
            format_args!("{framework} for {build} ({})", framework.source.display()),
        );
    }
    let Some(toolkit) = toolkit else { return };
    let release = toolkit.release();
    report.findings.extend(stale_objects(workspace, toolkit));
    if environment::entered(&workspace.context).is_none() {
        report.findings.extend(stale_wheels(workspace, toolkit));
        report.findings.extend(blind_ccache(workspace));
    }
    report.findings.extend(workspace.of_frameworks().find_map(|it| mismatch(it, release)));
    let project =
        workspace.selected().and_then(|selection| selection.project()).map(|it| &it.folder);
    for folder in
        std::iter::once(&workspace.folder).chain(project.filter(|it| **it != workspace.folder))
    {
        report
            .findings
            .extend(cmake::stale_near(folder, toolkit).into_iter().map(|it| stale(it, release)));
        if workspace.toolkit.is_some() {
            report.findings.extend(
                hard_coded::in_folder(folder, Some(release.series()))
                    .map(|it| names_usr_local(&it, workspace, release)),
            );
        }
    }
}

fn mismatch((framework, major): (&Framework, Constraint), release: &Version) -> Option<Finding> {
    let cuda = framework
        .cuda
        .last()
        .filter(|_| !framework.cuda.iter().any(|cuda| cuda.covers(release)))?;
    let summary = format!("{framework} is built for CUDA {cuda}, but CUDA {release} applies here");
    let finding = Finding::new(Cause::FrameworkMismatch, summary, framework.source.display());
    Some(if major.rules_out(release) {
        finding.requiring(Requirement { constraints: vec![major], ..Requirement::default() })
    } else {
        finding.warning().advising("Most builds work all the same.")
    })
}

fn stale((stale, evidence): (StaleFolder, String), release: &Version) -> Finding {
    let summary = format!(
        "{} was configured with another toolkit than CUDA {release}",
        stale.folder.display()
    );
    let mut finding =
        Finding::new(Cause::StaleCmakeCache, summary, evidence).fixed_by([stale.step()]);
    if stale.is_studios {
        finding.advise("Then configure again with `cuda-env cmake`.");
    }
    Finding { stale: vec![stale], ..finding }
}

/// A build in which no program of cudaup's runs would keep them.
fn stale_objects(workspace: &Workspace, toolkit: &Toolkit) -> Option<Finding> {
    let stamp = workspace.entry(toolkit).stamp(&environment::Changes::to(workspace.env()), None);
    let (file, other) = SourceTree::around(workspace.env(), &workspace.folder)
        .stale_file(workspace.home(), &stamp)?;
    let summary = format!(
        "files here were compiled with CUDA {other}, but CUDA {} is selected",
        toolkit.name()
    );
    let finding = Finding::new(Cause::MixedToolkits, summary, file.display());
    Some(finding.fixed_by([Step::Enter]).advising("A build under cuda-env compiles them again."))
}

fn stale_wheels(workspace: &Workspace, toolkit: &Toolkit) -> Option<Finding> {
    let record = SourceTree::around(workspace.env(), &workspace.folder).record(workspace.home())?;
    let other = record.stamp.cached.filter(|it| *it != toolkit.name())?;
    let summary = format!(
        "pip, uv or cargo has kept what CUDA {other} built for this project, and reuses it outside cuda-env"
    );
    Some(
        Finding::new(Cause::MixedToolkits, summary, record.root.display())
            .warning()
            .fixed_by([Step::Enter]),
    )
}

/// Where ccache runs no preprocessor, a shim cannot show it that the toolkit has changed.
fn blind_ccache(workspace: &Workspace) -> Option<Finding> {
    let env = workspace.env();
    let ccache = env.programs("ccache").next()?;
    let settings = String::from_utf8(
        std::process::Command::new(&ccache).arg("--show-config").output().ok()?.stdout,
    )
    .ok()?;
    let is_blind = cfg!(windows)
        || settings.contains("depend_mode = true") && settings.contains("time_macros");
    let summary = "ccache, in front of the nvcc shim, can return another toolkit's objects";
    is_blind.then(|| {
        Finding::new(Cause::MixedToolkits, summary, ccache.display())
            .warning()
            .fixed_by([Step::Enter])
    })
}

fn names_usr_local(found: &HardCoded, workspace: &Workspace, release: &Version) -> Finding {
    let name = found.file.file_name().unwrap_or_default().to_string_lossy();
    let summary =
        format!("{name} names {USUAL_PLACE}, which is not CUDA {release}, whatever is selected");
    let evidence = format!("{}:{}: {}", found.file.display(), found.number, excerpt(&found.line));
    // It may be one of several places that the build tries.
    let finding = Finding::new(Cause::HardCodedPath, summary, evidence).warning();
    match found.series.as_ref().filter(|it| !it.covers(release)) {
        _ if cfg!(windows) => {
            finding.advising("Read the toolkit's folder from CUDA_PATH, which cuda-env sets.")
        }
        Some(series) => finding.advising(format_args!(
            "Under `cuda-env +{series} --usr-local`, that path is CUDA {series}."
        )),
        None if name.ends_with("akefile") && found.file.parent() == Some(&workspace.folder) => {
            finding.fixed_by([Step::run("cuda-env --usr-local make")])
        }
        None => finding.advising("Run the build under `cuda-env --usr-local`."),
    }
}
