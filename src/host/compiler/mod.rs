//! The one decision on nvcc's host compiler, for both systems. The launcher applies it, `cuda-env`
//! passes it on to build tools, and `doctor` prints it.

mod probe;

use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

pub use self::probe::{Ask, GccLimits, Identity, LEADS_TO_NVCC, Verdict, ask};
use super::Machine;
use super::msvc::{MsvcLimits, Toolset, is_for_x64};
use crate::files::is_program;
use crate::model::{Hint, Version};
use crate::toolkit::{Toolkit, Variant, is_in_a_prefix};

#[cfg(all(test, unix))]
pub use self::probe::Vendor;

/// Where a prefix has the `gcc` and `g++` of its add-on.
pub const ADDON_BIN: &str = "gcc/bin";

/// The variables in which users name nvcc's host compiler, strongest first. nvcc itself ignores the
/// first up to 12.4, and the second always. On Windows CMake ignores the second too.
pub const VARIABLES: &[&str] =
    if cfg!(windows) { &["NVCC_CCBIN"] } else { &["NVCC_CCBIN", "CUDAHOSTCXX"] };

/// A host compiler, by the reason for which it was chosen.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HostCompiler {
    /// The user has named it in this variable. It may not fit.
    Named(&'static str, PathBuf),
    /// The toolkit's `gcc` add-on.
    Addon(Gcc),
    /// The first gcc on PATH, which nvcc takes by itself.
    Default(Gcc),
    /// Another of the machine's, since the first does not fit.
    Fitting(Gcc),
    /// The `cl.exe` on PATH, as in a developer prompt.
    Prompt(PathBuf),
    /// The newest MSVC toolset that fits.
    Msvc(Toolset),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gcc {
    pub cc: PathBuf,
    pub cxx: PathBuf,
}

impl Machine {
    /// The compiler for a call of nvcc that names none.
    pub fn host_compiler(&self, toolkit: &Toolkit) -> Result<HostCompiler> {
        self.named_compiler().map_or_else(|| self.fitting_compiler(toolkit), Ok)
    }

    pub fn named_compiler(&self) -> Option<HostCompiler> {
        VARIABLES
            .iter()
            .find_map(|name| Some(HostCompiler::Named(name, self.env.get(name)?.into())))
    }

    /// The same, for a call that goes on whether or not the compiler fits.
    pub fn any_host_compiler(&self, toolkit: &Toolkit) -> Option<HostCompiler> {
        let chosen = self.host_compiler(toolkit).ok();
        if !cfg!(windows) || matches!(chosen, Some(HostCompiler::Named(..))) {
            return chosen;
        }
        let newest =
            || self.toolsets().iter().max_by_key(|it| &it.version).cloned().map(HostCompiler::Msvc);
        self.env
            .programs("cl")
            .next()
            .filter(|cl| is_for_x64(cl))
            .map(HostCompiler::Prompt)
            .or(chosen)
            .or_else(newest)
    }

    /// What cudaup would take if the user named none.
    pub fn fitting_compiler(&self, toolkit: &Toolkit) -> Result<HostCompiler> {
        if cfg!(windows) {
            self.fitting_msvc(&MsvcLimits::of(toolkit))
        } else {
            self.fitting_gcc(toolkit)
        }
    }

    /// What a gcc or clang says that it is.
    pub fn identity_of(&self, compiler: &HostCompiler) -> Option<Identity> {
        if cfg!(windows) { None } else { self.identify(compiler.driver().as_ref()) }
    }

    /// Whether a compiler that the user has named will fail: as one that does not fit, or as none at all.
    #[allow(clippy::option_option, reason = "the inner one is the misfit's identity")]
    pub fn misfit(&self, toolkit: &Toolkit, named: &HostCompiler) -> Option<Option<Identity>> {
        if cfg!(windows) {
            return (named.program().is_absolute() && !named.program().exists()).then_some(None);
        }
        (self.verdict(toolkit, named.driver().as_ref()) == Verdict::DoesNotFit)
            .then(|| self.identity_of(named))
    }

    /// Whether this machine has a gcc for `release`, which need not be installed.
    pub fn has_gcc_for(&self, release: &Version) -> bool {
        self.gcc_for(release).is_some()
    }

    /// The version of the one that it would get.
    pub fn gcc_for(&self, release: &Version) -> Option<Version> {
        let limits = GccLimits::in_table(release);
        let mut identities = self
            .installed_gccs(|| limits.clone())
            .filter_map(|it| self.identify(it.program().as_ref()));
        identities.find(|it| limits.accept(it)).map(|it| it.version)
    }

    /// Whether the machine has a C++ compiler at all, fitting or not.
    pub fn has_a_compiler(&self) -> bool {
        if cfg!(windows) {
            return self.env.programs("cl").next().is_some() || !self.toolsets().is_empty();
        }
        self.identify("g++".as_ref()).is_some()
    }

    fn fitting_msvc(&self, limits: &MsvcLimits) -> Result<HostCompiler> {
        match self.env.programs("cl").next().filter(|cl| limits.admit_compiler(cl)) {
            Some(cl) => Ok(HostCompiler::Prompt(cl)),
            None => limits.choose(self.toolsets(), None).cloned().map(HostCompiler::Msvc),
        }
    }

    fn fitting_gcc(&self, toolkit: &Toolkit) -> Result<HostCompiler> {
        if !toolkit.is_linked()
            && let Some(addon) = Gcc::in_folder(&toolkit.prefix.join(ADDON_BIN), "")
        {
            return Ok(HostCompiler::Addon(addon));
        }
        let fits = |compiler: &HostCompiler| {
            self.verdict(toolkit, compiler.program().as_ref()) == Verdict::Fits
        };
        self.installed_gccs(|| GccLimits::of(toolkit))
            .find(fits)
            .ok_or_else(|| self.nothing_fits(toolkit))
    }

    /// The machine's compilers, best first. Nothing past the default is looked for unless it is asked for.
    fn installed_gccs(
        &self,
        limits: impl FnOnce() -> GccLimits,
    ) -> impl Iterator<Item = HostCompiler> {
        // Another toolkit's add-on is on PATH only for as long as that toolkit is selected.
        let is_addon = |folder: &Path| folder.ends_with(ADDON_BIN) && is_in_a_prefix(folder);
        let mut folders = self.env.program_folders();
        let first = folders.iter().find(|folder| is_program(&folder.join("gcc")));
        let default =
            first.filter(|folder| !is_addon(folder)).and_then(|folder| Gcc::in_folder(folder, ""));
        let places = std::iter::once_with(move || {
            folders.retain(|folder| !is_addon(folder));
            let mut places = Vec::new();
            for series in limits().gcc_series() {
                places.extend(folders.iter().map(|folder| (folder.clone(), format!("-{series}"))));
                for collection in ["gcc-toolset", "devtoolset"] {
                    places.push((
                        format!("/opt/rh/{collection}-{series}/root/usr/bin").into(),
                        String::new(),
                    ));
                }
            }
            places.extend(folders.into_iter().map(|folder| (folder, String::new())));
            places
        });
        let others =
            places.flatten().filter_map(|(folder, suffix)| Gcc::in_folder(&folder, &suffix));
        default.map(HostCompiler::Default).into_iter().chain(others.map(HostCompiler::Fitting))
    }

    fn nothing_fits(&self, toolkit: &Toolkit) -> anyhow::Error {
        let limits = GccLimits::of(toolkit);
        let here = match self.identify("gcc".as_ref()) {
            Some(identity) if limits.accept(&identity) => format!("has {identity} without its g++"),
            Some(identity) => format!("has {identity}"),
            None => "has no gcc".into(),
        };
        let own = format!("install g++-{} from your distribution", limits.gcc);
        let cure = match toolkit.id.variant {
            _ if toolkit.is_linked()
                || !toolkit.release().at_least(&[8])
                || !cfg!(target_arch = "x86_64") =>
            {
                own
            }
            Variant::Plain => {
                format!("run `cudaup install {} -c gcc`, or {own}", toolkit.release())
            }
            _ => format!("run `cudaup component add gcc` in the project, or {own}"),
        };
        anyhow!(
            "CUDA {} needs gcc {} or older, and this machine {here}",
            toolkit.name(),
            limits.gcc
        )
        .hint(format!("{cure}; or set CUDAHOSTCXX to a compiler of your choice"))
    }
}

impl HostCompiler {
    /// What nvcc runs. Left to itself that is `gcc`, which may be of another version than the `g++` beside it.
    pub fn program(&self) -> &Path {
        match self {
            Self::Named(_, program) | Self::Prompt(program) => program,
            Self::Default(gcc) => &gcc.cc,
            Self::Addon(gcc) | Self::Fitting(gcc) => &gcc.cxx,
            Self::Msvc(toolset) => &toolset.compilers,
        }
    }

    /// nvcc also takes the folder of a gcc.
    fn driver(&self) -> PathBuf {
        let program = self.program();
        if program.is_dir() { program.join("gcc") } else { program.into() }
    }

    /// The value for `-ccbin`, unless nvcc would take this compiler by itself.
    pub fn ccbin(&self) -> Option<&OsStr> {
        match self {
            Self::Default(_) | Self::Prompt(_) => None,
            Self::Named(..) if cfg!(windows) => None,
            _ => Some(self.program().as_ref()),
        }
    }

    pub fn gcc(&self) -> Option<&Gcc> {
        if let Self::Addon(gcc) | Self::Default(gcc) | Self::Fitting(gcc) = self {
            Some(gcc)
        } else {
            None
        }
    }
}

/// The program, and why it is the one.
impl fmt::Display for HostCompiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, ", self.program().display())?;
        match self {
            Self::Named(variable, _) => write!(f, "set by {variable}"),
            Self::Addon(_) => write!(f, "the toolkit's gcc add-on"),
            Self::Default(_) | Self::Prompt(_) => write!(f, "the first on PATH"),
            Self::Fitting(_) => write!(f, "since the first gcc on PATH does not fit"),
            Self::Msvc(toolset) => write!(f, "MSVC {}, the newest that fits", toolset.version),
        }
    }
}

