use anyhow::{Result, anyhow};

use super::output::{note, say};
use crate::catalog::{Catalog, InstallSpec};
use crate::context::Context;
use crate::model::compatibility::addon_runs_on;
use crate::model::text::listed;
use crate::model::{Hint, Platform, Request, Source};

/// Write cuda.lock: the exact release, add-ons and checksums for this project's pin
#[derive(clap::Args)]
pub struct Args {
    /// Move to the newest release and add-ons that the pin allows
    #[arg(long)]
    upgrade: bool,
    /// Take the toolkit from this source, on the platforms that it has
    #[arg(long)]
    source: Option<Source>,
}

const PIN_FIRST: &str = "pin a release first, as in `cudaup pin 12.9`";

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let project = context.project(PIN_FIRST)?;
    if !project.pin.request.is_a_release() {
        let (pin, request) = (project.pin_file(), &project.pin.request);
        return Err(anyhow!("{} selects `{request}`, which has no files to lock", pin.display())
            .hint(PIN_FIRST));
    }
    let earlier = if args.upgrade { None } else { project.lockfile()? };
    let is_current = earlier.as_ref().is_some_and(|earlier| {
        let mut addons = earlier.platforms.values().flat_map(|locked| &locked.addons);
        let runs_on = |sm| addons.all(|(name, version)| addon_runs_on(name, version, sm));
        earlier.agrees_with(&project.pin)
            && earlier.on(&Platform::host()).is_ok()
            && project.pin.oldest_gpu().is_none_or(runs_on)
    });
    if is_current && args.source.is_none() {
        say(format_args!(
            "{} agrees with the pin; --upgrade moves to newer releases",
            project.lock_file().display()
        ));
        return Ok(());
    }
    let in_use =
        context.home.find(&project.pin.request, &project.pin.variant())?.filter(|_| !args.upgrade);
    let lockfile = crate::install::lockfile_for(
        &super::downloader(context, false)?,
        &project.pin,
        earlier.as_ref(),
        in_use.map(|toolkit| toolkit.id.release),
        args.source,
        false,
    )?;
    for platform in Platform::supported() {
        let available = Catalog::of(&context.home).newest(
            &Request::Release(lockfile.release.clone()),
            &platform,
            None,
        );
        let spec = InstallSpec {
            profile: Some(project.pin.profile.unwrap_or_default()),
            ..InstallSpec::default()
        };
        if let Some(lacking) =
            available.as_ref().ok().map(|it| it.lacking(&spec)).filter(|it| !it.is_empty())
        {
            note(format_args!(
                "on {platform} the lock leaves out {}; `cudaup update` and `cudaup lock --upgrade` may add them",
                listed(lacking)
            ));
        }
    }
    lockfile.save(&project.lock_file())?;
    say(format_args!(
        "Locked CUDA {} for {} in {}",
        lockfile.release,
        listed(lockfile.platforms.keys()),
        project.lock_file().display()
    ));
    say("Next: `cudaup install`, and commit the file");
    Ok(())
}
