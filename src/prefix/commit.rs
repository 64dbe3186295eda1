//! Changes a prefix on disk so that, whenever the process dies, the receipt tells the truth.
//!
//! A new prefix is built elsewhere and published by one rename. In an existing one the order is:
//! write the new file list, add files, replace the receipt, remove files, remove the old list. So a
//! list that the receipt does not name marks unfinished work, and [`Prefix::recover`] undoes or ends it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::file_list::{FileList, FileRecord};
use super::placer::{Placer, has_symlinks};
use super::tree::{Node, Tree};
use super::{Damage, Sharing};
use crate::home::programs;
use crate::model::{Hint, InnerPath};
use crate::store::CheckDepth;
use crate::toolkit::Receipt;
use crate::toolkit::receipt::RECORDS;
use crate::{files, resources};

/// A prefix's folder. The caller of any method that changes it holds its lock.
pub struct Prefix {
    root: PathBuf,
}

impl Prefix {
    pub fn at(root: &Path) -> Self {
        Self { root: root.to_owned() }
    }

    pub fn file_list(&self, receipt: &Receipt) -> Result<FileList> {
        FileList::load(&self.records().join(&receipt.file_list))
            .hint("run `cudaup verify --repair`")
    }

    /// The bytes in the toolkit's own files.
    pub fn size(&self) -> Option<u64> {
        let receipt = Receipt::load(&self.root).ok()??;
        receipt.size.or_else(|| Some(self.file_list(&receipt).ok()?.size()))
    }

    /// Lets `tree` link to this prefix's files. `scratch` is a folder where `tree` will be.
    pub fn lend_to(&self, tree: &mut Tree, scratch: &Path) -> Result<()> {
        if let Some(receipt) = Receipt::load(&self.root)?.filter(|_| self.root.to_str().is_some())
            && has_symlinks(scratch)?
        {
            tree.borrow_from(&self.root, &self.file_list(&receipt)?);
        }
        Ok(())
    }

    /// The files that are not as the list has them. It takes no lock, so a file that a change under
    /// way accounts for does not count.
    pub fn damage(&self, depth: CheckDepth) -> Result<Vec<(InnerPath, Damage)>> {
        const LOOKS: usize = 6;
        let mut found: Vec<(InnerPath, Damage)> = Vec::new();
        let mut has_read_all = false;
        for _ in 0..LOOKS {
            let Some(receipt) = Receipt::load(&self.root)? else { return Ok(Vec::new()) };
            let Ok(mut list) = self.file_list(&receipt) else {
                found =
                    vec![(format!("{RECORDS}/{}", receipt.file_list).parse()?, Damage::Changed)];
                has_read_all = false;
                continue;
            };
            if has_read_all {
                list.0.retain(|path, _| found.binary_search_by(|(it, _)| it.cmp(path)).is_ok());
            }
            (found, has_read_all) = (list.damage(&self.root, depth), true);
            for other in
                self.leftovers(Some(&receipt))?.iter().filter_map(|path| FileList::load(path).ok())
            {
                found.retain(|(path, _)| {
                    other.0.get(path).is_none_or(|it| it.damage(&self.root, path, depth).is_some())
                });
            }
            if found.is_empty() {
                break;
            }
        }
        Ok(found)
    }

    /// Makes the prefix hold `tree`, also renewing the `damaged` paths. `staged` is a path on the
    /// same file system.
    pub fn commit(
        &self,
        receipt: &mut Receipt,
        tree: Tree,
        damaged: &[InnerPath],
        staged: &Path,
        sharing: Sharing,
    ) -> Result<()> {
        let placer = Placer::new(sharing);
        if self.root.exists() {
            return self
                .update(receipt, tree, damaged, &placer)
                .inspect_err(|_| drop(self.recover()));
        }
        let staged = Self::at(staged);
        staged.discard_staged()?;
        if staged.root.symlink_metadata().is_ok() {
            files::set_aside(&staged.root)?;
        }
        let publish = || -> Result<()> {
            staged.update(receipt, tree, &[], &placer)?;
            fs_err::create_dir_all(self.root.parent().unwrap_or(&self.root))?;
            Ok(files::rename(&staged.root, &self.root)?)
        };
        publish().inspect_err(|_| drop(staged.discard_staged()))
    }

