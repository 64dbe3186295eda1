//! CC, CXX and CUDAHOSTCXX: build tools hand these to nvcc as `-ccbin`, so they have to fit.

use std::path::Path;

use super::{Changes, flags};
use crate::host::Machine;
use crate::host::compiler::{HostCompiler, Verdict};
use crate::model::Family;
use crate::project::Project;
use crate::toolkit::Toolkit;

const HOST_COMPILER: &str = "CUDAHOSTCXX";
const PREPENDED: &str = "NVCC_PREPEND_FLAGS";

/// Drops conda's `-ccbin`, which its nvcc package chose for conda's toolkit, unless it fits this one.
pub(super) fn drop_condas(
    changes: &mut Changes,
    machine: &Machine,
    toolkit: &Toolkit,
    pinned: Option<&Project>,
) {
    let Some(text) = changes.get(PREPENDED).and_then(|value| value.to_str()) else { return };
    let (rest, removed) = flags::without(text, &["-ccbin"], &|compiler: &Path| {
        compiler.to_string_lossy().contains("-conda-")
            && (pins_gcc(pinned) || machine.verdict(toolkit, compiler.as_ref()) != Verdict::Fits)
            && machine.fitting_compiler(toolkit).is_ok()
    });
    if !removed.is_empty() {
        changes.put(PREPENDED, rest);
    }
}

/// Passes the choice of host compiler on to build tools. `machine` has the user's own variables.
pub(super) fn pass_on(
    changes: &mut Changes,
    machine: &Machine,
    toolkit: &Toolkit,
    pinned: Option<&Project>,
) {
    // Running a program needs no compiler, and nvcc says what to do if it is called without one.
    let Ok(fitting) = machine.fitting_compiler(toolkit) else { return };
    let Some(gcc) = fitting.gcc() else { return };
    let is_default = matches!(fitting, HostCompiler::Default(_));
    let (cc, cxx) = match machine.named_compiler() {
        // PyTorch would pass any CC as `-ccbin`, over the user's choice.
        Some(HostCompiler::Named(_, users)) if users.is_dir() => (None, gcc.cxx.clone()),
        Some(named) => (None, named.program().to_owned()),
        None => (Some(gcc.cc.clone()), gcc.cxx.clone()),
    };
    if cc.is_some() && !is_default {
        changes.choose(HOST_COMPILER, &cxx);
    }
    for (name, replacement) in [("CC", cc), ("CXX", Some(cxx))] {
        let stays = match changes.get(name).map(|inherited| machine.verdict(toolkit, inherited)) {
            Some(Verdict::Fits) => !pins_gcc(pinned),
            Some(Verdict::DoesNotFit) => false,
            // It reaches the launcher, which gives it a host compiler.
            Some(Verdict::LeadsToNvcc) => true,
            None => is_default,
        };
        if !stays {
            log::debug!("replacing {name}, for the host compiler {fitting}");
            changes.note_choice(name);
            changes.put(name, replacement);
        }
    }
}

fn pins_gcc(project: Option<&Project>) -> bool {
    project.is_some_and(|it| {
        it.pin.components.iter().any(|spec| spec.component.family() == Family::GCC)
    })
}
