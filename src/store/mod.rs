//! Each artifact, unpacked once, in a folder named by its checksum.
//!
//! A folder appears by one rename after its checksum has passed, and counts while it has its listing.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use indicatif::DecimalBytes;
use log::debug;

use crate::download::Downloader;
use crate::fetch::{ArtifactReader, Download, partial_path};
use crate::home::Home;
use crate::home::lock::Lock;
use crate::model::{Artifact, Checksum, Hint};
use crate::unpack::{self, Blob, Budget, Digest, Entry, Listing};
use crate::{files, resources};

const LISTING: &str = "listing.json";
const LISTING_START: &[u8] = br#"{"packing":"#;

#[derive(Debug)]
pub struct Stored {
    pub folder: PathBuf,
    pub listing: Listing,
}

/// How hard to look for damage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckDepth {
    /// Sizes, and the contents only where a noted time has changed.
    Quick,
    Full,
}

/// Gets `downloads` into the store, unless they are there. `store` is the store's lock.
pub fn obtain(
    downloader: &Downloader,
    store: &Lock,
    what: &str,
    mut downloads: Vec<Download>,
    depth: CheckDepth,
) -> Result<BTreeMap<Checksum, Stored>> {
    let home = downloader.home;
    let find = |artifact: &Artifact| Stored::find(home, &artifact.checksum, depth);
    let mut stored = BTreeMap::new();
    downloads.retain(|Download { artifact, .. }| {
        find(artifact).map(|it| stored.insert(artifact.checksum.clone(), it)).is_none()
    });
    debug!("the store has {} artifacts of {what}, and lacks {}", stored.len(), downloads.len());
    check_space(home, &downloads)?;
    stored.extend(downloader.each(store, what, downloads, find, |reader, budget| {
        Stored::admit(home, reader, budget)
    })?);
    Ok(stored)
}

/// Real toolkits unpack to between two and four times their download.
pub const TYPICAL_EXPANSION: u64 = 3;

fn check_space(home: &Home, downloads: &[Download]) -> Result<()> {
    let in_all =
        downloads.iter().filter_map(Download::size).sum::<u64>().saturating_mul(TYPICAL_EXPANSION);
    // What an interrupted run downloaded is part of that, and already on the disk.
    let partial =
        |it: &Download| files::size_on_disk(&partial_path(&home.downloads(), it.artifact)).ok();
    let needed = in_all.saturating_sub(downloads.iter().filter_map(partial).sum());
    match fs4::available_space(home.root()) {
        Ok(free) if free < needed => {
            let (needed, free) = (DecimalBytes(needed), DecimalBytes(free));
            Err(anyhow!("this needs about {needed} in {}, which has {free} free", home.root().display())
                .hint("try `--profile build` or `minimal`, run `cudaup prune`, or set CUDAUP_HOME to a larger disk"))
        }
        _ => Ok(()),
    }
}

impl Stored {
    /// The artifact's files in this home or the shared one, if they are there and undamaged.
    pub fn find(home: &Home, checksum: &Checksum, depth: CheckDepth) -> Option<Self> {
        home.with_shared()
            .filter_map(|home| Self::open(folder_of(home, checksum)))
            .find(|stored| stored.is_intact(depth))
    }

    /// Unpacks and verifies an artifact, replacing a damaged copy. The caller holds its lock.
    fn admit(home: &Home, incoming: &mut ArtifactReader, budget: Budget) -> Result<Self> {
        let checksum = incoming.artifact().checksum.clone();
        let staged = home.staging().join(checksum.as_str());
        remove_entry(&staged)?;
        files::remove_if_empty(&staged);
        if staged.symlink_metadata().is_ok() {
            files::set_aside(&staged)?;
        }
        fs_err::create_dir(&staged)?;
        // It marks the folder as cudaup's until the listing is written.
        fs_err::File::create(staged.join(LISTING))?;
        let publish = |listing: Listing| {
            files::write_json(fs_err::File::create(staged.join(LISTING))?, &listing)?;
            remove_entry(&folder_of(home, &checksum))?;
            fs_err::create_dir_all(home.store())?;
            let folder = folder_of(home, &checksum);
            if files::rename(&staged, &folder).is_err() {
                // Someone's own files keep the folder there. The listing's name sorts last.
                fs_err::create_dir_all(&folder)?;
                for (name, path) in files::entries(&staged)? {
                    let place = folder.join(name);
                    if place.symlink_metadata().is_ok() {
                        files::set_aside(&place)?;
                    }
                    files::rename(&path, &place)?;
                }
                files::remove_if_empty(&staged);
            }
            Ok(Self { folder, listing })
        };
        let stored = unpack_verified(incoming, &staged, budget)
            .and_then(publish)
            .inspect_err(|_| drop(remove_entry(&staged)))?;
        incoming.discard()?;
        Ok(stored)
    }

