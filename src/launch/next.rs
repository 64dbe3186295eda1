//! Where no toolkit of cudaup's applies, a shim hands over to the next program of its name.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow};

use crate::environment::Changes;
use crate::home::{programs, variables};
use crate::model::Hint;
use crate::select::{self, Selection};

/// `selection` is `system`, or there is none.
pub(super) fn command(tool: &str, selection: Option<&Selection>) -> Result<Command> {
    let next = on_path(tool).ok_or_else(|| match selection {
        Some(selection) => anyhow!(
            "`system` is selected ({}), but there is no other {tool} on PATH",
            selection.origin
        )
        .hint("put the system toolkit's bin folder on PATH, or select a release such as 12.9"),
        None => select::nothing_selected(),
    })?;
    let mut command = Command::new(&next);
    if let Some(selection) = selection {
        Changes::from_process().leave(selection)?.apply_to(&mut command);
    }
    let handed_to = variables::paths(variables::HANDED_TO).into_iter().chain([next]);
    command.env(variables::HANDED_TO, std::env::join_paths(handed_to)?);
    Ok(command)
}

/// The first program called `tool` on PATH that is not one of cudaup's.
pub fn on_path(tool: &str) -> Option<PathBuf> {
    // A wrapper, such as ccache posing as nvcc, may lead back to the shim. A tool may also run itself.
    const MOST_VISITS: usize = 3;
    let (running, handed_to) = (programs::running().ok(), variables::paths(variables::HANDED_TO));
    let is_running = |path: &Path| {
        running.as_ref().is_some_and(|it| same_file::is_same_file(path, it).unwrap_or(false))
    };
    programs::on_path(tool).find(|path| {
        !is_running(path)
            && !programs::is_shim(path)
            && !programs::is_of_installed_toolkit(path)
            && handed_to.iter().filter(|visited| *visited == path).count() < MOST_VISITS
    })
}