    /// Removes a prefix that was never published, and in which files may be half written.
    pub fn discard_staged(&self) -> Result<()> {
        if self.root.is_symlink() {
            return Ok(());
        }
        files::remove_file(&Receipt::path(&self.root))?;
        self.undo_leftovers(None, |_, _| true)
    }

    /// Removes the toolkit. Returns whether the folder stays, for files that the user put there.
    pub fn remove(&self) -> Result<bool> {
        files::remove_file(&Receipt::path(&self.root))?;
        self.recover()?;
        Ok(self.root.exists())
    }

    /// Whether a process died while changing it, or is changing it now.
    pub fn is_unfinished(&self) -> Result<bool> {
        let leftovers = self.leftovers(None)?.len();
        Ok(if Receipt::path(&self.root).exists() {
            leftovers > 1
        } else {
            leftovers > 0
                || files::entries(&self.root)?.iter().all(|(name, _)| name == RECORDS)
                    && files::entries(&self.records())?.is_empty()
        })
    }

    /// Removes every file that only an abandoned list has, and then that list.
    pub fn recover(&self) -> Result<()> {
        let receipt = Receipt::load(&self.root)?;
        self.undo_leftovers(receipt.as_ref(), |path, record| self.is_ours(path, record))
    }

    fn undo_leftovers(
        &self,
        receipt: Option<&Receipt>,
        is_ours: impl Fn(&InnerPath, &FileRecord) -> bool + Sync,
    ) -> Result<()> {
        let leftovers = self.leftovers(receipt)?;
        // A list is written before its files, so a list that was cut short has none.
        let is_list = |path: &&PathBuf| path.extension().is_some_and(|it| it == "json");
        let lists: Vec<FileList> =
            leftovers.iter().filter(is_list).filter_map(|path| FileList::load(path).ok()).collect();
        if !lists.is_empty() {
            let current =
                receipt.map(|receipt| self.file_list(receipt)).transpose()?.unwrap_or_default();
            let paths = lists
                .iter()
                .flat_map(|list| list.0.keys())
                .filter(|path| !current.0.contains_key(*path));
            self.remove_files(&paths.collect(), |path| {
                lists.iter().filter_map(|list| list.0.get(path)).any(|record| is_ours(path, record))
            })?;
        }
        for path in leftovers {
            // On Windows this may be a replaced program that is still running; a later run gets it.
            let _ = std::fs::remove_file(path);
        }
        if receipt.is_none() {
            files::remove_if_empty(&self.records());
            files::remove_if_empty(&self.root);
        }
        Ok(())
    }

    /// cudaup's files among the records, less the receipt and the list that `receipt` names.
    fn leftovers(&self, receipt: Option<&Receipt>) -> Result<Vec<PathBuf>> {
        // Format 1 has also had these two as temporary names.
        let is_ours = |name: &str| {
            FileList::is_name_of_one(name)
                || files::is_temporary(name)
                || ["replacement", "symlink-probe"].contains(&name)
        };
        let mut entries = files::entries(&self.records())?;
        entries.retain(|(name, _)| is_ours(name) && receipt.is_none_or(|it| *name != it.file_list));
        Ok(entries.into_iter().map(|(_, path)| path).collect())
    }

    /// Whether nothing of the user's is lost if what is at `path` goes.
    fn is_ours(&self, path: &InnerPath, record: &FileRecord) -> bool {
        let place = path.below(&self.root);
        record.is_on_disk(&self.root, path)
            || files::is_empty_file(&place)
            || is_launcher(path, &place)
    }

