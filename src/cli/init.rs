use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context as _, Result, anyhow};

use super::arguments::{RequestOrAuto, with_hint};
use super::output::{self, note, say};
use super::{advice, install, pin, venv};
use crate::catalog::{InstallSpec, consult};
use crate::context::Context;
use crate::diagnose::{Workspace, auto};
use crate::environment::{binding, uv_project};
use crate::model::{ComponentSpec, Family, Hint, Profile, Request, Version, hint};
use crate::project::{Architectures, PIN_FILE, Project};
use crate::select;

/// Set this project up: choose and pin its toolkit, install it, and bind its Python environment
#[derive(clap::Args)]
pub struct Args {
    /// A release such as 12.4 [default: the pin's, else what the project's framework needs]
    #[arg(value_parser = with_hint::<RequestOrAuto>)]
    request: Option<RequestOrAuto>,
    /// The GPU architectures to build for, such as 8.0,9.0+PTX [default: this machine's, with PTX]
    #[arg(long, value_name = "LIST", value_parser = with_hint::<Architectures>)]
    arch: Option<Architectures>,
    /// Which components to take [default: `build` if a framework brings its own libraries]
    #[arg(long, ignore_case = true)]
    profile: Option<Profile>,
    /// A further component or add-on; may be repeated
    #[arg(short, long = "component", value_name = "COMPONENT", value_delimiter = ',')]
    #[arg(value_parser = with_hint::<ComponentSpec>)]
    components: Vec<ComponentSpec>,
    /// Agree to add the lines that uv needs to pyproject.toml
    #[arg(short, long)]
    yes: bool,
}

/// What starts the build of each kind of project.
const BUILDS: &[(&str, &str)] = &[
    ("setup.py", "cudaup pip install ."),
    ("pyproject.toml", "cudaup pip install ."),
    ("CMakeLists.txt", "cuda-env cmake -B build && cuda-env cmake --build build"),
    ("meson.build", "cuda-env meson setup build && cuda-env meson compile -C build"),
    ("Cargo.toml", "cuda-env cargo build"),
    ("Makefile", "cuda-env make"),
    ("requirements.txt", "cudaup pip install -r requirements.txt"),
];

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let workspace = Workspace::here(&context.env)?;
    let here = context.env.working_folder()?;
    let earlier = Project::find(&context.home, here)?.filter(|it| it.is_in_clone_of(here));
    let folder = earlier.as_ref().map_or(here, |it| &it.folder).to_owned();
    let asked = match (&args.request, &earlier) {
        (Some(RequestOrAuto::Request(request)), _) => Some(request.clone()),
        (None, Some(project)) => Some(project.pin.request.clone()),
        // What a framework needs does not depend on what NVIDIA has released since.
        _ => Some(Request::Latest).filter(|_| auto::is_open_ended(&workspace)),
    };
    if let Some(request) = asked
        .filter(|it| *it == Request::Latest || !matches!(context.home.find_plain(it), Ok(Some(_))))
    {
        consult::newer_release(
            &context.home,
            &super::downloader(context, false)?.fetcher,
            &request,
        )?;
    }
    write_pin(context, &workspace, args, earlier.as_ref(), &folder)?;

    let project = Project::open(&context.home, &folder)?;
    project.refuse_unknown()?;
    if project.pin.request.is_a_release() {
        // A pin of another tool's names only the release, and stays as it is.
        let mut further = InstallSpec::default();
        if project.pin.profile.is_none() && project.lockfile()?.is_none() {
            let (profile, components) =
                auto::contents(&workspace, &pin::release_of(context, &project.pin.request)?);
            further = InstallSpec { profile: Some(profile), components, ..further };
        }
        install::of_project(context, &project, further)?;
    }
    let selection = select::Selection::pinned_at(&context.home, &folder)?;
    let Some(toolkit) = selection.map_or(Ok(None), |it| it.toolkit(&context.home))? else {
        say("The pin selects `system`, so there is nothing to install or bind");
        return Ok(());
    };

    let candidate = binding::candidate(context, &folder);
    match &candidate {
        Some((environment, Ok(()))) => venv::bind(context, environment, &folder)?,
        Some((_, Err(refusal))) => {
            note(format_args!("{refusal}; {}", hint::next_step(refusal).unwrap_or_default()));
        }
        None => {}
    }
    if let Some(edit) = uv_project::edit(&project, &toolkit.prefix) {
        say(format_args!(
            "For plain `uv sync` to build with this toolkit, pyproject.toml needs these lines. The path is this machine's.\n\n{}",
            edit.lines
        ));
        if args.yes || output::agrees("Add them?")? {
            edit.write()?;
            say("Added them");
        } else {
            say("They were not added; `cudaup init --yes` adds them");
        }
    }
    say_how_to_build(&folder, candidate.is_some());
    if !context.env.programs("cuda-env").any(|_| true) {
        advice::say_if_shims_are_off_path(&context.env, &context.home);
    }
    Ok(())
}

