//! What this machine has: driver, GPUs, compilers, Python frameworks, build folders and other toolkits.

pub(crate) mod bindings;
pub(crate) mod build_folder;
pub(crate) mod cmake;
pub(crate) mod compiler;
pub(crate) mod frameworks;
pub(crate) mod gpu;
pub(crate) mod msvc;
pub mod python;
pub mod requirements;
pub(crate) mod toolkits;

use std::sync::OnceLock;

use self::gpu::Driver;
use self::msvc::Toolset;
use crate::env::Env;
use crate::files;
use crate::home::{Home, cache};

/// What can be learnt only by running something. Each answer is sought on first use, and a test
/// can give its own.
pub struct Machine {
    env: Env,
    /// Where answers are remembered.
    home: Home,
    pub driver: OnceLock<Driver>,
    pub toolsets: OnceLock<Vec<Toolset>>,
    pub ask_compiler: compiler::Ask,
}

impl Machine {
    pub fn new(env: &Env, home: &Home) -> Self {
        let (driver, toolsets) = Default::default();
        Self { env: env.clone(), home: home.clone(), driver, toolsets, ask_compiler: compiler::ask }
    }

    /// The same machine, as a process with other variables sees it.
    #[must_use]
    pub fn under(&self, env: Env) -> Self {
        let (home, driver, toolsets) =
            (self.home.clone(), self.driver.clone(), self.toolsets.clone());
        Self { env, home, driver, toolsets, ask_compiler: self.ask_compiler }
    }

    pub fn driver(&self) -> &Driver {
        self.driver.get_or_init(|| Driver::detect(&self.env))
    }

    /// Those of its GPUs. Waking the driver is too slow for a prompt, so they are remembered until a reboot.
    pub fn architectures(&self) -> Vec<u32> {
        let boot = files::read_kernel_text("/proc/sys/kernel/random/boot_id".as_ref());
        let gpus = files::entries("/proc/driver/nvidia/gpus".as_ref()).unwrap_or_default();
        let entry = self
            .home
            .cache()
            .join(cache::GPUS)
            .join(cache::key(format!("{boot:?} {gpus:?}").as_bytes()));
        let remembered = files::read_bytes(&entry)
            .ok()
            .flatten()
            .and_then(|it| serde_json::from_slice(&it).ok());
        remembered.unwrap_or_else(|| {
            let mut all: Vec<u32> =
                self.driver().gpus().iter().map(|gpu| gpu.architecture).collect();
            all.sort_unstable();
            all.dedup();
            if !gpus.is_empty() && !all.is_empty() {
                let _ = self.home.remember(&entry, format!("{all:?}").as_bytes());
            }
            all
        })
    }

    /// Every MSVC toolset that compiles for x64.
    pub fn toolsets(&self) -> &[Toolset] {
        self.toolsets.get_or_init(|| msvc::installed(&self.env, &self.home))
    }
}
