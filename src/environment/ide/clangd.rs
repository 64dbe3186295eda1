//! `.clangd`, which is a row of YAML documents. cudaup owns those between its two marks.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::replace_between;
use crate::toolkit::Toolkit;

pub(super) const FILE: &str = ".clangd";
const MARKS: [&str; 2] =
    ["# `cudaup ide` rewrites from here.", "# `cudaup ide` rewrites up to here."];

/// nvcc's options that clang does not know. `*` stands for a value in the same word.
const NVCCS_OWN: &str = "-forward-unknown-to-host-compiler --forward-unknown-to-host-compiler --generate-code* -gencode* arch=* \
    -arch* --gpu-architecture* -code* --gpu-code* -ccbin* --compiler-bindir* -Xcompiler* --compiler-options* -Xptxas* -Xfatbin* \
    -Xcudafe* -rdc* --relocatable-device-code* -dc -dlto --expt-* -expt-* --extended-lambda -extended-lambda -lineinfo \
    --generate-line-info --use_fast_math -use_fast_math -G --threads* --default-stream* --diag-* --diag_* --display_error_number \
    --options-file* -maxrregcount* --maxrregcount* -compress-mode* --compress-mode* -allow-unsupported-compiler -x";

/// `build` is the folder of `compile_commands.json`, from the project's.
pub(super) fn merge(existing: Option<&str>, toolkit: &Toolkit, build: &Path) -> Result<String> {
    let layout = toolkit.layout();
    let includes: Vec<_> =
        layout.includes().iter().map(|it| format!("-isystem{}", it.display())).collect();
    let for_cuda = [
        "-xcuda".into(),
        format!("--cuda-path={}", toolkit.prefix.display()),
        format!("-D__CUDACC_VER_MAJOR__={}", toolkit.release().major()),
        format!("-D__CUDACC_VER_MINOR__={}", toolkit.release().minor()),
        "--cuda-host-only".into(),
        "--no-cuda-version-check".into(),
        "-Wno-unknown-cuda-version".into(),
        "-ferror-limit=0".into(),
    ];
    // JSON is YAML too.
    let documents = [
        json!({ "CompileFlags": { "CompilationDatabase": build, "Add": includes } }),
        json!({
            "If": { "PathMatch": r".*\.cuh?" },
            "CompileFlags": { "Compiler": "clang++", "Remove": NVCCS_OWN.split(' ').collect::<Vec<_>>(), "Add": for_cuda },
        }),
    ];
    let block = format!("{}\n---\n{}\n---\n{}\n{}", MARKS[0], documents[0], documents[1], MARKS[1]);
    // In front, so that the user's own documents have the last word.
    let text = existing.unwrap_or_default().trim_start_matches('\u{feff}');
    let separator = if text.is_empty() || text.starts_with("---") { "" } else { "---\n" };
    Ok(replace_between(text, MARKS, &block)?
        .unwrap_or_else(|| format!("{block}\n{separator}{text}")))
}
