//! The driver and the GPUs.

mod probe;

use std::fmt;

use crate::files;
use crate::model::compatibility::Series;
use crate::model::{Platform, Version};

pub const HOW_TO_GET_A_DRIVER: &str = "No toolkit supplies the driver. Install or load NVIDIA's, until `nvidia-smi` works; \
    start a container with `--gpus all`; under WSL2, install it in Windows only.";

#[derive(Clone, Debug)]
pub struct Gpu {
    pub name: String,
    /// 86 for compute capability 8.6.
    pub architecture: u32,
}

#[derive(Clone, Debug)]
pub enum Driver {
    Absent,
    /// Its libraries and its loaded kernel module are different versions.
    Mismatched,
    Working {
        version: Option<Version>,
        /// The newest series that it says it supports.
        cuda: Option<Version>,
        gpus: Vec<Gpu>,
    },
}

impl Driver {
    pub fn detect() -> Self {
        let from_kernel = || {
            Some(Self::Working { version: Some(kernel_driver()?), cuda: None, gpus: Vec::new() })
        };
        probe::nvml()
            .or_else(probe::libcuda)
            .or_else(probe::nvidia_smi)
            .or_else(from_kernel)
            .unwrap_or(Self::Absent)
    }

    pub fn gpus(&self) -> &[Gpu] {
        if let Self::Working { gpus, .. } = self { gpus } else { &[] }
    }

    /// The newest series whose programs it runs in full, PTX included.
    pub fn newest_release(&self) -> Option<Version> {
        let Self::Working { version, cuda, .. } = self else { return None };
        cuda.clone().or_else(|| {
            let (version, platform) = (version.as_ref()?, Platform::host());
            let series =
                Series::all().iter().rfind(|series| series.own_driver(&platform) <= version);
            series.map(|series| series.cuda.clone())
        })
    }
}

impl fmt::Display for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absent => f.write_str("no driver"),
            Self::Mismatched => f.write_str("a half upgraded driver"),
            Self::Working { version: Some(version), .. } => write!(f, "driver {version}"),
            Self::Working { .. } => f.write_str("the driver"),
        }
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (sm_{})", self.name, self.architecture)
    }
}

pub fn oldest_architecture() -> Option<u32> {
    Driver::detect().gpus().iter().map(|gpu| gpu.architecture).min()
}

/// The version of the loaded Linux driver. Cheap enough for a shim.
pub fn kernel_driver() -> Option<Version> {
    ["/sys/module/nvidia/version", "/proc/driver/nvidia/version"].iter().find_map(|path| {
        let text = files::read_text(path.as_ref()).ok()??;
        let mut words = text.lines().next()?.split_whitespace();
        words.find_map(|word| word.parse().ok().filter(|_| word.contains('.')))
    })
}
