//! Frees what no toolkit uses, and clears away what a killed process left behind.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use crate::fetch::is_partial_file;
use crate::home::lock::{self, Access, Lock};
use crate::home::{Home, Settings, programs};
use crate::prefix::Prefix;
use crate::project::Project;
use crate::store::{self, is_checksum};
use crate::toolkit::{Kind, Receipt, Toolkit, ToolkitId};
use crate::{files, resources};

/// A file in `staging` named `<checksum>.release` asks that an artifact leave the store if nothing uses it.
const TO_FREE: &str = ".release";

/// Frees the store entries and unfinished downloads that no toolkit uses. Returns each with its size.
pub fn unused(home: &Home, is_dry_run: bool) -> Result<Vec<(PathBuf, u64)>> {
    if !home.exists() {
        return Ok(Vec::new());
    }
    let store = if is_dry_run { None } else { Some(Lock::store(home, Access::Exclusive)?) };
    let (used, mut unused) = (used_artifacts(home)?, Vec::new());
    for (_, entry) in
        files::entries(&home.store())?.into_iter().filter(|(name, _)| !used.contains(name))
    {
        let ours = store::files_of(&entry)?;
        if !ours.is_empty() {
            unused.push((
                entry,
                ours.iter().filter_map(|file| Some(file.metadata().ok()?.len())).sum(),
            ));
        }
    }
    for (name, path) in files::entries(&home.downloads())? {
        if is_checksum(&name) && is_partial_file(&path) {
            unused.push((path.clone(), files::size_on_disk(&path)?));
        }
    }
    if let Some(store) = &store {
        for (path, _) in &unused {
            if path.is_dir() { store::remove_entry(path)? } else { files::remove_file(path)? }
        }
        sweep(home, store)?;
        crate::environment::outputs::forget(home, |tree| !tree.exists())?;
    }
    Ok(unused)
}

/// Each of the user's toolkits, with the pins (or the default) that ask for it.
pub fn wanted_by(home: &Home, settings: &Settings) -> Result<Vec<(Toolkit, Vec<String>)>> {
    let default = settings.default_toolkit().and_then(|request| home.find_plain(&request).ok()?);
    let mut wanted = vec![(default, "the default".to_owned())];
    let built = crate::environment::outputs::records(home)
        .into_iter()
        .filter_map(|it| Project::find(home, &it.root).ok()?);
    for folder in
        built.map(|it| it.folder).chain(Project::registered(home)?).collect::<BTreeSet<_>>()
    {
        // Until `install` has run, a lock that an edit has made stale still stands for its toolkit.
        let toolkit = || {
            let project = Project::open(home, &folder).ok()?;
            let (request, variant) = project.wants(home, project.lockfile().ok()?.as_ref()).ok()?;
            home.find(&request, &variant).ok()?
        };
        wanted.push((toolkit(), folder.display().to_string()));
    }
    let with_users = |toolkit: Toolkit| {
        let users = wanted.iter().filter(|(wanted, _)| wanted.as_ref() == Some(&toolkit));
        let users = users.map(|(_, user)| user.clone()).collect();
        (toolkit, users)
    };
    Ok(home
        .installed()?
        .into_iter()
        .filter(|it| it.kind == Kind::Managed)
        .map(with_users)
        .collect())
}

/// Has the next sweep free the artifacts of `receipt` that are unused by then. It is noted before
/// the removal, so that a kill in between loses no space.
pub(super) fn free_when_unused(home: &Home, receipt: &Receipt) {
    let note = |checksum| {
        fs_err::File::create(home.staging().join(format!("{checksum}{TO_FREE}"))).is_ok()
    };
    // A full disk is the likeliest reason for a removal, so it must not prevent one.
    if !receipt.picks.iter().all(|pick| note(&pick.artifact.checksum)) {
        log::info!("run `cudaup prune` afterwards to free the space");
    }
}

/// Does nothing while another process is at work, since the last one out tidies. A failure is no
/// reason to fail the command: the next one tries again.
pub fn tidy(home: &Home) {
    if home.exists()
        && let Ok(Some(store)) = Lock::try_acquire(home, lock::STORE)
        && let Err(error) = sweep(home, &store)
    {
        log::debug!("cannot tidy the home: {error:#}");
    }
}

/// `_store` is the store's lock, held exclusively.
pub fn sweep(home: &Home, _store: &Lock) -> Result<()> {
    for (name, path) in files::entries(&home.locks())? {
        if name.ends_with(lock::INNER) && Lock::is_lock_file(&name, &path)
            || Lock::is_note(&name, &path)
        {
            files::remove_file(&path)?;
        }
    }
    for (name, partial) in files::entries(&home.downloads())? {
        if is_checksum(&name) && home.store().join(name).exists() && is_partial_file(&partial) {
            files::remove_file(&partial)?;
        }
    }
    let staged = files::entries(&home.staging())?;
    let to_free: Vec<&str> =
        staged.iter().filter_map(|(name, _)| name.strip_suffix(TO_FREE)).collect();
    if !to_free.is_empty() {
        let used = used_artifacts(home)?;
        let unused = to_free.into_iter().filter(|name| is_checksum(name) && !used.contains(*name));
        resources::try_map(resources::cores(), unused, |name| {
            store::remove_entry(&home.store().join(name))
        })?;
    }
    clear_staging(home)?;
    for (name, root) in files::entries(&home.toolkits())? {
        let prefix = Prefix::at(&root);
        if ToolkitId::is_folder_name(&name) && !root.is_symlink() && prefix.is_unfinished()? {
            prefix.recover()?;
        }
    }
    Ok(())
}

fn clear_staging(home: &Home) -> Result<()> {
    let _staging = home.lock_staged_files()?;
    for (name, path) in files::entries(&home.staging())? {
        let is_note =
            name.strip_suffix(TO_FREE).is_some_and(is_checksum) && files::is_empty_file(&path);
        if is_checksum(&name) {
            store::remove_entry(&path)?;
            files::remove_if_empty(&path);
        } else if ToolkitId::is_folder_name(&name) {
            Prefix::at(&path).discard_staged()?;
        } else if is_note
            || files::is_temporary(&name)
            || (name == "shim" && programs::is_cudaups(&path))
        {
            // On Windows a replaced shim may still be running.
            let _ = std::fs::remove_file(&path);
        }
    }
    Ok(())
}

/// Of every platform's toolkits, since machines of several may share one home. One with a damaged
/// receipt can only be removed, and does not need the store for that.
fn used_artifacts(home: &Home) -> Result<BTreeSet<String>> {
    let prefixes = files::entries(&home.toolkits())?;
    let receipts = prefixes.iter().filter_map(|(_, prefix)| Receipt::load(prefix).ok()?);
    Ok(receipts
        .flat_map(|receipt| receipt.picks)
        .map(|pick| pick.artifact.checksum.to_string())
        .collect())
}
