use anyhow::Result;
use indicatif::DecimalBytes;
use serde_json::json;

use super::output::{self, say};
use crate::context::Context;
use crate::install::prune;
use crate::model::text::listed;
use crate::prefix::Prefix;

/// Free the downloads that no toolkit uses, and show which toolkits nothing asks for
#[derive(clap::Args)]
pub struct Args {
    /// Say what would be freed
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let unused = prune::unused(&context.home, args.dry_run)?;
    let bytes: u64 = unused.iter().map(|(_, bytes)| bytes).sum();
    let (mut entries, mut rows) = (Vec::new(), Vec::new());
    for (toolkit, wanted_by) in &prune::wanted_by(&context.home, &context.settings)? {
        let size = Prefix::at(&toolkit.prefix).size().unwrap_or(0);
        entries.push(json!({ "name": toolkit.name(), "size": size, "wanted-by": wanted_by }));
        let wanted = if wanted_by.is_empty() {
            format!("no known pin asks for it: `cudaup uninstall {}`", toolkit.name())
        } else {
            listed(wanted_by)
        };
        rows.push([toolkit.name(), DecimalBytes(size).to_string(), wanted]);
    }
    if args.json {
        let unused: Vec<_> = unused.iter().map(|(path, _)| path).collect();
        return output::json(&json!({ "bytes": bytes, "unused": unused, "toolkits": entries }));
    }
    output::table(&rows)?;
    match (unused.is_empty(), args.dry_run) {
        (true, _) => say("There is no unused download to free."),
        (false, true) => say(format_args!("Would free {}", DecimalBytes(bytes))),
        (false, false) => say(format_args!("Freed {}", DecimalBytes(bytes))),
    }
    Ok(())
}
