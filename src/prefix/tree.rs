//! The files of a prefix, before they are on disk.

use std::collections::{BTreeMap, HashSet};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::file_list::{FileList, FileRecord};
use crate::files;
use crate::model::InnerPath;
use crate::unpack::Blob;

#[derive(Clone, Debug)]
pub enum Node {
    /// A file of the store, in the folder of its artifact.
    Stored { folder: Arc<Path>, blob: Blob },
    /// A file of the store that the shared home has in a prefix, at this path.
    Borrowed { blob: Blob, original: PathBuf },
    /// A symbolic link, by the path in the prefix that it leads to.
    Link(InnerPath),
    /// A file that cudaup writes. `amended` says why it differs from the one in the archive.
    Written { bytes: Arc<[u8]>, executable: bool, amended: Option<&'static str> },
}

#[derive(Debug, Default)]
pub struct Tree {
    nodes: BTreeMap<InnerPath, Node>,
}

impl Tree {
    pub(super) fn iter(&self) -> impl Iterator<Item = (&InnerPath, &Node)> {
        self.nodes.iter()
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &InnerPath> {
        self.nodes.keys()
    }

    pub(super) fn get(&self, path: &str) -> Option<&Node> {
        self.nodes.get(path)
    }

    /// Whether there is a file, link or folder at `path`.
    pub(super) fn has(&self, path: &str) -> bool {
        self.nodes.contains_key(path) || self.below(path).next().is_some()
    }

    /// Everything in `folder`, at any depth.
    pub(super) fn below(
        &self,
        folder: &str,
    ) -> impl Iterator<Item = (&InnerPath, &Node)> + use<'_> {
        // `0` is the character after `/`.
        let (first, end) = (format!("{folder}/"), format!("{folder}0"));
        self.nodes.range::<str, _>((Bound::Included(&*first), Bound::Excluded(&*end)))
    }

    /// The paths in `folder` that match a glob pattern, which is given from the top of the prefix.
    pub(super) fn matching(&self, folder: &str, pattern: &str) -> Vec<InnerPath> {
        self.below(folder)
            .map(|(path, _)| path)
            .filter(|path| fast_glob::glob_match(pattern, &***path))
            .cloned()
            .collect()
    }

    pub(super) fn insert(&mut self, path: InnerPath, node: Node) {
        self.nodes.insert(path, node);
    }

    pub(super) fn remove(&mut self, path: &str) -> Option<Node> {
        self.nodes.remove(path)
    }

    pub(super) fn retain(&mut self, keep: impl Fn(&InnerPath) -> bool) {
        self.nodes.retain(|path, _| keep(path));
    }

    pub(super) fn write(
        &mut self,
        path: &str,
        bytes: impl AsRef<[u8]>,
        executable: bool,
    ) -> Result<()> {
        self.insert(
            path.parse()?,
            Node::Written { bytes: bytes.as_ref().into(), executable, amended: None },
        );
        Ok(())
    }

    /// Adds a link, if `path` is free and `target` exists.
    pub(super) fn link(&mut self, path: &str, target: &str) -> Result<()> {
        if !self.has(path) && self.has(target) {
            self.insert(path.parse()?, Node::Link(target.parse()?));
        }
        Ok(())
    }

    pub(super) fn stored_path(&self, path: &str) -> Option<PathBuf> {
        match self.get(path)? {
            Node::Stored { folder, blob } => Some(blob.path(folder)),
            _ => None,
        }
    }

    /// Replaces a text file with an edited copy, if it is there and `edit` changes it.
    pub(super) fn amend(
        &mut self,
        path: &str,
        reason: &'static str,
        edit: impl FnOnce(&str) -> String,
    ) -> Result<()> {
        let (bytes, executable) = match self.get(path) {
            Some(Node::Stored { folder, blob }) => {
                (files::read_existing(&blob.path(folder))?.into(), blob.executable)
            }
            Some(Node::Written { bytes, executable, .. }) => (bytes.clone(), *executable),
            Some(Node::Link(_) | Node::Borrowed { .. }) | None => return Ok(()),
        };
        let text = String::from_utf8_lossy(&bytes);
        let edited = edit(&text);
        if edited != text {
            self.insert(
                path.parse()?,
                Node::Written {
                    bytes: edited.as_bytes().into(),
                    executable,
                    amended: Some(reason),
                },
            );
        }
        Ok(())
    }

