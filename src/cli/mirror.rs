use std::path::PathBuf;

use anyhow::{Result, anyhow};

use super::Context;
use super::arguments::{InstallArgs, LocalPath, with_hint};
use super::context::current_project;
use super::output::{counted, say};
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
    let installer = context.installer(false)?;
    let host = [Platform::host()];
    let mut jobs = Vec::new();
    for platform in if args.platforms.is_empty() { &host[..] } else { &args.platforms } {
        if args.requests.is_empty() {
            let project =
                current_project(&context.home, "name a release, as in `cudaup mirror DIR 12.9`")?;
            let (lockfile, further) = (project.current_lockfile()?, args.contents.wanted());
            jobs.push(installer.job_for_project(
                &project,
                lockfile.as_ref(),
                platform,
                further,
                false,
            )?);
        }
        for request in &args.requests {
            let mut wanted = args.contents.wanted();
            wanted.components.retain(|spec| spec.applies_to(platform));
            jobs.push(installer.job_for_request(request, platform, wanted)?);
        }
    }
    let mut artifacts = Vec::new();
    for mut job in jobs {
        job.is_for_elsewhere = true;
        artifacts.extend(
            installer.plan(&mut job, None)?.receipt.picks.into_iter().map(|pick| pick.artifact),
        );
    }
    fs_err::create_dir_all(&args.folder)
        .map_err(anyhow::Error::from)
        .hint("give a folder that you can write to")?;
    let added = installer.fill_mirror(&args.folder, &artifacts)?;
    say(format_args!(
        "Added {} to {}. Next: set CUDAUP_MIRROR to it, or to a server that serves it",
        counted(added, "file"),
        args.folder.display()
    ));
    Ok(())
}
