//! The lines with which plain `uv sync` builds a project's PyTorch extensions. No variable reaches those builds.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, TableLike, Value};

use crate::files;
use crate::project::Project;

pub struct Edit {
    /// What is new, as TOML.
    pub lines: String,
    file: PathBuf,
    text: String,
}

impl Edit {
    pub fn write(&self) -> Result<()> {
        files::replace(&self.file, self.text.as_bytes())
    }
}

/// `None` if uv builds no extension here, or has all that it needs.
pub fn edit(project: &Project, prefix: &Path) -> Option<Edit> {
    let lock: toml::Table =
        files::read_text(&project.folder.join("uv.lock")).ok()??.parse().ok()?;
    let file = project.folder.join("pyproject.toml");
    let mut document: DocumentMut = files::read_text(&file).ok()??.parse().ok()?;
    let mut new = DocumentMut::new();

    let mut torch = InlineTable::from_iter([("requirement", "torch")]);
    torch.insert("match-runtime", true.into());
    let mut variables = InlineTable::from_iter([("CUDA_HOME", prefix.to_str()?)]);
    let list = &project.pin.architectures.listed;
    if !list.is_empty() {
        variables.insert("TORCH_CUDA_ARCH_LIST", super::architectures::torch_list(list).into());
        variables.insert("FORCE_CUDA", "1".into());
    }
    for name in extensions(&lock, &project.folder) {
        let dependencies = table_at(&mut document, "extra-build-dependencies")?;
        if !dependencies.contains_key(name) {
            let value = Item::Value(Array::from_iter([Value::from(torch.clone())]).into());
            dependencies.insert(name, value.clone());
            table_at(&mut new, "extra-build-dependencies")?.insert(name, value);
        }
        let own = table_at(&mut document, "extra-build-variables")?
            .entry(name)
            .or_insert(InlineTable::new().into())
            .as_table_like_mut()?;
        if variables
            .iter()
            .any(|(key, value)| own.get(key).and_then(Item::as_str) != value.as_str())
        {
            for (key, value) in &variables {
                own.insert(key, value.clone().into());
            }
            table_at(&mut new, "extra-build-variables")?.insert(name, variables.clone().into());
        }
    }
    (!new.is_empty()).then(|| Edit { lines: new.to_string(), file, text: document.to_string() })
}

/// The locked packages that are built from source, and against PyTorch.
fn extensions<'a>(lock: &'a toml::Table, folder: &Path) -> BTreeSet<&'a str> {
    let packages = || lock.get("package").and_then(toml::Value::as_array).into_iter().flatten();
    let is_torch = |it: &toml::Value| it.get("name").and_then(toml::Value::as_str) == Some("torch");
    let is_extension = |package: &&toml::Value| {
        let source = |key| package.get("source")?.get(key)?.as_str();
        match source("editable").or(source("directory")) {
            Some(path) => files::read_text(&folder.join(path).join("setup.py"))
                .is_ok_and(|it| it.is_some_and(|it| it.contains("cpp_extension"))),
            None => {
                source("virtual").is_none()
                    && package.get("wheels").is_none()
                    && package
                        .get("dependencies")
                        .and_then(toml::Value::as_array)
                        .is_some_and(|all| all.iter().any(is_torch))
            }
        }
    };
    let has_torch = packages().any(is_torch);
    packages()
        .filter(|_| has_torch)
        .filter(is_extension)
        .filter_map(|it| it.get("name")?.as_str())
        .collect()
}

fn table_at<'a>(document: &'a mut DocumentMut, key: &str) -> Option<&'a mut dyn TableLike> {
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for key in ["tool", "uv", key] {
        let mut empty = Table::new();
        empty.set_implicit(true);
        table = table.entry(key).or_insert(empty.into()).as_table_like_mut()?;
    }
    Some(table)
}
