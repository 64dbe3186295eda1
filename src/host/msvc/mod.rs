//! The MSVC toolsets on this machine, and which of them a toolkit works with.

mod find;
pub(crate) mod integration;

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};

pub(super) use self::find::installed;
use crate::env::Env;
use crate::files;
use crate::model::compatibility::Series;
use crate::model::text::listed;
use crate::model::{Hint, Version};
use crate::toolkit::Toolkit;

/// Makes `vcvarsall.bat`, which nvcc and setuptools run, set up that toolset instead of its default.
/// Unlike `VCToolsVersion` it does not reach MSBuild, where it would clash with a project's own choice.
pub const VCVARS_VERSION: &str = "VCVARS_USER_VERSION";

/// With these, a set-up script goes on with the Visual Studio of the prompt that it is run in.
pub const PROMPT_VARIABLES: &[&str] =
    &["VSCMD_VER", "VSINSTALLDIR", "VCINSTALLDIR", "VCToolsVersion", "VCToolsInstallDir"];

const STUDIO_2015: u32 = 14;

/// An installation of Visual Studio or its Build Tools, as vswhere lists it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct VisualStudio {
    #[serde(rename = "installationPath")]
    pub folder: PathBuf,
    #[serde(rename = "installationVersion")]
    pub version: Version,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Toolset {
    /// `14.16.27023`
    pub version: Version,
    /// The folder of its `cl.exe`.
    pub compilers: PathBuf,
    pub studio: VisualStudio,
}

impl Toolset {
    /// Whether the MSBuild of that major version of Visual Studio can build with it.
    pub fn serves(&self, studio: u32) -> bool {
        [studio, STUDIO_2015].contains(&self.studio.version.major())
    }

    /// The fields of CMake's `-T` that select it: `v141,version=14.11`. A bare name may mean an older toolset, or none.
    pub fn cmake_fields(&self) -> String {
        let name = platform_toolset(&self.version);
        if self.studio.version.major() == STUDIO_2015 {
            return name.to_owned();
        }
        let version = self.side_by_side_name().unwrap_or_else(|| self.version.series().to_string());
        format!("{name},version={version}")
    }

    /// The variables of a developer prompt for it.
    pub fn developer_variables(&self, env: &Env) -> Option<Vec<(String, String)>> {
        let mut cmd = Command::new(env.get("ComSpec").unwrap_or("cmd.exe".as_ref()));
        cmd.env_clear().envs(env.iter()).env(VCVARS_VERSION, self.version.to_string());
        for name in PROMPT_VARIABLES {
            cmd.env_remove(name);
        }
        // The script is found by its folder, so that no path is read as code.
        let folder = [r"VC\Auxiliary\Build", "VC"]
            .map(|it| self.studio.folder.join(it))
            .into_iter()
            .find(|it| it.join("vcvarsall.bat").exists())?;
        cmd.current_dir(folder).args(["/d", "/u", "/c", r".\vcvarsall.bat x64 >nul && set"]);
        let output = cmd.stdin(Stdio::null()).output().ok().filter(|it| it.status.success())?;
        let text = encoding_rs::UTF_16LE.decode(&output.stdout).0;
        let pairs = text.lines().filter_map(|line| line.split_once('='));
        Some(
            pairs
                .filter(|(name, _)| !name.is_empty())
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
        )
    }

    /// What MSBuild's files call it, such as `14.38.17.8`. An older CMake knows it by no other name.
    fn side_by_side_name(&self) -> Option<String> {
        let folders = files::entries(&self.studio.folder.join("VC/Auxiliary/Build")).ok()?;
        folders.into_iter().find_map(|(name, folder)| {
            let file = folder.join(format!("Microsoft.VCToolsVersion.{name}.txt"));
            (files::read_text(&file).ok()??.trim() == self.version.to_string()).then_some(name)
        })
    }
}

/// The toolset that a `cl.exe` belongs to, if its path tells.
fn version_of_compiler(compiler: &Path) -> Option<Version> {
    let mut names = compiler.iter().rev().skip(4);
    let (version, parent) = (names.next()?, names.next()?);
    version.to_str().filter(|_| parent.eq_ignore_ascii_case("MSVC"))?.parse().ok()
}

/// False for the `cl.exe` of the plain developer prompt, which compiles for x86.
pub fn is_for_x64(compiler: &Path) -> bool {
    let path = compiler.to_string_lossy().to_ascii_lowercase().replace('\\', "/");
    !fast_glob::glob_match("**/{host*/{x86,arm,arm64},vc/bin}/cl.exe", &path)
}

/// The two tests that a toolset has to pass: nvcc's of the compiler, and the standard library's of nvcc.
#[derive(Clone, Debug)]
pub struct MsvcLimits {
    release: Version,
    msc_ver: RangeInclusive<u32>,
}

