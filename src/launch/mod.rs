//! Runs a tool of the selected toolkit. It takes no lock and reads no manifest. It starts a process of
//! its own only to ask an unknown compiler for its version, and to install if `auto-install` is set.

pub(crate) mod alias;
mod call;
mod dependency_header;
mod mixing;
pub(crate) mod next;
mod nvcc;
mod pins;
mod process;
mod run_path;
pub(crate) mod shim;
mod windows;

use std::ffi::OsString;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context as _, Result, ensure};

use crate::context::Context;
use crate::env::variables;
use crate::environment::Changes;
use crate::home::programs::{self, CUDAUP};
use crate::model::hint::find_cause;
use crate::model::{Hint, Request};
use crate::project::Project;
use crate::select::{NotInstalled, Selection};
use crate::toolkit::Toolkit;

/// The tools that get a shim. Not `ptxas` or `nvlink`, which JAX and clang would pick up.
pub const SHIMMED: &[&str] = &[
    "nvcc",
    "cuobjdump",
    "nvdisasm",
    "nvprune",
    "cu++filt",
    "cuda-gdb",
    "compute-sanitizer",
    "cuda-memcheck",
    "nvprof",
    "ncu",
    "nsys",
];

/// Takes a leading `+REQUEST` off the arguments.
pub fn take_request(arguments: &mut Vec<OsString>) -> Result<Option<Request>> {
    let Some(text) = arguments.first().and_then(|first| first.to_str()?.strip_prefix('+')) else {
        return Ok(None);
    };
    let request = text.parse()?;
    arguments.remove(0);
    Ok(Some(request))
}

/// The selection's toolkit, installed first if `auto-install` is set. `None` for `system`.
pub fn ready_toolkit(context: &Context, selection: &Selection) -> Result<Option<Toolkit>> {
    match selection.toolkit(&context.home) {
        Err(error)
            if context.settings.auto_install() && find_cause::<NotInstalled>(&error).is_some() =>
        {
            ensure!(install(context, selection)?, error);
            // A lock's variant may have another name now.
            let again = selection
                .project()
                .map_or(Ok(None), |it| Selection::pinned_at(&context.home, &it.folder))?;
            again.as_ref().unwrap_or(selection).toolkit(&context.home)
        }
        outcome => outcome,
    }
}

/// Whether `cudaup install` succeeded. It has said why if it did not.
fn install(Context { env, home, .. }: &Context, selection: &Selection) -> Result<bool> {
    // A prefix's nvcc has no cudaup beside it.
    let cudaup = programs::beside_running(env, CUDAUP).unwrap_or_else(|_| CUDAUP.into());
    let mut install = Command::new(cudaup);
    install.args(selection.install_arguments()).env(variables::HOME, home.root());
    if let Some(project) = selection.project() {
        install.current_dir(&project.folder);
    }
    let status = install.stdin(Stdio::null()).stdout(std::io::stderr()).status();
    let status = status.context("auto-install is set, but cudaup cannot be run");
    Ok(status.hint("put cudaup on PATH")?.success())
}

/// Runs a user's command with `changes` applied.
pub fn run_command(
    context: &Context,
    program: &OsString,
    arguments: &[OsString],
    changes: &Changes,
) -> Result<ExitCode> {
    let mut command = if cfg!(windows) {
        windows::command(context, program, arguments, changes)?
    } else {
        let mut command = Command::new(program);
        changes.apply_to(command.args(arguments));
        command
    };
    if let Ok(Some(project)) =
        context.env.working_folder().and_then(|folder| Project::find(&context.home, folder))
    {
        command.env(variables::PROJECT, project.folder);
    }
    process::hand_over(command)
}
