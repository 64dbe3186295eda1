//! Chooses the release that meets every constraint at the least cost, or names two that conflict.

use std::cmp::Reverse;
use std::fmt;

use super::Workspace;
use super::finding::described;
use super::incompatibility::{Incompatibility, incompatibility};
use crate::catalog::Catalog;
use crate::host::frameworks::Framework;
use crate::model::compatibility::Series;
use crate::model::text::listed;
use crate::model::{ComponentSpec, Platform, Request, Version, VersionRange};
use crate::project::Architecture;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Strength {
    Required,
    /// Builds work without it, but not as well.
    Preferred,
    /// It decides only between equals.
    Familiar,
}

#[derive(Clone, Debug)]
pub(super) struct Constraint {
    /// Any one of them.
    pub cuda: Vec<VersionRange>,
    pub strength: Strength,
    /// What asks for it, such as `PyTorch 2.1.2`.
    pub evidence: String,
    /// Whether it is this machine's, which may only be building for another.
    pub is_machines: bool,
}

impl Constraint {
    pub fn required(cuda: VersionRange, evidence: impl fmt::Display) -> Self {
        Self {
            cuda: vec![cuda],
            strength: Strength::Required,
            evidence: evidence.to_string(),
            is_machines: false,
        }
    }

    pub fn with(self, strength: Strength) -> Self {
        Self { strength, ..self }
    }

    pub fn rules_out(&self, release: &Version) -> bool {
        self.strength == Strength::Required && !self.admits(release)
    }

    pub fn admits(&self, release: &Version) -> bool {
        self.cuda.iter().any(|range| range.contains(release))
    }
}

impl fmt::Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} needs {}",
            self.evidence,
            self.cuda.iter().map(described).collect::<Vec<_>>().join(" or ")
        )
    }
}

/// Why no release will do: two constraints that exclude each other, or one that no known release meets.
#[derive(Debug)]
pub(super) struct Conflict(pub Vec<Constraint>);

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0[..] {
            [one, other] => write!(f, "{one}, but {other}"),
            all => write!(f, "{}, and no known release for this platform fits", listed(all)),
        }
    }
}

impl Workspace {
    /// Each framework for CUDA, with the major version that it needs. Only the first can be binding.
    pub(super) fn of_frameworks(&self) -> impl Iterator<Item = (&Framework, Constraint)> {
        let frameworks = self.frameworks().iter().filter(|it| !it.cuda.is_empty());
        frameworks.enumerate().map(|(index, framework)| {
            // Frameworks refuse another major version, and only remark on another minor one.
            let majors = framework.cuda.iter().map(|it| {
                VersionRange::of(if it.at_least(&[11]) {
                    Version::new(&[it.major()])
                } else {
                    it.clone()
                })
            });
            let is_binding = index == 0 && (framework.is_in_use || framework.environment.is_none());
            let constraint = Constraint {
                cuda: majors.collect(),
                strength: if is_binding { Strength::Required } else { Strength::Preferred },
                evidence: framework.to_string(),
                is_machines: false,
            };
            (framework, constraint)
        })
    }

