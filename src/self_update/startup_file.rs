//! The one line in each shell's start-up file that puts `<home>/bin` first on PATH.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::environment::CUDA_COMPILER;
use crate::environment::shell::Shell;
use crate::files;
use crate::home::variables;
use crate::model::Hint;

/// A start-up file, which need not exist, and the line that belongs in it.
pub struct StartupFile {
    pub path: PathBuf,
    pub line: String,
}

/// A line that was added, and what else it takes to get the file back as it was.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Edit {
    pub path: PathBuf,
    pub line: String,
    created_file: bool,
    ended_last_line: bool,
}

impl StartupFile {
    /// `.profile`, the files that other shells have, and the login shell's. The line goes at the
    /// end of the file read last, so that it wins over an earlier `/usr/local/cuda/bin`.
    pub fn all(bin: &Path) -> Result<Vec<Self>> {
        let user = std::env::home_dir().context("this user has no home folder");
        let user = user.hint("set HOME, or pass --no-modify-path")?;
        let login = variables::path("SHELL").unwrap_or_default();
        let zsh = variables::path("ZDOTDIR").unwrap_or_else(|| user.clone());
        let config = variables::path("XDG_CONFIG_HOME").unwrap_or_else(|| user.join(".config"));
        let candidates = [
            (user.join(".profile"), Shell::Sh, true),
            // Creating one of these two would hide `.profile` from bash.
            (user.join(".bash_profile"), Shell::Bash, false),
            (user.join(".bash_login"), Shell::Bash, false),
            (user.join(".bashrc"), Shell::Bash, login.ends_with("bash")),
            (zsh.join(".zshrc"), Shell::Zsh, login.ends_with("zsh")),
            (config.join("fish/config.fish"), Shell::Fish, login.ends_with("fish")),
        ];
        candidates
            .into_iter()
            .filter(|(path, _, is_needed)| *is_needed || path.exists())
            .map(|(path, shell, _)| {
                Ok(Self { path: std::path::absolute(path)?, line: line(shell, bin)? })
            })
            .collect()
    }

    /// `None` if the line is there.
    pub(super) fn plan_edit(&self) -> Result<Option<Edit>> {
        let before = files::read_bytes(&self.path)?;
        let text = before.as_deref().unwrap_or_default();
        if text.split(|&byte| byte == b'\n').any(|line| line == self.line.as_bytes()) {
            return Ok(None);
        }
        ensure_writable(&self.path)?;
        Ok(Some(Edit {
            path: self.path.clone(),
            line: self.line.clone(),
            created_file: self.path.symlink_metadata().is_err(),
            ended_last_line: !text.is_empty() && !text.ends_with(b"\n"),
        }))
    }
}

impl Edit {
    pub fn apply(&self) -> Result<()> {
        fs_err::create_dir_all(self.path.parent().context("a file has a folder")?)?;
        let mut file = fs_err::File::options().append(true).create(true).open(&self.path)?;
        Ok(file.write_all(self.appended().as_bytes())?)
    }

    pub fn undo(&self) -> Result<()> {
        let Some(text) = files::read_bytes(&self.path)? else { return Ok(()) };
        let rest: Vec<u8> = text
            .strip_suffix(self.appended().as_bytes())
            .unwrap_or(&text)
            .split_inclusive(|&byte| byte == b'\n')
            .filter(|line| line.trim_ascii_end() != self.line.as_bytes())
            .flatten()
            .copied()
            .collect();
        if rest == text {
            return Ok(());
        }
        ensure_writable(&self.path)?;
        if rest.is_empty() && self.created_file {
            return Ok(files::remove_file(&self.path)?);
        }
        files::replace_through_link(&self.path, &rest)
    }

    fn appended(&self) -> String {
        format!("{}{}\n", if self.ended_last_line { "\n" } else { "" }, self.line)
    }
}

/// Root could write to it anyway, and anybody could rename another file over it.
fn ensure_writable(path: &Path) -> Result<()> {
    let is_read_only = path.metadata().is_ok_and(|metadata| metadata.permissions().readonly());
    ensure!(!is_read_only, "{} is read-only", path.display());
    Ok(())
}

fn line(shell: Shell, bin: &Path) -> Result<String> {
    let bin = bin
        .to_str()
        .filter(|text| !text.contains([':', '\n', '\r']))
        .with_context(|| format!("{} cannot go on PATH by a line in a profile", bin.display()))
        .hint("set CUDAUP_HOME to a Unicode path with no colon or line break")?;
    let bin = String::from_utf8(shell.quote(bin.as_ref())?)?;
    let code = match shell {
        Shell::Fish => format!(r#"if test "$PATH[1]" != {bin}; set -gx PATH {bin} $PATH; end"#),
        _ => format!(r#"case "$PATH" in {bin}:*) ;; *) export PATH={bin}:"$PATH" ;; esac"#),
    };
    // Otherwise CMake prefers a distribution's nvcc beside g++ to the shim.
    let for_cmake = match shell {
        Shell::Fish => format!("set -q {CUDA_COMPILER}; or set -gx {CUDA_COMPILER} nvcc"),
        _ => format!(r#"export {CUDA_COMPILER}="${{{CUDA_COMPILER}:-nvcc}}""#),
    };
    Ok(format!("{code}; {for_cmake} # added by cudaup"))
}
