//! How a download is divided among connections, and how much of each piece has arrived.

/// At most this many, so that their record fits in a partial file's header.
pub(super) const MAX_PIECES: usize = 1024;

/// The end of the only piece of a file whose size is not known yet.
pub(super) const OPEN_END: u64 = u64::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Piece {
    pub start: u64,
    /// Everything from `start` up to here is in the partial file.
    pub filled: u64,
    pub end: u64,
    pub claimed: bool,
}

impl Piece {
    pub fn is_done(&self) -> bool {
        self.filled == self.end
    }

    pub fn is_free(&self) -> bool {
        !self.claimed && !self.is_done()
    }
}

/// Depends on nothing but the size, so that a later run finds the same pieces.
pub(super) fn divide(size: Option<u64>) -> Vec<Piece> {
    let piece = |start, end| Piece { start, filled: start, end, claimed: false };
    let Some(size) = size else { return vec![piece(0, OPEN_END)] };
    // Small enough to keep every connection busy, large enough to make a request's delay negligible.
    let length = (size / 16).clamp(4 << 20, 32 << 20).next_multiple_of(1 << 20);
    (0..size.div_ceil(length))
        .map(|index| piece(index * length, size.min((index + 1) * length)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_cover_the_file_exactly() {
        for size in [1, 4 << 20, (4 << 20) + 1, 468_000_000, crate::fetch::MAX_DOWNLOAD] {
            let pieces = divide(Some(size));
            assert!(pieces.len() <= MAX_PIECES);
            assert_eq!((pieces[0].start, pieces[pieces.len() - 1].end), (0, size));
            assert!(pieces.windows(2).all(|pair| pair[0].end == pair[1].start));
        }
    }
}
