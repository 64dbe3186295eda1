//! Shares the cores and the memory among the artifacts that are arriving.

use crate::fetch::ArtifactReader;
use crate::resources;
use crate::unpack::Budget;

/// Each decoder holds a window of up to 8 MB, which bounds how many may run.
const MAX_DECODERS: usize = 6;
/// Shared by all decoders that can use several threads.
const THREAD_MEMORY: u64 = 300 << 20;

pub(super) struct DecoderPool {
    cores: usize,
    /// The bytes of the artifacts that set the pace.
    large_in_all: u64,
}

impl DecoderPool {
    /// `sizes` has a zero for each artifact of unknown size.
    pub fn new(sizes: &[u64]) -> Self {
        let cores = resources::cores();
        let large = sizes.iter().max().unwrap_or(&0) / 8;
        let large_sizes = || sizes.iter().filter(|&&size| size >= large);
        Self { cores, large_in_all: large_sizes().sum() }
    }

    /// Calls `work` on each of `queue`, which has the largest first, until it returns false.
    pub fn work_through(
        &self,
        queue: Vec<ArtifactReader>,
        work: impl Fn(ArtifactReader) -> bool + Sync,
    ) {
        // One to a core: with more, the largest archive would get only its share, and finish alone.
        let fewest = if resources::is_memory_short() { 1 } else { 2 };

        let _ = resources::try_map(self.cores.clamp(fewest, MAX_DECODERS), queue, |incoming| {
            if work(incoming) { Ok(()) } else { Err(()) }
        });
    }

    /// What the unpacking of `incoming` may use.
    pub fn equip(&self, incoming: &ArtifactReader) -> Budget {
        let packed_size = incoming.size().ok();
        let share = u128::from(THREAD_MEMORY) * u128::from(packed_size.unwrap_or(1))
            / u128::from(self.large_in_all.max(1));
        Budget {
            packed_size,
            thread_memory: u64::try_from(share).unwrap_or(u64::MAX).min(THREAD_MEMORY),
        }
    }
}
