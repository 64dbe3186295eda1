use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use indicatif::DecimalBytes;
use serde_json::json;

use super::arguments::{InstallArgs, LocalFiles, LocalPath, RequestOrAuto, with_hint};
use super::output::{self, note, say};
use super::{advice, downloader, outcome};
use crate::catalog::{Catalog, InstallSpec, Target, consult};
use crate::context::Context;
use crate::diagnose::{Workspace, auto};
use crate::download::Downloader;
use crate::install::{self, Order, Outcome};
use crate::model::{Hint, Platform, Request};
use crate::project::{Lockfile, Project};
use crate::select::{Origin, Selection};
use crate::store::TYPICAL_EXPANSION;
use crate::toolkit::Receipt;

/// Install a toolkit, or what this project's pin and lock ask for
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[allow(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct Args {
    /// 12, 12.4, 12.4.1, cu124, latest, or auto for what this project's framework needs
    /// [default: the project's .cuda-version]
    #[arg(id = "request", value_name = "REQUEST", value_parser = with_hint::<RequestOrAuto>)]
    requests: Vec<RequestOrAuto>,
    #[command(flatten)]
    contents: InstallArgs,
    #[command(flatten)]
    files: LocalFiles,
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
    let [_, _, ..] = args.requests[..] else { return one(context, args, args.requests.first()) };
    if args.into.is_some() || !args.files.from.is_empty() {
        return Err(anyhow!("--into and --from are for one release").hint("give one at a time"));
    }
    // Nothing is fetched unless every name is right.
    for request in &args.requests {
        if let RequestOrAuto::Request(request @ (Request::System | Request::Linked(_))) = request {
            return Err(crate::catalog::unknown(request, &BTreeSet::new()));
        }
    }
    args.requests.iter().try_for_each(|request| one(context, args, Some(request)))
}

fn one(context: &Context, args: &Args, request: Option<&RequestOrAuto>) -> Result<()> {
    let (downloader, catalog) = (downloader(context, args.offline)?, Catalog::of(&context.home));
    let (platform, spec) =
        (args.platform.clone().unwrap_or_else(Platform::host), args.contents.spec());
    let consult = |request: &Request, spec: &InstallSpec| {
        if args.dry_run && *request == Request::Latest && spec.lock.is_none() {
            note("a dry run does not ask NVIDIA for newer releases; `cudaup update` does");
        }
        if args.dry_run || !args.files.from.is_empty() {
            Ok(())
        } else {
            install::consult(&downloader, request, std::slice::from_ref(&platform), spec)
        }
    };
    let (mut order, project) = if let Some(request) = request {
        if matches!(request, RequestOrAuto::Auto)
            && !args.dry_run
            && auto::is_open_ended(&Workspace::here(&context.env)?)
        {
            consult::newer_release(&context.home, &downloader.fetcher, &Request::Latest)?;
        }
        let request = request.resolve(context)?;
        consult(&request, &spec)?;
        let order = match args.files.sha256 {
            Some(_) => Order::of_unlisted(&catalog, &request, &platform, spec)?,
            None => Order::of_request(&downloader, &request, &platform, spec, args.dry_run)?,
        };
        (order, None)
    } else {
        let project = context.project(
            "name a release, as in `cudaup install 12.9`, or pin one with `cudaup pin 12.9`",
        )?;
        if !project.pin.request.is_a_release() {
            return check_unmanaged(context, project, args);
        }
        let lockfile = lockfile(&downloader, &project, args.locked, args.dry_run)?;
        let spec = InstallSpec::of_project(
            &project,
            lockfile.as_ref(),
            &platform,
            spec,
            args.into.is_some(),
        )?;
        consult(&project.pin.request, &spec)?;
        (
            Order::of_project(
                &downloader,
                &project,
                lockfile.as_ref(),
                &platform,
                spec,
                args.dry_run,
            )?,
            Some(project),
        )
    };
    args.files.add_to(&catalog, &mut order, None)?;
    if args.dry_run {
        let target =
            Target::here(&context.machine, &order.available.release, &platform, &order.spec);
        let plan = catalog.plan(&order.available, &order.spec, target, None)?;
        plan.notes.iter().for_each(note);
        return print_plan(&downloader, &plan.receipt, args.json);
    }

    let Outcome { toolkit, receipt, .. } = if let Some(folder) = &args.into {
        install::install(context, &downloader, order, Some(&std::path::absolute(folder)?))
            .inspect(outcome::announce)?
    } else {
        let outcome = in_home(context, &downloader, order, project.as_ref())?;
        if outcome.before.is_none() && !context.env.has(crate::env::variables::FIXING) {
            advice::say_how_to_use(context, &outcome.toolkit);
        }
        outcome
    };
    if args.json {
        let (name, path) = (toolkit.name(), toolkit.prefix);
        output::json(&json!({ "name": name, "release": receipt.release, "path": path }))?;
    }
    Ok(())
}

/// Installs what a project's pin and lock ask for, and `further` besides.
pub fn of_project(context: &Context, project: &Project, further: InstallSpec) -> Result<Outcome> {
    let (downloader, platform) = (downloader(context, false)?, Platform::host());
    let lockfile = lockfile(&downloader, project, false, false)?;
    let spec = InstallSpec::of_project(project, lockfile.as_ref(), &platform, further, false)?;
    if context.home.find(&project.pin.request, &project.pin.variant())?.is_none() {
        install::consult(
            &downloader,
            &project.pin.request,
            std::slice::from_ref(&platform),
            &spec,
        )?;
    }
    let mut order =
        Order::of_project(&downloader, project, lockfile.as_ref(), &platform, spec, false)?;
    // An installed patch that the pin admits is kept.
    if let Some(toolkit) =
        context.home.find(&project.pin.request, &order.variant)?.filter(|_| lockfile.is_none())
    {
        order.available = Catalog::of(&context.home).available_to(&toolkit.managed_receipt()?)?;
    }
    in_home(context, &downloader, order, Some(project))
}

/// The project's lock, made to agree with its pin unless `--locked` forbids that.
fn lockfile(
    downloader: &Downloader,
    project: &Project,
    is_locked: bool,
    is_dry_run: bool,
) -> Result<Option<Lockfile>> {
    let path = project.lock_file();
    if is_locked {
        let missing = || {
            anyhow!("--locked needs {}, which does not exist", path.display())
                .hint("run `cudaup lock`, and commit the file")
        };
        return project.current_lockfile()?.ok_or_else(missing).map(Some);
    }
    let stale = match project.lockfile()? {
        Some(lockfile) if !lockfile.agrees_with(&project.pin) => lockfile,
        current => return Ok(current),
    };
    let lockfile =
        install::lockfile_for(downloader, &project.pin, Some(&stale), None, None, is_dry_run)?;
    if !is_dry_run {
        lockfile.save(&path)?;
        note(format_args!("updated {} to agree with the pin", path.display()));
    }
    Ok(Some(lockfile))
}

fn in_home(
    context: &Context,
    downloader: &Downloader,
    order: Order,
    project: Option<&Project>,
) -> Result<Outcome> {
    // Asked beforehand, or two first installs at once would each leave it to the other.
    let is_first = install::is_first(&context.home, &order)?;
    let outcome = install::install(context, downloader, order, None).inspect(outcome::announce)?;
    if let Some(project) = project {
        project.register(&context.home)?;
    }
    if outcome.before.is_none() {
        if is_first && install::make_default_unless_set(context, &outcome.toolkit)? {
            say("It is now the default.");
        }
        advice::warn_if_machine_cannot_run(context, &outcome.receipt.release);
        advice::warn_if_named_compiler_misfits(context, &outcome.toolkit);
    }
    Ok(outcome)
}

/// For a pin of `system` or of a linked toolkit, in which cudaup installs nothing.
fn check_unmanaged(context: &Context, project: Project, args: &Args) -> Result<()> {
    let selects = format!("{} selects `{}`", project.pin_file().display(), project.pin.request);
    let further = args.contents.spec();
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

fn print_plan(downloader: &Downloader, receipt: &Receipt, as_json: bool) -> Result<()> {
    let Receipt { release, platform, addons, picks, .. } = receipt;
    let (mut entries, mut rows) = (Vec::new(), Vec::new());
    let sizes: Vec<_> =
        picks.iter().map(|pick| downloader.fetcher.size_of(&pick.artifact)).collect();
    for (pick, size) in picks.iter().zip(&sizes) {
        let (artifact, checksum) = (&pick.artifact, &pick.artifact.checksum);
        let location = downloader.fetcher.mirrors().locate(artifact).ok();
        entries.push(json!({
            "source": artifact.source,
            "path": artifact.path,
            "url": location.map(|location| location.to_string()),
            "offset": artifact.offset,
            "size": size,
            "sha256": (!checksum.is_md5()).then_some(checksum),
            "md5": checksum.is_md5().then_some(checksum),
            "components": pick.components,
        }));
        let size = size.map_or_else(|| "?".into(), |size| DecimalBytes(size).to_string());
        rows.push([
            format!("{size:>10}"),
            artifact.source.to_string(),
            format!(
                "{}{}",
                artifact.file_name(),
                if artifact.offset.is_some() { " (a part)" } else { "" }
            ),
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
    let unpacked = sizes
        .iter()
        .copied()
        .sum::<Option<u64>>()
        .map(|it| DecimalBytes(it.saturating_mul(TYPICAL_EXPANSION)));
    let on_disk =
        unpacked.map(|it| format!(", and take up to about {it:.0} on disk")).unwrap_or_default();
    say(format_args!(
        "CUDA {release} for {platform} would fetch {}{on_disk}",
        output::files_and_size(&sizes)
    ));
    Ok(())
}
