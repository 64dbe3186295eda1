//! Which toolkit applies, and whether it is whole.

use std::path::Path;

use super::Report;
use crate::diagnose::plan::Requirement;
use crate::diagnose::workspace::damage_in;
use crate::diagnose::{Cause, Finding, Workspace};
use crate::env::variables;
use crate::files;
use crate::home::programs;
use crate::host::toolkits;
use crate::launch::next;
use crate::model::Request;
use crate::model::hint::find_cause;
use crate::model::text::listed;
use crate::project::Project;
use crate::select::NotInstalled;
use crate::shell::{CUDA_COMPILER, Step};
use crate::toolkit::{Toolkit, release_of_folder};

/// The toolkit that builds here use, which is the one next on PATH if none is selected.
pub(super) fn check(workspace: &Workspace, report: &mut Report) -> Option<Toolkit> {
    if let Some(finding) = &workspace.bad_settings {
        report.findings.push(finding.clone());
        return None;
    }
    let selection = match &workspace.selection {
        Ok(selection) => selection.as_ref(),
        Err(error) => {
            report.findings.push(unusable(workspace, error));
            return None;
        }
    };
    let shown = selection.map(|selection| format!("{} ({})", selection.request, selection.origin));
    report.fact("selection", shown.as_deref().unwrap_or("none"));
    let toolkit = match selection.map_or(Ok(None), |selection| selection.toolkit(workspace.home()))
    {
        Ok(None) => unmanaged(workspace, report),
        Ok(toolkit) => toolkit,
        Err(error) => {
            report.findings.push(unusable(workspace, &error));
            workspace.toolkit.clone()
        }
    }?;
    report.fact("toolkit", format_args!("CUDA {} in {}", toolkit.id, toolkit.prefix.display()));
    if let Some(receipt) = toolkit.receipt().ok().flatten() {
        let summary = Some(receipt.summary()).filter(|summary| !summary.is_empty());
        report.fact("contents", summary.unwrap_or_else(|| listed(receipt.components())));
    }
    if let Some((first, count)) = damage_in(&toolkit) {
        let summary = format!("{count} of the toolkit's files are missing or damaged");
        let finding = Finding::new(Cause::DamagedToolkit, summary, first);
        report.findings.push(finding.fixed_by([Step::run(&toolkit.command_to_repair())]));
    }
    if workspace.toolkit.is_some() {
        report.findings.extend(check_shims(workspace, &toolkit));
    }
    Some(toolkit)
}

fn unusable(workspace: &Workspace, error: &anyhow::Error) -> Finding {
    if workspace.selected().is_some() && find_cause::<NotInstalled>(error).is_some() {
        return Finding::new(
            Cause::NotInstalled,
            "the selected toolkit is not fully installed",
            format_args!("{error:#}"),
        )
        .requiring(Requirement::default());
    }
    let fix = if workspace.env().has(variables::TOOLKIT) {
        vec![Step::Unset(variables::TOOLKIT)]
    } else if workspace.selection.is_err()
        && Project::find(workspace.home(), &workspace.folder)
            .is_ok_and(|it| it.is_none_or(|it| it.pin.unknown.is_empty()))
    {
        // The pin can be read, so the fault is in the lock.
        vec![Step::run("cudaup lock"), Step::run("cudaup install")]
    } else {
        Vec::new()
    };
    Finding::of_error(Cause::BadSelection, "the selection cannot be used", error).fixed_by(fix)
}

