use anyhow::{Context as _, Result};

use super::arguments::with_hint;
use super::output::{self, note, say};
use super::{advice, downloader, outcome};
use crate::catalog::InstallSpec;
use crate::context::Context;
use crate::home::Settings;
use crate::home::settings::Setting;
use crate::install::{self, Order, shims};
use crate::model::{Hint, Platform, Request};
use crate::select::{Origin, Selection};

/// Show or set the toolkit that is used where nothing is pinned
#[derive(clap::Args)]
pub struct Args {
    /// A release such as 12.9 (installed if needed), a linked name, `system`, or `none`
    #[arg(value_parser = request_or_none)]
    request: Option<RequestOrNone>,
}

type RequestOrNone = Option<Request>;

fn request_or_none(text: &str) -> Result<RequestOrNone, String> {
    (!text.eq_ignore_ascii_case("none")).then(|| with_hint(text)).transpose()
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    match &args.request {
        Some(Some(request)) => set(context, request),
        Some(None) => unset(context),
        None => {
            let default = context.settings.default_toolkit().context("there is no default toolkit");
            output::data(default.hint("choose one, as in `cudaup default 12.9`")?)
        }
    }
}

fn set(context: &Context, request: &Request) -> Result<()> {
    let home = &context.home;
    if request.is_a_release() && home.find_plain(request)?.is_none() {
        let downloader = downloader(context, false)?;
        let order = Order::of_request(
            &downloader,
            request,
            &Platform::host(),
            InstallSpec::default(),
            false,
        )?;
        let outcome =
            install::install(context, &downloader, order, None).inspect(outcome::announce)?;
        advice::warn_if_machine_cannot_run(context, &outcome.receipt.release);
        advice::warn_if_named_compiler_misfits(context, &outcome.toolkit);
    }
    let toolkit = Selection::plain(request.clone(), Origin::Argument).toolkit(home)?;
    Settings::store(home, Setting::Default, Some(&request.to_string()))?;
    shims::refresh(&context.env, home)?;
    match toolkit.map(|toolkit| toolkit.id.release) {
        Some(release) if *request != Request::Release(release.clone()) => {
            say(format_args!("The default is {request}, at present CUDA {release}."));
        }
        _ => say(format_args!("The default is {request}.")),
    }
    if let Ok(Some(selection)) = context.reloaded()?.selection(None) {
        match selection.origin {
            Origin::Default if selection.request == *request => {}
            Origin::Default => note("CUDAUP_DEFAULT is set, and overrides this"),
            origin => note(format_args!("here {} applies instead, {origin}", selection.request)),
        }
    }
    if *request != Request::System {
        advice::say_if_shims_are_off_path(&context.env, home);
    }
    Ok(())
}

fn unset(context: &Context) -> Result<()> {
    Settings::store(&context.home, Setting::Default, None)?;
    match context.reloaded()?.settings.default_toolkit() {
        Some(other) => say(format_args!(
            "You have no default of your own now; {other} applies, from the shared home or \
             CUDAUP_DEFAULT."
        )),
        None => say("There is no default now."),
    }
    Ok(())
}
