//! From an archive's bytes to files. Installers are read as archives, and never run.
//!
//! Unpacking happens before the checksum is known, so it trusts nothing: files are written under
//! numbers, and names and links exist only in the [`Listing`]. No entry can reach another folder.

mod compression;
mod conda;

mod digest;
mod extractor;

pub(crate) mod installer;
mod listing;
pub mod makeself;
mod sevenz;
mod tarball;
mod zipfile;

use std::io::{BufRead, BufReader, Read, Seek};
use std::path::Path;

use anyhow::Result;

pub use self::digest::{Digest, Hashing};
use self::extractor::Extractor;
pub use self::listing::{Blob, Content, Entry, Listing, Packing};

/// Large enough to make system calls negligible, small enough to stay in a core's cache.
const BUFFER: usize = 256 << 10;

/// What one archive may use.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// Its size, if known, which bounds how far it may expand.
    pub packed_size: Option<u64>,
    /// Memory for decoding on several threads.
    pub thread_memory: u64,
}

/// Writes the archive's files into the empty `folder`. The format is told by the contents.
pub fn unpack(input: impl Read + Seek, folder: &Path, budget: Budget) -> Result<Listing> {
    let mut input = BufReader::with_capacity(BUFFER, input);
    let mut extractor = Extractor::new(folder, budget);
    let mut start = Vec::new();
    input.by_ref().take(64).read_to_end(&mut start)?;
    input.seek_relative(-i64::try_from(start.len())?)?;

    if conda::starts_like_one(&start) {
        conda::unpack(&mut input, &mut extractor)?;
    } else if start.starts_with(b"PK") {
        zipfile::unpack(input, &mut extractor)?;
    } else if start.starts_with(b"MZ") || start.starts_with(sevenz::SIGNATURE) {
        sevenz::unpack(input, &mut extractor)?;
    } else if start.starts_with(b"#!") {
        makeself::unpack(&mut input, None, &mut extractor)?;
    } else {
        tarball::unpack(&mut input as &mut dyn BufRead, None, &mut extractor)?;
    }
    Ok(extractor.finish())
}

/// The same for a part of a wheel, which starts as any zip does.
pub fn unpack_part(input: impl Read, folder: &Path, budget: Budget) -> Result<Listing> {
    let mut extractor = Extractor::new(folder, budget);
    zipfile::unpack_part(BufReader::with_capacity(BUFFER, input), &mut extractor)?;
    Ok(extractor.finish())
}
