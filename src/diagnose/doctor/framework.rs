//! Whether each framework's libraries load and its headers compile. Only a trusted environment is run.

use std::path::Path;
use std::process::{Command, Output, Stdio};

use anyhow::Result;

use super::Report;
use crate::diagnose::plan::Requirement;
use crate::diagnose::{Cause, Finding, Workspace, auto, explain};
use crate::environment::Entry;
use crate::host::frameworks::Framework;
use crate::host::python;
use crate::model::framework::KnownFramework;
use crate::model::text::{excerpt, listed};
use crate::model::{Version, VersionRange};
use crate::toolkit::Toolkit;

/// What nearly every extension includes, less the operators, which take a minute.
const SOURCE: &str = "#include <pybind11/pybind11.h>\n#include <c10/cuda/CUDAStream.h>\n#include <cublas_v2.h>\n#include <cusparse.h>\n\
    int get(pybind11::handle it) { return it.cast<int>(); }\n";

/// `runs` also starts the environment's Python and the compiler.
pub(super) fn check(workspace: &Workspace, toolkit: &Toolkit, runs: bool, report: &mut Report) {
    let (_, mut lacking) = auto::contents(workspace, toolkit.release());
    let receipt = toolkit.receipt().ok().flatten();
    lacking.retain(|spec| receipt.as_ref().is_some_and(|it| !it.satisfies(spec)));
    if let Some(framework) = workspace
        .frameworks()
        .iter()
        .find(|it| it.is_in_use && !it.lacks.is_empty() && !lacking.is_empty())
    {
        let summary =
            format!("{framework} loads libraries that neither its environment nor the toolkit has");
        let finding = Finding::new(Cause::MissingRuntimeLibrary, summary, listed(&lacking));
        report.findings.push(
            finding.requiring(Requirement { components: lacking, ..Requirement::keeping(toolkit) }),
        );
    }
    if let Some((_, reason)) = auto::gcc(workspace, toolkit.release())
        .filter(|_| receipt.is_some_and(|it| !it.addons.contains_key("gcc")))
    {
        let (range, _) = auto::gcc_range(workspace, toolkit.release());
        let cause = if range.until.is_some() {
            Cause::HostCompilerTooNew
        } else {
            Cause::HostCompilerTooOld
        };
        let finding = Finding::new(cause, "the host compiler does not suit PyTorch", reason);
        report.findings.push(finding.requiring(Requirement {
            gcc: Some(VersionRange::default()),
            ..Requirement::keeping(toolkit)
        }));
    }
    for framework in workspace.frameworks().iter().filter(|it| runs && !it.cuda.is_empty()) {
        let Some((_, environment)) = framework
            .environment
            .as_ref()
            .filter(|(state, _)| state.is_trusted() && !report.has_problem())
        else {
            continue;
        };
        match attempt(workspace, toolkit, framework, environment) {
            Ok(None) => report.fact(
                "python",
                format_args!(
                    "{framework} loads{}",
                    if framework.torch().is_some() { ", and its headers compile" } else { "" }
                ),
            ),
            Ok(Some((step, log))) => {
                let explained = explain::read(&log[..]).ok().and_then(|it| it.unplanned(workspace));
                let log = String::from_utf8_lossy(&log);
                let line = log.lines().rfind(|it| it.contains("rror")).unwrap_or_default();
                let unknown = || {
                    Finding::new(
                        Cause::KernelFailed,
                        format!("{framework} does not {step}"),
                        excerpt(line),
                    )
                };
                report.findings.push(explained.unwrap_or_else(unknown));
            }
            Err(error) => report.fact("python", format_args!("{framework} was not tried: {error}")),
        }
    }
}

/// The step that failed, and its output.
fn attempt(
    workspace: &Workspace,
    toolkit: &Toolkit,
    framework: &Framework,
    environment: &Path,
) -> Result<Option<(&'static str, Vec<u8>)>> {
    let (python, folder) = (python::interpreter(environment), tempfile::tempdir()?);
    let changes = Entry { program: Some(python.as_ref()), ..workspace.entry(toolkit) }.changes()?;
    // In a folder of its own, since Python imports from the working one.
    let run = |command: &mut Command| -> Result<Output> {
        changes.apply_to(command.current_dir(&folder).stdin(Stdio::null()));
        Ok(command.output()?)
    };
    let module = KnownFramework::named(&framework.name)
        .and_then(|it| it.module.as_deref())
        .unwrap_or("torch");
    let loaded = run(Command::new(&python).args([
        "-c",
        &format!("import {module}, sysconfig; print(sysconfig.get_path('include'))"),
    ]))?;
    if !loaded.status.success() {
        return Ok(Some(("load", loaded.stderr)));
    }
    let Some(torch) = framework.torch().filter(|_| toolkit.program("nvcc").exists()) else {
        return Ok(None);
    };
    fs_err::write(folder.path().join("extension.cu"), SOURCE)?;
    let mut nvcc = Command::new(toolkit.program("nvcc"));
    nvcc.args(["-c", "extension.cu", "--expt-relaxed-constexpr", dialect(&torch), "-I"])
        .arg(framework.source.with_file_name("include"));
    let compiled = run(nvcc
        .arg("-I")
        .arg(String::from_utf8_lossy(&loaded.stdout).lines().last().unwrap_or_default()))?;
    Ok((!compiled.status.success())
        .then(|| ("compile an extension", [compiled.stderr, compiled.stdout].concat())))
}

fn dialect(torch: &Version) -> &'static str {
    match torch.numbers() {
        [2, minor, ..] if *minor >= 12 => "-std=c++20",
        [major, ..] if *major > 2 => "-std=c++20",
        [2, ..] => "-std=c++17",
        _ => "-std=c++14",
    }
}
