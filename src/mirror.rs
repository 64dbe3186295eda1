//! Fills a folder that serves as `CUDAUP_MIRROR`, from disk or from any static web server.

use std::fmt::Write;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::catalog::{Catalog, nvidia_index};
use crate::download::Downloader;
use crate::fetch::{ArtifactReader, Download, checksum_of_file};
use crate::home::lock::{Access, Lock};
use crate::model::{Artifact, Source};
use crate::{files, install, resources};

const PAGE_START: &str = "<!doctype html>\n<title>Indexes</title>\n";

/// Where a mirror keeps `artifact`.
pub fn place_of(mirror: &Path, artifact: &Artifact) -> PathBuf {
    artifact.own_path().below(&mirror.join(artifact.source.to_string()))
}

/// Adds the artifacts that `mirror` lacks or holds damaged, and returns how many those were.
pub fn fill(downloader: &Downloader, mirror: &Path, artifacts: &[Artifact]) -> Result<usize> {
    let is_there = |artifact: &Artifact| {
        checksum_of_file(&place_of(mirror, artifact), artifact.checksum.hasher())
            .is_ok_and(|found| artifact.accepts(&found))
    };
    let missing = resources::filter_map(artifacts, |artifact| {
        (!is_there(artifact)).then_some(Download { artifact, given: None })
    });
    let copy = |reader: &mut ArtifactReader, _| {
        let place = place_of(mirror, reader.artifact());
        let mut partial = partial_file(place.parent().context("a file has a folder")?)?;
        let copied =
            std::io::copy(&mut BufReader::with_capacity(1 << 20, &mut *reader), &mut partial);
        reader.verify()?;
        copied?;
        // Another writer may have been quicker.
        if place.symlink_metadata().is_ok() && !is_there(reader.artifact()) {
            files::set_aside(&place)?;
        }
        files::rename(&partial.into_temp_path(), &place)?;
        Ok(reader.discard()?)
    };
    let added = downloader.each(
        &Lock::store(downloader.home, Access::Shared)?,
        "the mirror",
        missing,
        |_| None,
        copy,
    )?;
    install::tidy(downloader.home);
    for product in nvidia_index::products() {
        copy_indexes(&Catalog::of(downloader.home), mirror, product)?;
    }
    Ok(added.len())
}

/// Copies the learned indexes, and writes the listing in which `update` finds them.
fn copy_indexes(catalog: &Catalog, mirror: &Path, product: &str) -> Result<()> {
    let folder = nvidia_index::folder(product)?.below(&mirror.join(Source::Nvidia.to_string()));
    fs_err::create_dir_all(&folder)?;
    for (version, index) in catalog.learned(product)? {
        files::replace(
            &folder.join(nvidia_index::file_name(&version)),
            &files::read_existing(&index)?,
        )?;
    }
    let names: String = files::entries(&folder)?.into_iter().map(|(name, _)| name + "\n").collect();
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
