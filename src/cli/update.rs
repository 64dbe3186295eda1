use anyhow::Result;
use serde_json::json;

use super::output::{self, note, say};
use crate::catalog::indexes;
use crate::context::Context;

/// Learn newer releases from NVIDIA; installed toolkits stay as they are
#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let update = indexes::update(&context.home, &super::downloader(context, false)?.fetcher)?;
    for error in &update.skipped {
        note(format_args!("skipped: {error:#}"));
    }
    if args.json {
        return output::json(
            &update
                .learned
                .iter()
                .map(|(product, version)| json!({ "product": product, "version": version }))
                .collect::<Vec<_>>(),
        );
    }
    for (product, version) in &update.learned {
        output::data(format_args!("{product} {version}"))?;
    }
    match update.learned.len() {
        0 => say("There is nothing new."),
        count => say(format_args!(
            "Learned {}. Next: `cudaup list --available`",
            output::counted(count, "release")
        )),
    }
    Ok(())
}
