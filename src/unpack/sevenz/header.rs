//! Finds out how large an archive's header is once unpacked, before the library spends memory on it.

use std::io::{Read, Seek, SeekFrom};

use anyhow::{Context, Result};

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
