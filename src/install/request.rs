//! Turns what a command line, a pin and a lock ask for into a job.

use std::path::PathBuf;

use anyhow::{Result, anyhow};

use super::{Installer, Job, LocalFile};
use crate::catalog::{Available, InstallSpec};
use crate::model::{Checksum, ComponentSpec, Hint, Platform, Profile, Request};
use crate::project::{Lockfile, Project};

impl Installer<'_> {
    /// For the plain toolkit of the newest known match.
    pub fn job_for_request(
        &self,
        request: &Request,
        platform: &Platform,
        wanted: InstallSpec,
    ) -> Result<Job> {
        Ok(Job::new(self.available(request, platform, wanted.source)?, None, wanted))
    }

    /// For an installer whose checksum the user gives, so that no manifest need know its release.
    pub fn job_for_vouched_file(
        &self,
        request: &Request,
        platform: &Platform,
        wanted: InstallSpec,
    ) -> Result<Job> {
        match request {
            Request::Release(release) if release.is_exact() => {
                let known = self.catalog.manifest(release)?.artifacts.remove(platform);
                let available =
                    Available::new(release.clone(), platform.clone(), known.unwrap_or_default());
                Ok(Job::new(available, None, wanted))
            }
            _ => Err(anyhow!("`{request}` does not say which release the file is")
                .hint("with --sha256, name the exact release, such as 8.0.27")),
        }
    }

    /// For what the pin asks, and `further` besides. A toolkit that `stands_alone` outside the home
    /// serves no shim, so it may have less than the pin's profile.
    pub fn job_for_project(
        &self,
        project: &Project,
        lockfile: Option<&Lockfile>,
        platform: &Platform,
        further: InstallSpec,
        stands_alone: bool,
    ) -> Result<Job> {
        let pin = &project.pin;
        let mut wanted = InstallSpec {
            profile: pin.profile,
            components: pin.components_on(platform).cloned().collect(),
            source: further.source,
            oldest_gpu: pin.oldest_gpu(),
        };
        if let Some(lockfile) = lockfile {
            if further.profile.is_some()
                || further.source.is_some()
                || !further.components.is_empty()
            {
                return Err(anyhow!("cuda.lock decides what this project installs")
                    .hint("change .cuda-version, then run `cudaup lock`"));
            }
            let release = Request::Release(lockfile.release.clone());
            let mut job = self.job_for_request(&release, platform, wanted)?;
            self.hold_to_lock(&mut job, lockfile.on(platform)?)?;
            return Ok(job);
        }
        let with_version = further.components.iter().find(|spec| spec.version.is_some());
        if let Some(spec) = with_version.filter(|_| pin.variant().is_some()) {
            return Err(anyhow!("the pin fixes this project's add-on versions")
                .hint(format!("put {spec} in {}", project.pin_file().display())));
        }
        wanted.components.extend(further.components);
        wanted.profile = match (pin.profile, further.profile) {
            (Some(pinned), Some(chosen)) if !stands_alone => Some(larger(pinned, chosen)?),
            (pinned, chosen) => chosen.or(pinned),
        };
        let mut job = self.job_for_request(&pin.request, platform, wanted)?;
        job.variant = pin.variant();
        Ok(job)
    }

    /// The project's lock, made to agree with its pin. A `dry_run` leaves the file as it is.
    pub fn renewed_lockfile(&self, project: &Project, dry_run: bool) -> Result<Option<Lockfile>> {
        let stale = match project.lockfile()? {
            Some(lockfile) if !lockfile.agrees_with(&project.pin) => lockfile,
            current => return Ok(current),
        };
        let lockfile = self.lockfile(&project.pin, Some(&stale), None, None)?;
        if !dry_run {
            lockfile.save(&project.lock_file())?;
            self.notice(format!("updated {} to agree with the pin", project.lock_file().display()));
        }
        Ok(Some(lockfile))
    }

    /// Takes `files` in place of downloads. `expected_sha256` is the checksum of the first, which then need
    /// be in no manifest, and stands for `addon` or, with none, for the whole release.
    pub fn give_files(
        &self,
        job: &mut Job,
        files: &[PathBuf],
        mut expected_sha256: Option<&Checksum>,
        addon: Option<&ComponentSpec>,
    ) -> Result<()> {
        self.load_addons(job)?;
        // Giving one narrows the available, in which the others have to be found.
        let identify = |file: &PathBuf| {
            LocalFile::identify(file, expected_sha256.take(), &job.available, addon)
        };
        let given: Vec<LocalFile> = files.iter().map(identify).collect::<Result<_>>()?;
        given.into_iter().try_for_each(|given| job.give(given))
    }
}

fn larger(pinned: Profile, chosen: Profile) -> Result<Profile> {
    if chosen.covers(pinned) {
        Ok(chosen)
    } else if pinned.covers(chosen) {
        Ok(pinned)
    } else {
        Err(anyhow!("the pin asks for the {pinned} profile, and {chosen} does not include that")
            .hint(
                "use `--profile default`, which has both, or name a release to leave the pin out",
            ))
    }
}
