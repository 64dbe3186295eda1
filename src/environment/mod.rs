//! A toolkit's environment, as data that every interface applies or renders.
//!
//! It is a function of a snapshot of the variables and of files on disk. It first takes back what
//! an earlier run did, so applying it twice changes nothing.

pub mod caches;
mod changes;
mod compiler;
mod conflicts;
mod flags;
pub mod github;
pub mod hook;
pub mod ide;
mod layout;
mod python;
pub mod shell;
mod toolchain;
mod undo_log;
mod windows;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::Result;

pub use self::changes::Changes;
use crate::home::{Home, Receipt, Toolkit, variables};
use crate::host::gpu;
use crate::model::Version;
use crate::project::{Architecture, Project};
use crate::select::{Origin, Selection};

/// The variables in which build tools look for the toolkit's folder.
const ROOTS: &[&str] = &[
    "CUDA_HOME",
    "CUDA_PATH",
    "CUDA_ROOT",
    "CUDAToolkit_ROOT",
    "CUDA_TOOLKIT_ROOT_DIR",
    "CUDA_TOOLKIT_PATH",
    "CUDA_LIBRARY_PATH",
];

/// The same for each add-on.
const ADDON_ROOTS: &[(&str, &[&str])] = &[
    ("cudnn", &["CUDNN_HOME", "CUDNN_PATH", "CUDNN_ROOT", "CUDNN_ROOT_DIR", "CUDNN_INSTALL_PATH"]),
    ("nccl", &["NCCL_HOME", "NCCL_ROOT"]),
    ("cutensor", &["CUTENSOR_ROOT"]),
];

/// Without it, `CMake` prefers an nvcc that lies beside the C or C++ compiler to the one on PATH.
pub const CUDA_COMPILER: &str = "CUDACXX";

const LOADER_PATH: &str = "LD_LIBRARY_PATH";

impl Changes {
    /// What turns this process's environment into that of `toolkit`. There is no `selection` if
    /// only a path led to the toolkit.
    pub fn of(home: &Home, toolkit: &Toolkit, selection: Option<&Selection>) -> Result<Self> {
        let origin = selection.map_or(&Origin::Default, |selection| &selection.origin);
        Self::from_process().enter_by(origin, home, toolkit, None)
    }

    /// Goes on to the environment of `toolkit`. `program` is the command that will run in it.
    pub fn enter(
        self,
        home: &Home,
        toolkit: &Toolkit,
        selection: &Selection,
        program: Option<&OsStr>,
    ) -> Result<Self> {
        self.enter_by(&selection.origin, home, toolkit, program)
    }

    fn enter_by(
        mut self,
        origin: &Origin,
        home: &Home,
        toolkit: &Toolkit,
        program: Option<&OsStr>,
    ) -> Result<Self> {
        let (prefix, receipt) = (&toolkit.prefix, toolkit.receipt()?);
        let project = project_of(home, origin);
        project.iter().for_each(Project::warn_of_unknown);
        self.take_back_choices()?;
        conflicts::remove_all_but(&mut self, Some(prefix))?;

        self.set_roots(toolkit, receipt.as_ref());
        if matches!(origin, Origin::Argument) {
            self.set(variables::TOOLKIT, toolkit.name());
        }
        for (name, folder) in layout::search_paths(toolkit).into_iter().rev() {
            if toolkit.link.is_some() {
                // Nothing in an adopted toolkit's path says that cudaup put it there.
                self.note_choice(name);
            }
            self.prepend(name, folder)?;
        }
        if let Some(project) = &project {
            self.set_architectures(&project.pin.architectures);
        }
        let python = python::environment(&self, program);
        caches::key_by_toolkit(&mut self, toolkit, python.as_deref());
        if cfg!(windows) {
            windows::extend(&mut self, home, toolkit)?;
        } else {
            compiler::choose(&mut self, home, toolkit, origin.project());
            if receipt.as_ref().is_some_and(|receipt| needs_compat(receipt, gpu::kernel_driver)) {
                self.prepend(LOADER_PATH, prefix.join("compat"))?;
            }
            for folder in python::newer_wheels(&self, python.as_deref(), toolkit, receipt.as_ref())
            {
                self.note_choice(LOADER_PATH);
                self.prepend(LOADER_PATH, folder)?;
            }
        }
        self.record_choices()?;
        Ok(self)
    }

    /// Goes on to the environment for `system`: whatever cudaup put there earlier goes.
    pub fn leave(mut self, selection: &Selection) -> Result<Self> {
        hook::undo(&mut self)?;
        self.take_back_choices()?;
        conflicts::remove_cudaups(&mut self)?;
        if matches!(selection.origin, Origin::Argument) {
            self.set(variables::TOOLKIT, selection.request.to_string());
        }
        Ok(self)
    }

    fn set_roots(&mut self, toolkit: &Toolkit, receipt: Option<&Receipt>) {
        let has = |addon: &str| receipt.is_some_and(|receipt| receipt.addons.contains_key(addon));
        let of_addons = ADDON_ROOTS.iter().filter(|(addon, _)| has(addon));
        let roots = ROOTS.iter().chain(of_addons.flat_map(|(_, names)| *names));
        let mut values: Vec<(&str, PathBuf)> =
            roots.map(|name| (*name, toolkit.prefix.clone())).collect();
        let is_clang = |compiler: &OsStr| {
            Path::new(compiler)
                .file_name()
                .is_some_and(|name| name.to_string_lossy().contains("clang"))
        };
        if !self.get(CUDA_COMPILER).is_some_and(is_clang) {
            values.push((CUDA_COMPILER, toolkit.program("nvcc")));
        }
        for (name, value) in values {
            if toolkit.link.is_some() {
                self.note_choice(name);
            }
            self.set(name, value);
        }
    }

    fn set_architectures(&mut self, architectures: &[Architecture]) {
        if !architectures.is_empty() {
            let list = |spell: fn(Architecture) -> String| {
                architectures.iter().copied().map(spell).collect::<Vec<_>>().join(";")
            };
            self.choose("CUDAARCHS", list(Architecture::undotted));
            self.choose("TORCH_CUDA_ARCH_LIST", list(|it| it.to_string()));
        }
    }
}

/// A project's architectures and virtual environment also hold while it is tried with another release.
fn project_of(home: &Home, origin: &Origin) -> Option<Project> {
    match origin {
        Origin::Pin(project) => Some(project.clone()),
        Origin::Default => None,
        Origin::Argument | Origin::Variable => {
            Project::find(home, &std::env::current_dir().ok()?).ok()?
        }
    }
}

/// The forward-compatibility driver refuses to work on a kernel driver that is newer than itself.
fn needs_compat(receipt: &Receipt, kernel_driver: impl FnOnce() -> Option<Version>) -> bool {
    let compat = receipt.addons.get("compat");
    compat.is_some_and(|compat| kernel_driver().is_some_and(|driver| driver < *compat))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Platform;

    #[test]
    fn compat_is_for_older_drivers_only() {
        let mut receipt = Receipt::empty(Version::new(&[12, 9, 1]), Platform::host());
        assert!(!needs_compat(&receipt, || "535.104.05".parse().ok()));
        receipt.addons.insert("compat".into(), "575.57.08".parse().unwrap());
        for (driver, needed) in
            [("535.104.05", true), ("575.57.08", false), ("580.178.04", false), ("none", false)]
        {
            assert_eq!(needs_compat(&receipt, || driver.parse().ok()), needed, "{driver}");
        }
    }
}
