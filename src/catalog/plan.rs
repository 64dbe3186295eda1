//! A pure function from what is available, installed and asked for to the receipt that should result.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow};

use super::{Available, Build, Catalog, InstallSpec, Target};
use crate::model::compatibility::{Series, addon_runs_on};
use crate::model::text::listed;
use crate::model::{Component, ComponentSpec, Family, Hint, Part, Profile, Source};
use crate::project::lockfile::{Locked, LockedArtifact};
use crate::toolkit::Receipt;
use crate::toolkit::receipt::SelectedArtifact;

#[derive(Clone, Debug)]
pub struct Plan {
    pub receipt: Receipt,
    /// What the user would not expect of it.
    pub notes: Vec<String>,
}

impl Catalog {
    /// What `spec` makes of a prefix that holds `installed`. It reads manifests, and nothing else.
    pub fn plan(
        &self,
        available: &Available,
        spec: &InstallSpec,
        target: Target,
        installed: Option<&Receipt>,
    ) -> Result<Plan> {
        let mut available = self.narrowed(available, spec)?;
        let mut spec = spec.clone();
        spec.oldest_gpu = spec.oldest_gpu.into_iter().chain(target.oldest_gpu).min();
        let mut base = installed.cloned();
        match &mut base {
            Some(base) => spec.local_files.iter().for_each(|file| file.make_room_in(base)),
            None => spec.profile = spec.profile.or(Some(Profile::Default)),
        }
        let mut plan = available.add(base.as_ref(), &spec)?;

        let gcc = ComponentSpec::from(Component::whole(Family::GCC));
        if target.lacks_gcc
            && plan.receipt.has(&Component::whole("nvcc"))
            && !plan.receipt.satisfies(&gcc)
        {
            available.load_addons(self, [&gcc.component])?;
            available.retain(|artifact| !spec.excluded.contains(&artifact.checksum));
            if available.fitting_builds(Family::GCC).next().is_some() {
                available.pick_addon(&mut plan.receipt, &gcc, &InstallSpec::default())?;
            } else {
                plan.notes.push(format!(
                    "CUDA {} needs gcc {} or older, which neither this machine nor cudaup has; install one, and set CUDAHOSTCXX to its g++",
                    available.release,
                    Series::of(&available.release).newest_working_gcc()
                ));
            }
        }
        let cudnn = plan
            .receipt
            .addons
            .get("cudnn")
            .filter(|_| plan.receipt.has(&Component::whole("cudnn")));
        if available.platform.is_windows()
            && cudnn.is_some_and(|it| it.at_least(&[8, 3]) && it.major() == 8)
        {
            let zlib = ComponentSpec::from(Component::whole(Family::ZLIBWAPI));
            available.load_addons(self, [&zlib.component])?;
            available.retain(|it| {
                !spec.excluded.contains(&it.checksum)
                    && spec.lock.as_ref().is_none_or(|lock| lock.lists(it))
            });
            if available.pick_addon(&mut plan.receipt, &zlib, &InstallSpec::default()).is_err() {
                plan.notes.push("this cuDNN loads zlibwapi.dll, which has to be on PATH".into());
            }
        }
        Ok(plan)
    }

    /// `available` with the add-ons that `spec` names, less what its lock, files and exclusions rule out.
    pub fn narrowed(&self, available: &Available, spec: &InstallSpec) -> Result<Available> {
        let mut available = available.clone();
        available.load_addons(self, spec.components.iter().map(|it| &it.component))?;
        available.load_addons(self, spec.lock.iter().flat_map(|it| &it.components))?;
        if let Some(locked) = &spec.lock {
            available.hold_to(locked)?;
        }
        for file in &spec.local_files {
            if spec.lock.is_some() && file.artifact.source == Source::File {
                return Err(anyhow!(
                    "{} is not one of the files in cuda.lock",
                    file.file.display()
                )
                .hint("give a file that the lock lists, or leave out --from"));
            }
            file.prefer_in(&mut available);
        }
        available.retain(|artifact| !spec.excluded.contains(&artifact.checksum));
        Ok(available)
    }
}

impl Available {
    fn hold_to(&mut self, locked: &Locked) -> Result<()> {
        let is_catalogued = |entry: &&LockedArtifact| {
            self.all_artifacts().any(|artifact| **entry == artifact.into())
        };
        if let Some(foreign) = locked.artifacts.iter().find(|entry| !is_catalogued(entry)) {
            return Err(anyhow!("cuda.lock lists {}, which cudaup's catalogue does not have with that checksum", foreign.path)
                .hint("run `cudaup update` if the lock was made with newer releases; otherwise `cudaup lock --upgrade` rewrites it"));
        }
        self.retain(|artifact| locked.lists(artifact));
        self.locked.clone_from(&locked.components);
        match locked
            .components
            .iter()
            .find(|it| !self.all_artifacts().any(|artifact| artifact.provides(it)))
        {
            Some(absent) => {
                Err(anyhow!("cuda.lock is incomplete: it has no artifact for {absent}")
                    .hint("restore it, or rewrite it with `cudaup lock --upgrade`"))
            }
            None => Ok(()),
        }
    }

