//! Which toolkit applies, and whether it is whole.

use super::{Report, shims};
use crate::diagnose::provide::Requirement;
use crate::diagnose::{Cause, Finding, Workspace, damage, shell};
use crate::home::toolkit::release_of_folder;
use crate::home::{Toolkit, variables};
use crate::host::toolkits;
use crate::launch::next;
use crate::model::Request;
use crate::model::hint::find_cause;
use crate::model::text::listed;
use crate::project::Project;
use crate::select::NotInstalled;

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
    let toolkit = match selection.map_or(Ok(None), |selection| selection.toolkit(workspace.home)) {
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
    if let Some((first, count)) = damage::of(&toolkit) {
        let summary = format!("{count} of the toolkit's files are missing or damaged");
        let finding = Finding::new(Cause::DamagedToolkit, summary, first);
        report.findings.push(finding.fixed_by([toolkit.command_to_repair()]));
    }
    if workspace.toolkit.is_some() {
        report.findings.extend(shims::check(workspace, &toolkit));
    }
    Some(toolkit)
}

fn unusable(workspace: &Workspace, error: &anyhow::Error) -> Finding {
    if let Some(selection) =
        workspace.selected().filter(|_| find_cause::<NotInstalled>(error).is_some())
    {
        return Finding::new(
            Cause::NotInstalled,
            "the selected toolkit is not fully installed",
            format_args!("{error:#}"),
        )
        .fixed_by([format!("cudaup {}", selection.install_arguments().join(" "))]);
    }
    let fix = if variables::get(variables::TOOLKIT).is_some() {
        vec![shell::unset(variables::TOOLKIT)]
    } else if workspace.selection.is_err()
        && Project::find(workspace.home, &workspace.folder)
            .is_ok_and(|it| it.is_none_or(|it| it.pin.unknown.is_empty()))
    {
        // The pin can be read, so the fault is in the lock.
        vec!["cudaup lock".into(), "cudaup install".into()]
    } else {
        Vec::new()
    };
    Finding::of_error(Cause::BadSelection, "the selection cannot be used", error).fixed_by(fix)
}

fn unmanaged(workspace: &Workspace, report: &mut Report) -> Option<Toolkit> {
    let nvcc = next::on_path("nvcc");
    let of_nvcc = nvcc.as_ref().and_then(|nvcc| {
        let prefix = dunce::canonicalize(nvcc).ok()?.ancestors().nth(2)?.to_owned();
        Some((release_of_folder(&prefix)?, prefix))
    });
    let is_on_path = of_nvcc.is_some();
    let Some((release, prefix)) = of_nvcc.or_else(|| toolkits::found().pop()) else {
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
        let fix = workspace.provide(&Requirement::default()).unwrap_or_default();
        report.findings.push(finding.fixed_by(fix).fixed_by([shell::enter_environment()]));
        return None;
    };
    let name = format!("local-{release}");
    let adopt = [
        format!("cudaup link {name} {}", shell::quoted(&prefix)),
        format!("cudaup pin {name}"),
        shell::enter_environment(),
    ];
    if !is_on_path {
        let summary = format!("no toolkit is selected or on PATH, but CUDA {release} is installed");
        report
            .findings
            .push(Finding::new(Cause::NoToolkit, summary, prefix.display()).fixed_by(adopt));
    } else if workspace.selected().is_none_or(|selection| selection.request != Request::System) {
        let summary = "no toolkit is selected, so builds use whichever is first on PATH";
        let finding = Finding::new(Cause::UnmanagedToolkit, summary, prefix.display());
        report.findings.push(finding.warning().fixed_by(adopt));
    }
    Toolkit::adopted(&name, &prefix)
}