    /// What the frameworks, the pin's architectures, the driver and the GPUs ask of any release.
    pub(super) fn constraints(&self) -> Vec<Constraint> {
        let mut all = Vec::new();
        for (framework, major) in self.of_frameworks() {
            let cuda = framework.cuda.iter().cloned().map(VersionRange::of).collect();
            all.extend([major.clone(), Constraint { cuda, ..major.with(Strength::Preferred) }]);
        }
        let pinned = self
            .selected()
            .and_then(|it| it.project())
            .map(|it| it.pin.architectures.listed.clone());
        all.extend(pinned.into_iter().flatten().filter_map(of_architecture));

        let driver = self.driver();
        let mut of_machine =
            |is_fault: &dyn Fn(&Incompatibility) -> bool, strength, evidence: String| {
                let fitting = Series::all()
                    .iter()
                    .map(|it| &it.cuda)
                    .filter(|it| !incompatibility(driver, it).as_ref().is_some_and(is_fault));
                let fitting: Vec<&Version> = fitting.collect();
                if fitting.len() < Series::all().len() {
                    let bound = |it: Option<&&Version>, end: Option<&Series>| {
                        it.filter(|it| Some(**it) != end.map(|it| &it.cuda)).map(|it| (*it).clone())
                    };
                    let cuda = VersionRange {
                        since: bound(fitting.first(), Series::all().first()),
                        until: bound(fitting.last(), Series::all().last()),
                    };
                    all.push(Constraint {
                        is_machines: true,
                        ..Constraint::required(cuda, evidence).with(strength)
                    });
                }
            };
        of_machine(
            &|it| matches!(it, Incompatibility::Driver { .. }),
            Strength::Required,
            driver.to_string(),
        );
        let newest = driver.newest_release();
        all.extend(newest.map(|it| {
            Constraint {
                is_machines: true,
                ..Constraint::required(VersionRange { since: None, until: Some(it) }, driver)
                    .with(Strength::Familiar)
            }
        }));
        for gpu in driver.gpus() {
            let Some(VersionRange { since, until }) =
                Architecture::plain(gpu.architecture).releases()
            else {
                continue;
            };
            // The driver compiles an older release's PTX for a newer GPU, but never the reverse.
            for (cuda, strength) in [
                (VersionRange { since: None, until }, Strength::Required),
                (VersionRange { since, until: None }, Strength::Preferred),
            ] {
                all.push(Constraint {
                    is_machines: true,
                    ..Constraint::required(cuda, gpu).with(strength)
                });
            }
        }
        all
    }

    /// Among the releases that meet the required constraints and can have `components`: the one that
    /// misses the fewest others, then one that is at hand if `prefers_installed`, then the newest.
    pub(super) fn solve(
        &self,
        constraints: &[Constraint],
        components: &[ComponentSpec],
        has_compiler: &dyn Fn(&Version) -> bool,
        prefers_installed: bool,
    ) -> Result<Version, Conflict> {
        let catalog = Catalog::of(self.home());
        let known = catalog.releases().unwrap_or_default();
        let installed = self.home().installed().unwrap_or_default();
        let required: Vec<&Constraint> =
            constraints.iter().filter(|it| it.strength == Strength::Required).collect();
        let mut candidates: Vec<&Version> =
            known.iter().filter(|release| required.iter().all(|it| it.admits(release))).collect();
        let is_any = !candidates.is_empty();
        candidates.sort_by_cached_key(|&release| {
            let misses = |strength| {
                constraints
                    .iter()
                    .filter(|it| it.strength == strength)
                    .map(|it| !it.admits(release))
                    .collect::<Vec<_>>()
            };
            let is_here = prefers_installed && installed.iter().any(|it| it.release() == release);
            let is_selected = prefers_installed && self.release() == Some(release);
            (
                misses(Strength::Preferred),
                !is_selected,
                !is_here,
                misses(Strength::Familiar),
                Reverse(release),
            )
        });
        let is_obtainable = |release: &&Version| {
            catalog.newest(&Request::Release((*release).clone()), &Platform::host(), None).is_ok()
                && self.can_have(release, components)
                && has_compiler(release)
        };
        if let Some(release) = candidates.into_iter().find(is_obtainable) {
            return Ok(release.clone());
        }
        let is_met = |all: &[&Constraint]| {
            known.iter().any(|release| all.iter().all(|it| it.admits(release)))
        };
        let singles = required.iter().map(|it| vec![*it]);
        let pairs = required
            .iter()
            .enumerate()
            .flat_map(|(index, a)| required[index + 1..].iter().map(|b| vec![*a, *b]));
        let mut culprits: Vec<Constraint> = singles
            .chain(pairs)
            .find(|it| !is_met(it))
            .unwrap_or_default()
            .into_iter()
            .cloned()
            .collect();
        if culprits.is_empty() {
            let evidence = if is_any && !components.is_empty() {
                listed(components)
            } else {
                "a host compiler that fits".into()
            };
            let cuda = required
                .iter()
                .filter(|it| it.cuda.len() == 1)
                .fold(VersionRange::default(), |all, it| all.within(&it.cuda[0]));
            culprits.push(Constraint::required(cuda, format_args!("with {evidence}, this build")));
        }
        Err(Conflict(culprits))
    }
}

pub(super) fn of_architecture(architecture: Architecture) -> Option<Constraint> {
    Some(Constraint::required(
        architecture.releases()?,
        format_args!("architecture {architecture}"),
    ))
}
