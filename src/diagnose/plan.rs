//! One plan for all findings: the toolkit that meets every requirement, and the commands that bring it.

use std::path::PathBuf;

use super::solver::{Conflict, Constraint, Strength, of_architecture};
use super::{Cause, Finding, Severity, Workspace, auto, workspace};
use crate::catalog::{Catalog, InstallSpec};
use crate::env::variables;
use crate::files;
use crate::model::{
    Component, ComponentSpec, Family, Platform, Profile, Request, Version, VersionRange,
};
use crate::project::{Architecture, Architectures};
use crate::select::{Origin, Selection};
use crate::shell::Step;
use crate::toolkit::{Toolkit, Variant};

/// What a finding asks of the toolkit.
#[derive(Clone, Debug, Default)]
pub(super) struct Requirement {
    pub constraints: Vec<Constraint>,
    pub components: Vec<ComponentSpec>,
    /// Set if the host compiler is at fault, to the versions of gcc that would do.
    pub gcc: Option<VersionRange>,
    /// An adopted toolkit will not do.
    pub is_cudaups: bool,
    pub architectures: ArchitectureNeed,
}

#[derive(Clone, Debug, Default)]
pub(super) enum ArchitectureNeed {
    #[default]
    Nothing,
    /// The pin has to name some.
    Any,
    /// The pin has to name this one.
    This(Architecture),
    /// The build lists one that only these releases have. With a list in the pin, the launcher drops it.
    Avoidable(Constraint),
}

impl Requirement {
    /// If another toolkit has to be installed, it should be of the same series.
    pub fn keeping(toolkit: &Toolkit) -> Self {
        let same = Constraint::required(
            VersionRange::of(toolkit.release().series()),
            "the present toolkit",
        );
        Self { constraints: vec![same.with(Strength::Preferred)], ..Self::default() }
    }
}

/// What the project's toolkit has to become.
pub(super) struct Plan {
    /// `None` if the present one stays.
    pub release: Option<Version>,
    /// What rules the selected release out, unless that is the finding itself.
    reason: Option<String>,
    components: Vec<ComponentSpec>,
    architectures: Option<Architectures>,
}

impl Workspace {
    /// Gives each finding that has a requirement the same steps, or the reason why there are none.
    /// `present` is the toolkit that builds get now. Returns whether it is to be replaced.
    pub(super) fn plan_for(&self, findings: &mut [Finding], present: Option<&Toolkit>) -> bool {
        let mut all = Requirement::default();
        for (Requirement { constraints, components, gcc, is_cudaups, architectures }, severity) in
            findings.iter().filter_map(|it| Some((it.requirement.clone()?, it.severity)))
        {
            let least = if severity == Severity::Problem {
                Strength::Required
            } else {
                Strength::Preferred
            };
            all.constraints.extend(
                constraints
                    .into_iter()
                    .map(|it| Constraint { strength: it.strength.max(least), ..it }),
            );
            all.components
                .extend(components.into_iter().filter(|it| it.applies_to(&Platform::host())));
            all.gcc = all.gcc.into_iter().chain(gcc).reduce(|a, b| a.within(&b));
            all.is_cudaups |= is_cudaups;
            if !matches!(architectures, ArchitectureNeed::Nothing) {
                all.architectures = architectures;
            }
        }
        if findings.iter().all(|it| it.requirement.is_none()) {
            return false;
        }
        let plan = self.plan(&all, present);
        let is_replaced = plan.as_ref().is_ok_and(|it| it.release.is_some() && present.is_some());
        let steps = plan.as_ref().map(|it| self.steps(it));
        for finding in findings.iter_mut().filter(|it| it.requirement.is_some()) {
            match &steps {
                Ok(steps) => {
                    finding.fix.retain(|_| !(finding.is_adoption && is_replaced));
                    finding.fix.extend(steps.iter().cloned());
                    if let Some(reason) = self.why_pin_is_users(steps) {
                        finding.is_users = true;
                        finding
                            .advise(format_args!("{reason}, so --fix leaves these steps to you."));
                    }
                    if let Some(reason) = plan
                        .as_ref()
                        .ok()
                        .and_then(|it| it.reason.as_ref())
                        .filter(|_| finding.cause != Cause::FrameworkMismatch)
                    {
                        finding.advise(reason);
                    }
                    if plan.as_ref().is_ok_and(|it| it.architectures.is_some())
                        && matches!(all.architectures, ArchitectureNeed::Avoidable(_))
                    {
                        finding.advise("nvcc then leaves out the architecture that fails, so the result does not run on such GPUs.");
                    }
                    if plan.as_ref().is_ok_and(|it| it.architectures.is_some())
                        && self.driver().gpus().is_empty()
                        && !matches!(all.architectures, ArchitectureNeed::This(_))
                    {
                        finding.advise("No GPU was found. That architecture serves an A100, an RTX 30 and all newer ones; name yours if it is older.");
                    }
                }
                Err(conflict) => {
                    (finding.fix, finding.requirement) = (Vec::new(), None);
                    finding.advise(format_args!("No toolkit can cure it: {conflict}. Change one of these; `cudaup update` may learn a release that fits."));
                }
            }
        }
        is_replaced
    }

