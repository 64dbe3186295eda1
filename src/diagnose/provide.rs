//! The commands that bring a toolkit of the right release, with the right components.

use std::path::Path;

use super::{Workspace, workspace};
use crate::catalog::Catalog;
use crate::env::variables;
use crate::files;
use crate::model::{Component, ComponentSpec, Request, Version, VersionRange};
use crate::project::PIN_FILE;
use crate::select::{Origin, Selection};
use crate::shell::Step;
use crate::toolkit::Toolkit;

/// What the selected toolkit has to be.
#[derive(Default)]
pub(super) struct Requirement<'a> {
    pub cuda: VersionRange,
    pub components: Vec<ComponentSpec>,
    /// An adopted toolkit will not do.
    pub is_cudaups: bool,
    /// The release to stay with if there is a choice.
    pub familiar: Option<&'a Version>,
}

impl Workspace {
    /// The commands after which the toolkit selected here meets `need`. `None` if no release does.
    pub(super) fn provide(&self, requirement: &Requirement) -> Option<Vec<Step>> {
        let fits = |release: &Version| {
            requirement.cuda.contains(release) && self.can_have(release, &requirement.components)
        };
        let mut commands = match (&self.toolkit, self.selected()) {
            (Some(toolkit), Some(selection))
                if fits(toolkit.release()) && serves(toolkit, requirement) =>
            {
                let mut commands = Vec::from_iter(
                    workspace::damage_in(toolkit).map(|_| Step::run(&toolkit.command_to_repair())),
                );
                commands.extend(
                    selection.toolkit(self.home()).err().map(|_| Step::run("cudaup install")),
                );
                commands.extend(addition(&lacking(toolkit, &requirement.components)));
                return Some(commands);
            }
            (None, Some(selection))
                if self.release_of(&selection.request).is_some_and(|it| fits(&it)) =>
            {
                vec![installation(selection)]
            }
            _ => return self.switch(requirement),
        };
        commands.extend(addition(&requirement.components));
        Some(commands)
    }

    fn release_of(&self, request: &Request) -> Option<Version> {
        let releases = Catalog::of(self.home()).releases().ok()?;
        releases.into_iter().rfind(|release| request.matches(release))
    }

    fn switch(&self, requirement: &Requirement) -> Option<Vec<Step>> {
        let release = self.release_for(
            &requirement.cuda,
            &requirement.components,
            requirement.familiar.or(self.release()),
        )?;
        let series = release.series();
        let origin = self.selected().map(|selection| &selection.origin);
        let mut commands = Vec::new();
        if matches!(origin, Some(Origin::Variable)) {
            commands.push(Step::Unset(variables::TOOLKIT));
        }
        let pin = vec!["cudaup".into(), "pin".into(), series.to_string()];
        if let Some(project) = self.folder.ancestors().find(|it| it.join(PIN_FILE).exists()) {
            commands.push(if project == self.folder {
                Step::Run(pin)
            } else {
                Step::RunIn(project.into(), pin)
            });
            commands.push(Step::run("cudaup install"));
            commands.extend(addition(&requirement.components));
            return Some(commands);
        }
        let installed = self.home().find_plain(&Request::Release(series.clone())).ok().flatten();
        let installed = installed.filter(|toolkit| requirement.cuda.contains(toolkit.release()));
        let components = installed
            .as_ref()
            .map_or(requirement.components.clone(), |it| lacking(it, &requirement.components));
        if installed.is_none() || !components.is_empty() {
            let options = components.iter().map(|spec| format!(" -c {spec}"));
            commands.push(Step::run(
                &options.fold(format!("cudaup install {series}"), |line, it| line + &it),
            ));
        }
        commands.push(Step::Run(pin));
        Some(commands)
    }
}

/// cudaup adds nothing to an adopted toolkit, which serves only if it has everything.
fn serves(toolkit: &Toolkit, requirement: &Requirement) -> bool {
    !toolkit.is_linked()
        || (!requirement.is_cudaups && lacking(toolkit, &requirement.components).is_empty())
}

fn lacking(toolkit: &Toolkit, components: &[ComponentSpec]) -> Vec<ComponentSpec> {
    let receipt = toolkit.receipt().ok().flatten();
    let has = |spec: &ComponentSpec| match &receipt {
        Some(receipt) => receipt.satisfies(spec),
        None => spec.version.is_none() && has_files_of(&toolkit.prefix, &spec.component),
    };
    components.iter().filter(|spec| !has(spec)).cloned().collect()
}

fn has_files_of(prefix: &Path, component: &Component) -> bool {
    let folders = [
        "include",
        "include/crt",
        "include/thrust",
        "include/cccl",
        "lib64",
        "lib64/stubs",
        "lib/x64",
        "bin",
        "nvvm",
    ];
    let owners: Vec<Component> = folders
        .iter()
        .flat_map(|folder| {
            let entries = files::entries(&prefix.join(folder)).unwrap_or_default();
            entries
                .into_iter()
                .filter_map(move |(name, _)| Component::owning(&format!("{folder}/{name}")))
        })
        .collect();
    component.usual_parts().iter().all(|part| owners.contains(part))
}

pub(super) fn installation(selection: &Selection) -> Step {
    Step::Run([vec!["cudaup".into()], selection.install_arguments()].concat())
}

fn addition(components: &[ComponentSpec]) -> Option<Step> {
    let names: Vec<String> = components.iter().map(ComponentSpec::to_string).collect();
    (!names.is_empty()).then(|| Step::run(&format!("cudaup component add {}", names.join(" "))))
}
