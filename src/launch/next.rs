//! Where no toolkit of cudaup's applies, a shim hands over to the next program of its name.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, anyhow};

use crate::env::{Env, variables};
use crate::environment::{self, Changes};
use crate::files;
use crate::home::programs;
use crate::model::Hint;
use crate::select::{self, Selection};
use crate::toolkit::prefix_in_a_home;

/// `selection` is `system`, or there is none.
pub(super) fn command(env: &Env, tool: &str, selection: Option<&Selection>) -> Result<Command> {
    let next = on_path(env, tool).ok_or_else(|| match selection {
        Some(selection) => anyhow!(
            "`system` is selected ({}), but there is no other {tool} on PATH",
            selection.origin
        )
        .hint("put the system toolkit's bin folder on PATH, or select a release such as 12.9"),
        None => select::nothing_selected(),
    })?;
    let mut command = Command::new(&next);
    if let Some(selection) = selection {
        environment::leave(Changes::to(env), selection)?.apply_to(&mut command);
    }
    log::debug!("handing over to {}", next.display());
    note_visit(env, next, &mut command)?;
    Ok(command)
}

/// Lets a later shim see that `program` has led back to it.
pub(super) fn note_visit(env: &Env, program: PathBuf, command: &mut Command) -> Result<()> {
    let handed_to = env.paths(variables::HANDED_TO).into_iter().chain([program]);
    command.env(variables::HANDED_TO, std::env::join_paths(handed_to)?);
    Ok(())
}

/// The machine's own make, say. Builds nest far deeper than compilers do.
pub(super) fn build_tool(env: &Env, tool: &str) -> Result<PathBuf> {
    let next = first_unvisited(env, tool, 24).ok_or_else(|| anyhow!("there is no {tool} on PATH"));
    next.hint("install it, or activate the environment that has it")
}

/// The first program called `tool` on PATH that is not one of cudaup's.
pub fn on_path(env: &Env, tool: &str) -> Option<PathBuf> {
    // A wrapper, such as ccache posing as nvcc, may lead back to the shim. A tool may also run itself.
    first_unvisited(env, tool, 3)
}

fn first_unvisited(env: &Env, tool: &str, most_visits: usize) -> Option<PathBuf> {
    let handed_to = env.paths(variables::HANDED_TO);
    env.programs(tool).find(|path| {
        !files::is_same(path, env.program())
            && !programs::is_shim(path)
            && !dunce::canonicalize(path).is_ok_and(|real| prefix_in_a_home(&real).is_some())
            && handed_to.iter().filter(|visited| *visited == path).count() < most_visits
    })
}
