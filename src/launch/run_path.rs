//! Makes what nvcc links start with no variable set.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;

use super::call::Call;
use crate::env::Env;
use crate::toolkit::Toolkit;

pub(super) fn flags(call: &Call, libraries: &Path, env: &Env) -> Vec<OsString> {
    // glibc refuses to start a static PIE that has a run path.
    if call.has("-static-pie") || call.host_flags().iter().any(|flag| flag == "-static-pie") {
        return Vec::new();
    }
    let mut run_path = libraries.as_os_str().to_owned();
    // The linker ignores this variable once it has a flag.
    if let Some(users) = env.get("LD_RUN_PATH") {
        run_path.extend([":".as_ref(), users]);
    }
    let Some(run_path) = run_path.to_str() else { return Vec::new() };
    // DT_RPATH, unlike DT_RUNPATH, beats a stale LD_LIBRARY_PATH and holds for libraries' libraries.
    let flags = format!("--disable-new-dtags,-rpath={}", quoted(run_path));
    vec!["-Xlinker".into(), flags.into()]
}

/// nvcc splits the value at commas outside double quotes, puts a backslash before `$` and `'`, and
/// hands it to a shell.
fn quoted(text: &str) -> String {
    let quote = |c: char| match c {
        '"' | '\\' | '`' => format!("\\{c}"),
        '$' | '\'' | '/' | '.' | '-' | '_' | ':' => c.into(),
        _ if c.is_alphanumeric() => c.into(),
        _ => format!("\"{c}\""),
    };
    text.chars().map(quote).collect()
}

/// What to say about each library of which the link finds only the stub.
pub(super) fn stub_notes(call: &Call, toolkit: &Toolkit) -> Result<Vec<String>> {
    let libraries = call.list("-l");
    let receipt = if libraries.is_empty() { None } else { toolkit.receipt()? };
    let stubs = receipt.map(|receipt| receipt.stub_only).unwrap_or_default();
    let note = |(library, component)| {
        format!(
            "CUDA {} has only a link stub for -l{library}; before the program can start, run `{}`",
            toolkit.name(),
            toolkit.command_to_add(component)
        )
    };
    Ok(stubs.iter().filter(|(library, _)| libraries.contains(library)).map(note).collect())
}
