//! The fast hash by which `verify` knows a file.

use std::fmt;
use std::io::{self, Read, Write};
use std::path::Path;

use twox_hash::XxHash3_128;

/// XXH3-128 of a file: enough to notice damage and edits, and too fast to slow an install.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Digest(u128);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(XxHash3_128::oneshot(bytes))
    }

    pub fn of_file(path: &Path) -> io::Result<Self> {
        let mut file = fs_err::File::open(path)?;
        let length = usize::try_from(file.metadata()?.len()).unwrap_or(usize::MAX);
        let mut hashing = Hashing::new(io::sink());
        copy(&mut file, &mut hashing, &mut vec![0; length.clamp(1, super::BUFFER)])?;
        Ok(hashing.digest())
    }
}

/// Copies in full buffers. `io::copy` would write each of a decoder's short reads.
pub(super) fn copy(
    input: &mut impl Read,
    output: &mut impl Write,
    buffer: &mut [u8],
) -> io::Result<()> {
    let mut filled = 0;
    loop {
        let count = input.read(&mut buffer[filled..])?;
        filled += count;
        if count == 0 || filled == buffer.len() {
            output.write_all(&buffer[..std::mem::take(&mut filled)])?;
        }
        if count == 0 {
            return Ok(());
        }
    }
}

/// Digests what is written through it.
pub struct Hashing<W> {
    output: W,
    hasher: XxHash3_128,
}

impl<W> Hashing<W> {
    pub fn new(output: W) -> Self {
        Self { output, hasher: XxHash3_128::new() }
    }

    pub fn digest(&self) -> Digest {
        Digest(self.hasher.finish_128())
    }
}

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.output.write(bytes)?;
        self.hasher.write(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl std::str::FromStr for Digest {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        u128::from_str_radix(text, 16).map(Self)
    }
}

crate::model::serde_as_text!(Digest);
