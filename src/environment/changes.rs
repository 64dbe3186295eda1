//! Edits to a snapshot of the variables.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::undo_log::UndoLog;
use crate::home::variables;
use crate::model::Hint;

/// Variables to set or remove, and the snapshot that they apply to.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    before: BTreeMap<String, OsString>,
    /// By key: the name as it was spelled, and the new value.
    changed: BTreeMap<String, (String, Option<OsString>)>,
    /// The earlier values of variables in which cudaup's choice would look like the user's.
    chosen: BTreeMap<String, Option<OsString>>,
}

impl Changes {
    /// No changes yet, to this process's variables.
    pub fn from_process() -> Self {
        let named = |(name, value): (OsString, _)| Some((name.into_string().ok()?, value));
        Self::from_snapshot(std::env::vars_os().filter_map(named))
    }

    pub fn from_snapshot(variables: impl IntoIterator<Item = (String, OsString)>) -> Self {
        let before = variables.into_iter().map(|(name, value)| (key(&name), value)).collect();
        Self { before, ..Self::default() }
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

    /// Every variable that is set or, with `None`, removed. It may have had that value already.
    pub fn iter(&self) -> impl Iterator<Item = (&str, Option<&OsStr>)> {
        self.changed.values().map(|(name, value)| (name.as_str(), value.as_deref()))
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
        self.changed.retain(|key, (_, value)| self.before.get(key) != value.as_ref());
    }

    /// The value in the snapshot.
    pub(super) fn original(&self, name: &str) -> Option<&OsStr> {
        self.before.get(&key(name)).map(OsString::as_os_str)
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

/// The entries of a search path, less empty ones, which would stand for the working folder.
pub(super) fn split(value: Option<&OsStr>) -> Vec<PathBuf> {
    let entries = value.into_iter().flat_map(std::env::split_paths);
    entries.filter(|entry| !entry.as_os_str().is_empty()).collect()
}

fn key(name: &str) -> String {
    if cfg!(windows) { name.to_ascii_uppercase() } else { name.into() }
}
