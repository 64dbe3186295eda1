//! The files of pip, uv, Poetry and their kin.

use std::path::{Path, PathBuf};

use pep508_rs::{
    MarkerEnvironment, MarkerEnvironmentBuilder, MarkerTree, Requirement, VerbatimUrl, VersionOrUrl,
};
use toml::{Table, Value};

use super::{Dependency, List, conda};
use crate::files;
use crate::model::Version;

const MOST_INCLUDES: usize = 100;
/// Longer requirements are not read, since the parser recurses into brackets.
const LONGEST: usize = 1000;

/// Reads requirements for this system.
pub(super) struct Reader(MarkerEnvironment);

/// The minor version of the Python 3 that a project is for.
pub(super) fn python_of(folder: &Path) -> Option<u32> {
    let version: Version =
        files::read_small_text(&folder.join(".python-version")).ok()??.trim().parse().ok()?;
    Some(version.minor())
}

/// The names in `build-system.requires` of a source folder, each with its requirement.
pub fn build_requirements(folder: &Path) -> Vec<(String, String)> {
    let text = files::read_text(&folder.join("pyproject.toml")).ok().flatten().unwrap_or_default();
    let (table, reader) = (Value::Table(text.parse().unwrap_or_default()), Reader::new(None));
    let requirements = strings(at(&table, "build-system.requires"));
    requirements
        .filter_map(|text| Some((reader.requirement(text)?.name, text.to_owned())))
        .collect()
}

pub(super) fn lock(text: &str) -> List {
    let table = Value::Table(text.parse().unwrap_or_default());
    let packages = table
        .get("package")
        .or(table.get("packages"))
        .and_then(Value::as_array)
        .into_iter()
        .flatten();
    let locked = |package: &Value| {
        Some(Dependency::new(package.get("name")?.as_str()?, package.get("version")?.as_str()?))
    };
    List { dependencies: packages.filter_map(locked).collect(), ..List::default() }
}

/// The parser panics at a name or extra that ends in punctuation, as in `torch-==2.1`.
fn has_whole_names(requirement: &str) -> bool {
    let names = requirement.split([';', '@', '<', '>', '=', '!', '~']).next().unwrap_or_default();
    let mut words = names.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c));
    !words.any(|word| word.ends_with(['-', '_', '.']))
}

impl Reader {
    pub fn new(python: Option<u32>) -> Self {
        let python = format!("3.{}", python.unwrap_or(12));
        let (os_name, platform_system, sys_platform) =
            if cfg!(windows) { ("nt", "Windows", "win32") } else { ("posix", "Linux", "linux") };
        let builder = MarkerEnvironmentBuilder {
            implementation_name: "cpython",
            implementation_version: &python,
            os_name,
            platform_machine: if cfg!(windows) { "AMD64" } else { std::env::consts::ARCH },
            platform_python_implementation: "CPython",
            platform_release: "",
            platform_system,
            platform_version: "",
            python_full_version: &python,
            python_version: &python,
            sys_platform,
        };
        Self(builder.try_into().expect("the versions are valid"))
    }

    /// A PEP 508 requirement, unless its marker is for another system.
    pub fn requirement(&self, text: &str) -> Option<Dependency> {
        let parsed: Requirement<VerbatimUrl> = Some(text)
            .filter(|it| it.len() < LONGEST && !it.contains("${") && has_whole_names(it))?
            .trim()
            .parse()
            .ok()?;
        let mut dependency = Dependency::new(parsed.name.as_ref(), "");
        dependency.extras = parsed.extras.iter().map(ToString::to_string).collect();
        match parsed.version_or_url {
            Some(VersionOrUrl::VersionSpecifier(versions)) => {
                let locals = versions.iter().flat_map(|it| it.version().local());
                dependency.origin = locals.map(|part| part.to_string() + ".").collect();
                dependency.versions = versions;
            }
            Some(VersionOrUrl::Url(url)) => dependency.origin = url.to_string().replace("%2B", "+"),
            None => {}
        }
        parsed.marker.evaluate(&self.0, &[]).then_some(dependency)
    }

