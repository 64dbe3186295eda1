//! The host compiler, the driver and the GPUs, against the toolkit.

use super::Report;
use crate::diagnose::finding::described;
use crate::diagnose::incompatibility::{Incompatibility, incompatibility};
use crate::diagnose::plan::Requirement;
use crate::diagnose::{Cause, Finding, Workspace};
use crate::host::compiler::HostCompiler;
use crate::host::gpu::Driver;
use crate::model::{Family, Platform, VersionRange};
use crate::shell::Step;
use crate::toolkit::Toolkit;

/// The platform and, on Linux, its C library. Whether that suits the toolkit shows in the compile.
pub(super) fn system() -> String {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        // SAFETY: glibc returns a static string.
        let glibc = unsafe { std::ffi::CStr::from_ptr(libc::gnu_get_libc_version()) };
        format!("{}, glibc {}", Platform::host(), glibc.to_string_lossy())
    }
    #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
    Platform::host().to_string()
}

/// Reports the launcher's own choice.
pub(super) fn check_compiler(workspace: &Workspace, toolkit: &Toolkit, report: &mut Report) {
    let Ok(changes) = workspace.entry(toolkit).changes_for_nvcc() else { return };
    if !toolkit.program("nvcc").exists() {
        return;
    }
    let machine = workspace.context.machine.under(changes.result());
    let chosen = machine.host_compiler(toolkit);
    if let Ok(compiler) = &chosen {
        let identity = machine.identity_of(compiler).map(|it| format!("{it} "));
        report.fact("compiler", format_args!("{}({compiler})", identity.unwrap_or_default()));
    }
    let mut fitting = chosen;
    if let Ok(named @ HostCompiler::Named(name, program)) = &fitting {
        let Some(misfit) = machine.misfit(toolkit, named) else { return };
        let (cause, summary) = match misfit {
            Some(identity) => (
                Cause::HostCompilerTooNew,
                format!(
                    "{name} names {identity}, which CUDA {} does not work with",
                    toolkit.release()
                ),
            ),
            None => (Cause::BadEnv, format!("{name} names a compiler that is not there")),
        };
        report
            .findings
            .push(Finding::new(cause, summary, program.display()).fixed_by([Step::Unset(name)]));
        fitting = machine.fitting_compiler(toolkit);
    }
    if let Err(error) = fitting {
        let cause = if machine.has_a_compiler() {
            Cause::HostCompilerTooNew
        } else {
            Cause::NoHostCompiler
        };
        let finding =
            Finding::of_error(cause, "no C++ compiler here works with the toolkit", &error);
        let can_add = workspace.gcc_addon(toolkit.release(), &VersionRange::default()).is_some();
        let requirement =
            Requirement { gcc: Some(VersionRange::default()), ..Requirement::keeping(toolkit) };
        report.findings.push(if can_add { finding.requiring(requirement) } else { finding });
    }
}

pub(super) fn check_driver(workspace: &Workspace, toolkit: Option<&Toolkit>, report: &mut Report) {
    let driver = workspace.driver();
    match driver.newest_release() {
        Some(newest) => {
            report.fact("driver", format_args!("{driver}, for CUDA {newest} and earlier"));
        }
        None => report.fact("driver", driver),
    }
    for gpu in driver.gpus() {
        report.fact("gpu", gpu);
    }
    if matches!(driver, Driver::Mismatched) {
        let summary = "the driver's libraries and its loaded kernel module are different versions";
        let finding =
            Finding::new(Cause::DriverUnusable, summary, "the driver reports a version mismatch");
        report.findings.push(finding.advising("The driver was upgraded while it ran: reboot."));
    }
    for framework in workspace.frameworks().iter().filter(|framework| framework.is_in_use) {
        let Some(cuda) = framework.cuda.first() else { continue };
        if let Some(Incompatibility::Driver { needs }) = incompatibility(driver, cuda) {
            let summary = format!(
                "{framework} is built for CUDA {cuda}, which needs driver {needs} or later"
            );
            let advice =
                "Install a newer driver, or a build of the framework for an older CUDA release.";
            report
                .findings
                .push(Finding::new(Cause::DriverTooOld, summary, driver).advising(advice));
        }
    }
    if let Some(toolkit) = toolkit {
        report.findings.extend(cannot_run(workspace, toolkit));
        report.findings.extend(pinned_architecture(workspace, toolkit));
    }
}

fn cannot_run(workspace: &Workspace, toolkit: &Toolkit) -> Option<Finding> {
    let (driver, release) = (workspace.driver(), toolkit.release());
    let incompatibility = incompatibility(driver, release)?;
    let summary = incompatibility.in_words(driver, release);
    let (finding, is_harmless) = match incompatibility {
        // A newer GPU still runs an older release's PTX.
        Incompatibility::Gpu { name, cuda, .. } => (
            Finding::new(Cause::ArchUnsupported, summary, name),
            cuda.since.is_some_and(|since| *release < since),
        ),
        Incompatibility::Driver { .. } | Incompatibility::Ptx { .. } => {
            let is_compensated =
                toolkit.prefix.join(Family::COMPAT).exists() && !toolkit.is_linked();
            let finding = Finding::new(Cause::DriverTooOld, summary, driver)
                .advising("A newer driver cures it.");
            (finding, is_compensated || matches!(incompatibility, Incompatibility::Ptx { .. }))
        }
    };
    let mut constraints = workspace.constraints();
    constraints.retain(|it| it.is_machines);
    Some(if is_harmless {
        finding.warning()
    } else {
        finding.requiring(Requirement { constraints, ..Requirement::default() })
    })
}

fn pinned_architecture(workspace: &Workspace, toolkit: &Toolkit) -> Option<Finding> {
    let project = workspace.project()?;
    project.pin.architectures.listed.iter().find_map(|architecture| {
        let cuda = architecture.releases().filter(|cuda| !cuda.contains(toolkit.release()))?;
        let summary = format!(
            "the pin asks for architecture {architecture}, which needs {}",
            described(&cuda)
        );
        Some(
            Finding::new(Cause::ArchUnsupported, summary, project.pin_file().display())
                .requiring(Requirement::default()),
        )
    })
}
