//! Copies from a decoder to a file in full buffers. `io::copy` would write each of its short reads.

use std::io::{self, Read, Write};
use std::sync::mpsc;

use super::BUFFER;

pub(super) const WORTH_A_THREAD: u64 = 4 << 20;

pub(super) fn directly(
    input: &mut impl Read,
    output: &mut impl Write,
    buffer: &mut [u8],
) -> io::Result<()> {
    loop {
        let count = fill(input, buffer)?;
        output.write_all(&buffer[..count])?;
        if count < buffer.len() {
            return Ok(());
        }
    }
}

/// Reads on this thread and writes on another, passing a few buffers round.
pub(super) fn on_two_threads(
    input: &mut impl Read,
    output: &mut (impl Write + Send),
) -> io::Result<()> {
    let (to_writer, full) = mpsc::channel::<(Vec<u8>, usize)>();
    let (to_reader, empty) = mpsc::channel();
    std::thread::scope(|scope| {
        let writer = std::thread::Builder::new().spawn_scoped(scope, move || {
            full.into_iter().try_for_each(|(buffer, count)| {
                output.write_all(&buffer[..count]).map(|()| drop(to_reader.send(buffer)))
            })
        })?;
        // If the writer fails, no buffer comes back, which ends this loop.
        for mut buffer in std::iter::repeat_with(|| vec![0; BUFFER]).take(4).chain(empty) {
            let count = fill(input, &mut buffer)?;
            if to_writer.send((buffer, count)).is_err() || count < BUFFER {
                break;
            }
        }
        drop(to_writer);
        writer.join().expect("writing does not panic")
    })
}

/// Reads until `buffer` is full or the input ends.
fn fill(input: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match input.read(&mut buffer[filled..])? {
            0 => break,
            count => filled += count,
        }
    }
    Ok(filled)
}
