//! What keeps a machine's driver and GPUs from running all that a release builds.

use super::finding::described;
use crate::host::gpu::Driver;
use crate::model::compatibility::{Series, releases_for_architecture};
use crate::model::{Platform, Version, VersionRange};

pub(super) enum Incompatibility {
    /// The driver runs machine code from the release, but cannot compile its PTX.
    Ptx {
        needs: Version,
    },
    Gpu {
        name: String,
        architecture: u32,
        cuda: VersionRange,
    },
    Driver {
        needs: Version,
    },
}

impl Incompatibility {
    pub fn in_words(&self, driver: &Driver, release: &Version) -> String {
        let series = release.series();
        match self {
            Self::Driver { needs } => {
                format!(
                    "{driver} cannot run what CUDA {series} builds, which needs driver {needs} or later"
                )
            }
            Self::Ptx { needs } => format!(
                "{driver} runs what CUDA {series} builds only if it has code for the GPU itself (-arch=native); PTX needs driver {needs} or later"
            ),
            Self::Gpu { name, architecture, cuda } => {
                format!(
                    "CUDA {series} does not compile for {name} (sm_{architecture}), which needs {}",
                    described(cuda)
                )
            }
        }
    }

    /// The graver, the heavier.
    pub fn weight(&self) -> u8 {
        match self {
            Self::Ptx { .. } => 0,
            // The driver compiles an older release's PTX for a newer GPU, but never the reverse.
            Self::Gpu { cuda: VersionRange { until: None, .. }, .. } => 1,
            Self::Gpu { .. } | Self::Driver { .. } => 2,
        }
    }
}

/// The gravest one. A machine with no driver has none, since it builds for other machines.
pub(super) fn incompatibility(driver: &Driver, release: &Version) -> Option<Incompatibility> {
    let Driver::Working { version, gpus, .. } = driver else { return None };
    let (series, platform) = (Series::of(release), Platform::host());
    let is_driver_older = driver.newest_release().is_some_and(|newest| newest < release.series());
    let floor = series.oldest_driver(&platform);
    let is_below_floor = match (version, driver.newest_release()) {
        (Some(version), _) => version < floor,
        (None, newest) => newest.is_some_and(|it| it.major() < release.major().max(11)),
    };
    if is_driver_older && is_below_floor {
        return Some(Incompatibility::Driver { needs: floor.clone() });
    }
    let of_gpus = gpus.iter().filter_map(|gpu| {
        let cuda =
            releases_for_architecture(gpu.architecture).filter(|cuda| !cuda.contains(release))?;
        Some(Incompatibility::Gpu {
            name: gpu.name.clone(),
            architecture: gpu.architecture,
            cuda: cuda.clone(),
        })
    });
    let ptx = is_driver_older
        .then(|| Incompatibility::Ptx { needs: series.own_driver(&platform).clone() });
    of_gpus.chain(ptx).max_by_key(Incompatibility::weight)
}
