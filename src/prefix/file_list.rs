//! The list of every file that cudaup put in a prefix. Nothing outside it is ever deleted.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::tree::{Node, Tree};
use crate::model::InnerPath;
use crate::store::CheckDepth;
use crate::unpack::{Digest, Hashing};
use crate::{files, resources};

const LIST_PREFIX: &str = "files-";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileList(pub BTreeMap<InnerPath, FileRecord>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FileRecord {
    File {
        size: u64,
        digest: Digest,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        executable: bool,
        /// Why it differs from the file in the archive.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        amended: Option<String>,
        /// The shared home's file, if this is a link to that.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        original: Option<PathBuf>,
    },
    Link(InnerPath),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Damage {
    Missing,
    Changed,
}

impl FileList {
    /// Writes the list of `tree` into `folder`, and returns its name, which follows from its contents.
    pub(super) fn write(tree: &Tree, folder: &Path) -> Result<String> {
        let write = || -> std::io::Result<String> {
            let mut file = files::temporary_file(folder)?;
            let mut hashing = Hashing::new(&mut file);
            files::write_json(&mut hashing, tree)?;
            let name = format!("{LIST_PREFIX}{}.json", hashing.digest());
            files::publish(file, &folder.join(&name))?;
            Ok(name)
        };
        write().with_context(|| format!("cannot write the list of files in {}", folder.display()))
    }

    pub(super) fn load(path: &Path) -> Result<Self> {
        serde_json::from_slice(&files::read_existing(path)?)
            .with_context(|| format!("{} is damaged", path.display()))
    }

    pub(super) fn is_name_of_one(name: &str) -> bool {
        let digest = name.strip_prefix(LIST_PREFIX).and_then(|rest| rest.strip_suffix(".json"));
        digest.is_some_and(|digest| digest.len() == 32 && digest.parse::<Digest>().is_ok())
    }

    /// The bytes in all its files.
    pub fn size(&self) -> u64 {
        self.0.values().map(FileRecord::size).sum()
    }

    pub(super) fn damage(&self, prefix: &Path, depth: CheckDepth) -> Vec<(InnerPath, Damage)> {
        let mut records: Vec<_> = self.0.iter().collect();
        // Largest first, so that no core is left alone with a huge file at the end.
        records.sort_by_key(|(_, record)| std::cmp::Reverse(record.size()));
        let mut damage = resources::filter_map(records, |(path, record)| {
            Some((path.clone(), record.damage(prefix, path, depth)?))
        });
        damage.sort_by(|a, b| a.0.cmp(&b.0));
        damage
    }
}

/// In the form of its [`FileList`].
impl Serialize for Tree {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter().map(|(path, node)| (path, FileRecord::of(node))))
    }
}

impl FileRecord {
    pub(super) fn of(node: &Node) -> Self {
        match node {
            Node::Stored { blob, .. } | Node::Borrowed { blob, .. } => Self::File {
                original: if let Node::Borrowed { original, .. } = node {
                    Some(original.clone())
                } else {
                    None
                },
                size: blob.size,
                digest: blob.digest,
                executable: blob.executable,
                amended: None,
            },
            Node::Written { bytes, executable, amended } => Self::File {
                size: bytes.len() as u64,
                digest: Digest::of(bytes),
                executable: *executable,
                amended: amended.map(str::to_owned),
                original: None,
            },
            Node::Link(target) => Self::Link(target.clone()),
        }
    }

    fn size(&self) -> u64 {
        if let Self::File { size, .. } = self { *size } else { 0 }
    }

    /// Whether what is on disk is what cudaup put there, whatever its mode is now. Reads the whole file.
    pub(super) fn is_on_disk(&self, prefix: &Path, path: &InnerPath) -> bool {
        if let Self::File { original: Some(original), .. } = self {
            return path.below(prefix).read_link().is_ok_and(|it| it == *original);
        }
        let mut any_mode = self.clone();
        if let Self::File { executable, .. } = &mut any_mode {
            *executable = false;
        }
        any_mode.damage(prefix, path, CheckDepth::Full).is_none()
    }

    pub(super) fn damage(
        &self,
        prefix: &Path,
        path: &InnerPath,
        depth: CheckDepth,
    ) -> Option<Damage> {
        let on_disk = path.below(prefix);
        let is_borrowed = matches!(self, Self::File { original: Some(_), .. });
        let Ok(metadata) =
            (if is_borrowed { on_disk.metadata() } else { on_disk.symlink_metadata() })
        else {
            return Some(Damage::Missing);
        };
        let is_intact = match self {
            Self::Link(target) => {
                on_disk.read_link().is_ok_and(|text| text == Path::new(&path.link_to(target)))
            }
            Self::File { size, digest, executable, .. } => {
                metadata.is_file()
                    && metadata.len() == *size
                    && files::has_usable_mode(&metadata, *executable)
                    && (depth == CheckDepth::Quick
                        || Digest::of_file(&on_disk).is_ok_and(|found| found == *digest))
            }
        };
        (!is_intact).then_some(Damage::Changed)
    }
}
