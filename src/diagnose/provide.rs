//! The commands that bring a toolkit of the right release, with the right components.

use std::path::Path;

use super::{Site, cmake, damage, shell};
use crate::catalog::Catalog;
use crate::files;
use crate::home::{Toolkit, variables};
use crate::model::{Component, Request, Version, VersionRange, Wish};
use crate::project::PIN_FILE;
use crate::select::Origin;

/// What the selected toolkit has to be.
#[derive(Default)]
pub(super) struct Need<'a> {
    pub cuda: VersionRange,
    pub wishes: Vec<Wish>,
    /// An adopted toolkit will not do.
    pub is_cudaups: bool,
    /// The release to stay with if there is a choice.
    pub familiar: Option<&'a Version>,
}

impl Site<'_> {
    /// The commands after which the toolkit selected here meets `need`. `None` if no release does.
    pub(super) fn provide(&self, need: &Need) -> Option<Vec<String>> {
        let fits =
            |release: &Version| need.cuda.contains(release) && self.can_have(release, &need.wishes);
        let mut commands = match (&self.toolkit, self.selected()) {
            (Some(toolkit), Some(selection))
                if fits(toolkit.release()) && serves(toolkit, need) =>
            {
                let mut commands =
                    Vec::from_iter(damage::of(toolkit).map(|_| toolkit.command_to_repair()));
                commands
                    .extend(selection.toolkit(self.home).err().map(|_| "cudaup install".into()));
                commands.extend(addition(&lacking(toolkit, &need.wishes)));
                return Some(commands);
            }
            (None, Some(selection))
                if self.release_of(&selection.request).is_some_and(|it| fits(&it)) =>
            {
                vec![format!("cudaup {}", selection.install_arguments().join(" "))]
            }
            _ => return self.switch(need),
        };
        commands.extend(addition(&need.wishes));
        Some(commands)
    }

    fn release_of(&self, request: &Request) -> Option<Version> {
        let releases = Catalog::of(self.home).releases().ok()?;
        releases.into_iter().rfind(|release| request.matches(release))
    }

    fn switch(&self, need: &Need) -> Option<Vec<String>> {
        let release =
            self.release_for(&need.cuda, &need.wishes, need.familiar.or(self.release()))?;
        let series = release.series();
        let origin = self.selected().map(|selection| &selection.origin);
        let caches = cmake::stale_caches(&self.folder, &release);
        let mut commands: Vec<_> = caches.iter().map(cmake::StaleCache::set_aside).collect();
        if matches!(origin, Some(Origin::Variable)) {
            commands.push(shell::unset(variables::TOOLKIT));
        }
        let pin = format!("cudaup pin {series}");
        if let Some(project) = self.folder.ancestors().find(|it| it.join(PIN_FILE).exists()) {
            commands.push(if project == self.folder {
                pin
            } else {
                shell::in_folder(project, &pin)
            });
            commands.push("cudaup install".into());
            commands.extend(addition(&need.wishes));
            return Some(commands);
        }
        let installed = self.home.find(&Request::Release(series.clone()), None).ok().flatten();
        let installed = installed.filter(|toolkit| need.cuda.contains(toolkit.release()));
        let wishes = installed.as_ref().map_or(need.wishes.clone(), |it| lacking(it, &need.wishes));
        if installed.is_none() || !wishes.is_empty() {
            let options = wishes.iter().map(|wish| format!(" -c {wish}"));
            commands.push(options.fold(format!("cudaup install {series}"), |line, it| line + &it));
        }
        commands.push(pin);
        Some(commands)
    }
}

/// cudaup adds nothing to an adopted toolkit, which serves only if it has everything.
fn serves(toolkit: &Toolkit, need: &Need) -> bool {
    toolkit.link.is_none() || (!need.is_cudaups && lacking(toolkit, &need.wishes).is_empty())
}

fn lacking(toolkit: &Toolkit, wishes: &[Wish]) -> Vec<Wish> {
    let receipt = toolkit.receipt().ok().flatten();
    let has = |wish: &Wish| match &receipt {
        Some(receipt) => receipt.grants(wish),
        None => wish.version.is_none() && has_files_of(&toolkit.prefix, &wish.component),
    };
    wishes.iter().filter(|wish| !has(wish)).cloned().collect()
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

fn addition(wishes: &[Wish]) -> Option<String> {
    let names: Vec<String> = wishes.iter().map(Wish::to_string).collect();
    (!names.is_empty()).then(|| format!("cudaup component add {}", names.join(" ")))
}
