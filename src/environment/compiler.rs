//! CC, CXX and CUDAHOSTCXX: build tools hand these to nvcc as `-ccbin`, so they have to fit.

use std::ffi::OsStr;
use std::path::Path;

use super::{Changes, flags};
use crate::home::{Home, Toolkit};
use crate::host::compiler::{self, Verdict};
use crate::project::Project;

const HOST_COMPILER: &str = "CUDAHOSTCXX";

pub(super) fn choose(
    changes: &mut Changes,
    home: &Home,
    toolkit: &Toolkit,
    pinned: Option<&Project>,
) {
    // Running a program needs no compiler, and nvcc says what to do if it is called without one.
    let Ok(ours) = compiler::for_toolkit(home, toolkit) else { return };
    let fits = |command: &OsStr| compiler::verdict(home, toolkit, command) == Verdict::Fits;
    let is_pinned = pinned.is_some_and(|project| {
        project.pin.components.iter().any(|spec| spec.component.family() == "gcc")
    });

    // conda's nvcc package names conda's compiler here, which was chosen for conda's toolkit.
    flags::remove(changes, "NVCC_PREPEND_FLAGS", &["-ccbin"], &|compiler: &Path| {
        compiler.to_string_lossy().contains("-conda-") && (is_pinned || !fits(compiler.as_ref()))
    });

    let (cc, cxx) = match changes.get(HOST_COMPILER) {
        // PyTorch would pass any CC as `-ccbin`, over the user's choice.
        Some(users) => (None, users.to_owned()),
        None => (Some(ours.cc), ours.cxx.into_os_string()),
    };
    if cc.is_some() && !ours.is_machine_default {
        changes.choose(HOST_COMPILER, &cxx);
    }
    for (name, replacement) in [("CC", cc.map(Into::into)), ("CXX", Some(cxx))] {
        let stays = match changes.get(name) {
            Some(inherited) => match compiler::verdict(home, toolkit, inherited) {
                Verdict::Fits => !is_pinned,
                Verdict::DoesNotFit => false,
                // It reaches the launcher, which gives it a host compiler.
                Verdict::LeadsToNvcc => true,
            },
            None => ours.is_machine_default,
        };
        if !stays {
            changes.note_choice(name);
            changes.put(name, replacement);
        }
    }
}
