//! Runs a tool of the selected toolkit. It reads no manifest and, unless `auto-install` is set, waits for no
//! lock. It starts processes of its own only to ask a compiler or a build tool about itself.

pub(crate) mod alias;
mod call;
mod dependency_header;
mod gencode;
mod installer;
mod mixing;
pub(crate) mod next;
mod nvcc;
mod pins;
pub(crate) mod pip;
mod process;
mod run_path;
pub(crate) mod shim;
pub(crate) mod tools;
pub(crate) mod usr_local;
pub(crate) mod watch;
mod windows;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result, ensure};

pub use self::process::hand_over;
use crate::context::Context;
use crate::env::{Env, variables};
use crate::environment::Changes;
use crate::environment::guards::GUARDED;
use crate::home::programs::{self, CUDAUP};
use crate::model::hint::find_cause;
use crate::model::{Hint, Request};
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

/// What to start for a user's program. On Windows that may be a batch file.
pub fn locate(env: &Env, program: &OsString) -> Result<PathBuf> {
    if cfg!(windows) { windows::locate(env, program) } else { Ok(program.into()) }
}

/// The command that runs a user's program with `changes` applied.
pub fn command(
    context: &Context,
    program: &OsString,
    arguments: &[OsString],
    changes: &Changes,
) -> Result<Command> {
    let env = changes.result();
    let program = locate(&env, program)?;
    let tool = program.file_stem().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    // A build tool that is given by its path, or for which PATH has no guard.
    let unguarded = Some(&program)
        .filter(|_| GUARDED.contains(&&*tool))
        .and_then(|it| env.locate(it))
        .filter(|it| !programs::is_shim(it));
    let mut command = Command::new(&program);
    changes.apply_to(&mut command);
    if let Some(path) = unguarded {
        let checked = tools::command(
            &Context::load_known(&env, context.home.clone())?,
            &tool,
            &path,
            arguments,
        )?;
        command.args(checked.get_args());
        for (name, value) in checked.get_envs() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
    } else {
        command.args(arguments);
    }
    Ok(command)
}