    /// Adds what is `wanted` to what is `installed`.
    fn add(&self, installed: Option<&Receipt>, wanted: &InstallSpec) -> Result<Plan> {
        let mut receipt = installed
            .cloned()
            .unwrap_or_else(|| Receipt::empty(self.release.clone(), self.platform.clone()));
        let offered = self.components();
        let mut required = BTreeSet::new();
        for spec in &wanted.components {
            if spec.component.is_addon() {
                self.pick_addon(&mut receipt, spec, wanted)?;
                required.extend(
                    spec.component.needs().into_iter().filter(|needed| offered.contains(needed)),
                );
            } else {
                let parts: Vec<_> = spec
                    .component
                    .usual_parts()
                    .into_iter()
                    .filter(|part| offered.contains(part) || receipt.has(part))
                    .collect();
                if parts.is_empty()
                    || (spec.component.part() == Part::Whole
                        && parts.len() < spec.component.usual_parts().len())
                {
                    return Err(self.no_such_component(&spec.component, &offered));
                }
                required.extend(parts);
            }
        }

        let nvcc = Component::whole("nvcc");
        if offered.contains(&nvcc) && wanted.profile.is_some_and(|it| it.holds(&nvcc)) {
            required.insert(nvcc);
        }
        let mut components = required.clone();
        components.extend(
            offered
                .iter()
                .filter(|component| wanted.profile.is_some_and(|profile| profile.holds(component)))
                .cloned(),
        );
        if let Some(source) = wanted.source {
            // Changing the source replaces what came from the other one.
            let (kept, replaced) = receipt.picks.drain(..).partition(|pick| {
                pick.artifact.source == source || pick.artifact.main().is_addon()
            });
            receipt.picks = kept;
            components.extend(Vec::into_iter(replaced).flat_map(|pick| pick.components));
            receipt.source = Some(source);
        }

        let mut components = with_needs(components, &offered);
        // Headers that came alone give way to those of the library that now joins them.
        for pick in std::mem::take(&mut receipt.picks) {
            let main = pick.artifact.main();
            let joins = |it: &Component| it.family() == main.family() && it.part() != Part::Headers;
            if pick.artifact.part().is_some() && components.iter().any(joins) {
                components.insert(main.clone());
            } else {
                receipt.picks.push(pick);
            }
        }
        let mut left_out = BTreeSet::new();
        for component in components.iter().cloned() {
            if receipt.has(&component) {
                continue;
            }
            let is_alone = components
                .iter()
                .chain(receipt.components())
                .all(|it| it.family() != component.family() || *it == component);
            match self.source_for(&component, &receipt, is_alone) {
                Some(source) => self.pick(&mut receipt, &component, source),
                None if required.contains(&component) => {
                    let source = listed(receipt.source);
                    return Err(anyhow!("{source} does not have {component} for CUDA {}", self.release)
                        .hint("uninstall this toolkit if it is installed, and install it without --source"));
                }
                None => drop(left_out.insert(component)),
            }
        }
        // Patches follow their installer; add-ons, which the release does not list, come last.
        receipt.picks.sort_by_key(|pick| {
            self.artifacts
                .iter()
                .position(|artifact| *artifact == pick.artifact)
                .unwrap_or(usize::MAX)
        });
        if wanted.profile != Some(Profile::Empty) {
            receipt.profiles.extend(wanted.profile);
        } else if receipt.picks.is_empty() {
            return Err(anyhow!("the empty profile holds nothing by itself")
                .hint("name components too, such as cudart-runtime"));
        }
        Ok(Plan { notes: self.notes(&receipt, wanted, &left_out), receipt })
    }

    /// Names what the profile holds, and the plan does not.
    fn notes(
        &self,
        receipt: &Receipt,
        wanted: &InstallSpec,
        left_out: &BTreeSet<Component>,
    ) -> Vec<String> {
        let (source, release) = (listed(receipt.source), &self.release);
        let mut notes = Vec::new();
        if !left_out.is_empty() {
            notes.push(format!(
                "{source} does not have these for CUDA {release}, so they are left out: {}",
                listed(left_out)
            ));
        }
        let mut unknown = self.lacking(wanted);
        unknown.retain(|it| !receipt.has(it));
        if !unknown.is_empty() && wanted.lock.is_none() {
            notes.push(format!(
                "left out, since only NVIDIA's index of CUDA {release} lists them: {}; `cudaup update` fetches it, and `cudaup component add` then adds them",
                listed(unknown)
            ));
        }
        notes
    }

