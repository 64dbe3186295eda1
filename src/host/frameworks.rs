//! The Python frameworks of a project, and the CUDA they were built with. Python is never run.

use std::fmt;
use std::path::{Path, PathBuf};

use super::python::{self, EnvState, visible_packages};
use super::requirements::{self, Reading, tag_in};
use crate::env::Env;
use crate::files;
use crate::home::Home;
use crate::model::Version;
use crate::model::framework::{KnownFramework, PYTORCH};
use crate::project::{self, PIN_FILE};

#[derive(Clone, Debug)]
pub struct Framework {
    pub name: String,
    pub version: Option<String>,
    /// The series, or major versions, that it can be for. There is none for a CPU build.
    pub cuda: Vec<Version>,
    /// The libraries that it loads, and that no wheel beside it has.
    pub lacks: Vec<String>,
    /// The file that says so.
    pub source: PathBuf,
    /// Where it is installed, and what ties that to the project.
    pub environment: Option<(EnvState, PathBuf)>,
    /// Whether it is installed in an environment that is active or lies in the project.
    pub is_in_use: bool,
}

impl Framework {
    /// False where only a toolkit's package, an image or another package's tag names the release.
    pub fn is_known(&self) -> bool {
        KnownFramework::named(&self.name).is_some()
    }

    /// Its version, if it is PyTorch.
    pub fn torch(&self) -> Option<Version> {
        public_version(self.version.as_deref().filter(|_| self.name == PYTORCH)?)
    }
}

impl fmt::Display for Framework {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.version.iter().try_for_each(|version| write!(f, " {version}"))
    }
}

/// Those of the first place that has any: an environment that is active or the project's, its
/// files, or the Python on PATH. The one strictest about its release is first. The error lists signs
/// in the files that disagree, or cannot be read.
pub fn of_project(env: &Env, home: &Home, folder: &Path) -> Result<Vec<Framework>, Vec<String>> {
    let folders = project_folders(folder);
    let (ambient, close): (Vec<_>, Vec<_>) = python::environments(&folders, env, home)
        .partition(|(state, _)| *state == EnvState::Ambient);
    let first_in = |environments: Vec<(EnvState, PathBuf)>| {
        environments
            .into_iter()
            .map(|(state, it)| installed_in(state, &it))
            .find(|found| !found.is_empty())
    };
    if let Some(found) = first_in(close) {
        return Ok(found);
    }
    for folder in &folders {
        match requirements::read(folder) {
            Reading::Settled(framework) => return Ok(vec![framework]),
            Reading::Unsettled(signs) => return Err(signs),
            Reading::Nothing => {}
        }
    }
    let user = env.path("HOME");
    let elsewhere = ambient.iter().flat_map(|(_, it)| python::import_prefixes(it, user.as_deref()));
    Ok(first_in(elsewhere.map(|it| (EnvState::Ambient, it)).collect()).unwrap_or_default())
}

/// `folder` and those above it, up to the project's root. Just `folder` if no root is marked.
fn project_folders(folder: &Path) -> Vec<&Path> {
    let is_root = |folder: &Path| {
        let marks = [".git", PIN_FILE, "pyproject.toml", ".venv"].map(|mark| folder.join(mark));
        marks.iter().any(|mark| mark.exists() && !project::is_ignored(mark))
    };
    folder.ancestors().take(folder.ancestors().position(is_root).unwrap_or(0) + 1).collect()
}

pub fn installed_in(state: EnvState, environment: &Path) -> Vec<Framework> {
    let mut found = Vec::new();
    for site in visible_packages(environment) {
        let packages = python::packages(&site);
        let others =
            packages.iter().rev().filter_map(|(name, version)| recorded(&site, name, version));
        for (name, version, cuda, source) in torch(&site).into_iter().chain(others) {
            let libraries =
                KnownFramework::named(name).map(|it| it.libraries.clone()).unwrap_or_default();
            let lacks =
                libraries.into_iter().filter(|it| !has_library(environment, &site, it)).collect();
            let environment = Some((state, environment.to_owned()));
            found.push(Framework {
                name: name.into(),
                version,
                cuda,
                lacks,
                source,
                environment,
                is_in_use: state != EnvState::Ambient,
            });
        }
    }
    found.dedup_by(|a, b| a.name == b.name);
    found
}

