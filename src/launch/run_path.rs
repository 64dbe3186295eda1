//! Makes what nvcc links start with no variable set.

use std::ffi::OsString;

use anyhow::Result;

use super::call::Call;
use crate::env::Env;
use crate::toolkit::Toolkit;

/// `DT_RPATH`, unlike `DT_RUNPATH`, beats a stale `LD_LIBRARY_PATH` and holds for libraries' libraries.
/// This goes before the user's flags, which may override it.
pub(super) const KIND: [&str; 2] = ["-Xlinker", "--disable-new-dtags"];

/// The flags that go after the user's, if the call links one of the toolkit's shared libraries.
pub(super) fn flags(call: &Call, toolkit: &Toolkit, env: &Env) -> Option<Vec<OsString>> {
    // glibc refuses to start a static PIE that has a run path.
    if call.has("-static-pie") || call.host_flags().iter().any(|flag| flag == "-static-pie") {
        return None;
    }
    let folders = toolkit.layout().loaded();
    let named = call
        .list("-l")
        .into_iter()
        .map(|name| name.strip_prefix(':').map_or(format!("lib{name}.so"), str::to_owned));
    let given = call
        .linked_files()
        .into_iter()
        .filter_map(|file| Some(file.file_name()?.to_str()?.to_owned()));
    let is_shared =
        |file: String| file.contains(".so") && folders.iter().any(|it| it.join(&file).exists());
    if call.list("-cudart") != ["shared"] && !named.chain(given).any(is_shared) {
        return None;
    }
    // The linker ignores this variable once it has a flag.
    let run_path =
        std::env::join_paths(env.paths("LD_RUN_PATH").into_iter().chain(folders)).ok()?;
    Some(vec!["-Xlinker".into(), format!("-rpath={}", quoted(run_path.to_str()?)).into()])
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
