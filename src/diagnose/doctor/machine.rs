//! The host compiler, the driver and the GPUs, against the toolkit.

use super::Report;
use crate::diagnose::finding::described;
use crate::diagnose::incompatibility::{Incompatibility, incompatibility};
use crate::diagnose::provide::Requirement;
use crate::diagnose::{Cause, Finding, Workspace, shell};
use crate::home::{Toolkit, programs, variables};
use crate::host::compiler::{self, Identity, Verdict};
use crate::host::gpu::Driver;
use crate::host::msvc::{self, MsvcLimits};
use crate::model::{Component, Platform, VersionRange};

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

pub(super) fn check_compiler(workspace: &Workspace, toolkit: &Toolkit, report: &mut Report) {
    if !toolkit.program("nvcc").exists() {
        return;
    }
    if cfg!(windows) {
        return check_msvc(toolkit, report);
    }
    for name in compiler::VARIABLES {
        let Some(program) = variables::get(name) else { continue };
        let Some(identity) = Identity::of(&program) else { continue };
        report.fact("compiler", format_args!("{identity} ({}, set by {name})", program.display()));
        if compiler::verdict(workspace.home, toolkit, &program) == Verdict::Fits {
            return;
        }
        let summary =
            format!("{name} names {identity}, which CUDA {} does not work with", toolkit.release());
        let finding = Finding::new(Cause::HostCompilerTooNew, summary, program.display());
        report.findings.push(finding.fixed_by([shell::unset(name)]));
    }
    match compiler::for_toolkit(workspace.home, toolkit) {
        Ok(found) => {
            let identity = Identity::of(found.cxx.as_os_str()).map(|it| format!("{it} "));
            report.fact(
                "compiler",
                format_args!("{}({})", identity.unwrap_or_default(), found.cxx.display()),
            );
        }
        Err(error) => {
            let has_one = Identity::of("g++".as_ref()).is_some();
            let cause = if has_one { Cause::HostCompilerTooNew } else { Cause::NoHostCompiler };
            let requirement = Requirement {
                cuda: VersionRange::of(toolkit.release().series()),
                components: vec![Component::whole("gcc").into()],
                ..Requirement::default()
            };
            let finding =
                Finding::of_error(cause, "no C++ compiler here works with the toolkit", &error);
            report
                .findings
                .push(finding.fixed_by(workspace.provide(&requirement).unwrap_or_default()));
        }
    }
}

fn check_msvc(toolkit: &Toolkit, report: &mut Report) {
    let (limits, installed) = (MsvcLimits::of(toolkit), msvc::installed());
    // A toolset that was unpacked by hand is known only through PATH.
    let on_path = programs::on_path("cl").next().filter(|cl| limits.admit_compiler(cl));
    match (on_path, limits.choose(&installed, None)) {
        (Some(cl), _) => report.fact("compiler", cl.display()),
        (None, Ok(toolset)) => report.fact("compiler", format_args!("MSVC {}", toolset.version)),
        (None, Err(error)) => {
            let cause = if installed.is_empty() {
                Cause::NoHostCompiler
            } else {
                Cause::HostCompilerTooNew
            };
            report.findings.push(Finding::of_error(
                cause,
                "no MSVC here works with the toolkit",
                &error,
            ));
        }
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
        let Some(cuda) = &framework.cuda else { continue };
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
    let (finding, cuda) = match incompatibility {
        Incompatibility::Gpu { name, cuda, .. } => {
            // A newer GPU still runs an older release's PTX.
            let is_newer = cuda.since.as_ref().is_some_and(|since| release < since);
            (Finding::new(Cause::ArchUnsupported, summary, name).warning_if(is_newer), cuda)
        }
        Incompatibility::Driver { .. } | Incompatibility::Ptx { .. } => {
            let is_compensated = toolkit.prefix.join("compat").exists() && toolkit.link.is_none();
            let finding = Finding::new(Cause::DriverTooOld, summary, driver)
                .warning_if(
                    is_compensated || matches!(incompatibility, Incompatibility::Ptx { .. }),
                )
                .advising("Or install a newer driver.");
            (finding, VersionRange { since: None, until: driver.newest_release() })
        }
    };
    Some(finding.fixed_by(
        workspace.provide(&Requirement { cuda, ..Requirement::default() }).unwrap_or_default(),
    ))
}

fn pinned_architecture(workspace: &Workspace, toolkit: &Toolkit) -> Option<Finding> {
    let project = workspace.selected()?.project()?;
    project.pin.architectures.iter().find_map(|architecture| {
        let cuda = architecture.releases().filter(|cuda| !cuda.contains(toolkit.release()))?;
        let summary = format!(
            "the pin asks for architecture {architecture}, which needs {}",
            described(&cuda)
        );
        let finding = Finding::new(Cause::ArchUnsupported, summary, project.pin_file().display());
        Some(finding.fixed_by(
            workspace.provide(&Requirement { cuda, ..Requirement::default() }).unwrap_or_default(),
        ))
    })
}