impl MsvcLimits {
    /// By the toolkit's own header, else by the table.
    pub fn of(toolkit: &Toolkit) -> Self {
        match bounds_in(&toolkit.layout().host_config()) {
            Some(msc_ver) => Self { release: toolkit.release().clone(), msc_ver },
            None => Self::of_release(toolkit.release()),
        }
    }

    fn of_release(release: &Version) -> Self {
        let [oldest, newest] = Series::of(release).msvc;
        Self { release: release.clone(), msc_ver: oldest..=newest }
    }

    /// One whose path does not tell its version gets the benefit of the doubt.
    pub fn admit_compiler(&self, compiler: &Path) -> bool {
        is_for_x64(compiler)
            && version_of_compiler(compiler).is_none_or(|toolset| self.admit(&toolset))
    }

    fn admit(&self, toolset: &Version) -> bool {
        // An adopted toolkit is known only by its series.
        let is_new_enough =
            |oldest: &Version| *oldest <= self.release || self.release.covers(oldest);
        self.msc_ver.contains(&toolset.minor().saturating_add(1900))
            && oldest_cuda(toolset).is_none_or(is_new_enough)
    }

    /// The newest toolset that passes both limits. With `studio`, one that this major version of
    /// Visual Studio can build with.
    pub fn choose<'a>(&self, installed: &'a [Toolset], studio: Option<u32>) -> Result<&'a Toolset> {
        let usable =
            || installed.iter().filter(|toolset| studio.is_none_or(|major| toolset.serves(major)));
        usable()
            .filter(|toolset| self.admit(&toolset.version))
            .max_by_key(|toolset| (&toolset.version, &toolset.studio.version))
            .ok_or_else(|| {
                let place = studio.and_then(generator_of).unwrap_or("this machine");
                let found = match listed(usable().map(|toolset| toolset.version.series())) {
                    none if none.is_empty() => "none".to_owned(),
                    versions => versions,
                };
                anyhow!("no MSVC toolset works with CUDA {}; {place} has {found}", self.release)
                    .hint(self.what_to_add(studio.or_else(|| newest_studio(installed))))
            })
    }

    /// Prefers what the user's Visual Studio offers to what takes another one.
    fn what_to_add(&self, studio: Option<u32>) -> String {
        let is_offered = |studios: &[u32]| studio.is_some_and(|major| studios.contains(&major));
        let component = components()
            .iter()
            .filter(|component| self.admit(&component.toolset))
            .max_by_key(|component| is_offered(&component.studios));
        let Some(Component { toolset, studios, id }) = component else {
            return format!(
                "install a Visual Studio whose _MSC_VER is {} at most, and give its folder to nvcc with -ccbin",
                self.msc_ver.end()
            );
        };
        let add = format!("add the component {id} (MSVC {toolset})");
        match studios.last().copied().and_then(generator_of).filter(|_| !is_offered(studios)) {
            Some(other) => format!(
                "install the Build Tools of {other} with the workload \"Desktop development with C++\", and {add}"
            ),
            None => format!("{add} in the Visual Studio Installer"),
        }
    }
}

/// The major version of the Visual Studio that CMake and setuptools take by default.
pub fn newest_studio(installed: &[Toolset]) -> Option<u32> {
    installed.iter().map(|toolset| toolset.studio.version.major()).max()
}

