//! The pin that governs a call of nvcc, which a build may make from outside its project.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

use super::call::Call;
use super::installer::Ancestry;
use crate::context::Context;
use crate::env::{Env, variables};
use crate::environment::outputs::{Purpose, SourceTree, Stamp};
use crate::files;
use crate::home::{Home, cache};
use crate::host::build_folder;
use crate::host::cmake::BuildFolder;
use crate::model::{Hint, Request};
use crate::select::Selection;
use crate::toolkit::{Kind, Toolkit};

const RECONFIGURE: &str =
    "configure the build folder again from the project's folder, with `cuda-env cmake ...`";

/// Where a call is made, and for what.
pub(super) struct CallContext<'a> {
    context: &'a Context,
    env: &'a Env,
    ancestry: OnceCell<Ancestry>,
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
        Ok(Self {
            context,
            ancestry: OnceCell::new(),
            env: &context.env,
            home: &context.home,
            call,
            folder,
            build,
        })
    }

    /// What is asked for here, short of the default.
    pub fn selection(&self, argument: Option<Request>) -> Result<Option<Selection>> {
        Selection::explicit(self.env, argument)?.map_or_else(|| self.pin(), |it| Ok(Some(it)))
    }

    /// CMake and Meson have cached the headers, libraries and architectures of the toolkit that they first saw.
    pub fn check_build_folder(&self, toolkit: &Toolkit) -> Result<()> {
        let is_mesons = self.call.output().is_some_and(|output| {
            output.iter().any(|name| Path::new(name).extension().is_some_and(|it| it == "p"))
        });
        let folder =
            self.build.as_ref().map(|build| &*build.path).or(is_mesons.then_some(self.folder));
        folder.map_or(Ok(()), |folder| {
            super::tools::refuse_other_toolkit(self.context, folder, toolkit)
        })
    }

    /// For a call outside a toolkit's environment, which nothing has readied the folder for. It stops
    /// if the build has already judged another toolkit's objects to be up to date.
    pub fn claim_folder(&self, stamp: &Stamp) -> Result<()> {
        let tree = SourceTree::around(self.env, self.folder);
        if let Some(project) = self
            .ancestry()
            .projects
            .first()
            .map(|it| SourceTree::around(self.env, it))
            .filter(|it| *it != tree)
        {
            return project
                .enter(
                    self.home,
                    &Stamp { cached: Some(stamp.name.clone()), ..stamp.clone() },
                    Purpose::Build,
                )
                .map(drop);
        }
        let switch = tree.enter(self.home, stamp, Purpose::Build)?;
        let is_object =
            |path: &&PathBuf| path.extension().is_some_and(|it| it == "o" || it == "obj");
        let made: Vec<PathBuf> =
            self.call.objects_made().iter().map(|it| self.folder.join(it)).collect();
        if let Some(switch) = switch
            && self.ancestry().is_in_make
            && !self.folder.ancestors().any(build_folder::is_configured)
            && let Some(object) =
                switch.outdated.iter().filter(is_object).find(|it| !made.contains(it))
        {
            return Err(anyhow!(
                "{} was compiled for CUDA {}, but the build now gets CUDA {}",
                object.display(),
                switch.from.name,
                stamp.name
            )
            .hint("run the build again, which will now compile those files anew"));
        }
        Ok(())
    }

    /// Stops a link of device code that another toolkit compiled.
    pub fn check_objects(&self, toolkit: &Toolkit) -> Result<()> {
        let has_device_code = |object: &Path| {
            files::read_bytes(object)
                .ok()
                .flatten()
                .is_some_and(|bytes| memchr::memmem::find(&bytes, b"fatbin").is_some())
        };
        let mut objects = self
            .call
            .objects()
            .filter(|it| it.extension().is_some_and(|it| it == "o" || it == "obj"))
            .peekable();
        let tree = objects.peek().is_some().then(|| SourceTree::around(self.env, self.folder));
        let other = |object| {
            Some((
                object,
                tree.as_ref()?
                    .outdated_by(self.home, object)
                    .filter(|_| has_device_code(object))?,
            ))
        };
        match objects.find_map(other) {
            Some((object, other)) => Err(anyhow!(
                "{} was compiled for CUDA {other}, but is linked with CUDA {}",
                object.display(),
                toolkit.name()
            )
            .hint("compile it again")),
            None => Ok(()),
        }
    }

    /// The default, if the build has `toolkit` only because that was once selected.
    pub fn former_selection(&self, toolkit: &Toolkit) -> Option<Selection> {
        let last =
            self.folder.ancestors().find_map(|it| SourceTree::at(it).record(self.home))?.stamp;
        let is_former = last.is_selected && files::is_same(&last.prefix, &toolkit.prefix);
        (is_former && !self.env.has(variables::ENTERED) && self.ancestry().is_in_make)
            .then(|| Selection::by_default(&self.context.settings))?
    }

    fn ancestry(&self) -> &Ancestry {
        self.ancestry.get_or_init(|| Ancestry::of(self.env))
    }

    /// The pin of an installer that started the call, else that above the working folder, above CMake's top
    /// source folder, or above the inputs. All but the last speak for the whole build, so a dependency's pin does not count beside them.
    fn pin(&self) -> Result<Option<Selection>> {
        for folder in &self.ancestry().projects {
            if let Some(pin) = Selection::pinned_at(self.home, folder)? {
                log::debug!("an installer is building for {}", folder.display());
                return Ok(Some(pin));
            }
        }
        if let Some(here) = Selection::pinned_at(self.home, self.folder)? {
            return Ok(Some(here));
        }
        match self
            .env
            .get(variables::PROJECT)
            .map(Path::new)
            .or(self.build.as_ref().and_then(BuildFolder::source))
        {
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
        let selected =
            self.newest_for(&selection).map_or(selection.request.to_string(), |it| it.name());
        Err(anyhow!(
            "the build gets CUDA {} ({}), but CUDA {selected}{variant} is selected ({})",
            toolkit.name(),
            toolkit.prefix.display(),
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
            request => {
                let is_newest = || {
                    self.newest_for(selection)
                        .is_none_or(|it| it.release().series() == toolkit.release().series())
                };
                request.matches(toolkit.release())
                    && !has_other_addons
                    && (toolkit.kind == Kind::Standalone || is_newest())
            }
        }
    }

    /// The toolkit that `latest` or a major version stands for.
    fn newest_for(&self, Selection { request, variant, .. }: &Selection) -> Option<Toolkit> {
        let is_open = *request == Request::Latest
            || matches!(request, Request::Release(it) if it.numbers().len() == 1);
        is_open.then(|| self.home.find(request, variant).ok()?)?
    }
}
