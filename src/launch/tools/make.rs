//! make and ninja.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, anyhow};

use super::Start;
use crate::environment::outputs::has_build_file;
use crate::files;
use crate::host::build_folder::{self, OtherToolkit};
use crate::model::Hint;

const CLEANING: &[&str] = &["clean", "distclean"];

pub(super) fn check_make(start: &Start) -> Result<()> {
    let Some(folder) = entered_folder(start)? else { return Ok(()) };
    let is_makefile =
        |name: &str| fast_glob::glob_match("{[Mm]akefile*,GNUmakefile,*.mk,*.mak,[Mm]ake.*}", name);
    let mut makefiles = files::entries(&folder).unwrap_or_default();
    makefiles.retain(|(name, _)| is_makefile(name));
    let given = values(start, "-f", "--file").map(|file| folder.join(file));
    let mut makefiles = makefiles.into_iter().map(|(_, path)| path).chain(given);
    if !makefiles.any(|file| named_in_file(start, &file).is_some()) {
        return Ok(());
    }
    // Only make knows whether that line counts.
    log::debug!("a makefile names another toolkit, so asking make for its commands");
    let mut dry_run = Command::new(start.program);
    dry_run.arg("-n").args(start.arguments).envs(start.context.env.iter());
    let commands = dry_run.stdin(Stdio::null()).stderr(Stdio::null()).output()?.stdout;
    refuse(start, build_folder::named_in(&String::from_utf8_lossy(&commands), start.toolkit))
}

pub(super) fn check_ninja(start: &Start) -> Result<()> {
    if start.has("-t") {
        return Ok(());
    }
    let Some(folder) = entered_folder(start)? else { return Ok(()) };
    let file = values(start, "-f", "-f").last().unwrap_or("build.ninja");
    refuse(start, named_in_file(start, &folder.join(file)))
}

/// Enters the folder of the build. Returns it if its build files are not generated ones.
fn entered_folder(start: &Start) -> Result<Option<PathBuf>> {
    let folder = values(start, "-C", "--directory")
        .fold(start.folder.to_owned(), |folder, inner| folder.join(inner));
    let has_file = has_build_file(&folder) || values(start, "-f", "--file").next().is_some();
    if !has_file || start.has("--version --help -h") || is_only_cleaning(start) {
        return Ok(None);
    }
    start.enter(&folder)?;
    Ok(Some(folder).filter(|it| !it.ancestors().any(build_folder::is_configured)))
}

fn is_only_cleaning(start: &Start) -> bool {
    let paths: Vec<_> =
        values(start, "-C", "--directory").chain(values(start, "-f", "--file")).collect();
    let is_goal = |word: &&str| {
        !word.starts_with('-')
            && !word.contains('=')
            && word.parse::<u32>().is_err()
            && !paths.contains(word)
    };
    let mut goals = start.words().filter(is_goal).peekable();
    goals.peek().is_some() && goals.all(|it| CLEANING.contains(&it))
}

/// The values of an option: `-C dir`, `-Cdir`, `--directory dir` or `--directory=dir`.
fn values<'a>(start: &'a Start, short: &'a str, long: &'a str) -> impl Iterator<Item = &'a str> {
    let mut words = start.words();
    std::iter::from_fn(move || {
        let attached =
            words.find_map(|word| word.strip_prefix(long).or(word.strip_prefix(short)))?;
        if attached.is_empty() { words.next() } else { Some(attached.trim_start_matches('=')) }
    })
}

fn named_in_file(start: &Start, file: &Path) -> Option<OtherToolkit> {
    build_folder::named_in(&files::read_text(file).ok()??, start.toolkit)
}

fn refuse(start: &Start, other: Option<OtherToolkit>) -> Result<()> {
    let Some(other) = other else { return Ok(()) };
    Err(anyhow!("this build's commands name {other}, but CUDA {} is selected", start.toolkit.name())
        .hint("if that is /usr/local/cuda, run the build under `cuda-env --usr-local`; otherwise give it the selected toolkit's folder, as in `make CUDA_HOME=\"$(cudaup prefix)\"`, or run its configure script again"))
}
