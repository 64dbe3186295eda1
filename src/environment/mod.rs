//! A toolkit's environment, as data that every interface applies or renders.
//!
//! It is a function of a snapshot of the variables and of files on disk. It first takes back what
//! an earlier run did, so applying it twice changes nothing. What the variables name in the home's cache,
//! such as the guards, is made on the way. Only [`prepare`] touches a project's files.

mod architectures;
pub(crate) mod binding;
pub(crate) mod caches;
mod changes;
mod compiler;
pub(crate) mod conflicts;
mod flags;
pub(crate) mod github;
pub(crate) mod guards;
pub(crate) mod hook;
pub(crate) mod ide;
pub(crate) mod modulefiles;
pub(crate) mod outputs;
mod python;
pub(crate) mod toolchain;
pub(crate) mod uv_project;
mod windows;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::Result;
use log::debug;

pub use self::architectures::Targets;
pub use self::changes::Changes;
use self::outputs::{Purpose, SourceTree, Stamp};
use crate::context::Context;
use crate::env::variables;
use crate::host::compiler::HostCompiler;
use crate::host::python::is_pip;
use crate::host::{frameworks, gpu};
use crate::model::{ADDON_VARIABLES, Family, Version};
use crate::project::Project;
use crate::select::{Origin, Selection};
use crate::shell::CUDA_COMPILER;
use crate::toolkit::{RUNTIME_HEADER, Receipt, Toolkit};

/// The variables in which build tools look for the toolkit's folder.
const ROOTS: &[&str] = &[
    "CUDA_HOME",
    "CUDA_PATH",
    "CUDA_ROOT",
    "CUDAToolkit_ROOT",
    "CUDA_TOOLKIT_ROOT_DIR",
    "CUDA_TOOLKIT_PATH",
    "CUDA_LIBRARY_PATH",
    // Makefiles' own.
    "CUDAPATH",
    "CUDA_DIR",
    "CUDADIR",
    "CUDAROOT",
    "CUDA_INSTALL_PATH",
];

pub const LOADER_PATH: &str = "LD_LIBRARY_PATH";

/// A toolkit's variables, apart from any process.
pub struct Description {
    pub values: Vec<(&'static str, PathBuf)>,
    /// The folders that lead each search path, in their order.
    pub folders: Vec<(&'static str, PathBuf)>,
}

/// A toolkit that is about to be used, and what for.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub context: &'a Context,
    pub toolkit: &'a Toolkit,
    /// `None` if only a path led to the toolkit.
    pub selection: Option<&'a Selection>,
    /// The command that will run in the environment.
    pub program: Option<&'a OsStr>,
}

impl Entry<'_> {
    /// What turns the process's environment into the toolkit's.
    pub fn changes(&self) -> Result<Changes> {
        self.after(Changes::to(&self.context.env))
    }

    /// The part of that which nvcc itself needs: it reads no CC, CXX or cache folder.
    pub fn changes_for_nvcc(&self) -> Result<Changes> {
        let env = &self.context.env;
        let mut changes = Changes::to(env);
        // What was chosen for this very toolkit, such as a Python environment's cuDNN, stays.
        if !env.has(variables::ENTERED)
            || env.path("CUDA_HOME").as_ref() != Some(&self.toolkit.prefix)
        {
            changes.take_back_choices()?;
        }
        self.set_toolkit(&mut changes, self.toolkit.receipt()?.as_ref())?;
        changes.record_choices()?;
        Ok(changes)
    }

    /// For a file that other programs apply later, to variables that are not known now.
    pub fn description(&self) -> Result<Description> {
        let Self { context, toolkit, .. } = *self;
        let receipt = toolkit.receipt()?;
        let mut values = roots(&Changes::default(), toolkit, receipt.as_ref());
        let compiler = context.machine.fitting_compiler(toolkit).ok();
        if let Some(HostCompiler::Addon(gcc) | HostCompiler::Fitting(gcc)) = compiler {
            values.push(("CUDAHOSTCXX", gcc.cxx));
        }
        Ok(Description { values, folders: search_paths(toolkit, receipt.as_ref()) })
    }

