//! From an artifact to its bytes: mirrors, ranges, resuming and retries.
//!
//! Each artifact arrives as an [`ArtifactReader`], which can be read and sought while the rest is still
//! on its way. Nothing read from it may be published before [`ArtifactReader::verify`] has passed.

mod address;
mod http;
mod partial;
mod place;
mod reader;
mod system_proxy;
mod transfer;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use anyhow::{Result, ensure};
use log::debug;

pub use self::address::{Location, Mirrors, nvidia_address};
pub use self::partial::is_partial_file;
pub use self::reader::{ArtifactReader, WrongChecksum, checksum_of_file, checksum_of_range};
use self::transfer::Transfers;
use crate::env::Env;
use crate::files;
use crate::home::Settings;
use crate::model::{Artifact, Hint, InnerPath, Source};

/// No download may be larger. NVIDIA's largest installer has 4 GB.
pub const MAX_DOWNLOAD: u64 = 32 << 30;

/// The source cannot be reached, or lacks the file. Another source may do.
#[derive(Debug, thiserror::Error)]
#[error("{reason}")]
pub struct Unavailable {
    pub from: Source,
    /// The address or path, as messages show it.
    pub location: String,
    /// As opposed to a server that cannot be reached.
    pub is_absent: bool,
    reason: String,
}

impl Unavailable {
    fn error(from: Source, location: &Location, reason: String, is_absent: bool) -> anyhow::Error {
        Self { from, location: location.to_string(), is_absent, reason }.into()
    }
}

/// Counts bytes for whoever shows progress.
#[derive(Debug, Default)]
pub struct Progress {
    pub received: AtomicU64,
    pub expected: AtomicU64,
    /// How many connections are waiting to try again.
    pub pausing: AtomicU64,
}

pub struct Fetcher {
    mirrors: Mirrors,
    http: Arc<http::Http>,
    offline: bool,
}

/// An artifact to fetch, and the file that the user gave for it, if any.
#[derive(Clone, Copy)]
pub struct Download<'a> {
    pub artifact: &'a Artifact,
    pub given: Option<&'a Path>,
}

impl Download<'_> {
    pub fn size(&self) -> Option<u64> {
        self.artifact.size.or_else(|| Some(self.given?.metadata().ok()?.len()))
    }
}

/// Downloads in flight. Dropping this stops them; what has arrived stays for the next run.
pub struct Batch {
    transfers: Arc<Transfers>,
}

impl Batch {
    /// Makes every reader of this batch fail at once.
    pub fn cancel(&self) {
        self.transfers.cancel();
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        self.cancel();
    }
}

impl Fetcher {
    /// Offline, it opens no connection; a mirror folder still serves.
    pub fn new(env: &Env, settings: &Settings, offline: bool) -> Result<Self> {
        Ok(Self {
            mirrors: Mirrors::new(settings)?,
            http: Arc::new(http::Http::new(env, settings.stall_timeout())),
            offline,
        })
    }

    /// For what a command can do without: it tries once, and waits only a moment.
    #[must_use]
    pub fn impatient(&self) -> Self {
        Self {
            mirrors: self.mirrors.clone(),
            http: Arc::new(self.http.impatient()),
            offline: self.offline,
        }
    }

    pub fn is_offline(&self) -> bool {
        self.offline
    }

    /// The artifact's size, from its server if no manifest gives it.
    pub fn size_of(&self, artifact: &Artifact) -> Option<u64> {
        artifact.size.or_else(|| {
            match self.permitted(artifact.source, self.mirrors.locate(artifact).ok()?).ok()? {
                Location::File(path) => Some(path.metadata().ok()?.len()),
                Location::Url(url) => self.http.impatient().size(&url),
            }
        })
    }

    pub fn mirrors(&self) -> &Mirrors {
        &self.mirrors
    }

