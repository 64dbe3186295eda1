//! Carries plans out: installs, changes, repairs and removes toolkits.

mod edit;
mod fallback;
mod order;
pub(crate) mod prune;
pub mod shims;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use log::info;

use self::edit::Edit;
pub use self::order::{Order, consult, lockfile_for, newest};
pub use self::prune::tidy;
use crate::catalog::{Catalog, InstallSpec, Target};
use crate::context::Context;
use crate::download::Downloader;
use crate::env::Env;
use crate::fetch::Unavailable;
use crate::home::settings::Setting;
use crate::home::{Home, Settings};
use crate::model::hint::find_cause;
use crate::model::text::listed;
use crate::model::{Component, Hint, InnerPath, Part};
use crate::prefix::{Damage, Prefix};
use crate::store::CheckDepth;
use crate::toolkit::{Kind, Receipt, Toolkit, ToolkitId, Variant, prefix_in_a_home};
use crate::{files, resources};

pub struct Outcome {
    pub toolkit: Toolkit,
    pub receipt: Receipt,
    /// `None` if the toolkit is new.
    pub before: Option<Receipt>,
}

/// Installs a toolkit or adds to one, in the home or `into` a folder. One in the shared home gets
/// a twin in the user's own.
pub fn install(
    context: &Context,
    downloader: &Downloader,
    mut order: Order,
    into: Option<&Path>,
) -> Result<Outcome> {
    // A folder keeps its patch.
    if let Some((_, held)) = into.and_then(|it| Toolkit::installed_at(&context.home, it).ok()?)
        && order.is_any_patch
        && held.release.series() == order.available.release.series()
    {
        order.is_any_patch = false;
        if held.release != order.available.release {
            order.available = Catalog::of(&context.home).available_to(&held)?;
        }
    }
    // Beside an installed patch, an earlier one would never be selected.
    order.is_any_patch &=
        into.is_some() || context.home.installed()?.iter().all(|it| it.id != order.id());
    let (release, earlier) =
        (order.available.release.clone(), order.for_earlier_patch(&Catalog::of(&context.home)));
    let error = match install_exactly(context, downloader, order, into) {
        Ok(outcome) => return Ok(outcome),
        Err(error) => error,
    };
    // A mirror may have been filled before this patch was known.
    let is_mirrors = |it: &Unavailable| {
        it.is_absent
            && (downloader.fetcher.is_offline()
                || downloader.fetcher.mirrors().has_one_for(it.from))
    };
    let Some(earlier) =
        earlier.filter(|_| find_cause::<Unavailable>(&error).is_some_and(is_mirrors))
    else {
        return Err(error);
    };
    info!("the mirror lacks files of CUDA {release}; trying {}", earlier.available.release);
    install(context, downloader, earlier, into).map_err(|_| error)
}

fn install_exactly(
    context: &Context,
    downloader: &Downloader,
    mut order: Order,
    into: Option<&Path>,
) -> Result<Outcome> {
    resources::prepare_for_install()?;
    let (home, id) = (&context.home, order.id());
    let asked = order.spec.clone();
    let is_met = |outcome: &Outcome| asked.is_met_by(&outcome.receipt);
    let outcome = if let Some(outcome) = current(home, &id, into)?.filter(is_met) {
        if outcome.toolkit.kind != Kind::Shared {
            restore_lost_files(context, downloader, &outcome.toolkit)?;
        }
        tidy(home);
        outcome
    } else {
        let (prefix, kind) =
            into.map_or((home.prefix(&id), Kind::Managed), |it| (it.into(), Kind::Standalone));
        let toolkit = Toolkit { id, prefix, kind };
        let edit = Edit::begin(context, downloader, &toolkit)?;
        // Whoever held the lock may have done the work.
        match current(home, &toolkit.id, into)? {
            Some(outcome) if is_met(&outcome) => outcome,
            current => {
                let before = current.map(|outcome| outcome.receipt);
                if before.is_none() && into.is_none() {
                    order.start_from_earlier_patch(home)?;
                }
                let Order { available, spec, .. } = &order;
                let target =
                    Target::here(&context.machine, &available.release, &available.platform, spec);
                let planner = fallback::Planner {
                    catalog: Catalog::of(home),
                    order,
                    target,
                    before: before.as_ref(),
                    downloader,
                };
                let receipt = planner.carry_out(&edit)?;
                Outcome { toolkit: toolkit.clone(), receipt, before }
            }
        }
    };
    if into.is_none() {
        shims::refresh(&context.env, home)?;
    }
    Ok(outcome)
}