    /// The file or folder that `path` ends at after every link, or `None` if it ends nowhere.
    pub(super) fn resolve(&self, path: &str) -> Option<String> {
        const MAX_LINKS: usize = 32;
        let mut path = path.to_owned();
        for _ in 0..MAX_LINKS {
            let mut ends = path.match_indices('/').map(|(at, _)| at).chain([path.len()]);
            let link = ends.find_map(|end| match self.get(&path[..end])? {
                Node::Link(target) => Some(format!("{target}{}", &path[end..])),
                _ => None,
            });
            match link {
                Some(followed) => path = followed,
                None => return self.has(&path).then_some(path),
            }
        }
        None
    }

    /// Links to the files that the prefix at `lender` has too, which then cost no space here.
    pub(super) fn borrow_from(&mut self, lender: &Path, list: &FileList) {
        for (path, node) in &mut self.nodes {
            if let Node::Stored { blob, .. } = *node
                && list.0.get(path) == Some(&FileRecord::of(node))
            {
                *node = Node::Borrowed { blob, original: path.below(lender) };
            }
        }
    }

    /// The bytes in its own files.
    pub(super) fn size(&self) -> u64 {
        let size = |node: &Node| match node {
            Node::Stored { blob, .. } => blob.size,
            Node::Written { bytes, .. } => bytes.len() as u64,
            Node::Link(_) | Node::Borrowed { .. } => 0,
        };
        self.nodes.values().map(size).sum()
    }

    /// Drops links that lead nowhere, and anything whose name is also that of a folder. After this
    /// no path passes through a link, so nothing can be written outside the prefix.
    pub(super) fn drop_broken_links(&mut self) {
        let folders: HashSet<&str> = self.paths().flat_map(InnerPath::folders).collect();
        let shadowed: Vec<InnerPath> =
            self.paths().filter(|&path| folders.contains(&**path)).cloned().collect();
        for path in shadowed {
            self.nodes.remove(&path);
        }
        for path in self.links() {
            if self.resolve(&path).is_none() {
                self.nodes.remove(&path);
            }
        }
    }

    /// Replaces each link with the files it leads to, for file systems that have no symbolic links.
    pub(super) fn flatten_links(&mut self) -> Result<()> {
        // A real toolkit's libraries have about a dozen names each.
        const MOST_NAMES: u64 = 32;
        let size = |node: &Node| if let Node::Stored { blob, .. } = node { blob.size } else { 0 };
        let mut room = (256 << 20) + MOST_NAMES * self.nodes.values().map(size).sum::<u64>();
        let mut copies = Vec::new();
        for link in self.links() {
            let Some(target) = self.resolve(&link) else { continue };
            for (path, _) in self.below(&target).chain(self.nodes.get_key_value(&*target)) {
                let Some(node) = self.resolve(path).and_then(|file| self.get(&file)) else {
                    continue;
                };
                ensure!(
                    copies.len() < 250_000 && size(node) <= room,
                    "its links stand for more than the limit of 250,000 files, or {MOST_NAMES} times its size"
                );
                room -= size(node);
                copies.push((format!("{link}{}", &path[target.len()..]).parse()?, node.clone()));
            }
        }
        self.nodes.retain(|_, node| !matches!(node, Node::Link(_)));
        self.nodes.extend(copies);
        Ok(())
    }

    fn links(&self) -> Vec<InnerPath> {
        self.iter()
            .filter(|(_, node)| matches!(node, Node::Link(_)))
            .map(|(path, _)| path.clone())
            .collect()
    }
}
