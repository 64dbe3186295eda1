//! Makes build tools compile again what another toolkit compiled.
//!
//! The home records which toolkit a source tree was last used with. When that changes, the tree's
//! compiled files are back-dated, so that any tool which compares times remakes them. Those that it
//! leaves get their time back when their toolkit returns. No file's contents change.

use std::collections::BTreeMap;
use std::fs::{DirEntry, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Result, anyhow};
use log::debug;
use serde::{Deserialize, Serialize};

use crate::env::Env;
use crate::files;
use crate::home::{Home, cache};
use crate::host::build_folder;
use crate::model::Hint;
use crate::project::PIN_FILE;
use crate::toolkit::release_of_folder;

const YEAR: u64 = 365 * 24 * 60 * 60;
/// How far a file is back-dated. Zip files can hold no time before 1980.
const BACK: Duration = Duration::from_secs(40 * YEAR);
/// A file from before 2021 is back-dated already, or came from elsewhere.
const OLDEST: Duration = Duration::from_secs(51 * YEAR);
const MOST_FILES: usize = 5_000_000;

const BUILD_FILES: &str = "Makefile makefile GNUmakefile build.ninja CMakeLists.txt meson.build \
    setup.py pyproject.toml Cargo.toml xmake.lua SConstruct";
const COMPILED: &str = "o obj a lib lo la so dll exe pyd ptx cubin fatbin optixir gch pch";

/// What compiled code depends on, beyond its sources.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    /// The toolkit's name, for messages.
    pub name: String,
    /// With no link in it.
    pub prefix: PathBuf,
    /// False if only a path to its nvcc led to it.
    pub is_selected: bool,
    /// The toolkit whose work pip, uv or cargo has kept under a key that leaves it out. `None` leaves the last one in force.
    pub cached: Option<String>,
    pub architectures: String,
    /// `None` leaves the last one in force.
    pub framework: Option<String>,
}

/// Which parts of a [`Stamp`] matter to a file.
#[derive(Clone, Copy)]
enum Kind {
    /// Below a folder of CMake or Meson, which keeps its own architectures.
    Configured,
    Plain,
    /// In cargo's folder, where only what build scripts made matters.
    Cargo,
    /// In one of setuptools' folders.
    Python,
}

impl Stamp {
    fn key(&self, kind: Kind) -> String {
        let Self { prefix, architectures, framework, .. } = self;
        let text = match kind {
            Kind::Configured => prefix.display().to_string(),
            Kind::Plain | Kind::Cargo => format!("{} {architectures}", prefix.display()),
            Kind::Python => format!(
                "{} {architectures} {}",
                prefix.display(),
                framework.as_deref().unwrap_or_default()
            ),
        };
        cache::key(text.as_bytes())
    }

    pub(super) fn key_for_plain_files(&self) -> String {
        self.key(Kind::Plain)
    }

    /// Differs whenever a Python package has to be built again.
    pub fn wheel_key(&self) -> String {
        self.key(Kind::Python)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub root: PathBuf,
    pub stamp: Stamp,
}

/// For each back-dated file: the key and the name of the stamp that it was made under, and its real time.
type BackDated = BTreeMap<PathBuf, (String, String, SystemTime)>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Build,
    /// A prompt, or a command that may not build at all. It yields to one that is still running.
    Visit,
}

/// A change of toolkit, and the files that it has made out of date.
pub struct Switch {
    pub from: Stamp,
    pub outdated: Vec<PathBuf>,
}

/// A folder whose compiled files belong together.
#[derive(Debug, PartialEq, Eq)]
pub struct SourceTree {
    pub root: PathBuf,
    /// False for a folder that shows no sign of a project, whose subfolders are left alone.
    pub is_project: bool,
}

impl SourceTree {
    /// The project or clone that `folder` lies in, else its build folder, else itself.
    pub fn around(env: &Env, folder: &Path) -> Self {
        let user = env.path(if cfg!(windows) { "USERPROFILE" } else { "HOME" }).unwrap_or_default();
        let own: Vec<&Path> = folder
            .ancestors()
            .take_while(|it| !user.starts_with(it) && it.parent().is_some())
            .collect();
        let find = |is_root: &dyn Fn(&Path) -> bool| own.iter().copied().find(|it| is_root(it));
        let root = find(&|it| it.join(PIN_FILE).exists() || it.join(".git").is_dir())
            .or_else(|| find(&build_folder::is_configured))
            .or_else(|| find(&|it| it == folder && has_build_file(it)))
            .filter(|root| !files::owner::is_public(root));
        Self { root: root.unwrap_or(folder).to_owned(), is_project: root.is_some() }
    }