/// Whether `order` is for the home's first toolkit that a default can name.
pub fn is_first(home: &Home, order: &Order) -> Result<bool> {
    Ok(order.variant == Variant::Plain
        && home.installed()?.iter().all(|it| it.id.variant != Variant::Plain))
}

/// Returns whether there was no default.
pub fn make_default_unless_set(context: &Context, toolkit: &Toolkit) -> Result<bool> {
    if context.reloaded()?.settings.default_toolkit().is_some() {
        return Ok(false);
    }
    Settings::store(&context.home, Setting::Default, Some(&toolkit.release().to_string()))
        .map(|()| true)
}

/// Makes `<home>/default` lead to the stored default. What else may have that name stays.
pub fn link_default(home: &Home) -> Result<()> {
    let (link, settings) = (home.default_link(), Settings::load_known(&Env::default(), home)?);
    let prefix =
        settings.default_toolkit().and_then(|it| home.find_plain(&it).ok()?).map(|it| it.prefix);
    let target = prefix.map(|it| it.strip_prefix(home.root()).map_or(it.clone(), Path::to_owned));
    let is_current = link.read_link().ok() == target
        || target.as_ref().is_some_and(|it| files::is_same(&link, &home.root().join(it)));
    if !home.exists() || is_current || link.symlink_metadata().is_ok() && !is_default_link(home) {
        return Ok(());
    }
    remove_default_link(home)?;
    Ok(target.map_or(Ok(()), |it| files::link_folder(&it, &link))?)
}

/// A link to a toolkit that cudaup installed or adopted, even if that is gone.
fn is_default_link(home: &Home) -> bool {
    let Ok(target) = home.default_link().read_link() else { return false };
    let target = home.root().join(dunce::simplified(&target));
    prefix_in_a_home(&target).is_some()
        || home.linked().is_ok_and(|all| all.iter().any(|(_, prefix)| *prefix == target))
}

/// Call this before a linked toolkit is moved or forgotten, while the link can be told from a user's.
pub fn remove_default_link(home: &Home) -> std::io::Result<()> {
    match is_default_link(home) {
        // A junction counts as a folder.
        true if cfg!(windows) => fs_err::remove_dir(home.default_link()),
        true => files::remove_file(&home.default_link()),
        false => Ok(()),
    }
}

/// The toolkit as it is now, which may be in the shared home.
fn current(home: &Home, id: &ToolkitId, into: Option<&Path>) -> Result<Option<Outcome>> {
    const NEW_FOLDER: &str = "give --into a new or empty folder";
    let prefixes: Vec<PathBuf> = match into {
        Some(folder) => vec![folder.into()],
        None => home.with_shared().map(|home| home.prefix(id)).collect(),
    };
    for (index, prefix) in prefixes.iter().enumerate() {
        let (toolkit, receipt) = match Toolkit::installed_at(home, prefix) {
            Ok(Some(found)) => found,
            Err(error) if index == 0 => return Err(error),
            Err(error) => {
                log::warn!("passing over the shared home's CUDA {id}: {error}");
                continue;
            }
            Ok(None) => continue,
        };
        if receipt.release != id.release {
            return Err(
                anyhow!("{} holds CUDA {}", prefix.display(), receipt.release).hint(NEW_FOLDER)
            );
        }
        return Ok(Some(Outcome {
            toolkit,
            before: Some(receipt.clone()),
            receipt: receipt.known()?,
        }));
    }
    match into {
        Some(file) if file.is_file() => {
            Err(anyhow!("{} is not a folder", file.display()).hint(NEW_FOLDER))
        }
        Some(folder) if !Prefix::at(folder).is_unfinished()? => {
            Err(anyhow!("{} is not empty", folder.display()).hint(NEW_FOLDER))
        }
        _ => Ok(None),
    }
}

/// Repairs files that are gone or empty, as a power cut leaves them, so that installing again
/// mends a toolkit. Files that someone has edited are left to `verify`.
fn restore_lost_files(context: &Context, downloader: &Downloader, toolkit: &Toolkit) -> Result<()> {
    let mut lost = Prefix::at(&toolkit.prefix).damage(CheckDepth::Quick)?;
    lost.retain(|(path, damage)| {
        *damage == Damage::Missing || files::is_empty_file(&path.below(&toolkit.prefix))
    });
    let Some((first, _)) = lost.first() else { return Ok(()) };
    info!("restoring files that CUDA {} has lost, such as {first}", toolkit.name());
    repair(context, downloader, toolkit, &lost)
}

