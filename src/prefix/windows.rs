//! The Windows layout.

use std::collections::HashSet;

use anyhow::Result;

use super::tree::Tree;
use crate::host::msvc::integration::{MSBUILD_FOLDER, TOOLCHAIN_FILE};
use crate::model::InnerPath;

pub(super) fn finish(tree: &mut Tree) -> Result<()> {
    tree.drop_broken_links();
    tree.flatten_links()?;
    if tree.has("bin/nvcc.exe") {
        tree.write(TOOLCHAIN_FILE, include_str!("../../shims/toolchain.cmake"), false)?;
    }
    forward_msbuild_files(tree)?;
    drop_unusable_names(tree);
    Ok(())
}

/// CMake 3.16 to 3.20 expect an unpacked installer: the MSBuild files below
/// `CUDAVisualStudioIntegration`, and the toolkit below `nvcc`. A folder `nvcc` would have to repeat
/// the whole prefix, and later versions would prefer it. So the files in that place correct the
/// toolkit's folder, and then import NVIDIA's.
fn forward_msbuild_files(tree: &mut Tree) -> Result<()> {
    const PREFIX: &str = r"$(MSBuildThisFileDirectory)..\..\..\..\";
    let folder = MSBUILD_FOLDER.replace('/', r"\");
    for path in tree.matching(MSBUILD_FOLDER, &format!("{MSBUILD_FOLDER}/CUDA *.{{props,targets}}"))
    {
        let forwarder = format!(
            r#"<?xml version="1.0" encoding="utf-8"?>
<!-- Written by cudaup: CMake looks for this file here. -->
<Project xmlns="http://schemas.microsoft.com/developer/msbuild/2003">
  <PropertyGroup>
    <CudaToolkitCustomDir>$([System.IO.Path]::GetFullPath('{PREFIX}'))</CudaToolkitCustomDir>
  </PropertyGroup>
  <Import Project="{PREFIX}{folder}\$(MSBuildThisFile)" />
</Project>
"#
        );
        tree.write(&format!("CUDAVisualStudioIntegration/{path}"), forwarder, false)?;
    }
    Ok(())
}

/// Device names such as `aux.h` cannot exist, and of names that differ only in case, one can.
fn drop_unusable_names(tree: &mut Tree) {
    let mut taken: HashSet<_> =
        tree.paths().flat_map(InnerPath::folders).map(str::to_lowercase).collect();
    let unusable: HashSet<_> = tree
        .paths()
        .filter(|path| !path.is_valid_on_windows() || !taken.insert(path.to_lowercase()))
        .cloned()
        .collect();
    tree.retain(|path| !unusable.contains(path));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finished(paths: &[&str]) -> Vec<String> {
        let mut tree = Tree::default();
        for path in paths {
            tree.write(path, "", false).unwrap();
        }
        finish(&mut tree).unwrap();
        tree.paths().map(ToString::to_string).collect()
    }

    #[test]
    fn names_that_windows_cannot_hold_are_dropped() {
        assert_eq!(
            finished(&[
                "include/aux.h",
                "include/A.h",
                "include/a.h",
                "include/NV",
                "include/nv/target"
            ]),
            ["include/A.h", "include/nv/target"]
        );
    }

    #[test]
    fn older_cmake_gets_the_two_files_that_it_imports() {
        let files =
            ["props", "targets", "xml"].map(|kind| format!("{MSBUILD_FOLDER}/CUDA 10.1.{kind}"));
        let forwarders =
            files[..2].iter().map(|file| format!("CUDAVisualStudioIntegration/{file}"));
        let expected: Vec<_> = forwarders.chain(files.clone()).collect();
        assert_eq!(finished(&files.each_ref().map(String::as_str)), expected);
    }
}
