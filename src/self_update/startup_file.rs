//! The one line in each shell's start-up file that puts `<home>/bin` first on PATH.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::env::Env;
use crate::files;
use crate::model::Hint;
use crate::shell::Shell;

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
    pub fn all(env: &Env, bin: &Path) -> Result<Vec<Self>> {
        let user = std::env::home_dir().context("this user has no home folder");
        let user = user.hint("set HOME, or pass --no-modify-path")?;
        let bin = bin
            .to_str()
            .filter(|text| !text.contains([':', '\n', '\r']))
            .with_context(|| format!("{} cannot go on PATH by a line in a profile", bin.display()))
            .hint("set CUDAUP_HOME to a Unicode path with no colon or line break")?;
        let mut all = Vec::new();
        for shell in Shell::all() {
            for (path, line) in shell.startup_lines(env, &user, bin)? {
                all.push(Self { path: std::path::absolute(path)?, line });
            }
        }
        Ok(all)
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
