//! The host compiler that a toolkit works with on this machine.

mod limits;
mod probe;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

pub use self::limits::GccLimits;
pub use self::probe::{Identity, LEADS_TO_NVCC, Vendor, Verdict};
use crate::files;
use crate::home::{Home, Receipt, Toolkit, variables};
use crate::model::{Hint, Version};

/// Where a prefix has the `gcc` and `g++` of its add-on.
pub const ADDON_BIN: &str = "gcc/bin";

/// The variables in which users name nvcc's host compiler, strongest first.
pub const VARIABLES: [&str; 2] = ["NVCC_CCBIN", "CUDAHOSTCXX"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostCompiler {
    pub cc: PathBuf,
    pub cxx: PathBuf,
    /// Whether it is the first gcc on PATH, which nvcc takes by itself.
    pub is_machine_default: bool,
}

/// The prefix's add-on if it has one, else the machine's gcc if it fits, else another that does.
pub fn for_toolkit(home: &Home, toolkit: &Toolkit) -> Result<HostCompiler> {
    if let Some(addon) = addon_of(toolkit) {
        return Ok(addon);
    }
    let is_fit = |compiler: &HostCompiler| {
        probe::verdict(home, toolkit, &[compiler.program_for_nvcc().into()]) == Verdict::Fits
    };
    installed(|| GccLimits::of(toolkit)).find(is_fit).ok_or_else(|| nothing_fits(toolkit))
}

/// The `gcc` add-on in a toolkit's prefix.
fn addon_of(toolkit: &Toolkit) -> Option<HostCompiler> {
    HostCompiler::in_folder(&toolkit.prefix.join(ADDON_BIN), "").filter(|_| toolkit.link.is_none())
}

/// Whether `toolkit` works with a compiler given as CC and CXX give one: `clang++`, `ccache g++`, a path.
pub fn verdict(home: &Home, toolkit: &Toolkit, compiler: &OsStr) -> Verdict {
    probe::verdict(home, toolkit, &probe::words(compiler))
}

/// Whether this machine has a gcc for `release`, which need not be installed.
pub fn has_fitting_gcc(release: &Version) -> bool {
    let limits = GccLimits::in_table(release);
    installed(|| limits.clone()).any(|compiler| {
        Identity::of(compiler.program_for_nvcc().as_os_str())
            .is_some_and(|identity| limits.accept(&identity))
    })
}

impl HostCompiler {
    fn in_folder(folder: &Path, suffix: &str) -> Option<Self> {
        let [cc, cxx] = ["gcc", "g++"].map(|name| folder.join(format!("{name}{suffix}")));
        (is_program(&cc) && is_program(&cxx)).then_some(Self { cc, cxx, is_machine_default: false })
    }

    /// Left to itself nvcc runs `gcc`, which may be of another version than the `g++` beside it.
    fn program_for_nvcc(&self) -> &Path {
        if self.is_machine_default { &self.cc } else { &self.cxx }
    }
}

/// The machine's compilers, best first. Nothing past the default is looked for unless it is asked for.
fn installed(limits: impl FnOnce() -> GccLimits) -> impl Iterator<Item = HostCompiler> {
    let mut folders: Vec<PathBuf> = path_folders().collect();
    let default = folders.iter().find(|folder| is_program(&folder.join("gcc")));
    let default = default
        .filter(|folder| !is_of_an_addon(folder))
        .and_then(|folder| HostCompiler::in_folder(folder, ""))
        .map(|compiler| HostCompiler { is_machine_default: true, ..compiler });
    let others = std::iter::once_with(move || {
        folders.retain(|folder| !is_of_an_addon(folder));
        let mut places = Vec::new();
        for series in limits().gcc_series() {
            places.extend(folders.iter().map(|folder| (folder.clone(), format!("-{series}"))));
            for collection in ["gcc-toolset", "devtoolset"] {
                let folder = format!("/opt/rh/{collection}-{series}/root/usr/bin");
                places.push((folder.into(), String::new()));
            }
        }
        places.extend(folders.into_iter().map(|folder| (folder, String::new())));
        places
    });
    let others =
        others.flatten().filter_map(|(folder, suffix)| HostCompiler::in_folder(&folder, &suffix));
    default.into_iter().chain(others)
}

/// Another toolkit's add-on is on PATH only for as long as that toolkit is selected.
fn is_of_an_addon(folder: &Path) -> bool {
    folder.ends_with(ADDON_BIN)
        && folder.ancestors().nth(2).is_some_and(|prefix| Receipt::path(prefix).exists())
}

/// An empty or relative entry stands for a folder of whatever project is at hand, so it is left out.
fn path_folders() -> impl Iterator<Item = PathBuf> {
    variables::paths("PATH").into_iter().filter(|folder| folder.is_absolute())
}

fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| files::is_executable(&metadata))
}

fn nothing_fits(toolkit: &Toolkit) -> anyhow::Error {
    let limits = GccLimits::of(toolkit);
    let here = match Identity::of("gcc".as_ref()) {
        Some(identity) if limits.accept(&identity) => format!("has {identity} without its g++"),
        Some(identity) => format!("has {identity}"),
        None => "has no gcc".into(),
    };
    let own = format!("install g++-{} from your distribution", limits.gcc);
    let cure = match (&toolkit.link, &toolkit.id.variant) {
        (Some(_), _) => own,
        (None, Some(_)) => format!("run `cudaup component add gcc` in the project, or {own}"),
        (None, None) => format!("run `cudaup install {} -c gcc`, or {own}", toolkit.release()),
    };
    anyhow!("CUDA {} needs gcc {} or older, and this machine {here}", toolkit.name(), limits.gcc)
        .hint(format!("{cure}; or set CUDAHOSTCXX to a compiler of your choice"))
}
