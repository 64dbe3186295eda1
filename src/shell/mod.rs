//! Every shell's syntax: variables, the hook, the line for a start-up file, and the steps of a cure.
//! Users' text stays text in all of them.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, ensure};

use crate::env::Env;
use crate::model::Hint;
use crate::model::text::{excerpt, listed};

/// Declares the files. Each lists its shells in `SHELLS`.
macro_rules! files {
    ($($file:ident)*) => {
        $(mod $file;)*
        const ALL: &[&[Shell]] = &[$($file::SHELLS),*];
    };
}

files! {
    posix
    fish
    powershell
    cmd
    tcsh
}

/// Without it, CMake prefers an nvcc that lies beside the C or C++ compiler to the one on PATH.
pub const CUDA_COMPILER: &str = "CUDACXX";

/// Every field has to be given, so no shell gets another's code by default.
#[derive(Clone, Copy)]
pub struct Shell {
    /// The first is the usual one.
    names: &'static [&'static str],
    /// An expression for exactly this text.
    quote: fn(&OsStr) -> Result<Vec<u8>>,
    /// A line, with its ending, that sets or, with `None`, removes a variable.
    assign: fn(&str, Option<&OsStr>) -> Result<Vec<u8>>,
    /// Makes a script of such lines.
    finish: fn(Vec<u8>) -> Vec<u8>,
    /// Code that fails.
    pub failure: &'static str,
    pub hook: Option<Hook>,
    startup: Option<Startup>,
    /// `None` for a shell in which cures are not given.
    step: Option<fn(&Step) -> String>,
}