    /// What code that is compiled under `changes` depends on. `python` is the environment that it is for.
    pub fn stamp(&self, changes: &Changes, python: Option<&Path>) -> Stamp {
        let Self { context, toolkit, selection, .. } = *self;
        let lists =
            ["CUDAARCHS", "TORCH_CUDA_ARCH_LIST"].into_iter().filter_map(|name| changes.get(name));
        let is_default =
            || context.settings.default_toolkit().is_some_and(|it| it.matches(toolkit.release()));
        Stamp {
            name: toolkit.name(),
            prefix: dunce::canonicalize(&toolkit.prefix).unwrap_or_else(|_| toolkit.prefix.clone()),
            is_selected: selection.is_some() || is_default(),
            cached: None,
            architectures: lists.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" "),
            framework: python.and_then(frameworks::torch_build),
        }
    }

    fn after(&self, mut changes: Changes) -> Result<Changes> {
        let Self { context, toolkit, .. } = *self;
        let receipt = toolkit.receipt()?;
        changes.take_back_choices()?;
        self.set_toolkit(&mut changes, receipt.as_ref())?;
        let env = changes.result();
        let python = python::environment(
            &env,
            &context.home,
            self.selection.and_then(|it| project_of(context, it)).as_ref(),
            self.program,
        );
        changes.set(variables::ENTERED, "cuda-env");
        let stamp = self.stamp(&changes, python.as_deref());
        caches::key_by_toolkit(&mut changes, toolkit, python.as_deref(), &stamp);
        if let Some(environment) = python.as_ref().filter(|_| stamp.framework.is_some()) {
            changes.choose(variables::FRAMEWORK, environment);
        }
        changes.stamp = Some(stamp);
        guards::add(&mut changes, context, &toolkit.prefix)?;
        if cfg!(windows) {
            windows::extend(&mut changes, self);
        } else {
            // clang takes CPATH's folder for its own CUDA folder, which it searches after /usr/include.
            if !toolkit.layout().is_systems()
                && Path::new("/usr/include").join(RUNTIME_HEADER).exists()
            {
                changes.note_choice("CPLUS_INCLUDE_PATH");
                changes.prepend("CPLUS_INCLUDE_PATH", toolkit.layout().include)?;
            }
            for folder in python::newer_wheels(&env, python.as_deref(), toolkit, receipt.as_ref()) {
                debug!("putting {} first, whose libraries are newer", folder.display());
                changes.note_choice(LOADER_PATH);
                changes.prepend(LOADER_PATH, folder)?;
            }
            if let Some(environment) = &python {
                python::offer_addons(&mut changes, &context.home, environment, receipt.as_ref())?;
                python::offer_compiler(&mut changes, environment, toolkit, &self.targets());
            }
            compiler::pass_on(&mut changes, &context.machine.under(env), toolkit, self.pinned());
        }
        changes.record_choices()?;
        Ok(changes)
    }

    /// Takes other toolkits out, and puts this one in.
    fn set_toolkit(&self, changes: &mut Changes, receipt: Option<&Receipt>) -> Result<()> {
        let Self { context, toolkit, selection, .. } = *self;
        let conflicts = conflicts::with(changes, Some(&toolkit.prefix));
        conflicts::resolve(changes, conflicts);

        // Nothing in a linked toolkit's path says that cudaup put it there, so that is noted.
        let (roots, paths) = (roots(changes, toolkit, receipt), search_paths(toolkit, receipt));
        if toolkit.is_linked() {
            roots.iter().chain(&paths).for_each(|(name, _)| changes.note_choice(name));
        }
        for (name, value) in roots {
            changes.set(name, value);
        }
        for (name, folder) in paths.into_iter().rev() {
            // Once these are set, clang no longer looks for MSVC's own folders.
            if !["INCLUDE", "LIB"].contains(&name) || changes.get(name).is_some() {
                changes.prepend(name, folder)?;
            }
        }
        if selection.is_some_and(|selection| matches!(selection.origin, Origin::Argument)) {
            changes.set(variables::TOOLKIT, toolkit.name());
        }
        if let Some(project) = selection.and_then(|selection| project_of(context, selection)) {
            project.warn_of_unknown();
        }
        architectures::set(changes, &self.targets());
        if !cfg!(windows) {
            compiler::drop_condas(changes, &context.machine, toolkit, self.pinned());
        }
        Ok(())
    }

    fn pinned(&self) -> Option<&Project> {
        self.selection?.project()
    }
}

/// Readies the disk for a command, or a shell, that gets `changes`: the caches, and the source trees
/// around the working folder and the folders among `arguments`.
pub fn prepare(context: &Context, changes: &Changes, arguments: &[OsString]) -> Result<()> {
    const BUILDERS: &[&str] = &["setup.py", "cargo"];
    let Context { env, home, .. } = context;
    let (Some(stamp), Ok(folder)) = (&changes.stamp, env.working_folder()) else { return Ok(()) };
    caches::share_downloads(changes);
    let is_builder =
        |word: &OsString| is_pip(word) || BUILDERS.iter().any(|it| Path::new(word).ends_with(it));
    let purpose =
        if arguments.iter().take(3).any(is_builder) { Purpose::Build } else { Purpose::Visit };
    let named = arguments
        .iter()
        .skip(1)
        .take(64)
        .map(|word| folder.join(word))
        .filter(|it| it.is_dir() || it.ends_with("Cargo.toml"));
    let named = named
        .filter_map(|it| dunce::canonicalize(if it.is_dir() { &it } else { it.parent()? }).ok());
    let mut trees: Vec<_> = [folder.to_owned()]
        .into_iter()
        .chain(named)
        .map(|it| SourceTree::around(env, &it))
        .collect();
    trees.extend(
        env.path("CARGO_TARGET_DIR")
            .filter(|_| purpose == Purpose::Build)
            .map(|it| SourceTree::at(&folder.join(it))),
    );
    trees.dedup();
    for tree in trees.iter().filter(|tree| tree.is_project) {
        tree.enter(home, stamp, purpose)?;
    }
    Ok(())
}

