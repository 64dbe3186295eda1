//! Fills a folder that serves as `CUDAUP_MIRROR`, from disk or from any static web server.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use super::Installer;
use super::download::batch_size;
use crate::catalog::{CUDA, nvidia_index};
use crate::fetch::{Download, checksum_of_file};
use crate::home::lock::Access;
use crate::model::{Artifact, Source};
use crate::{files, resources};

const PAGE_START: &str = "<!doctype html>\n<title>Indexes</title>\n";

/// Where a mirror keeps `artifact`.
pub fn place_of(mirror: &Path, artifact: &Artifact) -> PathBuf {
    artifact.path.below(&mirror.join(artifact.source.to_string()))
}

impl Installer<'_> {
    /// Adds the artifacts that `mirror` lacks or holds damaged, and returns how many those were.
    pub fn fill_mirror(&self, mirror: &Path, artifacts: &[Artifact]) -> Result<usize> {
        let is_there = |artifact: &Artifact| {
            checksum_of_file(&place_of(mirror, artifact), artifact.checksum.hasher())
                .is_ok_and(|found| artifact.accepts(&found))
        };
        let unique: BTreeMap<_, _> =
            artifacts.iter().map(|artifact| (&artifact.checksum, artifact)).collect();
        let mut missing =
            resources::filter_map(unique.into_values(), |it| (!is_there(it)).then_some(it));
        missing.sort_by_key(|artifact| &artifact.checksum);

        let store = self.lock_store(Access::Shared)?;
        for batch in missing.chunks(batch_size()) {
            let _locks =
                batch.iter().map(|it| self.lock_artifact(it)).collect::<Result<Vec<_>>>()?;
            let downloads =
                batch.iter().map(|&artifact| Download { artifact, given: None }).collect();
            self.fetch_each("the mirror", downloads, |incoming, _| {
                let place = place_of(mirror, incoming.artifact());
                let mut partial = partial_file(place.parent().context("a file has a folder")?)?;
                let copied = std::io::copy(
                    &mut BufReader::with_capacity(1 << 20, &mut *incoming),
                    &mut partial,
                );
                incoming.verify()?;
                copied?;
                // Another writer may have been quicker.
                if place.symlink_metadata().is_ok() && !is_there(incoming.artifact()) {
                    files::set_aside(&place)?;
                }
                files::rename(&partial.into_temp_path(), &place)?;
                Ok(incoming.discard()?)
            })?;
        }
        drop(store);
        self.tidy();

        for product in [CUDA].into_iter().chain(nvidia_index::ADDON_PRODUCTS) {
            self.mirror_indexes(mirror, product)?;
        }
        Ok(missing.len())
    }

    /// Copies the learned indexes, and writes the listing in which `update` finds them.
    fn mirror_indexes(&self, mirror: &Path, product: &str) -> Result<()> {
        let folder = nvidia_index::folder(product)?.below(&mirror.join(Source::Nvidia.to_string()));
        fs_err::create_dir_all(&folder)?;
        for (version, index) in self.catalog.learned(product)? {
            files::replace(
                &folder.join(nvidia_index::file_name(&version)),
                &files::read_existing(&index)?,
            )?;
        }
        let names: String =
            files::entries(&folder)?.into_iter().map(|(name, _)| name + "\n").collect();
        let mut page = String::from(PAGE_START);
        for version in nvidia_index::versions_in(&names) {
            writeln!(page, "<a href=\"{0}\">{0}</a><br>", nvidia_index::file_name(&version))?;
        }
        let listing = folder.join("index.html");
        if files::read_text(&listing)?
            .is_some_and(|old| !old.is_empty() && !old.starts_with(PAGE_START))
        {
            files::set_aside(&listing)?;
        }
        files::replace(&listing, page.as_bytes())
    }
}

/// A file of this writer's own in `folder`. Those that killed writers have left there go.
fn partial_file(folder: &Path) -> Result<tempfile::NamedTempFile> {
    const ENDING: &str = ".cudaup-partial";
    const ABANDONED_AFTER: Duration = Duration::from_hours(1);
    fs_err::create_dir_all(folder)?;
    for (name, path) in files::entries(folder)? {
        let age = || path.metadata().ok()?.modified().ok()?.elapsed().ok();
        if name.ends_with(ENDING) && age().is_some_and(|age| age > ABANDONED_AFTER) {
            files::remove_file(&path)?;
        }
    }
    Ok(tempfile::Builder::new()
        .suffix(ENDING)
        .make_in(folder, |path| std::fs::File::create_new(path))?)
}
