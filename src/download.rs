//! Hands artifacts to whoever wants them while they arrive: each under its lock and in one pass,
//! several at a time, and with the cores and the memory shared among them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use anyhow::Result;

use crate::context::Context;
use crate::fetch::{ArtifactReader, Download, Fetcher, Progress, WrongChecksum};
use crate::home::lock::{self, Access, Lock};
use crate::home::{Home, Settings};
use crate::model::hint::find_cause;
use crate::model::{Artifact, Checksum};
use crate::resources;
use crate::unpack::Budget;

/// Each decoder holds a window of up to 8 MB, which bounds how many may run.
const MAX_DECODERS: usize = 6;
/// Shared by all decoders that can use several threads.
const THREAD_MEMORY: u64 = 300 << 20;

#[derive(Clone, Copy)]
pub enum Event<'a> {
    /// Before anything is downloaded.
    Fetching {
        what: &'a str,
        sizes: &'a [Option<u64>],
        progress: &'a Arc<Progress>,
    },
    Fetched,
}

pub struct Downloader<'a> {
    pub home: &'a Home,
    pub fetcher: Fetcher,
    report: fn(Event),
}

impl<'a> Downloader<'a> {
    pub fn new(context: &'a Context, offline: bool, report: fn(Event)) -> Result<Self> {
        Ok(Self {
            home: &context.home,
            fetcher: Fetcher::new(&context.env, &context.settings, offline)?,
            report,
        })
    }

    /// For work that needs only the store, in whose way no faulty mirror setting should stand.
    pub fn none(context: &'a Context) -> Result<Self> {
        Ok(Self {
            home: &context.home,
            fetcher: Fetcher::new(&context.env, &Settings::default(), true)?,
            report: |_| (),
        })
    }

    /// Gets each of `downloads` by `consume`, unless `find` has it by the time that its lock is taken.
    /// `_store` is the store's lock, under which alone those of artifacts are taken.
    pub fn each<T: Send>(
        &self,
        _store: &Lock,
        what: &str,
        mut downloads: Vec<Download>,
        find: impl Fn(&Artifact) -> Option<T>,
        consume: impl Fn(&mut ArtifactReader, Budget) -> Result<T> + Sync,
    ) -> Result<BTreeMap<Checksum, T>> {
        // Each holds a lock and a partial file open. Connections and decoders have their files too.
        let at_a_time =
            (resources::open_files_limit().saturating_sub(48) / 2).clamp(1, 256) as usize;
        // In any other order two processes could wait for each other.
        downloads.sort_by_key(|download| &download.artifact.checksum);
        downloads.dedup_by_key(|download| &download.artifact.checksum);
        let mut results = BTreeMap::new();
        for batch in downloads.chunks(at_a_time) {
            let (mut locks, mut missing) = (Vec::new(), Vec::new());
            for &download in batch {
                let Artifact { checksum, .. } = download.artifact;
                let name = format!("{checksum}{}", lock::INNER);
                let lock = Lock::acquire(
                    self.home,
                    &name,
                    Access::Exclusive,
                    download.artifact.file_name(),
                )?;
                if let Some(found) = find(download.artifact) {
                    results.insert(checksum.clone(), found);
                } else {
                    locks.push(lock);
                    missing.push(download);
                }
            }
            if !missing.is_empty() {
                results.extend(self.batch(what, missing, &consume)?);
            }
        }
        Ok(results)
    }

    /// A download that arrives damaged gets a second try.
    fn batch<T: Send>(
        &self,
        what: &str,
        mut downloads: Vec<Download>,
        consume: &(impl Fn(&mut ArtifactReader, Budget) -> Result<T> + Sync),
    ) -> Result<BTreeMap<Checksum, T>> {
        downloads.sort_by_key(|download| std::cmp::Reverse(download.size().unwrap_or(u64::MAX)));
        let progress = Arc::new(Progress::default());
        (self.report)(Event::Fetching {
            what,
            sizes: &downloads
                .iter()
                .map(|it| it.size().or_else(|| self.fetcher.size_of(it.artifact)))
                .collect::<Vec<_>>(),
            progress: &progress,
        });
        let outcome = self.round(&downloads, &progress, consume, true).and_then(|mut done| {
            downloads.retain(|download| !done.contains_key(&download.artifact.checksum));
            if !downloads.is_empty() {
                done.extend(self.round(&downloads, &progress, consume, false)?);
            }
            Ok(done)
        });
        (self.report)(Event::Fetched);
        outcome
    }

    /// The first failure stops the rest; what they have received stays for the next run.
    fn round<T: Send>(
        &self,
        downloads: &[Download],
        progress: &Arc<Progress>,
        consume: &(impl Fn(&mut ArtifactReader, Budget) -> Result<T> + Sync),
        forgives_damage: bool,
    ) -> Result<BTreeMap<Checksum, T>> {
        let (batch, readers) = self.fetcher.start(downloads, &self.home.downloads(), progress)?;
        // The large artifacts set the pace, so they share the memory by their sizes.
        let sizes = || downloads.iter().filter_map(Download::size);
        let large = sizes().max().unwrap_or(0) / 8;
        let large_in_all = sizes().filter(|&size| size >= large).sum::<u64>().max(1);
        // One to a core: with more, the largest archive would get only its share, and finish alone.
        let decoders = resources::cores()
            .clamp(if resources::is_memory_short() { 1 } else { 2 }, MAX_DECODERS);
        let first_error = Mutex::new(None);
        let results = resources::try_map(decoders, readers, |mut reader| {
            let packed_size = reader.size().ok();
            let share = u128::from(THREAD_MEMORY) * u128::from(packed_size.unwrap_or(1))
                / u128::from(large_in_all);
            let thread_memory = u64::try_from(share).unwrap_or(u64::MAX).min(THREAD_MEMORY);
            match consume(&mut reader, Budget { packed_size, thread_memory }) {
                Ok(value) => Ok(Some((reader.artifact().checksum.clone(), value))),
                Err(error)
                    if forgives_damage
                        && find_cause::<WrongChecksum>(&error).is_some_and(|it| it.downloaded) =>
                {
                    log::debug!("{error}; fetching it again");
                    Ok(None)
                }
                Err(error) => {
                    // Noted before the others are stopped, whose errors would say nothing.
                    first_error.lock().expect("no worker panics").get_or_insert(error);
                    batch.cancel();
                    Err(())
                }
            }
        });
        match first_error.into_inner().expect("no worker panics") {
            Some(error) => Err(error),
            None => Ok(results.into_iter().flatten().flatten().collect()),
        }
    }
}
