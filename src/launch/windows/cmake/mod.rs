//! Hands `cuda-env cmake` the toolset, without which a Visual Studio generator finds no CUDA or the
//! machine's newest.

mod arguments;
mod toolset;

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use self::arguments::Arguments;
use self::toolset::CmakeContext;
use crate::context::Context;
use crate::env::variables;
use crate::environment::Changes;
use crate::home::Home;
use crate::host::msvc::MsvcLimits;
use crate::host::msvc::integration::TOOLCHAIN_VARIABLE;
use crate::toolkit::Toolkit;

pub(super) fn add_arguments(
    context: &Context,
    command: &mut Command,
    arguments: &[OsString],
    changes: &Changes,
) -> Result<()> {
    let (Some(parsed), Some(toolkit)) =
        (Arguments::parse(arguments), toolkit_of(&context.home, changes)?)
    else {
        command.args(arguments);
        return Ok(());
    };
    let text = |name: &str| changes.get(name).map(|value| value.to_string_lossy().into_owned());
    let around = CmakeContext {
        configured: parsed.configured_folder(),
        generator: text("CMAKE_GENERATOR"),
        toolset: text("CMAKE_GENERATOR_TOOLSET"),
        installed: context.machine.toolsets().to_vec(),
        linked: context.home.linked()?.into_iter().map(|(_, prefix)| prefix).collect(),
    };
    let toolset = around.toolset_for(&parsed, &toolkit.prefix, &MsvcLimits::of(&toolkit))?;
    command.args(parsed.with_toolset(toolset));
    // cudaup's has nothing left to do, and would displace one that the project sets for itself.
    match changes.users_value(TOOLCHAIN_VARIABLE)? {
        Some(file) => command.env(TOOLCHAIN_VARIABLE, file),
        None => command.env_remove(TOOLCHAIN_VARIABLE),
    };
    Ok(())
}

/// The toolkit that `changes` are for, if it can compile. `system` has none.
fn toolkit_of(home: &Home, changes: &Changes) -> Result<Option<Toolkit>> {
    let Some(prefix) = changes.get(variables::CMAKE_CUDA).map(Path::new) else { return Ok(None) };
    let installed = Toolkit::installed_at(home, prefix)?.map(|(toolkit, _)| toolkit);
    Ok(installed.or_else(|| Toolkit::linked("selected", prefix)))
}
