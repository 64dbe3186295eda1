use std::path::PathBuf;

use anyhow::Result;
use indicatif::DecimalBytes;
use serde::Serialize;
use serde_json::json;

use super::output::{self, say};
use crate::catalog::Catalog;
use crate::context::Context;
use crate::files;
use crate::host::toolkits;
use crate::model::compatibility::Series;
use crate::model::text::listed;
use crate::model::{Platform, Version};
use crate::prefix::Prefix;
use crate::shell::{Shell, Step};
use crate::toolkit::{Toolkit, ToolkitId, release_of_folder};

/// List installed toolkits, or those that can be installed
#[derive(clap::Args)]
pub struct Args {
    /// List every known release
    #[arg(long)]
    available: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    if args.available { available(context, args.json) } else { installed(context, args.json) }
}

/// A line of the list, with the keys of its JSON.
#[derive(Serialize)]
struct Entry {
    name: String,
    path: PathBuf,
    /// `None` for a linked folder that no longer holds a toolkit.
    release: Option<Version>,
    kind: Kind,
    /// On disk, in bytes.
    size: Option<u64>,
    selected: bool,
    default: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Installed,
    Shared,
    Linked,
}

fn installed(context: &Context, as_json: bool) -> Result<()> {
    let entries = entries(context)?;
    if as_json {
        return output::json(&entries);
    }
    output::table(&entries.iter().map(row).collect::<Vec<_>>())?;
    if entries.is_empty() {
        say(
            "No toolkit is installed. Run `cudaup init` in a project, or `cudaup install auto`, or see `cudaup list --available`.",
        );
    }
    for (release, folder) in toolkits::found(&context.env) {
        let is_it = |entry: &Entry| files::is_same(&entry.path, &folder);
        if !entries.iter().any(is_it) {
            let words = ["cudaup", "link", &format!("local-{release}"), &folder.to_string_lossy()];
            let command =
                Shell::for_cures(&context.env).0.render(&Step::Run(words.map(Into::into).into()));
            say(format_args!("Also on this machine: CUDA {release}; adopt it with `{command}`"));
        }
    }
    Ok(())
}

fn entries(context: &Context) -> Result<Vec<Entry>> {
    let home = &context.home;
    // A broken pin is `show`'s to report; the list is of use all the same.
    let selection = context.selection(None).ok().flatten();
    let selected = selection.and_then(|selection| selection.toolkit_as_it_is(home).ok()?);
    let default = context.settings.default_toolkit().and_then(|it| home.find_plain(&it).ok()?);
    let entry = |name: String, path: PathBuf, release, kind| {
        let size = Prefix::at(&path).size();
        let is = |toolkit: &Option<Toolkit>| toolkit.as_ref().is_some_and(|it| it.name() == name);
        Entry { selected: is(&selected), default: is(&default), name, path, release, kind, size }
    };

    let mut entries = Vec::new();
    for toolkit in home.installed()? {
        let kind = if toolkit.kind == crate::toolkit::Kind::Managed {
            Kind::Installed
        } else {
            Kind::Shared
        };
        entries.push(entry(toolkit.name(), toolkit.prefix, Some(toolkit.id.release), kind));
    }
    for (name, folder) in home.linked()? {
        let release = release_of_folder(&folder);
        entries.push(entry(name, folder, release, Kind::Linked));
    }
    Ok(entries)
}

fn row(entry: &Entry) -> [String; 4] {
    let kind = match (&entry.kind, &entry.release) {
        (Kind::Installed, _) => None,
        (Kind::Shared, _) => Some("shared".into()),
        (Kind::Linked, Some(release)) => Some(format!("linked, CUDA {release}")),
        (Kind::Linked, None) => Some("linked, gone".into()),
    };
    let marks =
        [entry.selected.then(|| "selected".into()), entry.default.then(|| "default".into()), kind];
    let size =
        entry.size.map(|it| format!("{:>9}", DecimalBytes(it).to_string())).unwrap_or_default();
    [
        entry.name.clone(),
        listed(marks.into_iter().flatten()),
        size,
        entry.path.display().to_string(),
    ]
}

fn available(context: &Context, as_json: bool) -> Result<()> {
    let installed = context.home.installed()?;
    let (mut entries, mut rows) = (Vec::new(), Vec::new());
    for release in Catalog::of(&context.home).releases()? {
        let path = installed
            .iter()
            .find(|toolkit| toolkit.id == ToolkitId::plain(release.clone()))
            .map(|toolkit| &toolkit.prefix);
        let (series, platform) = (Series::of(&release), Platform::host());
        let (driver, architectures) = (series.oldest_driver(&platform), series.architectures());
        let [oldest, newest] = series.msvc.map(|it| format!("14.{}", it.saturating_sub(1900)));
        let gcc = series.newest_working_gcc();
        entries.push(json!({ "name": release, "path": path, "driver": driver, "architectures": architectures, "gcc": gcc, "clang": series.clang, "msvc": series.msvc }));
        let clang = series.clang.iter().map(|it| format!("clang {it}"));
        rows.push([
            release.to_string(),
            path.map(|_| "installed".into()).unwrap_or_default(),
            format!("driver {}+", driver.major()),
            format!("sm_{} to sm_{}", architectures[0], architectures[architectures.len() - 1]),
            if platform.is_windows() {
                format!("MSVC {oldest} to {newest}")
            } else {
                format!("up to {}", listed([format!("gcc {gcc}")].into_iter().chain(clang)))
            },
        ]);
    }
    if as_json { output::json(&entries) } else { output::table(&rows) }
}
