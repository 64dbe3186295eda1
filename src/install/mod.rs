//! Carries plans out, and reports progress as events.

mod apply;
mod contents;
mod decoders;
mod download;
mod fallback;
mod host_fit;
mod job;
mod local_file;
pub mod lockfile;
pub mod mirror;
mod obtain;
pub mod prune;
pub mod remove;
mod request;
pub mod shims;
pub mod tidy;
mod toolkit;
pub mod verify;

use std::sync::Arc;

use anyhow::Result;

pub use self::job::Job;
pub use self::local_file::LocalFile;
pub use self::prune::{Prunable, Pruning};
pub use self::remove::managed_receipt;
pub use self::toolkit::Outcome;
use crate::catalog::{Available, Catalog, indexes};
use crate::fetch::{Fetcher, Progress};
use crate::home::lock::{Access, Lock};
use crate::home::{Home, Settings};
use crate::model::{Platform, Request, Source};

pub enum Event<'a> {
    /// Before anything is downloaded. `bytes` leaves out artifacts of unknown size.
    Fetching {
        what: &'a str,
        artifacts: usize,
        bytes: u64,
        of_unknown_size: usize,
        progress: &'a Arc<Progress>,
    },
    Fetched,
    /// Another process holds a lock on this.
    Waiting(&'a str),
    /// Something the user would not expect, and may want to act on.
    Notice(String),
}

pub struct Installer<'a> {
    pub home: &'a Home,
    catalog: Catalog,
    fetcher: Fetcher,
    report: &'a (dyn Fn(Event) + Sync),
    /// Whether what it learns on the way is kept out of the home.
    pub is_dry_run: bool,
}

impl<'a> Installer<'a> {
    pub fn new(
        home: &'a Home,
        settings: &Settings,
        offline: bool,
        report: &'a (dyn Fn(Event) + Sync),
    ) -> Result<Self> {
        Ok(Self {
            home,
            catalog: Catalog::of(home),
            fetcher: Fetcher::new(settings, offline)?,
            report,
            is_dry_run: false,
        })
    }

    pub fn fetcher(&self) -> &Fetcher {
        &self.fetcher
    }

    /// The newest known match. An exact release that no manifest knows is looked up at NVIDIA.
    pub fn available(
        &self,
        request: &Request,
        platform: &Platform,
        source: Option<Source>,
    ) -> Result<Available> {
        if let Request::Release(release) = request
            && release.is_exact()
            && *platform == Platform::host()
            && !self.catalog.releases()?.contains(release)
            && let Some(from_a_file) = self.home.find(request, None)?
        {
            return Ok(self.job_for(&from_a_file, Vec::new())?.available);
        }
        if let Some(index) = indexes::if_unknown(&self.catalog, &self.fetcher, request)? {
            if self.is_dry_run {
                self.catalog.add_for_now(index);
            } else {
                index.keep(self.home)?;
            }
        }
        self.catalog.resolve(request, platform, source)
    }

    fn lock(&self, name: &str, what: &str, access: Access) -> Result<Lock> {
        Lock::acquire(self.home, name, access, || (self.report)(Event::Waiting(what)))
    }

    /// Shared by all who change a toolkit; exclusive for deleting from the store.
    pub fn lock_store(&self, access: Access) -> Result<Lock> {
        Lock::store(self.home, access, || (self.report)(Event::Waiting("the store")))
    }

    pub fn notice(&self, text: String) {
        (self.report)(Event::Notice(text));
    }
}

fn inner_lock(name: &str) -> String {
    format!("{name}{}", crate::home::lock::INNER)
}