fn unmanaged(workspace: &Workspace, report: &mut Report) -> Option<Toolkit> {
    let nvcc = next::on_path(workspace.env(), "nvcc");
    let of_nvcc = nvcc.as_ref().and_then(|nvcc| {
        let prefix = dunce::canonicalize(nvcc).ok()?.ancestors().nth(2)?.to_owned();
        Some((release_of_folder(&prefix)?, prefix))
    });
    let is_on_path = of_nvcc.is_some();
    let Some((release, prefix)) = of_nvcc.or_else(|| toolkits::found(workspace.env()).pop()) else {
        let finding = match nvcc {
            Some(nvcc) => Finding::new(
                Cause::UnmanagedToolkit,
                "no toolkit's headers lie beside the nvcc on PATH",
                nvcc.display(),
            )
            .warning(),
            None => Finding::new(
                Cause::NoToolkit,
                "there is no CUDA toolkit here",
                "none is selected, and there is no nvcc on PATH",
            ),
        };
        report.findings.push(finding.requiring(Requirement::default()));
        return None;
    };
    let name = format!("local-{release}");
    let adopt = [
        Step::Run(["cudaup", "link", &name, &prefix.to_string_lossy()].map(Into::into).into()),
        Step::run(&format!("cudaup pin {name}")),
    ];
    let adopting = |finding: Finding| Finding {
        is_adoption: true,
        ..finding.fixed_by(adopt).requiring(Requirement::default())
    };
    if !is_on_path {
        let summary = format!("no toolkit is selected or on PATH, but CUDA {release} is installed");
        report.findings.push(adopting(Finding::new(Cause::NoToolkit, summary, prefix.display())));
    } else if workspace.selected().is_none_or(|selection| selection.request != Request::System) {
        let summary = "no toolkit is selected, so builds use whichever is first on PATH";
        let finding = Finding::new(Cause::UnmanagedToolkit, summary, prefix.display());
        report.findings.push(adopting(finding.warning()));
    }
    Toolkit::linked(&name, &prefix)
}

const LASTING: &str = "To make that last, put it at the end of your shell's profile.";

/// Whether a build outside `cuda-env` finds an nvcc that leads to the selected toolkit.
fn check_shims(workspace: &Workspace, toolkit: &Toolkit) -> Option<Finding> {
    let finding = match workspace.env().programs("nvcc").next() {
        Some(nvcc) if leads_to(toolkit, &nvcc) => return check_cmake(workspace, toolkit),
        Some(nvcc) => {
            let summary = format!(
                "another nvcc is first on PATH, so `nvcc` is not CUDA {}",
                toolkit.release()
            );
            Finding::new(Cause::ShadowedShim, summary, nvcc.display())
        }
        None => {
            let summary = "the shims are not on PATH, so there is an nvcc only under cuda-env";
            Finding::new(Cause::ShimsOffPath, summary, workspace.home().bin().display()).warning()
        }
    };
    Some(finding.fixed_by([Step::PutFirstOnPath(workspace.home().bin())]).advising(LASTING))
}

/// CMake then runs no program of cudaup's, so nothing can stop it at that moment.
fn check_cmake(workspace: &Workspace, toolkit: &Toolkit) -> Option<Finding> {
    let env = workspace.env();
    if env.has(CUDA_COMPILER) {
        return None;
    }
    let compiler = |(variable, usual): (&str, [&str; 2])| match env.text(variable) {
        Some(command) => env.locate(command.split_whitespace().next()?.as_ref()),
        None => usual.iter().find_map(|name| env.programs(name).next()),
    };
    let compilers =
        [("CC", ["cc", "gcc"]), ("CXX", ["c++", "g++"])].into_iter().filter_map(compiler);
    let mut beside = compilers.map(|compiler| compiler.with_file_name("nvcc"));
    let nvcc = beside.find(|nvcc| nvcc.is_file() && !leads_to(toolkit, nvcc))?;

    let summary = format!(
        "outside cuda-env, CMake takes the nvcc beside the C++ compiler and not CUDA {}",
        toolkit.release()
    );
    let uses_cmake =
        workspace.folder.ancestors().any(|folder| folder.join("CMakeLists.txt").exists());
    let finding =
        Finding::new(Cause::ShadowedShim, summary, nvcc.display()).warning_if(!uses_cmake);
    // CMake looks a bare name up on PATH.
    Some(finding.fixed_by([Step::Set(CUDA_COMPILER, "nvcc".into())]).advising(LASTING))
}

fn leads_to(toolkit: &Toolkit, nvcc: &Path) -> bool {
    programs::is_shim(nvcc) || files::is_same(nvcc, &toolkit.program("nvcc"))
}