/// Fetches only the artifacts whose stored copy is damaged too. Changed files are set aside.
pub fn repair(
    context: &Context,
    downloader: &Downloader,
    toolkit: &Toolkit,
    damage: &[(InnerPath, Damage)],
) -> Result<()> {
    let paths: Vec<InnerPath> = damage.iter().map(|(path, _)| path.clone()).collect();
    let edit = Edit::begin(context, downloader, toolkit)?;
    edit.apply(&mut toolkit.managed_receipt()?, &InstallSpec::default(), Some(&paths))
}

/// Returns the components that went.
pub fn remove_components(
    context: &Context,
    downloader: &Downloader,
    toolkit: &Toolkit,
    unwanted: &[Component],
) -> Result<BTreeSet<Component>> {
    let edit = Edit::begin(context, downloader, toolkit)?;
    let before = toolkit.managed_receipt()?;
    let goes = |component: &Component| unwanted.iter().any(|unwanted| unwanted.includes(component));
    let (removed, staying): (BTreeSet<&Component>, BTreeSet<_>) =
        before.components().into_iter().partition(|it| goes(it));
    if let Some(absent) =
        unwanted.iter().find(|unwanted| !removed.iter().any(|it| unwanted.includes(it)))
    {
        return Err(anyhow!("CUDA {} does not have {absent} installed", toolkit.name())
            .hint("`cudaup component list` shows what it has"));
    }
    let dependents: BTreeSet<String> = staying
        .iter()
        .filter(|component| component.needs().iter().any(|needed| removed.contains(needed)))
        .map(|it| if it.part() == Part::Static { it.to_string() } else { it.family().to_owned() })
        .collect();
    if !dependents.is_empty() {
        return Err(anyhow!(
            "{} cannot go: still needed by {}",
            listed(unwanted),
            listed(&dependents)
        )
        .hint("name those too, to remove them together"));
    }
    let mut receipt = before.clone();
    receipt.remove(goes);
    prune::free_when_unused(&context.home, &before);
    edit.apply(&mut receipt, &InstallSpec::default(), None)?;
    Ok(removed.into_iter().cloned().collect())
}

/// Removes one of `Home::installed`.
pub fn uninstall(context: &Context, toolkit: &Toolkit, keep_cache: bool) -> Result<()> {
    let (downloader, prefix) = (Downloader::none(context)?, Prefix::at(&toolkit.prefix));
    let edit = Edit::begin(context, &downloader, toolkit)?;
    // A damaged receipt must not make a toolkit impossible to remove.
    if let Ok(Some(mut receipt)) = toolkit.receipt() {
        // Only the list tells cudaup's files from the user's, and the store can make it again.
        if prefix.file_list(&receipt).is_err() {
            edit.apply(&mut receipt, &InstallSpec::default(), None).map_err(|error| {
                anyhow!("{error:#}")
                    .context(format!("the list of CUDA {}'s files is damaged", toolkit.name()))
                    .hint(format!(
                        "run `{}` first, or delete {} yourself",
                        toolkit.command_to_repair(),
                        toolkit.prefix.display()
                    ))
            })?;
        }
        if !keep_cache {
            prune::free_when_unused(&context.home, &receipt);
        }
    }
    if prefix.remove()? {
        info!(
            "{} stays, for the files in it that someone has added or edited",
            toolkit.prefix.display()
        );
    }
    Ok(())
}

/// Gives every toolkit of the home the running cudaup's launcher, and renews the shims.
/// Returns how many toolkits had to keep their old one.
pub fn refresh_programs(context: &Context) -> Result<usize> {
    let (launcher, downloader) = (shims::launcher(&context.env)?, Downloader::none(context)?);
    // The prefix's copy ends in a line of its own.
    let is_current = |bytes: Vec<u8>| {
        bytes.strip_prefix(&*launcher).is_some_and(|rest| rest.starts_with(b"\ncudaup"))
    };
    let refresh = |toolkit: &Toolkit| {
        if files::read_bytes(&toolkit.program("nvcc"))?.is_none_or(is_current) {
            return Ok(());
        }
        Edit::begin(context, &downloader, toolkit)?.apply(
            &mut toolkit.managed_receipt()?,
            &InstallSpec::default(),
            None,
        )
    };
    let mut kept = 0;
    for toolkit in context.home.installed()?.iter().filter(|it| it.kind == Kind::Managed) {
        if let Err(error) = refresh(toolkit) {
            info!("CUDA {} keeps the earlier cudaup's launcher: {error}", toolkit.name());
            kept += 1;
        }
    }
    shims::refresh(&context.env, &context.home)?;
    tidy(&context.home);
    Ok(kept)
}
