//! Compiles and links a kernel in the toolkit's environment, and runs it if there is a GPU.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use super::Report;
use crate::diagnose::plan::Requirement;
use crate::diagnose::{Cause, Finding, Severity, Workspace, explain};
use crate::files;
use crate::model::compatibility::releases_for_architecture;
use crate::model::text::{excerpt, listed};
use crate::model::{Component, Platform, Profile, Source};
use crate::toolkit::{Receipt, Toolkit};

enum Outcome {
    Built,
    Ran,
    Failed { step: &'static str, log: Vec<u8> },
}

pub(super) fn check(workspace: &Workspace, toolkit: &Toolkit, report: &mut Report) {
    if !toolkit.program("nvcc").exists() {
        report.fact("kernel", "not tried, as the toolkit has no nvcc");
        let is_for_deployment =
            toolkit.receipt().ok().flatten().is_some_and(|it| it.has_profile(Profile::Runtime));
        if !report.has_problem() {
            let requirement = Requirement {
                components: vec![Component::whole("nvcc").into()],
                ..Requirement::keeping(toolkit)
            };
            let finding = Finding::new(
                Cause::NoToolkit,
                "the toolkit has no compiler",
                toolkit.prefix.display(),
            );
            report.findings.push(finding.warning_if(is_for_deployment).requiring(requirement));
        }
        return;
    }
    let (step, log) = match attempt(workspace, toolkit) {
        Ok(Outcome::Built) => {
            return report.fact("kernel", "compiles and links; there is no GPU to run it on");
        }
        Ok(Outcome::Ran) => return report.fact("kernel", "compiles, links and runs"),
        Ok(Outcome::Failed { step, log }) => (step, log),
        Err(error) => ("compile", format!("error: {error:#}").into_bytes()),
    };
    report.fact("kernel", format_args!("does not {step}"));
    describe_installer(toolkit, &log, report);
    let explained = explain::read(&log[..]).ok().and_then(|reading| reading.unplanned(workspace));
    let is_known = |cause| {
        report
            .findings
            .iter()
            .any(|known| known.cause == cause && known.severity == Severity::Problem)
    };
    if is_known(Cause::DamagedToolkit)
        || explained.as_ref().map_or(report.has_problem(), |it| is_known(it.cause))
    {
        return;
    }
    let log = String::from_utf8_lossy(&log);
    // A GPU that is busy, or that a scheduler has hidden, is no fault of the setup.
    let is_passing = step == "run"
        && (log.contains("out of memory")
            || log.contains("busy or unavailable")
            || (log.contains("no CUDA-capable device")
                && workspace.env().exact("CUDA_VISIBLE_DEVICES").is_some()));
    let finding = explained.filter(|_| !is_passing).unwrap_or_else(|| {
        let line = log
            .lines()
            .find(|line| line.contains("error") || line.contains("fatal"))
            .or(log.lines().next());
        let finding = Finding::new(
            Cause::KernelFailed,
            format!("a minimal kernel does not {step}"),
            excerpt(line.unwrap_or_default()),
        );
        let flags = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"]
            .into_iter()
            .find(|name| workspace.env().has(name));
        let advice = flags.map(|name| format!("Check the options in {name}."));
        advice.into_iter().fold(finding.warning_if(is_passing), Finding::advising)
    });
    report.findings.push(finding);
}

/// A whole installer's layout is known only from recipes, so the fault may well be cudaup's.
fn describe_installer(toolkit: &Toolkit, log: &[u8], report: &mut Report) {
    let Some(receipt) = toolkit.receipt().ok().flatten().filter(Receipt::is_from_installer) else {
        return;
    };
    report.fact(
        "unproved",
        "cudaup has not met this installer; please put all of this in a bug report",
    );
    for artifact in receipt
        .picks
        .iter()
        .map(|pick| &pick.artifact)
        .filter(|it| it.is_installer() || it.source == Source::Bootlin)
    {
        report.fact("archive", format_args!("{} {}", artifact.file_name(), artifact.checksum));
    }
    for folder in [".", "bin", "nvvm/bin", "nvvm/libdevice", "gcc"] {
        let entries = files::entries(&toolkit.prefix.join(folder)).unwrap_or_default();
        report.fact(
            "files",
            format_args!("{folder}: {}", listed(entries.iter().map(|(name, _)| name).take(60))),
        );
    }
    let profile = files::read_small_text(&toolkit.prefix.join("bin/nvcc.profile"))
        .ok()
        .flatten()
        .unwrap_or_default();
    for (label, text) in [("profile", profile), ("output", files::decoded(log))] {
        text.lines()
            .filter(|line| !line.trim().is_empty())
            .take(20)
            .for_each(|line| report.fact(label, line));
    }
}

fn attempt(workspace: &Workspace, toolkit: &Toolkit) -> Result<Outcome> {
    let changes = workspace.entry(toolkit).changes()?;
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    fs_err::write(folder.path().join("kernel.cu"), include_str!("kernel.cu"))?;
    let program = folder.path().join(Platform::host().program("kernel"));
    let failure = |step, command: &mut Command| -> Result<Option<Outcome>> {
        changes.apply_to(command.current_dir(folder.path()).stdin(Stdio::null()));
        let output = command
            .output()
            .with_context(|| format!("cannot run {}", command.get_program().display()))?;
        Ok((!output.status.success())
            .then(|| Outcome::Failed { step, log: [output.stderr, output.stdout].concat() }))
    };

    let gpus = workspace.driver().gpus();
    // Code for the GPU itself runs even on a driver that is too old for the toolkit's PTX.
    let is_known = |sm: &u32| {
        releases_for_architecture(*sm).is_some_and(|cuda| cuda.contains(toolkit.release()))
    };
    let architectures: BTreeSet<u32> =
        gpus.iter().map(|gpu| gpu.architecture).filter(is_known).collect();
    let mut nvcc = Command::new(toolkit.program("nvcc"));
    nvcc.args(architectures.iter().map(|sm| format!("-gencode=arch=compute_{sm},code=sm_{sm}")));
    if let Some(failed) = failure("compile", nvcc.args(["kernel.cu", "-o"]).arg(&program))? {
        return Ok(failed);
    }
    if gpus.is_empty() {
        return Ok(Outcome::Built);
    }
    Ok(failure("run", &mut Command::new(program))?.unwrap_or(Outcome::Ran))
}
