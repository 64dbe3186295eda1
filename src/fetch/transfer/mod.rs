//! A pool of connections that fills partial files piece by piece, in the order the readers need them.

mod connection;

use std::io;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, Weak};
use std::time::{Duration, Instant};

use anyhow::Result;
use url::Url;

use self::connection::Connection;
use super::Progress;
use super::http::{Fault, Http};
use super::partial::{self, PartialFile, Piece};
use super::place::Place;
use crate::model::{Artifact, Source};

const MAX_CONNECTIONS: usize = 16;
/// On a link that outruns the decoders, more would only take the cores from them.
const FIRST_CONNECTIONS: usize = 2;
/// How long the readers wait in all before the other connections start.
const PATIENCE: Duration = Duration::from_millis(20);
const BUFFER: usize = 256 << 10;
const UNPOISONED: &str = "no thread panics while holding the queue";

pub(super) struct Transfers {
    http: Arc<Http>,
    progress: Arc<Progress>,
    queue: Mutex<Queue>,
    /// Wakes idle connections.
    work: Condvar,
}

#[derive(Default)]
struct Queue {
    downloads: Vec<State>,
    cancelled: bool,
    /// How many have been started. One that a server has turned away is not replaced.
    connections: usize,
    /// How many are reading a body.
    receiving: usize,
    /// By the readers, until it reaches [`PATIENCE`].
    waited: Duration,
}

/// What is known of one download, behind the queue's lock.
struct State {
    /// Weak, so that a partial file is closed, and its space free, as soon as its reader has done.
    download: Weak<Transfer>,
    size: Option<u64>,
    pieces: Vec<Piece>,
    /// Until the server has honoured a range it gets one request at a time, as each may bring the whole file.
    honours_ranges: bool,
    /// The piece that a reader is waiting for.
    awaited: Option<usize>,
    fault: Option<Fault>,
}

struct Transfer {
    index: usize,
    source: Source,
    /// The first address, which messages name.
    url: Url,
    /// The one in use, and those that are left to try.
    places: Mutex<Vec<Place>>,
    partial: PartialFile,
    size_is_published: bool,
    /// Wakes the readers.
    arrival: Condvar,
}

/// The reading end of one download.
pub(super) struct DownloadReader {
    transfers: Arc<Transfers>,
    download: Arc<Transfer>,
}

impl Transfers {
    pub fn new(http: Arc<Http>, progress: Arc<Progress>) -> Self {
        Self { http, progress, queue: Mutex::default(), work: Condvar::new() }
    }

    pub fn add(
        self: &Arc<Self>,
        artifact: &Artifact,
        places: Vec<Place>,
        partial: &Path,
    ) -> Result<DownloadReader> {
        let partial = PartialFile::open(partial)?;
        let (size, pieces) = if let Some((size, pieces)) = partial.resume(artifact.size)? {
            (Some(size), pieces)
        } else {
            partial.restart(artifact.size)?;
            (artifact.size, partial::divide(artifact.size))
        };
        let present: u64 = pieces.iter().map(|piece| piece.filled - piece.start).sum();
        self.progress.expected.fetch_add(size.unwrap_or(0) - present, Relaxed);
        log::debug!(
            "{} comes in {} pieces; {present} bytes are here already",
            artifact.file_name(),
            pieces.len()
        );

        let mut queue = self.lock();
        let download = Arc::new(Transfer {
            index: queue.downloads.len(),
            source: artifact.source,
            url: places[0].url.clone(),
            places: Mutex::new(places),
            partial,
            size_is_published: artifact.size.is_some(),
            arrival: Condvar::new(),
        });
        queue.downloads.push(State {
            download: Arc::downgrade(&download),
            size,
            pieces,
            honours_ranges: false,
            awaited: None,
            fault: None,
        });
        Ok(DownloadReader { transfers: self.clone(), download })
    }

    pub fn start(self: &Arc<Self>) {
        self.connect(&mut self.lock(), FIRST_CONNECTIONS);
    }

    /// Brings the connections up to `limit`. They are not joined: a stalled one must not hold up an error.
    fn connect(self: &Arc<Self>, queue: &mut Queue, limit: usize) {
        let pieces = |state: &State| state.size.map_or(limit, |_| state.pieces.len());
        // A thread that has just ended may still count against the limit on processes.
        let mut pauses = std::iter::repeat_n(std::time::Duration::from_millis(20), 10);
        while queue.connections < limit.min(queue.downloads.iter().map(pieces).sum()) {
            let transfers = self.clone();
            if std::thread::Builder::new().spawn(move || transfers.serve()).is_err() {
                if queue.connections == 0 {
                    if let Some(pause) = pauses.next() {
                        std::thread::sleep(pause);
                        continue;
                    }
                    queue
                        .downloads
                        .iter_mut()
                        .for_each(|state| state.fault = Some(Fault::no_thread()));
                }
                return;
            }
            queue.connections += 1;
        }
    }