    fn open(folder: PathBuf) -> Option<Self> {
        let listing =
            serde_json::from_slice(&files::read_bytes(&folder.join(LISTING)).ok()??).ok()?;
        Some(Self { folder, listing })
    }

    /// The files are read-only, but root ignores that, and an edit in a prefix shows through its hard link.
    fn is_intact(&self, depth: CheckDepth) -> bool {
        let check = |entry: &Entry| {
            let Some(blob) = entry.blob() else { return Ok(()) };
            let path = blob.path(&self.folder);
            let metadata = path.metadata().map_err(drop)?;
            if !files::has_usable_mode(&metadata, blob.executable) {
                files::restore_mode(&path, blob.executable).map_err(drop)?;
            }
            let untouched = depth == CheckDepth::Quick && Blob::time_of(&metadata) == blob.modified;
            let is_intact = metadata.len() == blob.size
                && (untouched || Digest::of_file(&path).is_ok_and(|digest| digest == blob.digest));
            if is_intact { Ok(()) } else { Err(()) }
        };
        let threads = if depth == CheckDepth::Full { resources::cores() } else { 1 };
        resources::try_map(threads, &self.listing.entries, check).is_ok()
    }
}

pub fn is_checksum(name: &str) -> bool {
    name.parse::<Checksum>().is_ok()
}

/// The files that cudaup has written in an entry's folder, whole or half made. The listing is last.
pub fn files_of(folder: &Path) -> Result<Vec<PathBuf>> {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    if !is_checksum(&name) || folder.is_symlink() {
        return Ok(Vec::new());
    }
    // A power cut can leave the listing empty or short.
    let mut start = Vec::new();
    let listing = files::open(&folder.join(LISTING), LISTING_START.len() as u64).ok().flatten();
    let has_listing = listing.is_some_and(|mut file| file.read_to_end(&mut start).is_ok())
        && LISTING_START.starts_with(&start);
    let listed: Option<BTreeSet<usize>> = Stored::open(folder.to_owned()).map(|stored| {
        stored.listing.entries.iter().filter_map(Entry::blob).map(|blob| blob.number).collect()
    });
    let is_ours = |(name, path): &(String, PathBuf)| {
        let Some(file) = path.symlink_metadata().ok().filter(std::fs::Metadata::is_file) else {
            return false;
        };
        match (name.parse::<usize>(), &listed) {
            (Ok(number), Some(listed)) => listed.contains(&number),
            // Windows has no such mode.
            (Ok(_), None) => file.permissions().readonly() || (cfg!(windows) && has_listing),
            (Err(_), _) => name == LISTING && has_listing,
        }
    };
    Ok(files::entries(folder)?.into_iter().filter(is_ours).map(|(_, path)| path).collect())
}

/// Not by a rename, which Docker refuses for a folder from an earlier layer.
pub fn remove_entry(folder: &Path) -> Result<()> {
    let ours = files_of(folder)?;
    ours.iter().try_for_each(|path| files::remove_file(path))?;
    if !ours.is_empty() {
        files::remove_if_empty(folder);
    }
    Ok(())
}

fn folder_of(home: &Home, checksum: &Checksum) -> PathBuf {
    home.store().join(checksum.as_str())
}

fn unpack_verified(
    incoming: &mut ArtifactReader,
    folder: &Path,
    budget: Budget,
) -> Result<Listing> {
    let name = incoming.artifact().file_name().to_owned();
    let unpack =
        if incoming.artifact().part().is_some() { unpack::unpack_part } else { unpack::unpack };
    let unpacked =
        unpack(&mut *incoming, folder, budget).with_context(|| format!("cannot unpack {name}"));
    if unpacked.as_ref().is_err_and(|error| resources::shortage(error).is_some()) {
        return unpacked;
    }
    // A failed or corrupted download also fails to unpack, and is the better explanation.
    incoming.verify()?;
    if unpacked.is_err() {
        incoming.discard()?;
    }
    unpacked.hint("its checksum is right, so downloading again will not help; try another `--source` or file, and report this")
}