#[derive(Clone, Copy)]
pub struct Hook {
    /// The start-up file, and the line in it that turns the hook on.
    pub setup: [&'static str; 2],
    /// Goes before the quoted path of `cuda-env`, which the code follows.
    assignment: &'static str,
    code: &'static str,
    /// Around a quoted message, for a shell that discards what a program writes to stderr during a prompt.
    pub show: Option<[&'static str; 2]>,
}

#[derive(Clone, Copy)]
struct Startup {
    /// Its files, from the user's home folder and whether it is the login shell. Each comes with
    /// whether to create it.
    files: fn(&Env, &Path, bool) -> Vec<(PathBuf, bool)>,
    /// Puts a quoted folder first on PATH, and sets [`CUDA_COMPILER`] unless it is set.
    line: fn(&str) -> String,
}

/// One step of a cure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// A program and its arguments.
    Run(Vec<String>),
    /// The same, in another folder.
    RunIn(PathBuf, Vec<String>),
    /// Gives this shell the selected toolkit's environment.
    Enter,
    Set(&'static str, OsString),
    /// Sets a variable to the selected prefix and this ending, which is cudaup's own text.
    SetInPrefix(&'static str, &'static str),
    /// Adds to a variable, after the separator: the first text, the selected prefix, and the second.
    AppendInPrefix(&'static str, char, &'static str, String),
    PutFirstOnPath(PathBuf),
    Unset(&'static str),
    Rename(PathBuf, PathBuf),
}

impl Step {
    pub fn put(name: &'static str, value: Option<OsString>) -> Self {
        value.map_or(Self::Unset(name), |value| Self::Set(name, value))
    }

    /// The words after `cudaup`, and the folder for them if that is another.
    pub fn as_cudaups(&self) -> Option<(&[String], Option<&Path>)> {
        let (words, folder) = match self {
            Self::Run(words) => (words, None),
            Self::RunIn(folder, words) => (words, Some(folder.as_path())),
            _ => return None,
        };
        (words.first()? == "cudaup").then(|| (&words[1..], folder))
    }

    pub fn is_pinning(&self) -> bool {
        self.as_cudaups().is_some_and(|(words, _)| words[0] == "pin")
    }

    /// A command whose words have no spaces in them.
    pub fn run(line: &str) -> Self {
        Self::Run(line.split(' ').map(str::to_owned).collect())
    }
}

impl Shell {
    pub fn all() -> impl Iterator<Item = Self> {
        ALL.iter().copied().flatten().copied()
    }

    /// The shell of scripts on this system, whoever runs them.
    pub fn usual(env: &Env) -> Self {
        if cfg!(windows) && !env.has("MSYSTEM") { powershell::SHELLS[0] } else { posix::SHELLS[0] }
    }

    /// The shell in which to give the user commands, and whether that is their own.
    pub fn for_cures(env: &Env) -> (Self, bool) {
        match login_name(env).map(|name| name.parse::<Self>()) {
            Some(Ok(shell)) if shell.step.is_some() => (shell, true),
            other => (Self::usual(env), other.is_none()),
        }
    }

    pub fn name(&self) -> &'static str {
        self.names[0]
    }

    pub fn quote(&self, text: &OsStr) -> Result<Vec<u8>> {
        (self.quote)(text)
    }

    /// Code that sets or, with `None`, removes each variable.
    pub fn script<'a>(
        &self,
        variables: impl Iterator<Item = (&'a str, Option<&'a OsStr>)>,
    ) -> Result<Vec<u8>> {
        let mut script = Vec::new();
        for (name, value) in variables {
            let is_name = name.starts_with(|first: char| !first.is_ascii_digit())
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            ensure!(is_name, "`{}` cannot name a variable", excerpt(name));
            let line = (self.assign)(name, value).with_context(|| format!("cannot set {name}"));
            script.extend(line.hint("use `cuda-env COMMAND`, which needs no shell")?);
        }
        Ok((self.finish)(script))
    }

    /// Code for a start-up file, which makes the shell call `cuda_env` before each prompt.
    pub fn hook_script(&self, cuda_env: &Path) -> Result<Vec<u8>> {
        let others = || listed(Self::all().filter(|it| it.hook.is_some()).map(|it| it.name()));
        let hook = self.hook.ok_or_else(|| {
            anyhow!("that shell cannot run code before each prompt")
                .hint(format!("use one of {}, or put `cuda-env` before a command", others()))
        })?;
        // Git may have given the scripts Windows line endings.
        let code = hook.code.replace('\r', "");
        Ok([hook.assignment.as_bytes(), &self.quote(cuda_env.as_ref())?, b";\n", code.as_bytes()]
            .concat())
    }

    /// Its start-up files that exist or are needed, each with the line that puts `bin` first on PATH.
    pub fn startup_lines(
        &self,
        env: &Env,
        user: &Path,
        bin: &str,
    ) -> Result<Vec<(PathBuf, String)>> {
        let Some(Startup { files, line }) = self.startup else { return Ok(Vec::new()) };
        let is_login = login_name(env).is_some_and(|name| self.names.contains(&&*name));
        let line = line(&String::from_utf8(self.quote(bin.as_ref())?)?) + " # added by cudaup";
        let files = files(env, user, is_login)
            .into_iter()
            .filter(|(path, is_needed)| *is_needed || path.exists());
        Ok(files.map(|(path, _)| (path, line.clone())).collect())
    }

    /// For a shell that [`Self::usual`] or [`Self::for_cures`] gave.
    pub fn render(&self, step: &Step) -> String {
        self.step.expect("cures are given only in shells that have them")(step)
    }
}

impl FromStr for Shell {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::all()
            .find(|shell| shell.names.iter().any(|known| known.eq_ignore_ascii_case(name)))
            .with_context(|| format!("the shells are {}", listed(Self::all().map(|it| it.name()))))
    }
}

fn login_name(env: &Env) -> Option<String> {
    Some(env.path("SHELL")?.file_stem()?.to_string_lossy().into_owned())
}

pub fn unicode(text: &OsStr) -> Result<&str> {
    text.to_str().with_context(|| format!("{} is not valid Unicode", text.display()))
}

/// `text` between single quotes, with the bytes that `escape` knows replaced.
fn single_quoted(text: &OsStr, escape: fn(u8) -> Option<&'static [u8]>) -> Vec<u8> {
    let inner = text
        .as_encoded_bytes()
        .iter()
        .flat_map(|byte| escape(*byte).unwrap_or(std::slice::from_ref(byte)));
    b"'".iter().chain(inner).chain(b"'").copied().collect()
}

/// Words of a cure, each quoted only if it has to be.
fn words(quote: fn(&OsStr) -> Result<Vec<u8>>, words: &[impl AsRef<OsStr>]) -> String {
    let word = |text: &OsStr| {
        let text = text.to_string_lossy();
        if !text.is_empty()
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./@:+".contains(c))
        {
            return text.into_owned();
        }
        String::from_utf8_lossy(&quote(OsStr::new(&*text)).unwrap_or_default()).into_owned()
    };
    words.iter().map(|it| word(it.as_ref())).collect::<Vec<_>>().join(" ")
}