    fn update(
        &self,
        receipt: &mut Receipt,
        mut tree: Tree,
        damaged: &[InnerPath],
        placer: &Placer,
    ) -> Result<()> {
        let is_new = !self.root.exists();
        fs_err::create_dir_all(self.records())?;
        if !has_symlinks(&self.records())? {
            tree.flatten_links()?;
        }
        // Without the old list, files that are already right are recognised by their contents.
        let old = Receipt::load(&self.root)?
            .and_then(|old| self.file_list(&old).ok())
            .unwrap_or_default();
        let mut work: Vec<_> = tree.iter().collect();
        if !is_new {
            let damaged: BTreeSet<&InnerPath> = damaged.iter().collect();
            work.retain(|(path, node)| {
                damaged.contains(path) || !self.is_current(path, node, &old, placer)
            });
            self.clear_the_way(&work, &old)?;
        }

        receipt.file_list = FileList::write(&tree, &self.records())?;
        receipt.size = Some(tree.size());
        if is_new {
            placer.create_all(&work, &self.root)?;
        } else {
            // Each goes in by a rename, so none is ever half made. Those in use come last, once all
            // that they may lead to is there.
            work.sort_by_key(|(path, _)| old.0.contains_key(*path));
            let beside = files::temporary_name(&self.records())?;
            for (path, node) in work {
                placer.create(node, path, &beside)?;
                fs_err::create_dir_all(self.root.join(path.folder()))?;
                files::rename_over_program(&beside, &path.below(&self.root), &self.records())?;
                // Renaming one name of a file onto another does nothing.
                files::remove_file(&beside)?;
            }
        }
        files::replace_via(
            &self.records(),
            &Receipt::path(&self.root),
            &serde_json::to_vec(receipt)?,
        )?;
        self.recover()
    }

    /// Whether `node` was there before, and can stay as it is.
    fn is_current(&self, path: &InnerPath, node: &Node, old: &FileList, placer: &Placer) -> bool {
        let record = FileRecord::of(node);
        let needs_a_copy = || {
            matches!(node, Node::Stored { blob, .. } if placer.is_shared_too_widely(blob, path, &path.below(&self.root)))
                && record.is_on_disk(&self.root, path)
        };
        old.0.get(path) == Some(&record) && !needs_a_copy()
    }

    /// Sets aside whatever of the user's is in the way of `work`.
    fn clear_the_way(&self, work: &[(&InnerPath, &Node)], old: &FileList) -> Result<()> {
        for folder in work.iter().flat_map(|(path, _)| path.folders()).collect::<BTreeSet<_>>() {
            let place = self.root.join(folder);
            if place.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
                files::set_aside(&place)?;
            }
        }
        for (path, node) in work {
            let place = path.below(&self.root);
            let is_old =
                || old.0.get(*path).is_some_and(|record| record.is_on_disk(&self.root, path));
            if place.symlink_metadata().is_ok()
                && !self.is_ours(path, &FileRecord::of(node))
                && !is_old()
            {
                files::set_aside(&place)?;
            }
        }
        Ok(())
    }

    /// Deletes those of `paths` that are cudaup's, and sets the others aside.
    fn remove_files(
        &self,
        paths: &BTreeSet<&InnerPath>,
        is_ours: impl Fn(&InnerPath) -> bool + Sync,
    ) -> Result<()> {
        let folders: BTreeSet<&str> = paths.iter().flat_map(|path| path.folders()).collect();
        // Where the user has put a link in a folder's place, what lies behind it is not cudaup's.
        let foreign: Vec<&str> =
            folders.iter().copied().filter(|folder| self.root.join(folder).is_symlink()).collect();
        let is_inside =
            |path: &str| !foreign.iter().any(|folder| Path::new(path).starts_with(folder));
        resources::try_map(
            resources::cores(),
            paths.iter().filter(|path| is_inside(path)),
            |path| {
                let place = path.below(&self.root);
                match place.symlink_metadata() {
                    Ok(found) if found.is_dir() => Ok(()),
                    Ok(_) if !is_ours(path) => files::set_aside(&place),
                    _ => files::remove_file(&place),
                }
            },
        )?;
        for folder in folders.into_iter().rev().filter(|folder| is_inside(folder)) {
            files::remove_if_empty(&self.root.join(folder));
        }
        Ok(())
    }

    fn records(&self) -> PathBuf {
        self.root.join(RECORDS)
    }
}

/// An update that was cut short leaves a launcher that no list describes.
fn is_launcher(path: &InnerPath, place: &Path) -> bool {
    matches!(&**path, "bin/nvcc" | "bin/nvcc.exe")
        && !place.is_symlink()
        && programs::is_cudaups(place)
}
