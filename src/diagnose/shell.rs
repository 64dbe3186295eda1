//! The commands of a cure: for a POSIX shell, and on Windows for PowerShell.

use std::ffi::OsStr;
use std::path::Path;

use crate::environment::shell::Shell;
use crate::home::variables;

pub(super) const LOADER_PATH: &str = if cfg!(windows) { "PATH" } else { "LD_LIBRARY_PATH" };

/// Gives this shell the selected toolkit's environment.
pub(super) fn enter_environment() -> String {
    if cfg!(windows) {
        "cuda-env --shell powershell | Out-String | Invoke-Expression".into()
    } else {
        r#"eval "$(cuda-env)""#.into()
    }
}

/// `expression` is cudaup's own text, in which `$(...)` is run.
pub(super) fn set(name: &str, expression: &str) -> String {
    if cfg!(windows) {
        format!(r#"$env:{name} = "{expression}""#)
    } else {
        format!(r#"export {name}="{expression}""#)
    }
}

pub(super) fn append(name: &str, separator: char, expression: &str) -> String {
    if cfg!(windows) {
        set(name, &format!("$env:{name}{separator}{expression}"))
    } else {
        set(name, &format!("${{{name}:+${name}{separator}}}{expression}"))
    }
}

pub(super) fn unset(name: &str) -> String {
    if cfg!(windows) { format!("$env:{name} = $null") } else { format!("unset {name}") }
}

pub fn put_first_on_path(folder: &Path) -> String {
    if cfg!(windows) {
        format!("$env:PATH = {} + ';' + $env:PATH", quoted(folder))
    } else {
        format!(r#"export PATH={}:"$PATH""#, quoted(folder))
    }
}

/// Takes entries off a search path. `None` if it has entries, and all of them are wanted.
pub(super) fn remove_entries(name: &str, is_unwanted: impl Fn(&Path) -> bool) -> Option<String> {
    let (unwanted, kept): (Vec<_>, Vec<_>) =
        variables::paths(name).into_iter().partition(|it| is_unwanted(it));
    if kept.iter().all(|entry| entry.as_os_str().is_empty()) {
        return Some(unset(name));
    }
    let value = quoted(std::env::join_paths(kept).ok().filter(|_| !unwanted.is_empty())?);
    Some(if cfg!(windows) {
        format!("$env:{name} = {value}")
    } else {
        format!("export {name}={value}")
    })
}

/// Runs `command` in another folder, and comes back.
pub(super) fn in_folder(folder: &Path, command: &str) -> String {
    if cfg!(windows) {
        format!("Push-Location -LiteralPath {}; {command}; Pop-Location", quoted(folder))
    } else {
        format!("(cd {} && {command})", quoted(folder))
    }
}

pub(super) fn rename(from: &Path, to: &Path) -> String {
    let program = if cfg!(windows) { "Move-Item -Force -LiteralPath" } else { "mv" };
    format!("{program} {} {}", quoted(from), quoted(to))
}

pub fn quoted(text: impl AsRef<Path>) -> String {
    let text = text.as_ref().to_string_lossy();
    if cfg!(windows) {
        let quoted = Shell::PowerShell.quote(OsStr::new(&*text)).unwrap_or_default();
        String::from_utf8_lossy(&quoted).into_owned()
    } else {
        shlex::try_quote(&text).unwrap_or_default().into_owned()
    }
}
