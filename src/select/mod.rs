//! Precedence: which toolkit applies here, and why.

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, anyhow};

use crate::home::{Home, Settings, Toolkit, variables};
use crate::model::text::listed;
use crate::model::{ComponentSpec, Hint, Request};
use crate::project::Project;

/// Where a request came from, strongest first.
#[derive(Clone, Debug)]
pub enum Origin {
    Argument,
    Variable,
    Pin(Project),
    Default,
}

impl Origin {
    pub fn project(&self) -> Option<&Project> {
        match self {
            Self::Pin(project) => Some(project),
            _ => None,
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Argument => write!(f, "given on the command line"),
            Self::Variable => write!(f, "set by {}", variables::TOOLKIT),
            Self::Pin(project) => write!(f, "pinned by {}", project.pin_file().display()),
            Self::Default => write!(f, "the default"),
        }
    }
}

/// A request and the reason for it. The toolkit may not be installed.
#[derive(Clone, Debug)]
pub struct Selection {
    pub request: Request,
    pub variant: Option<String>,
    pub origin: Origin,
}

/// The selection cannot be used until `cudaup install` has run.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NotInstalled(String);

impl Selection {
    /// The selection for the working folder. `None` if nothing at all is chosen.
    pub fn here(
        home: &Home,
        settings: &Settings,
        argument: Option<Request>,
    ) -> Result<Option<Self>> {
        if let Some(explicit) = Self::explicit(argument)? {
            return Ok(Some(explicit));
        }
        Ok(Self::pinned_at(home, &working_folder()?)?.or_else(|| Self::by_default(settings)))
    }

    pub fn by_default(settings: &Settings) -> Option<Self> {
        Some(Self::plain(settings.default_toolkit()?, Origin::Default))
    }

    /// What the argument or the variable asks for. Either overrides every pin.
    pub fn explicit(argument: Option<Request>) -> Result<Option<Self>> {
        if let Some(request) = argument {
            return Ok(Some(Self::plain(request, Origin::Argument)));
        }
        let Some(text) = variables::text(variables::TOOLKIT) else { return Ok(None) };
        let request = text.parse().with_context(|| format!("cannot use {}", variables::TOOLKIT))?;
        Ok(Some(Self::plain(request, Origin::Variable)))
    }

    /// What the nearest pin at or above `folder` asks for.
    pub fn pinned_at(home: &Home, folder: &Path) -> Result<Option<Self>> {
        let Some(project) = Project::find(home, folder)? else { return Ok(None) };
        let lockfile = project.current_lockfile()?;
        let (request, mut variant) = project.wants(lockfile.as_ref())?;
        let later = project.pin.later_variant();
        if lockfile.is_none()
            && later != variant
            && home.find(&request, later.as_deref())?.is_some()
        {
            variant = later;
        }
        Ok(Some(Self { request, variant, origin: Origin::Pin(project) }))
    }

    /// For `cudaup`, which refuses a pin's line that it does not know.
    pub fn known(self) -> Result<Self> {
        self.project().map_or(Ok(()), Project::refuse_unknown).map(|()| self)
    }

    pub fn plain(request: Request, origin: Origin) -> Self {
        Self { request, variant: None, origin }
    }

    pub fn project(&self) -> Option<&Project> {
        self.origin.project()
    }

    /// The toolkit, with everything that the pin asks for. `None` for `system`.
    pub fn toolkit(&self, home: &Home) -> Result<Option<Toolkit>> {
        let Some(toolkit) = self.toolkit_as_it_is(home)? else { return Ok(None) };
        let lacking = self.lacking_from(&toolkit)?;
        if !lacking.is_empty() {
            return Err(self.not_installed(&format!("lacks {}", listed(lacking))));
        }
        Ok(Some(toolkit))
    }