    /// Why `steps` would change a pin that the failure does not speak against.
    fn why_pin_is_users(&self, steps: &[Step]) -> Option<String> {
        let (words, _) = steps.iter().find(|it| it.is_pinning())?.as_cudaups()?;
        let project = self.nearest_project()?;
        let (file, request) = (project.pin_file(), &project.pin.request);
        if project.is_in_clone_of(&self.folder) {
            (self.project().is_none() && words[1] != request.to_string())
                .then(|| format!("{} asks for {request}, which is overridden here", file.display()))
        } else {
            Some(format!("{} lies above this clone", file.display()))
        }
    }

    fn plan(&self, requirement: &Requirement, present: Option<&Toolkit>) -> Result<Plan, Conflict> {
        let pinned = self.nearest_project().map(|it| it.pin.architectures).unwrap_or_default();
        let with = |further: Option<Constraint>| {
            let constraints =
                further.into_iter().chain(requirement.constraints.iter().cloned()).collect();
            self.toolkit_for(&Requirement { constraints, ..requirement.clone() }, present)
        };
        let for_this_machine = |plan: Plan| {
            let release = plan.release.as_ref().or(present.map(Toolkit::release)).cloned();
            Plan {
                architectures: release
                    .map(|it| auto::architectures(self, &it).unwrap_or_else(|| usual(&it))),
                ..plan
            }
        };
        match &requirement.architectures {
            ArchitectureNeed::Any if pinned.is_empty() => with(None).map(for_this_machine),
            ArchitectureNeed::This(own) => {
                let is_new = pinned.listed.iter().all(|it| it.number != own.number);
                let architectures = is_new.then(|| Architectures {
                    listed: [&pinned.listed[..], &[*own]].concat(),
                    ..pinned
                });
                Ok(Plan { architectures, ..with(of_architecture(*own))? })
            }
            ArchitectureNeed::Avoidable(constraint)
                if pinned.is_empty()
                    && !present.is_some_and(|it| constraint.admits(it.release())) =>
            {
                // An old GPU that this machine does not have is not worth another toolkit.
                let is_old = constraint.cuda.iter().any(|it| it.until.is_some());
                let avoiding = || with(None).map(for_this_machine);
                let cheaper = (is_old && !self.driver().gpus().is_empty())
                    .then(avoiding)
                    .and_then(Result::ok);
                let cheaper = cheaper.filter(|it| it.release.is_none());
                cheaper.map_or_else(
                    || {
                        with(Some(constraint.clone()))
                            .or_else(|conflict| if is_old { avoiding() } else { Err(conflict) })
                    },
                    Ok,
                )
            }
            ArchitectureNeed::Avoidable(constraint) => with(Some(constraint.clone())),
            ArchitectureNeed::Nothing | ArchitectureNeed::Any => with(None),
        }
    }

