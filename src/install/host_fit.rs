//! Decides whether a toolkit needs the `gcc` add-on on this machine.

use anyhow::Result;

use super::Installer;
use crate::catalog::Available;
use crate::home::Receipt;
use crate::host::compiler;
use crate::model::compatibility::Series;
use crate::model::{Component, ComponentSpec, Platform};

/// The add-on to install with `planned`, if no compiler here fits and one can be had.
pub(super) fn missing_compiler(
    installer: &Installer,
    available: &mut Available,
    planned: &Receipt,
) -> Result<Option<ComponentSpec>> {
    let gcc = ComponentSpec::from(Component::whole("gcc"));
    let compiles_here =
        planned.platform == Platform::host() && planned.has(&Component::whole("nvcc"));
    if !compiles_here
        || !gcc.applies_to(&planned.platform)
        || planned.satisfies(&gcc)
        || compiler::has_fitting_gcc(&planned.release)
    {
        return Ok(None);
    }
    available.load_addons(&installer.catalog, [&gcc.component])?;
    if available.fitting_builds("gcc").next().is_some() {
        return Ok(Some(gcc));
    }
    installer.notice(format!(
        "CUDA {} needs gcc {} or older, which neither this machine nor cudaup has; install one, and set CUDAHOSTCXX to its g++",
        planned.release,
        Series::of(&planned.release).newest_working_gcc()
    ));
    Ok(None)
}
