//! Runs an environment's own pip or uv so that source packages build against its PyTorch.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

use crate::env::Env;
use crate::environment::Changes;
use crate::files;
use crate::home::{Home, cache};
use crate::host::{frameworks, python, requirements};
use crate::model::Hint;
use crate::model::framework::build_tools;

/// What PyTorch's extension builder needs.
const BASIC_TOOLS: &[&str] = &["setuptools", "wheel", "ninja", "packaging"];

/// Modules that builds import, and their packages. No other name is ever taken from a log.
const KNOWN_TOOLS: &[(&str, &str)] = &[
    ("scikit_build_core", "scikit-build-core"),
    ("skbuild", "scikit-build"),
    ("mesonpy", "meson-python"),
    ("hatchling", "hatchling"),
    ("flit_core", "flit-core"),
    ("poetry", "poetry-core"),
    ("pdm", "pdm-backend"),
    ("maturin", "maturin"),
    ("uv_build", "uv-build"),
    ("setuptools_scm", "setuptools-scm"),
    ("pkg_resources", "setuptools<81"),
    ("Cython", "cython"),
    ("numpy", "numpy"),
    ("psutil", "psutil"),
    ("pybind11", "pybind11"),
    ("nanobind", "nanobind"),
    ("cpuinfo", "py-cpuinfo"),
    ("editables", "editables"),
];

/// The options whose value says where packages come from.
const INDEX_OPTIONS: &[&str] = &[
    "-i",
    "--index-url",
    "--extra-index-url",
    "-f",
    "--find-links",
    "--index",
    "--default-index",
    "--trusted-host",
    "--proxy",
    "--cert",
];

/// An environment's installer.
pub struct Installer {
    /// Up to and including `install`.
    command: Vec<OsString>,
    /// The environment's packages, with their versions.
    packages: BTreeMap<String, String>,
}

impl Installer {
    pub fn of(env: &Env, environment: &Path) -> Result<Self> {
        let packages = python::visible_packages(environment)
            .iter()
            .rev()
            .flat_map(|it| python::packages(it))
            .collect::<BTreeMap<_, _>>();
        let python = python::interpreter(environment).into_os_string();
        let settings = files::read_small_text(&environment.join("pyvenv.cfg"))
            .ok()
            .flatten()
            .unwrap_or_default();
        let own_uv =
            Path::new(&python).with_file_name(crate::model::Platform::host().program("uv"));
        let uv = Some(own_uv)
            .filter(|it| it.exists())
            .or_else(|| super::next::build_tool(env, "uv").ok());
        let command = if let Some(uv) =
            uv.filter(|_| settings.contains("\nuv =") || !packages.contains_key("pip"))
        {
            vec![uv.into(), "pip".into(), "install".into(), "--python".into(), python]
        } else {
            packages
                .get("pip")
                .with_context(|| {
                    format!("{} has no pip, and there is no uv on PATH", environment.display())
                })
                .hint("run `python -m ensurepip` in it, or install uv")?;
            vec![python, "-m".into(), "pip".into(), "install".into()]
        };
        Ok(Self { command, packages })
    }

    pub fn torch(&self) -> Option<&str> {
        self.packages.get("torch").map(String::as_str)
    }

    /// The command that installs build tools, from wherever `arguments` say that packages come.
    pub fn for_tools(&self, tools: &[String], arguments: &[OsString]) -> Vec<OsString> {
        let mut command = self.command.clone();
        let mut words = arguments.iter();
        while let Some(word) = words.next() {
            let text = word.to_string_lossy();
            let name = text.split('=').next().unwrap_or_default();
            if INDEX_OPTIONS.contains(&name)
                || ["--no-index", "--offline", "-q", "--quiet", "--dry-run"].contains(&name)
            {
                command.push(word.clone());
                command.extend(
                    INDEX_OPTIONS.contains(&&*text).then(|| words.next().cloned()).flatten(),
                );
            }
        }
        command.into_iter().chain(tools.iter().map(Into::into)).collect()
    }

    /// The user's install. With a PyTorch in the environment, builds run there, and it stays.
    pub fn for_packages(&self, home: &Home, arguments: &[OsString]) -> Result<Vec<OsString>> {
        let mut command = self.command.clone();
        if let Some(torch) = self.torch().filter(|_| !names_torch(arguments)) {
            // uv takes a path's spaces to separate several files, but not an address's.
            let constraint = url::Url::from_file_path(constraint(home, torch)?)
                .ok()
                .context("the home has no absolute path")?;
            command.extend([
                "--no-build-isolation".into(),
                "-c".into(),
                constraint.as_str().into(),
            ]);
        }
        Ok(command.into_iter().chain(arguments.iter().cloned()).collect())
    }

