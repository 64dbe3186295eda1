//! What can be installed: built-in manifests, learned indexes, and the plan made from them.

mod available;
pub mod consult;
pub mod indexes;
pub(crate) mod local_file;
pub(crate) mod lockfile;
pub(crate) mod manifest;
pub mod nvidia_index;
mod plan;
mod spec;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};

pub use self::available::Available;
pub use self::local_file::LocalFile;
pub use self::manifest::{AddonManifest, Build, Manifest};
pub use self::plan::Plan;
pub use self::spec::{InstallSpec, Target};
use crate::files;
use crate::home::Home;
use crate::model::text::listed;
use crate::model::{Component, Family, Hint, Part, Platform, Request, Source, Version};
use crate::toolkit::Receipt;

const RELEASES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/releases.rs"));
const ADDONS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/addons.rs"));

/// The product name of the toolkit itself on NVIDIA's server.
pub const CUDA: &str = "cuda";

/// Each home's `catalog` folder may hold `releases/<release>.toml` and `addons/<name>.toml`, which
/// replace the built-in ones, and `<product>/redistrib_<version>.json`, which add to them.
pub struct Catalog {
    folders: Vec<PathBuf>,
}

impl Catalog {
    pub fn of(home: &Home) -> Self {
        Self { folders: home.with_shared().map(Home::catalog).collect() }
    }

    pub fn built_in() -> Self {
        Self { folders: Vec::new() }
    }

    /// Every known release, on any platform. No manifest is read for this.
    pub fn releases(&self) -> Result<BTreeSet<Version>> {
        let mut releases: BTreeSet<Version> =
            RELEASES.iter().map(|(name, _)| name.parse()).collect::<Result<_>>()?;
        for folder in &self.folders {
            let own = files::entries(&folder.join("releases"))?;
            releases.extend(
                own.iter().filter_map(|(name, _)| name.strip_suffix(".toml")?.parse().ok()),
            );
        }
        releases.extend(self.learned(CUDA)?.into_iter().map(|(release, _)| release));

        Ok(releases)
    }

    pub fn manifest(&self, release: &Version) -> Result<Manifest> {
        let mut manifest: Manifest =
            self.read("releases", &release.to_string(), RELEASES)?.unwrap_or_default();
        if let Some((_, path)) = self.learned(CUDA)?.iter().find(|(learned, _)| learned == release)
            && manifest.lacks_index()
        {
            manifest.add_index(
                nvidia_index::import_release(&files::read_existing(path)?, release)
                    .map_err(|error| unreadable(error, path))?,
            );
        }
        Ok(manifest)
    }

    pub fn addon(&self, name: &str) -> Result<AddonManifest> {
        let mut manifest: AddonManifest = self.read("addons", name, ADDONS)?.unwrap_or_default();
        for (_, path) in self.learned(name)? {
            manifest.builds.extend(
                nvidia_index::import_addon(&files::read_existing(&path)?, name)
                    .map_err(|error| unreadable(error, &path))?,
            );
        }
        Ok(manifest)
    }

    /// The newest release that matches and that `source`, if given, has for `platform`.
    pub fn newest(
        &self,
        request: &Request,
        platform: &Platform,
        source: Option<Source>,
    ) -> Result<Available> {
        let releases = self.releases()?;
        let mut platforms = BTreeSet::new();
        for release in releases.iter().rev().filter(|release| request.matches(release)) {
            let manifest = self.manifest(release)?;
            platforms.extend(manifest.artifacts.keys().cloned());
            let available = Available::of(release.clone(), platform, manifest);
            // A patch that a source has only in part is passed over for one that it has whole.
            let has = |source: Source| {
                let holds = |family: &str| {
                    available
                        .artifacts
                        .iter()
                        .any(|it| it.source == source && it.main().family() == family)
                };
                let is_own =
                    available.lacks.is_empty() || *request == Request::Release(release.clone());
                available.artifacts.iter().any(|it| it.source == source)
                    && (is_own || holds("nvcc") && holds("cublas"))
            };
            if !available.artifacts.is_empty() && source.is_none_or(has) {
                return Ok(available);
            }
        }
        Err(match source {
            _ if platforms.is_empty() => unknown(request, &releases),
            Some(source) if platforms.contains(platform) => {
                anyhow!("{source} does not have CUDA {request} for {platform}")
                    .hint("leave out --source")
            }
            _ => anyhow!(
                "CUDA {request} is known for {}, but not for {platform}",
                listed(platforms)
            )
            .hint("run `cudaup update` to learn more, or choose from `cudaup list --available`"),
        })
    }

