//! A pure function from what is offered, installed and wanted to the receipt that should result.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow};

use super::{Available, Build};
use crate::home::Receipt;
use crate::home::receipt::SelectedArtifact;
use crate::model::compatibility::addon_runs_on;
use crate::model::text::listed;
use crate::model::{Component, ComponentSpec, Hint, Part, Profile, Source};

#[derive(Clone, Debug, Default)]
pub struct InstallSpec {
    pub profile: Option<Profile>,
    pub components: Vec<ComponentSpec>,
    /// Forces one source for the toolkit. Add-ons come from there if it has them.
    pub source: Option<Source>,
    /// The architecture of the oldest GPU that add-ons have to run on.
    pub oldest_gpu: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub receipt: Receipt,
    /// Members of the profile that the forced source does not have.
    pub left_out: BTreeSet<Component>,
}

impl Available {
    /// Adds what is `wanted` to what is `installed`.
    pub fn plan(&self, installed: Option<&Receipt>, wanted: &InstallSpec) -> Result<Plan> {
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
                pick.artifact.source == source || pick.artifact.holds[0].is_addon()
            });
            receipt.picks = kept;
            components.extend(Vec::into_iter(replaced).flat_map(|pick| pick.components));
            receipt.source = Some(source);
        }

        let mut left_out = BTreeSet::new();
        for component in with_needs(components, &offered) {
            if receipt.has(&component) {
                continue;
            }
            match self.source_for(&component, &receipt) {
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
        Ok(Plan { receipt, left_out })
    }

    /// A library's run-time part and headers come from one source: the one its installed parts
    /// came from, else the first that has both.
    fn source_for(&self, component: &Component, receipt: &Receipt) -> Option<Source> {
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
        for artifact in self
            .artifacts
            .iter()
            .filter(|artifact| artifact.source == source && artifact.provides(component))
        {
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
            // The same version has a fourth number on one source and none on the other.
            .max_by_key(|&build| {
                let version: Vec<_> = build.version.numbers().iter().take(3).collect();
                (
                    runs(build),
                    source(build) == wanted.source.or(receipt.source),
                    version,
                    std::cmp::Reverse(source(build)),
                    &build.version,
                    &build.cuda,
                )
            })
            .ok_or_else(|| self.no_such_build(spec))?;
        receipt.remove(|component| *component == spec.component);
        receipt.addons.insert(name.into(), build.version.clone());
        receipt.picks.extend(build.artifacts.iter().map(|artifact| SelectedArtifact {
            artifact: artifact.clone(),
            components: [spec.component.clone()].into(),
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
