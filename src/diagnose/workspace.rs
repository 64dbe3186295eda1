//! This machine and this project, and the release that suits them.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::Result;

use super::build::Build;
use super::{Cause, Finding};
use crate::catalog::{Available, Catalog};
use crate::context::Context;
use crate::env::{Env, variables};
use crate::environment::{self, Entry};
use crate::home::{Home, Settings};
use crate::host::frameworks::{self, Framework};
use crate::host::gpu::Driver;
use crate::model::{Component, ComponentSpec, Family, Platform, Request, Version, VersionRange};
use crate::prefix::Prefix;
use crate::project::Project;
use crate::select::Selection;
use crate::store::CheckDepth;
use crate::toolkit::Toolkit;

/// What is slow to learn is learnt on first use.
pub struct Workspace {
    pub(super) context: Context,
    pub(super) folder: PathBuf,
    /// With this, nothing is taken to be selected.
    pub(super) bad_settings: Option<Finding>,
    /// An error here is something to report, not a reason to stop.
    pub(super) selection: Result<Option<Selection>>,
    /// The selected toolkit, even if it lacks something that the pin asks for.
    pub(super) toolkit: Option<Toolkit>,

    /// The command that failed, if it is known.
    pub(super) build: Option<Build>,
    frameworks: OnceLock<Result<Vec<Framework>, Vec<String>>>,
}

impl Workspace {
    pub fn here(env: &Env) -> Result<Self> {
        let home = Home::locate(env)?;
        let settings = Settings::load(env, &home);
        let summary = "the settings cannot be used, which stops cudaup";
        let bad_settings = settings
            .as_ref()
            .err()
            .map(|error| Finding::of_error(Cause::BadSettings, summary, error));
        let context = Context::new(env, settings.unwrap_or_default(), home);
        let selection = if bad_settings.is_some() { Ok(None) } else { context.selection(None) };
        let chosen = selection.as_ref().ok().and_then(Option::as_ref);
        let toolkit =
            chosen.and_then(|selection| selection.toolkit_as_it_is(&context.home).ok()?);
        let folder = env.working_folder()?.to_owned();
        Ok(Self {
            context,
            folder,
            bad_settings,
            selection,
            toolkit,
            build: None,
            frameworks: OnceLock::new(),
        })
    }

    /// As `command` saw it.
    pub fn of_build(env: &Env, command: &[OsString]) -> Result<Self> {
        let build = Build::of(command);
        let python = build.environment();
        let named = [
            (variables::TOOLKIT, build.request.as_deref()),
            ("VIRTUAL_ENV", python.as_ref().map(|it| it.as_os_str())),
        ];
        let env = env.clone().changed(named.into_iter().filter(|(_, value)| value.is_some()));
        Ok(Self { build: Some(build), ..Self::here(&env)? })
    }

    /// The project whose pin is in force.
    pub(super) fn project(&self) -> Option<&Project> {
        self.selected()?.project()
    }

    /// The project at hand, even if `+REQUEST` or a variable overrides its pin.
    pub(super) fn nearest_project(&self) -> Option<Project> {
        self.project().cloned().or_else(|| Project::find(self.home(), &self.folder).ok()?)
    }

    /// Whether builds here have the selected toolkit's environment.
    pub(super) fn is_entered(&self) -> bool {
        self.build.as_ref().is_some_and(|it| it.is_entered)
            || self.toolkit.is_some() && environment::entered(&self.context) == self.toolkit
    }

    pub(super) fn env(&self) -> &Env {
        &self.context.env
    }

    pub(super) fn home(&self) -> &Home {
        &self.context.home
    }

    /// For what `cuda-env` and the launcher would do with `toolkit` here.
    pub(super) fn entry<'a>(&'a self, toolkit: &'a Toolkit) -> Entry<'a> {
        Entry { context: &self.context, toolkit, selection: self.selected(), program: None }
    }

    pub(super) fn selected(&self) -> Option<&Selection> {
        self.selection.as_ref().ok()?.as_ref()
    }

    pub(super) fn release(&self) -> Option<&Version> {
        self.toolkit.as_ref().map(Toolkit::release)
    }

    pub(super) fn driver(&self) -> &Driver {
        self.context.machine.driver()
    }

    pub(super) fn frameworks(&self) -> &[Framework] {
        self.reading().as_deref().unwrap_or_default()
    }

    /// The frameworks, or the signs in the project's files that do not settle them.
    pub(super) fn reading(&self) -> &Result<Vec<Framework>, Vec<String>> {
        self.frameworks
            .get_or_init(|| frameworks::of_project(self.env(), self.home(), &self.folder))
    }

    /// The version of the gcc add-on that `release` would get within `range`.
    pub(super) fn gcc_addon(&self, release: &Version, range: &VersionRange) -> Option<Version> {
        let mut available = Available::new(release.clone(), Platform::host(), Vec::new());
        available.load_addons(&Catalog::of(self.home()), [&Component::whole(Family::GCC)]).ok()?;
        let builds = available.fitting_builds(Family::GCC).filter(|it| range.contains(&it.version));
        builds
            .max_by_key(|it| (available.is_proven(Family::GCC, it), &it.version))
            .map(|it| it.version.clone())
    }

    /// Whether `release` has each component, and a build of each add-on.
    pub(super) fn can_have(&self, release: &Version, components: &[ComponentSpec]) -> bool {
        if components.is_empty() {
            return true;
        }
        let Ok(mut available) = Catalog::of(self.home()).newest(
            &Request::Release(release.clone()),
            &Platform::host(),
            None,
        ) else {
            return false;
        };
        let offered = available.components();
        let mut own = components
            .iter()
            .filter(|it| !it.component.is_addon() && it.applies_to(&Platform::host()));
        if !own.all(|it| it.component.usual_parts().iter().all(|part| offered.contains(part))) {
            return false;
        }
        let addons = components
            .iter()
            .filter(|it| it.component.is_addon() && it.applies_to(&Platform::host()));
        let is_loaded = available
            .load_addons(&Catalog::of(self.home()), addons.clone().map(|it| &it.component))
            .is_ok();
        is_loaded
            && addons.into_iter().all(|ComponentSpec { component, version }| {
                let mut builds = available.fitting_builds(component.family());
                builds.any(|build| {
                    version.as_ref().is_none_or(|version| version.covers(&build.version))
                })
            })
    }

    /// Takes an add-on's `X.Y` as a minimum, and moves it up to one that exists.
    pub(super) fn obtainable(&self, spec: ComponentSpec) -> ComponentSpec {
        let Some(least) = spec.version.as_ref().filter(|it| it.numbers().len() > 1) else {
            return spec;
        };
        let manifest = Catalog::of(self.home()).addon(spec.component.family()).unwrap_or_default();
        let builds = manifest.builds.iter().filter(|build| build.platform == Platform::host());
        let known = builds.map(|build| build.version.series());
        let next = known.filter(|series| series >= least && series.major() == least.major()).min();
        ComponentSpec {
            version: Some(next.unwrap_or_else(|| Version::new(&[least.major()]))),
            ..spec
        }
    }
}

/// The first file that is plainly not as it was installed, and the number of those.
pub(super) fn damage_in(toolkit: &Toolkit) -> Option<(String, usize)> {
    toolkit.receipt().ok()??;
    let damage = Prefix::at(&toolkit.prefix).damage(CheckDepth::Quick).ok()?;
    Some((damage.first()?.0.below(&toolkit.prefix).display().to_string(), damage.len()))
}