    /// A requirements file, with those that it includes.
    pub fn requirements(&self, text: &str, file: &Path) -> List {
        let mut list = List::default();
        let (mut unread, mut seen) =
            (vec![(file.to_owned(), text.to_owned())], vec![file.to_owned()]);
        while let Some((file, text)) = unread.pop() {
            for line in text.replace("\\\r\n", " ").replace("\\\n", " ").lines() {
                let is_comment =
                    |&(at, _): &(usize, &str)| at == 0 || line[..at].ends_with(char::is_whitespace);
                let line = line
                    [..line.match_indices('#').find(is_comment).map_or(line.len(), |(at, _)| at)]
                    .trim();
                let included =
                    self.read_line(line, &mut list).map(|name| file.with_file_name(name));
                if let Some(path) =
                    included.filter(|it| !seen.contains(it) && seen.len() < MOST_INCLUDES)
                {
                    unread.extend(
                        files::read_text(&path).ok().flatten().map(|text| (path.clone(), text)),
                    );
                    seen.push(path);
                }
            }
        }
        list
    }

    /// Returns the file that the line includes.
    pub fn read_line(&self, line: &str, list: &mut List) -> Option<PathBuf> {
        if !line.starts_with('-') {
            let text = line.split(" --").next()?;
            let wheel = text
                .rsplit('/')
                .next()
                .filter(|it| it.contains(".whl") && !text.contains('@'))
                .and_then(|it| it.split('-').next());
            list.dependencies.extend(
                self.requirement(&wheel.map_or(text.into(), |name| format!("{name} @ {text}"))),
            );
            return None;
        }
        let (option, value) = line.split_once([' ', '\t', '=']).or(line.split_at_checked(2))?;
        match option {
            "-r" | "--requirement" | "-c" | "--constraint" => return Some(value.trim().into()),
            "-i" | "--index-url" | "--extra-index-url" | "-f" | "--find-links" | "--index" => {
                list.indexes.push(value.trim().into());
            }
            _ => {}
        }
        None
    }

    /// The requirements among the quoted strings of `setup.py`, or the lines of `setup.cfg`.
    pub fn setup(&self, text: &str) -> List {
        let start = text.split_once("install_requires").map_or("", |(_, rest)| rest);
        let list = start
            .split("]\n")
            .next()
            .unwrap_or_default()
            .split("],")
            .next()
            .unwrap_or_default()
            .split("\n\n")
            .next()
            .unwrap_or_default();
        let pieces = list
            .lines()
            .filter(|line| !line.trim_start().starts_with('#'))
            .flat_map(|line| line.split(['"', '\'']));
        // An extension builds against whichever PyTorch is there.
        let torch = text.contains("torch.utils.cpp_extension").then_some("torch");
        let mut dependencies: Vec<_> = pieces.filter_map(|it| self.requirement(it)).collect();
        if dependencies.iter().all(|it| it.name != "torch") {
            dependencies.extend(torch.and_then(|it| self.requirement(it)));
        }
        List { dependencies, ..List::default() }
    }

    /// `pyproject.toml`, `pixi.toml` or a `Pipfile`: the main list, then one for each extra, group and feature.
    pub fn manifest(&self, text: &str) -> Vec<List> {
        let root = Value::Table(text.parse().unwrap_or_default());
        let pixi = at(&root, "tool.pixi").unwrap_or(&root);
        let mut main = self.of_requirements(&root, at(&root, "project.dependencies"), None);
        for table in ["tool.poetry.dependencies", "packages"] {
            main.dependencies.extend(self.of_table(&root, at(&root, table)));
        }
        self.add_pixi(&root, pixi, &mut main);
        main.indexes.extend(
            indexes(&root)
                .filter(|index| {
                    index.get("explicit").is_none()
                        && at(index, "priority").is_none_or(|it| it.as_str() != Some("explicit"))
                })
                .filter_map(url),
        );
        main.indexes.extend(
            ["tool.uv.index-url", "tool.uv.extra-index-url", "tool.uv.find-links"]
                .iter()
                .flat_map(|key| strings(at(&root, key)))
                .map(str::to_owned),
        );

        let groups = ["project.optional-dependencies", "dependency-groups"]
            .into_iter()
            .flat_map(|key| entries(at(&root, key)));
        let mut optional: Vec<List> = groups
            .map(|(name, list)| self.of_requirements(&root, Some(list), Some(name)))
            .collect();
        for (_, feature) in entries(pixi.get("feature")) {
            optional.push(List::default());
            self.add_pixi(&root, feature, optional.last_mut().expect("it has just been added"));
        }
        let optional: Vec<_> = optional
            .into_iter()
            .map(|list| List { is_optional: true, indexes: main.indexes.clone(), ..list })
            .collect();
        std::iter::once(main).chain(optional).collect()
    }

