//! Windows installers: a 7z archive behind a program that is never run.

use std::io::{self, Read, Seek, SeekFrom};

use anyhow::{Context, Result, bail, ensure};
use sevenz_rust2::{Archive, ArchiveEntry, BlockDecoder, Password};

use super::extractor::{Extractor, MAX_DECODER_MEMORY};
use super::{BUFFER, Packing};
use crate::model::InnerPath;
use crate::resources;

/// The library spends up to this many bytes on each byte of the header before cudaup can count the entries.
const HEADER_EXPANSION: u64 = 100;

pub(super) fn unpack(input: impl Read + Seek, extractor: &mut Extractor) -> Result<()> {
    extractor.set_packing(Packing::Installer);
    let mut input = skip(input)?;
    // Real headers have a few thousandths of their installer's size.
    let memory = extractor.budget.packed_size.unwrap_or(0).max(MAX_DECODER_MEMORY);
    let largest = memory.min(resources::memory_limit() / 2) / HEADER_EXPANSION;
    ensure!(
        size(&mut input)? <= largest,
        "its header is larger than the limit of {} kB",
        largest / 1000
    );
    let archive =
        Archive::read_with_memory_limit(&mut input, &Password::empty(), decoder_kilobytes())?;
    for entry in &archive.files {
        extractor.charge(entry.size)?;
    }
    for entry in archive.files.iter().filter(|entry| !entry.has_stream) {
        take(entry, &mut io::empty(), extractor)?;
    }
    (0..archive.blocks.len())
        .try_for_each(|block| take_block(&archive, block, &mut input, extractor))
}

/// A solid block is decoded only as far as its last useful file, and the driver's not at all.
fn take_block(
    archive: &Archive,
    block: usize,
    input: &mut (impl Read + Seek),
    extractor: &mut Extractor,
) -> Result<()> {
    let password = Password::empty();

    let from_first = archive.stream_map.block_first_file_index[block];
    // The decoder's own list of these keeps the input borrowed.
    let in_block = archive.files.iter().zip(&archive.stream_map.file_block_index).skip(from_first);
    let in_block = in_block.take_while(|(_, holder)| holder.is_none_or(|holder| holder == block));
    let mut useful = 0;
    for (index, (entry, _)) in in_block.filter(|(entry, _)| entry.has_stream).enumerate() {
        if wanted_path(entry, extractor)?.is_some() {
            useful = index + 1;
        }
    }
    if useful == 0 {
        return Ok(());
    }

    let mut outcome = Ok(());
    let read = BlockDecoder::new_with_memory_limit(
        1,
        decoder_kilobytes(),
        block,
        archive,
        &password,
        input,
    )
    .for_each_entries(&mut |entry, data| {
        if entry.has_stream {
            outcome = take(entry, data, extractor);
            useful -= 1;
        }
        Ok(outcome.is_ok() && useful > 0)
    });
    outcome?;
    read.map(drop)
        .context("cannot decode a 7z block; cudaup reads LZMA, LZMA2, BCJ, BCJ2, Delta and Copy")
}

fn decoder_kilobytes() -> usize {
    let bytes = MAX_DECODER_MEMORY.min(resources::memory_limit() / 2);
    usize::try_from(bytes >> 10).unwrap_or(usize::MAX)
}

fn wanted_path(entry: &ArchiveEntry, extractor: &mut Extractor) -> Result<Option<InnerPath>> {
    if entry.is_directory || entry.is_anti_item {
        return Ok(None);
    }
    Ok(Some(entry.name.parse()?).filter(|path| extractor.wants(path)))
}

/// Consumes `data`, whether it is kept or not.
fn take(entry: &ArchiveEntry, data: &mut dyn Read, extractor: &mut Extractor) -> Result<()> {
    match wanted_path(entry, extractor)? {
        Some(path) => extractor.file(path, true, entry.size, data),
        None => Ok(io::copy(data, &mut io::sink()).map(drop)?),
    }
}

pub const SIGNATURE: &[u8] = b"7z\xbc\xaf\x27\x1c";
const START_HEADER: usize = 32;
/// Real stubs have under 2 MB.
const MAX_STUB: usize = 16 << 20;

pub(super) fn skip<R: Read + Seek>(mut input: R) -> Result<impl Read + Seek> {
    let start = find_archive(&mut input)?;
    Ok(Shifted { input, start })
}

