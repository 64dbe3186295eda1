use std::collections::BTreeMap;

use anyhow::{Context as _, Result, anyhow};
use clap::ValueEnum;

use super::output::{self, note};
use crate::context::Context;
use crate::env::variables;
use crate::fetch::Location;
use crate::home::Settings;
use crate::home::settings::Setting;
use crate::model::Hint;

/// Show or change settings
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Clone, clap::Subcommand)]
enum Action {
    /// Show every setting that is set (the default action)
    List,
    /// Print one setting
    Get {
        /// The setting
        key: Setting,
    },
    /// Store a setting; the variable CUDAUP_<KEY> overrides it
    Set {
        /// The setting
        key: Setting,
        /// Its new value
        value: String,
    },
    /// Remove a setting
    Unset {
        /// The setting
        key: Setting,
    },
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    match args.action.clone().unwrap_or(Action::List) {
        Action::List => list(context, args.json),
        Action::Get { key } => {
            let value = shown(context, key)
                .with_context(|| format!("{key} is not set"))
                .hint("`cudaup config set --help` says what applies instead, and how to set it")?;
            if args.json { output::json(&value) } else { output::data(value) }
        }
        Action::Set { key, value } => store(context, key, Some(&storable(key, value)?)),
        Action::Unset { key } => store(context, key, None),
    }
}

fn list(context: &Context, as_json: bool) -> Result<()> {
    let set = Setting::value_variants().iter().filter_map(|&key| Some((key, shown(context, key)?)));
    if as_json {
        return output::json(
            &set.map(|(key, value)| (key.to_string(), value)).collect::<BTreeMap<_, _>>(),
        );
    }
    let rows: Vec<_> = set
        .map(|(key, value)| {
            [
                key.to_string(),
                value,
                overriding(context, key).map(|name| format!("(from {name})")).unwrap_or_default(),
            ]
        })
        .collect();
    if rows.is_empty() {
        output::say("Nothing is set. `cudaup config set --help` lists the settings.");
    }
    output::table(&rows)
}

fn store(context: &Context, key: Setting, value: Option<&str>) -> Result<()> {
    Settings::store(&context.home, key, value).hint("see `cudaup config set --help`")?;
    if let Some(name) = overriding(context, key) {
        note(format_args!("{name} is set, and overrides this"));
    }
    Ok(())
}

/// Without credentials.
fn shown(context: &Context, key: Setting) -> Option<String> {
    let text = context.settings.text(key)?;
    Some(if key.is_mirror() {
        text.parse::<Location>()
            .map_or_else(|_| "(malformed)".into(), |location| location.to_string())
    } else {
        text
    })
}

/// A mirror folder is stored by its absolute path, and a password not at all.
fn storable(key: Setting, value: String) -> Result<String> {
    if !key.is_mirror() {
        return Ok(value);
    }
    let location: Location = value.parse().hint("a mirror is a URL or a folder")?;
    if location.has_credentials() {
        return Err(anyhow!("cudaup writes no credentials to a file").hint(format!(
            "put that address in the variable {}",
            variables::for_setting(&key.to_string())
        )));
    }
    Ok(location.to_string())
}

fn overriding(context: &Context, key: Setting) -> Option<String> {
    Some(variables::for_setting(&key.to_string())).filter(|name| context.env.has(name))
}
