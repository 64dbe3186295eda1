//! Whether a build outside `cuda-env` finds an nvcc that leads to the selected toolkit.

use std::path::Path;

use crate::diagnose::{Cause, Finding, Workspace, shell};
use crate::environment::CUDA_COMPILER;
use crate::home::{Toolkit, programs, variables};

const LASTING: &str = "To make that last, put it at the end of your shell's profile.";

pub(super) fn check(workspace: &Workspace, toolkit: &Toolkit) -> Option<Finding> {
    let finding = match programs::on_path("nvcc").next() {
        Some(nvcc) if leads_to(toolkit, &nvcc) => return check_cmake(workspace, toolkit),
        Some(nvcc) => {
            let summary = format!(
                "another nvcc is first on PATH, so `nvcc` is not CUDA {}",
                toolkit.release()
            );
            Finding::new(Cause::ShadowedShim, summary, nvcc.display())
        }
        None => {
            let summary = "the shims are not on PATH, so there is an nvcc only under cuda-env";
            Finding::new(Cause::ShimsOffPath, summary, workspace.home.bin().display()).warning()
        }
    };
    Some(finding.fixed_by([shell::put_first_on_path(&workspace.home.bin())]).advising(LASTING))
}

/// `CMake` then runs no program of cudaup's, so nothing can stop it at that moment.
fn check_cmake(workspace: &Workspace, toolkit: &Toolkit) -> Option<Finding> {
    if variables::get(CUDA_COMPILER).is_some() {
        return None;
    }
    let compiler = |(variable, usual): (&str, [&str; 2])| match variables::text(variable) {
        Some(command) => which::which(command.split_whitespace().next()?).ok(),
        None => usual.iter().find_map(|name| programs::on_path(name).next()),
    };
    let compilers =
        [("CC", ["cc", "gcc"]), ("CXX", ["c++", "g++"])].into_iter().filter_map(compiler);
    let mut beside = compilers.map(|compiler| compiler.with_file_name("nvcc"));
    let nvcc = beside.find(|nvcc| nvcc.is_file() && !leads_to(toolkit, nvcc))?;

    let summary = format!(
        "outside cuda-env, CMake takes the nvcc beside the C++ compiler and not CUDA {}",
        toolkit.release()
    );
    let uses_cmake =
        workspace.folder.ancestors().any(|folder| folder.join("CMakeLists.txt").exists());
    let finding =
        Finding::new(Cause::ShadowedShim, summary, nvcc.display()).warning_if(!uses_cmake);
    // CMake looks a bare name up on PATH.
    Some(finding.fixed_by([shell::set(CUDA_COMPILER, "nvcc")]).advising(LASTING))
}

fn leads_to(toolkit: &Toolkit, nvcc: &Path) -> bool {
    programs::is_shim(nvcc)
        || same_file::is_same_file(nvcc, toolkit.program("nvcc")).unwrap_or(false)
}