    fn toolkit_for(
        &self,
        requirement: &Requirement,
        present: Option<&Toolkit>,
    ) -> Result<Plan, Conflict> {
        let (mut constraints, own) = (self.constraints(), requirement.constraints.iter().cloned());
        let (binding, others): (Vec<_>, Vec<_>) =
            own.partition(|it| it.strength == Strength::Required);
        // A quarrel between the framework and the machine is no reason to leave a build broken.
        if binding.iter().all(|it| !it.is_machines)
            && self.solve(&constraints, &[], &|_| true, false).is_err()
        {
            for constraint in constraints.iter_mut().filter(|it| it.is_machines) {
                constraint.strength = constraint.strength.max(Strength::Preferred);
            }
        }
        let constraints = [binding, constraints, others].concat();
        let components = |release: &Version, toolkit: Option<&Toolkit>| {
            let mut components = requirement.components.clone();
            components.extend(self.gcc_for(requirement, release, toolkit)?);
            components.sort();
            components.dedup();
            Some(components)
        };
        let selected = self.selected().and_then(|it| self.release_of(&it.request));
        if let Some(release) = present.map(Toolkit::release).or(selected.as_ref())
            && !constraints.iter().any(|it| it.rules_out(release))
            && let Some(mut components) = components(release, present)
        {
            components.retain(|spec| !present.is_some_and(|it| has(it, spec)));
            let is_linked = present.is_some_and(Toolkit::is_linked);
            if if is_linked {
                components.is_empty() && !requirement.is_cudaups
            } else {
                self.can_have(release, &components)
            } {
                return Ok(Plan { release: None, reason: None, components, architectures: None });
            }
        }
        let pinned = self.project().into_iter().flat_map(|it| &it.pin.components);
        let kept =
            pinned.filter(|it| requirement.gcc.is_none() || it.component.family() != Family::GCC);
        let kept = kept
            .filter(|it| requirement.components.iter().all(|new| new.component != it.component));
        let wanted: Vec<_> = kept.chain(&requirement.components).cloned().collect();
        let release =
            self.solve(&constraints, &wanted, &|it| components(it, None).is_some(), true)?;
        Ok(Plan {
            components: components(&release, None).unwrap_or_default(),
            release: Some(release),
            reason: present.map(Toolkit::release).or(selected.as_ref()).and_then(|earlier| {
                let against = self.constraints().into_iter().find(|it| it.rules_out(earlier))?;
                Some(format!("{against}, which rules out {}.", earlier.series()))
            }),
            architectures: None,
        })
    }

    /// The add-on to bring, if one is needed. The outer `None` means that no gcc would do.
    #[allow(clippy::option_option)]
    fn gcc_for(
        &self,
        requirement: &Requirement,
        release: &Version,
        toolkit: Option<&Toolkit>,
    ) -> Option<Option<ComponentSpec>> {
        let Some(asked) = requirement.gcc.clone().filter(|_| !Platform::host().is_windows()) else {
            return Some(
                auto::gcc(self, release)
                    .filter(|_| toolkit.is_none() && !self.pins(Family::GCC))
                    .map(|(spec, _)| spec),
            );
        };
        let range = asked.within(&auto::gcc_range(self, release).0);
        let installed = toolkit.and_then(|it| it.receipt().ok()??.addons.remove(Family::GCC));
        if installed
            .or_else(|| self.context.machine.gcc_for(release))
            .is_some_and(|it| range.contains(&it))
        {
            return Some(None);
        }
        let fitting = self.gcc_addon(release, &range)?;
        let version = (range != VersionRange::default()).then(|| Version::new(&[fitting.major()]));
        Some(Some(ComponentSpec { component: Component::whole(Family::GCC), version }))
    }

    fn pins(&self, family: &str) -> bool {
        self.project().is_some_and(|it| {
            it.pin.components.iter().any(|spec| spec.component.family() == family)
        })
    }

    /// The newest known release that a request stands for.
    fn release_of(&self, request: &Request) -> Option<Version> {
        let releases = Catalog::of(self.home()).releases().ok()?;
        releases.into_iter().rfind(|release| request.matches(release))
    }

