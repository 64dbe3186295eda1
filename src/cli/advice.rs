//! What stands between the user and a toolkit that has just become available.

use super::output::say;
use crate::diagnose::{auto, shell};
use crate::environment::CUDA_COMPILER;
use crate::home::{Home, Settings, Toolkit, programs, variables};
use crate::model::Version;
use crate::select::Selection;
use crate::self_update;

/// Says so if this machine's driver or GPU cannot run what `release` builds.
pub fn warn_if_machine_cannot_run(release: &Version) {
    if let Some(warning) = auto::warning(release) {
        say(format_args!("warning: {warning}"));
    }
}

pub fn say_how_to_use(home: &Home, toolkit: &Toolkit) {
    if say_if_shims_are_off_path(home) || !toolkit.program("nvcc").exists() {
        return;
    }
    // The command may have changed the default.
    let selected = || {
        let selection = Selection::here(home, &Settings::load(home).ok()?, None).ok()??;
        selection.toolkit(home).ok()?
    };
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
pub fn say_if_shims_are_off_path(home: &Home) -> bool {
    let bin = home.bin();
    let is_on_path = variables::paths("PATH")
        .into_iter()
        .any(|folder| folder == bin || same_file::is_same_file(&folder, &bin).unwrap_or(false));
    let text = bin.to_string_lossy();
    let step = if is_on_path {
        let Some(nvcc) = programs::nvcc_hiding_shim() else { return false };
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
        format!("{lead}:\n  {} {CUDA_COMPILER}=nvcc", shell::put_first_on_path(&bin))
    };
    say(format_args!("Next: {step}"));
    true
}
