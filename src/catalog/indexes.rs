//! Learns releases that came out after this cudaup, and keeps their indexes for offline use.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};

use super::nvidia_index::{self, FIRST_RELEASE};
use super::{Available, CUDA, Catalog};
use crate::fetch::Fetcher;
use crate::home::Home;
use crate::model::{Hint, Platform, Request, Source, Version};

/// What `update` found.
#[derive(Debug, Default)]
pub struct Update {
    pub learned: Vec<(&'static str, Version)>,
    /// Indexes that could not be had or read. They do not spoil the others.
    pub skipped: Vec<anyhow::Error>,
}

pub fn update(home: &Home, fetcher: &Fetcher) -> Result<Update> {
    let catalog = Catalog::of(home);
    let mut wanted = Vec::new();
    for release in listed(fetcher, CUDA)? {
        if catalog.manifest(&release)?.lacks_index() {
            wanted.push((CUDA, release));
        }
    }
    let mut update = Update::default();
    for product in nvidia_index::products().skip(1) {
        let builds = catalog.addon(product)?.builds;
        let newest = builds
            .iter()
            .filter(|build| {
                build.artifacts.iter().any(|artifact| artifact.source == Source::Nvidia)
            })
            .map(|build| &build.version)
            .max();
        match listed(fetcher, product) {
            Ok(versions) => wanted.extend(
                versions
                    .into_iter()
                    .filter(|version| Some(version) > newest)
                    .map(|version| (product, version)),
            ),
            Err(error) => update.skipped.push(error),
        }
    }
    for (product, version) in wanted {
        match Index::fetch(fetcher, product, &version).and_then(|index| index.keep(home)) {
            Ok(()) => update.learned.push((product, version)),
            Err(error) => update.skipped.push(error),
        }
    }
    Ok(update)
}

/// The versions of a product of which the server has a usable index.
pub fn listed(fetcher: &Fetcher, product: &str) -> Result<BTreeSet<Version>> {
    let listing = fetcher.listing(Source::Nvidia, &nvidia_index::folder(product)?)?;
    let mut versions = nvidia_index::versions_in(&listing);
    versions.retain(|version| product != CUDA || version.at_least(&FIRST_RELEASE));
    Ok(versions)
}

pub fn text(fetcher: &Fetcher, product: &str, version: &Version) -> Result<Vec<u8>> {
    let path = format!("{}/{}", nvidia_index::folder(product)?, nvidia_index::file_name(version));
    fetcher.document(Source::Nvidia, &path.parse()?)
}

/// The index of the release that `request` names exactly, if no manifest knows it.
pub fn if_unknown(
    catalog: &Catalog,
    fetcher: &Fetcher,
    request: &Request,
) -> Result<Option<Index>> {
    let Request::Release(release) = request else { return Ok(None) };
    let known = catalog.releases()?;
    if release.numbers().len() != 3 || !release.at_least(&FIRST_RELEASE) || known.contains(release)
    {
        return Ok(None);
    }
    Index::fetch(fetcher, CUDA, release).map(Some).map_err(|error| {
        anyhow::anyhow!("{error:#}")
            .context(super::unknown(request, &known).to_string())
            .hint("`cudaup list --available` shows the known releases")
    })
}

/// One of NVIDIA's indexes, which has been found usable.
pub struct Index {
    product: &'static str,
    version: Version,
    json: Vec<u8>,
}

impl Index {
    pub(super) fn fetch(
        fetcher: &Fetcher,
        product: &'static str,
        version: &Version,
    ) -> Result<Self> {
        let name = nvidia_index::file_name(version);
        let json = text(fetcher, product, version)?;
        let check = || -> Result<()> {
            if product == CUDA {
                nvidia_index::import_release(&json, version)?;
            } else {
                ensure!(
                    !nvidia_index::import_addon(&json, product)?.is_empty(),
                    "it lists no {product}"
                );
            }
            Ok(())
        };
        check().with_context(|| format!("cannot use {product}'s {name}"))?;
        Ok(Self { product, version: version.clone(), json })
    }

    /// What a release's index has for `platform`, for a dry run, which keeps nothing.
    pub fn available(&self, platform: &Platform) -> Result<Available> {
        let artifacts =
            nvidia_index::import_release(&self.json, &self.version)?.artifacts.remove(platform);
        let artifacts = artifacts
            .with_context(|| format!("CUDA {} is not made for {platform}", self.version))?;
        Ok(Available::new(self.version.clone(), platform.clone(), artifacts))
    }

    pub fn keep(&self, home: &Home) -> Result<()> {
        let folder = home.catalog().join(self.product);
        home.create()?;
        fs_err::create_dir_all(&folder)?;
        home.write(&folder.join(nvidia_index::file_name(&self.version)), &self.json)
    }
}