/// From the line `#if _MSC_VER < 1910 || _MSC_VER >= 1950`, which older releases write with `>`.
fn bounds_in(header: &str) -> Option<RangeInclusive<u32>> {
    header.lines().find_map(|line| {
        let (oldest, limit) = line.strip_prefix("#if _MSC_VER <")?.split_once("|| _MSC_VER >")?;
        let newest = match limit.strip_prefix('=') {
            Some(first_refused) => first_refused.trim().parse::<u32>().ok()?.checked_sub(1)?,
            None => limit.trim().parse().ok()?,
        };
        Some(oldest.trim().parse().ok()?..=newest)
    })
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;
    use crate::model::hint::render;

    /// Toolsets, each as the major version of its Visual Studio and its own version.
    pub(crate) fn machine(toolsets: &[(u32, &str)]) -> Vec<Toolset> {
        let toolset = |&(major, version): &(u32, &str)| Toolset {
            version: version.parse().unwrap(),
            compilers: format!("cl-{version}").into(),
            studio: VisualStudio {
                folder: format!("vs{major}").into(),
                version: Version::new(&[major]),
            },
        };
        toolsets.iter().map(toolset).collect()
    }

    pub(crate) fn limits(release: &str) -> MsvcLimits {
        MsvcLimits::of_release(&release.parse().unwrap())
    }

    #[test]
    fn the_newest_toolset_that_passes_both_gates_is_chosen() {
        let installed = machine(&[
            (15, "14.11.25503"),
            (15, "14.16.27023"),
            (17, "14.29.30133"),
            (17, "14.39.33519"),
            (17, "14.44.35207"),
            (18, "14.51.36231"),
            (18, "14.52.36520"),
        ]);
        for (release, chosen) in [
            ("9.1.85", "v141,version=14.11"),
            // nvcc accepts 14.29 here, but its library wants update 2.
            ("10.1.105", "v141,version=14.16"),
            ("10.1.243", "v142,version=14.29"),
            ("10.1", "v142,version=14.29"),
            ("11.8.0", "v143,version=14.39"),
            ("12.4.1", "v143,version=14.44"),
            ("13.2.0", "v145,version=14.51"),
            ("13.3.0", "v145,version=14.52"),
        ] {
            let toolset = limits(release).choose(&installed, None).unwrap();
            assert_eq!(toolset.cmake_fields(), chosen, "for {release}");
        }
        assert_eq!(limits("11.8.0").choose(&installed, Some(15)).unwrap(), &installed[1]);
    }

    #[test]
    fn with_none_that_fits_the_component_to_add_is_named() {
        let advice = |release, toolsets: &[(u32, &str)]| {
            render(&limits(release).choose(&machine(toolsets), None).unwrap_err())
        };
        assert_eq!(
            advice("11.8.0", &[(17, "14.44.35207")]),
            "error: no MSVC toolset works with CUDA 11.8.0; this machine has 14.44\n  hint: add the component \
             Microsoft.VisualStudio.Component.VC.14.38.17.8.x86.x64 (MSVC 14.38) in the Visual Studio Installer"
        );
        assert!(advice("9.1.85", &[(15, "14.16.27023")]).contains("VC.Tools.14.11"));
        assert!(advice("9.1.85", &[(17, "14.44.35207")]).contains("VC.140"));
        assert!(advice("11.8.0", &[]).contains("Build Tools of Visual Studio 17 2022"));
        assert!(advice("7.5.18", &[]).contains("1800 at most"));
    }

    #[test]
    fn bounds_are_read_in_both_of_the_headers_spellings() {
        assert_eq!(bounds_in("#if _MSC_VER < 1920 || _MSC_VER >= 1960\r\n"), Some(1920..=1959));
        assert_eq!(bounds_in("\n#if _MSC_VER < 1600 || _MSC_VER > 1911"), Some(1600..=1911));
        assert_eq!(bounds_in("#if _MSC_VER >= 1500"), None);
    }

    #[test]
    fn a_compilers_path_tells_its_toolset() {
        let version = |path| version_of_compiler(Path::new(path)).map(|found| found.to_string());
        assert_eq!(version("VC/Tools/MSVC/14.4.1/bin/Hostx64/x64/cl.exe").unwrap(), "14.4.1");
        assert!(
            !limits("12.9.1")
                .admit_compiler("VC/Tools/MSVC/14.44.1/bin/Hostx86/x86/cl.exe".as_ref())
        );
        assert!(
            limits("12.9.1")
                .admit_compiler("VC/Tools/MSVC/14.44.1/bin/Hostx86/x64/cl.exe".as_ref())
        );
        assert_eq!(version("sdk/14.4.1/bin/Hostx64/x64/cl.exe"), None);
    }
}

/// The oldest CUDA release that the toolset's standard library accepts, if it has a bound.
pub(super) fn oldest_cuda(toolset: &Version) -> Option<&'static Version> {
    TABLE.library_gate.iter().rfind(|row| row.since <= *toolset).map(|row| &row.cuda)
}

/// `v141` for 14.16.
pub(super) fn platform_toolset(toolset: &Version) -> &'static str {
    let rows = &TABLE.platform_toolset;
    &rows.iter().rfind(|row| row.since <= *toolset).unwrap_or(&rows[0]).name
}

/// `Visual Studio 17 2022` for 17.
pub fn generator_of(studio: u32) -> Option<&'static str> {
    TABLE.generator.iter().find(|row| row.studio == studio).map(|row| &*row.name)
}

/// Oldest first.
pub(super) fn components() -> &'static [Component] {
    &TABLE.component
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../manifests/msvc.toml"))
        .expect("the built-in table is valid")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Table {
    library_gate: Vec<LibraryGate>,
    platform_toolset: Vec<PlatformToolset>,
    generator: Vec<Generator>,
    component: Vec<Component>,
}

#[derive(Deserialize)]
struct LibraryGate {
    since: Version,
    cuda: Version,
}

#[derive(Deserialize)]
struct PlatformToolset {
    since: Version,
    name: String,
}

#[derive(Deserialize)]
struct Generator {
    studio: u32,
    name: String,
}

#[derive(Deserialize)]
pub(super) struct Component {
    pub toolset: Version,
    pub studios: Vec<u32>,
    pub id: String,
}
