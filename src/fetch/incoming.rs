//! An artifact's bytes, hashed as they are read.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, ensure};

use super::spool::read_at;
use super::transfer::Arriving;
use super::{MAX_DOWNLOAD, Progress};
use crate::files;
use crate::model::checksum::Hasher;
use crate::model::{Artifact, Checksum, Hint};

const BUFFER: usize = 256 << 10;

#[derive(Debug, thiserror::Error)]
#[error("{file} has the checksum {found}, but should have {expected}")]
pub struct WrongChecksum {
    file: String,
    expected: Checksum,
    found: Checksum,
    /// Whether it came over the network, where a second try may go better.
    pub downloaded: bool,
}

/// Reads block until the bytes they ask for have arrived.
pub struct Incoming {
    artifact: Artifact,
    origin: Origin,
    position: u64,
    /// Has taken in everything before `hashed`.
    hasher: Hasher,
    hashed: u64,
}

enum Origin {
    File { file: fs_err::File, size: u64, progress: Arc<Progress> },
    Network(Arriving),
}

impl Incoming {
    pub(super) fn from_file(
        artifact: &Artifact,
        file: fs_err::File,
        progress: &Arc<Progress>,
    ) -> Result<Self> {
        let size = file.metadata()?.len();
        ensure!(
            size <= MAX_DOWNLOAD,
            "{} is larger than the limit of {} GiB",
            file.path().display(),
            MAX_DOWNLOAD >> 30
        );
        progress.expected.fetch_add(size, Relaxed);
        Ok(Self::new(artifact, Origin::File { file, size, progress: progress.clone() }))
    }

    pub(super) fn from_spool(artifact: &Artifact, arriving: Arriving) -> Self {
        Self::new(artifact, Origin::Network(arriving))
    }

    fn new(artifact: &Artifact, origin: Origin) -> Self {
        Self {
            artifact: artifact.clone(),
            origin,
            position: 0,
            hasher: artifact.checksum.hasher(),
            hashed: 0,
        }
    }

    pub fn artifact(&self) -> &Artifact {
        &self.artifact
    }

    /// Waits for the server to say, if the manifest does not.
    pub fn size(&self) -> io::Result<u64> {
        match &self.origin {
            Origin::File { size, .. } => Ok(*size),
            Origin::Network(arriving) => arriving.size(),
        }
    }

    /// Waits for the rest, and checks the whole against the manifest. A bad download is thrown away.
    pub fn verify(&mut self) -> Result<()> {
        let found = match (self.hash_up_to(u64::MAX), &self.origin) {
            (Ok(()), _) => self.hasher.clone().finish(),
            (Err(error), Origin::Network(arriving)) => {
                return Err(arriving.failure().unwrap_or_else(|| error.into()));
            }
            (Err(error), Origin::File { .. }) => return Err(error.into()),
        };
        if self.artifact.accepts(&found) {
            return Ok(());
        }
        self.discard()?;
        let (file, downloaded) = match &self.origin {
            Origin::File { file, .. } => (file.path().display().to_string(), false),
            Origin::Network(_) => (self.artifact.file_name().to_owned(), true),
        };
        Err(WrongChecksum { file, expected: self.artifact.checksum.clone(), found, downloaded }.into())
            .hint("nothing was installed from it; if it comes from a mirror, `cudaup mirror` replaces a damaged copy")
    }

    /// Removes the spool, once its contents are safe elsewhere or known to be bad.
    pub fn discard(&self) -> io::Result<()> {
        match &self.origin {
            Origin::File { .. } => Ok(()),
            Origin::Network(arriving) => files::remove_file(arriving.spool_path()),
        }
    }

    /// Reads at `offset`, and hashes whatever of that comes next in line.
    fn read_at(&mut self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let count = match &self.origin {
            Origin::File { file, .. } => read_at(file, buffer, offset)?,
            Origin::Network(arriving) => arriving.read_at(buffer, offset)?,
        };
        let known = self.hashed.checked_sub(offset).and_then(|known| usize::try_from(known).ok());
        if let Some(new) = known.and_then(|known| buffer[..count].get(known..)) {
            self.hasher.update(new);
            self.hashed += new.len() as u64;
            if let Origin::File { progress, .. } = &self.origin {
                progress.received.fetch_add(new.len() as u64, Relaxed);
            }
        }
        Ok(count)
    }

    /// Hashes what a reader has skipped before `offset`.
    fn hash_up_to(&mut self, offset: u64) -> io::Result<()> {
        let mut buffer = vec![0; BUFFER];
        while self.hashed < offset && self.read_at(&mut buffer, self.hashed)? > 0 {}
        Ok(())
    }
}

impl Read for Incoming {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // A short skip is caught up at once. After a jump to an archive's far end the reader will be back.
        if (1..1 << 20).contains(&self.position.saturating_sub(self.hashed)) {
            self.hash_up_to(self.position)?;
        }
        let count = self.read_at(buffer, self.position)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Incoming {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
            SeekFrom::End(step) => self.size()?.checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

pub fn checksum_of_file(path: &Path, mut hasher: Hasher) -> io::Result<Checksum> {
    let (mut file, mut buffer) = (fs_err::File::open(path)?, vec![0; BUFFER]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hasher.finish()),
            count => hasher.update(&buffer[..count]),
        }
    }
}
