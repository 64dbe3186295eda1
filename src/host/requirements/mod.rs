//! What a project's files say of its CUDA release. Nothing in them is run.
//!
//! Each file gives lists of [`Dependency`], each list gives a [`Sign`], and the strongest signs decide.

mod conda;
mod dependency;
mod pip;
mod scripts;
mod signs;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub use self::dependency::{Dependency, tag_in};
pub use self::pip::{build_requirements, is_met};
use self::signs::{Certainty, Sign};
use super::frameworks::Framework;
use crate::files;
use crate::model::Version;
use crate::model::framework::PYTORCH;
use crate::project::is_ignored;

const SUBFOLDERS: &str = "requirements req reqs env envs environment environments conda install setup docker Docker dockerfiles .devcontainer";
const MOST_FILES: usize = 200;

/// Where a list comes from, the most telling first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Lock,
    Root,
    Subfolder,
    Docker,
    Readme,
    /// An extra, a group, or a list for development.
    Optional,
}

/// What gets installed together.
#[derive(Debug, Default)]
pub struct List {
    pub dependencies: Vec<Dependency>,
    /// The addresses of further indexes, and conda's channels.
    indexes: Vec<String>,
    is_optional: bool,
}

pub enum Reading {
    Nothing,
    Settled(Framework),
    /// A line for each sign.
    Unsettled(Vec<String>),
}

pub fn read(folder: &Path) -> Reading {
    let python = pip::python_of(folder);
    let (mut signs, mut mentioned) = (Vec::new(), Vec::new());
    for (file, is_root) in files_in(folder) {
        let name = file.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        let Some(place) = place_of(&name, is_root) else { continue };
        let Some(text) = files::read_text(&file).ok().flatten().filter(|_| !is_ignored(&file))
        else {
            continue;
        };
        for list in lists_in(&file, &text, python) {
            let place = if list.is_optional { Place::Optional } else { place };
            signs.extend(Sign::of(&list, python, place, &file));
        }
        if place == Place::Readme {
            mentioned.extend(
                scripts::mentions(&text).iter().filter_map(|it| Sign::of(it, python, place, &file)),
            );
        }
    }
    // Prose may name a minimum, or what the authors happened to use, so it settles no version.
    if signs.iter().all(|it| it.certainty == Certainty::Open) {
        let majors = |signs: &[Sign]| {
            signs
                .iter()
                .flat_map(|it| &it.framework.cuda)
                .map(Version::major)
                .collect::<BTreeSet<_>>()
        };
        let (versioned, open): (Vec<_>, Vec<_>) =
            mentioned.into_iter().partition(|it| it.certainty != Certainty::Open);
        // Code for today's PyTorch is rarely written against one from before CUDA 11.
        if majors(&versioned).last().is_some_and(|newest| *newest < 11) {
            return Reading::Unsettled(versioned.iter().map(ToString::to_string).collect());
        }
        signs.extend(open);
    }
    settle(signs)
}

/// The lists in a file, by its name. `python` is the minor version of the project's Python 3.
pub fn lists_in(file: &Path, text: &str, python: Option<u32>) -> Vec<List> {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let is = |pattern: &str| fast_glob::glob_match(pattern, &name);
    let reader = pip::Reader::new(python);
    match () {
        () if is("{pixi.lock,conda-lock.yml}") => vec![conda::lock(text)],
        () if is("{*.lock,pylock*.toml}") => vec![pip::lock(text)],
        () if is("{pyproject.toml,pixi.toml,pipfile}") => reader.manifest(text),
        () if is("*.{yml,yaml}") => vec![conda::environment(text, file, &reader)],
        () if is("*{dockerfile,containerfile}*") => vec![scripts::dockerfile(text, &reader)],
        () if is("*.{md,rst,sh}") => scripts::commands(text, &reader),
        () if is("setup.{py,cfg}") => vec![reader.setup(text)],
        () => vec![reader.requirements(text, file)],
    }
}

fn files_in(folder: &Path) -> impl Iterator<Item = (PathBuf, bool)> {
    let inner = SUBFOLDERS.split(' ').map(|name| (folder.join(name), false));
    let in_folder = |(folder, is_root): (PathBuf, bool)| {
        let mut entries = files::entries(&folder).unwrap_or_default();
        entries.retain(|(name, _)| place_of(&name.to_ascii_lowercase(), is_root).is_some());
        entries.into_iter().take(MOST_FILES).map(move |(_, path)| (path, is_root))
    };
    [(folder.to_owned(), true)].into_iter().chain(inner).flat_map(in_folder)
}

