//! The `cuda-env` program.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{ErrorKind, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use clap::Parser;

use super::{Context, exit_with, logger, output};
use crate::environment::shell::Shell;
use crate::environment::{Changes, caches, github, hook};
use crate::home::{Toolkit, variables};
use crate::launch;
use crate::model::{Hint, Request, hint};
use crate::select::{self, Selection};

const BAD_USAGE: u8 = 2;
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

/// Run a command in the selected CUDA toolkit's environment, or print that environment.
#[derive(Parser)]
#[command(
    name = "cuda-env",
    version,
    override_usage = "cuda-env [+REQUEST] COMMAND...\n       cuda-env [+REQUEST] [OPTIONS]",
    after_help = EXAMPLES
)]
#[group(multiple = false)]
struct Args {
    /// Print code for this shell [default: sh, or powershell on Windows]
    #[arg(long, ignore_case = true)]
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
    logger::init();
    exit_with(run(std::env::args_os().skip(1).collect()))
}

fn run(mut arguments: Vec<OsString>) -> Result<ExitCode> {
    let request = match launch::take_request(&mut arguments) {
        Ok(request) => request,
        Err(error) => return Ok(fail(&error, BAD_USAGE)),
    };
    let args = Args::parse_from(std::iter::once("cuda-env".into()).chain(arguments));
    if let Some(shell) = args.hook {
        run_hook(shell)?;
        return Ok(ExitCode::SUCCESS);
    }
    if !args.command.is_empty() {
        return run_command(&Context::load_known()?, request, &args.command);
    }
    let shell = args.shell.unwrap_or_else(Shell::usual);
    let outcome = Context::load_known().and_then(|context| environment(&context, request, None));
    // `eval` sees only the code, and a script would go on with whatever toolkit it finds.
    if outcome.is_err() && !args.json && !args.github && !std::io::stdout().is_terminal() {
        output::data(match shell {
            Shell::PowerShell => "throw 'cuda-env failed'",
            Shell::Cmd => "cmd /c exit 1",
            _ => "false",
        })?;
    }
    let (changes, toolkit) = outcome?;
    if args.json {
        let as_text = changes.iter().map(|(name, value)| (name, value.map(OsStr::to_string_lossy)));
        output::json(&as_text.collect::<BTreeMap<_, _>>())?;
    } else if args.github {
        pass_to_github(&changes, toolkit.as_ref())?;
    } else {
        output::bytes(&shell.script(changes.iter())?)?;
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) fn run_command(
    context: &Context,
    request: Option<Request>,
    command: &[OsString],
) -> Result<ExitCode> {
    let (program, arguments) = command.split_first().context("there is no command to run")?;
    let (changes, _) = environment(context, request, Some(program))?;
    Ok(launch::run_command(&context.home, program, arguments, &changes).unwrap_or_else(|error| {
        let kind = hint::find_cause::<std::io::Error>(&error).map(std::io::Error::kind);
        let status = if kind == Some(ErrorKind::NotFound) { NOT_FOUND } else { CANNOT_RUN };
        let next_step = match program.to_string_lossy().split_once('=') {
            Some(_) => "set variables before `cuda-env`, or use `cuda-env env NAME=VALUE COMMAND`",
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

fn run_hook(shell: Shell) -> Result<()> {
    logger::hold_warnings();
    let step = hook::step(Changes::from_process(), logger::hold_warnings)?;
    let mut code = shell.script(step.changes.iter())?;
    match step.news {
        // PowerShell discards what a program writes to stderr during a prompt.
        Some(news) if shell == Shell::PowerShell => {
            code.extend(
                [b"$Host.UI.WriteErrorLine(", &*shell.quote(news.as_ref())?, b")\n"].concat(),
            );
        }
        Some(news) => output::say(news),
        None => {}
    }
    output::bytes(&code)
}

fn environment(
    context: &Context,
    request: Option<Request>,
    program: Option<&OsStr>,
) -> Result<(Changes, Option<Toolkit>)> {
    let selection = Selection::here(&context.home, &context.settings, request)?
        .ok_or_else(select::nothing_selected)?;
    let toolkit = launch::ready_toolkit(&context.home, &context.settings, &selection)?;
    let changes = match &toolkit {
        Some(toolkit) => {
            Changes::from_process().enter(&context.home, toolkit, &selection, program)?
        }
        None => Changes::from_process().leave(&selection)?,
    };
    caches::share_downloads(&changes);
    Ok((changes, toolkit))
}

fn pass_to_github(changes: &Changes, toolkit: Option<&Toolkit>) -> Result<()> {
    let open = |name: &str| -> Result<fs_err::File> {
        let path = variables::path(name)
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
