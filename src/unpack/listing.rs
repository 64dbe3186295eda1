//! What an archive held. The store keeps this beside the numbered files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Digest;
use crate::model::InnerPath;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Listing {
    pub packing: Packing,
    /// In the archive's order, under the archive's own paths.
    pub entries: Vec<Entry>,
    /// The outer folders and files of an installer that were left out.
    pub skipped: BTreeSet<String>,
}

/// Decides how the paths map to a prefix.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Packing {
    #[default]
    Archive,
    Conda,
    Installer,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Entry {
    pub path: InnerPath,
    pub content: Content,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Content {
    File(Blob),
    /// A symbolic link, by the path in the archive that it leads to.
    Link(InnerPath),
}

/// One unpacked file.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Blob {
    pub number: usize,
    pub size: u64,
    /// Nanoseconds since 1970 when it was written.
    pub modified: u64,
    pub digest: Digest,
    pub executable: bool,
}

impl Entry {
    pub fn blob(&self) -> Option<&Blob> {
        if let Content::File(blob) = &self.content { Some(blob) } else { None }
    }
}

impl Blob {
    pub fn path(&self, folder: &Path) -> PathBuf {
        folder.join(self.number.to_string())
    }

    pub fn time_of(metadata: &std::fs::Metadata) -> u64 {
        let since_1970 = metadata
            .modified()
            .ok()
            .and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
        since_1970.and_then(|time| time.as_nanos().try_into().ok()).unwrap_or(0)
    }
}
