//! Examines this machine and project.

mod environment;
mod framework;
mod kernel;
mod machine;
mod project;
mod selection;

use super::{Finding, Severity, Workspace};
use crate::model::text::sanitized;

#[derive(Default)]
pub struct Report {
    /// What was found, as label and value. It is meant for bug reports, so it holds no setting.
    pub facts: Vec<(&'static str, String)>,
    /// Problems first, and among them causes before what may follow from them.
    pub findings: Vec<Finding>,
}

impl Report {
    pub fn has_problem(&self) -> bool {
        self.findings.iter().any(|finding| finding.severity == Severity::Problem)
    }

    fn fact(&mut self, label: &'static str, value: impl std::fmt::Display) {
        self.facts.push((label, sanitized(&value.to_string())));
    }
}

/// `compile` also builds a kernel, and runs it if there is a GPU.
pub fn examine(workspace: &Workspace, compile: bool) -> Report {
    let mut report = Report::default();
    report.fact("cudaup", format_args!("{} on {}", env!("CARGO_PKG_VERSION"), machine::system()));
    let toolkit = std::thread::scope(|scope| {
        // Waking the driver is the slowest step.
        let _ = std::thread::Builder::new().spawn_scoped(scope, || workspace.driver());
        let toolkit = selection::check(workspace, &mut report);
        if let Some(toolkit) = &toolkit {
            machine::check_compiler(workspace, toolkit, &mut report);
            environment::check(workspace, toolkit, &mut report);
        }
        project::check(workspace, toolkit.as_ref(), &mut report);
        toolkit
    });
    machine::check_driver(workspace, toolkit.as_ref(), &mut report);
    if let Some(toolkit) = &toolkit {
        if compile {
            kernel::check(workspace, toolkit, &mut report);
        }
        framework::check(workspace, toolkit, compile, &mut report);
    }
    workspace.plan_for(&mut report.findings, toolkit.as_ref());
    report.findings.sort_by_key(|finding| finding.severity);
    report
}
