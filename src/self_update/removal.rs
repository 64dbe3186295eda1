//! Removes a home. It may be a folder with other things in it, so only what cudaup wrote goes.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::installation::Installation;
use super::update::SCRATCH;
use crate::catalog::{Catalog, nvidia_index};
use crate::env::Env;
use crate::fetch::is_partial_file;
use crate::files;
use crate::home::lock::{Access, Lock};
use crate::home::{Home, Settings};
use crate::install::{prune, shims};
use crate::prefix::Prefix;
use crate::project::registered_in;
use crate::store::{self, is_checksum};
use crate::toolkit::ToolkitId;
use crate::toolkit::inventory::link_in;
use crate::toolkit::receipt::RECORDS;

#[derive(Default)]
pub struct Remains {
    /// Profiles that could not be changed, each with the line to take out.
    pub lines: Vec<(PathBuf, String)>,
    /// What is still in the home.
    pub files: Vec<PathBuf>,
}

/// The program and the records go last, so that a run that was cut short can be repeated.
pub fn uninstall(env: &Env, home: &Home) -> Result<Remains> {
    let record = Installation::load(home.root())?;
    let store = Lock::store(home, Access::Exclusive)?;
    // A damaged toolkit stops the sweep only after `staging` is cleared, and is removed below.
    let _ = prune::sweep(home, &store);
    remove_data(home)?;
    unlink_pip_caches(env);
    unlink_aliases(home);

    let mut remains = Remains::default();
    for edit in record.iter().flat_map(|record| record.edits.iter().rev()) {
        if edit.undo().is_err() {
            remains.lines.push((edit.path.clone(), edit.line.clone()));
        }
    }
    for path in shims::written_by_refresh(home) {
        files::remove_file(&path)?;
    }
    if record.is_some() {
        #[cfg(windows)]
        crate::self_update::user_path::remove(&home.bin())?;
        for name in shims::PROGRAMS {
            let program = shims::in_bin(home, name);
            if !shims::is_another_program(&program) {
                remove_program(env, &program, home)?;
            }
        }
    }

    if Settings::is_as_written(&home.settings_file()) {
        files::remove_file(&home.settings_file())?;
    }
    for (name, path) in files::entries(home.root())? {
        if name.starts_with(SCRATCH) {
            files::remove_all(&path)?;
        }
    }
    // The lock is held to the end, so an install that waits for it starts a new home.
    files::remove_if_empty(&home.staging());
    files::remove_file(&Installation::path(home.root()))?;
    files::remove_file(&home.format_file())?;
    files::remove_files_where(&home.locks(), Lock::is_lock_file)?;
    drop(store);
    for folder in [&home.locks(), &home.bin(), &home.root().join("include"), home.root()] {
        files::remove_if_empty(folder);
    }
    remains.files = files::entries(home.root())?.into_iter().map(|(_, path)| path).collect();
    Ok(remains)
}

fn remove_data(home: &Home) -> Result<()> {
    crate::install::remove_default_link(home)?;
    // Of every platform. What lies behind a link was put there by somebody else.
    for (name, root) in files::entries(&home.toolkits())? {
        if ToolkitId::is_folder_name(&name) && !root.is_symlink() && root.join(RECORDS).is_dir() {
            Prefix::at(&root).remove()?;
        }
    }
    for (_, entry) in files::entries(&home.store())? {
        store::remove_entry(&entry)?;
    }
    files::remove_files_where(&home.downloads(), |name, path| {
        is_checksum(name) && is_partial_file(path)
    })?;
    files::remove_files_where(&home.links(), |name, path| link_in(name, path).is_some())?;
    files::remove_files_where(&home.projects(), |name, path| registered_in(name, path).is_some())?;
    for product in nvidia_index::products() {
        let mut learned = Catalog::of(home).learned(product)?;
        learned.retain(|(_, path)| path.starts_with(home.catalog()));
        files::remove_files_where(&home.catalog().join(product), |_, path| {
            learned.iter().any(|(_, it)| it == path)
        })?;
    }
    for folder in [home.toolkits(), home.store(), home.catalog()] {
        files::remove_if_empty(&folder);
    }
    crate::environment::outputs::forget(home, |_| true)?;
    for binding in crate::host::bindings::Binding::all(home) {
        // Python starts as usual with a binding that could not be removed.
        let _ = crate::environment::binding::unbind(home, &binding.environment);
    }
    home.clear_cache()
}

/// `cuda-env` gives each toolkit a folder in pip's cache, with links to the shared downloads.
/// What pip has put there since is pip's.
fn unlink_pip_caches(env: &Env) {
    let usual = directories::BaseDirs::new().map(|folders| folders.cache_dir().join("pip"));
    for cache in env.path("PIP_CACHE_DIR").into_iter().chain(usual) {
        let mut keyed = files::entries(&cache).unwrap_or_default();
        keyed.retain(|(name, _)| name.starts_with("cudaup-"));
        for (_, folder) in &keyed {
            let _ = files::remove_files_where(folder, |name, link| {
                name.starts_with("http")
                    && link.read_link().is_ok_and(|it| it == Path::new("..").join(name))
            });
        }
        if !keyed.is_empty() {
            for folder in [cache.join("http"), cache.join("http-v2"), cache] {
                files::remove_if_empty(&folder);
            }
        }
    }
}

/// The launcher reaches a prefix whose path nvcc cannot take through a link in the user's cache.
fn unlink_aliases(home: &Home) {
    let Some(folder) = crate::launch::alias::lasting_folder() else { return };
    let _ = files::remove_files_where(&folder, |_, link| {
        link.read_link().is_ok_and(|prefix| prefix.starts_with(home.root()))
    });
}

/// Windows cannot delete a running program, so there it is moved away and deleted once it has ended.
fn remove_program(env: &Env, path: &Path, home: &Home) -> Result<()> {
    if cfg!(windows) && files::is_same(path, env.program()) {
        return Ok(self_replace::self_delete_outside_path(dunce::canonicalize(home.root())?)?);
    }
    Ok(files::remove_file(path)?)
}
