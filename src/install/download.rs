//! Hands artifacts to whoever wants them while they arrive: in one pass each, several at a time.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use anyhow::Result;

use super::decoders::DecoderPool;
use super::{Event, Installer, inner_lock};
use crate::fetch::{ArtifactReader, Download, Progress, WrongChecksum};
use crate::home::lock::{Access, Lock};
use crate::model::hint::find_cause;
use crate::model::{Artifact, Checksum};
use crate::resources;

/// How many artifacts may be fetched at a time. Each holds a lock and a spool open.
pub(super) fn batch_size() -> usize {
    // Connections, decoders and the runtime have theirs too.
    const OTHER_FILES: u64 = 48;
    (resources::open_files_limit().saturating_sub(OTHER_FILES) / 2).clamp(1, 256) as usize
}

impl Installer<'_> {
    /// Take these in the order of their checksums, or two processes could wait for each other.
    pub(super) fn lock_artifact(&self, artifact: &Artifact) -> Result<Lock> {
        self.lock(&inner_lock(artifact.checksum.as_str()), artifact.file_name(), Access::Exclusive)
    }

    /// The caller holds each artifact's lock. A download that arrives damaged gets a second try.
    pub(super) fn fetch_each<T: Send>(
        &self,
        what: &str,
        mut downloads: Vec<Download>,
        consume: impl Fn(&mut ArtifactReader, &DecoderPool) -> Result<T> + Sync,
    ) -> Result<BTreeMap<Checksum, T>> {
        if downloads.is_empty() {
            return Ok(BTreeMap::new());
        }
        downloads.sort_by_key(|download| std::cmp::Reverse(download.size().unwrap_or(u64::MAX)));
        let progress = Arc::new(Progress::default());
        (self.report)(Event::Fetching {
            what,
            artifacts: downloads.len(),
            bytes: downloads.iter().filter_map(Download::size).sum(),
            of_unknown_size: downloads.iter().filter(|download| download.size().is_none()).count(),
            progress: &progress,
        });
        let came_damaged = |error: &anyhow::Error| {
            find_cause::<WrongChecksum>(error).is_some_and(|wrong| wrong.downloaded)
        };
        let outcome =
            self.round(&downloads, &progress, &consume, came_damaged).and_then(|mut done| {
                downloads.retain(|download| !done.contains_key(&download.artifact.checksum));
                if !downloads.is_empty() {
                    done.extend(self.round(&downloads, &progress, &consume, |_| false)?);
                }
                Ok(done)
            });
        (self.report)(Event::Fetched);
        outcome
    }

    /// The first failure that is not `forgiven` stops the rest; what they have received stays for the next run.
    fn round<T: Send>(
        &self,
        downloads: &[Download],
        progress: &Arc<Progress>,
        consume: impl Fn(&mut ArtifactReader, &DecoderPool) -> Result<T> + Sync,
        forgiven: impl Fn(&anyhow::Error) -> bool + Sync,
    ) -> Result<BTreeMap<Checksum, T>> {
        let (batch, incoming) = self.fetcher.start(downloads, &self.home.downloads(), progress)?;
        let sizes: Vec<u64> =
            downloads.iter().map(|download| download.size().unwrap_or(0)).collect();
        let (decoders, results) = (DecoderPool::new(&sizes), Mutex::new(Ok(BTreeMap::new())));
        decoders.work_through(incoming, |mut incoming| {
            let outcome = consume(&mut incoming, &decoders);
            let mut results = results.lock().expect("no worker panics");
            match (outcome, &mut *results) {
                (Ok(value), Ok(values)) => {
                    values.insert(incoming.artifact().checksum.clone(), value);
                }
                (Err(error), Ok(_)) if !forgiven(&error) => {
                    *results = Err(error);
                    batch.cancel();
                }
                _ => {}
            }
            results.is_ok()
        });
        results.into_inner().expect("no worker panics")
    }
}
