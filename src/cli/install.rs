use std::path::PathBuf;

use anyhow::{Result, anyhow};
use indicatif::DecimalBytes;
use serde_json::json;

use super::arguments::{Files, InstallArgs, LocalPath, RequestOrAuto, with_hint};
use super::context::current_project;
use super::output::{self, counted, note, say};
use super::{Context, advice, outcome};
use crate::home::settings::Setting;
use crate::home::{Receipt, Settings};
use crate::install::{Installer, Job, Outcome};
use crate::model::{Hint, Platform};
use crate::project::Project;
use crate::select::{Origin, Selection};

/// Install a toolkit, or what this project's pin and lock ask for
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[allow(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct Args {
    /// 12, 12.4, 12.4.1, cu124, latest, or auto for what this project's framework needs
    /// [default: the project's .cuda-version]
    #[arg(value_parser = with_hint::<RequestOrAuto>)]
    request: Option<RequestOrAuto>,
    #[command(flatten)]
    contents: InstallArgs,
    #[command(flatten)]
    files: Files,
    /// Write a self-contained toolkit to this folder instead of cudaup's home
    #[arg(long, value_name = "DIR", value_parser = LocalPath)]
    into: Option<PathBuf>,
    /// Fail unless cuda.lock exists and agrees with .cuda-version
    #[arg(long, conflicts_with_all = ["request", "profile", "components", "source"])]
    locked: bool,
    /// Open no connection
    #[arg(long)]
    offline: bool,
    /// List what an install into an empty home would fetch, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// With --dry-run: linux-x86_64, linux-sbsa or windows-x86_64
    #[arg(long, requires = "dry_run")]
    platform: Option<Platform>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

const EXAMPLES: &str = "\
Examples:
  cudaup install 12.9                     the compiler and the libraries
  cudaup install 12.9 --profile minimal   the compiler alone: a small download
  cudaup install 11.8 -c cudnn            with the newest cuDNN that fits
  cudaup install                          what .cuda-version and cuda.lock ask for";

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let mut installer = context.installer(args.offline)?;
    installer.is_dry_run = args.dry_run;
    let platform = args.platform.clone().unwrap_or_else(Platform::host);
    let (mut job, project) = if let Some(request) = &args.request {
        let (request, wanted) = (request.resolve(context)?, args.contents.wanted());
        let job = match args.files.sha256 {
            Some(_) => installer.job_for_vouched_file(&request, &platform, wanted)?,
            None => installer.job_for_request(&request, &platform, wanted)?,
        };
        (job, None)
    } else {
        let project = current_project(
            &context.home,
            "name a release, as in `cudaup install 12.9`, or pin one with `cudaup pin 12.9`",
        )?;
        if !project.pin.request.is_a_release() {
            return check_unmanaged(context, project, args);
        }
        (job_for_project(&installer, &project, &platform, args)?, Some(project))
    };
    installer.give_files(&mut job, &args.files.from, args.files.sha256.as_ref(), None)?;
    if args.dry_run {
        return print_plan(&installer, &installer.plan(&mut job, None)?.receipt, args.json);
    }

    let Outcome { toolkit, receipt, .. } = if let Some(folder) = &args.into {
        job.into = Some(std::path::absolute(folder)?);
        installer.install(job).inspect(outcome::announce)?
    } else {
        install_in_home(context, &installer, job, project.as_ref())?
    };
    if args.json {
        let (name, path) = (toolkit.name(), toolkit.prefix);
        output::json(&json!({ "name": name, "release": receipt.release, "path": path }))?;
    }
    Ok(())
}

fn job_for_project(
    installer: &Installer,
    project: &Project,
    platform: &Platform,
    args: &Args,
) -> Result<Job> {
    let lockfile = if args.locked {
        project.current_lockfile()?
    } else {
        installer.renewed_lockfile(project, args.dry_run)?
    };
    if args.locked && lockfile.is_none() {
        let missing = project.lock_file();
        return Err(anyhow!("--locked needs {}, which does not exist", missing.display())
            .hint("run `cudaup lock`, and commit the file"));
    }
    let (further, stands_alone) = (args.contents.wanted(), args.into.is_some());
    installer.job_for_project(project, lockfile.as_ref(), platform, further, stands_alone)
}

fn install_in_home(
    context: &Context,
    installer: &Installer,
    job: Job,
    project: Option<&Project>,
) -> Result<Outcome> {
    // Asked beforehand, or two first installs at once would each leave it to the other.
    let is_first = job.variant.is_none()
        && context.home.installed()?.iter().all(|toolkit| toolkit.id.variant.is_some());
    let outcome = installer.install(job).inspect(outcome::announce)?;
    if let Some(project) = project {
        project.register(&context.home)?;
    }
    if outcome.before.is_none() {
        let release = &outcome.receipt.release;
        if is_first && Settings::load(&context.home)?.default_toolkit().is_none() {
            Settings::store(&context.home, Setting::Default, Some(&release.to_string()))?;
            say("It is now the default.");
        }
        advice::warn_if_machine_cannot_run(release);
        advice::say_how_to_use(&context.home, &outcome.toolkit);
    }
    Ok(outcome)
}

/// For a pin of `system` or of a linked toolkit, in which cudaup installs nothing.
fn check_unmanaged(context: &Context, project: Project, args: &Args) -> Result<()> {
    let selects = format!("{} selects `{}`", project.pin_file().display(), project.pin.request);
    let further = args.contents.wanted();
    let asks_for_more = further.profile.is_some() || !further.components.is_empty();
    if args.into.is_some() || args.locked || args.json || !args.files.from.is_empty() {
        return Err(anyhow!("{selects}, which cudaup does not install")
            .hint("name a release, as in `cudaup install 12.9`, or pin one"));
    }
    let has_contents =
        asks_for_more || project.pin.profile.is_some() || !project.pin.components.is_empty();
    Selection::plain(project.pin.request.clone(), Origin::Pin(project)).toolkit(&context.home)?;
    say(format_args!("{selects}; there is nothing to install"));
    if has_contents {
        note("cudaup neither installs nor checks a profile or components in that toolkit");
    }
    Ok(())
}

fn print_plan(installer: &Installer, receipt: &Receipt, as_json: bool) -> Result<()> {
    let Receipt { release, platform, addons, picks, .. } = receipt;
    let (mut entries, mut rows) = (Vec::new(), Vec::new());
    for pick in picks {
        let (artifact, checksum) = (&pick.artifact, &pick.artifact.checksum);
        let location = installer.fetcher().mirrors().locate(artifact).ok();
        entries.push(json!({
            "source": artifact.source,
            "path": artifact.path,
            "url": location.map(|location| location.to_string()),
            "size": artifact.size,
            "sha256": (!checksum.is_md5()).then_some(checksum),
            "md5": checksum.is_md5().then_some(checksum),
            "components": pick.components,
        }));
        let size = artifact.size.map_or_else(|| "?".into(), |size| DecimalBytes(size).to_string());
        rows.push([
            format!("{size:>10}"),
            artifact.source.to_string(),
            artifact.file_name().into(),
        ]);
    }
    if as_json {
        return output::json(&json!({
            "release": release,
            "platform": platform,
            "addons": addons,
            "artifacts": entries,
        }));
    }
    output::table(&rows)?;
    let sizes = || picks.iter().map(|pick| pick.artifact.size);
    let at_least = if sizes().any(|size| size.is_none()) { "at least " } else { "" };
    let (files, total) = (counted(picks.len(), "file"), DecimalBytes(sizes().flatten().sum()));
    say(format_args!("CUDA {release} for {platform} would fetch {files}, {at_least}{total}"));
    Ok(())
}
