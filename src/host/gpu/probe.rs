//! Three ways to ask the driver what it is. Each gives `None` if it gets no answer.

use std::ffi::{CStr, c_char, c_int, c_uint};
use std::mem::ManuallyDrop;
use std::path::Path;
use std::process::{Command, Stdio};

use libloading::Library;
use nvml_wrapper::Nvml;
use nvml_wrapper::error::NvmlError;

use super::{Driver, Gpu, kernel_driver};
use crate::home::programs;
use crate::home::toolkit::release_numbered;
use crate::model::Version;

/// Where WSL2 mounts the libraries of the Windows driver.
const WSL_FOLDER: &str = "/usr/lib/wsl/lib";

pub(super) fn nvml() -> Option<Driver> {
    let elsewhere = match std::env::var_os("ProgramFiles").filter(|_| cfg!(windows)) {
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
        cuda: cuda.map(release_numbered),
        gpus: (0..nvml.device_count().unwrap_or(0)).filter_map(gpu).collect(),
    })
}

/// Containers with only the `compute` capability have libcuda and no NVML. Every Windows driver brings NVML.
pub(super) fn libcuda() -> Option<Driver> {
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
            cuda: number.try_into().ok().filter(|_| has_number).map(release_numbered),
            gpus: (0..).map_while(gpu).collect(),
        })
    }
}

/// A statically linked cudaup can load no library.
pub(super) fn nvidia_smi() -> Option<Driver> {
    let query = ["--query-gpu=driver_version,compute_cap,name", "--format=csv,noheader"];
    let run = |program: &Path| Command::new(program).args(query).stdin(Stdio::null()).output().ok();
    let on_path = programs::on_path("nvidia-smi").find(|program| program.is_absolute());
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
