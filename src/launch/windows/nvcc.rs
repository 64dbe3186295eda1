//! Gives nvcc an MSVC that fits.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;

use crate::environment::Changes;
use crate::home::{Toolkit, programs};
use crate::host::msvc::{self, MsvcLimits, Toolset};
use crate::launch::call::Call;

/// Flags that go before the user's. The variables that they need are added to `changes`.
pub(in crate::launch) fn nvcc_flags(
    toolkit: &Toolkit,
    call: &Call,
    changes: &mut Changes,
) -> Result<Vec<OsString>> {
    let is_settled = call.names_host_compiler()
        || call.has("-use-local-env --use-local-env")
        || changes.get("NVCC_CCBIN").is_some();
    if is_settled || !call.has_operands() {
        return Ok(Vec::new());
    }
    let on_path = programs::on_path("cl").next();
    let is_forced = call.takes_any_compiler();
    let Some(toolset) =
        compiler(&MsvcLimits::of(toolkit), on_path.as_deref(), is_forced, msvc::installed)?
    else {
        return Ok(Vec::new());
    };
    // nvcc 13 wants the compiler on PATH even with -ccbin.
    changes.prepend("PATH", toolset.compilers.clone())?;
    // The headers come from the set-up script, which takes the newest toolset unless told otherwise,
    // and which nvcc skips in what looks like a developer prompt.
    changes.set(msvc::VCVARS_VERSION, toolset.version.to_string());
    changes.remove("VSCMD_VER");
    Ok(vec!["-ccbin".into(), toolset.compilers.into()])
}

/// The toolset to name, or `None` where nvcc's own choice, the `cl.exe` on PATH, stands.
fn compiler(
    limits: &MsvcLimits,
    on_path: Option<&Path>,
    is_forced: bool,
    installed: impl FnOnce() -> Vec<Toolset>,
) -> Result<Option<Toolset>> {
    if on_path.is_some_and(|compiler| is_forced || limits.admit_compiler(compiler)) {
        return Ok(None);
    }
    let installed = installed();
    match limits.choose(&installed, None) {
        Ok(toolset) => Ok(Some(toolset.clone())),
        // With no Visual Studio in sight, nvcc may still know better.
        Err(_) if is_forced || (installed.is_empty() && on_path.is_none()) => {
            Ok(installed.into_iter().max_by(|a, b| a.version.cmp(&b.version)))
        }
        Err(error) => Err(error),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::msvc::tests::{limits, machine};

    fn named(
        on_path: Option<&str>,
        is_forced: bool,
        installed: &[(u32, &str)],
    ) -> Result<Option<String>> {
        let on_path = on_path.map(|version| format!("MSVC/{version}/bin/Hostx64/x64/cl.exe"));
        let on_path = on_path.as_deref().map(Path::new);
        let toolset = compiler(&limits("11.8.0"), on_path, is_forced, || machine(installed))?;
        Ok(toolset.map(|toolset| toolset.version.to_string()))
    }

    #[test]
    fn a_developer_prompts_compiler_stays_if_it_fits() {
        let installed = [(17, "14.29.1"), (17, "14.39.1"), (17, "14.44.1")];
        assert_eq!(named(Some("14.29.1"), false, &installed).unwrap(), None);
        assert_eq!(named(Some("14.44.1"), false, &installed).unwrap().unwrap(), "14.39.1");
        assert_eq!(named(None, false, &installed).unwrap().unwrap(), "14.39.1");
    }

    #[test]
    fn an_unfit_compiler_is_refused_unless_the_user_insists() {
        let installed = [(17, "14.44.1")];
        assert!(named(None, false, &installed).is_err());
        assert!(named(Some("14.44.1"), false, &[]).is_err());
        assert_eq!(named(None, true, &installed).unwrap().unwrap(), "14.44.1");
        assert_eq!(named(Some("14.44.1"), true, &installed).unwrap(), None);
    }
}
