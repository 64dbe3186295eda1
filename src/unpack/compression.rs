//! gzip, bzip2, xz and zstd, told by their first bytes. In each a file may be several streams in a row.

use std::io::{self, BufRead, Read};

use liblzma::bufread::XzDecoder;
use liblzma::stream::MtStreamBuilder;

use super::extractor::MAX_DECODER_MEMORY;
use crate::resources;

/// What the other decoders and the connections may still take.
const SPARE_THREADS: usize = 24;

/// Passes `input` on as it is if it is none of these.
pub(super) fn decoder<'a>(
    input: &'a mut dyn BufRead,
    thread_memory: u64,
) -> io::Result<Box<dyn Read + 'a>> {
    let mut magic = Vec::new();
    input.take(6).read_to_end(&mut magic)?;
    let input = io::Cursor::new(magic.clone()).chain(input);
    Ok(match magic[..] {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
        [b'B', b'Z', b'h', _, b'1', b'A'] => Box::new(bzip2::bufread::MultiBzDecoder::new(input)),
        // A frame, or a skippable one as pzstd writes first. The default limit refuses windows over 128 MiB.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Box::new(zstd::Decoder::with_buffer(input)?)
        }
        [0xfd, b'7', b'z', b'X', b'Z', 0] => {
            Box::new(XzStreams { current: Some(xz_stream(input, thread_memory)?), thread_memory })
        }
        _ => Box::new(input),
    })
}

/// liblzma uses as many of the threads as the stream's blocks and the memory allow.
fn xz_stream<R: BufRead>(input: R, thread_memory: u64) -> io::Result<XzDecoder<R>> {
    // It fails if it cannot start one, and with no memory for threads it starts none.
    let threads = resources::cores();
    let has_threads = threads > 1
        && resources::startable_threads(threads + SPARE_THREADS) == threads + SPARE_THREADS;
    let stream = MtStreamBuilder::new()
        .threads(threads.try_into().unwrap_or(1))
        .memlimit_threading(if has_threads { thread_memory } else { 0 })
        .memlimit_stop(MAX_DECODER_MEMORY)
        .decoder()?;
    Ok(XzDecoder::new_stream(input, stream))
}

/// The crate's threaded decoder ends with the first stream, which could pass for the end of the archive.
struct XzStreams<R> {
    current: Option<XzDecoder<R>>,
    thread_memory: u64,
}

impl<R: BufRead> Read for XzStreams<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(mut stream) = self.current.take() {
            let count = stream.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                self.current = Some(stream);
                return Ok(count);
            }
            let mut input = stream.into_inner();
            // Zeros may pad a stream.
            while input.fill_buf()?.first() == Some(&0) {
                input.consume(1);
            }
            if !input.fill_buf()?.is_empty() {
                self.current = Some(xz_stream(input, self.thread_memory)?);
            }
        }
        Ok(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn streams_in_a_row_are_one_file() {
        type Pack = fn(&'static [u8]) -> Box<dyn Read>;
        let skippable = b"\x50\x2a\x4d\x18\x01\0\0\0x";
        let formats: [(&[u8], Pack, &[u8]); 4] = [
            (
                b"",
                |text| Box::new(flate2::read::GzEncoder::new(text, flate2::Compression::fast())),
                b"",
            ),
            (
                b"",
                |text| Box::new(bzip2::read::BzEncoder::new(text, bzip2::Compression::fast())),
                b"",
            ),
            (b"", |text| Box::new(liblzma::read::XzEncoder::new(text, 0)), &[0; 8]),
            (skippable, |text| Box::new(zstd::stream::read::Encoder::new(text, 1).unwrap()), b""),
        ];
        for (before, pack, after) in formats {
            let stream = |text| before.chain(pack(text)).chain(after);
            let mut file = io::BufReader::new(stream(b"one ").chain(stream(b"two")));
            assert_eq!(io::read_to_string(decoder(&mut file, 0).unwrap()).unwrap(), "one two");
        }
    }
}