    /// A folder that holds only build outputs.
    pub fn at(root: &Path) -> Self {
        Self { root: root.to_owned(), is_project: true }
    }

    pub fn record(&self, home: &Home) -> Option<Record> {
        read_json(&self.record_file(home))
    }

    /// Makes `stamp` the tree's. Until this process and its children end, a visit leaves it so.
    pub fn enter(&self, home: &Home, stamp: &Stamp, purpose: Purpose) -> Result<Option<Switch>> {
        let file = self.record_file(home);
        let last = self.record(home).map(|record| record.stamp);
        let framework = stamp.framework.clone().or_else(|| last.as_ref()?.framework.clone());
        let cached = stamp.cached.clone().or_else(|| last.as_ref()?.cached.clone());
        let stamp = Stamp { cached, framework, ..stamp.clone() };
        let mut switch = None;
        if last.as_ref() != Some(&stamp) {
            if purpose == Purpose::Visit && files::is_held(&file.with_extension("use")) {
                debug!("{} is in use with another toolkit", self.root.display());
                return Ok(None);
            }
            if let Some(from) = last.filter(|last| last.wheel_key() != stamp.wheel_key()) {
                let outdated = self.switch(home, &from, &stamp)?;
                debug!(
                    "{} files in {} are out of date: they were made with CUDA {}",
                    outdated.len(),
                    self.root.display(),
                    from.name
                );
                switch = Some(Switch { from, outdated });
            }
            remember(home, &file, &Record { root: self.root.clone(), stamp });
        }
        files::hold(&file.with_extension("use"));
        Ok(switch)
    }

    /// Back-dates every compiled file for good.
    pub fn outdate(&self) -> Result<()> {
        self.visit_compiled(|path, _, time| back_date(path, time))
    }

    /// A compiled file that would be out of date under `stamp`, and the toolkit that made it.
    pub fn stale_file(&self, home: &Home, stamp: &Stamp) -> Option<(PathBuf, String)> {
        let last = self.record(home)?.stamp;
        let mut found = None;
        if last.prefix != stamp.prefix {
            let visit = |path: &Path, kind, _| {
                if !matches!(kind, Kind::Configured) {
                    found.get_or_insert_with(|| path.to_owned());
                }
                Ok(())
            };
            self.visit_compiled(visit).ok()?;
        }
        Some((found?, last.name))
    }

    /// The toolkit that made `file`, if it is still as that one left it.
    pub fn outdated_by(&self, home: &Home, file: &Path) -> Option<String> {
        let time = modified(file).filter(|time| !is_recent(*time))?;
        let (_, name, real) = self.back_dated(home).remove(&dunce::canonicalize(file).ok()?)?;
        (real - BACK == time).then_some(name)
    }

    fn switch(&self, home: &Home, from: &Stamp, to: &Stamp) -> Result<Vec<PathBuf>> {
        let (mut back_dated, mut outdated) = (self.back_dated(home), Vec::new());
        self.visit_compiled(|path, kind, time| {
            if from.key(kind) != to.key(kind) {
                back_date(path, time)?;
                back_dated.insert(path.to_owned(), (from.key(kind), from.name.clone(), time));
                outdated.push(path.to_owned());
            }
            Ok(())
        })?;
        let returning = [Kind::Configured, Kind::Plain, Kind::Python].map(|kind| to.key(kind));
        back_dated.retain(|path, (key, _, real)| {
            let is_unchanged = modified(path) == Some(*real - BACK);
            is_unchanged && !(returning.contains(key) && files::set_modified(path, *real).is_ok())
        });
        back_dated.retain(|path, _| path.to_str().is_some());
        remember(home, &self.record_file(home).with_extension("dates"), &back_dated);
        Ok(outdated)
    }

