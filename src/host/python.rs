//! Python environments. Shims call this, so it runs nothing and looks no further than it is asked to.

use std::path::{Path, PathBuf};

use super::bindings::Binding;
use crate::env::Env;
use crate::files;
use crate::home::Home;

/// What ties an environment to the work at hand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EnvState {
    /// The user has activated it.
    Active,
    /// The user has bound it to the project.
    Bound,
    /// It is the project's `.venv`, which `uv run` would use. It may have come with a clone.
    Implied,
    /// It lies in the project, but has to be activated.
    Idle,
    /// It is what `python` is in any folder.
    Ambient,
}

impl EnvState {
    /// Whether its libraries and settings count. Any other environment is only data.
    pub fn is_trusted(self) -> bool {
        matches!(self, Self::Active | Self::Bound | Self::Ambient)
    }
}

/// The environments for work in a project's `folders`, the closest first.
pub fn environments(
    folders: &[&Path],
    env: &Env,
    home: &Home,
) -> impl Iterator<Item = (EnvState, PathBuf)> {
    let bound = folders.iter().flat_map(|folder| Binding::of_project(home, folder));
    let own = |name: &'static str| folders.iter().map(move |folder| folder.join(name));
    // conda activates its base environment in every shell, which says nothing of this project.
    let conda = env.path("CONDA_PREFIX");
    let is_base = env.get("CONDA_DEFAULT_ENV").is_some_and(|name| name == "base");
    let (conda, base) = if is_base { (None, conda) } else { (conda, None) };
    let active = env.path("VIRTUAL_ENV");
    let of_uv = own(".venv").filter(|venv| !site_packages(venv).is_empty());

    let idle = own("venv").chain(own(".pixi/envs/default"));
    let on_path = std::iter::once_with(move || on_path(env)).flatten();
    let active = active.map(|environment| (EnvState::Active, environment));
    active
        .into_iter()
        .chain(bound.map(|binding| (EnvState::Bound, binding.environment)))
        .chain(of_uv.map(|environment| (EnvState::Implied, environment)))
        .chain(conda.map(|environment| (EnvState::Active, environment)))
        .chain(idle.map(|environment| (EnvState::Idle, environment)))
        .chain(base.into_iter().chain(on_path).map(|environment| (EnvState::Ambient, environment)))
}

/// Whether a word of a command is `pip`, `pip3`, `pip3.12` or a path to one.
pub fn is_pip(word: impl AsRef<Path>) -> bool {
    let name = word.as_ref().file_name().unwrap_or_default().to_string_lossy();
    let version = name.trim_end_matches(".exe").strip_prefix("pip");
    version.is_some_and(|it| it.chars().all(|c| c.is_ascii_digit() || c == '.'))
}

