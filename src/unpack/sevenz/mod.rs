//! Windows installers: a 7z archive behind a program that is never run.

mod header;
mod stub;

use std::io::{self, Read, Seek};

use anyhow::{Context, Result, ensure};
use sevenz_rust2::{Archive, ArchiveEntry, BlockDecoder, Password};

pub(super) use self::stub::SIGNATURE;
use super::Packing;
use super::extractor::{Extractor, MAX_DECODER_MEMORY};
use crate::model::InnerPath;
use crate::resources;

/// The library spends up to this many bytes on each byte of the header before cudaup can count the entries.
const HEADER_EXPANSION: u64 = 100;

pub(super) fn unpack(input: impl Read + Seek, extractor: &mut Extractor) -> Result<()> {
    extractor.set_packing(Packing::Installer);
    let mut input = stub::skip(input)?;
    // Real headers have a few thousandths of their installer's size.
    let memory = extractor.budget.packed_size.unwrap_or(0).max(MAX_DECODER_MEMORY);
    let largest = memory.min(resources::memory_limit() / 2) / HEADER_EXPANSION;
    ensure!(
        header::size(&mut input)? <= largest,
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