impl Gcc {
    fn in_folder(folder: &Path, suffix: &str) -> Option<Self> {
        let [cc, cxx] = ["gcc", "g++"].map(|name| folder.join(format!("{name}{suffix}")));
        (is_program(&cc) && is_program(&cxx)).then_some(Self { cc, cxx })
    }
}

#[cfg(all(test, windows))]
mod tests {
    use super::*;
    use crate::env::Env;
    use crate::home::Home;
    use crate::host::msvc::tests::{limits, machine};

    #[test]
    fn a_developer_prompts_compiler_stays_only_if_it_fits() {
        let root = tempfile::tempdir().unwrap();
        let chosen = |on_path: &str, installed| {
            let folder = root.path().join(format!("MSVC/{on_path}/bin/Hostx64/x64"));
            testkit::write(&folder.join("cl.exe"), "");
            let here = Machine::new(&Env::new([("PATH", folder)]), &Home::at(root.path()).unwrap());
            here.toolsets.set(machine(installed)).unwrap();
            here.fitting_msvc(&limits("11.8.0")).map(|it| it.to_string()).unwrap_or_default()
        };
        let installed = [(17, "14.29.1"), (17, "14.39.1"), (17, "14.44.1")];
        assert!(chosen("14.29.1", &installed).ends_with("the first on PATH"));
        assert!(chosen("14.44.1", &installed).contains("MSVC 14.39.1"));
        assert_eq!(chosen("14.44.1", &installed[2..]), "");
    }
}
