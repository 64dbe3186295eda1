//! Caches of compiled code whose keys leave the toolkit out. Each toolkit gets a folder in them.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::Changes;
use super::outputs::Stamp;
use crate::files;
use crate::home::cache;
use crate::toolkit::{Kind, Toolkit};

const TORCH: &str = "TORCH_EXTENSIONS_DIR";
const PIP: &str = "PIP_CACHE_DIR";
const GO: &str = "CGO_CPPFLAGS";

pub(super) fn key_by_toolkit(
    changes: &mut Changes,
    toolkit: &Toolkit,
    python: Option<&Path>,
    stamp: &Stamp,
) {
    let key = match &toolkit.kind {
        Kind::Linked(name) => format!("cudaup-{name}-{}", toolkit.release()),
        _ => format!("cudaup-{}", toolkit.id),
    };
    let path = |name| changes.get(name).map(PathBuf::from);
    let user_cache = if cfg!(windows) {
        path("LOCALAPPDATA")
    } else {
        path("XDG_CACHE_HOME").or_else(|| Some(path("HOME")?.join(".cache")))
    };
    // PyTorch keeps Python versions apart only in its default folder.
    let of_python = cache::key(python.unwrap_or(Path::new("")).as_os_str().as_encoded_bytes());
    let torch = path(TORCH).map(|folder| folder.join(&key)).or_else(|| {
        Some(user_cache.as_ref()?.join("torch_extensions").join(&key).join(&of_python[..8]))
    });
    let pip = path(PIP)
        .or_else(|| configured_pip_cache(changes, python))
        .or_else(|| Some(user_cache?.join(if cfg!(windows) { r"pip\Cache" } else { "pip" })))
        .filter(|folder| folder.is_absolute());
    if let Some(folder) = torch {
        changes.choose(TORCH, folder);
    }
    if let Some(folder) = pip {
        let is_plain = stamp.architectures.is_empty() && stamp.framework.is_none();
        changes.choose(
            PIP,
            folder.join(if is_plain { key } else { format!("{key}-{}", &stamp.wheel_key()[..8]) }),
        );
    }
    // Go's cache goes by cgo's flags, and not by the headers that they lead to.
    let mut flags = changes
        .get(GO)
        .map(OsStr::to_owned)
        .or_else(|| configured_go_flags(changes))
        .unwrap_or_default();
    flags.push(format!(
        "{}-DCUDAUP_BUILD_{}",
        if flags.is_empty() { "" } else { " " },
        stamp.key_for_plain_files()
    ));
    changes.choose(GO, flags);
}

/// Links pip's downloads into the toolkit's pip cache, so that only built wheels are kept apart.
/// If that fails, pip downloads them again, or works without a cache.
pub(super) fn share_downloads(changes: &Changes) {
    let is_keyed = |folder: &&Path| {
        folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with("cudaup-"))
    };
    let Some(keyed) = changes.get(PIP).map(Path::new).filter(is_keyed) else { return };
    for name in ["http", "http-v2"].into_iter().filter(|name| !keyed.join(name).exists()) {
        let _ = std::fs::create_dir_all(keyed)
            .and_then(|()| std::fs::create_dir_all(keyed.with_file_name(name)))
            .and_then(|()| files::link_folder(&Path::new("..").join(name), &keyed.join(name)));
    }
}

/// What `go env -w` has stored, which the variable would override.
fn configured_go_flags(changes: &Changes) -> Option<OsString> {
    let path = |name| changes.get(name).map(PathBuf::from);
    let settings = || {
        path("XDG_CONFIG_HOME")
            .or_else(|| path("APPDATA"))
            .or_else(|| Some(path("HOME")?.join(".config")))
    };
    let text = files::read_small_text(&path("GOENV").or_else(|| Some(settings()?.join("go/env")))?)
        .ok()??;
    text.lines().find_map(|line| Some(line.strip_prefix(GO)?.strip_prefix('=')?.into()))
}

/// The `cache-dir` in pip's configuration files, which the variable would override.
fn configured_pip_cache(changes: &Changes, python: Option<&Path>) -> Option<PathBuf> {
    let path = |name| changes.get(name).map(PathBuf::from);
    let home = path("HOME").unwrap_or_default();
    let strongest_first = [
        path("PIP_CONFIG_FILE"),
        python.map(|environment| {
            environment.join(if cfg!(windows) { "pip.ini" } else { "pip.conf" })
        }),
        path("APPDATA").map(|folder| folder.join(r"pip\pip.ini")),
        Some(path("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config")).join("pip/pip.conf")),
        Some(home.join(".pip/pip.conf")),
        Some("/etc/pip.conf".into()),
        Some("/etc/xdg/pip/pip.conf".into()),
    ];
    strongest_first.into_iter().flatten().find_map(|file| {
        let text = files::read_small_text(&file).ok()??;
        let mut is_for_builds = false;
        text.lines().find_map(|line| {
            if line.starts_with('[') {
                is_for_builds = matches!(line.trim(), "[global]" | "[install]" | "[wheel]");
            }
            let (key, value) = line.split_once(['=', ':']).filter(|_| is_for_builds)?;
            matches!(key.trim(), "cache-dir" | "cache_dir")
                .then(|| files::expand_home(value.trim().as_ref()))
        })
    })
}
