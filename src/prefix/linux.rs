//! The Linux layout that every consumer recognises.

use std::collections::BTreeMap;

use anyhow::Result;

use super::tree::{Node, Tree};
use crate::model::Component;
use crate::toolkit::{LINK_FOLDER, Receipt};

/// Returns the libraries of which only the link stub is installed, with the component that has each.
pub(super) fn finish(tree: &mut Tree, receipt: &Receipt) -> Result<BTreeMap<String, Component>> {
    tree.amend(
        "bin/nvcc.profile",
        "its TOP is the prefix, which CMake takes for the toolkit's root",
        classic_profile,
    )?;
    fill_link_folder(tree)?;
    let stub_only = stand_in_for_missing_libraries(tree)?;
    write_missing_pkg_config(tree, receipt)?;
    for path in tree.matching("lib64/pkgconfig", "**/*.pc") {
        tree.amend(
            &path,
            "its paths are relative, so that the prefix can move",
            relocatable_pkg_config,
        )?;
        // Build files should not have to name the release: `cudart.pc` beside `cudart-12.4.pc`.
        if let Some(stem) = path.strip_suffix(&format!("-{}.pc", receipt.release.series())) {
            tree.link(&format!("{stem}.pc"), &path)?;
        }
    }

    let target = format!("targets/{}", receipt.platform.target_folder());
    for (link, folder) in [
        ("lib", "lib64"),
        (&format!("{target}/include"), "include"),
        (&format!("{target}/lib"), "lib64"),
        (&format!("{target}/lib64"), "lib64"),
    ] {
        tree.link(link, folder)?;
    }
    if tree.has("include/cupti.h") {
        tree.link("extras/CUPTI/include", "include")?;
        tree.link("extras/CUPTI/lib64", "lib64")?;
    }
    Ok(stub_only)
}

/// conda-forge's profile has its TOP in `targets/`. NVIDIA's own is left as it is.
fn classic_profile(profile: &str) -> String {
    const CONDA_TOP: &str = "$(_HERE_)/../$(_TARGET_DIR_)";
    if !profile.contains(CONDA_TOP) {
        return profile.to_owned();
    }
    profile
        .replace(CONDA_TOP, "$(_HERE_)/..")
        .replace("$(TOP)/../../bin:", "")
        .replace("$(TOP)/../../$(_NVVM_BRANCH_)/bin:", "")
        .replace("$(TOP)/include", "$(TOP)/$(_TARGET_DIR_)/include")
        .replace("-L$(TOP)/lib", "-L$(TOP)/$(_TARGET_DIR_)/lib")
}

/// Wheels have none, and NVIDIA's installer writes its own as it runs.
fn write_missing_pkg_config(tree: &mut Tree, receipt: &Receipt) -> Result<()> {
    let series = receipt.release.series();
    for library in tree.matching(LINK_FOLDER, "**/lib*.so") {
        let name = library.file_name().trim_start_matches("lib").trim_end_matches(".so");
        let is_drivers = matches!(name, "cuda" | "nvidia-ml");
        let owner = Component::owning(&format!("lib64/lib{name}.so"));
        let paths = [name.to_lowercase(), name.into()]
            .map(|it| format!("lib64/pkgconfig/{it}-{series}.pc"));
        let is_public =
            is_drivers || owner.is_some_and(|it| !it.is_addon()) && !name.contains(['.', '-', '_']);
        if is_public && !paths.iter().any(|path| tree.has(path)) {
            let text = format!(
                "cudaroot=\nlibdir={}\nincludedir=\n\nName: {name}\nDescription: CUDA's {name}\nVersion: {series}\n\
                 Libs: -L${{libdir}} -l{name}\nCflags: -I${{includedir}}\n",
                if is_drivers { "stubs" } else { "" }
            );
            tree.write(&paths[0], relocatable_pkg_config(&text), false)?;
        }
    }
    Ok(())
}

fn relocatable_pkg_config(text: &str) -> String {
    let relocated = |line: &str| match line.split_once('=').map(|(name, _)| name.trim()) {
        Some(name @ ("cudaroot" | "prefix")) => format!("{name}=${{pcfiledir}}/../..\n"),
        Some("libdir") if line.ends_with("stubs") => "libdir=${pcfiledir}/../stubs\n".into(),
        Some("libdir") => "libdir=${pcfiledir}/../../lib64\n".into(),
        Some("includedir") => "includedir=${pcfiledir}/../../include\n".into(),
        _ => format!("{line}\n"),
    };
    text.lines().map(relocated).collect()
}

/// Everything that can be linked, for `LIBRARY_PATH`. With `lib64` itself on that variable, CMake
/// would take it for a system folder and leave it out of programs' run paths.
fn fill_link_folder(tree: &mut Tree) -> Result<()> {
    for pattern in ["lib64/*.{so,a}", "lib64/stubs/*.so"] {
        for library in tree.matching("lib64", pattern) {
            if tree.resolve(&library).is_some() {
                tree.link(&format!("{LINK_FOLDER}/{}", library.file_name()), &library)?;
            }
        }
    }
    Ok(())
}

/// Lets `-L<prefix>/lib64 -lcusparse` link without the run-time library. A link to the stub would
/// do that too, but the loader would then load the stub; it cannot load a linker script.
fn stand_in_for_missing_libraries(tree: &mut Tree) -> Result<BTreeMap<String, Component>> {
    let mut stub_only = BTreeMap::new();
    for stub in tree.matching("lib64", "lib64/stubs/lib*.so") {
        let file = stub.file_name();
        let (name, library) =
            (&file["lib".len()..file.len() - ".so".len()], format!("lib64/{file}"));
        // The driver supplies these two.
        if matches!(name, "cuda" | "nvidia-ml")
            || !tree
                .matching("lib64", &format!("{library}.*"))
                .iter()
                .all(|path| tree.resolve(path).is_none())
        {
            continue;
        }
        if matches!(tree.get(&library), Some(Node::Link(_)) | None) {
            tree.write(&library, format!("/* Written by cudaup: only the link stub of this library is installed, not the library. */\nINPUT(stubs/{file})\n"), false)?;
            stub_only.extend(
                Component::owning(&library)
                    .map(|owner| (name.to_owned(), Component::whole(owner.family()))),
            );
        }
    }
    Ok(stub_only)
}
