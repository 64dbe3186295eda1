//! Requests for pieces, and the checks on what the server answers.

use std::io::{self, Read};
use std::ops::{ControlFlow, Range};
use std::sync::atomic::Ordering::Relaxed;

use reqwest::blocking::Response;
use reqwest::{StatusCode, header};

use super::{Transfer, Transfers};
use crate::fetch::MAX_DOWNLOAD;
use crate::fetch::http::{Fault, Retries, header_text};
use crate::fetch::partial::{self, OPEN_END, Piece};

const WRONG_FILE: &str =
    "log in to the network if it asks you to; if you use a mirror, top it up with `cudaup mirror`";

/// One connection's work on the pieces it has claimed of one download.
pub(super) struct Connection<'a> {
    transfers: &'a Transfers,
    download: &'a Transfer,
    /// In ascending order.
    claims: Vec<usize>,
    retries: Retries,
}

impl<'a> Connection<'a> {
    pub fn new(transfers: &'a Transfers, download: &'a Transfer, piece: usize) -> Self {
        Self { transfers, download, claims: vec![piece], retries: Retries::default() }
    }

    /// Breaks if the server has turned this connection away while it serves others.
    pub fn finish_claims(&mut self, buffer: &mut [u8]) -> Result<ControlFlow<()>, Fault> {
        while let Some(piece) = self.next_unfinished() {
            let place = self.download.place();
            let start = place.offset.unwrap_or(0);
            let last = if piece.end == OPEN_END {
                String::new()
            } else {
                start.saturating_add(piece.end - 1).to_string()
            };
            let range = format!("bytes={}-{last}", start.saturating_add(piece.filled));
            let response = self.transfers.http.get(&place.url, Some(&range));
            let is_turned_away = response.as_ref().is_err_and(Fault::may_be_overload);
            let outcome = response.and_then(|response| {
                self.transfers.lock().receiving += 1;
                let outcome = self.receive(response, place.offset, &piece, buffer);
                self.transfers.lock().receiving -= 1;
                outcome
            });
            if let Err(fault) = outcome {
                if fault.is_refusal() && self.download.leave(&place, &self.transfers.http) {
                    continue;
                }
                self.transfers.progress.pausing.fetch_add(1, Relaxed);
                let outcome = self.retries.pause_after(fault);
                self.transfers.progress.pausing.fetch_sub(1, Relaxed);
                if is_turned_away && self.give_way() {
                    return Ok(ControlFlow::Break(()));
                }
                outcome?;
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Leaves its pieces to the connections that are being served, if there are any.
    fn give_way(&mut self) -> bool {
        let mut queue = self.transfers.lock();
        if queue.receiving == 0 {
            return false;
        }
        log::debug!(
            "giving up a connection, since the server is serving {} others",
            queue.receiving
        );
        for index in self.claims.drain(..) {
            queue.downloads[self.download.index].pieces[index].claimed = false;
        }
        true
    }

    fn next_unfinished(&mut self) -> Option<Piece> {
        let queue = self.transfers.lock();
        let state = &queue.downloads[self.download.index];
        self.claims.retain(|&index| state.pieces.get(index).is_some_and(|piece| !piece.is_done()));
        self.claims
            .first()
            .filter(|_| !queue.cancelled && state.fault.is_none())
            .map(|&index| state.pieces[index])
    }

    fn receive(
        &mut self,
        mut response: Response,
        offset: Option<u64>,
        piece: &Piece,
        buffer: &mut [u8],
    ) -> Result<(), Fault> {
        let mut body = self.accept(&response, offset, piece.filled)?;
        if let Some(offset) = offset.filter(|_| response.status() != StatusCode::PARTIAL_CONTENT) {
            io::copy(&mut response.by_ref().take(offset), &mut io::sink())
                .map_err(|error| Fault::interrupted(&error))?;
        }
        self.download.partial.reserve(piece);
        // A server may send less than was asked for (RFC 9110, section 15.3.7). The next request gets the rest.
        while let Some(piece) = self.next_unfinished().filter(|piece| piece.filled < body.end) {
            // A server that ignores ranges sends what is already here, too.
            let unwanted = piece.filled - body.start;
            io::copy(&mut response.by_ref().take(unwanted), &mut io::sink())
                .map_err(|error| Fault::interrupted(&error))?;
            let room =
                buffer.len().min(usize::try_from(piece.end - piece.filled).unwrap_or(usize::MAX));
            let count =
                response.read(&mut buffer[..room]).map_err(|error| Fault::interrupted(&error))?;
            self.store(&piece, &buffer[..count])?;
            body.start = piece.filled + count as u64;
        }
        Ok(())
    }

    /// Checks the headers against what is known of the file, and returns the part of it that the body is.
    fn accept(
        &mut self,
        response: &Response,
        offset: Option<u64>,
        asked_from: u64,
    ) -> Result<Range<u64>, Fault> {
        if response.status() == StatusCode::RANGE_NOT_SATISFIABLE {
            return Err(self.wrong_size("the server's file is shorter than expected".into()));
        }
        let is_partial = response.status() == StatusCode::PARTIAL_CONTENT;
        let (body, total) = if is_partial {
            let shifted = |(range, total): (Range<u64>, _)| {
                let offset = offset.unwrap_or(0);
                Some((range.start.checked_sub(offset)?..range.end.saturating_sub(offset), total))
            };
            let range = content_range(response)
                .and_then(shifted)
                .filter(|(range, _)| range.contains(&asked_from));
            range.ok_or_else(|| {
                Fault::refused("the server sent another range than was asked for", WRONG_FILE)
            })?
        } else {
            (0..OPEN_END, response.content_length())
        };

        // The size of a part's whole file is not known.
        let total = total.filter(|_| offset.is_none());
        let mut queue = self.transfers.lock();
        let state = &mut queue.downloads[self.download.index];
        let is_page = header_text(response, &header::CONTENT_TYPE)
            .is_some_and(|kind| kind.starts_with("text/html"));
        match (state.size, total) {
            (Some(size), Some(total)) if size == total => {}
            _ if header_text(response, &header::CONTENT_ENCODING)
                .is_some_and(|it| it != "identity")
                && state.size.is_some() =>
            {
                return Err(Fault::refused(
                    "the server compresses the file once more, although cudaup asks it not to",
                    "have whoever runs it turn off Content-Encoding for archives, or use another mirror",
                ));
            }
            _ if is_page => {
                return Err(Fault::refused(
                    "the server sent a web page, such as a login page, instead of the file",
                    WRONG_FILE,
                ));
            }
            (Some(size), Some(total)) => {
                return Err(self
                    .wrong_size(format!("the server's file has {total} bytes instead of {size}")));
            }
            (None, Some(total)) if total > MAX_DOWNLOAD => return Err(too_large()),
            (None, Some(_)) if asked_from == 0 => {
                self.download.partial.restart(total).map_err(|error| Fault::on_disk(&error))?;
                self.transfers.progress.expected.fetch_add(total.unwrap_or(0), Relaxed);
                (state.size, state.pieces, state.awaited) = (total, partial::divide(total), None);
                state.pieces.iter_mut().take(1).for_each(|piece| piece.claimed = true);
                self.download.arrival.notify_all();
            }
            _ => {}
        }
        if !is_partial {
            for (index, piece) in
                state.pieces.iter_mut().enumerate().filter(|(_, piece)| piece.is_free())
            {
                piece.claimed = true;
                self.claims.push(index);
            }
            self.claims.sort_unstable();
        } else if !state.honours_ranges {
            state.honours_ranges = true;
            self.transfers.work.notify_all();
        }
        // With no size to go by, only the end of the body says where the file ends.
        Ok(if state.size.is_some() { body } else { body.start..OPEN_END })
    }

    /// A size that only an earlier run's server gave is forgotten, or every later run would fail too.
    fn wrong_size(&self, problem: String) -> Fault {
        if !self.download.size_is_published && self.download.partial.restart(None).is_ok() {
            return Fault::refused(problem, "run the command again; it starts this file afresh");
        }
        Fault::refused(problem, WRONG_FILE)
    }

    /// Adds what one read brought to the first claim. No bytes mean that the body has ended.
    fn store(&mut self, piece: &Piece, bytes: &[u8]) -> Result<(), Fault> {
        let (index, filled) = (self.claims[0], piece.filled + bytes.len() as u64);
        if bytes.is_empty() && piece.end != OPEN_END {
            return Err(Fault::interrupted(&io::ErrorKind::UnexpectedEof.into()));
        }
        if filled > MAX_DOWNLOAD {
            return Err(too_large());
        }
        self.download
            .partial
            .append(index, piece, bytes)
            .map_err(|error| Fault::on_disk(&error))?;
        self.transfers.progress.received.fetch_add(bytes.len() as u64, Relaxed);
        self.retries = Retries::default();

        let mut queue = self.transfers.lock();
        let state = &mut queue.downloads[self.download.index];
        state.pieces[index].filled = filled;
        if bytes.is_empty() {
            (state.size, state.pieces[index].end) = (Some(filled), filled);
        }
        if state.awaited.is_some() {
            self.download.arrival.notify_all();
        }
        Ok(())
    }
}

fn too_large() -> Fault {
    Fault::refused(
        format!("the file is larger than the limit of {} GiB", MAX_DOWNLOAD >> 30),
        WRONG_FILE,
    )
}

/// The range and the total in `bytes 0-99/1000`, where the unit has any case and the total may be `*`.
fn content_range(response: &Response) -> Option<(Range<u64>, Option<u64>)> {
    let text = header_text(response, &header::CONTENT_RANGE)?.to_ascii_lowercase();
    let (range, total) = text.strip_prefix("bytes ")?.split_once('/')?;
    let (first, last) = range.split_once('-')?;
    Some((first.parse().ok()?..last.parse::<u64>().ok()?.checked_add(1)?, total.parse().ok()))
}
