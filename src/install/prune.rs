//! Frees the store entries and unfinished downloads that no toolkit uses.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use super::Installer;
use crate::fetch::is_partial_file;
use crate::home::lock::Access;
use crate::home::{Receipt, Settings, Toolkit};
use crate::project::Project;
use crate::{files, store};

/// A store entry or an unfinished download that no toolkit uses.
pub struct Prunable {
    pub path: PathBuf,
    pub bytes: u64,
}

pub struct Pruning {
    pub unused: Vec<Prunable>,
    /// Each of the user's toolkits, with the pins (or the default) that ask for it.
    pub toolkits: Vec<(Toolkit, Vec<String>)>,
}

impl Installer<'_> {
    pub fn prune(&self, settings: &Settings, dry_run: bool) -> Result<Pruning> {
        if !self.home.exists() {
            return Ok(Pruning { unused: Vec::new(), toolkits: Vec::new() });
        }
        let _store = (!dry_run).then(|| self.lock_store(Access::Exclusive)).transpose()?;
        let used = self.used_artifacts()?;
        let mut unused = Vec::new();
        for (name, path) in files::entries(&self.home.store())?
            .into_iter()
            .filter(|(name, _)| is_checksum(name) && !used.contains(name))
        {
            let ours = store::files_of(&path)?;
            if ours.is_empty() {
                continue;
            }
            let bytes = ours.iter().filter_map(|file| Some(file.metadata().ok()?.len())).sum();
            unused.push(Prunable { path, bytes });
            if !dry_run {
                store::evict(self.home, &name)?;
            }
        }
        for (_, path) in files::entries(&self.home.downloads())?
            .into_iter()
            .filter(|(name, path)| is_checksum(name) && is_partial_file(path))
        {
            let bytes = files::size_on_disk(&path)?;
            if !dry_run {
                files::remove_file(&path)?;
            }
            unused.push(Prunable { path, bytes });
        }
        if !dry_run {
            self.sweep()?;
        }
        Ok(Pruning { unused, toolkits: self.wanted_by(settings)? })
    }

    fn wanted_by(&self, settings: &Settings) -> Result<Vec<(Toolkit, Vec<String>)>> {
        let mut wanted = Vec::new();
        if let Some(request) = settings.default_toolkit() {
            wanted.push((self.home.find(&request, None).ok().flatten(), "the default".to_owned()));
        }
        for folder in Project::registered(self.home)? {
            // Until `install` has run, a lock that an edit has made stale still stands for its toolkit.
            let toolkit = || {
                let project = Project::open(self.home, &folder).ok()?;
                let (request, variant) = project.wants(project.lockfile().ok()?.as_ref()).ok()?;
                self.home.find(&request, variant.as_deref()).ok()?
            };
            wanted.push((toolkit(), folder.display().to_string()));
        }
        let with_users = |toolkit: Toolkit| {
            let wanted_by = wanted
                .iter()
                .filter(|(wanted, _)| wanted.as_ref() == Some(&toolkit))
                .map(|(_, asker)| asker.clone())
                .collect();
            (toolkit, wanted_by)
        };
        Ok(self
            .home
            .installed()?
            .into_iter()
            .filter(|toolkit| self.home.owns(toolkit))
            .map(with_users)
            .collect())
    }

    /// Of every platform's toolkits, since machines of several may share one home. One with a damaged
    /// receipt can only be removed, and does not need the store for that.
    pub fn used_artifacts(&self) -> Result<BTreeSet<String>> {
        let mut used = BTreeSet::new();
        for (_, prefix) in files::entries(&self.home.toolkits())? {
            used.extend(
                Receipt::load(&prefix)
                    .ok()
                    .flatten()
                    .into_iter()
                    .flat_map(|receipt| receipt.picks)
                    .map(|pick| pick.artifact.checksum.to_string()),
            );
        }
        Ok(used)
    }
}

pub fn is_checksum(name: &str) -> bool {
    name.parse::<crate::model::Checksum>().is_ok()
}
