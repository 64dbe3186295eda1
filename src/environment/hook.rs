//! The shell hook: at each prompt, takes back what it did at the last one and applies what holds now.

use std::ffi::OsStr;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::changes::UndoLog;
use super::{Changes, Entry, conflicts, project_of};
use crate::context::Context;
use crate::env::{Env, variables};
use crate::home::{Home, programs};
use crate::model::hint;
use crate::model::text::sanitized;
use crate::select::Selection;
use crate::shell::CUDA_COMPILER;

/// What one prompt has to do.
pub struct Prompt {
    pub changes: Changes,
    /// Why no toolkit is in force, unless the last prompt has said so already.
    pub news: Option<String>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct State {
    applied: UndoLog,
    /// `VIRTUAL_ENV` and `CONDA_PREFIX`.
    pythons: Vec<String>,
    /// What was applied when one of those was activated. Its scripts saved the variables then, and
    /// deactivating brings them back, perhaps long after the project was left.
    saved: Vec<UndoLog>,
    problem: Option<String>,
}

/// Deeper nesting of Python environments than this is not followed.
const MOST_SAVED: usize = 4;

/// `warnings` gives those so far. Like an error, each is shown at one prompt only.
pub fn prompt(env: &Env, warnings: impl FnOnce() -> Vec<String>) -> Result<Prompt> {
    let mut changes = Changes::to(env);
    let last = take_back(&mut changes)?;
    let (after, problem) = match apply(env, changes.clone()) {
        Ok(after) => (after, None),
        Err(error) => {
            // Builds should stop here as the shims do, and not find some other toolkit.
            let mut bare = changes.clone();
            bare.take_back_choices()?;
            let conflicts = conflicts::with(&bare, None);
            conflicts::resolve(&mut bare, conflicts);
            (bare, Some(hint::render(&error.context("no CUDA toolkit is in force here"))))
        }
    };
    let lines: Vec<String> = warnings().iter().map(|line| sanitized(line)).chain(problem).collect();
    let problem = Some(lines.join("\n")).filter(|text| !text.is_empty());
    let names = changes.iter().chain(after.iter()).map(|(name, _)| name);
    let applied = UndoLog::of(names.map(|name| (name, changes.exact(name), after.exact(name))));
    let news = problem.clone().filter(|_| problem != last.problem);
    let (state, mut changes) = (State { applied, problem, ..last }, after);
    if state != State::default() {
        changes.set(variables::HOOK_STATE, serde_json::to_string(&state)?);
    }
    changes.drop_needless();
    Ok(Prompt { changes, news })
}

/// Restores the variables that the hook changed.
pub(super) fn undo(changes: &mut Changes) -> Result<()> {
    take_back(changes).map(drop)
}

fn take_back(changes: &mut Changes) -> Result<State> {
    let mut state: State = changes.parsed(variables::HOOK_STATE);
    changes.remove(variables::HOOK_STATE);
    let pythons: Vec<String> = ["VIRTUAL_ENV", "CONDA_PREFIX"]
        .into_iter()
        .filter_map(|name| changes.get(name).map(OsStr::to_string_lossy).map(Into::into))
        .collect();
    for deactivated in state.pythons.iter().filter(|python| !pythons.contains(python)) {
        state.applied.forget_values_from(deactivated);
    }
    state.applied.undo(changes)?;
    if pythons != state.pythons {
        state.saved.iter().try_for_each(|record| record.undo(changes))?;
        let is_activation = pythons.iter().any(|python| !state.pythons.contains(python));
        if pythons.is_empty() {
            state.saved.clear();
        } else if is_activation
            && !state.applied.is_empty()
            && !state.saved.contains(&state.applied)
        {
            state.saved.insert(0, state.applied.clone());
            state.saved.truncate(MOST_SAVED);
        }
        state.pythons = pythons;
    }
    Ok(state)
}

/// Never installs: changing folders must not start a download.
fn apply(env: &Env, mut changes: Changes) -> Result<Changes> {
    let context = &Context::load_known(env, Home::locate(env)?)?;
    let Some(selection) = Selection::here(env, &context.home, &context.settings, None)? else {
        return Ok(changes);
    };
    match (&selection.toolkit(&context.home)?, project_of(context, &selection).is_some()) {
        (Some(toolkit), true) => {
            changes = Entry { context, toolkit, selection: Some(&selection), program: None }
                .after(changes)?;
            changes.set(variables::ENTERED, "hook");
            super::prepare(context, &changes, &[])?;
        }
        // Half of another toolkit would make a mixture.
        (Some(_), false) if has_chosen_a_toolkit(&changes) => {}
        (Some(toolkit), false) => {
            for name in ["CUDA_HOME", "CUDA_PATH"] {
                changes.set(name, &toolkit.prefix);
            }
            if changes.get(CUDA_COMPILER).is_none() {
                changes.set(CUDA_COMPILER, toolkit.program("nvcc"));
            }
        }
        (None, true) => changes = super::leave(changes, &selection)?,
        (None, false) => {}
    }
    Ok(changes)
}

/// Whether the user, or a module, has named a toolkit or put one in front of the shims.
fn has_chosen_a_toolkit(changes: &Changes) -> bool {
    let env = changes.result();
    let mut compilers = env.programs("nvcc");
    ["CUDA_HOME", "CUDA_PATH"].iter().any(|name| env.has(name))
        || compilers
            .next()
            .is_some_and(|first| !programs::is_shim(&first) && !first.starts_with("/usr/bin"))
}
