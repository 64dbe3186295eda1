//! Whole installers, their patches, and the cuDNN and NCCL archives from before NVIDIA's indexes.

use std::path::Path;

use anyhow::{Context, Result};
use cudaup::catalog::{Build, nvidia_index};
use cudaup::model::{
    Artifact, Checksum, Component, Family, Platform, Source, Version, VersionRange,
};
use serde::Deserialize;

use super::Gathered;

#[derive(Deserialize)]
struct Row {
    product: String,
    release: String,
    cuda: String,
    platform: Platform,
    kind: String,
    url: String,
    sha256: Option<String>,
    size: Option<u64>,
    md5: Option<String>,
    note: String,
}

pub fn read(table: &Path, gathered: &mut Gathered) -> Result<()> {
    let mut rows: Vec<Row> = csv::ReaderBuilder::new()
        .delimiter(b'\t')
        .quoting(false)
        .from_path(table)?
        .deserialize()
        .collect::<Result<_, _>>()?;
    rows.retain(|row| row.sha256.is_some() || row.md5.is_some());
    // Installers before their patches and, of two installers, the one with a SHA-256 first.
    rows.sort_by_key(|row| {
        (row.is_patch(), row.release.parse::<Version>().ok(), row.sha256.is_none())
    });

    for row in rows {
        let (release, series): (Version, Version) = (row.release.parse()?, row.cuda.parse()?);
        if row.product != "cuda" {
            let artifacts = vec![row.artifact(vec![Component::whole(&row.product)])?];
            let build = Build {
                cuda: releases_for(&row.product, &release, series),
                version: release,
                platform: row.platform,
                artifacts,
            };
            gathered.addons.entry(row.product).or_default().push(build);
        } else if !series.at_least(&[11, 4]) || !release.at_least(&nvidia_index::FIRST_RELEASE) {
            // A patch is for the last release of its series, whatever its own number says.
            let last_of_series = || {
                gathered
                    .releases
                    .keys()
                    .rfind(|known| series.covers(known))
                    .cloned()
                    .context("a patch has no installer")
            };
            let release = if row.is_patch() { last_of_series()? } else { release };
            let artifact = row.artifact(Family::in_installer(&release, &row.platform))?;
            let artifacts = gathered
                .releases
                .entry(release)
                .or_default()
                .artifacts
                .entry(row.platform.clone())
                .or_default();
            if row.is_patch() || artifacts.is_empty() {
                artifacts.push(artifact);
            }
        }
    }
    Ok(())
}

/// From cuDNN 8.1 a build for one 11.x serves them all. NCCL's serve their own and later ones.
fn releases_for(product: &str, version: &Version, series: Version) -> VersionRange {
    let eleven = Version::new(&[11]);
    match product {
        "cudnn" if eleven.covers(&series) && version.at_least(&[8, 1]) => VersionRange::of(eleven),
        "nccl" if eleven.covers(&series) => {
            VersionRange { since: Some(series), until: Some(eleven) }
        }
        _ => VersionRange::of(series),
    }
}

impl Row {
    fn is_patch(&self) -> bool {
        self.kind.ends_with("-patch")
    }

    fn artifact(&self, holds: Vec<Component>) -> Result<Artifact> {
        let (path, url) = cudaup::fetch::nvidia_address(&self.url)?;
        let checksum: Checksum =
            self.sha256.as_ref().or(self.md5.as_ref()).context("it has a checksum")?.parse()?;
        let earlier_checksum =
            self.note.split_once("sha256 ").and_then(|(_, rest)| rest.get(..64)?.parse().ok());
        Ok(Artifact {
            holds,
            source: Source::Nvidia,
            path,
            url,
            offset: None,
            size: self.size,
            checksum,
            earlier_checksum,
        })
    }
}