/// The stub holds the signature too, since it looks for it; only the real one is followed by its CRC.
fn find_archive(input: &mut impl Read) -> Result<u64> {
    let mut stub = Vec::new();
    while stub.len() < MAX_STUB {
        let searched = stub.len().saturating_sub(START_HEADER);
        if input.take(BUFFER as u64).read_to_end(&mut stub)? == 0 {
            break;
        }
        for at in memchr::memmem::find_iter(&stub[searched..], SIGNATURE).map(|at| searched + at) {
            if stub
                .get(at..at + START_HEADER)
                .is_some_and(|header| header[8..12] == crc32fast::hash(&header[12..]).to_le_bytes())
            {
                return Ok(at as u64);
            }
        }
    }
    bail!(
        "it is a Windows program with no 7z archive inside; NVIDIA's network installer is one, so use the local installer"
    )
}

/// Makes byte `start` of the input look like its first.
struct Shifted<R> {
    input: R,
    start: u64,
}

impl<R: Read> Read for Shifted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.input.read(buffer)
    }
}

impl<R: Seek> Seek for Shifted<R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let to = match to {
            SeekFrom::Start(offset) => SeekFrom::Start(offset.saturating_add(self.start)),
            relative => relative,
        };
        self.input
            .seek(to)?
            .checked_sub(self.start)
            .ok_or_else(|| io::ErrorKind::InvalidInput.into())
    }
}

/// The layout is that of `7zFormat.txt` in the LZMA SDK.
pub(super) fn size(input: &mut (impl Read + Seek)) -> Result<u64> {
    const PACKED: u8 = 0x17;
    let mut start = [0; 32];
    input.rewind()?;
    input.read_exact(&mut start)?;
    let [offset, size] =
        [12, 20].map(|at| u64::from_le_bytes(std::array::from_fn(|it| start[at + it])));
    input.seek(SeekFrom::Start(offset.saturating_add(32)))?;
    let mut header = Vec::new();
    input.take(size.min(256)).read_to_end(&mut header)?;
    match header.split_first() {
        Some((&PACKED, rest)) => {
            unpacked_size(rest).context("its header is packed in an unusual way")
        }
        _ => Ok(size),
    }
}

/// From the description of one stream with one coder, which is how every writer packs a header.
fn unpacked_size(mut bytes: &[u8]) -> Option<u64> {
    let bytes = &mut bytes;
    let expect =
        |bytes: &mut &[u8], fixed: &[u8]| bytes.strip_prefix(fixed).map(|rest| *bytes = rest);
    // The stream's position, size and, perhaps, CRC.
    expect(bytes, &[0x06])?;
    number(bytes)?;
    expect(bytes, &[1, 0x09])?;
    number(bytes)?;
    if expect(bytes, &[0x0a, 1]).is_some() {
        bytes.split_off(..4)?;
    }
    // The coder's name and, perhaps, properties.
    expect(bytes, &[0, 0x07, 0x0b, 1, 0, 1])?;
    let flags = *bytes.split_off_first().filter(|flags| *flags & 0xd0 == 0)?;
    bytes.split_off(..usize::from(flags & 0x0f))?;
    if flags & 0x20 != 0 {
        let length = number(bytes)?.try_into().ok()?;
        bytes.split_off(..length)?;
    }
    expect(bytes, &[0x0c])?;
    number(bytes)
}

/// The leading ones of the first byte count the low bytes that follow. Its other bits are the highest.
fn number(bytes: &mut &[u8]) -> Option<u64> {
    let first = *bytes.split_off_first()?;
    let count = first.leading_ones();
    let high = u64::from(first) & (0x7f >> count);
    let low = bytes.split_off(..count as usize)?;
    Some(low.iter().rev().fold(high, |number, &byte| number << 8 | u64::from(byte)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_packed_header_says_its_size_and_no_part_of_that_passes_for_it() {
        let packed =
            b"\x06\x81\x02\x01\x09\x20\x00\x07\x0b\x01\x00\x01\x21\x21\x01\x10\x0c\xc1\x03\x02";
        assert_eq!(unpacked_size(packed), Some(0x01_02_03));
        assert!((0..packed.len()).all(|length| unpacked_size(&packed[..length]).is_none()));
    }
}
