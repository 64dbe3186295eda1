//! An artifact's bytes, hashed as they are read.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, ensure};

use super::partial::read_at;
use super::transfer::DownloadReader;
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
pub struct ArtifactReader {
    artifact: Artifact,
    backing: Backing,
    position: u64,
    /// Has taken in everything before `hashed`.
    hasher: Hasher,
    hashed: u64,
}

enum Backing {
    File { file: fs_err::File, start: u64, size: u64, progress: Arc<Progress> },
    Network(DownloadReader),
}

impl ArtifactReader {
    pub(super) fn from_file(
        artifact: &Artifact,
        file: fs_err::File,
        progress: &Arc<Progress>,
    ) -> Result<Self> {
        let length = file.metadata()?.len();
        let Range { start, end } =
            artifact.part().filter(|_| artifact.size != Some(length)).unwrap_or(0..length);
        let size = end - start;
        ensure!(
            size <= MAX_DOWNLOAD,
            "{} is larger than the limit of {} GiB",
            file.path().display(),
            MAX_DOWNLOAD >> 30
        );
        progress.expected.fetch_add(size, Relaxed);
        Ok(Self::new(artifact, Backing::File { file, start, size, progress: progress.clone() }))
    }

    pub(super) fn from_download(artifact: &Artifact, download: DownloadReader) -> Self {
        Self::new(artifact, Backing::Network(download))
    }

    fn new(artifact: &Artifact, backing: Backing) -> Self {
        Self {
            artifact: artifact.clone(),
            backing,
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
        match &self.backing {
            Backing::File { size, .. } => Ok(*size),
            Backing::Network(download) => download.size(),
        }
    }

    /// Waits for the rest, and checks the whole against the manifest. A bad download is thrown away.
    pub fn verify(&mut self) -> Result<()> {
        let found = match (self.hash_up_to(u64::MAX), &self.backing) {
            (Ok(()), _) => self.hasher.clone().finish(),
            (Err(error), Backing::Network(download)) => {
                return Err(download.failure().unwrap_or_else(|| error.into()));
            }
            (Err(error), Backing::File { .. }) => return Err(error.into()),
        };
        if self.artifact.accepts(&found) {
            return Ok(());
        }
        self.discard()?;
        let (file, downloaded) = match &self.backing {
            Backing::File { file, .. } => (file.path().display().to_string(), false),
            Backing::Network(_) => (self.artifact.file_name().to_owned(), true),
        };
        Err(WrongChecksum { file, expected: self.artifact.checksum.clone(), found, downloaded }.into())
            .hint("nothing was installed from it; if it comes from a mirror, `cudaup mirror` replaces a damaged copy")
    }

    /// Removes the partial, once its contents are safe elsewhere or known to be bad.
    pub fn discard(&self) -> io::Result<()> {
        match &self.backing {
            Backing::File { .. } => Ok(()),
            Backing::Network(download) => files::remove_file(download.partial_path()),
        }
    }

    /// Reads at `offset`, and hashes whatever of that comes next in line.
    fn read_at(&mut self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let count = match &self.backing {
            Backing::File { file, start, size, .. } => {
                let room =
                    buffer.len().min(size.saturating_sub(offset).try_into().unwrap_or(usize::MAX));
                read_at(file, &mut buffer[..room], start.saturating_add(offset))?
            }
            Backing::Network(download) => download.read_at(buffer, offset)?,
        };
        let known = self.hashed.checked_sub(offset).and_then(|known| usize::try_from(known).ok());
        if let Some(new) = known.and_then(|known| buffer[..count].get(known..)) {
            self.hasher.update(new);
            self.hashed += new.len() as u64;
            if let Backing::File { progress, .. } = &self.backing {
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

impl Read for ArtifactReader {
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

impl Seek for ArtifactReader {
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

pub fn checksum_of_file(path: &Path, hasher: Hasher) -> io::Result<Checksum> {
    checksum_of_range(path, 0..u64::MAX, hasher)
}

pub fn checksum_of_range(
    path: &Path,
    range: Range<u64>,
    mut hasher: Hasher,
) -> io::Result<Checksum> {
    let mut file = fs_err::File::open(path)?;
    if range.start > 0 {
        file.seek(SeekFrom::Start(range.start))?;
    }
    let (mut file, mut buffer) = (file.take(range.end - range.start), vec![0; BUFFER]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hasher.finish()),
            count => hasher.update(&buffer[..count]),
        }
    }
}