    /// A library's run-time part and headers come from one source: the one its installed parts
    /// came from, else the first that has both. Headers that are wanted alone come from the first that has them apart.
    fn source_for(
        &self,
        component: &Component,
        receipt: &Receipt,
        is_alone: bool,
    ) -> Option<Source> {
        let sources_of = |component: &Component| -> BTreeSet<Source> {
            self.artifacts
                .iter()
                .filter(|artifact| artifact.provides(component))
                .map(|artifact| artifact.source)
                .collect()
        };
        let sources = sources_of(component);
        if let Some(forced) = receipt.source {
            return sources.get(&forced).copied();
        }
        let apart = self.artifacts.iter().filter(|it| {
            is_alone && component.part() == Part::Headers && it.holds == [component.clone()]
        });
        if let Some(source) = apart.map(|it| it.source).min() {
            return Some(source);
        }
        let siblings = receipt.picks.iter().filter(|pick| {
            pick.components.iter().any(|picked| picked.family() == component.family())
        });
        let of_siblings =
            siblings.map(|pick| pick.artifact.source).find(|source| sources.contains(source));
        let whole = Component::whole(component.family()).usual_parts();
        let has_whole = || {
            sources
                .iter()
                .copied()
                .find(|source| whole.iter().all(|part| sources_of(part).contains(source)))
        };
        of_siblings.or_else(has_whole).or_else(|| sources.first().copied())
    }

    fn pick(&self, receipt: &mut Receipt, component: &Component, source: Source) {
        let mut artifacts: Vec<_> = self
            .artifacts
            .iter()
            .filter(|it| it.source == source && it.provides(component))
            .collect();
        // A wheel's parts serve unless the whole wheel is fetched anyway.
        let has_whole = artifacts.iter().any(|it| {
            it.part().is_none() && receipt.picks.iter().any(|pick| pick.artifact == **it)
        });
        let takes_parts = !has_whole && artifacts.iter().any(|it| it.part().is_some());
        artifacts.retain(|it| it.part().is_some() == takes_parts);
        for artifact in artifacts {
            match receipt.picks.iter_mut().find(|pick| pick.artifact.checksum == artifact.checksum)
            {
                Some(pick) => drop(pick.components.insert(component.clone())),
                None => receipt.picks.push(SelectedArtifact {
                    artifact: artifact.clone(),
                    components: [component.clone()].into(),
                }),
            }
        }
    }

    fn pick_addon(
        &self,
        receipt: &mut Receipt,
        spec: &ComponentSpec,
        wanted: &InstallSpec,
    ) -> Result<()> {
        if receipt.satisfies(spec) {
            return Ok(());
        }
        let name = spec.component.family();
        let source = |build: &Build| build.artifacts.first().map(|artifact| artifact.source);
        let runs = |build: &Build| {
            wanted.oldest_gpu.is_none_or(|sm| addon_runs_on(name, &build.version, sm))
        };
        let build = self
            .fitting_builds(name)
            .filter(|build| {
                spec.version.as_ref().is_none_or(|version| version.covers(&build.version))
            })
            .filter(|build| build.artifacts.iter().all(|it| it.provides(&spec.component)))
            .max_by_key(|&build| {
                (
                    self.is_proven(name, build) && runs(build),
                    // The library joins the headers that code was compiled with.
                    receipt
                        .addons
                        .get(name)
                        .is_some_and(|it| it.upstream() == build.version.upstream()),
                    build.artifacts.iter().all(|it| *it.main() == spec.component),
                    source(build) == wanted.source.or(receipt.source),
                    build.version.upstream(),
                    std::cmp::Reverse(source(build)),
                    &build.version,
                    &build.cuda,
                )
            })
            .ok_or_else(|| self.no_such_build(spec))?;
        receipt.remove(|component| component.family() == name);
        receipt.addons.insert(name.into(), build.version.clone());
        receipt.picks.extend(build.artifacts.iter().map(|artifact| SelectedArtifact {
            artifact: artifact.clone(),
            components: [artifact.main().clone()].into(),
        }));
        Ok(())
    }
}

fn with_needs(
    mut components: BTreeSet<Component>,
    offered: &BTreeSet<Component>,
) -> BTreeSet<Component> {
    let mut unvisited: Vec<Component> = components.iter().cloned().collect();
    while let Some(component) = unvisited.pop() {
        unvisited.extend(
            component
                .needs()
                .into_iter()
                .filter(|needed| offered.contains(needed) && components.insert(needed.clone())),
        );
    }
    components
}

#[cfg(test)]
mod tests {
    use super::*;

    fn addons(release: &str, components: &[&str], target: Target) -> String {
        let catalog = Catalog::built_in();
        let available = catalog
            .newest(&release.parse().unwrap(), &"linux-x86_64".parse().unwrap(), None)
            .unwrap();
        let spec = InstallSpec {
            components: components.iter().map(|it| it.parse().unwrap()).collect(),
            ..InstallSpec::default()
        };
        listed(catalog.plan(&available, &spec, target, None).unwrap().receipt.addon_versions())
    }

    #[test]
    fn the_target_decides_the_gcc_and_the_cudnn() {
        let bare = Target { lacks_gcc: true, ..Target::default() };
        assert_eq!(addons("11.8", &[], Target::default()), "");
        assert_eq!(addons("11.8", &[], bare), "gcc 11.4.0");
        assert_eq!(addons("11.8", &["gcc@9"], bare), "gcc 9.5.0");
        assert!(
            addons("12.9", &["cudnn"], Target { oldest_gpu: Some(70), ..Target::default() })
                .starts_with("cudnn 9.10.2")
        );
    }
}
