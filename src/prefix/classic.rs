//! What every prefix gets beyond its archives' files, on any platform.

use anyhow::Result;

use super::tree::{Node, Tree};
use crate::model::Family;
use crate::toolkit::{REAL_NVCC, Receipt, TOOLS_IN_FOLDERS};
use crate::unpack::Digest;

/// Headers that went from `include/` to `include/crt/` between 8.0 and 10.0. Code expects either.
const MOVED_HEADERS: &[&str] = &[
    "common_functions.h",
    "device_double_functions.h",
    "device_double_functions.hpp",
    "device_functions.h",
    "device_functions.hpp",
    "host_config.h",
    "host_defines.h",
    "math_functions.h",
    "math_functions.hpp",
];

pub(super) fn finish(tree: &mut Tree, receipt: &Receipt, launcher: &[u8]) -> Result<()> {
    let release = &receipt.release;
    tree.write("version.txt", format!("CUDA Version {release}\n"), false)?;
    tree.write(
        "version.json",
        format!(
            "{:#}\n",
            serde_json::json!({ "cuda": { "name": "CUDA SDK", "version": release } })
        ),
        false,
    )?;
    forward_moved_headers(tree)?;
    put_cupti_on_the_paths(tree, receipt)?;
    install_launcher(tree, receipt, launcher)?;
    // On Windows these would be copies, cut off from the libraries beside them.
    for (folder, tool) in TOOLS_IN_FOLDERS.iter().filter(|_| !receipt.platform.is_windows()) {
        if let Some(program) = tree
            .matching(folder, &format!("**/{tool}"))
            .iter()
            .min_by_key(|path| path.folders().count())
        {
            tree.link(&format!("bin/{tool}"), program)?;
        }
    }
    Ok(())
}

fn forward_moved_headers(tree: &mut Tree) -> Result<()> {
    let forwarder = |to: String| {
        format!(
            "/* Written by cudaup: other CUDA releases have this header here. */\n#include \"{to}\"\n"
        )
    };
    for name in MOVED_HEADERS {
        let (outer, inner) = (format!("include/{name}"), format!("include/crt/{name}"));
        match (tree.has(&outer), tree.has(&inner)) {
            (true, false) => tree.write(&inner, forwarder(format!("../{name}")), false)?,
            (false, true) => tree.write(&outer, forwarder(format!("crt/{name}")), false)?,
            _ => {}
        }
    }
    // 13.0 moved these to a folder that only nvcc searches by itself.
    for folder in ["thrust", "cub", "cuda", "nv"] {
        tree.link(&format!("include/{folder}"), &format!("include/cccl/{folder}"))?;
    }
    Ok(())
}

/// Installers have it only below `extras`.
fn put_cupti_on_the_paths(tree: &mut Tree, receipt: &Receipt) -> Result<()> {
    let libraries = if receipt.platform.is_windows() { "lib/x64" } else { "lib64" };
    for (from, to) in [("include", "include"), ("lib64", libraries), ("libx64", libraries)] {
        let from = format!("extras/CUPTI/{from}");
        // 8.0 and 9.x keep their own copy of OpenGL's headers there.
        for path in tree
            .matching(&from, "**")
            .iter()
            .filter(|it| !it.ends_with(".dll") && !it.contains("/GL/"))
        {
            tree.link(&format!("{to}{}", &path[from.len()..]), path)?;
        }
    }
    Ok(())
}

/// PyTorch and CMake call `<prefix>/bin/nvcc` and never the shim, so that path has to be cudaup's.
fn install_launcher(tree: &mut Tree, receipt: &Receipt, launcher: &[u8]) -> Result<()> {
    let path = |name| format!("bin/{}", receipt.platform.program(name));
    let Some(real) = tree.remove(&path("nvcc")) else { return Ok(()) };
    // ccache knows a compiler by its size and time or by its bytes. With one launcher shared by
    // all prefixes it returns another toolkit's objects.
    let real_digest =
        if let Node::Stored { blob, .. } = &real { blob.digest } else { Digest::of(b"") };
    let mark = format!(
        "\ncudaup launcher for CUDA {} nvcc {real_digest} gcc {:?}\n",
        receipt.release,
        receipt.addons.get(Family::GCC).map(ToString::to_string)
    );
    tree.insert(path(REAL_NVCC).parse()?, real);
    tree.write(&path("nvcc"), [launcher, mark.as_bytes()].concat(), true)
}
