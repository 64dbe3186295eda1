//! What each release has: the reader of `manifests/owners.toml` and `manifests/history.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::model::{Component, Version, VersionRange};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Group {
    family: Option<String>,
    pub cuda: VersionRange,
    pub moved_to: Option<String>,
    pub usual: bool,
    headers: String,
    libraries: String,
    names: String,
    options: String,
}

/// A header or library: who has it, and in which releases.
pub(super) struct Owned {
    pub owner: Component,
    pub cuda: VersionRange,
}

/// `header` is as in `#include`.
pub(super) fn header(header: &str) -> Option<Owned> {
    let exact = OWNERS.group.iter().find(|group| lists(&group.headers, header));
    let written = HISTORY
        .group
        .iter()
        .find(|group| group.moved_to.is_none() && covers(&group.headers, header));
    let owner = match exact.and_then(|group| group.family.as_deref()) {
        Some(family) => Component::whole(family),
        None => Component::whole(Component::owning(&format!("include/{header}"))?.family()),
    };
    Some(Owned { owner, cuda: bounded(written, exact)? })
}

pub(super) fn move_of(header: &str) -> Option<&'static Group> {
    HISTORY.group.iter().find(|group| group.moved_to.is_some() && covers(&group.headers, header))
}

/// `library` is as after `-l`, in any case.
pub(super) fn library(library: &str) -> Option<Owned> {
    let start = format!("lib{}.so.", library.to_ascii_lowercase());
    let exact = OWNERS.group.iter().find(|group| {
        group.libraries.split_whitespace().any(|it| it.to_ascii_lowercase().starts_with(&start))
    });
    let written = HISTORY.group.iter().find(|group| covers_in_any_case(&group.libraries, library));
    let cuda = written.map(|group| group.cuda.clone()).or(exact.map(|_| VersionRange::default()))?;
    let owner = match exact.and_then(|group| group.family.as_deref()) {
        Some(family) => Component::whole(family),
        None => Component::owning(&format!("lib64/lib{library}.so"))
            .or_else(|| Component::spelled(library).ok())
            .map(|owner| Component::whole(owner.family()))?,
    };
    Some(Owned { owner, cuda })
}

/// The releases whose `library` has `number` in its file name.
pub(super) fn releases_with_number(library: &str, number: &Version) -> VersionRange {
    let mut rows = HISTORY.number.iter().filter(|row| covers_in_any_case(&row.libraries, library));
    let written = rows.find_map(|row| row.is.get(number)).cloned();
    let soname = format!("lib{library}.so.{number}");
    let exact = || {
        let group = OWNERS.group.iter().find(|group| lists(&group.libraries, &soname))?;
        // The table's open start is 12.0, and a soname does not reach back further.
        let since = group.cuda.since.clone().or(Some(Version::new(&[12, 0])));
        Some(VersionRange { since, ..group.cuda.clone() })
    };
    written.or_else(exact).unwrap_or_else(|| match number.major() {
        7..100 if number.is_exact() => VersionRange::of(Version::new(&[number.major()])),
        7..100 => VersionRange::of(number.clone()),
        _ => VersionRange::default(),
    })
}

/// The releases that have a function, type or constant, if it is one that came or went.
pub(super) fn name(name: &str) -> Option<VersionRange> {
    let written = HISTORY.group.iter().find(|group| covers(&group.names, name));
    bounded(written, OWNERS.group.iter().find(|group| lists(&group.names, name)))
}

/// The releases whose nvcc has an option, or a value for one.
pub(super) fn option(option: &str) -> Option<VersionRange> {
    let group = HISTORY.group.iter().find(|group| lists(&group.options, option))?;
    Some(group.cuda.clone())
}

/// Archives decide, except where nothing was read of them, which is before 12.0.
fn bounded(written: Option<&Group>, exact: Option<&Group>) -> Option<VersionRange> {
    let mut cuda = exact.or(written)?.cuda.clone();
    if let Some(written) = written {
        cuda.since = cuda.since.or_else(|| written.cuda.since.clone());
    }
    Some(cuda)
}

fn lists(words: &str, word: &str) -> bool {
    !word.is_empty() && words.contains(word) && words.split_whitespace().any(|it| it == word)
}

fn covers(patterns: &str, word: &str) -> bool {
    patterns.split_whitespace().any(|pattern| fast_glob::glob_match(pattern, word))
}

fn covers_in_any_case(patterns: &str, word: &str) -> bool {
    covers(&patterns.to_ascii_lowercase(), &word.to_ascii_lowercase())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    group: Vec<Group>,
    #[serde(default)]
    number: Vec<Number>,
}

#[derive(Deserialize)]
struct Number {
    libraries: String,
    is: BTreeMap<Version, VersionRange>,
}

static OWNERS: LazyLock<Table> =
    LazyLock::new(|| read(include_str!("../../../manifests/owners.toml")));
static HISTORY: LazyLock<Table> =
    LazyLock::new(|| read(include_str!("../../../manifests/history.toml")));

fn read(text: &str) -> Table {
    toml::from_str(text).expect("the built-in table is valid")
}
