use anyhow::{Result, anyhow};

use super::arguments::{RequestOrAuto, with_hint};
use super::output::{note, say};
use crate::catalog::{self, Catalog};
use crate::context::Context;
use crate::files;
use crate::model::{Hint, Platform, Request};
use crate::project::{PIN_FILE, Pin, Project};
use crate::select::{Origin, Selection};

/// Choose the toolkit for this folder and those below it, in .cuda-version
#[derive(clap::Args)]
pub struct Args {
    /// 12, 12.4, 12.4.1, cu124, latest, system, a linked name, or auto for what this project's
    /// framework needs
    #[arg(value_parser = with_hint::<RequestOrAuto>)]
    request: RequestOrAuto,
    /// Write the whole release number that the request stands for now
    #[arg(long)]
    exact: bool,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let request = checked(context, args.request.resolve(context)?, args.exact)?;
    let folder = context.env.working_folder()?;
    let path = folder.join(PIN_FILE);
    files::refuse_link(&path)?;
    let old = files::read_bytes(&path)
        .map_err(anyhow::Error::from)
        .hint("move it away, and run the command again")?;
    let text = Pin::rewrite(&old.unwrap_or_default(), &request);
    if Pin::parse(&files::decoded(&text)).and_then(|pin| pin.refuse_unknown()).is_err() {
        // The lines of the file on disk are the ones that the user can look at.
        Project::open(&context.home, folder)?.refuse_unknown()?;
        return Err(anyhow!("{} names no release to replace", path.display())
            .hint("move it away, and run the command again"));
    }
    files::replace(&path, &text)
        .hint("run this in the project's folder, as a user who can write there")?;
    say(format_args!("Pinned {request} in {}", path.display()));

    // Only `prune` reads the register, so a home that cannot be written is no reason to fail.
    let _ = Project::open(&context.home, folder)?.register(&context.home);
    let ready = |selection: &Selection| selection.toolkit(&context.home).is_ok();
    match context.selection(None).ok().flatten() {
        Some(Selection { request, origin: origin @ Origin::Variable, .. }) => {
            note(format_args!("in this shell {request} applies instead, {origin}"));
        }
        Some(selection) if ready(&selection) => {}
        _ => say("Next: `cudaup install`"),
    }
    Ok(())
}

/// Refuses what could never be installed, so that a typing error does not reach the team.
fn checked(context: &Context, request: Request, exact: bool) -> Result<Request> {
    if !request.is_a_release() {
        Selection::plain(request.clone(), Origin::Argument).toolkit(&context.home)?;
        return Ok(request);
    }
    let release = match context.home.find_plain(&request)? {
        Some(toolkit) => toolkit.id.release,
        None if exact => {
            crate::install::newest(
                &super::downloader(context, false)?,
                &request,
                &Platform::host(),
                None,
                false,
            )?
            .release
        }
        None => {
            let catalog = Catalog::of(&context.home);
            let index = catalog::indexes::if_unknown(
                &catalog,
                &super::downloader(context, false)?.fetcher,
                &request,
            )?;
            index.map_or(Ok(()), |index| index.keep(&context.home))?;
            let known = catalog.releases()?;
            known
                .iter()
                .rfind(|release| request.matches(release))
                .cloned()
                .ok_or_else(|| catalog::unknown(&request, &known))?
        }
    };
    Ok(if exact { Request::Release(release) } else { request })
}