    pub fn cancel(&self) {
        let mut queue = self.lock();
        queue.cancelled = true;
        for download in queue.downloads.iter().filter_map(|state| state.download.upgrade()) {
            download.arrival.notify_all();
        }
        self.work.notify_all();
    }

    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().expect(UNPOISONED)
    }

    fn serve(&self) {
        let mut buffer = vec![0; BUFFER];
        while let Some((download, piece)) = self.claim() {
            let mut connection = Connection::new(self, &download, piece);
            let outcome = connection.finish_claims(&mut buffer);
            if let Err(fault) = &outcome {
                self.lock().downloads[download.index].fault.get_or_insert(fault.clone());
                download.arrival.notify_all();
            }
            self.work.notify_all();
            if outcome.is_ok_and(|next| next.is_break()) {
                return;
            }
        }
    }

    /// Waits for a piece to fetch: one that a reader is waiting for, else the first that is free.
    fn claim(&self) -> Option<(Arc<Transfer>, usize)> {
        let mut queue = self.lock();
        while !queue.cancelled {
            let open = || queue.downloads.iter().filter(|state| state.takes_another_connection());
            let awaited = open().find_map(|state| {
                state.piece(state.awaited.filter(|&piece| state.pieces[piece].is_free())?)
            });
            let next = || {
                open().find_map(|state| state.piece(state.pieces.iter().position(Piece::is_free)?))
            };
            if let Some((download, piece)) = awaited.or_else(next) {
                queue.downloads[download.index].pieces[piece].claimed = true;
                return Some((download, piece));
            }
            queue = self.work.wait(queue).expect(UNPOISONED);
        }
        None
    }
}

impl Transfer {
    fn place(&self) -> Place {
        self.places.lock().expect(UNPOISONED)[0].clone()
    }

    /// Moves on from a place that has refused. Returns whether there is another.
    fn leave(&self, refused: &Place, http: &Http) -> bool {
        let mut places = self.places.lock().expect(UNPOISONED);
        while places[0].url == refused.url && places.len() > 1 {
            if let Some(next) = places.remove(1).resolved(http) {
                places[0] = next;
            }
        }
        places[0].url != refused.url
    }
}

impl State {
    fn piece(&self, index: usize) -> Option<(Arc<Transfer>, usize)> {
        Some((self.download.upgrade()?, index))
    }

    fn takes_another_connection(&self) -> bool {
        self.fault.is_none()
            && (self.honours_ranges
                || self.pieces.iter().all(|piece| !piece.claimed || piece.is_done()))
    }
}

impl DownloadReader {
    /// Waits until there is something at `offset`, or the file is known to end before it.
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let available = self.wait_for(|state| {
            let index = state.pieces.partition_point(|piece| piece.end <= offset);
            match state.pieces.get(index) {
                None => Ok(0),
                Some(piece) if piece.filled > offset => Ok(piece.filled - offset),
                Some(_) => Err(index),
            }
        })?;
        let count = buffer.len().min(usize::try_from(available).unwrap_or(usize::MAX));
        self.download.partial.read(&mut buffer[..count], offset)
    }

    pub fn size(&self) -> io::Result<u64> {
        self.wait_for(|state| state.size.ok_or(0))
    }

    pub fn partial_path(&self) -> &Path {
        self.download.partial.path()
    }

    /// Why the download failed, if it has.
    pub fn failure(&self) -> Option<anyhow::Error> {
        let fault = self.transfers.lock().downloads[self.download.index].fault.clone()?;
        Some(fault.into_error(self.download.source, &self.download.url))
    }

    /// `check` gives the answer, or the piece that it needs more of.
    fn wait_for(&self, check: impl Fn(&State) -> Result<u64, usize>) -> io::Result<u64> {
        let mut queue = self.transfers.lock();
        loop {
            let cancelled = queue.cancelled;
            let state = &mut queue.downloads[self.download.index];
            if cancelled || state.fault.is_some() {
                return Err(io::Error::other("the download has stopped"));
            }
            match check(state) {
                Ok(answer) => return Ok(answer),
                Err(piece) => state.awaited = Some(piece),
            }
            let arrival = &self.download.arrival;
            let Some(patience) = PATIENCE.checked_sub(queue.waited) else {
                queue = arrival.wait(queue).expect(UNPOISONED);
                continue;
            };
            let since = Instant::now();
            queue = arrival.wait_timeout(queue, patience).expect(UNPOISONED).0;
            queue.waited += since.elapsed();
            if queue.waited > PATIENCE {
                self.transfers.connect(&mut queue, MAX_CONNECTIONS);
            }
        }
    }
}
