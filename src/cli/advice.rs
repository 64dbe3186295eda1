//! What stands between the user and a toolkit that has just become available.

use std::path::PathBuf;

use super::Context;
use super::output::say;
use crate::diagnose::auto;
use crate::env::Env;
use crate::home::{Home, programs};
use crate::host::compiler::HostCompiler;
use crate::model::Version;
use crate::shell::{CUDA_COMPILER, Shell, Step};
use crate::toolkit::{Toolkit, is_in_a_prefix};
use crate::{files, self_update};

/// Says so if this machine's driver or GPU cannot run what `release` builds.
pub fn warn_if_machine_cannot_run(context: &Context, release: &Version) {
    if let Some(warning) = auto::warning(context.machine.driver(), release) {
        say(format_args!("warning: {warning}"));
    }
}

/// Images set such a variable for their own toolkit, and it beats cudaup's choice.
pub fn warn_if_named_compiler_misfits(Context { machine, .. }: &Context, toolkit: &Toolkit) {
    if let Some(named @ HostCompiler::Named(variable, _)) = &machine.named_compiler()
        && toolkit.program("nvcc").exists()
        && let Some(identity) = machine.misfit(toolkit, named)
    {
        let what = identity.map_or("a compiler that is not there".into(), |it| it.to_string());
        say(format_args!(
            "warning: {variable} names {what}, which CUDA {} does not work with; unset it, and cudaup chooses one",
            toolkit.name()
        ));
    }
}

pub fn say_how_to_use(context: &Context, toolkit: &Toolkit) {
    if say_if_shims_are_off_path(&context.env, &context.home) || !toolkit.program("nvcc").exists() {
        return;
    }
    // The command may have changed the default.
    let selected =
        || context.reloaded().ok()?.selection(None).ok()??.toolkit(&context.home).ok()?;
    if selected().as_ref() == Some(toolkit) {
        say("Next: `nvcc --version`, or `cuda-env COMMAND` to run a whole build with it");
    } else {
        let release = toolkit.release();
        say(format_args!(
            "Next: `cudaup pin {release}` in a project, or `cudaup default {release}`"
        ));
    }
}

/// Returns whether they are, or are hidden there.
pub fn say_if_shims_are_off_path(env: &Env, home: &Home) -> bool {
    let bin = home.bin();
    let is_on_path = env.paths("PATH").iter().any(|folder| files::is_same(folder, &bin));
    let text = bin.to_string_lossy();
    let step = if is_on_path {
        // Windows puts the system's PATH, where NVIDIA's installer writes, before the user's.
        let hides_shim = |first: &PathBuf| !programs::is_shim(first) && !is_in_a_prefix(first);
        let Some(nvcc) = env.programs("nvcc").next().filter(hides_shim) else { return false };
        let nvcc = nvcc.display();
        format!("{nvcc} hides the shim; put {text} before it on PATH, or build under `cuda-env`")
    } else if cfg!(windows) {
        format!("put {text} on PATH, so that `nvcc` is cudaup's")
    } else {
        let lead = if self_update::has_changed_profiles(home) {
            "open a new shell, or put the shims on PATH in this one"
        } else {
            "put the shims on PATH, here and in your shell's profile"
        };
        let steps = [Step::PutFirstOnPath(bin.clone()), Step::Set(CUDA_COMPILER, "nvcc".into())];
        format!("{lead}:\n  {}", steps.map(|step| Shell::for_cures(env).0.render(&step)).join("; "))
    };
    say(format_args!("Next: {step}"));
    true
}
