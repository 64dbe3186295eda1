//! The `cuda-env` program.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{ErrorKind, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, Result, anyhow};
use clap::Parser;

use super::arguments::{LocalPath, with_hint};
use super::logger;
use super::output::{self, exit_with};
use crate::context::Context;
use crate::env::{Env, variables};
use crate::environment::{self, Changes, Entry, binding, github, hook};
use crate::home::Home;
use crate::launch;
use crate::model::{Hint, Request, hint};
use crate::project::{Architectures, Project};
use crate::select::{self, Selection};
use crate::shell::Shell;
use crate::toolkit::Toolkit;

const BAD_USAGE: u8 = 2;
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

/// Run a command in the selected CUDA toolkit's environment, or print that environment.
#[derive(Parser)]
#[command(
    name = "cuda-env",
    version,
    override_usage = "cuda-env [+REQUEST] [OPTIONS] COMMAND...\n       cuda-env [+REQUEST] [OPTIONS]",
    after_help = EXAMPLES
)]
#[command(group(clap::ArgGroup::new("output").args(["shell", "json", "github", "hook", "binding", "command"])))]
pub(super) struct Args {
    /// Build for these GPU architectures alone, whatever the build lists: 8.0, 9.0+PTX, native
    #[arg(long, value_name = "LIST", value_parser = with_hint::<Architectures>)]
    arch: Option<Architectures>,
    /// Select the toolkit as if in this folder
    #[arg(long, value_name = "DIR", value_parser = LocalPath)]
    project: Option<PathBuf>,
    /// For this command alone, make /usr/local/cuda the selected toolkit
    #[arg(long, requires = "command", conflicts_with_all = ["shell", "json", "github"])]
    usr_local: bool,
    /// What a bound Python calls, with its environment
    #[arg(long, hide = true, requires = "project")]
    binding: Option<PathBuf>,
    /// Print code for this shell, such as fish or powershell [default: sh, or powershell on Windows]
    #[arg(long)]
    shell: Option<Shell>,
    /// Print JSON, with null for a variable to remove
    #[arg(long)]
    json: bool,
    /// Pass the environment to the later steps of a GitHub Actions job
    #[arg(long)]
    github: bool,
    /// What the code from `cudaup hook` calls at each prompt
    #[arg(long, hide = true)]
    hook: Option<Shell>,
    /// The command and its arguments
    #[arg(trailing_var_arg = true)]
    command: Vec<OsString>,
}

const EXAMPLES: &str = r#"+REQUEST is a release such as +12.4, or a linked name. Without it the selected toolkit is used,
which `cudaup show` names.

Examples:
  cuda-env pip install .         build with the selected toolkit
  cuda-env +12.4 make            with another one
  eval "$(cuda-env)"             for the rest of this shell or script"#;

pub fn main() -> ExitCode {
    let env = &Env::from_process();
    logger::init(env);
    exit_with(run(env, std::env::args_os().skip(1).collect()))
}

