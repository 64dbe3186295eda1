//! Gets artifacts into the store.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use indicatif::DecimalBytes;

use super::download::batch_size;
use super::{Installer, LocalFile};
use crate::fetch::{Download, partial_path};
use crate::files;
use crate::model::{Artifact, Checksum, Hint};
use crate::store::{CheckDepth, Stored};

/// Real toolkits unpack to between two and four times their download.
const TYPICAL_EXPANSION: u64 = 3;

impl Installer<'_> {
    pub(super) fn obtain(
        &self,
        what: &str,
        artifacts: &[Artifact],
        given: &[LocalFile],
        depth: CheckDepth,
    ) -> Result<BTreeMap<Checksum, Stored>> {
        let mut stored = BTreeMap::new();
        let mut missing: BTreeMap<&Checksum, &Artifact> =
            artifacts.iter().map(|artifact| (&artifact.checksum, artifact)).collect();
        let take_stored = |checksum: &Checksum, stored: &mut BTreeMap<_, _>| {
            let found = Stored::find(self.home, checksum, depth);
            found.map(|found| stored.insert(checksum.clone(), found)).is_some()
        };
        missing.retain(|checksum, _| !take_stored(checksum, &mut stored));

        let download = |artifact| {
            let artifact: &Artifact = artifact;
            let given = given.iter().find(|given| given.artifact.checksum == artifact.checksum);
            Download { artifact, given: given.map(|given| given.file.as_path()) }
        };
        self.check_space(&missing.values().copied().map(download).collect::<Vec<_>>())?;
        for batch in Vec::from_iter(missing).chunks(batch_size()) {
            let (mut locks, mut downloads) = (Vec::new(), Vec::new());
            for &(checksum, artifact) in batch {
                let lock = self.lock_artifact(artifact)?;
                // Whoever held the lock has probably fetched it.
                if !take_stored(checksum, &mut stored) {
                    locks.push(lock);
                    downloads.push(download(artifact));
                }
            }

            stored.extend(self.fetch_each(what, downloads, |incoming, decoders| {
                let budget = decoders.equip(incoming);
                Stored::admit(self.home, incoming, budget)
            })?);
        }
        Ok(stored)
    }

    fn check_space(&self, downloads: &[Download]) -> Result<()> {
        let in_all = downloads
            .iter()
            .filter_map(Download::size)
            .sum::<u64>()
            .saturating_mul(TYPICAL_EXPANSION);
        // What an interrupted run downloaded is part of that, and already on the disk.
        let spooled = downloads.iter().filter_map(|download| {
            files::size_on_disk(&partial_path(&self.home.downloads(), download.artifact)).ok()
        });
        let (needed, root) = (in_all.saturating_sub(spooled.sum()), self.home.root());
        match fs4::available_space(root) {
            Ok(free) if free < needed => {
                let (needed, free) = (DecimalBytes(needed), DecimalBytes(free));
                Err(anyhow!("this needs about {needed} in {}, which has {free} free", root.display())
                    .hint("try `--profile build` or `minimal`, run `cudaup prune`, or set CUDAUP_HOME to a larger disk"))
            }
            _ => Ok(()),
        }
    }
}
