//! Fetches a newer cudaup, which then installs itself: only it knows the newer home format and
//! launcher, and if it cannot run on this machine nothing has changed.

use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};

use super::installation::Installation;
use super::release::{self, CHECKSUMS, Release};
use crate::env::Env;
use crate::env::variables::{self, RELEASES};
use crate::fetch::{Fetcher, Location, Unavailable};
use crate::files;
use crate::home::programs::CUDAUP;
use crate::home::settings::Setting;
use crate::home::{Home, Settings};
use crate::install::shims::PROGRAMS;
use crate::model::hint::find_cause;
use crate::model::{Checksum, Hint, Platform, Source, Version};
use crate::unpack::{self, Budget, Content};

/// Starts the name of a folder in the home with a release that is being installed. It is not in
/// `staging`, which the new cudaup sweeps, nor in /tmp, where programs may be forbidden to run.
pub(super) const SCRATCH: &str = ".cudaup-update-";
const ABANDONED_AFTER: Duration = Duration::from_hours(1);

/// The newest release on offer.
pub struct Update {
    root: PathBuf,
    location: Location,
    fetcher: Fetcher,
    release: Release,
}

impl Update {
    /// For the cudaup in the home at `root`, which may be in a format that this one cannot read.
    pub fn look_up(env: &Env, root: &Path) -> Result<Self> {
        let of_home = |root: &Path| Settings::load(env, &Home::at(root)?);
        // A home that does not exist has only the variables for settings.
        let settings = of_home(root).or_else(|_| of_home(&root.join(SCRATCH)))?;
        let location = locate(env, root, &settings)?;
        let fetcher = Fetcher::new(env, &settings, false)?;
        let checksums = download(&fetcher, location.join(CHECKSUMS))?;
        let platform = Platform::host();
        let release = release::newest(&String::from_utf8_lossy(&checksums), &platform)
            .with_context(|| format!("{} lists no cudaup for {platform}", location.join(CHECKSUMS)))
            .hint(format!("check that {RELEASES} names a folder of cudaup's releases"))?;
        Ok(Self { root: root.to_owned(), location, fetcher, release })
    }

    pub fn version(&self) -> &Version {
        &self.release.version
    }

    pub fn apply(&self) -> Result<()> {
        let name = release::archive_name(self.version(), &Platform::host());
        let archive = download(&self.fetcher, self.location.join(&name))?;
        if Checksum::sha256_of(&archive) != self.release.checksum {
            return Err(anyhow!("{name} does not match its checksum; nothing was changed")
                .hint("try again; if that fails too, tell whoever keeps the release location"));
        }
        self.remove_abandoned_scratch()?;
        let scratch = tempfile::Builder::new().prefix(SCRATCH).tempdir_in(&self.root)?;
        let unusable = || format!("cannot use {name}; nothing was changed");
        let report = "tell whoever keeps the release location";
        unpack_programs(&archive, scratch.path()).with_context(unusable).hint(report)?;
        let new = || Command::new(scratch.path().join(Platform::host().program(CUDAUP)));
        let trial = new().arg("--version").stdout(Stdio::null()).status();
        if !trial.is_ok_and(|status| status.success()) {
            return Err(anyhow!("it does not run on this machine")
                .context(unusable())
                .hint(report));
        }
        let status = new()
            .args(["self", "install", "--as-update"])
            .env(variables::HOME, &self.root)
            // A location given for one update does not replace the recorded one.
            .env_remove(RELEASES)
            .status()?;
        ensure!(status.success(), "the update to {} did not finish", self.version());
        Ok(())
    }

    fn remove_abandoned_scratch(&self) -> Result<()> {
        for (name, path) in files::entries(&self.root)? {
            let age = || path.metadata().ok()?.modified().ok()?.elapsed().ok();
            if name.starts_with(SCRATCH) && age().is_some_and(|age| age > ABANDONED_AFTER) {
                files::remove_all(&path)?;
            }
        }
        Ok(())
    }
}

fn locate(env: &Env, root: &Path, settings: &Settings) -> Result<Location> {
    if let Some(location) = release::location_from_variable(env)? {
        return Ok(location);
    }
    let recorded = Installation::load(root)?
        .and_then(|record| record.releases)
        .context("this cudaup does not know where its releases are")
        .hint(format!(
            "set {RELEASES} to their address or folder; in a checkout, run the install script again"
        ))?;
    let location = release::location(&recorded)?;
    if let (Location::Url(url), Some(mirror)) = (&location, settings.text(Setting::Mirror))
        && !matches!(mirror.parse()?, Location::Url(mirror) if mirror.host() == url.host())
    {
        return Err(anyhow!("a mirror is set, so {location} is not contacted")
            .hint(format!("set {RELEASES} to that address, or to a copy of it")));
    }
    Ok(location)
}

fn download(fetcher: &Fetcher, location: Location) -> Result<Vec<u8>> {
    fetcher.document_at(Source::File, location).map_err(|error| {
        // The usual next steps are about toolkit mirrors.
        match find_cause::<Unavailable>(&error) {
            Some(reason) => anyhow!("{reason}").hint(format!(
                "check the network and {RELEASES}, which can be https://USER:PASSWORD@HOST/PATH"
            )),
            None => error,
        }
    })
}

fn unpack_programs(archive: &[u8], folder: &Path) -> Result<()> {
    let budget = Budget { packed_size: Some(archive.len() as u64), thread_memory: 0 };
    let listing = unpack::unpack(Cursor::new(archive), folder, budget)?;
    for name in PROGRAMS.map(|name| Platform::host().program(name)) {
        let blob = listing.entries.iter().find_map(|entry| match entry.content {
            Content::File(blob) if entry.path.file_name() == name => Some(blob),
            _ => None,
        });
        let blob = blob.with_context(|| format!("it has no {name}"))?;
        files::rename(&blob.path(folder), &folder.join(name))?;
    }
    Ok(())
}