/// Writes every choice to a new pin. An earlier one gets only what was asked for, and a gcc that it cannot do without.
fn write_pin(
    context: &Context,
    workspace: &Workspace,
    args: &Args,
    earlier: Option<&Project>,
    folder: &Path,
) -> Result<()> {
    let given = args.arch.clone().unwrap_or_default().listed;
    let request = match (&args.request, earlier) {
        (Some(RequestOrAuto::Request(request)), _) => request.clone(),
        (None, Some(project)) => project.pin.request.clone(),
        _ => {
            let (series, reason) = auto::choose(workspace, &given)?;
            say(format_args!("Chose CUDA {series}: {reason}"));
            Request::Release(series)
        }
    };

    let mut components: BTreeSet<ComponentSpec> = args.components.iter().cloned().collect();
    let (mut profile, mut arch) = (args.profile, args.arch.clone());
    if request.is_a_release() {
        let release = pin::release_of(context, &request)?;
        if earlier.is_none() {
            let (usual, lacking) = auto::contents(workspace, &release);
            profile = profile.or(Some(usual));
            components.extend(
                lacking
                    .into_iter()
                    .filter(|it| profile.is_none_or(|profile| !profile.holds(&it.component))),
            );
            arch = Some(arch.map_or_else(|| architectures(workspace, &release), Ok)?);
        }
        if let Some(other) = arch
            .iter()
            .flat_map(|it| &it.listed)
            .find(|it| it.releases().is_some_and(|cuda| !cuda.contains(&release)))
        {
            return Err(anyhow!(
                "CUDA {} does not compile for architecture {other}",
                release.series()
            )
            .hint("name another architecture, or another release"));
        }
        let names_gcc = earlier
            .iter()
            .flat_map(|it| &it.pin.components)
            .chain(&components)
            .any(|it| it.component.family() == Family::GCC);
        if let Some((gcc, reason)) = auto::gcc(workspace, &release).filter(|_| !names_gcc) {
            say(format_args!("Chose {gcc}: {reason}"));
            components.insert(gcc);
        }
    }
    let lines = pin::lines_for(
        earlier.map(|it| &it.pin),
        profile,
        &Vec::from_iter(components),
        arch.as_ref(),
    );
    if pin::write(context, folder, &request, &lines)? {
        let lines = lines.iter().map(|(key, value)| format!("{key} = {value}"));
        let all = [request.to_string()].into_iter().chain(lines).collect::<Vec<_>>();
        say(format_args!("Wrote {}: {}", folder.join(PIN_FILE).display(), all.join("; ")));
    }
    Ok(())
}

/// This machine's, or those that the user names.
fn architectures(workspace: &Workspace, release: &Version) -> Result<Architectures> {
    const EXAMPLES: &str = "8.0 for an A100, 8.6 for an RTX 30, 8.9 for an RTX 40, 9.0 for an H100";
    if let Some(own) = auto::architectures(workspace, release) {
        return Ok(own);
    }
    let answer = output::ask(&format!(
        "No GPU was found. Which architectures will run this project ({EXAMPLES})?"
    ))?;
    let answer =
        answer.context("no GPU was found, so cudaup cannot tell which architectures to build for");
    let mut all: Architectures = answer
        .hint(format!("run it again with a list such as `--arch 8.0+PTX`: {EXAMPLES}"))?
        .parse()?;
    if let Some(newest) = all.listed.iter_mut().max().filter(|it| it.suffix.is_empty()) {
        newest.has_ptx = true;
    }
    Ok(all)
}

fn say_how_to_build(folder: &Path, has_environment: bool) {
    match BUILDS.iter().find(|(file, _)| folder.join(file).exists()) {
        Some((_, build)) if build.starts_with("cudaup pip") && !has_environment => {
            say(format_args!(
                "Next: create the Python environment and install the framework; then `cudaup venv` and `{build}`"
            ));
        }
        Some((_, build)) => say(format_args!("Next: `{build}`")),
        None if has_environment => say("Next: `cudaup pip install PACKAGE`"),
        None => say("Next: run the build under `cuda-env`"),
    }
}
