//! The project for which pip, uv or cargo is building, though it does so in a folder of its own.
//!
//! Linux shows a process's ancestors in /proc. Elsewhere there is no answer.

use std::path::{Path, PathBuf};

use crate::env::Env;
use crate::files;
use crate::host::python::is_pip;

const SIGTSTP_AND_SIGTTOU: u64 = 1 << 19 | 1 << 21;
const DEEPEST: usize = 32;
const OTHER_INSTALLERS: &[&str] = &["uv", "cargo", "pipx", "pipenv"];

struct Process {
    folder: PathBuf,
    name: String,
    parent: u32,
    session: u32,
    /// An interactive shell, above which lies whatever the user opened it from.
    has_job_control: bool,
}

impl Process {
    fn read(id: &str) -> Option<Self> {
        let folder = Path::new("/proc").join(id);
        let stat = files::read_kernel_text(&folder.join("stat"))?;
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
        let fields: Vec<&str> = rest.split(' ').collect();
        // By their numbers in proc_pid_stat(5).
        let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
        Some(Self {
            folder,
            name: name.into(),
            parent: field(4)?.try_into().ok()?,
            session: field(6)?.try_into().ok()?,
            has_job_control: (field(33)? | field(34)?) & SIGTSTP_AND_SIGTTOU == SIGTSTP_AND_SIGTTOU,
        })
    }

    /// The folder that it works for, if it is an installer.
    fn project(&self) -> Option<PathBuf> {
        let is_python = self.name.starts_with("python");
        if !is_python && !is_pip(&self.name) && !OTHER_INSTALLERS.contains(&&*self.name) {
            return None;
        }
        let line = files::read_kernel_text(&self.folder.join("cmdline"))?;
        let words: Vec<&str> = line.split('\0').collect();
        if is_python && !words.iter().take(4).any(is_pip) {
            return None;
        }
        let folder = self.folder.join("cwd").read_link().ok()?;
        let mut words = words.iter().flat_map(|word| word.splitn(2, '='));
        words.find(|word| ["--project", "--manifest-path"].contains(word));
        dunce::canonicalize(folder.join(words.next().unwrap_or_default())).ok()
    }
}

/// This process's ancestors in the same job, the nearest first.
fn ancestors() -> impl Iterator<Item = Process> {
    let parent_of = |child: &Process| {
        Process::read(&child.parent.to_string())
            .filter(|it| it.session == child.session && !it.has_job_control)
    };
    std::iter::successors(Process::read("self"), parent_of).skip(1).take(DEEPEST)
}

/// What the ancestors of a call say of it.
#[derive(Default)]
pub(super) struct Ancestry {
    /// The folders of installers, the outermost first.
    pub projects: Vec<PathBuf>,
    /// Whether it is one step of a build, whose tool has judged the others up to date already.
    pub is_in_make: bool,
}

impl Ancestry {
    pub fn of(env: &Env) -> Self {
        let mut ancestry = Self { is_in_make: env.has("MAKELEVEL"), ..Self::default() };
        for process in ancestors() {
            ancestry.is_in_make |= process.name == "ninja";
            // What `uv run` and `cargo run` start is the user's command, not a build of theirs.
            let is_building = match &*process.name {
                "uv" => !env.has("UV_RUN_RECURSION_DEPTH"),
                "cargo" => env.has("CARGO_CFG_TARGET_OS") || env.has("CARGO_CRATE_NAME"),
                _ => true,
            };
            if is_building {
                ancestry.projects.extend(process.project());
            }
        }
        ancestry.projects.reverse();
        ancestry
    }
}