/// The versions of torch in a `uv.lock`. Parsing all of it would slow each call of uv.
pub fn locked_torch(lock: &str) -> Vec<&str> {
    let pairs = lock.lines().zip(lock.lines().skip(1));
    pairs
        .filter(|(name, _)| *name == r#"name = "torch""#)
        .filter_map(|(_, next)| next.strip_prefix("version = \"")?.strip_suffix('"'))
        .collect()
}

/// The venv or conda environment that `program` is in.
pub fn environment_of(program: &Path) -> Option<PathBuf> {
    let folder = std::path::absolute(program.parent()?).ok()?;
    Some(prefix_above(&folder).to_owned()).filter(|prefix| is_separate(prefix))
}

pub fn interpreter(environment: &Path) -> PathBuf {
    let is_venv = environment.join("pyvenv.cfg").exists();
    environment.join(if cfg!(unix) {
        "bin/python"
    } else if is_venv {
        r"Scripts\python.exe"
    } else {
        "python.exe"
    })
}

/// The normalised names and the versions of what is installed in a folder of packages.
pub fn packages(site: &Path) -> Vec<(String, String)> {
    let read = |(record, _): (String, PathBuf)| {
        let (name, rest) = record
            .strip_suffix(".dist-info")
            .or(record.strip_suffix(".egg-info"))?
            .split_once('-')?;
        Some((
            name.to_ascii_lowercase().replace(['_', '.'], "-"),
            rest.split('-').next()?.to_owned(),
        ))
    };
    crate::files::entries(site).unwrap_or_default().into_iter().filter_map(read).collect()
}

fn on_path(env: &Env) -> Option<PathBuf> {
    let python = env.programs("python3").chain(env.programs("python")).next()?;
    // A venv's Python is a link to the one that made it.
    environment_of(&python)
        .or_else(|| Some(prefix_above(dunce::canonicalize(&python).ok()?.parent()?).to_owned()))
}

/// On Windows, a Python that is no venv's lies in the prefix itself.
fn prefix_above(programs: &Path) -> &Path {
    let is_inner = programs.ends_with("bin") || programs.ends_with("Scripts");
    programs.parent().filter(|_| is_inner).unwrap_or(programs)
}

pub fn is_separate(prefix: &Path) -> bool {
    prefix.join("pyvenv.cfg").is_file() || prefix.join("conda-meta").is_dir()
}

/// The prefixes that an environment's Python imports from, in its order. `home` is the user's.
pub fn import_prefixes(environment: &Path, home: Option<&Path>) -> Vec<PathBuf> {
    let user = home.filter(|_| !is_separate(environment)).map(|home| home.join(".local"));
    // pip installs into /usr/local for a distribution's Python.
    let local = (environment == Path::new("/usr")).then(|| environment.join("local"));
    [user, local, Some(environment.to_owned())].into_iter().flatten().collect()
}

/// The folders that hold the packages of a venv, a conda prefix or a system prefix such as `/usr`.
pub fn site_packages(environment: &Path) -> Vec<PathBuf> {
    let mut pythons: Vec<PathBuf> = if cfg!(windows) {
        vec![environment.join("Lib")]
    } else {
        // Links are second names, as conda's `python3.1` is for `python3.12`.
        let entries = std::fs::read_dir(environment.join("lib")).into_iter().flatten().flatten();
        entries
            .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"python"))
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
            .map(|entry| entry.path())
            .collect()
    };
    // An environment has one Python, but may keep the folder of an earlier one.
    if pythons.len() > 1 && is_separate(environment) {
        let rank = |folder: &PathBuf| {
            let name = folder.file_name().unwrap_or_default().to_owned();
            (environment.join("bin").join(&name).exists(), name.len(), name)
        };
        pythons = Vec::from_iter(pythons.into_iter().max_by_key(rank));
    }
    let mut folders: Vec<PathBuf> = pythons
        .iter()
        .flat_map(|python| ["site-packages", "dist-packages"].map(|name| python.join(name)))
        .filter(|folder| folder.is_dir())
        .collect();
    folders.sort();
    folders
}

/// With those of the Python that a venv was made from, if it sees them. Its own come first.
pub fn visible_packages(environment: &Path) -> Vec<PathBuf> {
    let settings =
        files::read_small_text(&environment.join("pyvenv.cfg")).ok().flatten().unwrap_or_default();
    let value = |key: &str| {
        settings
            .lines()
            .filter_map(|it| it.split_once('='))
            .find(|(name, _)| name.trim() == key)
            .map(|(_, it)| it.trim())
    };
    let programs = value("home")
        .filter(|_| {
            value("include-system-site-packages").is_some_and(|it| it.eq_ignore_ascii_case("true"))
        })
        .map(Path::new);
    let base = programs.and_then(|it| if cfg!(windows) { Some(it) } else { it.parent() });
    // Debian's Python has pip's packages below /usr/local.
    let bases = base.into_iter().flat_map(|it| [it.to_owned(), it.join("local")]);
    let own = site_packages(environment);
    let is_same_python = |site: &PathBuf| {
        own.iter().any(|it| it.parent().map(Path::file_name) == site.parent().map(Path::file_name))
    };
    let inherited: Vec<_> =
        bases.flat_map(|it| site_packages(&it)).filter(is_same_python).collect();
    [own, inherited].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pip_is_known_by_its_whole_name() {
        assert!(["pip", "pip3.12", "/a/bin/pip3", "pip.exe"].into_iter().all(is_pip));
        assert!(!["pipeline.sh", "pip/run", "zip"].into_iter().any(is_pip));
    }

    #[test]
    fn a_lock_is_read_with_either_line_ending() {
        let lock = "[[package]]\nname = \"torch\"\nversion = \"2.8.0\"\n[[package]]\nname = \"torchvision\"\nversion = \"0.23\"\n";
        assert_eq!(locked_torch(lock), ["2.8.0"]);
        assert_eq!(locked_torch(&lock.replace('\n', "\r\n")), ["2.8.0"]);
    }

    #[test]
    #[cfg(unix)]
    fn the_packages_of_an_earlier_python_do_not_count() {
        let folder = tempfile::tempdir().unwrap();
        let venv = folder.path();
        for file in
            ["pyvenv.cfg", "lib/python3.9/site-packages/a", "lib/python3.12/site-packages/a"]
        {
            testkit::write(&venv.join(file), "");
        }
        assert_eq!(site_packages(venv), [venv.join("lib/python3.12/site-packages")]);
        testkit::write(&venv.join("bin/python3.9"), "");
        assert_eq!(site_packages(venv), [venv.join("lib/python3.9/site-packages")]);
    }
}
