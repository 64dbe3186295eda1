//! `<home>/cache`: files that can be made again. Any may be deleted, or may fail to be written.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::Home;
use crate::files;
use crate::model::Checksum;

/// What cudaup has found out about each host compiler.
pub const COMPILERS: &str = "compilers";
/// The headers that the launcher adds to a compile.
pub const INCLUDE: &str = "include";
/// The project of each object that was compiled outside it.
pub const OBJECTS: &str = "objects";
/// CMake toolchain files, where the one in a prefix will not do.
pub const TOOLCHAINS: &str = "toolchains";
/// Folders of stand-ins for build tools.
pub const GUARDS: &str = "guards";
/// What came of each question to NVIDIA's index.
pub const CONSULTED: &str = "consulted";
/// Constraints files for pip and uv.
pub const CONSTRAINTS: &str = "constraints";
/// The architectures of this machine's GPUs.
pub const GPUS: &str = "gpus";
/// Link names for the libraries in NVIDIA's wheels.
pub const WHEELS: &str = "wheels";
/// Settings files for uv.
pub const UV: &str = "uv";
/// vswhere's answer.
pub const VISUAL_STUDIO: &str = "visual-studio.json";

const KEY_LENGTH: usize = 16;

impl Home {
    pub fn cache(&self) -> PathBuf {
        self.root.join("cache")
    }

    /// Writes a file of the cache, unless it has those contents already. It takes no lock.
    pub fn remember(&self, path: &Path, contents: &[u8]) -> Result<()> {
        if files::read_bytes(path).is_ok_and(|present| present.as_deref() == Some(contents)) {
            return Ok(());
        }
        let folder = path.parent().context("a file has a folder")?;
        self.create_folder(folder)?;
        files::replace_via(folder, path, contents)
    }

    pub fn create_folder(&self, folder: &Path) -> Result<()> {
        // A launcher also runs for users who have no home, and must not make one.
        ensure!(self.exists(), "{} does not exist", self.root.display());
        self.refuse_sudo()?;
        Ok(fs_err::create_dir_all(folder)?)
    }

    /// Removes what [`Self::remember`] wrote, which is known by its place and by the key in its name.
    pub fn clear_cache(&self) -> Result<()> {
        let is_keyed = |name: &str, _: &Path| {
            let header = name.strip_prefix("cudaup-").and_then(|it| it.strip_suffix(".h"));
            is_key(header.unwrap_or(name)) || files::is_temporary(name)
        };
        for folder in [COMPILERS, INCLUDE, OBJECTS, CONSTRAINTS, CONSULTED, GPUS] {
            files::remove_files_where(&self.cache().join(folder), is_keyed)?;
        }
        let toolchains = self.cache().join(TOOLCHAINS);
        for (_, folder) in files::entries(&toolchains)?.iter().filter(|(name, _)| is_key(name)) {
            files::remove_files_where(&folder.join("share/cudaup"), |name, _| {
                name == "toolchain.cmake"
            })?;
            files::remove_if_empty(&folder.join("share"));
            files::remove_if_empty(folder);
        }
        files::remove_if_empty(&toolchains);
        for (kind, inner) in [(GUARDS, ""), (UV, "uv"), (WHEELS, "lib"), (WHEELS, "")] {
            for (_, folder) in
                files::entries(&self.cache().join(kind))?.iter().filter(|(name, _)| is_key(name))
            {
                files::remove_files_where(&folder.join(inner), |name, path| {
                    ["xmake.lua", "uv.toml"].contains(&name)
                        || path.is_symlink()
                        || super::programs::is_cudaups(path)
                })?;
                files::remove_if_empty(folder);
            }
            files::remove_if_empty(&self.cache().join(kind));
        }
        Ok(files::remove_files_where(&self.cache(), |name, _| name == VISUAL_STUDIO)?)
    }
}

/// A short file name that stands for `bytes`.
pub fn key(bytes: &[u8]) -> String {
    Checksum::sha256_of(bytes).as_str()[..KEY_LENGTH].to_owned()
}

pub fn is_guards_folder(folder: &Path) -> bool {
    folder.parent().is_some_and(|it| it.ends_with(GUARDS))
        && folder.file_name().and_then(|name| name.to_str()).is_some_and(is_key)
}

fn is_key(name: &str) -> bool {
    name.len() == KEY_LENGTH && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}