/// The toolkit whose whole environment this process has.
pub fn entered(Context { env, home, .. }: &Context) -> Option<Toolkit> {
    let prefix = env.path("CUDA_HOME").filter(|it| {
        env.path("CUDAToolkit_ROOT").as_ref() == Some(it) && env.has(variables::ENTERED)
    })?;
    home.toolkit_at(&prefix)
}

/// Goes on to the environment for `system`: whatever cudaup put there earlier goes.
pub fn leave(mut changes: Changes, selection: &Selection) -> Result<Changes> {
    hook::undo(&mut changes)?;
    changes.take_back_choices()?;
    changes.remove(variables::ENTERED);
    let conflicts = conflicts::with_system(&changes);
    conflicts::resolve(&mut changes, conflicts);
    if matches!(selection.origin, Origin::Argument) {
        changes.set(variables::TOOLKIT, selection.request.to_string());
    }
    Ok(changes)
}

/// The variables that name the toolkit, its add-ons and its compiler.
fn roots(
    changes: &Changes,
    toolkit: &Toolkit,
    receipt: Option<&Receipt>,
) -> Vec<(&'static str, PathBuf)> {
    let has = |addon: &str| receipt.is_some_and(|receipt| receipt.addons.contains_key(addon));
    let of_addons =
        ADDON_VARIABLES.iter().filter(|(addon, ..)| has(addon)).flat_map(|(_, roots, _)| *roots);
    let mut roots: Vec<_> =
        ROOTS.iter().chain(of_addons).map(|name| (*name, toolkit.prefix.clone())).collect();
    let compiler = changes.get(CUDA_COMPILER).and_then(|compiler| Path::new(compiler).file_name());
    if !compiler.is_some_and(|name| name.to_string_lossy().contains("clang")) {
        roots.push((CUDA_COMPILER, toolkit.program("nvcc")));
    }
    roots
}

/// The toolkit's folders, in the order in which they lead each search path.
fn search_paths(toolkit: &Toolkit, receipt: Option<&Receipt>) -> Vec<(&'static str, PathBuf)> {
    let layout = toolkit.layout();
    // In front, /usr/bin would hide a virtual environment, and /usr/include would break the C++
    // library's `#include_next`.
    if layout.is_systems() {
        return Vec::new();
    }
    let (headers, linker) =
        if cfg!(windows) { ("INCLUDE", "LIB") } else { ("CPATH", "LIBRARY_PATH") };
    let mut lists = vec![
        ("PATH", layout.programs()),
        (headers, layout.includes()),
        (linker, layout.link.clone()),
    ];
    if !cfg!(windows) {
        if receipt.is_some_and(|receipt| needs_compat(receipt, gpu::kernel_driver)) {
            lists.push((LOADER_PATH, vec![toolkit.prefix.join(Family::COMPAT)]));
        }
        let pkg_config = Some(layout.libraries.join("pkgconfig")).filter(|folder| folder.is_dir());
        // Behind the libraries, so that only the driver's are taken from the stubs.
        let stubs = layout.libraries.join("stubs");
        lists.extend([
            ("CMAKE_LIBRARY_PATH", [layout.loaded(), vec![stubs]].concat()),
            ("PKG_CONFIG_PATH", Vec::from_iter(pkg_config)),
            (LOADER_PATH, layout.loaded()),
        ]);
    }
    lists
        .into_iter()
        .flat_map(|(name, folders)| folders.into_iter().map(move |it| (name, it)))
        .collect()
}

/// The project at hand, even if another release is being tried in it.
fn project_of(context: &Context, selection: &Selection) -> Option<Project> {
    match &selection.origin {
        Origin::Pin(project) => Some(project.clone()),
        Origin::Default => None,
        Origin::Argument | Origin::Variable => {
            let find = |folder: &Path| Project::find(&context.home, folder).ok()?;
            find(context.env.project_folder().ok()?)
                .or_else(|| find(&context.env.path(variables::PROJECT)?))
        }
    }
}

/// The forward-compatibility driver refuses to work on a kernel driver that is newer than itself.
fn needs_compat(receipt: &Receipt, kernel_driver: impl FnOnce() -> Option<Version>) -> bool {
    let compat = receipt.addons.get(Family::COMPAT);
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
