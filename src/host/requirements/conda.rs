//! conda's specs, environment files and locks.

use std::path::Path;

use yaml_rust2::parser::{Event, Parser};

use super::pip::Reader;
use super::{Dependency, List};

pub(super) fn dependency(name: &str, versions: &str, origin: &str) -> Dependency {
    Dependency {
        origin: format!("{origin} {versions}"),
        is_conda: true,
        ..Dependency::new(name, versions)
    }
}

/// Reads `channel::name=1.2=build`, `name 1.2.* build` and `name>=1,<2`.
pub(super) fn spec(text: &str) -> Option<Dependency> {
    let (channel, rest) = text.rsplit_once("::").unwrap_or(("", text));
    let rest = rest.trim();
    let (name, rest) = rest.split_at(rest.find(|c| " =<>!~[".contains(c)).unwrap_or(rest.len()));
    let rest = ["<", ">", "=", ","]
        .iter()
        .fold(rest.trim().to_owned(), |text, sign| text.replace(&format!("{sign} "), sign));
    // The build follows a space, or an equals sign that is no part of an operator.
    let is_break = |&(at, c): &(usize, char)| {
        c == ' ' || c == '=' && rest[..at].ends_with(|c: char| c.is_alphanumeric() || c == '*')
    };
    let (versions, build) =
        rest.split_at(rest.char_indices().find(is_break).map_or(rest.len(), |(at, _)| at));
    (!name.is_empty()).then(|| dependency(name, versions, &format!("{build} {channel}")))
}

pub(super) fn environment(text: &str, file: &Path, reader: &Reader) -> List {
    let (mut list, mut for_pip) = (List::default(), String::new());
    for (key, item) in list_items(text) {
        match &*key {
            "dependencies" => list.dependencies.extend(spec(&item)),
            "channels" => list.indexes.push(item),
            "pip" => for_pip.extend([&item, "\n"]),
            _ => {}
        }
    }
    let of_pip = reader.requirements(&for_pip, file);
    list.dependencies.extend(of_pip.dependencies);
    // A channel's label says nothing of pip's packages.
    if list.dependencies.iter().any(|it| it.name == "torch") {
        list.indexes.clear();
    }
    list.indexes.splice(0..0, of_pip.indexes);
    list
}

/// By the file names in its addresses.
pub(super) fn lock(text: &str) -> List {
    let subdir = if cfg!(windows) { "/win-64/" } else { "/linux-64/" };
    let locked = |line: &str| {
        let file = line.rsplit('/').next()?.replace("%2B", "+");
        if file.contains(".whl") {
            let mut parts = file.split('-');
            return Some(Dependency::new(parts.next()?, parts.next()?));
        }
        let mut parts =
            file.rsplitn(3, '-').filter(|_| line.contains(subdir) || line.contains("/noarch/"));
        let (build, version) = (parts.next()?, parts.next()?);
        Some(dependency(parts.next()?, version, build))
    };
    List { dependencies: text.lines().filter_map(locked).collect(), ..List::default() }
}

/// Each text that is an item of a list, with that list's key. Aliases are not followed, since they can multiply.
fn list_items(text: &str) -> Vec<(String, String)> {
    let mut parser = Parser::new_from_str(text);
    let (mut open, mut last, mut items) = (Vec::<Option<String>>::new(), String::new(), Vec::new());
    while let Ok((event, _)) = parser.next_token() {
        match event {
            Event::StreamEnd => break,
            Event::SequenceStart(..) => open.push(Some(last.clone())),
            Event::MappingStart(..) => open.push(None),
            Event::SequenceEnd | Event::MappingEnd => drop(open.pop()),
            Event::Scalar(value, ..) => match open.last() {
                Some(Some(key)) => items.push((key.clone(), value)),
                _ => last = value.chars().take(16).collect(),
            },
            _ => {}
        }
    }
    items
}
