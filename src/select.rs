//! Precedence: which toolkit applies here, and why.

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use log::debug;

use crate::env::{Env, variables};
use crate::home::{Home, Settings};
use crate::model::text::listed;
use crate::model::{Component, ComponentSpec, Hint, Request};
use crate::project::Project;
use crate::toolkit::{Change, Toolkit, Variant};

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
    pub variant: Variant,
    pub origin: Origin,
}

/// The selection cannot be used until `cudaup install` has run.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NotInstalled(String);

impl Selection {
    /// The selection for the working folder. `None` if nothing at all is chosen.
    pub fn here(
        env: &Env,
        home: &Home,
        settings: &Settings,
        argument: Option<Request>,
    ) -> Result<Option<Self>> {
        if let Some(explicit) = Self::explicit(env, argument)? {
            return Ok(Some(explicit));
        }
        Ok(Self::pinned_at(home, env.project_folder()?)?.or_else(|| Self::by_default(settings)))
    }

    /// The pin above `program` beats the default, since a batch job runs a project's program from a scratch folder.
    pub fn for_program(here: Option<Self>, home: &Home, program: &Path) -> Result<Option<Self>> {
        let is_chosen = here.as_ref().is_some_and(|it| !matches!(it.origin, Origin::Default));
        match program.parent().filter(|_| !is_chosen).and_then(|it| dunce::canonicalize(it).ok()) {
            Some(folder) => Ok(Self::pinned_at(home, &folder)?.or(here)),
            None => Ok(here),
        }
    }

    pub fn by_default(settings: &Settings) -> Option<Self> {
        Some(Self::plain(settings.default_toolkit()?, Origin::Default))
    }

    /// What the argument or the variable asks for. Either overrides every pin.
    pub fn explicit(env: &Env, argument: Option<Request>) -> Result<Option<Self>> {
        if let Some(request) = argument {
            return Ok(Some(Self::plain(request, Origin::Argument)));
        }
        let Some(text) = env.text(variables::TOOLKIT) else { return Ok(None) };
        let request = text.parse().with_context(|| format!("cannot use {}", variables::TOOLKIT))?;
        Ok(Some(Self::plain(request, Origin::Variable)))
    }

    /// What the nearest pin at or above `folder` asks for.
    pub fn pinned_at(home: &Home, folder: &Path) -> Result<Option<Self>> {
        let Some(project) = Project::find(home, folder)? else { return Ok(None) };
        let (request, variant) = project.wants(home, project.current_lockfile()?.as_ref())?;
        Ok(Some(Self { request, variant, origin: Origin::Pin(project) }))
    }

    pub fn plain(request: Request, origin: Origin) -> Self {
        Self { request, variant: Variant::Plain, origin }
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
        match (home.find(&self.request, &self.variant)?, &self.request) {
            (Some(toolkit), _) => {
                debug!("{self}: {}", toolkit.prefix.display());
                Ok(Some(toolkit))
            }
            (None, Request::Linked(name)) => Err(anyhow!(
                "`{name}` ({}) is neither a CUDA version nor a linked toolkit",
                self.origin
            )
            .hint(format!(
                "use a version such as 12.4, or adopt a toolkit with `cudaup link {name} PATH`"
            ))),
            (None, _) if self.variant != Variant::Plain => {
                Err(self.not_installed("is not installed with this project's add-ons or lock"))
            }
            (None, _) => Err(self.not_installed("is not installed")),
        }
    }

    /// Refuses a change that only the project's pin may make.
    pub fn permits(&self, change: Change, specs: &[ComponentSpec]) -> Result<()> {
        let Some(project) = self.project() else { return Ok(()) };
        let is_pinned = |component: &Component| {
            project.pin.components.iter().any(|it| it.component == *component)
        };
        let permitted =
            specs.iter().try_for_each(|spec| self.variant.permits(change, spec, is_pinned));
        permitted.hint(format!("change {}, and run `cudaup install`", project.pin_file().display()))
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
        anyhow::Error::new(NotInstalled(format!("{self} {problem}")))
            .hint(format!("run `cudaup {}`", self.install_arguments().join(" ")))
    }
}

impl fmt::Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CUDA {} ({})", self.request, self.origin)
    }
}

/// The selected toolkit, for a command that cannot work without one.
pub fn required(home: &Home, selection: Option<&Selection>) -> Result<Toolkit> {
    let selection = selection.ok_or_else(nothing_selected)?;
    selection.toolkit(home)?.ok_or_else(|| system_selected(selection))
}

pub fn nothing_selected() -> anyhow::Error {
    anyhow!("no CUDA toolkit is selected here")
        .hint("run `cudaup init` in a project, or `cudaup install auto`; `cudaup default` chooses among installed ones")
}

pub fn system_selected(selection: &Selection) -> anyhow::Error {
    anyhow!("`system` is selected ({}), and cudaup does not manage that toolkit", selection.origin)
        .hint("select a release such as 12.9, or adopt the system's toolkit with `cudaup link NAME PATH`")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_argument_beats_the_variable_which_beats_the_nearest_pin_which_beats_the_default() {
        let root = tempfile::tempdir().unwrap();
        let home = Home::at(&root.path().join("home")).unwrap();
        testkit::write(&root.path().join("a/.cuda-version"), "11.8");
        testkit::write(&root.path().join("a/b/.cuda-version"), "12.1\ncudnn = 8");
        let chosen = |folder: &str, variable: &str, argument: &str| {
            let env = Env::new([("CUDAUP_DEFAULT", "13.0"), (variables::TOOLKIT, variable)])
                .in_folder(&root.path().join(folder));
            let settings = Settings::load(&env, &home).unwrap();
            let selection =
                Selection::here(&env, &home, &settings, argument.parse().ok()).unwrap().unwrap();
            format!("{}{}", selection.request, selection.variant)
        };
        assert_eq!(chosen("a/b", "12.4", "12.9"), "12.9");
        assert_eq!(chosen("a/b", "12.4", ""), "12.4");
        assert_eq!(chosen("a/b/c", "", ""), "12.1-cudnn8");
        assert_eq!(chosen("a", "", ""), "11.8");
        assert_eq!(chosen("", "", ""), "13.0");
    }

    #[test]
    fn a_variant_keeps_the_addon_that_its_name_fixes() {
        let variant = Variant::from_suffix("-cudnn8.9").unwrap();
        let permits =
            |change, spec: &str| variant.permits(change, &spec.parse().unwrap(), |_| true).is_ok();
        assert!(permits(Change::Add, "cudnn") && permits(Change::Remove, "nccl"));
        assert!(!permits(Change::Add, "cudnn@9") && !permits(Change::Remove, "cudnn"));
    }
}
