//! The pin that governs a call of nvcc, which a build may make from outside its project.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

use super::call::Call;
use super::cmake::RECONFIGURE;
use crate::files;
use crate::home::{Home, Toolkit, cache, variables};
use crate::host::cmake::BuildFolder;
use crate::model::{Hint, Request};
use crate::select::Selection;

/// Where a call is made, and for what.
pub(super) struct CallContext<'a> {
    pub home: &'a Home,
    pub call: &'a Call,
    pub folder: &'a Path,
    pub build: Option<&'a BuildFolder>,
}

impl CallContext<'_> {
    /// The pin above the working folder, else above `CMake`'s top source folder, else above the inputs.
    /// The first two speak for the whole build, so a dependency's pin does not count beside them.
    pub fn pin(&self) -> Result<Option<Selection>> {
        if let Some(here) = Selection::pinned_at(self.home, self.folder)? {
            return Ok(Some(here));
        }
        match self.build.and_then(BuildFolder::source) {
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
        let project = variables::path(variables::PROJECT).filter(|_| selection.project().is_some());
        let of_command =
            project.and_then(|folder| Selection::pinned_at(self.home, &folder).ok()?);
        if let Some(pin) = of_command.filter(|pin| self.admits(pin, toolkit)) {
            return Ok(pin);
        }
        let variant =
            selection.variant.as_ref().map(|it| format!(" with {it}")).unwrap_or_default();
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
        // A prefix made with --into has no variant in its name.
        let has_other_addons = selection.project().is_some()
            && toolkit.prefix.ends_with(toolkit.id.folder_name())
            && selection.variant != toolkit.id.variant;
        match &selection.request {
            Request::System => true,
            Request::Linked(_) => {
                self.home.find(&selection.request, None).ok().flatten().is_some_and(|linked| {
                    same_file::is_same_file(&linked.prefix, &toolkit.prefix).unwrap_or(false)
                })
            }
            request => request.matches(toolkit.release()) && !has_other_addons,
        }
    }
}