fn run(env: &Env, mut arguments: Vec<OsString>) -> Result<ExitCode> {
    let refuse = |arguments: &[OsString]| shell_in(env, arguments).map_or(Ok(()), print_failure);
    let request = match launch::take_request(&mut arguments) {
        Ok(request) => request,
        Err(error) => return refuse(&arguments).map(|()| fail(&error, BAD_USAGE)),
    };
    let args = match Args::try_parse_from([&["cuda-env".into()], &arguments[..]].concat()) {
        Ok(args) => args,
        Err(error) if error.use_stderr() => refuse(&arguments).map(|()| error.exit())?,
        Err(help) => help.exit(),
    };
    if let Some(shell) = args.hook {
        run_hook(env, shell)?;
        return Ok(ExitCode::SUCCESS);
    }
    let context = context_for(env, &args);
    if let (Some(environment), Some(project)) = (&args.binding, &args.project) {
        output::bytes(&binding::answer(&context?, project, environment)?)?;
        return Ok(ExitCode::SUCCESS);
    }
    if !args.command.is_empty() {
        return run_command(&context?, request, &args.command, args.usr_local);
    }
    let shell = args.shell.unwrap_or_else(|| Shell::usual(env));
    let outcome = context.and_then(|context| changes_for(&context, request, &[]));
    if args.json {
        let (changes, _) = outcome?;
        let as_text = changes.iter().map(|(name, value)| (name, value.map(OsStr::to_string_lossy)));
        output::json(&as_text.collect::<BTreeMap<_, _>>())?;
    } else if args.github {
        let (changes, toolkit) = outcome?;
        pass_to_github(env, &changes, toolkit.as_ref())?;
    } else {
        let code = outcome.and_then(|(changes, _)| shell.script(changes.iter()));
        output::bytes(&code.or_else(|error| print_failure(shell).and(Err(error)))?)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// `eval` sees only the code, and without this a script would go on with whatever toolkit it finds.
fn print_failure(shell: Shell) -> Result<()> {
    if std::io::stdout().is_terminal() { Ok(()) } else { output::data(shell.failure) }
}

/// The shell for which arguments that cannot be parsed seem to ask for code.
fn shell_in(env: &Env, arguments: &[OsString]) -> Option<Shell> {
    let mut words = arguments.iter().filter_map(|it| it.to_str()).flat_map(|it| it.splitn(2, '='));
    let mut shell = Shell::usual(env);
    while let Some(word) = words.next() {
        match word {
            "--shell" => shell = words.next()?.parse().unwrap_or(shell),
            "--arch" | "--project" => _ = words.next(),
            "--json" | "--github" => return None,
            _ if word.starts_with(['-', '+']) => {}
            _ => return None,
        }
    }
    Some(shell)
}

/// With `--project` and `--arch` applied.
fn context_for(env: &Env, args: &Args) -> Result<Context> {
    let env = args.project.iter().try_fold(env.clone(), |env, folder| env.for_project(folder))?;
    let list = args.arch.as_ref().map(|it| OsString::from(it.to_string()));
    let env = env.changed(list.iter().map(|it| (variables::ARCH, Some(it.as_os_str()))));
    let context = Context::load_known(&env, Home::locate(&env)?)?;
    if args.arch.as_ref().is_some_and(|it| it.has_native)
        && context.machine.architectures().is_empty()
    {
        return Err(anyhow!("`native` means this machine's GPUs, and none was found")
            .hint("name the architectures, as in `--arch 8.0`"));
    }
    Ok(context)
}

pub(super) fn run_command(
    context: &Context,
    request: Option<Request>,
    command: &[OsString],
    as_usr_local: bool,
) -> Result<ExitCode> {
    let (program, arguments) = command.split_first().context("there is no command to run")?;
    let (mut changes, toolkit) = changes_for(context, request, command)?;
    if let Some(Err(error)) =
        toolkit.filter(|_| as_usr_local).as_ref().map(launch::usr_local::enter)
    {
        return Ok(fail(&error, CANNOT_RUN));
    }
    launch::pip::constrain(&mut changes, &context.home, command);
    Ok(launch::command(context, program, arguments, &changes)
        .and_then(launch::hand_over)
        .unwrap_or_else(|error| {
            let kind = hint::find_cause::<std::io::Error>(&error).map(std::io::Error::kind);
            if kind.is_none() {
                return fail(&error, CANNOT_RUN);
            }
            let status = if kind == Some(ErrorKind::NotFound) { NOT_FOUND } else { CANNOT_RUN };
            let next_step = match program.to_string_lossy().split_once('=') {
                Some(_) => {
                    "set variables before `cuda-env`, or use `cuda-env env NAME=VALUE COMMAND`"
                }
                None if program
                    .to_str()
                    .is_some_and(|text| matches!(text.parse(), Ok(Request::Release(_)))) =>
                {
                    "a release goes after a plus sign, as in `cuda-env +12.4 make`"
                }
                None => "give a program on PATH or its path; aliases and shell code need a shell",
            };
            fail(&error.hint(next_step), status)
        }))
}

fn run_hook(env: &Env, shell: Shell) -> Result<()> {
    logger::hold_warnings();
    let prompt = hook::prompt(env, logger::hold_warnings)?;
    let mut code = shell.script(prompt.changes.iter())?;
    match (prompt.news, shell.hook.and_then(|hook| hook.show)) {
        (Some(news), Some([before, after])) => code
            .extend([before.as_bytes(), &shell.quote(news.as_ref())?, after.as_bytes()].concat()),
        (Some(news), None) => output::say(news),
        (None, _) => {}
    }
    output::bytes(&code)
}

pub(super) fn changes_for(
    context: &Context,
    request: Option<Request>,
    command: &[OsString],
) -> Result<(Changes, Option<Toolkit>)> {
    let Context { env, home, settings, .. } = context;
    let program = command.first().map(OsString::as_os_str);
    let here = Selection::here(env, home, settings, request)?;
    let selection = Selection::for_program(here, home, program.unwrap_or_default().as_ref())?
        .ok_or_else(select::nothing_selected)?;
    let toolkit = launch::ready_toolkit(context, &selection)?;
    let mut changes = match &toolkit {
        Some(toolkit) => {
            Entry { context, toolkit, selection: Some(&selection), program }.changes()?
        }
        None => environment::leave(Changes::to(env), &selection)?,
    };
    let here = || Project::find(home, env.project_folder().ok()?).ok()?;
    if let Some(project) = selection.project().cloned().or_else(here).filter(|_| program.is_some())
    {
        changes.set(variables::PROJECT, project.folder);
    }
    if let Some(list) = env.get(variables::ARCH) {
        changes.set(variables::ARCH, list);
    }
    environment::prepare(context, &changes, command)?;
    Ok((changes, toolkit))
}

fn pass_to_github(env: &Env, changes: &Changes, toolkit: Option<&Toolkit>) -> Result<()> {
    let open = |name: &str| -> Result<fs_err::File> {
        let path = env
            .path(name)
            .with_context(|| format!("{name} is not set"))
            .hint("--github is for a step of GitHub Actions; elsewhere use --shell or --json")?;
        Ok(fs_err::File::options().append(true).create(true).open(path)?)
    };
    let variables = github::variables(changes)?;
    let path = github::path(changes, toolkit.map(|toolkit| toolkit.prefix.as_path()))?;
    let (mut variables_file, mut path_file) = (open("GITHUB_ENV")?, open("GITHUB_PATH")?);
    variables_file.write_all(variables.as_bytes())?;
    path_file.write_all(path.as_bytes())?;
    if let Some(toolkit) = toolkit {
        output::say(format_args!("The later steps of this job use CUDA {}", toolkit.name()));
    }
    Ok(())
}

fn fail(error: &anyhow::Error, status: u8) -> ExitCode {
    output::say(hint::render(error));
    status.into()
}
