//! Puts files on disk by the cheapest means that the file system has.

use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::tree::Node;
use crate::model::InnerPath;
use crate::unpack::Blob;
use crate::{files, resources};

/// Whether a prefix's files may be hard links to the store's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    WithStore,
    /// For a folder that people will strip, chown and ship.
    None,
}

/// Clones, else hard links, else copies, and remembers which means do not work.
pub(super) struct Placer {
    sharing: Sharing,
    cannot_clone: AtomicBool,
    cannot_link: AtomicBool,
}

impl Placer {
    pub fn new(sharing: Sharing) -> Self {
        Self { sharing, cannot_clone: false.into(), cannot_link: false.into() }
    }

    /// Creates `nodes`, which are in the order of their paths, and their folders below `root`.
    pub fn create_all(&self, nodes: &[(&InnerPath, &Node)], root: &Path) -> io::Result<()> {
        // A folder to a thread, since the kernel lets only one at a time add to it.
        let folders = nodes.chunk_by(|(a, _), (b, _)| a.folder() == b.folder());
        let create = |nodes: &[(&InnerPath, &Node)]| {
            fs_err::create_dir_all(root.join(nodes[0].0.folder()))?;
            nodes.iter().try_for_each(|(path, node)| self.create(node, path, &path.below(root)))
        };
        resources::try_map(resources::cores(), folders, create).map(drop)
    }

    /// Creates `node`, which belongs at `path` in a prefix, at `place`.
    pub fn create(&self, node: &Node, path: &InnerPath, place: &Path) -> io::Result<()> {
        match node {
            Node::Stored { folder, blob } => self.place(&blob.path(folder), blob, path, place),
            Node::Borrowed { original, .. } => files::symlink(&original.to_string_lossy(), place),
            Node::Link(target) => files::symlink(&path.link_to(target), place),
            Node::Written { bytes, executable, .. } => {
                files::create_read_only(place, *executable)?.write_all(bytes)
            }
        }
    }

    /// Whether the file at `place` has more names than it may.
    pub fn is_shared_too_widely(&self, blob: &Blob, path: &InnerPath, place: &Path) -> bool {
        self.most_names(blob, path)
            .is_some_and(|most| files::link_count(place).is_ok_and(|it| it > most))
    }

    /// An edit in place shows through every hard link. So a file that people may edit is linked into one
    /// prefix only, where the store notices the edit by its time. Large binaries are linked into all.
    fn most_names(&self, blob: &Blob, path: &InnerPath) -> Option<u64> {
        match self.sharing {
            Sharing::None => Some(1),
            Sharing::WithStore => {
                (blob.size < 4 << 20 || path.starts_with("include/")).then_some(2)
            }
        }
    }

    fn place(&self, from: &Path, blob: &Blob, path: &InnerPath, to: &Path) -> io::Result<()> {
        // A clone does not carry the mode over.
        let clone = || {
            reflink_copy::reflink(from, to)
                .and_then(|()| fs_err::set_permissions(to, from.metadata()?.permissions()))
        };
        if attempt(&self.cannot_clone, clone)? {
            return Ok(());
        }
        if self.sharing == Sharing::WithStore
            && attempt(&self.cannot_link, || fs_err::hard_link(from, to))?
        {
            // Asked afterwards, since another process may be linking it too.
            if !self.is_shared_too_widely(blob, path, to) {
                return Ok(());
            }
            files::remove_file(to)?;
        }
        let mut copy = files::create_read_only(to, blob.executable)?;
        io::copy(fs_err::File::open(from)?.file_mut(), copy.file_mut()).map(drop)
    }
}

/// Returns whether `means` worked. One that the file system lacks is not tried again.
fn attempt(ruled_out: &AtomicBool, means: impl FnOnce() -> io::Result<()>) -> io::Result<bool> {
    if ruled_out.load(Relaxed) {
        return Ok(false);
    }
    match means() {
        Err(error)
            if !matches!(error.kind(), ErrorKind::AlreadyExists | ErrorKind::StorageFull) =>
        {
            ruled_out.store(true, Relaxed);
            Ok(false)
        }
        outcome => outcome.map(|()| true),
    }
}

/// Tries it in `folder`. SMB shares and FAT have none, and Windows wants a privilege for them.
pub(super) fn has_symlinks(folder: &Path) -> io::Result<bool> {
    let probe = files::temporary_name(folder)?;
    Ok(files::symlink("nowhere", &probe).is_ok() && files::remove_file(&probe).is_ok())
}
