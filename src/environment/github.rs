//! Changes to the environment, as the files through which a step of GitHub Actions reaches later ones.

use std::fmt::Write;
use std::path::Path;

use anyhow::{Result, anyhow};

use super::Changes;
use crate::env::split;
use crate::model::Hint;
use crate::shell::unicode;

/// What to append to `GITHUB_ENV`. A step cannot remove a variable, so it is emptied instead.
pub fn variables(changes: &Changes) -> Result<String> {
    let mut text = String::new();
    for (name, value) in changes.iter().filter(|(name, _)| *name != "PATH") {
        let value = unicode(value.unwrap_or_default())?;
        // The runner takes whichever of `=` and `<<` comes first, so a value may hold either.
        if value.contains(['\r', '\n']) {
            let mut end = String::from("CUDAUP_END");
            while value.contains(&end) {
                end.push('_');
            }
            writeln!(text, "{name}<<{end}\n{value}\n{end}")?;
        } else {
            writeln!(text, "{name}={value}")?;
        }
    }
    Ok(text)
}

/// What to append to `GITHUB_PATH`. The runner puts each line in front of those before it.
pub fn path(changes: &Changes, prefix: Option<&Path>) -> Result<String> {
    let before = split(changes.original("PATH"));
    let mut text = String::new();
    for entry in changes.entries("PATH").iter().rev() {
        if !before.contains(entry) || prefix.is_some_and(|prefix| *entry == prefix.join("bin")) {
            let entry = unicode(entry.as_os_str())?;
            if entry.contains(['\r', '\n']) {
                return Err(anyhow!("GITHUB_PATH cannot hold a path with a line break")
                    .hint("set CUDAUP_HOME to another folder"));
            }
            writeln!(text, "{entry}")?;
        }
    }
    Ok(text)
}
