use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, anyhow};

use super::arguments::{RequestOrAuto, with_hint};
use super::output::{note, say};
use crate::catalog::{self, Catalog};
use crate::context::Context;
use crate::diagnose::{Workspace, auto};
use crate::files;
use crate::model::text::listed;
use crate::model::{ComponentSpec, Hint, Platform, Profile, Request, Version};
use crate::project::{Architectures, PIN_FILE, Pin, Project};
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
    /// Which components the project needs
    #[arg(long, ignore_case = true)]
    profile: Option<Profile>,
    /// A further component or add-on; may be repeated
    #[arg(short, long = "component", value_name = "COMPONENT", value_delimiter = ',')]
    #[arg(value_parser = with_hint::<ComponentSpec>)]
    components: Vec<ComponentSpec>,
    /// The GPU architectures to build for, such as 8.0,9.0+PTX
    #[arg(long, value_name = "LIST", value_parser = with_hint::<Architectures>)]
    arch: Option<Architectures>,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let request = checked(context, args.request.resolve(context)?, args.exact)?;
    let folder = context.env.working_folder()?;
    let earlier = Project::open(&context.home, folder).ok().map(|it| it.pin);
    write(
        context,
        folder,
        &request,
        &lines_for(earlier.as_ref(), args.profile, &args.components, args.arch.as_ref()),
    )?;
    say(format_args!("Pinned {request} in {}", folder.join(PIN_FILE).display()));

    if let Some(Ok(release)) = request.is_a_release().then(|| release_of(context, &request)) {
        auto::objection(&Workspace::here(&context.env)?, &release).into_iter().for_each(note);
    }
    // Only `prune` reads the register, so a home that cannot be written is no reason to fail.
    let _ = Project::open(&context.home, folder)?.register(&context.home);
    let ready = |selection: &Selection| selection.toolkit(&context.home).is_ok();
    match context.selection(None).ok().flatten() {
        Some(Selection { request, origin: origin @ Origin::Variable, .. }) => {
            note(format_args!("in this shell {request} applies instead, {origin}"));
        }
        Some(selection) if ready(&selection) => {}
        _ if context.env.has(crate::env::variables::FIXING) => {}
        _ => say("Next: `cudaup install`"),
    }
    Ok(())
}

/// Sets the request and `lines` in the pin of `folder`, and keeps all else. Returns whether that changed it.
pub fn write(
    context: &Context,
    folder: &Path,
    request: &Request,
    lines: &[(String, String)],
) -> Result<bool> {
    const MOVE: &str = "move it away, and run the command again";
    let path = folder.join(PIN_FILE);
    let old = files::read_bytes(&path).map_err(anyhow::Error::from).hint(MOVE)?.unwrap_or_default();
    let parse = |text: &[u8]| {
        Pin::parse(&files::decoded(text)).and_then(|pin| pin.refuse_unknown().map(|()| pin)).ok()
    };
    let earlier = parse(&old);
    let is_same = earlier.as_ref().is_some_and(|it| it.request == *request);
    let start =
        if is_same && !old.contains(&0) { old.clone() } else { Pin::rewrite(&old, request) };
    let text = lines.iter().fold(start, |text, (key, value)| Pin::with_line(&text, key, value));
    // Another spelling of the same choice may be another tool's.
    if earlier.is_some() && parse(&text) == earlier {
        return Ok(false);
    }
    files::refuse_link(&path)?;
    if parse(&text).is_none() {
        // The lines of the file on disk are the ones that the user can look at.
        Project::open(&context.home, folder)?.refuse_unknown()?;
        return Err(anyhow!("{} names no release to replace", path.display()).hint(MOVE));
    }
    files::replace(&path, &text)
        .hint("run this in the project's folder, as a user who can write there")?;
    Ok(true)
}

/// The keys and values that put these in a pin.
pub fn lines_for(
    pin: Option<&Pin>,
    profile: Option<Profile>,
    components: &[ComponentSpec],
    arch: Option<&Architectures>,
) -> Vec<(String, String)> {
    let mut lines = Vec::from_iter(profile.map(|it| ("profile".into(), it.to_string())));
    if !components.is_empty() {
        // A version has a line of its own, so that it stands once.
        let is_kept =
            |it: &&ComponentSpec| components.iter().all(|new| new.component != it.component);
        let kept = pin.into_iter().flat_map(|pin| &pin.components).filter(is_kept);
        let (plain, versioned): (BTreeSet<_>, _) =
            kept.chain(components).partition(|it| it.version.is_none());
        if pin.is_some() || !plain.is_empty() {
            lines.push(("components".into(), listed(plain)));
        }
        lines.extend(
            versioned.iter().filter_map(|it| {
                Some((it.component.to_string(), it.version.as_ref()?.to_string()))
            }),
        );
    }
    lines.extend(arch.map(|it| ("arch".into(), it.to_string())));
    lines
}

/// Refuses what could never be installed, so that a typing error does not reach the team.
fn checked(context: &Context, request: Request, exact: bool) -> Result<Request> {
    if !request.is_a_release() {
        Selection::plain(request.clone(), Origin::Argument).toolkit(&context.home)?;
        return Ok(request);
    }
    if exact && context.home.find_plain(&request)?.is_none() {
        let newest = crate::install::newest(
            &super::downloader(context, false)?,
            &request,
            &Platform::host(),
            None,
            false,
        )?;
        return Ok(Request::Release(newest.release));
    }
    let release = release_of(context, &request)?;
    Ok(if exact { Request::Release(release) } else { request })
}

/// The installed release that a request stands for, else the newest known one.
pub fn release_of(context: &Context, request: &Request) -> Result<Version> {
    if let Some(toolkit) = context.home.find_plain(request)? {
        return Ok(toolkit.id.release);
    }
    let catalog = Catalog::of(&context.home);
    let index = catalog::indexes::if_unknown(
        &catalog,
        &super::downloader(context, false)?.fetcher,
        request,
    )?;
    index.map_or(Ok(()), |index| index.keep(&context.home))?;
    let known = catalog.releases()?;
    known
        .iter()
        .rfind(|release| request.matches(release))
        .cloned()
        .ok_or_else(|| catalog::unknown(request, &known))
}
