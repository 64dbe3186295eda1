//! Reads single fields of CMake's presets. CMake itself reports a faulty file.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Start;
use crate::files;

const MOST_FILES: usize = 64;
const MOST_PRESETS: usize = 1024;

/// The contents of each file.
struct Presets(Vec<Value>);

/// The build folder of a `configure`, `build` or `workflow` preset.
pub(super) fn binary_dir(start: &Start, source: &Path, kind: &str, name: &str) -> Option<PathBuf> {
    let presets = Presets::read(source);
    let name = match kind {
        "build" => presets.field(kind, name, "/configurePreset")?,
        "workflow" => presets.field(kind, name, "/steps/0/name")?,
        _ => name,
    };
    Some(source.join(expanded(start, &presets, source, name, "/binaryDir")?))
}

/// The first of these fields that a `configure` preset has.
pub(super) fn field(start: &Start, source: &Path, name: &str, pointers: &[&str]) -> Option<String> {
    let presets = Presets::read(source);
    pointers.iter().find_map(|pointer| expanded(start, &presets, source, name, pointer))
}

/// With its macros replaced.
fn expanded(
    start: &Start,
    presets: &Presets,
    source: &Path,
    name: &str,
    pointer: &str,
) -> Option<String> {
    let field = |pointer: &str| presets.field("configure", name, pointer);
    let value_of = |kind: &str, key: &str| match (kind, key) {
        ("", "sourceDir") => Some(source.to_str()?.to_owned()),
        ("", "sourceParentDir") => Some(source.parent()?.to_str()?.to_owned()),
        ("", "sourceDirName") => Some(source.file_name()?.to_str()?.to_owned()),
        ("", "presetName") => Some(name.to_owned()),
        ("", "generator") => Some(field("/generator")?.to_owned()),
        ("", "hostSystemName") => Some(if cfg!(windows) { "Windows" } else { "Linux" }.to_owned()),
        ("env" | "penv", _) => {
            let own = field(&format!("/environment/{key}")).filter(|_| kind == "env");
            Some(own.map(str::to_owned).or_else(|| start.context.env.text(key)).unwrap_or_default())
        }
        _ => None,
    };
    let mut text = field(pointer)?.to_owned();
    for _ in 0..MOST_FILES {
        let Some((before, rest)) = text.split_once('$') else { return Some(text) };
        let (kind, rest) = rest.split_once('{')?;
        let (key, after) = rest.split_once('}')?;
        text = format!("{before}{}{after}", value_of(kind, key)?);
    }
    None
}

impl Presets {
    fn read(source: &Path) -> Self {
        let mut unread =
            ["CMakePresets.json", "CMakeUserPresets.json"].map(|name| source.join(name)).to_vec();
        let mut read = Vec::new();
        while let Some(file) = unread.pop().filter(|_| read.len() < MOST_FILES) {
            let text = files::read_text(&file).ok().flatten().unwrap_or_default();
            let Ok(json) = serde_json::from_str::<Value>(&text) else { continue };
            let folder = file.parent().unwrap_or(source).to_owned();
            let included =
                json["include"].as_array().into_iter().flatten().filter_map(Value::as_str);
            unread.extend(
                included.map(|name| {
                    folder.join(name.replace("${sourceDir}", &source.to_string_lossy()))
                }),
            );
            read.push(json);
        }
        Self(read)
    }

    /// A text field of a preset, or of the first that it inherits from which has it.
    fn field(&self, kind: &str, name: &str, pointer: &str) -> Option<&str> {
        let all =
            || self.0.iter().filter_map(|json| json[format!("{kind}Presets")].as_array()).flatten();
        let mut unvisited = vec![name];
        for _ in 0..MOST_PRESETS {
            let name = unvisited.pop()?;
            let preset = all().find(|preset| preset["name"] == name)?;
            if let Some(value) = preset.pointer(pointer) {
                return value.as_str();
            }
            let parents = preset["inherits"]
                .as_array()
                .map_or(std::slice::from_ref(&preset["inherits"]), Vec::as_slice);
            unvisited.extend(parents.iter().rev().filter_map(Value::as_str));
        }
        None
    }
}
