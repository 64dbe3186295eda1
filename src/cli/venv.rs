use std::path::{Component, Path, PathBuf};

use anyhow::{Context as _, Result};

use super::arguments::LocalPath;
use super::output::{note, say};
use crate::context::Context;
use crate::environment::binding;
use crate::model::Hint;

/// Bind a Python environment to this project, so that its Python always has the project's toolkit
#[derive(clap::Args)]
pub struct Args {
    /// A venv or conda environment [default: the active venv, else the project's .venv, else the active conda environment]
    #[arg(value_parser = LocalPath)]
    path: Option<PathBuf>,
    /// Undo the binding
    #[arg(long)]
    remove: bool,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let project =
        context.project("run `cudaup init`, which pins a toolkit and binds the environment");
    let folder = project.as_ref().map_or(context.env.working_folder()?, |it| &it.folder);
    let found = match args.path.is_none().then(|| binding::candidate(context, folder)).flatten() {
        Some((_, Err(refusal))) if !args.remove => return Err(refusal),
        found => found.map(|(path, _)| path),
    };
    let environment = args
        .path
        .clone()
        .or(found)
        .context("no Python environment is active, and the project has no .venv");
    let environment: PathBuf = std::path::absolute(
        environment
            .hint("give its path, or create one with `uv venv` or `python -m venv .venv`")?,
    )?
    .components()
    .fold(PathBuf::new(), |path, name| match name {
        // As the project's own `.venv` would be spelled.
        Component::ParentDir => {
            dunce::canonicalize(path.join(name)).unwrap_or_else(|_| path.join(name))
        }
        _ => path.join(name),
    });
    if !args.remove {
        return bind(context, &environment, &project?.folder);
    }
    let outcome =
        if binding::unbind(&context.home, &environment)? { "is no longer" } else { "was not" };
    say(format_args!("{} {outcome} bound", environment.display()));
    Ok(())
}

pub fn bind(context: &Context, environment: &Path, project: &Path) -> Result<()> {
    let other = binding::other_project(&context.home, environment, project);
    let verb =
        if binding::bind(context, environment, project)? { "now has" } else { "already has" };
    say(format_args!(
        "The Python in {} {verb} this project's toolkit, wherever it starts",
        environment.display()
    ));
    if let Some(other) = other {
        note(format_args!("it is no longer bound to {}", other.display()));
    }
    Ok(())
}