fn place_of(name: &str, is_root: bool) -> Option<Place> {
    // Most of a large folder's files end here.
    let extension = name.rsplit('.').next()?;
    if !"lock toml yml yaml txt in md rst sh py cfg pipfile".split(' ').any(|it| it == extension)
        && !name.contains("erfile")
    {
        return None;
    }
    let is = |pattern: &str| fast_glob::glob_match(pattern, name);
    let is_list = is(
        "{*requirements*.{txt,in},*{env,conda}*.{yml,yaml},pyproject.toml,pixi.toml,pipfile,setup.py,setup.cfg}",
    );
    Some(match () {
        () if is("{uv,poetry,pdm,pixi}.lock") || is("{pylock*.toml,conda-lock.yml}") => Place::Lock,
        () if is("*{dockerfile,containerfile}*") => Place::Docker,
        () if is("{readme,install,installation}.{md,rst}") || is("{install,setup}*.sh") => {
            Place::Readme
        }
        () if is("*{dev,test,doc,lint,example,optional,cpu,rocm,mac}*.{txt,in,yml,yaml}")
            && (is_list || !is_root) =>
        {
            Place::Optional
        }
        () if is_list && is_root => Place::Root,
        () if is_list || !is_root && is("*.{txt,in,yml,yaml}") => Place::Subfolder,
        () => return None,
    })
}

fn settle(mut signs: Vec<Sign>) -> Reading {
    // Instructions that name the pinned version tell which of its builds is meant.
    let pinned: Vec<_> = signs
        .iter()
        .filter(|it| it.certainty == Certainty::Implied && it.place < Place::Docker)
        .map(|it| it.framework.version.clone())
        .collect();
    for sign in &mut signs {
        let is_of_pinned =
            sign.framework.version.is_some() && pinned.contains(&sign.framework.version);
        if sign.certainty == Certainty::Stated
            && is_of_pinned
            && matches!(sign.place, Place::Docker | Place::Readme)
        {
            (sign.place, sign.is_alternative) = (Place::Root, true);
        }
    }
    // A major version only narrows the others down.
    let major = signs
        .iter()
        .filter(|it| it.certainty == Certainty::Major && it.place <= Place::Root)
        .min_by_key(|it| it.place)
        .cloned();
    if let Some(major) = &major {
        signs.retain(|it| {
            it.place <= Place::Root && it.certainty < Certainty::Major
                || !common(&it.framework.cuda, &major.framework.cuda).is_empty()
        });
    }
    let Some(best) = signs.iter().map(Sign::rank).min() else { return Reading::Nothing };
    // Instructions that install the usual PyTorch may give another build only as an example.
    let is_rival = |it: &Sign| {
        best.1 == Place::Readme
            && it.place == Place::Readme
            && it.certainty == Certainty::Open
            && it.framework.name == PYTORCH
    };
    let is_doubtful = best.2 == Certainty::Stated
        && signs.iter().any(is_rival)
        && signs.iter().all(|it| it.rank() != best || it.framework.version.is_none());
    if is_doubtful {
        return Reading::Unsettled(
            signs
                .iter()
                .filter(|it| it.rank() == best || is_rival(it))
                .map(ToString::to_string)
                .collect(),
        );
    }
    signs.retain(|sign| sign.rank() == best);
    let choices = || signs.iter().map(|sign| sign.framework.cuda.clone());
    let mut cuda = choices().reduce(|a, b| common(&a, &b)).unwrap_or_default();
    if cuda.is_empty() && signs.iter().all(|sign| sign.is_alternative) {
        cuda = choices().flatten().collect();
    }
    let Some(first) = signs.iter().find(|sign| !common(&sign.framework.cuda, &cuda).is_empty())
    else {
        return Reading::Unsettled(signs.iter().map(ToString::to_string).collect());
    };
    cuda.sort();
    cuda.dedup();
    let lacks = major.map_or(first.framework.lacks.clone(), |it| it.framework.lacks);
    Reading::Settled(Framework { cuda, lacks, ..first.framework.clone() })
}

/// What both allow, where `12` allows every 12.x.
fn common(a: &[Version], b: &[Version]) -> Vec<Version> {
    let narrower = |a: &Version, b: &Version| {
        if a.covers(b) { Some(b.clone()) } else { b.covers(a).then(|| a.clone()) }
    };
    a.iter().flat_map(|a| b.iter().filter_map(move |b| narrower(a, b))).collect()
}
