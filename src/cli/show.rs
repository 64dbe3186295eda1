use anyhow::Result;
use serde_json::json;

use super::{advice, outcome, output};
use crate::context::Context;
use crate::model::text::listed;
use crate::toolkit::{Receipt, Toolkit};

/// Show which toolkit applies here, and why
#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let selection = context.selection(None)?;
    // A toolkit that is not installed is an error, but only after the rest has been shown.
    let found = selection.as_ref().map_or(Ok(None), |selection| selection.toolkit(&context.home));
    let toolkit = found.as_ref().ok().and_then(Option::as_ref);
    let receipt = toolkit.map(Toolkit::receipt).transpose()?.flatten();
    if args.json {
        output::json(&json!({
            "request": selection.as_ref().map(|selection| &selection.request),
            "origin": selection.as_ref().map(|selection| selection.origin.to_string()),
            "name": toolkit.map(Toolkit::name),
            "release": toolkit.map(Toolkit::release),
            "path": toolkit.map(|toolkit| &toolkit.prefix),
            "components": receipt.as_ref().map(Receipt::components),
            "addons": receipt.as_ref().map(|receipt| &receipt.addons),
            "home": context.home.root(),
        }))?;
        return found.map(drop);
    }

    let mut rows = Vec::new();
    let mut row = |label: &str, value: String| rows.push([label.to_owned(), value]);
    match selection {
        Some(selection) => row("request", format!("{} ({})", selection.request, selection.origin)),
        None => row("request", "none; shims run what is next on PATH".into()),
    }
    if let Some(toolkit) = toolkit {
        row("toolkit", format!("CUDA {}", toolkit.id));
        row("prefix", toolkit.prefix.display().to_string());
    }
    if let Some(receipt) = receipt {
        let own = receipt.components().into_iter().filter(|component| !component.is_addon());
        row("components", outcome::summarised(own));
        if !receipt.addons.is_empty() {
            row("add-ons", listed(receipt.addon_versions()));
        }
    }
    row("home", context.home.root().display().to_string());
    output::table(&rows)?;
    if toolkit.is_some() {
        advice::say_if_shims_are_off_path(&context.env, &context.home);
    }
    found.map(drop)
}
