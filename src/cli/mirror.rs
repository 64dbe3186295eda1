use std::path::PathBuf;

use anyhow::{Result, anyhow};

use super::arguments::{InstallArgs, LocalPath, with_hint};
use super::output::{counted, note, say};
use crate::catalog::{Catalog, InstallSpec, Target};
use crate::context::Context;
use crate::install::Order;
use crate::model::{Hint, Platform, Request};

/// Download toolkits into a folder, from which machines without internet access can install
#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct Args {
    /// The mirror's folder, which is created if needed
    #[arg(value_name = "DIR", value_parser = LocalPath)]
    folder: PathBuf,
    /// The releases to put there [default: what this project's pin and lock ask for]
    #[arg(value_name = "REQUEST", value_parser = with_hint::<Request>)]
    requests: Vec<Request>,
    #[command(flatten)]
    contents: InstallArgs,
    /// linux-x86_64, linux-sbsa or windows-x86_64; may be repeated [default: this machine's]
    #[arg(long = "platform", value_name = "PLATFORM", value_delimiter = ',')]
    platforms: Vec<Platform>,
}

const EXAMPLE: &str = "\
Example:
  cudaup mirror /media/usb/cuda 12.9 -c cudnn                   here
  CUDAUP_MIRROR=/media/usb/cuda cudaup install 12.9 -c cudnn    on the other machine";

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let as_release = args
        .folder
        .to_str()
        .and_then(|text| text.parse::<Request>().ok())
        .filter(Request::is_a_release);
    if let Some(release) = as_release.filter(|_| !args.folder.exists()) {
        return Err(anyhow!("the mirror's folder comes first")
            .hint(format!("run `cudaup mirror DIR {release}`")));
    }
    let (downloader, host) = (super::downloader(context, false)?, [Platform::host()]);
    let mut orders = Vec::new();
    for platform in if args.platforms.is_empty() { &host[..] } else { &args.platforms } {
        if args.requests.is_empty() {
            let project = context.project("name a release, as in `cudaup mirror DIR 12.9`")?;
            let lockfile = project.current_lockfile()?;
            let spec = InstallSpec::of_project(
                &project,
                lockfile.as_ref(),
                platform,
                args.contents.spec(),
                false,
            )?;
            orders.push(Order::of_project(
                &downloader,
                &project,
                lockfile.as_ref(),
                platform,
                spec,
                false,
            )?);
        }
        for request in &args.requests {
            let mut spec = args.contents.spec();
            spec.components.retain(|spec| spec.applies_to(platform));
            orders.push(Order::of_request(&downloader, request, platform, spec, false)?);
        }
    }
    let mut artifacts = Vec::new();
    for Order { available, spec, .. } in orders {
        // The other machine may well have this one's compiler, but this one's GPU says nothing.
        let lacks_gcc = Target::here(
            &context.machine,
            &available.release,
            &available.platform,
            &InstallSpec::default(),
        )
        .lacks_gcc;
        let plan = Catalog::of(&context.home).plan(
            &available,
            &spec,
            Target { lacks_gcc, oldest_gpu: None },
            None,
        )?;
        plan.notes.iter().for_each(note);
        artifacts.extend(plan.receipt.picks.into_iter().map(|pick| pick.artifact));
    }
    fs_err::create_dir_all(&args.folder)
        .map_err(anyhow::Error::from)
        .hint("give a folder that you can write to")?;
    let added = crate::mirror::fill(&downloader, &args.folder, &artifacts)?;
    say(format_args!(
        "Added {} to {}. Next: set CUDAUP_MIRROR to it, or to a server that serves it",
        counted(added, "file"),
        args.folder.display()
    ));
    Ok(())
}
