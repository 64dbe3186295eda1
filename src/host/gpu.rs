//! The driver and the GPUs.

use std::ffi::{CStr, c_char, c_int, c_uint};
use std::fmt;
use std::mem::ManuallyDrop;
use std::path::Path;
use std::process::{Command, Stdio};

use libloading::Library;
use nvml_wrapper::Nvml;
use nvml_wrapper::error::NvmlError;

use crate::env::Env;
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
    pub(super) fn detect(env: &Env) -> Self {
        let from_kernel = || {
            Some(Self::Working { version: Some(kernel_driver()?), cuda: None, gpus: Vec::new() })
        };
        nvml(env)
            .or_else(libcuda)
            .or_else(|| nvidia_smi(env))
            .or_else(from_kernel)
            .unwrap_or(Self::Absent)
    }

    pub fn gpus(&self) -> &[Gpu] {
        if let Self::Working { gpus, .. } = self { gpus } else { &[] }
    }

    pub fn oldest_architecture(&self) -> Option<u32> {
        self.gpus().iter().map(|gpu| gpu.architecture).min()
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

/// The version of the loaded Linux driver. Cheap enough for a shim.
pub fn kernel_driver() -> Option<Version> {
    ["/sys/module/nvidia/version", "/proc/driver/nvidia/version"].iter().find_map(|path| {
        let text = files::read_text(path.as_ref()).ok()??;
        let mut words = text.lines().next()?.split_whitespace();
        words.find_map(|word| word.parse().ok().filter(|_| word.contains('.')))
    })
}

/// Where WSL2 mounts the libraries of the Windows driver.
const WSL_FOLDER: &str = "/usr/lib/wsl/lib";

fn nvml(env: &Env) -> Option<Driver> {
    let elsewhere = match env.get("ProgramFiles").filter(|_| cfg!(windows)) {
        Some(programs) => Path::new(&programs).join(r"NVIDIA Corporation\NVSMI\nvml.dll"),
        None => Path::new(WSL_FOLDER).join("libnvidia-ml.so.1"),
    };
    let nvml = match Nvml::init() {
        Err(NvmlError::LibloadingError(_)) => {
            Nvml::builder().lib_path(elsewhere.as_os_str()).init()
        }
        outcome => outcome,
    };
    let nvml = match nvml {
        Err(NvmlError::LibRmVersionMismatch) => return Some(Driver::Mismatched),
        outcome => outcome.ok()?,
    };
    let gpu = |index| {
        let device = nvml.device_by_index(index).ok()?;
        let capability = device.cuda_compute_capability().ok()?;
        Some(Gpu {
            name: device.name().ok()?,
            architecture: (capability.major * 10 + capability.minor).try_into().ok()?,
        })
    };
    let cuda = nvml.sys_cuda_driver_version().ok().and_then(|number| number.try_into().ok());
    Some(Driver::Working {
        version: nvml.sys_driver_version().ok().and_then(|version| version.parse().ok()),
        cuda: cuda.map(Version::numbered),
        gpus: (0..nvml.device_count().unwrap_or(0)).filter_map(gpu).collect(),
    })
}

/// Containers with only the `compute` capability have libcuda and no NVML. Every Windows driver brings NVML.
fn libcuda() -> Option<Driver> {
    const SUCCESS: c_int = 0;
    const SYSTEM_DRIVER_MISMATCH: c_int = 803;
    const CAPABILITY_MAJOR_AND_MINOR: [c_int; 2] = [75, 76];
    type Init = unsafe extern "C" fn(c_uint) -> c_int;
    type Get = unsafe extern "C" fn(*mut c_int) -> c_int;
    type Device = unsafe extern "C" fn(*mut c_int, c_int) -> c_int;
    type Attribute = unsafe extern "C" fn(*mut c_int, c_int, c_int) -> c_int;
    type Name = unsafe extern "C" fn(*mut c_char, c_int, c_int) -> c_int;

    if cfg!(windows) {
        return None;
    }
    // SAFETY: the signatures are those in cuda.h, and each pointer is to a local of the size that
    // the call writes. The library is never unloaded, since cuInit starts threads in it.
    unsafe {
        let library = ManuallyDrop::new(Library::new("libcuda.so.1").ok()?);
        match library.get::<Init>(b"cuInit").ok()?(0) {
            SUCCESS => {}
            SYSTEM_DRIVER_MISMATCH => return Some(Driver::Mismatched),
            _ => return None,
        }
        let mut number = 0;
        let has_number =
            library.get::<Get>(b"cuDriverGetVersion").ok()?(&raw mut number) == SUCCESS;
        let device_at = library.get::<Device>(b"cuDeviceGet").ok()?;
        let attribute = library.get::<Attribute>(b"cuDeviceGetAttribute").ok()?;
        let name_of = library.get::<Name>(b"cuDeviceGetName").ok()?;
        let gpu = |index| {
            let (mut device, mut name) = (0, [0_u8; 256]);
            (device_at(&raw mut device, index) == SUCCESS).then_some(())?;
            name_of(name.as_mut_ptr().cast(), 255, device);
            let [major, minor] = CAPABILITY_MAJOR_AND_MINOR.map(|which| {
                let mut value = 0;
                (attribute(&raw mut value, which, device) == SUCCESS).then_some(value)
            });
            let name = CStr::from_bytes_until_nul(&name).ok()?.to_string_lossy().into_owned();
            Some(Gpu { name, architecture: (major? * 10 + minor?).try_into().ok()? })
        };
        Some(Driver::Working {
            version: kernel_driver(),
            cuda: number.try_into().ok().filter(|_| has_number).map(Version::numbered),
            gpus: (0..).map_while(gpu).collect(),
        })
    }
}

/// A statically linked cudaup can load no library.
fn nvidia_smi(env: &Env) -> Option<Driver> {
    let query = ["--query-gpu=driver_version,compute_cap,name", "--format=csv,noheader"];
    let run = |program: &Path| Command::new(program).args(query).stdin(Stdio::null()).output().ok();
    let on_path = env.programs("nvidia-smi").next();
    let output = run(&on_path.unwrap_or_else(|| Path::new(WSL_FOLDER).join("nvidia-smi")))?;
    let text = String::from_utf8_lossy(&output.stdout);
    if text.contains("version mismatch") {
        return Some(Driver::Mismatched);
    }
    let row = |line: &str| {
        let mut cells = line.splitn(3, ',').map(str::trim);
        let version: Version = cells.next()?.parse().ok()?;
        let architecture = cells.next()?.replace('.', "").parse().ok()?;
        Some((version, Gpu { name: cells.next()?.into(), architecture }))
    };
    let (versions, gpus): (Vec<_>, _) = text.lines().filter_map(row).unzip();
    Some(Driver::Working { version: Some(versions.into_iter().next()?), cuda: None, gpus })
}