/// The series that the PyTorch in a folder of packages was built with.
pub fn torch_release(site: &Path) -> Option<Version> {
    torch(site)?.2.pop()
}

/// Stands for the build of PyTorch in an environment.
pub fn torch_build(environment: &Path) -> Option<String> {
    let sites = visible_packages(environment);
    let text = sites
        .iter()
        .find_map(|site| files::read_bytes(&site.join("torch").join("version.py")).ok()?)?;
    Some(crate::home::cache::key(&text))
}

/// `2.1.2` for `2.1.2+cu121`, and `2.9.0` for `2.9.0.dev1`.
pub fn public_version(text: &str) -> Option<Version> {
    text.split(|c: char| !c.is_ascii_digit() && c != '.').next()?.trim_end_matches('.').parse().ok()
}

/// Its name, version and releases, and the file that says so.
type Found = (&'static str, Option<String>, Vec<Version>, PathBuf);

fn torch(site: &Path) -> Option<Found> {
    let source = site.join("torch").join("version.py");
    let text = files::read_text(&source).ok()??;
    let cuda = assigned(&text, "cuda")
        .and_then(|cuda| cuda.parse::<Version>().ok())
        .map(|cuda| cuda.series());
    Some((PYTORCH, assigned(&text, "__version__"), Vec::from_iter(cuda), source))
}

fn assigned(code: &str, name: &str) -> Option<String> {
    let line = code.lines().find(|line| line.split([' ', ':', '=']).next() == Some(name))?;
    Some(line.split_once('=')?.1.trim().trim_matches(['\'', '"']).to_owned())
}

fn recorded(site: &Path, package: &str, version: &str) -> Option<Found> {
    let known = KnownFramework::of_package(package, false).filter(|it| it.module.is_some())?;
    let record = site.join(format!("{}-{version}.dist-info", package.replace('-', "_")));
    let usual = || known.usual_release(&public_version(version)?).cloned();
    let text_of = |file: &Path| files::read_text(file).ok().flatten().unwrap_or_default();
    let (cuda, source) = match known.module.as_deref()? {
        "tensorflow" => {
            let source = site.join("tensorflow/python/platform/build_info.py");
            let text = text_of(&source);
            // Windows builds give the number in the DLL's name: `64_112`.
            let named = text.split_once("cuda_version").and_then(|(_, rest)| {
                rest.split('\'')
                    .find_map(|it| tag_in(&format!("cu{}", it.trim_start_matches("64_"))))
            });
            (
                Vec::from_iter(
                    named.or_else(|| usual().filter(|_| text.contains("('is_cuda_build', True)"))),
                ),
                source,
            )
        }
        "onnxruntime" => {
            let source = site.join("onnxruntime/capi/build_and_package_info.py");
            let named = assigned(&text_of(&source), "cuda_version")
                .and_then(|it| it.parse::<Version>().ok());
            (Vec::from_iter(named.map(|it| Version::new(&[it.major()])).or_else(usual)), source)
        }
        "numba" => (vec![Version::new(&[12]), Version::new(&[13])], record),
        _ => (vec![tag_in(package).or_else(|| tag_in(version))?], record),
    };
    Some((&known.name, Some(version.into()), cuda, source))
}

/// Whether one of NVIDIA's wheels, or conda, has put a library in the environment.
fn has_library(environment: &Path, site: &Path, family: &str) -> bool {
    let own =
        files::entries(&site.join("nvidia")).unwrap_or_default().into_iter().map(|(_, it)| it);
    let folders = own
        .chain([site.join("torch"), environment.to_owned()])
        .flat_map(|it| ["lib", "bin", "bin/x86_64"].map(|inner| it.join(inner)));
    let is_it = |name: &str| {
        let name = name.to_ascii_lowercase();
        name.trim_start_matches("lib")
            .strip_prefix(family)
            .is_some_and(|rest| rest.starts_with(".so") || rest.contains(".dll"))
    };
    folders.into_iter().any(|folder| {
        files::entries(&folder).unwrap_or_default().iter().any(|(name, _)| is_it(name))
    })
}
