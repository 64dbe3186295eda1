//! The file that holds an unfinished download: a header saying what has arrived, then the bytes.
//!
//! The header is little-endian 64-bit numbers: the size, then the bytes received of each piece. A
//! count is written after its bytes, so a killed process loses at most one buffer per connection.

use std::io::{self, Read};
use std::path::Path;

use super::MAX_DOWNLOAD;
use crate::files;

/// A multiple of the page size that leaves room for every piece.
const HEADER: u64 = 256 << 10;
const NUMBER: usize = size_of::<u64>();

pub(super) struct PartialFile {
    file: fs_err::File,
}

impl PartialFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        if path.symlink_metadata().is_ok() && !is_partial_file(path) && !files::is_empty_file(path)
        {
            files::set_aside(path)?;
        }
        Ok(Self {
            file: fs_err::OpenOptions::new().read(true).write(true).create(true).open(path)?,
        })
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    /// The size and pieces that an earlier run left, if they are of use for a file of `expected` size.
    pub fn resume(&self, expected: Option<u64>) -> io::Result<Option<(u64, Vec<Piece>)>> {
        let mut header = [0; NUMBER * (1 + MAX_PIECES)];
        read_at(&self.file, &mut header, 0)?;
        let numbers: Vec<u64> =
            header.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
        let size = numbers[0];
        if size == 0 || size > MAX_DOWNLOAD || expected.is_some_and(|expected| expected != size) {
            return Ok(None);
        }
        let stored = self.file.metadata()?.len().saturating_sub(HEADER);
        let mut pieces = divide(Some(size));
        for (piece, &received) in pieces.iter_mut().zip(&numbers[1..]) {
            piece.filled =
                piece.start.saturating_add(received).min(stored).clamp(piece.start, piece.end);
        }
        Ok(Some((size, pieces)))
    }

    /// Forgets everything received, and notes the size.
    pub fn restart(&self, size: Option<u64>) -> io::Result<()> {
        // Truncating, even an empty file, would make ext4 write the file out when it is closed.
        let mut header = [0; NUMBER * (1 + MAX_PIECES)];
        header[..NUMBER].copy_from_slice(&size.unwrap_or(0).to_le_bytes());
        write_at(&self.file, &header, 0)
    }

    /// Prepares for the rest of a piece.
    pub fn reserve(&self, piece: &Piece) {
        if piece.end != OPEN_END {
            files::reserve(&self.file, HEADER + piece.filled..HEADER + piece.end);
        }
    }

    /// Appends `bytes` to piece number `index`.
    pub fn append(&self, index: usize, piece: &Piece, bytes: &[u8]) -> io::Result<()> {
        write_at(&self.file, bytes, HEADER + piece.filled)?;
        let received = piece.filled - piece.start + bytes.len() as u64;
        write_at(&self.file, &received.to_le_bytes(), (NUMBER * (1 + index)) as u64)
    }

    pub fn read(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        read_at(&self.file, buffer, HEADER + offset)
    }
}

/// Whether a file starts as a partial file does: a possible size, possible counts, and zeros.
pub fn is_partial_file(path: &Path) -> bool {
    let mut header = Vec::new();
    let read =
        files::open(path, HEADER).ok().flatten().map(|mut file| file.read_to_end(&mut header));
    let Some((size, rest)) =
        header.split_first_chunk().filter(|_| read.is_some() && !path.is_symlink())
    else {
        return false;
    };
    let is_possible = |number: &[u8; NUMBER]| u64::from_le_bytes(*number) <= MAX_DOWNLOAD;
    let (counts, padding) = rest.split_at(rest.len().min(NUMBER * MAX_PIECES));
    // A full disk cuts the header at the end of a page.
    (counts.len() == NUMBER * MAX_PIECES || header.len().is_multiple_of(4096))
        && is_possible(size)
        && counts.as_chunks().0.iter().all(is_possible)
        && padding.iter().all(|&byte| byte == 0)
}

pub(super) fn read_at(file: &fs_err::File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    #[cfg(unix)]
    return fs_err::os::unix::fs::FileExt::read_at(file, buffer, offset);
    #[cfg(windows)]
    return fs_err::os::windows::fs::FileExt::seek_read(file, buffer, offset);
}

fn write_at(file: &fs_err::File, mut bytes: &[u8], mut offset: u64) -> io::Result<()> {
    while !bytes.is_empty() {
        #[cfg(unix)]
        let written = fs_err::os::unix::fs::FileExt::write_at(file, bytes, offset)?;
        #[cfg(windows)]
        let written = fs_err::os::windows::fs::FileExt::seek_write(file, bytes, offset)?;
        if written == 0 {
            return Err(io::ErrorKind::WriteZero.into());
        }
        bytes = &bytes[written..];
        offset += written as u64;
    }
    Ok(())
}

/// At most this many, so that their record fits in a partial file's header.
pub(super) const MAX_PIECES: usize = 1024;

/// The end of the only piece of a file whose size is not known yet.
pub(super) const OPEN_END: u64 = u64::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Piece {
    pub start: u64,
    /// Everything from `start` up to here is in the partial file.
    pub filled: u64,
    pub end: u64,
    pub claimed: bool,
}

impl Piece {
    pub fn is_done(&self) -> bool {
        self.filled == self.end
    }

    pub fn is_free(&self) -> bool {
        !self.claimed && !self.is_done()
    }
}

/// Depends on nothing but the size, so that a later run finds the same pieces.
pub(super) fn divide(size: Option<u64>) -> Vec<Piece> {
    let piece = |start, end| Piece { start, filled: start, end, claimed: false };
    let Some(size) = size else { return vec![piece(0, OPEN_END)] };
    // Small enough to keep every connection busy, large enough to make a request's delay negligible.
    let length = (size / 16).clamp(4 << 20, 32 << 20).next_multiple_of(1 << 20);
    (0..size.div_ceil(length))
        .map(|index| piece(index * length, size.min((index + 1) * length)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_cover_the_file_exactly() {
        for size in [1, 4 << 20, (4 << 20) + 1, 468_000_000, crate::fetch::MAX_DOWNLOAD] {
            let pieces = divide(Some(size));
            assert!(pieces.len() <= MAX_PIECES);
            assert_eq!((pieces[0].start, pieces[pieces.len() - 1].end), (0, size));
            assert!(pieces.windows(2).all(|pair| pair[0].end == pair[1].start));
        }
    }
}
