//! Edits to a snapshot of the variables.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::env::{Env, key, split, variables};
use crate::model::Hint;

/// Variables to set or remove, and the snapshot that they apply to.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    before: Env,
    /// By key: the name as it was spelled, and the new value.
    changed: BTreeMap<String, (String, Option<OsString>)>,
    /// The earlier values of variables in which cudaup's choice would look like the user's.
    chosen: BTreeMap<String, Option<OsString>>,
    /// Set once they make a toolkit's whole environment.
    pub(super) stamp: Option<super::outputs::Stamp>,
}

impl Changes {
    /// No changes yet.
    pub fn to(env: &Env) -> Self {
        Self { before: env.clone(), ..Self::default() }
    }

    /// The value with the changes so far. An empty one counts as unset.
    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.exact(name).filter(|value| !value.is_empty())
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.changed.insert(key(name), (name.into(), Some(value.into())));
    }

    pub fn remove(&mut self, name: &str) {
        if self.original(name).is_some() {
            self.changed.insert(key(name), (name.into(), None));
        } else {
            self.changed.remove(&key(name));
        }
    }

    /// Puts `folder` first on a search path, and nowhere else on it.
    pub fn prepend(&mut self, name: &str, folder: PathBuf) -> Result<()> {
        let mut entries = self.entries(name);
        entries.retain(|entry| *entry != folder);
        entries.insert(0, folder);
        self.set_entries(name, entries)
    }

    /// Puts `folder` on PATH behind the toolkit's own folders and the guards, and before the machine's.
    pub fn append_before_tools(&mut self, folder: &std::path::Path) -> Result<()> {
        let mut entries = self.entries("PATH");
        entries.retain(|entry| entry != folder);
        let guards = entries.iter().position(|it| crate::home::cache::is_guards_folder(it));
        entries.insert((guards.unwrap_or(0) + 1).min(entries.len()), folder.into());
        self.set_entries("PATH", entries)
    }

    /// Every variable that is set or, with `None`, removed. It may have had that value already.
    pub fn iter(&self) -> impl Iterator<Item = (&str, Option<&OsStr>)> {
        self.changed.values().map(|(name, value)| (name.as_str(), value.as_deref()))
    }

    /// The variables with the changes so far.
    pub fn result(&self) -> Env {
        self.before.clone().changed(self.iter())
    }

    pub fn apply_to(&self, command: &mut std::process::Command) {
        for (name, value) in self.iter() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
    }

    /// What a variable would be without cudaup's choice for it.
    pub fn users_value(&self, name: &str) -> Result<Option<OsString>> {
        let mut earlier = self.clone();
        earlier.take_back_choices()?;
        Ok(earlier.get(name).map(OsStr::to_owned))
    }

    /// Forgets the changes that leave a variable as it is.
    pub(super) fn drop_needless(&mut self) {
        self.changed.retain(|key, (_, value)| self.before.exact(key) != value.as_deref());
    }

    /// The value in the snapshot.
    pub(super) fn original(&self, name: &str) -> Option<&OsStr> {
        self.before.exact(name)
    }

    /// Like `get`, but tells an empty value from none.
    pub(super) fn exact(&self, name: &str) -> Option<&OsStr> {
        self.changed
            .get(&key(name))
            .map_or_else(|| self.original(name), |(_, value)| value.as_deref())
    }

    pub(super) fn put(&mut self, name: &str, value: Option<impl Into<OsString>>) {
        match value {
            Some(value) => self.set(name, value),
            None => self.remove(name),
        }
    }

    pub(super) fn entries(&self, name: &str) -> Vec<PathBuf> {
        split(self.get(name))
    }

    pub(super) fn set_entries(&mut self, name: &str, entries: Vec<PathBuf>) -> Result<()> {
        let joined = std::env::join_paths(entries)
            .with_context(|| format!("cannot put the toolkit on {name}"))
            .hint("keep toolkits and Python environments in folders without that character")?;
        self.put(name, Some(joined).filter(|joined| !joined.is_empty()));
        Ok(())
    }

    /// Sets a variable that users also set, so that the next run can put theirs back.
    pub(super) fn choose(&mut self, name: &str, value: impl Into<OsString>) {
        self.note_choice(name);
        self.set(name, value);
    }

    /// Makes the coming changes to `name` a choice.
    pub(super) fn note_choice(&mut self, name: &str) {
        let was = self.exact(name).map(OsStr::to_owned);
        self.chosen.entry(name.into()).or_insert(was);
    }

    pub(super) fn record_choices(&mut self) -> Result<()> {
        let chosen = std::mem::take(&mut self.chosen);
        let edits =
            chosen.iter().map(|(name, was)| (name.as_str(), was.as_deref(), self.exact(name)));
        let record = UndoLog::of(edits);
        if !record.is_empty() {
            self.set(variables::CHOSEN, serde_json::to_string(&record)?);
        }
        Ok(())
    }

    pub(super) fn take_back_choices(&mut self) -> Result<()> {
        let record: UndoLog = self.parsed(variables::CHOSEN);
        self.remove(variables::CHOSEN);
        record.undo(self)
    }

    /// One of cudaup's own records. A damaged one counts as empty.
    pub(super) fn parsed<T: serde::de::DeserializeOwned + Default>(&self, name: &str) -> T {
        let json = self.get(name).map(OsStr::as_encoded_bytes);
        json.and_then(|json| serde_json::from_slice(json).ok()).unwrap_or_default()
    }
}

/// The variables that are lists of folders, and may hold a toolkit's.
pub(super) const SEARCH_PATHS: &[&str] = &[
    "PATH",
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
    "LD_LIBRARY_PATH",
    "LD_RUN_PATH",
    "PKG_CONFIG_PATH",
    "CMAKE_PREFIX_PATH",
    "CMAKE_INCLUDE_PATH",
    "CMAKE_LIBRARY_PATH",
    "INCLUDE",
    "LIB",
];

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
