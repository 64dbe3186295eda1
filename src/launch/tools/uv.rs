//! uv keeps built wheels under a key that no variable enters, but `extra-build-variables` does.
//! cudaup gives it those in a system-wide settings file, which merges with the user's and the project's.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Result;
use log::debug;
use toml::{Table, Value};

use super::Start;
use crate::env::variables;
use crate::environment::Changes;
use crate::files;
use crate::home::cache;
use crate::host::{frameworks, python};
use crate::model::Version;

const SYSTEM_FOLDERS: &str = "XDG_CONFIG_DIRS";
const CACHE: &str = "UV_CACHE_DIR";
const KEY_VARIABLE: &str = "CUDAUP_BUILD";

pub(super) fn key_builds(start: &Start, command: &mut Command) -> Result<()> {
    if !start.has("sync run add remove install build tool") || start.has("cache self") {
        return Ok(());
    }
    let mut stamp = start.claim(start.folder)?;
    let (env, home) = (&start.context.env, &start.context.home);
    let Some(cache) = ask(start, &["cache", "dir"]).map(PathBuf::from) else { return Ok(()) };
    let project = start
        .folder
        .ancestors()
        .find(|it| it.join("pyproject.toml").exists())
        .unwrap_or(start.folder);
    // A workspace has one lock, above its members.
    let lock_file = project.ancestors().map(|it| it.join("uv.lock")).find(|it| it.exists());
    let lock_file = lock_file.unwrap_or_else(|| project.join("uv.lock"));
    let lock = files::read_text(&lock_file).ok().flatten().unwrap_or_default();

    stamp.framework = if start.has("pip") {
        python::environments(&[project], env, home)
            .next()
            .and_then(|(_, it)| frameworks::torch_build(&it))
    } else {
        Some(python::locked_torch(&lock).join(" ")).filter(|it| !it.is_empty())
    };
    let key = stamp.wheel_key();
    if start.has("pip") {
        let mut changes = Changes::to(env);
        let words: Vec<_> =
            ["uv".into()].into_iter().chain(start.arguments.iter().cloned()).collect();
        crate::launch::pip::constrain(&mut changes, home, &words);
        changes.apply_to(command);
    } else if !start.has("run tool") {
        command.env(variables::FRAMEWORK, lock_file);
    }

    let version =
        ask(start, &["--version"]).and_then(|text| text.split(' ').nth(1)?.parse::<Version>().ok());
    let reads_system_file = cfg!(unix)
        && version.is_some_and(|it| it.at_least(&[0, 9]))
        && !["UV_NO_CONFIG", "UV_CONFIG_FILE"].iter().any(|name| env.has(name))
        && !start.words().any(|word| word == "--no-config" || word.starts_with("--config-file"));
    if reads_system_file {
        let mut names = names_in_reach(start, project, &lock);
        built_names(&cache, 0, &mut names);
        let text = settings(start, &names, &key);
        let folder = home.cache().join(cache::UV).join(cache::key(text.as_bytes()));
        if home.remember(&folder.join("uv/uv.toml"), text.as_bytes()).is_ok() {
            debug!(
                "keying uv's builds of {} packages by {key}, in {}",
                names.len(),
                folder.display()
            );
            command.env(
                SYSTEM_FOLDERS,
                std::env::join_paths([folder].into_iter().chain(system_folders(start)))?,
            );
            return Ok(());
        }
    }
    debug!("this uv reads no such settings, so it gets a cache of its own");
    let name = cache.file_name().unwrap_or_default().to_string_lossy();
    command.env(
        CACHE,
        cache.with_file_name(format!(
            "{}-cudaup-{key}",
            name.split("-cudaup-").next().unwrap_or_default()
        )),
    );
    Ok(())
}

fn ask(start: &Start, arguments: &[&str]) -> Option<String> {
    let output = Command::new(start.program).args(arguments).stdin(Stdio::null()).output().ok()?;
    Some(String::from_utf8(output.stdout).ok()?.trim().to_owned())
        .filter(|_| output.status.success())
}

/// Those of the site, without any that an outer run of uv was given.
fn system_folders(start: &Start) -> Vec<PathBuf> {
    let mut folders = start.context.env.paths(SYSTEM_FOLDERS);
    folders.retain(|folder| !folder.starts_with(start.context.home.cache()));
    if folders.is_empty() { vec!["/etc/xdg".into()] } else { folders }
}

/// uv reads only the first system-wide file, so the site's own settings are copied in.
fn settings(start: &Start, names: &BTreeSet<String>, key: &str) -> String {
    let mut files =
        system_folders(start).into_iter().chain(["/etc".into()]).map(|it| it.join("uv/uv.toml"));
    let sites = files.find_map(|file| files::read_text(&file).ok()?);
    let mut settings: Table = sites.and_then(|text| text.parse().ok()).unwrap_or_default();
    for name in names {
        let variables = inner(inner(&mut settings, "extra-build-variables"), name);
        variables.insert(KEY_VARIABLE.into(), key.into());
    }
    settings.to_string()
}

fn inner<'a>(table: &'a mut Table, key: &str) -> &'a mut Table {
    let value = table.entry(key).or_insert(Value::Boolean(false));
    if !value.is_table() {
        *value = Table::new().into();
    }
    value.as_table_mut().expect("it has just been made one")
}

/// Each package has to be named, and naming one too many does no harm. So this takes every name that
/// starts an argument, a line or a quoted string of the files that say what to install.
fn names_in_reach(start: &Start, project: &Path, lock: &str) -> BTreeSet<String> {
    let given = start.words().map(|word| start.folder.join(word)).chain([project.to_owned()]);
    let files = given.flat_map(|path| {
        let is_list = path.extension().is_some_and(|it| it == "txt" || it == "in");
        if is_list {
            vec![path]
        } else {
            ["pyproject.toml", "setup.py"].map(|name| path.join(name)).into()
        }
    });
    let texts: Vec<String> = files.filter_map(|file| files::read_text(&file).ok()?).collect();
    let locked = lock.lines().filter_map(|line| line.strip_prefix("name = \""));
    let pieces = texts.iter().flat_map(|text| text.split(['\n', '"', '\'']));
    pieces.chain(locked).chain(start.words()).filter_map(package_name).collect()
}

/// The packages with compiled code that uv's cache has built before, whatever asked for them.
fn built_names(folder: &Path, depth: usize, names: &mut BTreeSet<String>) {
    const DEEPEST: usize = 7;
    for (name, path) in files::entries(folder).unwrap_or_default() {
        if let Some(wheel) = name.strip_suffix(".whl") {
            names.extend(
                wheel.split('-').next().filter(|_| !wheel.ends_with("-any")).and_then(package_name),
            );
        } else if (depth > 0 || name.starts_with("sdists-"))
            && depth < DEEPEST
            && name != "src"
            && !path.is_symlink()
        {
            built_names(&path, depth + 1, names);
        }
    }
}

fn package_name(text: &str) -> Option<String> {
    let word = text
        .trim_start()
        .split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c))
        .next()?;
    let parts: Vec<&str> = word.split(['-', '_', '.']).collect();
    (word.len() < 100 && !parts.contains(&"")).then(|| parts.join("-").to_ascii_lowercase())
}
