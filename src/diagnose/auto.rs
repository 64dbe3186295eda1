//! Chooses a release for a project, and says what keeps this machine from running one.

use anyhow::{Context, Result};

use super::Workspace;
use super::incompatibility::incompatibility;
use crate::host::gpu::Driver;
use crate::model::text::listed;
use crate::model::{Hint, Version};

/// The series that the project's framework was built with, else the newest that this machine
/// runs; and the reason.
pub fn choose(workspace: &Workspace) -> Result<(Version, String)> {
    let mut frameworks = workspace.frameworks().iter();
    if let Some((framework, cuda)) = frameworks.find_map(|it| Some((it, it.cuda.as_ref()?))) {
        let reason =
            format!("{framework} is built for CUDA {cuda} ({})", framework.source.display());
        if let Some(release) = workspace.newest(|release| cuda.covers(release)) {
            return Ok((release.series(), reason));
        }
        // Frameworks accept another minor version of their major one.
        let release = workspace
            .newest(|release| release.major() == cuda.major() && release < cuda)
            .with_context(|| format!("{reason}, which cudaup does not know for this platform"))
            .hint("run `cudaup update` to learn newer releases")?;
        return Ok((release.series(), format!("{reason}, and this is the nearest known release")));
    }
    let release = workspace.newest(|_| true).context("no release is known for this platform");
    let release = release.hint("run `cudaup update` to learn newer releases")?;
    let reason = match workspace.driver() {
        driver @ Driver::Working { gpus, .. } if !gpus.is_empty() => {
            format!("it is the newest that suits {driver} and {}", listed(gpus))
        }
        driver @ Driver::Working { .. } => format!("it is the newest that suits {driver}"),
        _ => "it is the newest, and no working driver here sets a limit".into(),
    };
    Ok((release.series(), format!("no framework for CUDA was found; {reason}")))
}

/// Why this machine cannot run all that `release` builds, if that is so.
pub fn warning(driver: &Driver, release: &Version) -> Option<String> {
    Some(incompatibility(driver, release)?.in_words(driver, release))
}
