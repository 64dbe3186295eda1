//! Zip archives, which NVIDIA uses for Windows.

use std::io::{Read, Seek};

use anyhow::Result;

use super::extractor::Extractor;
use crate::model::InnerPath;

pub(super) fn unpack(input: impl Read + Seek, extractor: &mut Extractor) -> Result<()> {
    let mut archive = zip::ZipArchive::new(input)?;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        extractor.charge(entry.size())?;
        if entry.is_dir() {
            continue;
        }
        let path: InnerPath = entry.name()?.parse()?;
        if !extractor.wants(&path) {
            continue;
        }
        if entry.is_symlink() {
            let target = std::io::read_to_string(entry.take(InnerPath::MAX_LENGTH as u64))?;
            extractor.symlink(path, &target)?;
        } else {
            let executable = entry.unix_mode().is_some_and(|mode| mode & 0o111 != 0);
            extractor.file(path, executable, entry.size(), &mut entry)?;
        }
    }
    Ok(())
}
