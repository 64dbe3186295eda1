//! Zip archives, which NVIDIA uses for Windows and for wheels.

use std::io::{Read, Seek};

use anyhow::Result;
use zip::read::ZipFile;

use super::extractor::Extractor;
use crate::model::InnerPath;

pub(super) fn unpack(input: impl Read + Seek, extractor: &mut Extractor) -> Result<()> {
    let mut archive = zip::ZipArchive::new(input)?;
    for index in 0..archive.len() {
        take(archive.by_index(index)?, extractor)?;
    }
    Ok(())
}

/// A run of entries that was cut out of an archive.
pub(super) fn unpack_part(input: impl Read, extractor: &mut Extractor) -> Result<()> {
    // The reader goes on until it meets the archive's directory.
    let mut input = input.chain(&b"PK\x01\x02"[..]).chain(&[0; 42][..]);
    while let Some(entry) = zip::read::read_zipfile_from_stream(&mut input)? {
        take(entry, extractor)?;
    }
    Ok(())
}

fn take(mut entry: ZipFile<impl Read>, extractor: &mut Extractor) -> Result<()> {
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
        extractor.file(path, executable, entry.size(), &mut entry)
    }
}
