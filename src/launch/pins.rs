//! The pin that governs a call of nvcc, which a build may make from outside its project.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

use super::call::Call;
use crate::context::Context;
use crate::env::{Env, variables};
use crate::files;
use crate::home::{Home, cache};
use crate::host::cmake::BuildFolder;
use crate::model::{Hint, Request};
use crate::select::Selection;
use crate::toolkit::{Kind, Toolkit};

const RECONFIGURE: &str = "empty the build folder, and configure it again from the project's folder with `cuda-env cmake ...`";

/// Where a call is made, and for what.
pub(super) struct CallContext<'a> {
    env: &'a Env,
    pub home: &'a Home,
    pub call: &'a Call,
    folder: &'a Path,
    /// Only for the build's own calls: a call typed in that folder may be for any toolkit.
    pub build: Option<BuildFolder>,
}

impl<'a> CallContext<'a> {
    pub fn new(context: &'a Context, call: &'a Call) -> Result<Self> {
        let folder = context.env.working_folder()?;
        let is_cmakes =
            call.output().is_some_and(|output| output.iter().any(|name| name == "CMakeFiles"));
        // ccache preprocesses to a file of its own.
        let is_builds = is_cmakes || call.is_from_ccache && call.has("-E");
        let build = if is_builds { folder.ancestors().find_map(BuildFolder::at) } else { None };
        Ok(Self { env: &context.env, home: &context.home, call, folder, build })
    }

    /// What is asked for here, short of the default.
    pub fn selection(&self, argument: Option<Request>) -> Result<Option<Selection>> {
        Selection::explicit(self.env, argument)?.map_or_else(|| self.pin(), |it| Ok(Some(it)))
    }

    /// CMake has cached the headers, libraries and architectures of the toolkit that it first saw.
    pub fn check_build_folder(
        &self,
        toolkit: &Toolkit,
        selection: Option<&Selection>,
    ) -> Result<()> {
        let Some(build) = &self.build else { return Ok(()) };
        let Some(configured) = build.series().filter(|it| *it != toolkit.release().series()) else {
            return Ok(());
        };
        let why = selection
            .map_or_else(|| "which this nvcc belongs to".into(), |it| it.origin.to_string());
        let (folder, name) = (build.path.display(), toolkit.name());
        Err(anyhow!("{folder} was configured for CUDA {configured}, but the build now gets CUDA {name} ({why})").hint(RECONFIGURE))
    }

    /// The pin above the working folder, else above CMake's top source folder, else above the inputs.
    /// The first two speak for the whole build, so a dependency's pin does not count beside them.
    fn pin(&self) -> Result<Option<Selection>> {
        if let Some(here) = Selection::pinned_at(self.home, self.folder)? {
            return Ok(Some(here));
        }
        match self.build.as_ref().and_then(BuildFolder::source) {
            Some(source) => Selection::pinned_at(self.home, source),
            None => self.pin_of_inputs(),
        }
    }

    fn pin_of_inputs(&self) -> Result<Option<Selection>> {
        let of_objects = self.call.objects().filter_map(|object| {
            Some(PathBuf::from(files::read_small_text(&self.note_on(object)).ok()??))
        });
        let inputs = self.call.sources().chain(self.call.objects());
        let mut folders: Vec<PathBuf> = inputs.filter_map(|input| self.folder_of(input)).collect();
        folders.extend(of_objects);
        folders.dedup();
        let mut pins = Vec::new();
        for folder in folders {
            pins.extend(Selection::pinned_at(self.home, &folder)?);
        }
        // A project's pin beats that of a dependency in one of its folders.
        let folder = |pin: &Selection| {
            pin.project().map(|project| project.folder.clone()).unwrap_or_default()
        };
        pins.sort_by_key(|pin| folder(pin).components().count());
        let Some(first) = pins.first() else { return Ok(None) };
        let disagrees = |pin: &&Selection| {
            pin.request != first.request && !folder(pin).starts_with(folder(first))
        };
        match pins.iter().find(disagrees) {
            Some(other) => Err(anyhow!(
                "the inputs are for CUDA {} ({}) and for CUDA {} ({})",
                first.request,
                first.origin,
                other.request,
                other.origin
            )
            .hint(format!(
                "choose one for the whole build, as in `cuda-env +{} COMMAND`",
                first.request
            ))),
            None => Ok(Some(first.clone())),
        }
    }

    /// An object outside its project has no pin above it, and yet has to be linked by the same toolkit.
    pub fn note_objects(&self, selection: Option<&Selection>) {
        let project = selection.and_then(Selection::project);
        let elsewhere =
            project.filter(|it| self.build.is_none() && !self.folder.starts_with(&it.folder));
        for note in self.call.objects_made().iter().map(|object| self.note_on(object)) {
            match elsewhere {
                Some(project) => {
                    drop(self.home.remember(&note, project.folder.as_os_str().as_encoded_bytes()));
                }
                None => drop(std::fs::remove_file(note)),
            }
        }
    }

    fn note_on(&self, object: &Path) -> PathBuf {
        let path =
            self.folder_of(object).unwrap_or_default().join(object.file_name().unwrap_or_default());
        self.home.cache().join(cache::OBJECTS).join(cache::key(path.as_os_str().as_encoded_bytes()))
    }

    /// Without `..`, which would lead the search for a pin through the working folder.
    fn folder_of(&self, file: &Path) -> Option<PathBuf> {
        dunce::canonicalize(self.folder.join(file).parent()?).ok()
    }

    /// Stops a build that calls one toolkit's own nvcc where another toolkit is selected.
    /// Returns the selection that stands for `toolkit`.
    pub fn confirm(&self, toolkit: &Toolkit, selection: Selection) -> Result<Selection> {
        if self.admits(&selection, toolkit) {
            return Ok(selection);
        }
        let project = self.env.path(variables::PROJECT).filter(|_| selection.project().is_some());
        let of_command =
            project.and_then(|folder| Selection::pinned_at(self.home, &folder).ok()?);
        if let Some(pin) = of_command.filter(|pin| self.admits(pin, toolkit)) {
            return Ok(pin);
        }
        let variant = &selection.variant;
        Err(anyhow!(
            "the build runs the nvcc of CUDA {} ({}), but CUDA {}{variant} is selected ({})",
            toolkit.name(),
            toolkit.prefix.display(),
            selection.request,
            selection.origin
        )
        .hint(match self.build {
            Some(_) => RECONFIGURE.into(),
            None => format!(
                "run a clean build with `cuda-env COMMAND` in the project, or with `cuda-env +{} COMMAND` to stay on that toolkit",
                toolkit.release().series()
            ),
        }))
    }

    fn admits(&self, selection: &Selection, toolkit: &Toolkit) -> bool {
        let has_other_addons = selection.project().is_some()
            && toolkit.kind != Kind::Standalone
            && selection.variant != toolkit.id.variant;
        match &selection.request {
            Request::System => true,
            Request::Linked(_) => self
                .home
                .find_plain(&selection.request)
                .ok()
                .flatten()
                .is_some_and(|linked| files::is_same(&linked.prefix, &toolkit.prefix)),
            request => request.matches(toolkit.release()) && !has_other_addons,
        }
    }
}
