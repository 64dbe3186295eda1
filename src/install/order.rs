//! From a request or a project to the release and variant that are to be installed.

use anyhow::{Result, anyhow};

use crate::catalog::{Available, Catalog, InstallSpec, indexes};
use crate::download::Downloader;
use crate::model::{ComponentSpec, Hint, Platform, Request, Source, Version};
use crate::project::{Lockfile, Pin, Project};
use crate::toolkit::{Toolkit, ToolkitId, Variant};

/// One prefix, and what it should hold.
pub struct Order {
    pub available: Available,
    pub variant: Variant,
    pub spec: InstallSpec,
}

impl Order {
    /// For the plain toolkit of a release.
    pub fn plain(available: Available, spec: InstallSpec) -> Self {
        Self { available, variant: Variant::Plain, spec }
    }

    /// For an installer whose checksum the user gives, so that no manifest need know its release.
    pub fn of_unlisted(
        catalog: &Catalog,
        request: &Request,
        platform: &Platform,
        spec: InstallSpec,
    ) -> Result<Self> {
        match request {
            Request::Release(release) if release.is_exact() => {
                let known =
                    catalog.manifest(release)?.artifacts.remove(platform).unwrap_or_default();
                Ok(Self::plain(Available::new(release.clone(), platform.clone(), known), spec))
            }
            _ => Err(anyhow!("`{request}` does not say which release the file is")
                .hint("with --sha256, name the exact release, such as 8.0.27")),
        }
    }

    /// For a project's toolkit. `spec` is from [`InstallSpec::of_project`].
    pub fn of_project(
        downloader: &Downloader,
        project: &Project,
        lockfile: Option<&Lockfile>,
        platform: &Platform,
        spec: InstallSpec,
        is_dry_run: bool,
    ) -> Result<Self> {
        let (request, variant) = match lockfile.zip(spec.lock.as_ref()) {
            Some((Lockfile { release, .. }, locked)) => {
                (Request::Release(release.clone()), locked.variant(downloader.home, release).0)
            }
            None => (project.pin.request.clone(), project.pin.variant()),
        };
        Ok(Self {
            available: newest(downloader, &request, platform, spec.source, is_dry_run)?,
            variant,
            spec,
        })
    }

    /// For adding to an installed toolkit.
    pub fn of_addition(
        catalog: &Catalog,
        toolkit: &Toolkit,
        mut components: Vec<ComponentSpec>,
    ) -> Result<Self> {
        let variant = toolkit.id.variant.clone();
        for spec in &mut components {
            *spec = variant
                .fixed()
                .iter()
                .find(|fixed| fixed.component == spec.component)
                .unwrap_or(spec)
                .clone();
        }
        let spec = InstallSpec { components, ..InstallSpec::default() };
        Ok(Self { available: catalog.available_to(&toolkit.managed_receipt()?)?, variant, spec })
    }

    pub fn id(&self) -> ToolkitId {
        ToolkitId { release: self.available.release.clone(), variant: self.variant.clone() }
    }
}

/// The newest known match. An exact release that no manifest knows is looked up at NVIDIA, and its
/// index is kept unless this is a dry run.
pub fn newest(
    downloader: &Downloader,
    request: &Request,
    platform: &Platform,
    source: Option<Source>,
    is_dry_run: bool,
) -> Result<Available> {
    let (home, catalog) = (downloader.home, Catalog::of(downloader.home));
    if let Request::Release(release) = request
        && release.is_exact()
        && *platform == Platform::host()
        && !catalog.releases()?.contains(release)
        && let Some(from_a_file) = home.find_plain(request)?
    {
        return catalog.available_to(&from_a_file.managed_receipt()?);
    }
    match indexes::if_unknown(&catalog, &downloader.fetcher, request)? {
        Some(index) if is_dry_run => return index.available(platform),
        Some(index) => index.keep(home)?,
        None => {}
    }
    catalog.newest(request, platform, source)
}

/// The lock for `pin`. It keeps the release of `earlier` where the pin allows. Failing that it takes
/// the release `in_use`, and failing that the newest.
pub fn lockfile_for(
    downloader: &Downloader,
    pin: &Pin,
    earlier: Option<&Lockfile>,
    in_use: Option<Version>,
    source: Option<Source>,
) -> Result<Lockfile> {
    let earlier = earlier.filter(|earlier| pin.request.matches(&earlier.release));
    let kept = earlier.map(|earlier| earlier.release.clone()).or(in_use);
    let request = kept.map_or_else(|| pin.request.clone(), Request::Release);
    let release = newest(downloader, &request, &Platform::host(), source, false)?.release;
    Catalog::of(downloader.home).lockfile(pin, release, earlier, source)
}