    /// The toolkit, even if it lacks components that the pin asks for. `None` for `system`.
    pub fn toolkit_as_it_is(&self, home: &Home) -> Result<Option<Toolkit>> {
        if self.request == Request::System {
            return Ok(None);
        }
        match (home.find(&self.request, self.variant.as_deref())?, &self.request) {
            (Some(toolkit), _) => Ok(Some(toolkit)),
            (None, Request::Linked(name)) => Err(anyhow!(
                "`{name}` ({}) is neither a CUDA version nor a linked toolkit",
                self.origin
            )
            .hint(format!(
                "use a version such as 12.4, or adopt a toolkit with `cudaup link {name} PATH`"
            ))),
            (None, _) if self.variant.is_some() => {
                Err(self.not_installed("is not installed with this project's add-ons or lock"))
            }
            (None, _) => Err(self.not_installed("is not installed")),
        }
    }

    /// Refuses to add or remove what a variant's name fixes, since other projects may share that prefix.
    pub fn allows(&self, components: &[ComponentSpec]) -> Result<()> {
        let Some(project) = self.project().filter(|_| self.variant.is_some()) else {
            return Ok(());
        };
        // The compiler that this machine needs is not the lock's business, unless the pin names it.
        let is_pinned = |spec: &ComponentSpec| {
            project.pin.components.iter().any(|pinned| pinned.component == spec.component)
        };
        if project.lockfile()?.is_some()
            && components.iter().any(|spec| spec.component.family() != "gcc" || is_pinned(spec))
        {
            return Err(anyhow!("cuda.lock decides what this project's toolkit holds").hint(
                format!(
                    "change the `components` line of {}, and run `cudaup install`",
                    project.pin_file().display()
                ),
            ));
        }
        let is_fixed = |spec: &ComponentSpec| {
            project
                .pin
                .components
                .iter()
                .any(|pinned| pinned.component == spec.component && pinned != spec)
        };
        match components.iter().find(|spec| spec.version.is_some() && is_fixed(spec)) {
            Some(spec) => Err(anyhow!(
                "{} decides this project's {}",
                project.pin_file().display(),
                spec.component
            )
            .hint(format!("put {spec} in that file, and run `cudaup install`"))),
            None => Ok(()),
        }
    }

    /// The arguments to `cudaup` that install this selection.
    pub fn install_arguments(&self) -> Vec<String> {
        let request = self.project().is_none().then(|| self.request.to_string());
        std::iter::once("install".into()).chain(request).collect()
    }

    fn lacking_from(&self, toolkit: &Toolkit) -> Result<Vec<String>> {
        let pin = self.project().map(|project| &project.pin);
        let Some(pin) = pin.filter(|pin| pin.profile.is_some() || !pin.components.is_empty())
        else {
            return Ok(Vec::new());
        };
        let Some(receipt) = toolkit.receipt()? else { return Ok(Vec::new()) };
        let profile = pin.profile.filter(|&profile| !receipt.has_profile(profile));
        let components =
            pin.components_on(&receipt.platform).filter(|spec| !receipt.satisfies(spec));
        Ok(profile
            .map(|profile| format!("the {profile} profile"))
            .into_iter()
            .chain(components.map(ToString::to_string))
            .collect())
    }

    fn not_installed(&self, problem: &str) -> anyhow::Error {
        anyhow::Error::new(NotInstalled(format!(
            "CUDA {} ({}) {problem}",
            self.request, self.origin
        )))
        .hint(format!("run `cudaup {}`", self.install_arguments().join(" ")))
    }
}

/// The selected toolkit, for a command that cannot work without one.
pub fn required(home: &Home, selection: Option<&Selection>) -> Result<Toolkit> {
    let selection = selection.ok_or_else(nothing_selected)?;
    selection.toolkit(home)?.ok_or_else(|| system_selected(selection))
}

pub fn nothing_selected() -> anyhow::Error {
    anyhow!("no CUDA toolkit is selected here")
        .hint("run `cudaup default 12.9`, or `cudaup pin 12.9` in a project")
}

pub fn system_selected(selection: &Selection) -> anyhow::Error {
    anyhow!("`system` is selected ({}), and cudaup does not manage that toolkit", selection.origin)
        .hint("select a release such as 12.9, or adopt the system's toolkit with `cudaup link NAME PATH`")
}

pub fn working_folder() -> Result<std::path::PathBuf> {
    std::env::current_dir()
        .context("cannot find the working folder")
        .hint("change to a folder that exists")
}
