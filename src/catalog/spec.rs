//! What an install is asked for, by a command line, a pin and a lock; and the machine that it is for.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow};

use super::LocalFile;
use crate::host::Machine;
use crate::model::{Checksum, ComponentSpec, Hint, Platform, Profile, Source, Version};
use crate::project::lockfile::Locked;
use crate::project::{Lockfile, Pin, Project};
use crate::toolkit::{Receipt, Variant};

#[derive(Clone, Debug, Default)]
pub struct InstallSpec {
    /// With none, a new toolkit gets the default profile and an installed one keeps what it has.
    pub profile: Option<Profile>,
    pub components: Vec<ComponentSpec>,
    /// Forces one source for the toolkit. Add-ons come from there if it has them.
    pub source: Option<Source>,
    /// The oldest architecture that the pin names.
    pub oldest_gpu: Option<u32>,
    /// Narrows the choice to these artifacts, all of which must be in the catalogue.
    pub lock: Option<Locked>,
    pub local_files: Vec<LocalFile>,
    /// Artifacts that have turned out not to be obtainable.
    pub excluded: BTreeSet<Checksum>,
}

/// What the plan has to know of the machine on which the toolkit will be used.
#[derive(Clone, Copy, Debug, Default)]
pub struct Target {
    pub oldest_gpu: Option<u32>,
    /// Whether it needs the `gcc` add-on for this release.
    pub lacks_gcc: bool,
}

impl Target {
    /// This machine, which is asked only what matters to `spec`.
    pub fn here(
        machine: &Machine,
        release: &Version,
        platform: &Platform,
        spec: &InstallSpec,
    ) -> Self {
        if *platform != Platform::host() {
            return Self::default();
        }
        let has_addons = spec.components.iter().any(|it| it.component.is_addon());
        Self {
            oldest_gpu: if has_addons { machine.driver().oldest_architecture() } else { None },
            lacks_gcc: !platform.is_windows() && !machine.has_gcc_for(release),
        }
    }
}

impl InstallSpec {
    pub fn of_pin(pin: &Pin, platform: &Platform) -> Self {
        let components = pin.components_on(platform).cloned().collect();
        Self { profile: pin.profile, components, oldest_gpu: pin.oldest_gpu(), ..Self::default() }
    }

    /// What a project asks for, and `further` besides. A toolkit that `stands_alone` outside the home
    /// serves no shim, so it may have less than the pin's profile.
    pub fn of_project(
        project: &Project,
        lockfile: Option<&Lockfile>,
        platform: &Platform,
        further: Self,
        stands_alone: bool,
    ) -> Result<Self> {
        let mut spec = Self::of_pin(&project.pin, platform);
        if let Some(lockfile) = lockfile {
            if further.profile.is_some()
                || further.source.is_some()
                || !further.components.is_empty()
            {
                return Err(anyhow!("cuda.lock decides what this project installs")
                    .hint("change .cuda-version, then run `cudaup lock`"));
            }
            spec.profile.get_or_insert_default();
            return Ok(Self { lock: Some(lockfile.on(platform)?.clone()), ..spec });
        }
        if project.pin.variant() != Variant::Plain
            && let Some(versioned) = further.components.iter().find(|it| it.version.is_some())
        {
            return Err(anyhow!("the pin fixes this project's add-on versions")
                .hint(format!("put {versioned} in {}", project.pin_file().display())));
        }
        spec.components.extend(further.components);
        spec.profile = match (spec.profile, further.profile) {
            (Some(pinned), Some(chosen)) if !stands_alone => Some(larger(pinned, chosen)?),
            (pinned, chosen) => chosen.or(pinned),
        };
        Ok(Self { source: further.source, ..spec })
    }

    pub fn is_met_by(&self, receipt: &Receipt) -> bool {
        self.profile.is_none_or(|profile| receipt.has_profile(profile))
            && self.components.iter().all(|spec| receipt.satisfies(spec))
            && self.source.is_none_or(|source| receipt.source == Some(source))
            && self.local_files.iter().all(|file| file.is_in(receipt))
    }

    pub fn names(&self, family: &str) -> bool {
        self.components.iter().any(|spec| spec.component.family() == family)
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
