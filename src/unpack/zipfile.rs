//! Zip archives, which NVIDIA uses for Windows and for wheels.

use std::io::{BufReader, Read, Seek};

use anyhow::Result;
use flate2::bufread::DeflateDecoder;
use zip::CompressionMethod;
use zip::read::ZipFile;

use super::BUFFER;
use super::extractor::Extractor;
use crate::model::InnerPath;

pub(super) fn unpack(input: impl Read + Seek, extractor: &mut Extractor) -> Result<()> {
    let mut archive = zip::ZipArchive::new(input)?;
    for index in 0..archive.len() {
        let raw = archive.by_index_raw(index)?;
        // The library inflates 8 kB at a time, and checks a CRC that the archive's checksum makes needless.
        // For a large file, that costs a tenth more.
        let is_large = raw.size() > BUFFER as u64 && !raw.is_symlink();
        if is_large && raw.compression() == CompressionMethod::Deflated && !raw.encrypted() {
            take(raw, Contents::Deflated, extractor)?;
        } else {
            drop(raw);
            take(archive.by_index(index)?, Contents::Plain, extractor)?;
        }
    }
    Ok(())
}

/// A run of entries that was cut out of an archive.
pub(super) fn unpack_part(input: impl Read, extractor: &mut Extractor) -> Result<()> {
    // The reader goes on until it meets the archive's directory.
    let mut input = input.chain(&b"PK\x01\x02"[..]).chain(&[0; 42][..]);
    while let Some(entry) = zip::read::read_zipfile_from_stream(&mut input)? {
        take(entry, Contents::Plain, extractor)?;
    }
    Ok(())
}

/// What reading an entry gives.
#[derive(Clone, Copy)]
enum Contents {
    Plain,
    Deflated,
}

fn take(entry: ZipFile<impl Read>, contents: Contents, extractor: &mut Extractor) -> Result<()> {
    extractor.charge(entry.size())?;
    if entry.is_dir() {
        return Ok(());
    }
    let path: InnerPath = entry.name()?.parse()?;
    if !extractor.wants(&path) {
        Ok(())
    } else if entry.is_symlink() {
        let target = std::io::read_to_string(entry.take(InnerPath::MAX_LENGTH as u64))?;
        extractor.symlink(path, &target)
    } else {
        let executable = entry.unix_mode().is_some_and(|mode| mode & 0o111 != 0);
        let size = entry.size();
        let data: &mut dyn Read = match contents {
            Contents::Plain => &mut { entry },
            Contents::Deflated => &mut DeflateDecoder::new(BufReader::with_capacity(BUFFER, entry)),
        };
        extractor.file(path, executable, size, data)
    }
}
