//! What linking needs, and wheels or some other archives lack: link names, stubs and import libraries.

use anyhow::Result;

use super::tree::Tree;
use super::{exports, stub};
use crate::files;
use crate::model::{Component, Part};
use crate::toolkit::Receipt;

/// The status that most of the libraries give before they are initialised.
const NOT_INITIALISED: u8 = 1;

/// Stubs that are written from headers: the component, the soname, the headers, how the functions'
/// names start, and the status that says "no driver".
const DECLARED: &[(&str, &str, &str, &str, u8)] = &[
    ("driver-stub", "libcuda.so.1", "include/cuda{,GL,EGL,VDPAU,Profiler}.h", "cu", 34),
    ("nvml-headers", "libnvidia-ml.so.1", "include/nvml.h", "nvml", 9),
    ("cufile-headers", "libcufile.so.0", "include/cufile.h", "cuFile", NOT_INITIALISED),
];

pub(super) fn finish(tree: &mut Tree, receipt: &Receipt) -> Result<()> {
    for pick in receipt.picks.iter().filter(|pick| pick.artifact.is_wheel()) {
        let main = pick.artifact.main();
        if pick.components.iter().all(|it| it.part() == Part::Runtime) {
            continue;
        }
        if !receipt.platform.is_windows() {
            add_link_names(tree, main.family())?;
        }
        for (library, functions) in exports::of_wheel(main.family(), pick.artifact.file_name()) {
            if receipt.platform.is_windows() {
                let path = format!("lib/x64/{}.lib", without_version(library));
                if !tree.has(&path) {
                    tree.write(&path, stub::import_library(library, &functions)?, false)?;
                }
            // NVIDIA has no stub of the runtime, or beside an add-on.
            } else if main.family() != "cudart" && !(main.is_addon() && main.part() == Part::Whole)
            {
                add_stub(tree, receipt, library, &functions, NOT_INITIALISED)?;
            }
        }
    }
    for &(component, soname, headers, start, status) in DECLARED {
        if receipt.platform.is_windows()
            || !receipt.has(&component.parse()?)
            || tree.has(&stub_path(soname))
        {
            continue;
        }
        let mut text = String::new();
        for header in tree.matching("include", headers).iter().filter_map(|it| tree.stored_path(it))
        {
            text.extend(files::read_text(&header)?);
        }
        let functions = exports::of_header(&text, start);
        add_stub(
            tree,
            receipt,
            soname,
            &functions.iter().map(String::as_str).collect::<Vec<_>>(),
            status,
        )?;
    }
    Ok(())
}

/// Wheels cannot hold links, so they have only `libcublas.so.13`.
fn add_link_names(tree: &mut Tree, family: &str) -> Result<()> {
    let folder = if family == "nvvm" { "nvvm/lib64" } else { "lib64" };
    for library in tree.matching(folder, &format!("{folder}/lib*.so.*")) {
        if Component::owning(&library).is_some_and(|owner| owner.family() == family) {
            tree.link(&link_name(&library), &library)?;
        }
    }
    Ok(())
}

fn add_stub(
    tree: &mut Tree,
    receipt: &Receipt,
    soname: &str,
    functions: &[&str],
    status: u8,
) -> Result<()> {
    if functions.is_empty() || tree.has(&stub_path(soname)) {
        return Ok(());
    }
    tree.write(
        &stub_path(soname),
        stub::shared_library(&receipt.platform, soname, functions, status)?,
        true,
    )
}

fn stub_path(soname: &str) -> String {
    format!("lib64/stubs/{}", link_name(soname))
}

fn link_name(library: &str) -> String {
    format!("{}.so", library.split(".so.").next().unwrap_or(library))
}

/// `cublas` for `cublas64_13.dll`, and `nvJitLink` for `nvJitLink_130_0.dll`.
fn without_version(dll: &str) -> &str {
    let stem = dll.trim_end_matches(".dll");
    let version = stem
        .match_indices('_')
        .find(|(at, _)| stem[at + 1..].starts_with(|c: char| c.is_ascii_digit()));
    version.map_or(stem, |(at, _)| stem[..at].trim_end_matches("64"))
}