    fn of_requirements(&self, root: &Value, list: Option<&Value>, group: Option<&str>) -> List {
        let mut dependencies: Vec<Dependency> =
            strings(list).filter_map(|it| self.requirement(it)).collect();
        for dependency in &mut dependencies {
            let is_for_us = |source: &&Value| {
                let own = source.get("extra").or(source.get("group")).and_then(Value::as_str);
                (own.is_none() || own == group) && self.holds(source.get("marker"))
            };
            let sources = at(root, "tool.uv.sources").and_then(|it| it.get(&dependency.name));
            let source = items(sources).find(is_for_us);
            dependency.origin.extend(source.and_then(|it| address(root, it, "index")));
        }
        List { dependencies, ..List::default() }
    }

    /// A table of names and versions, as Poetry, Pipenv and pixi have for pip's packages.
    fn of_table(&self, root: &Value, table: Option<&Value>) -> Vec<Dependency> {
        let read = |(name, value): (&str, &Value)| {
            let is_here = |it: &&Value| {
                self.holds(it.get("markers"))
                    && it
                        .get("platform")
                        .and_then(Value::as_str)
                        .is_none_or(|it| it == self.0.sys_platform())
            };
            let value = items(Some(value)).find(is_here)?;
            let mut dependency = Dependency::new(
                name,
                value.get("version").unwrap_or(value).as_str().unwrap_or_default(),
            );
            dependency.extras = strings(value.get("extras")).map(str::to_owned).collect();
            dependency
                .origin
                .extend(address(root, value, "source").or_else(|| address(root, value, "index")));
            Some(dependency)
        };
        entries(table).filter_map(read).collect()
    }

    fn add_pixi(&self, root: &Value, pixi: &Value, list: &mut List) {
        let target = if cfg!(windows) { "target.win-64" } else { "target.linux-64" };
        for scope in [Some(pixi), at(pixi, target)].into_iter().flatten() {
            for (name, value) in entries(scope.get("dependencies")) {
                let field = |key: &str| value.get(key).and_then(Value::as_str).unwrap_or_default();
                list.dependencies.push(conda::dependency(
                    name,
                    value.as_str().unwrap_or(field("version")),
                    &format!("{} {}", field("build"), field("channel")),
                ));
            }
            list.dependencies.extend(self.of_table(root, scope.get("pypi-dependencies")));
        }
    }

    fn holds(&self, marker: Option<&Value>) -> bool {
        let marker = marker
            .and_then(Value::as_str)
            .filter(|it| it.len() < LONGEST)
            .and_then(|it| it.parse::<MarkerTree>().ok());
        marker.is_none_or(|it| it.evaluate(&self.0, &[]))
    }
}

/// Where a source leads: its own address, or that of the index which `key` names.
fn address(root: &Value, source: &Value, key: &str) -> Option<String> {
    url(source).or_else(|| {
        let name = source.get(key)?;
        indexes(root)
            .find(|index| index.get("name") == Some(name))
            .and_then(url)
            .or(name.as_str().map(str::to_owned))
    })
}

fn indexes(root: &Value) -> impl Iterator<Item = &Value> {
    ["tool.uv.index", "tool.poetry.source", "tool.pdm.source", "source"]
        .into_iter()
        .flat_map(|key| items(at(root, key)))
}

fn url(table: &Value) -> Option<String> {
    Some(table.get("url")?.as_str()?.replace("%2B", "+"))
}

fn at<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.').try_fold(value, |value, key| value.get(key))
}

/// An array's items, or a single value.
fn items(value: Option<&Value>) -> impl Iterator<Item = &Value> {
    value.into_iter().flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice))
}

fn strings(value: Option<&Value>) -> impl Iterator<Item = &str> {
    items(value).filter_map(Value::as_str)
}

fn entries(value: Option<&Value>) -> impl Iterator<Item = (&str, &Value)> {
    value
        .and_then(Value::as_table)
        .into_iter()
        .flat_map(Table::iter)
        .map(|(key, value)| (key.as_str(), value))
}

/// Whether an installed version meets a requirement.
pub fn is_met(requirement: &str, version: &str) -> bool {
    let wanted = Reader::new(None).requirement(requirement);
    wanted
        .zip(version.parse().ok())
        .is_none_or(|(wanted, version)| wanted.versions.contains(&version))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_ends_in_punctuation_is_no_requirement() {
        let name = |text| Reader::new(None).requirement(text).map(|it| it.name);
        assert_eq!(name("torch_geometric[a-b] ==2.*").as_deref(), Some("torch-geometric"));
        assert_eq!(["torch-==2.1", "torch. 2", "jax[cuda12_]"].map(name), [None, None, None]);
    }
}
