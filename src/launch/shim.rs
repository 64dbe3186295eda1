//! The program behind every shim in `<home>/bin`, and behind each prefix's `bin/nvcc`.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Result, anyhow};

use super::call::Call;
use super::nvcc::Nvcc;
use super::pins::CallContext;
use super::{cmake, next, process, ready_toolkit, take_request};
use crate::environment::Changes;
use crate::home::receipt::RECORDS;
use crate::home::{Home, Settings, Toolkit, programs, variables};
use crate::model::Hint;
use crate::select::{self, Selection};

/// `note` is given what the user should know before the tool runs.
pub fn run(called_as: &Path, arguments: Vec<OsString>, note: &dyn Fn(&str)) -> Result<ExitCode> {
    process::hand_over(command(called_as, arguments, note)?)
        .hint("run `cudaup doctor`, which examines the toolkit")
}

fn command(called_as: &Path, arguments: Vec<OsString>, note: &dyn Fn(&str)) -> Result<Command> {
    let own = toolkit_around_this_program()?;
    let depth = depth()?;
    let mut command = tool_command(own, called_as, arguments, note)?;
    command.env(variables::DEPTH, (depth + 1).to_string());
    Ok(command)
}

/// How many of cudaup's launchers this call runs inside. It fails if that can only be a loop.
fn depth() -> Result<u32> {
    const DEEPEST: u32 = 8;
    let depth = variables::text(variables::DEPTH).and_then(|text| text.parse().ok()).unwrap_or(0);
    if depth >= DEEPEST {
        return Err(anyhow!("nvcc keeps leading back to itself").hint(
            "a wrapper around nvcc cannot be its host compiler: name a real g++ in -ccbin, NVCC_CCBIN and CUDAHOSTCXX, and keep the wrapper off PATH as gcc or nvcc",
        ));
    }
    Ok(depth)
}

fn tool_command(
    own: Option<Toolkit>,
    called_as: &Path,
    mut arguments: Vec<OsString>,
    note: &dyn Fn(&str),
) -> Result<Command> {
    let (home, tool) = match &own {
        Some(own) => (home_for(own)?, "nvcc"),
        None => (Home::locate()?, tool_named_by(called_as)?),
    };
    let settings = Settings::load_known(&home)?;
    let request = take_request(&mut arguments)?;
    // Under `cuda-env` a prefix's nvcc comes first on PATH, and `nvcc +12.4` has to work there too.
    let own = own.filter(|_| request.is_none());

    let call = if tool == "nvcc" { Call::of(&arguments, variables::text) } else { Call::default() };
    let folder = select::working_folder()?;
    let build = cmake::build_folder_of(&call, &folder);
    let site = CallContext { home: &home, call: &call, folder: &folder, build: build.as_ref() };
    let chosen = || Selection::explicit(request)?.map_or_else(|| site.pin(), |it| Ok(Some(it)));
    let nvcc = |toolkit: &Toolkit, selection: Option<&Selection>| {
        Nvcc { site: &site, settings: &settings, toolkit, selection, is_shim: own.is_none() }
            .command(&arguments, note)
    };

    if let Some(toolkit) = &own {
        let selection = if call.builds() { chosen()? } else { None };
        return nvcc(toolkit, selection.map(|it| site.confirm(toolkit, it)).transpose()?.as_ref());
    }
    let selection = chosen()?.or_else(|| Selection::by_default(&settings));
    let selection = selection.as_ref();
    let mut command = match selection.map_or(Ok(None), |it| ready_toolkit(&home, &settings, it))? {
        Some(toolkit) if tool == "nvcc" => return nvcc(&toolkit, selection),
        Some(toolkit) => {
            let mut command = Command::new(toolkit.installed_program(tool)?);
            Changes::of(&home, &toolkit, selection)?.apply_to(&mut command);
            command
        }
        None => next::command(tool, selection)?,
    };
    command.args(arguments);
    Ok(command)
}

/// There is one if this is a prefix's `bin/nvcc`.
fn toolkit_around_this_program() -> Result<Option<Toolkit>> {
    let this = std::env::current_exe()?;
    let Some(prefix) = dunce::simplified(&this).ancestors().nth(2) else { return Ok(None) };
    Ok(Toolkit::installed_at(prefix)?.map(|(toolkit, _)| toolkit))
}

fn tool_named_by(called_as: &Path) -> Result<&str> {
    let name = called_as.file_stem().and_then(|name| name.to_str());
    name.filter(|name| *name != programs::SHIM).ok_or_else(|| {
        anyhow!("{} works only under the name of a tool, such as nvcc", programs::SHIM)
            .hint("run `cudaup install 12.9`, which sets those names up, and then `nvcc`")
    })
}

/// The user's home or, if there is none, the one that `toolkit` lies in. Its nvcc has to work for anyone.
fn home_for(toolkit: &Toolkit) -> Result<Home> {
    let users = Home::locate();
    let is_named =
        [variables::HOME, variables::SHARED].iter().any(|it| variables::get(it).is_some());
    if users.as_ref().is_ok_and(|home| is_named || home.exists()) {
        return users;
    }
    let around = toolkit.prefix.ancestors().nth(2).and_then(|root| Home::at(root).ok());
    around
        .filter(Home::exists)
        .map_or_else(|| users.or_else(|_| Home::at(&toolkit.prefix.join(RECORDS))), Ok)
}
