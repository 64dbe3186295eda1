//! Chooses a toolkit for a project, and says what keeps this machine from running one.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow};

use super::Workspace;
use super::incompatibility::incompatibility;
use super::solver::{Constraint, Strength, of_architecture};
use crate::host::frameworks::Framework;
use crate::host::gpu::Driver;
use crate::model::framework::gcc_bounds;
use crate::model::text::listed;
use crate::model::{
    Component, ComponentSpec, Family, Hint, Part, Platform, Profile, Version, VersionRange,
};
use crate::project::{Architecture, Architectures};

/// The series that the project's framework was built with, else the newest that this machine
/// runs; and the reason.
pub fn choose(workspace: &Workspace, architectures: &[Architecture]) -> Result<(Version, String)> {
    if let Err(signs) = workspace.reading() {
        for sign in signs.iter().collect::<BTreeSet<_>>() {
            log::info!("{sign}");
        }
        return Err(anyhow!("these files do not settle the project's CUDA release")
            .hint("name the release yourself, or install the framework first"));
    }
    let framework = workspace.frameworks().iter().find(|it| !it.cuda.is_empty());
    let mut constraints = workspace.constraints();
    constraints.extend(architectures.iter().copied().filter_map(of_architecture));
    // Of a framework's neighbours, an older series is the safer.
    let newest = framework
        .and_then(|it| it.cuda.last())
        .map(|it| VersionRange { since: None, until: Some(it.clone()) });
    constraints.extend(newest.map(|cuda| Constraint::required(cuda, "").with(Strength::Preferred)));
    // This machine may only be building for another.
    for constraint in constraints.iter_mut().filter(|it| it.is_machines) {
        constraint.strength = constraint.strength.max(Strength::Preferred);
    }
    let release = workspace.solve(&constraints, &[], &|_| true, false).map_err(|conflict| {
        anyhow!("{conflict}")
            .hint("change one of these, or run `cudaup update` to learn newer releases")
    })?;
    let reason = match (framework, workspace.driver()) {
        (Some(framework), _) => {
            let built = format!(
                "{framework} is built for CUDA {} ({})",
                listed(&framework.cuda),
                framework.source.display()
            );
            if framework.cuda.iter().any(|it| it.covers(&release)) {
                built
            } else {
                format!("{built}, and this is the nearest release that fits")
            }
        }
        (None, driver) => format!("no framework for CUDA was found; {}", for_machine(driver)),
    };
    Ok((release.series(), reason))
}

/// Whether the choice is simply the newest release that runs here.
pub fn is_open_ended(workspace: &Workspace) -> bool {
    workspace.frameworks().iter().all(|it| it.cuda.is_empty())
}

fn for_machine(driver: &Driver) -> String {
    match driver {
        Driver::Working { gpus, .. } if !gpus.is_empty() => {
            format!("it is the newest that suits {driver} and {}", listed(gpus))
        }
        Driver::Working { .. } => format!("it is the newest that suits {driver}"),
        _ => "it is the newest, and no working driver here sets a limit".into(),
    }
}

/// This machine's, with PTX for the newest. `None` if it has no GPU.
pub fn architectures(workspace: &Workspace, release: &Version) -> Option<Architectures> {
    let own = workspace
        .driver()
        .gpus()
        .iter()
        .map(|it| Architecture::plain(it.architecture).under(release));
    let mut listed = Vec::from_iter(own.collect::<BTreeSet<_>>());
    listed.last_mut()?.has_ptx = true;
    Some(Architectures { listed, has_native: false })
}

/// The smallest profile that serves the project, and the libraries that its frameworks lack.
pub fn contents(workspace: &Workspace, release: &Version) -> (Profile, Vec<ComponentSpec>) {
    let frameworks: Vec<_> =
        workspace.frameworks().iter().filter(|it| !it.cuda.is_empty() && it.is_known()).collect();
    let component = |family: &String| {
        let whole = Component::whole(family);
        ComponentSpec::from(if whole.is_addon() {
            whole
        } else {
            Component::new(family, Part::Runtime)
        })
    };
    let mut lacking: Vec<_> = frameworks
        .iter()
        .flat_map(|it| &it.lacks)
        .filter(|it| *it != "cudart")
        .map(component)
        .collect();
    lacking.sort();
    lacking.dedup();
    lacking.retain(|it| workspace.can_have(release, std::slice::from_ref(it)));
    (if frameworks.is_empty() { Profile::Default } else { Profile::Build }, lacking)
}

/// The gcc versions that the project's PyTorch works with under `release`, and the reasons for their bounds.
pub fn gcc_range(workspace: &Workspace, release: &Version) -> (VersionRange, Vec<&'static str>) {
    let torch = workspace
        .frameworks()
        .iter()
        .find_map(Framework::torch)
        .filter(|_| !Platform::host().is_windows());
    let bounds: Vec<_> = torch.iter().flat_map(|torch| gcc_bounds(torch, release)).collect();
    let range = bounds.iter().fold(VersionRange::default(), |range, it| range.within(&it.gcc));
    (range, bounds.iter().map(|it| it.reason.as_str()).collect())
}

/// The gcc add-on that the project needs, if this machine's compiler would not suit its PyTorch.
pub fn gcc(workspace: &Workspace, release: &Version) -> Option<(ComponentSpec, String)> {
    let (range, reasons) = gcc_range(workspace, release);
    if reasons.is_empty() {
        return None;
    }
    let machines = workspace.context.machine.gcc_for(release);
    let chosen = machines.or_else(|| workspace.gcc_addon(release, &VersionRange::default()))?;
    let fitting = workspace.gcc_addon(release, &range).filter(|_| !range.contains(&chosen))?;
    let spec = ComponentSpec {
        component: Component::whole(Family::GCC),
        version: Some(Version::new(&[fitting.major()])),
    };
    Some((spec, format!("PyTorch does not work with gcc {chosen}: {}", reasons.join("; "))))
}

/// Why the project's framework would refuse `release`, if it would.
pub fn objection(workspace: &Workspace, release: &Version) -> Option<String> {
    let (_, refusing) = workspace.of_frameworks().find(|(_, it)| it.rules_out(release))?;
    Some(format!("{refusing}; `cudaup pin auto` takes a release that fits"))
}

/// Why this machine cannot run all that `release` builds, if that is so.
pub fn warning(driver: &Driver, release: &Version) -> Option<String> {
    Some(incompatibility(driver, release)?.in_words(driver, release))
}
