use anyhow::{Result, anyhow};
use serde_json::json;

use super::arguments::{LocalFiles, with_hint};
use super::output::{self, say};
use super::toolkit_name::ToolkitName;
use super::{downloader, outcome};
use crate::catalog::Catalog;
use crate::context::Context;
use crate::install::Order;
use crate::model::{Artifact, Component, ComponentSpec, Family, Hint, Part};
use crate::select;
use crate::toolkit::{Change, Toolkit};

/// List, add or remove the components of the selected toolkit
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// Act on this toolkit instead: a release such as 12.4, or a name from `cudaup list`
    #[arg(long, global = true, value_parser = with_hint::<ToolkitName>)]
    toolkit: Option<ToolkitName>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List what the toolkit has and can have
    List {
        /// List only what it has
        #[arg(long)]
        installed: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Add components, with what they need
    Add {
        /// cusparse, cusparse-headers, cusparse-static, cudnn, cudnn@8.9, ...
        #[arg(required = true, value_name = "COMPONENT", value_delimiter = ',')]
        #[arg(value_parser = with_hint::<ComponentSpec>)]
        components: Vec<ComponentSpec>,
        #[command(flatten)]
        files: LocalFiles,
        /// Open no connection
        #[arg(long)]
        offline: bool,
    },
    /// Remove components
    Remove {
        /// A library's name removes all its parts
        #[arg(required = true, value_name = "COMPONENT", value_delimiter = ',')]
        #[arg(value_parser = with_hint::<ComponentSpec>)]
        components: Vec<ComponentSpec>,
    },
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    match &args.action {
        Action::List { installed, json } => {
            list(context, &toolkit(context, args, Change::Add, &[])?, *installed, *json)
        }
        Action::Add { components, files, offline } => {
            let (toolkit, catalog) =
                (toolkit(context, args, Change::Add, components)?, Catalog::of(&context.home));
            let mut order = Order::of_addition(&catalog, &toolkit, components.clone())?;
            files.add_to(
                &catalog,
                &mut order,
                components.iter().find(|spec| spec.component.is_addon()),
            )?;
            outcome::announce(&crate::install::install(
                context,
                &downloader(context, *offline)?,
                order,
                None,
            )?);
            let selection = context.selection(None)?.filter(|_| args.toolkit.is_none());
            let pin = selection.as_ref().and_then(|it| it.project()).map(|it| &it.pin);
            let is_new = |spec: &&ComponentSpec| {
                pin.is_some_and(|pin| {
                    !pin.components.contains(spec)
                        && !pin.profile.is_some_and(|it| it.holds(&spec.component))
                })
            };
            let options: String = components
                .iter()
                .filter(is_new)
                .flat_map(|it| [" -c ".into(), it.to_string()])
                .collect();
            if !options.is_empty() {
                output::note(format_args!(
                    "to keep that in the project's pin, run `cudaup init{options}`"
                ));
            }
            Ok(())
        }
        Action::Remove { components } => {
            remove(context, &toolkit(context, args, Change::Remove, components)?, components)
        }
    }
}

/// The toolkit to act on, provided that `changes` may be added to it or removed.
fn toolkit(
    context: &Context,
    args: &Args,
    change: Change,
    changes: &[ComponentSpec],
) -> Result<Toolkit> {
    match &args.toolkit {
        // Only its project knows what the pin and lock fix.
        Some(name @ ToolkitName::Variant(_)) if !changes.is_empty() => {
            Err(anyhow!("CUDA {} belongs to a project's pin or lock", name.find(context)?.name())
                .hint("leave out --toolkit in that project, which `cudaup prune --dry-run` names"))
        }
        Some(name) => name.find(context),
        None => {
            let selection = context.selection(None)?.ok_or_else(select::nothing_selected)?;
            let toolkit = selection.toolkit_as_it_is(&context.home)?;
            selection.permits(change, changes)?;
            toolkit.ok_or_else(|| select::system_selected(&selection))
        }
    }
}

fn remove(context: &Context, toolkit: &Toolkit, components: &[ComponentSpec]) -> Result<()> {
    let (receipt, name) = (toolkit.managed_receipt()?, toolkit.name());
    if let Some(spec) =
        components.iter().find(|spec| spec.version.is_some() && !receipt.satisfies(spec))
    {
        return Err(anyhow!("CUDA {name} does not have {spec} installed")
            .hint("`cudaup component list --installed` shows what it has"));
    }
    let unwanted: Vec<_> = components.iter().map(|spec| spec.component.clone()).collect();
    let removed = crate::install::remove_components(
        context,
        &downloader(context, false)?,
        toolkit,
        &unwanted,
    )?;
    say(format_args!("Removed {} from CUDA {name}", outcome::summarised(&removed)));
    Ok(())
}

fn list(context: &Context, toolkit: &Toolkit, only_installed: bool, as_json: bool) -> Result<()> {
    let receipt = toolkit.managed_receipt()?;
    let has = |component: &Component| receipt.satisfies(&component.clone().into());
    let mut components = Catalog::of(&context.home).possible_components(&receipt)?;
    components.retain(|component| !only_installed || has(component));

    let available = Catalog::of(&context.home).available_to(&receipt)?;
    let version_of = |family: &str| {
        let artifacts = receipt.picks.iter().map(|pick| &pick.artifact).chain(&available.artifacts);
        let own =
            || artifacts.filter(|it| it.main().family() == family).find_map(Artifact::version);
        receipt.addons.get(family).cloned().or_else(own)
    };
    let (mut entries, mut rows) = (Vec::new(), Vec::new());
    for component in &components {
        let (is_installed, version) = (has(component), version_of(component.family()));
        entries.push(json!({ "name": component, "installed": is_installed, "version": version }));
        // The run-time part gets a row only where it is installed alone.
        let is_alone = is_installed && !has(&Component::whole(component.family()));
        if component.part() == Part::Runtime && !is_alone {
            continue;
        }
        let state = match (is_installed, version) {
            (true, Some(version)) => format!("installed ({version})"),
            (true, None) => "installed".into(),
            (false, version) => version.map(|it| it.to_string()).unwrap_or_default(),
        };
        let family = Family::find(component.family()).filter(|_| component.part() == Part::Whole);
        let about = family.map(|family| family.about.clone()).unwrap_or_default();
        rows.push([component.to_string(), state, about]);
    }
    if as_json { output::json(&entries) } else { output::table(&rows) }
}
