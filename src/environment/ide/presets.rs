//! `CMakeUserPresets.json`. cudaup owns one hidden preset. The visible one that inherits from it is
//! written once, and is then the user's to change.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};

use super::Setup;
use crate::environment::{Description, Entry};
use crate::host::msvc::integration;
use crate::model::ADDON_VARIABLES;

pub(super) const FILE: &str = "CMakeUserPresets.json";
pub const NAME: &str = "cudaup";
const BASE: &str = "cudaup-toolkit";

/// `own` has the fields of cudaup's preset that differ between systems.
pub(super) fn merge(existing: Option<&str>, own: Value) -> Result<String> {
    let text = existing.map_or("{}", |text| text.trim_start_matches('\u{feff}'));
    let mut file: Map<String, Value> = serde_json::from_str(text)?;
    file.entry("version").or_insert(3.into());
    let presets = file.entry("configurePresets").or_insert(json!([]));
    let presets = presets.as_array_mut().context("`configurePresets` is not a list")?;

    let mut base = json!({ "name": BASE, "hidden": true, "vendor": { NAME: { "note": "`cudaup ide` rewrites this preset" } } });
    overlay(&mut base, own);
    match presets.iter_mut().find(|preset| preset["name"] == BASE) {
        Some(earlier) => {
            ensure!(earlier["vendor"][NAME].is_object(), "its preset `{BASE}` is not cudaup's");
            overlay(earlier, base);
        }
        None => presets.push(base),
    }
    match presets.iter().find(|preset| preset["name"] == NAME) {
        Some(own) => {
            let parents = &own["inherits"];
            let inherits =
                parents == BASE || parents.as_array().is_some_and(|all| all.contains(&BASE.into()));
            ensure!(inherits, "its preset `{NAME}` does not inherit from `{BASE}`");
        }
        None => presets
            .push(json!({ "name": NAME, "displayName": "CUDA from cudaup", "inherits": BASE })),
    }
    Ok(format!("{:#}\n", Value::Object(file)))
}

/// A build folder keeps its toolkit, so each toolkit has its own.
pub(super) fn build_folder(prefix: &Path) -> String {
    format!("build/cuda-{}", prefix.file_name().unwrap_or_default().display())
}

fn literal(text: &str) -> String {
    text.replace('$', "${dollar}")
}

pub(super) fn for_editors(entry: Entry) -> Result<Value> {
    let Description { values, folders } = entry.description()?;
    let text = |path: &Path| literal(&path.to_string_lossy());
    // Null takes out the compiler and the add-ons of an earlier toolkit.
    let optional = ADDON_VARIABLES.iter().flat_map(|(_, roots, _)| *roots).chain(&["CUDAHOSTCXX"]);
    let mut environment: Map<_, _> = optional.map(|name| ((*name).into(), Value::Null)).collect();
    environment.extend(values.iter().map(|(name, value)| ((*name).into(), text(value).into())));
    for name in ["PATH", "CMAKE_LIBRARY_PATH"] {
        let own = folders.iter().filter(|(it, _)| *it == name).map(|(_, folder)| text(folder));
        environment.insert(
            name.into(),
            own.chain([format!("$penv{{{name}}}")]).collect::<Vec<_>>().join(":").into(),
        );
    }
    let architectures: Vec<_> = entry.targets().list.iter().map(|it| it.undotted()).collect();
    environment.insert(
        "CUDAARCHS".into(),
        Some(architectures.join(";")).filter(|it| !it.is_empty()).into(),
    );
    let mut preset = json!({
        "binaryDir": format!("${{sourceDir}}/{}", literal(&build_folder(&entry.toolkit.prefix))),
        "cacheVariables": { "CMAKE_EXPORT_COMPILE_COMMANDS": "ON" },
        "environment": environment,
    });
    // With makefiles, CMake hides nvcc's include folders in a file that clangd cannot read.
    if entry.context.env.programs("ninja").next().is_some() {
        preset["generator"] = "Ninja".into();
    }
    Ok(preset)
}

pub(super) fn for_studio(setup: &Setup) -> Result<Value> {
    let (prefix, path) = (literal(&setup.prefix.to_string_lossy()), literal(&setup.path));

    let cuda = literal(&integration::cuda_field(&setup.prefix)?);
    Ok(json!({
        "generator": setup.generator,
        "architecture": "x64",
        "toolset": format!("{},{cuda}", setup.msvc),
        "binaryDir": format!("${{sourceDir}}/{}", literal(&build_folder(&setup.prefix))),
        "cacheVariables": { "CMAKE_VS_DEBUGGER_ENVIRONMENT": format!("PATH={path};%PATH%") },
        "environment": {
            "CUDA_PATH": prefix,
            "CUDAToolkit_ROOT": prefix,
            "PATH": format!("{path};$penv{{PATH}}"),
        },
    }))
}

/// Keeps whatever the user has added.
fn overlay(earlier: &mut Value, new: Value) {
    match (earlier, new) {
        (Value::Object(earlier), Value::Object(new)) => {
            for (key, value) in new {
                overlay(earlier.entry(key).or_insert(Value::Null), value);
            }
        }
        (earlier, new) => *earlier = new,
    }
}

#[cfg(test)]
mod tests {
    fn merge(existing: Option<&str>, setup: &Setup) -> Result<String> {
        super::merge(existing, for_studio(setup)?)
    }
    use super::super::example;
    use super::*;

    #[test]
    fn a_second_run_changes_the_toolkit_and_keeps_the_rest() {
        let own =
            r#"{ "version": 6, "include": ["a.json"], "configurePresets": [{ "name": "mine" }] }"#;
        let mut file: Value = merge(Some(own), &example("old")).unwrap().parse().unwrap();
        file["configurePresets"][1]["environment"]["MINE"] = "1".into();
        file["configurePresets"][2]["binaryDir"] = "out".into();

        let text = merge(Some(&file.to_string()), &example("$new")).unwrap();
        assert!(!text.contains("old"), "{text}");
        let merged: Value = text.parse().unwrap();
        assert_eq!((&merged["version"], &merged["include"]), (&json!(6), &json!(["a.json"])));
        let [mine, base, visible] = &merged["configurePresets"].as_array().unwrap()[..] else {
            panic!("{text}")
        };
        assert_eq!((mine, visible), (&file["configurePresets"][0], &file["configurePresets"][2]));
        assert_eq!(base["environment"]["MINE"], "1");
        assert_eq!(base["toolset"], "v143,cuda=${dollar}new");
    }

    #[test]
    fn what_cannot_be_merged_is_refused() {
        for text in [
            "// a comment\n{}",
            "[]",
            r#"{ "configurePresets": {} }"#,
            r#"{ "configurePresets": [{ "name": "cudaup-toolkit" }] }"#,
            r#"{ "configurePresets": [{ "name": "cudaup" }] }"#,
        ] {
            assert!(merge(Some(text), &example("P")).is_err(), "{text}");
        }
    }
}
