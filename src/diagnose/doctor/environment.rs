//! Puts into words what `cuda-env` would take out of the variables, and a build outside it gets.

use super::Report;
use crate::diagnose::{Cause, Finding, Workspace};
use crate::environment::Changes;
use crate::environment::conflicts::{self, Conflict, Harm};
use crate::shell::Step;
use crate::toolkit::Toolkit;

const LASTING: &str =
    "To make that last, correct your shell's profile, or see `cudaup hook --help`.";

pub(super) fn check(workspace: &Workspace, toolkit: &Toolkit, report: &mut Report) {
    let conflicts = conflicts::with(&Changes::to(workspace.env()), Some(&toolkit.prefix));
    let findings = conflicts.iter().filter_map(|conflict| finding(workspace, toolkit, conflict));
    report.findings.extend(findings.map(|finding| finding.advising(LASTING)));
}

fn finding(workspace: &Workspace, toolkit: &Toolkit, conflict: &Conflict) -> Option<Finding> {
    let (name, (harm, path)) = (conflict.variable, conflict.harm(toolkit)?);
    let (cause, summary) = match &harm {
        Harm::OtherRelease(other) | Harm::OtherMajorRelease(other) => {
            let verb = if conflict.is_list() { "holds" } else { "names" };
            (
                Cause::MixedToolkits,
                format!("{name} {verb} CUDA {other}, but CUDA {} applies here", toolkit.release()),
            )
        }
        Harm::Missing => (Cause::BadEnv, format!("{name} names something that is not there")),
        Harm::NotTopFolder => (Cause::BadEnv, format!("{name} is not the top folder of a toolkit")),
        Harm::Stubs => (
            Cause::DriverUnusable,
            format!("{name} holds link stubs, which programs load in place of real libraries"),
        ),
    };
    let (evidence, fix) = if conflict.is_list() {
        (path.display().to_string(), Step::put(name, conflict.rest.clone()))
    } else {
        (
            format!("{name}={}", path.display()),
            if workspace.toolkit.is_some() { Step::Enter } else { Step::Unset(name) },
        )
    };
    Some(
        Finding::new(cause, summary, evidence)
            .warning_if(matches!(harm, Harm::OtherMajorRelease(_)))
            .fixed_by([fix]),
    )
}
