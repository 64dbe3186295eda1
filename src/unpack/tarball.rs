//! Tar archives, compressed or not.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Read};

use anyhow::{Context, Result};

use super::extractor::Extractor;
use super::{BUFFER, Packing, compression, installer, makeself};
use crate::model::InnerPath;

/// The tar crate holds long names and pax records in memory, whatever their size.
const MAX_HEADER: u64 = 1 << 20;

/// `outer` is the path of the runfile that this archive is nested in.
pub(super) fn unpack(
    input: &mut dyn BufRead,
    outer: Option<&InnerPath>,
    extractor: &mut Extractor,
) -> Result<()> {
    let allowed = Cell::new(MAX_HEADER);
    let input = compression::decoder(input, extractor.budget.thread_memory)?;
    let mut archive = tar::Archive::new(LimitedReader { input, allowed: &allowed });
    for entry in archive.entries()? {
        let mut entry =
            entry.context("it is damaged, or not an archive of a kind that cudaup reads")?;
        extractor.charge(entry.size())?;
        allowed.set(entry.size());
        take(&mut entry, outer, extractor)?;
        io::copy(&mut entry, &mut io::sink())?;
        allowed.set(MAX_HEADER);
    }
    Ok(())
}

fn take(
    entry: &mut tar::Entry<impl Read>,
    outer: Option<&InnerPath>,
    extractor: &mut Extractor,
) -> Result<()> {
    let kind = entry.header().entry_type();
    let is_file = kind.is_file() || kind.is_contiguous() || kind.is_gnu_sparse();
    // Folders follow from the files in them; devices and pipes have no place in a toolkit.
    if !(is_file || kind.is_symlink() || kind.is_hard_link()) || entry.path_bytes().ends_with(b"/")
    {
        return Ok(());
    }
    let inside = |name: &[u8]| -> Result<InnerPath> {
        let path: InnerPath = String::from_utf8_lossy(name).parse()?;
        outer.map_or(Ok(path.clone()), |outer| format!("{outer}/{path}").parse())
    };
    let path = inside(&entry.path_bytes())?;
    if is_file
        && outer.is_none()
        && extractor.packing() == Packing::Installer
        && installer::is_inner_runfile(&path)
    {
        return makeself::unpack(
            &mut BufReader::with_capacity(BUFFER, entry),
            Some(&path),
            extractor,
        )
        .with_context(|| format!("cannot read {path} inside it"));
    }
    if !extractor.wants(&path) {
        return Ok(());
    }
    let target = entry.link_name_bytes().unwrap_or_default().into_owned();
    if kind.is_symlink() {
        extractor.symlink(path, &String::from_utf8_lossy(&target))?;
    } else if kind.is_hard_link() {
        extractor.hard_link(path, &inside(&target)?)?;
    } else {
        extractor.file(path, entry.header().mode()? & 0o111 != 0, entry.size(), entry)?;
    }
    Ok(())
}

/// Fails once more has been read than was allowed.
struct LimitedReader<'a, R> {
    input: R,
    allowed: &'a Cell<u64>,
}

impl<R: Read> Read for LimitedReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        let left = self.allowed.get().checked_sub(count as u64);
        self.allowed.set(left.ok_or_else(|| {
            io::Error::other("an entry's header is larger than the limit of 1 MiB")
        })?);
        Ok(count)
    }
}