    /// Calls `visit` for each recent compiled file. It follows no link.
    fn visit_compiled(
        &self,
        mut visit: impl FnMut(&Path, Kind, SystemTime) -> Result<()>,
    ) -> Result<()> {
        let is_clone = self.root.join(".git").exists();
        let mut folders = vec![(self.root.clone(), Kind::Plain)];
        let mut count = 0;
        while let Some((folder, outer)) = folders.pop() {
            let entries: Vec<DirEntry> =
                std::fs::read_dir(&folder).into_iter().flatten().flatten().collect();
            count += entries.len();
            if count > MOST_FILES {
                return Err(anyhow!(
                    "{} has more than {MOST_FILES} files, so its compiled ones cannot be found",
                    self.root.display()
                )
                .hint("give the folder that you build in a .cuda-version of its own"));
            }
            let has = |name: &str| entries.iter().any(|entry| entry.file_name() == name);
            let is_installed = has("pyvenv.cfg")
                || has("conda-meta")
                || has("nvvm") && release_of_folder(&folder).is_some();
            // A pin above many clones does not make them one project.
            if folder != self.root && (is_installed || !is_clone && has(".git")) {
                continue;
            }
            let name = folder.file_name().unwrap_or_default().to_string_lossy();
            let kind = match outer {
                _ if has(".rustc_info.json") => Kind::Cargo,
                Kind::Cargo if name == "out" => Kind::Plain,
                Kind::Cargo if name == "deps" || name == "incremental" => continue,
                _ if name.starts_with("temp.") || name.starts_with("lib.") => Kind::Python,
                Kind::Plain if build_folder::MARKS.into_iter().any(has) => Kind::Configured,
                _ => outer,
            };
            for entry in &entries {
                let (Ok(file_type), name) = (entry.file_type(), entry.file_name()) else {
                    continue;
                };
                let name = name.to_string_lossy();
                let is_hidden = name.starts_with('.') && name != ".build" || name == "node_modules";
                if file_type.is_dir() && self.is_project && !is_hidden {
                    folders.push((entry.path(), kind));
                } else if file_type.is_file()
                    && is_compiled(entry, &name, kind)
                    && let Some(time) = modified(&entry.path()).filter(|time| is_recent(*time))
                {
                    visit(&entry.path(), kind, time)?;
                }
            }
        }
        Ok(())
    }

    fn back_dated(&self, home: &Home) -> BackDated {
        read_json(&self.record_file(home).with_extension("dates")).unwrap_or_default()
    }

    fn record_file(&self, home: &Home) -> PathBuf {
        home.builds().join(cache::key(self.root.as_os_str().as_encoded_bytes()))
    }
}

pub fn records(home: &Home) -> Vec<Record> {
    let entries = files::entries(&home.builds()).unwrap_or_default();
    let records = entries.iter().filter_map(|(_, file)| Some((file, read_json::<Record>(file)?)));
    records
        .filter(|(file, record)| SourceTree::at(&record.root).record_file(home) == **file)
        .map(|(_, record)| record)
        .collect()
}

/// Removes the records of the trees that `is_unwanted` picks.
pub fn forget(home: &Home, is_unwanted: impl Fn(&Path) -> bool) -> Result<()> {
    for record in records(home).iter().filter(|record| is_unwanted(&record.root)) {
        let file = SourceTree::at(&record.root).record_file(home);
        for extension in ["dates", "use", ""] {
            files::remove_file(&file.with_extension(extension))?;
        }
    }
    files::remove_if_empty(&home.builds());
    Ok(())
}

pub fn has_build_file(folder: &Path) -> bool {
    BUILD_FILES.split(' ').any(|name| folder.join(name).exists())
}

fn is_compiled(entry: &DirEntry, name: &str, kind: Kind) -> bool {
    // Cargo runs a build script again if the copy of what it printed is older than the script.
    if matches!(kind, Kind::Cargo) {
        return name == "output" || name == "stdout";
    }
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_elf = || {
        let mut start = [0; 4];
        File::open(entry.path()).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && start == *b"\x7fELF"
    };
    COMPILED.split(' ').any(|it| it == extension)
        || cfg!(unix) && files::is_program(&entry.path()) && is_elf()
}

/// A file that this user cannot write is none that a build here would replace.
fn back_date(path: &Path, time: SystemTime) -> Result<()> {
    match files::set_modified(path, time - BACK) {
        Err(error) if File::options().append(true).open(path).is_ok() => Err(anyhow!(error)
            .context("a file that another toolkit compiled cannot be marked out of date")
            .hint("clean the build")),
        _ => Ok(()),
    }
}

fn is_recent(time: SystemTime) -> bool {
    time >= SystemTime::UNIX_EPOCH + OLDEST
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().ok()?.modified().ok()
}

fn read_json<T: serde::de::DeserializeOwned>(file: &Path) -> Option<T> {
    serde_json::from_slice(&files::read_bytes(file).ok()??).ok()
}

/// A home that cannot be written must not stop builds.
fn remember(home: &Home, file: &Path, value: &impl Serialize) {
    let outcome =
        serde_json::to_vec(value).map_err(Into::into).and_then(|json| home.remember(file, &json));
    if let Err(error) = outcome {
        debug!("cannot keep track of this folder's toolkit: {error:#}");
    }
}