    /// Starts on `downloads`, first things first. The caller holds each artifact's lock, as the
    /// files in `partial_files` are resumed.
    pub fn start(
        &self,
        downloads: &[Download],
        partial_files: &Path,
        progress: &Arc<Progress>,
    ) -> Result<(Batch, Vec<ArtifactReader>)> {
        let batch =
            Batch { transfers: Arc::new(Transfers::new(self.http.clone(), progress.clone())) };
        let mut incoming = Vec::new();
        for &Download { artifact, given } in downloads {
            let location = given.map_or_else(
                || self.mirrors.locate(artifact),
                |file| Ok(Location::File(file.to_owned())),
            )?;
            debug!("fetching {location}");
            incoming.push(match self.permitted(artifact.source, location)? {
                Location::File(path) => ArtifactReader::from_file(
                    artifact,
                    self.open(artifact.source, &path)?,
                    progress,
                )?,
                Location::Url(url) => {
                    fs_err::create_dir_all(partial_files)?;
                    self.http.prepare(&url);
                    ArtifactReader::from_download(
                        artifact,
                        batch.transfers.add(
                            artifact,
                            self.mirrors.places(artifact, &url),
                            &partial_path(partial_files, artifact),
                        )?,
                    )
                }
            });
        }
        batch.transfers.start();
        Ok((batch, incoming))
    }

    /// Whether `artifact` can be had, where that is known without asking a server.
    pub fn has(&self, artifact: &Artifact) -> Option<bool> {
        match self.mirrors.locate(artifact).ok()? {
            Location::File(path) => Some(path.is_file()),
            Location::Url(_) => self.offline.then_some(false),
        }
    }

    /// A small file such as an index.
    pub fn document(&self, source: Source, path: &InnerPath) -> Result<Vec<u8>> {
        self.document_at(source, self.mirrors.below(source, path)?)
    }

    /// The HTML listing of a folder or, for a folder on disk, its names one to a line.
    pub fn listing(&self, source: Source, folder: &InnerPath) -> Result<String> {
        match self.mirrors.below(source, folder)? {
            Location::File(path) if !path.is_dir() => Err(self.absent(source, &path)),
            Location::File(path) => {
                Ok(files::entries(&path)?.into_iter().map(|(name, _)| name + "\n").collect())
            }
            Location::Url(mut url) => {
                url.set_path(&format!("{}/", url.path()));
                Ok(String::from_utf8_lossy(&self.document_at(source, Location::Url(url))?)
                    .into_owned())
            }
        }
    }

    /// A small file at any address.
    pub fn document_at(&self, source: Source, location: Location) -> Result<Vec<u8>> {
        const LIMIT: u64 = 64 << 20;
        let read = |from: &mut dyn Read| {
            let mut bytes = Vec::new();
            from.take(LIMIT + 1).read_to_end(&mut bytes).map(|_| bytes)
        };
        let location = self.permitted(source, location)?;
        let bytes = match &location {
            Location::File(path) => read(&mut self.open(source, path)?)?,
            Location::Url(url) => {
                self.http.whole(url, read).map_err(|fault| fault.into_error(source, url))?
            }
        };
        ensure!(bytes.len() as u64 <= LIMIT, "{location} is larger than the limit of 64 MiB");
        Ok(bytes)
    }

    fn open(&self, from: Source, path: &Path) -> Result<fs_err::File> {
        files::if_present(fs_err::File::open(path))?.ok_or_else(|| self.absent(from, path))
    }

    fn absent(&self, from: Source, path: &Path) -> anyhow::Error {
        self.mirrors.check_folder_of(path).err().unwrap_or_else(|| {
            let location = Location::File(path.to_owned());
            Unavailable::error(from, &location, format!("{location} is not there"), true)
                .hint(address::MIRROR_LACKS_FILE)
        })
    }

    fn permitted(&self, from: Source, location: Location) -> Result<Location> {
        if self.offline && matches!(location, Location::Url(_)) {
            let reason = format!("{location} is needed, and --offline forbids fetching it");
            return Err(Unavailable::error(from, &location, reason, true)).hint(
                "leave out --offline, or set CUDAUP_MIRROR to a folder that `cudaup mirror` filled",
            );
        }
        Ok(location)
    }
}

/// Where an unfinished download of `artifact` lies.
pub fn partial_path(partial_files: &Path, artifact: &Artifact) -> PathBuf {
    partial_files.join(artifact.checksum.as_str())
}
