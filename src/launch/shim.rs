//! The program behind every shim in `<home>/bin`, and behind each prefix's `bin/nvcc`.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Result, anyhow};

use super::call::Call;
use super::nvcc::{self, Invocation};
use super::pins::CallContext;
use super::{next, process, ready_toolkit, take_request, tools};
use crate::context::Context;
use crate::env::{Env, variables};
use crate::environment::Entry;
use crate::environment::guards::GUARDED;
use crate::home::{Home, Settings, programs};
use crate::model::Hint;
use crate::select::Selection;
use crate::toolkit::receipt::RECORDS;
use crate::toolkit::{Receipt, Toolkit};

/// Tools that examine programs of any release, so that the machine's own will do.
const FOR_ANY_RELEASE: &[&str] = &["nsys", "ncu", "cuda-gdb"];

/// More launchers inside each other than this can only be a loop.
const DEEPEST: u32 = 8;

pub fn run(env: &Env, called_as: &Path, arguments: Vec<OsString>) -> Result<ExitCode> {
    if let Some(tool) = tool_named_by(called_as).ok().filter(|tool| GUARDED.contains(tool)) {
        return process::hand_over(as_guard(env, tool, &arguments)?);
    }
    let depth = env.text(variables::DEPTH).and_then(|text| text.parse().ok()).unwrap_or(0);
    if depth >= DEEPEST {
        return Err(anyhow!("nvcc keeps leading back to itself").hint(
            "a wrapper around nvcc cannot be its host compiler: name a real g++ in -ccbin, NVCC_CCBIN and CUDAHOSTCXX, and keep the wrapper off PATH as gcc or nvcc",
        ));
    }
    let own_prefix =
        env.program().ancestors().nth(2).filter(|prefix| Receipt::path(prefix).exists());
    let mut command = match own_prefix {
        Some(prefix) => as_launcher(env, prefix, arguments)?,
        None => as_shim(
            &Context::load_known(env, Home::locate(env)?)?,
            tool_named_by(called_as)?,
            arguments,
        )?,
    };
    command.env(variables::DEPTH, (depth + 1).to_string());
    process::hand_over(command).hint("run `cudaup doctor`, which examines the toolkit")
}

/// Runs the machine's build tool of that name.
fn as_guard(env: &Env, tool: &str, arguments: &[OsString]) -> Result<Command> {
    let program = next::build_tool(env, tool)?;
    let mut command =
        tools::command(&Context::load_known(env, Home::locate(env)?)?, tool, &program, arguments)?;
    next::note_visit(env, program, &mut command)?;
    Ok(command)
}

/// Runs the nvcc of the prefix that this program lies in, provided that no other is selected.
fn as_launcher(env: &Env, prefix: &Path, arguments: Vec<OsString>) -> Result<Command> {
    let home = home_for(env, prefix)?;
    let Some((toolkit, _)) = Toolkit::installed_at(&home, prefix)? else {
        return Err(anyhow!("{} has just been uninstalled", prefix.display()));
    };
    let context = if env.has(variables::BYPASS) {
        Context::new(env, Settings::default(), home)
    } else {
        Context::load_known(env, home)?
    };
    // Under `cuda-env` a prefix's nvcc comes first on PATH, and `nvcc +12.4` has to work there too.
    if take_request(&mut arguments.clone())?.is_some() {
        return as_shim(&context, "nvcc", arguments);
    }
    if env.has(variables::BYPASS) {
        return Ok(Invocation::bare(&toolkit, &arguments)?.command());
    }
    let call = Call::of(env, &arguments);
    let site = CallContext::new(&context, &call)?;
    let selection = if call.builds() {
        site.selection(None)?.or_else(|| site.former_selection(&toolkit))
    } else {
        None
    };
    let selection = selection.map(|it| site.confirm(&toolkit, it)).transpose()?;
    let entry = Entry {
        context: &context,
        toolkit: &toolkit,
        selection: selection.as_ref(),
        program: None,
    };
    nvcc::launch(&site, entry, &arguments, false)
}

/// Runs `tool` of the selected toolkit.
fn as_shim(context: &Context, tool: &str, mut arguments: Vec<OsString>) -> Result<Command> {
    let request = take_request(&mut arguments)?;
    let call = if tool == "nvcc" { Call::of(&context.env, &arguments) } else { Call::default() };
    let site = CallContext::new(context, &call)?;
    let selection = site.selection(request)?.or_else(|| Selection::by_default(&context.settings));
    let toolkit = selection.as_ref().map_or(Ok(None), |it| ready_toolkit(context, it))?;
    let Some(toolkit) = &toolkit else {
        let mut command = next::command(&context.env, tool, selection.as_ref())?;
        command.args(arguments);
        return Ok(command);
    };
    let entry = Entry { context, toolkit, selection: selection.as_ref(), program: None };
    match tool {
        "nvcc" if context.env.has(variables::BYPASS) => {
            Ok(Invocation::bare(toolkit, &arguments)?.command())
        }
        "nvcc" => nvcc::launch(&site, entry, &arguments, true),
        _ => {
            let sites =
                || next::on_path(&context.env, tool).filter(|_| FOR_ANY_RELEASE.contains(&tool));
            let program = toolkit.installed_program(tool).or_else(|error| sites().ok_or(error))?;
            log::debug!("running {}", program.display());
            let mut command = Command::new(&program);
            next::note_visit(&context.env, program, &mut command)?;
            entry.changes()?.apply_to(command.args(arguments));
            Ok(command)
        }
    }
}

fn tool_named_by(called_as: &Path) -> Result<&str> {
    let name = called_as.file_stem().and_then(|name| name.to_str());
    name.filter(|name| *name != programs::SHIM).ok_or_else(|| {
        anyhow!("{} works only under the name of a tool, such as nvcc", programs::SHIM)
            .hint("run `cudaup install auto`, which sets those names up, and then `nvcc`")
    })
}

/// The user's home or, if there is none, the one that `prefix` lies in. Its nvcc has to work for anyone.
fn home_for(env: &Env, prefix: &Path) -> Result<Home> {
    let users = Home::locate(env);
    let is_named = env.has(variables::HOME) || env.has(variables::SHARED);
    if users.as_ref().is_ok_and(|home| is_named || home.exists()) {
        return users;
    }
    match prefix.ancestors().nth(2).and_then(|root| Home::at(root).ok()).filter(Home::exists) {
        Some(around) => Ok(around),
        None => users.or_else(|_| Home::at(&prefix.join(RECORDS))),
    }
}
