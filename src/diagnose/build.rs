//! The command of a build that `explain` has run.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::host::{build_folder, python};

#[derive(Clone, Debug, Default)]
pub struct Build {
    /// Whether it ran in the selected toolkit's environment.
    pub(super) is_entered: bool,
    /// Its `+REQUEST`, without the sign.
    pub(super) request: Option<OsString>,
    /// The options of `cuda-env`.
    options: Vec<OsString>,
    /// What follows those.
    pub(super) words: Vec<OsString>,
}

/// What has to be different when it runs again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Rerun {
    #[default]
    InEnvironment,
    WithUsrLocal,
    WithoutIsolation,
}

fn is(word: &OsStr, names: &[&str]) -> bool {
    Path::new(word).file_stem().is_some_and(|it| names.iter().any(|name| it == *name))
}

impl Build {
    pub fn of(command: &[OsString]) -> Self {
        let mut build = Self { words: command.into(), ..Self::default() };
        let Some(program) = command.first().filter(|it| is(it, &["cuda-env", "cudaup"])) else {
            return build;
        };
        build.is_entered = true;
        let mut rest = command[1..].iter().cloned().peekable();
        build.request = rest
            .next_if(|it| it.to_string_lossy().starts_with('+'))
            .map(|it| it.to_string_lossy()[1..].into());
        if is(program, &["cudaup"]) {
            build.words = [program.clone()].into_iter().chain(rest).collect();
            return build;
        }
        while let Some(option) = rest.next_if(|it| it.to_string_lossy().starts_with("--")) {
            let value = rest.next_if(|_| option == "--arch" || option == "--project");
            build.options.extend(Some(option).filter(|it| it != "--").into_iter().chain(value));
        }
        build.words = rest.collect();
        build
    }

    /// The Python environment that its program is in.
    pub(super) fn environment(&self) -> Option<PathBuf> {
        python::environment_of(self.words.first()?.as_ref())
    }

    pub(super) fn has_usr_local(&self) -> bool {
        self.options.iter().any(|it| it == "--usr-local")
    }

    /// `None` if this command cannot be changed in that way. `is_repinned` drops its `+REQUEST`.
    pub(super) fn again(&self, rerun: Rerun, is_repinned: bool) -> Option<Vec<OsString>> {
        let request = self
            .request
            .iter()
            .filter(|_| !is_repinned)
            .map(|it| OsString::from(format!("+{}", it.display())));
        let mut options = self.options.clone();
        let mut words = self.words.clone();
        match rerun {
            Rerun::InEnvironment => {}
            Rerun::WithUsrLocal => options.push("--usr-local".into()),
            Rerun::WithoutIsolation => {
                // `cudaup pip install` cannot reach a Python that is in no environment.
                let is_reachable = Path::new(words.first()?).components().count() == 1
                    || self.environment().is_some()
                    || is(&words[0], &["uv"]);
                let pip = words.iter().take(3).position(python::is_pip).filter(|_| is_reachable);
                let install = pip.filter(|at| {
                    words.get(at + 1).is_some_and(|it| it == "install")
                        && !is(&words[0], &["cudaup"])
                })?;
                words.splice(..=install, ["cudaup".into(), "pip".into()]);
            }
        }
        let start = if is(words.first()?, &["cudaup"]) && options.is_empty() {
            words.remove(0)
        } else {
            "cuda-env".into()
        };
        Some([start].into_iter().chain(request).chain(options).chain(words).collect())
    }

    /// The configured folders that it builds in. There is none for a command that configures.
    pub(super) fn folders(&self, working: &Path) -> Vec<PathBuf> {
        let line = self.words.join(" ".as_ref());
        let line = line.to_string_lossy();
        let words: Vec<&str> = line.split_whitespace().collect();
        if words.iter().any(|it| it.starts_with("-B") || ["setup", "--fresh"].contains(it)) {
            return Vec::new();
        }
        let named = words
            .iter()
            .map(|it| working.join(it.trim_start_matches("-C")))
            .chain([working.into()]);
        let mut folders: Vec<_> = named
            .filter(|it| build_folder::is_configured(it))
            .filter_map(|it| dunce::canonicalize(it).ok())
            .collect();
        folders.dedup();
        folders
    }
}