    /// What builds in the environment need, and it lacks.
    pub fn missing_tools(&self, folder: &Path, arguments: &[OsString]) -> Vec<String> {
        let Some(torch) =
            self.torch().filter(|_| !names_torch(arguments)).and_then(frameworks::public_version)
        else {
            return Vec::new();
        };
        let declared = source_paths(arguments)
            .into_iter()
            .flat_map(|source| requirements::build_requirements(&folder.join(source)));
        let basic = BASIC_TOOLS.iter().map(|it| ((*it).to_owned(), (*it).to_owned()));
        let mut wanted: BTreeMap<String, String> = basic.chain(declared).collect();
        wanted.retain(|name, text| !self.has(name, text) && name != "torch");
        for requirement in build_tools(&torch) {
            let name = requirement.split('<').next().unwrap_or(requirement);
            if self.has(name, requirement) {
                wanted.remove(name);
            } else {
                wanted.insert(name.into(), requirement.into());
            }
        }
        wanted.into_values().collect()
    }

    /// The build tool whose absence a failed build's output shows.
    pub fn tool_missed_in(&self, output: &str) -> Option<String> {
        let is_missed = |module: &str| {
            // PyTorch only warns, in the same words, if NumPy is missing.
            ["Error: No module named '", "Cannot import '"].iter().any(|start| {
                ['\'', '.'].iter().any(|end| output.contains(&format!("{start}{module}{end}")))
            })
        };
        let (_, package) = KNOWN_TOOLS.iter().find(|(module, _)| is_missed(module))?;
        self.torch().map(|_| (*package).to_owned())
    }

    fn has(&self, name: &str, requirement: &str) -> bool {
        self.packages.get(name).is_some_and(|version| requirements::is_met(requirement, version))
    }
}

/// Keeps the isolated builds of a pip or uv that `command` starts to the environment's PyTorch.
pub fn constrain(changes: &mut Changes, home: &Home, command: &[OsString]) {
    let Some(environment) = changes.get(crate::env::variables::FRAMEWORK).map(PathBuf::from) else {
        return;
    };
    let start = || command.iter().take(3).map(Path::new);
    let has = |options: &[&str]| command.iter().any(|word| options.iter().any(|it| word == it));
    if !start().any(python::is_pip) || has(&["--no-build-isolation"]) || names_torch(command) {
        return;
    }
    let packages: BTreeMap<_, _> = python::visible_packages(&environment)
        .iter()
        .rev()
        .flat_map(|it| python::packages(it))
        .collect();
    let Some(torch) = packages.get("torch") else { return };
    let pip = packages.get("pip").and_then(|it| frameworks::public_version(it));
    let name = match pip {
        _ if start().any(|word| word.file_stem().is_some_and(|it| it == "uv")) => {
            "UV_BUILD_CONSTRAINT"
        }
        Some(pip) if pip.at_least(&[25, 3]) => "PIP_BUILD_CONSTRAINT",
        // An older pip holds the whole install to it, and a requirements file may ask for another PyTorch.
        _ if has(&["-r", "--requirement"]) => return,
        _ => "PIP_CONSTRAINT",
    };
    if let Ok(Ok(file)) = constraint(home, torch).map(url::Url::from_file_path) {
        let users = changes.get(name).unwrap_or_default().to_string_lossy();
        log::debug!("holding isolated builds to torch {torch}, through {name}");
        changes.set(name, format!("{users} {file}").trim());
    }
}

fn constraint(home: &Home, torch: &str) -> Result<PathBuf> {
    let text = format!("torch=={torch}\n");
    let file = home.cache().join(cache::CONSTRAINTS).join(cache::key(text.as_bytes()));
    home.remember(&file, text.as_bytes()).map(|()| file)
}

/// What pip takes for a local project. A bare name is a package's, even if a folder has it too.
fn source_paths(arguments: &[OsString]) -> Vec<&str> {
    let words = || arguments.iter().map(|it| it.to_str().unwrap_or_default());
    let is_source = |(before, word): &(&str, &str)| match *before {
        "-e" | "--editable" => true,
        "-t" | "--target" | "--prefix" | "--root" | "--src" => false,
        _ => {
            !INDEX_OPTIONS.contains(before)
                && (word.starts_with('.') || word.contains(std::path::is_separator))
        }
    };
    let pairs = std::iter::once("").chain(words()).zip(words());
    pairs.filter(is_source).filter_map(|(_, word)| word.split('[').next()).collect()
}

/// Whether the user is installing PyTorch itself.
fn names_torch(arguments: &[OsString]) -> bool {
    arguments
        .iter()
        .any(|word| word.to_string_lossy().split(|c| "=<>~![ ".contains(c)).next() == Some("torch"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_path_names_a_local_project() {
        let line = "apex .[test] -e own -f ./wheels --target ./out third/party";
        let arguments: Vec<_> = line.split(' ').map(OsString::from).collect();
        assert_eq!(source_paths(&arguments), [".", "own", "third/party"]);
    }
}
