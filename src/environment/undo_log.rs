//! What cudaup changed, kept in a variable so that a later process can take it back.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Changes;
use super::changes::split;
use super::conflicts::SEARCH_PATHS;

/// For each variable, the value it had and the one it was given.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct UndoLog(BTreeMap<String, (Option<Value>, Option<Value>)>);

/// Readable where it is Unicode, and exact where it is not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
enum Value {
    Text(String),
    Raw(OsString),
}

impl Value {
    fn new(value: &OsStr) -> Self {
        value.to_owned().into_string().map_or_else(Self::Raw, Self::Text)
    }

    fn as_os_str(&self) -> &OsStr {
        match self {
            Self::Text(text) => text.as_ref(),
            Self::Raw(raw) => raw,
        }
    }
}

impl UndoLog {
    /// From names with their earlier and new values.
    pub fn of<'a>(
        edits: impl Iterator<Item = (&'a str, Option<&'a OsStr>, Option<&'a OsStr>)>,
    ) -> Self {
        let real = edits.filter(|(_, was, set)| was != set);
        Self(
            real.map(|(name, was, set)| (name.into(), (was.map(Value::new), set.map(Value::new))))
                .collect(),
        )
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Gives up restoring flags and roots that name `folder`, whose own scripts have withdrawn them.
    pub fn forget_values_from(&mut self, folder: &str) {
        let names_it = |value: &Option<Value>| {
            value.as_ref().is_some_and(|value| value.as_os_str().to_string_lossy().contains(folder))
        };
        self.0.retain(|name, (was, _)| SEARCH_PATHS.contains(&name.as_str()) || !names_it(was));
    }

    /// Takes the changes back, and keeps what others have changed since.
    pub fn undo(&self, changes: &mut Changes) -> Result<()> {
        for (name, (was, set)) in &self.0 {
            let (was, set) =
                (was.as_ref().map(Value::as_os_str), set.as_ref().map(Value::as_os_str));
            if changes.exact(name) == set {
                changes.put(name, was);
            } else if SEARCH_PATHS.contains(&name.as_str()) {
                undo_entries(changes, name, was, set)?;
            }
        }
        Ok(())
    }
}

fn undo_entries(
    changes: &mut Changes,
    name: &str,
    was: Option<&OsStr>,
    set: Option<&OsStr>,
) -> Result<()> {
    let (was, set, now) = (split(was), split(set), changes.entries(name));
    let mut entries = now.clone();
    entries.retain(|entry| was.contains(entry) || !set.contains(entry));
    // An entry that was taken out returns in front of the one that followed it.
    let mut place = entries.len();
    for entry in was.into_iter().rev() {
        match entries.iter().rposition(|present| *present == entry) {
            Some(position) => place = position,
            None if !set.contains(&entry) => entries.insert(place, entry),
            None => {}
        }
    }
    if entries == now { Ok(()) } else { changes.set_entries(name, entries) }
}
