//! Where every format delivers its entries: the limits, the path guard and the writing.

use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};

use super::digest::copy;
use super::{BUFFER, Blob, Budget, Content, Entry, Hashing, Listing, Packing, installer};
use crate::files;
use crate::model::InnerPath;

// The largest real toolkit unpacks to about 10 GB in 20,000 files, none packed tighter than 12 to 1.
const MAX_ENTRIES: usize = 250_000;
const MAX_UNPACKED: u64 = 64 << 30;
const MAX_EXPANSION: u64 = 100;
/// Any archive may expand this far, however small it is.
const FREE_EXPANSION: u64 = 256 << 20;
/// For one decoder's dictionary. `xz -9` needs 65 MiB.
pub(super) const MAX_DECODER_MEMORY: u64 = 400 << 20;

pub(super) struct Extractor<'a> {
    folder: &'a Path,
    pub budget: Budget,
    listing: Listing,
    /// Each file's place in the listing, for hard links, which name an earlier file.
    numbers: HashMap<InnerPath, usize>,
    /// The hashes of the folders that the paths so far imply.
    folders: HashSet<u64>,
    entries_seen: usize,
    bytes_seen: u64,
    buffer: Vec<u8>,
}

impl<'a> Extractor<'a> {
    pub fn new(folder: &'a Path, budget: Budget) -> Self {
        Self {
            folder,
            budget,
            listing: Listing::default(),
            numbers: HashMap::new(),
            folders: HashSet::new(),
            entries_seen: 0,
            bytes_seen: 0,
            buffer: vec![0; BUFFER],
        }
    }

    pub fn packing(&self) -> Packing {
        self.listing.packing
    }

    pub fn set_packing(&mut self, packing: Packing) {
        self.listing.packing = packing;
    }

    /// Counts an entry against the limits before any of it is decoded, whether it is kept or not.
    pub fn charge(&mut self, size: u64) -> Result<()> {
        self.entries_seen += 1;
        self.bytes_seen = self.bytes_seen.saturating_add(size);
        ensure!(
            self.entries_seen <= MAX_ENTRIES,
            "it has more than the limit of {MAX_ENTRIES} entries"
        );
        ensure!(
            self.bytes_seen <= MAX_UNPACKED,
            "it unpacks to more than the limit of {} GiB",
            MAX_UNPACKED >> 30
        );
        ensure!(
            self.budget
                .packed_size
                .is_none_or(|packed| self.bytes_seen
                    <= FREE_EXPANSION + packed.saturating_mul(MAX_EXPANSION)),
            "it expands to more than the limit of {MAX_EXPANSION} times its size"
        );
        Ok(())
    }

    /// Whether an entry is worth keeping.
    pub fn wants(&mut self, path: &InnerPath) -> bool {
        if &**path == "info/index.json" && self.packing() == Packing::Archive {
            self.set_packing(Packing::Conda);
        }
        let wanted = match self.packing() {
            Packing::Installer => installer::is_worth_keeping(path),
            _ => !path.starts_with("info/") || path.starts_with("info/licenses/"),
        };
        if !wanted && self.packing() == Packing::Installer && self.listing.skipped.len() < 200 {
            self.listing.skipped.insert(path.folders().nth(1).unwrap_or(path).to_owned());
        }
        wanted
    }

    /// Writes a file of exactly `size` bytes. Of its mode only "executable" survives.
    pub fn file(
        &mut self,
        path: InnerPath,
        executable: bool,
        size: u64,
        data: &mut dyn Read,
    ) -> Result<()> {
        let number = self.listing.entries.len();
        let mut file = files::create_read_only(&self.folder.join(number.to_string()), executable)?;
        files::reserve(&file, 0..size);
        let (mut data, mut hashing) = (data.take(size), Hashing::new(&mut file));
        copy(&mut data, &mut hashing, &mut self.buffer)?;
        ensure!(data.limit() == 0, "it ends in the middle of {path}");
        let digest = hashing.digest();
        let blob =
            Blob { number, size, modified: Blob::time_of(&file.metadata()?), digest, executable };
        self.numbers.insert(path.clone(), number);
        self.list(path, Content::File(blob))
    }

    /// Notes a symbolic link, unless it leads out of the archive.
    pub fn symlink(&mut self, path: InnerPath, target: &str) -> Result<()> {
        path.follow(target).map_or(Ok(()), |target| self.list(path, Content::Link(target)))
    }

    /// Notes a second name for an earlier file, unless that was left out. In a prefix it may be a copy.
    pub fn hard_link(&mut self, path: InnerPath, original: &InnerPath) -> Result<()> {
        let Some(&number) = self.numbers.get(original) else { return Ok(()) };
        let content = self.listing.entries[number].content.clone();
        if let Content::File(blob) = &content {
            self.charge(blob.size)?;
        }
        self.list(path, content)
    }

    /// Each new folder on the way counts as an entry too.
    fn list(&mut self, path: InnerPath, content: Content) -> Result<()> {
        for folder in path.folders().rev() {
            if !self.folders.insert(self.folders.hasher().hash_one(folder)) {
                break;
            }
            self.charge(0)?;
        }
        self.listing.entries.push(Entry { path, content });
        Ok(())
    }

    pub fn finish(self) -> Listing {
        self.listing
    }
}
