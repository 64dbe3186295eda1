//! Makes a prefix match a receipt. Installing, adding, removing and repairing all end here.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Installer, LocalFile, inner_lock, shims};
use crate::home::Receipt;
use crate::home::lock::{Access, Lock};
use crate::model::InnerPath;
use crate::prefix::{self, Prefix, Sharing};
use crate::store::CheckDepth;

impl Installer<'_> {
    /// Fetches what `receipt` lacks and makes the prefix match it. With `damaged`, the store is read
    /// in full and those paths are renewed.
    pub fn apply(
        &self,
        root: &Path,
        receipt: &mut Receipt,
        given: &[LocalFile],
        damaged: Option<&[InnerPath]>,
    ) -> Result<()> {
        let depth = if damaged.is_some() { CheckDepth::Full } else { CheckDepth::Quick };
        let artifacts: Vec<_> = receipt.picks.iter().map(|pick| pick.artifact.clone()).collect();
        let stored = self.obtain(&format!("CUDA {}", receipt.release), &artifacts, given, depth)?;
        let launcher = shims::launcher()?;
        let prefix = Prefix::at(root);
        prefix.recover()?;
        let compose = |receipt: &mut Receipt| {
            let of_picks: Vec<_> =
                receipt.picks.iter().map(|pick| &stored[&pick.artifact.checksum]).collect();
            prefix::compose(receipt, &of_picks, &launcher)
        };
        let (damaged, staged) = (damaged.unwrap_or_default(), self.staging_for(root)?);
        let sharing =
            if root.starts_with(self.home.toolkits()) { Sharing::WithStore } else { Sharing::None };
        let commit =
            |receipt: &mut Receipt, tree| prefix.commit(receipt, tree, damaged, &staged, sharing);
        // Whatever is wrong with the new files comes out here, before an old one goes.
        let tree = compose(receipt)?;

        // Two builds of an add-on share file names. Taking the old one out first leaves no moment with a mixture.
        let installed = Receipt::load(root)?.map(|installed| installed.picks).unwrap_or_default();
        let is_replaced = |component: &_| {
            installed.iter().any(|pick| {
                pick.components.contains(component) && !artifacts.contains(&pick.artifact)
            })
        };
        let mut without = receipt.clone();
        without.remove(|component| component.is_addon() && is_replaced(component));
        if without.picks != receipt.picks {
            let tree = compose(&mut without)?;
            commit(&mut without, tree)?;
        }
        commit(receipt, tree)
    }

    pub fn lock_prefix(&self, root: &Path) -> Result<Lock> {
        self.lock(&inner_lock(&folder_name(root)?), "this toolkit", Access::Exclusive)
    }

    /// A rename works only within one file system.
    fn staging_for(&self, root: &Path) -> Result<PathBuf> {
        Ok(if root.starts_with(self.home.toolkits()) {
            self.home.staging().join(folder_name(root)?)
        } else {
            root.with_added_extension("cudaup-partial")
        })
    }
}

fn folder_name(root: &Path) -> Result<String> {
    Ok(root
        .file_name()
        .with_context(|| format!("{} cannot hold a toolkit", root.display()))?
        .to_string_lossy()
        .into_owned())
}