    /// Only those that change something.
    fn steps(&self, plan: &Plan) -> Vec<Step> {
        let project = self.nearest_project();
        let variant = project.as_ref().map(|it| it.pin.variant()).unwrap_or_default();
        let is_locked = project.as_ref().is_some_and(|it| it.lock_file().exists());
        let request = plan.release.as_ref().map(|it| self.request_for(it, &variant));
        let target = match &request {
            Some(request) => {
                self.home().find(request, &variant).ok().flatten().filter(|_| !is_locked)
            }
            None => self.toolkit.clone(),
        };
        let mut components = plan.components.clone();
        components.retain(|spec| !target.as_ref().is_some_and(|it| has(it, spec)));
        // With a version, or under a lock, components make another toolkit. Only the pin can ask for that.
        let is_other = components.iter().any(|it| is_locked || it.version.is_some());
        let is_new = is_other || request.is_some() && target.is_none();

        let mut steps = Vec::new();
        // A pin that says what the project needs should go on doing so.
        let is_recorded =
            !components.is_empty() && self.project().is_some_and(|it| it.pin.profile.is_some());
        let pins = request.is_some() || is_recorded || is_other || plan.architectures.is_some();
        let request = request.or_else(|| {
            self.selected()
                .map(|it| self.project().map_or(&it.request, |it| &it.pin.request).clone())
        });
        if let Some(request) = request.filter(|_| pins) {
            steps.extend(
                self.selected()
                    .filter(|it| matches!(it.origin, Origin::Variable))
                    .map(|_| Step::Unset(variables::TOOLKIT)),
            );
            let mut words = vec!["cudaup".into(), "pin".into(), request.to_string()];
            if is_new && !is_locked && project.as_ref().is_none_or(|it| it.pin.profile.is_none()) {
                let receipt = self.toolkit.as_ref().and_then(|it| it.receipt().ok()?);
                words.extend([
                    "--profile".into(),
                    receipt.and_then(|it| it.profile()).unwrap_or(Profile::Build).to_string(),
                ]);
            }
            for spec in components.iter().filter(|_| is_new || is_recorded) {
                words.extend(["-c".into(), spec.to_string()]);
            }
            components.retain(|_| !is_new);
            words.extend(
                plan.architectures
                    .iter()
                    .flat_map(|it| ["--arch".into(), it.to_string().replace(' ', "")]),
            );
            let folder = project.as_ref().map(|it| &it.folder).filter(|it| **it != self.folder);
            steps.push(folder.map_or(Step::Run(words.clone()), |it| Step::RunIn(it.into(), words)));
        }
        let damaged = target.as_ref().filter(|it| workspace::damage_in(it).is_some());
        steps.extend(damaged.map(|it| Step::run(&it.command_to_repair())));
        let is_short = |receipt| {
            project.as_ref().is_some_and(|it| {
                !InstallSpec::of_pin(&it.pin, &Platform::host()).is_met_by(&receipt)
            })
        };
        if is_new
            || (pins || self.project().is_some())
                && target.as_ref().and_then(|it| it.receipt().ok()?).is_some_and(is_short)
        {
            steps.push(Step::run("cudaup install"));
        } else if let Some(selection) =
            self.selected().filter(|it| target.is_none() && it.request.is_a_release())
        {
            steps.push(installation(selection));
        }
        let names: Vec<String> = components.iter().map(ComponentSpec::to_string).collect();
        steps.extend(
            (!names.is_empty())
                .then(|| Step::run(&format!("cudaup component add {}", names.join(" ")))),
        );
        steps
    }

    /// Its series, unless that would select another patch.
    fn request_for(&self, release: &Version, variant: &Variant) -> Request {
        let series = Request::Release(release.series());
        let installed = self.home().find(&series, variant).ok().flatten().map(|it| it.id.release);
        if installed.or_else(|| self.release_of(&series)).as_ref() == Some(release) {
            series
        } else {
            Request::Release(release.clone())
        }
    }
}

/// For a machine with no GPU.
fn usual(release: &Version) -> Architectures {
    Architectures {
        listed: vec![Architecture { has_ptx: true, ..Architecture::plain(80) }.under(release)],
        has_native: false,
    }
}

fn has(toolkit: &Toolkit, spec: &ComponentSpec) -> bool {
    if let Some(receipt) = toolkit.receipt().ok().flatten() {
        receipt.satisfies(spec)
    } else {
        let owners = owners_in(toolkit);
        spec.version.is_none()
            && spec
                .component
                .usual_parts()
                .iter()
                .all(|part| owners.iter().any(|it| it.includes(part)))
    }
}

/// The components that an adopted toolkit has files of.
fn owners_in(toolkit: &Toolkit) -> Vec<Component> {
    let in_folder = |(usual, folder): (&str, PathBuf)| {
        let entries = files::entries(&folder).unwrap_or_default().into_iter();
        entries
            .filter_map(|(name, _)| Component::owning(&format!("{usual}/{name}")))
            .collect::<Vec<_>>()
    };
    toolkit.layout().by_classic_names().into_iter().flat_map(in_folder).collect()
}

fn installation(selection: &Selection) -> Step {
    Step::Run([vec!["cudaup".into()], selection.install_arguments()].concat())
}