    /// What can go into an installed toolkit.
    pub fn available_to(&self, receipt: &Receipt) -> Result<Available> {
        let mut available = Available::of(
            receipt.release.clone(),
            &receipt.platform,
            self.manifest(&receipt.release)?,
        );
        // An installer that no manifest lists stands for the whole release.
        let mut own = receipt.picks.iter().map(|pick| &pick.artifact);
        if let Some(own) = own.find(|it| it.source == Source::File && !it.main().is_addon()) {
            available.artifacts = vec![own.clone()];
        }
        Ok(available)
    }

    /// Every name that an installed toolkit has or can be given, add-ons that fit it included.
    pub fn possible_components(&self, receipt: &Receipt) -> Result<BTreeSet<Component>> {
        let addons: Vec<_> =
            Family::addons().map(|family| Component::whole(&family.name)).collect();
        let mut available = self.available_to(receipt)?;
        available.load_addons(self, &addons)?;
        let mut components = available.components();
        for addon in &addons {
            let builds = available.fitting_builds(addon.family());
            components.extend(
                builds.filter_map(|build| build.artifacts.first()).map(|it| it.main().clone()),
            );
        }
        components.extend(receipt.components().into_iter().cloned());
        // A library's own name stands for its run-time part and headers together.
        let runtimes = components.iter().filter(|component| component.part() == Part::Runtime);
        let libraries: Vec<_> = runtimes.map(|part| Component::whole(part.family())).collect();
        components.extend(libraries);
        Ok(components)
    }

    /// The indexes of a product that `update` or `install` has kept.
    pub fn learned(&self, product: &str) -> Result<Vec<(Version, PathBuf)>> {
        let mut indexes = Vec::new();
        for folder in &self.folders {
            let entries = files::entries(&folder.join(product))?;
            indexes.extend(entries.into_iter().filter_map(|(name, path)| {
                let version = nvidia_index::versions_in(&name).pop_first()?;
                (name == nvidia_index::file_name(&version)).then_some((version, path))
            }));
        }
        Ok(indexes)
    }

    fn read<T: serde::de::DeserializeOwned>(
        &self,
        kind: &str,
        name: &str,
        built_in: &[(&str, &str)],
    ) -> Result<Option<T>> {
        for folder in &self.folders {
            let path = folder.join(kind).join(format!("{name}.toml"));
            if let Some(text) = files::read_text(&path)? {
                return files::parse_toml(&text)
                    .map(Some)
                    .map_err(|error| unreadable(error, &path));
            }
        }
        let text = built_in.iter().find(|(known, _)| *known == name).map(|(_, text)| text);
        text.map(|text| {
            toml::from_str(text)
                .with_context(|| format!("the built-in manifest of {name} is invalid"))
        })
        .transpose()
    }
}

fn unreadable(error: anyhow::Error, path: &std::path::Path) -> anyhow::Error {
    error.context(format!("cannot read {}", path.display())).hint("correct or delete that file")
}

/// Names the releases on either side of the one asked for.
pub fn unknown(request: &Request, releases: &BTreeSet<Version>) -> anyhow::Error {
    if let Request::Linked(name) = request
        && Family::find(name).is_some()
    {
        return anyhow!("{name} is a component, not a release").hint(format!(
            "put `-c {name}` after a release, or run `cudaup component add {name}`"
        ));
    }
    let Request::Release(wanted) = request else {
        return anyhow!("`{request}` is not a CUDA release").hint(
            "give a version such as 12.9, or `latest`; `cudaup list --available` shows them all",
        );
    };
    let older = releases.range(..wanted).rev().take(2).collect::<Vec<_>>().into_iter().rev();
    let nearest = listed(older.chain(releases.range(wanted..).take(2)));
    anyhow!("CUDA {wanted} is not a known release; the nearest are {nearest}")
        .hint("`cudaup list --available` shows them all, and `cudaup update` learns newer ones")
}
