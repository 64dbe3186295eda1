//! The guard under which a toolkit is changed. Installing, adding, removing and repairing all end in it.

use std::path::PathBuf;

use anyhow::{Context as _, Result, anyhow};

use super::{shims, tidy};
use crate::catalog::InstallSpec;
use crate::context::Context;
use crate::download::Downloader;
use crate::fetch::Download;
use crate::home::lock::{self, Access, Lock};
use crate::model::text::listed;
use crate::model::{Hint, InnerPath};
use crate::prefix::{self, Prefix, Sharing, Tree};
use crate::store::{self, CheckDepth};
use crate::toolkit::{Kind, Receipt, Toolkit};

/// Holds the store's lock and the toolkit's, and tidies the home when it lets them go.
pub(super) struct Edit<'a> {
    context: &'a Context,
    downloader: &'a Downloader<'a>,
    toolkit: &'a Toolkit,
    /// Where a new prefix is built. A rename works only within one file system.
    staged: PathBuf,
    /// The toolkit's, and the store's.
    locks: Option<(Lock, Lock)>,
}

impl<'a> Edit<'a> {
    pub fn begin(
        context: &'a Context,
        downloader: &'a Downloader,
        toolkit: &'a Toolkit,
    ) -> Result<Self> {
        let (home, root) = (&context.home, &toolkit.prefix);
        let name = root
            .file_name()
            .with_context(|| format!("{} cannot hold a toolkit", root.display()))?;
        let staged = match toolkit.kind {
            Kind::Managed => home.staging().join(name),
            Kind::Standalone => root.with_added_extension("cudaup-partial"),
            Kind::Shared | Kind::Linked(_) => {
                toolkit.managed_receipt()?;
                return Err(anyhow!(
                    "CUDA {} is in the shared home, which is read-only",
                    toolkit.name()
                )
                .hint("ask whoever keeps that home"));
            }
        };
        let store = Lock::store(home, Access::Shared)?;
        let own = Lock::acquire(
            home,
            &format!("{}{}", name.display(), lock::INNER),
            Access::Exclusive,
            "this toolkit",
        )?;
        Ok(Self { context, downloader, toolkit, staged, locks: Some((own, store)) })
    }

    /// Fetches what `receipt` lacks and makes the prefix match it. With `damaged`, the store is read
    /// in full and those paths are renewed.
    pub fn apply(
        &self,
        receipt: &mut Receipt,
        spec: &InstallSpec,
        damaged: Option<&[InnerPath]>,
    ) -> Result<()> {
        let (root, (_, store)) =
            (&self.toolkit.prefix, self.locks.as_ref().expect("held until the drop"));
        let artifacts: Vec<_> = receipt.picks.iter().map(|pick| pick.artifact.clone()).collect();
        let downloads = artifacts.iter().map(|artifact| {
            let local =
                spec.local_files.iter().find(|local| local.artifact.checksum == artifact.checksum);
            Download { artifact, given: local.map(|local| local.file.as_path()) }
        });
        let depth = if damaged.is_some() { CheckDepth::Full } else { CheckDepth::Quick };
        let stored = store::obtain(
            self.downloader,
            store,
            &format!("CUDA {}", receipt.release),
            downloads.collect(),
            depth,
        )?;

        let (prefix, launcher) = (Prefix::at(root), shims::launcher(&self.context.env)?);
        prefix.recover()?;
        let compose = |receipt: &mut Receipt| {
            let of_picks: Vec<_> =
                receipt.picks.iter().map(|pick| &stored[&pick.artifact.checksum]).collect();
            let mut tree = prefix::compose(receipt, &of_picks, &launcher)?;
            self.borrow_for(&mut tree);
            anyhow::Ok(tree)
        };
        let sharing =
            if self.toolkit.kind == Kind::Managed { Sharing::WithStore } else { Sharing::None };
        let commit = |receipt: &mut Receipt, tree| {
            prefix.commit(receipt, tree, damaged.unwrap_or_default(), &self.staged, sharing)
        };
        // Whatever is wrong with the new files comes out here, before an old one goes.
        let tree = compose(receipt)?;
        if spec.lock.is_none() {
            drop_hollow(receipt, &tree, spec)?;
        }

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

    /// Another user's files cannot be hard linked, and copies would fill a quota.
    fn borrow_for(&self, tree: &mut Tree) {
        let (home, series) = (&self.context.home, self.toolkit.release().series());
        let shared = home.with_shared().skip(1).filter(|_| self.toolkit.kind == Kind::Managed);
        let toolkits = shared.flat_map(|it| it.installed().unwrap_or_default());
        for lender in toolkits.filter(|it| series.covers(it.release())) {
            if let Err(error) = Prefix::at(&lender.prefix).lend_to(tree, &home.staging()) {
                log::debug!("taking nothing from {}: {error:#}", lender.prefix.display());
            }
        }
    }
}

/// An installer's contents are known only once it is unpacked. What it lacks must not count as installed.
fn drop_hollow(receipt: &mut Receipt, tree: &Tree, spec: &InstallSpec) -> Result<()> {
    let hollow = prefix::families_without_files(tree, receipt);
    if let Some(named) = hollow.iter().find(|it| spec.names(it)) {
        return Err(anyhow!("the installer of CUDA {} has no files of {named}", receipt.release)
            .hint("leave that component out; if NVIDIA's own setup does install it, please report this"));
    }
    if spec.profile.is_some() && !hollow.is_empty() {
        log::info!("the installer has no files of {}", listed(&hollow));
    }
    for pick in &mut receipt.picks {
        pick.components.retain(|it| !hollow.contains(it.family()));
    }
    Ok(())
}

impl Drop for Edit<'_> {
    fn drop(&mut self) {
        self.locks = None;
        tidy(&self.context.home);
    }
}
