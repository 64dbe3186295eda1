//! From a request or a project to the release and variant that are to be installed.

use anyhow::{Result, anyhow};

use crate::catalog::{Available, Catalog, InstallSpec, consult, indexes};
use crate::download::Downloader;
use crate::home::Home;
use crate::model::{ComponentSpec, Hint, Platform, Profile, Request, Source, Version};
use crate::project::{Lockfile, Pin, Project};
use crate::toolkit::{Toolkit, ToolkitId, Variant};

/// One prefix, and what it should hold.
#[derive(Clone)]
pub struct Order {
    /// Whether an earlier patch would meet the request too.
    pub(super) is_any_patch: bool,
    pub available: Available,
    pub variant: Variant,
    pub spec: InstallSpec,
}

impl Order {
    /// For the plain toolkit of a release.
    pub fn plain(available: Available, spec: InstallSpec) -> Self {
        Self { available, variant: Variant::Plain, spec, is_any_patch: false }
    }

    /// For the plain toolkit of the newest release that `request` stands for.
    pub fn of_request(
        downloader: &Downloader,
        request: &Request,
        platform: &Platform,
        spec: InstallSpec,
        is_dry_run: bool,
    ) -> Result<Self> {
        let available = newest(downloader, request, platform, spec.source, is_dry_run)?;
        let is_any_patch = request.matches(&available.release.series());
        Ok(Self { is_any_patch, ..Self::plain(available, spec) })
    }

    /// The same for the patch before, if the request admits that.
    pub(super) fn for_earlier_patch(&self, catalog: &Catalog) -> Option<Self> {
        let Available { release, platform, .. } = &self.available;
        let releases = catalog
            .releases()
            .ok()
            .filter(|_| self.is_any_patch && self.spec.local_files.is_empty())?;
        let earlier = releases.range(release.series()..release.clone()).next_back()?;
        let available =
            catalog.newest(&Request::Release(earlier.clone()), platform, self.spec.source).ok()?;
        Some(Self { available, ..self.clone() })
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
        Ok(Self { variant, ..Self::of_request(downloader, &request, platform, spec, is_dry_run)? })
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
        Ok(Self {
            variant,
            ..Self::plain(catalog.available_to(&toolkit.managed_receipt()?)?, spec)
        })
    }

    /// Where no profile is named, a new patch gets what the one before it has.
    pub(super) fn start_from_earlier_patch(&mut self, home: &Home) -> Result<()> {
        let Self { available, variant, spec, .. } = self;
        let earlier = home
            .find(&Request::Release(available.release.series()), variant)?
            .filter(|it| *it.release() < available.release);
        let Some(receipt) = earlier
            .and_then(|it| it.receipt().ok()?)
            .filter(|_| spec.profile.is_none() && spec.lock.is_none())
        else {
            return Ok(());
        };
        let (profile, offered) =
            (receipt.profile().unwrap_or(Profile::Empty), available.components());
        available.load_addons(&Catalog::of(home), receipt.components())?;
        let further = receipt
            .components()
            .into_iter()
            .filter(|it| !profile.holds(it) && !spec.names(it.family()))
            .filter_map(|component| {
                let version = receipt.addons.get(component.family()).cloned();
                let is_offered = offered.contains(component)
                    || available
                        .fitting_builds(component.family())
                        .any(|it| Some(&it.version) == version.as_ref());
                is_offered.then(|| ComponentSpec { component: component.clone(), version })
            });
        let further: Vec<_> = further.collect();
        log::info!(
            "starting from the components of CUDA {}; --profile chooses others",
            receipt.release
        );
        spec.components.extend(further);
        spec.profile = Some(profile);
        Ok(())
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
    // An installer that was given as a file goes on standing for its release.
    let installed = home
        .find_plain(request)
        .ok()
        .flatten()
        .filter(|_| *platform == Platform::host() && source.is_none());
    if let Some(receipt) = installed.and_then(|it| it.receipt().ok()?)
        && receipt
            .picks
            .iter()
            .any(|it| it.artifact.source == Source::File && !it.artifact.main().is_addon())
        && catalog.releases()?.iter().all(|it| !request.matches(it) || *it <= receipt.release)
    {
        return catalog.available_to(&receipt);
    }
    match indexes::if_unknown(&catalog, &downloader.fetcher, request)? {
        Some(index) if is_dry_run => return index.available(platform),
        Some(index) => index.keep(home)?,
        None => {}
    }
    catalog.newest(request, platform, source)
}

/// Brings the catalogue up to date for what is asked, unless an installed toolkit or a lock has settled it.
pub fn consult(
    downloader: &Downloader,
    request: &Request,
    platforms: &[Platform],
    spec: &InstallSpec,
) -> Result<()> {
    let Downloader { home, fetcher, .. } = downloader;
    if spec.lock.is_some() {
        return Ok(());
    }
    consult::newer_release(home, fetcher, request)?;
    let newest = Catalog::of(home).releases()?.into_iter().rfind(|it| request.matches(it));
    let installed = newest.map_or(Ok(None), |it| home.find_plain(&Request::Release(it)))?;
    let receipt =
        installed.and_then(|it| it.receipt().ok()?).filter(|it| platforms == [it.platform.clone()]);
    if !receipt.is_some_and(|it| spec.is_met_by(&it)) {
        for platform in platforms {
            consult::lacking_components(home, fetcher, request, platform, spec);
        }
    }
    Ok(())
}

/// The lock for `pin`. It keeps the release of `earlier` where the pin allows. Failing that it takes
/// the release `in_use`, and failing that the newest.
pub fn lockfile_for(
    downloader: &Downloader,
    pin: &Pin,
    earlier: Option<&Lockfile>,
    in_use: Option<Version>,
    source: Option<Source>,
    is_dry_run: bool,
) -> Result<Lockfile> {
    let earlier = earlier.filter(|earlier| pin.request.matches(&earlier.release));
    let kept = earlier.map(|earlier| earlier.release.clone()).or(in_use);
    let request = kept.map_or_else(|| pin.request.clone(), Request::Release);
    if !is_dry_run {
        let spec = InstallSpec {
            components: pin.components.iter().cloned().collect(),
            source,
            ..InstallSpec::of_pin(pin, &Platform::host())
        };
        consult(downloader, &request, &Platform::supported(), &spec)?;
    }
    let release = newest(downloader, &request, &Platform::host(), source, is_dry_run)?.release;
    Catalog::of(downloader.home).lockfile(pin, release, earlier, source)
}
