//! How MSBuild and CMake are told about a toolkit that NVIDIA's installer did not register.

use std::path::Path;

use anyhow::{Result, anyhow};

use crate::files;
use crate::model::Hint;

/// In a prefix: `CUDA X.Y.props` and the rest of NVIDIA's build rules.
pub const MSBUILD_FOLDER: &str = "extras/visual_studio_integration/MSBuildExtensions";

/// In a prefix: the copy of `shims/toolchain.cmake`.
pub const TOOLCHAIN_FILE: &str = "share/cudaup/toolchain.cmake";

pub const TOOLCHAIN_VARIABLE: &str = "CMAKE_TOOLCHAIN_FILE";

pub fn is_own_toolchain(file: &Path) -> bool {
    file.ends_with(TOOLCHAIN_FILE)
}

/// The field of CMake's `-T` that selects the toolkit.
pub fn cuda_field(prefix: &Path) -> Result<String> {
    let path = prefix.to_str().filter(|path| !path.contains(',')).ok_or_else(|| {
        anyhow!("CMake cannot use {}: the path has a comma, or is not Unicode", prefix.display())
            .hint("set CUDAUP_HOME to another folder, and install the toolkit there")
    })?;
    // ExternalProject writes the toolset into a script, where a backslash would be an escape.
    Ok(format!("cuda={}", path.replace('\\', "/")))
}

/// Whether the project in `source` sets a toolchain file, which one from the environment could displace.
pub fn has_own_toolchain(source: &Path) -> bool {
    let text = files::read_text(&source.join("CMakeLists.txt")).ok().flatten().unwrap_or_default();
    text.to_ascii_uppercase()
        .replace([' ', '\t', '\r', '\n'], "")
        .contains("SET(CMAKE_TOOLCHAIN_FILE")
}
