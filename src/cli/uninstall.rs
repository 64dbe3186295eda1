use anyhow::{Result, anyhow};

use super::arguments::with_hint;
use super::output::{note, say};
use super::toolkit_name::ToolkitName;
use crate::context::Context;
use crate::home::Settings;
use crate::home::settings::Setting;
use crate::install;
use crate::model::{Family, Hint, Request};
use crate::toolkit::Toolkit;

/// Remove toolkits, or forget linked ones
#[derive(clap::Args)]
pub struct Args {
    /// A release such as 12.4, or a name from `cudaup list`
    #[arg(required = true, value_name = "TOOLKIT", value_parser = with_hint::<ToolkitName>)]
    toolkits: Vec<ToolkitName>,
    /// Keep the unpacked files, so that installing again downloads nothing
    #[arg(long)]
    keep_cache: bool,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let home = &context.home;
    let is_gone = |request: &Request| matches!(home.find_plain(request), Ok(None));
    let default = context.settings.default_toolkit().filter(|default| !is_gone(default));

    let mut names: Vec<&ToolkitName> = args.toolkits.iter().collect();
    let mut links = home.linked()?;
    links.retain(|(link, _)| names.iter().any(|name| name.to_string() == *link));
    names.retain(|name| links.iter().all(|(link, _)| name.to_string() != *link));
    // Nothing is removed unless every name is right. An earlier run may have been cut short.
    let toolkits: Result<Vec<_>> = names.iter().map(|name| installed(context, name)).collect();
    let mut toolkits = toolkits.inspect_err(|_| install::tidy(home))?;
    toolkits.sort_by(|a, b| a.id.cmp(&b.id));
    toolkits.dedup();

    for toolkit in toolkits {
        install::uninstall(context, &toolkit, args.keep_cache)?;
        say(format_args!("Uninstalled CUDA {}", toolkit.name()));
    }
    for (name, folder) in links {
        install::remove_default_link(home)?;
        home.unlink(&name)?;
        say(format_args!("Forgot `{name}`; {} is untouched", folder.display()));
    }
    if let Some(default) = default.filter(is_gone) {
        Settings::store(home, Setting::Default, None)?;
        note(format_args!(
            "{default} was the default; choose another with `cudaup default REQUEST`"
        ));
    }
    Ok(())
}

fn installed(context: &Context, name: &ToolkitName) -> Result<Toolkit> {
    if Family::find(&name.to_string()).is_some() {
        return Err(anyhow!("{name} is a component, not a toolkit")
            .hint(format!("run `cudaup component remove {name}`")));
    }
    name.find_only(&context.home)
}
