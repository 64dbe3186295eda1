//! Builds the manifests into the library, and looks up conda-forge's address.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use rattler_conda_types::{Channel, ChannelConfig};

fn main() {
    let root = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").expect("cargo sets it"));
    let channel =
        Channel::from_str("conda-forge", &ChannelConfig::default_with_root_dir(root.clone()))
            .expect("a valid channel name");
    println!("cargo::rustc-env=CUDAUP_CONDA_FORGE_URL={}", channel.base_url.url());

    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    println!("cargo::rerun-if-changed=manifests/components.toml");
    fs::write(out.join("addon_variables.rs"), addon_variables(&root)).expect("OUT_DIR is writable");
    for (folder, extension) in [("releases", "toml"), ("addons", "toml"), ("exports", "txt")] {
        println!("cargo::rerun-if-changed=manifests/{folder}");
        fs::write(out.join(format!("{folder}.rs")), table_of(&root, folder, extension))
            .expect("OUT_DIR is writable");
    }
}

/// Rust source for `model::ADDON_VARIABLES`.
fn addon_variables(root: &Path) -> String {
    let text =
        fs::read_to_string(root.join("manifests/components.toml")).expect("the table is there");
    let table: toml::Table = text.parse().expect("the table is valid");
    let mut rows = String::new();
    for family in table["family"].as_array().expect("the table has families") {
        let [roots, others] = ["root-variables", "other-variables"]
            .map(|key| family.get(key).map_or("[]".into(), ToString::to_string));
        if family.get("kind").and_then(toml::Value::as_str) == Some("addon") {
            let _ = writeln!(rows, "({}, &{roots}, &{others}),", family["name"]);
        }
    }
    format!("&[{rows}]")
}

/// Rust source for a slice of `(name, text)`, so that only the manifest in use is ever parsed.
fn table_of(root: &Path, folder: &str, extension: &str) -> String {
    let entries =
        fs::read_dir(root.join("manifests").join(folder)).expect("the manifests are there");
    let mut names: Vec<String> = entries
        .filter_map(|entry| {
            Some(
                entry
                    .ok()?
                    .file_name()
                    .to_str()?
                    .strip_suffix(&format!(".{extension}"))?
                    .to_owned(),
            )
        })
        .collect();
    names.sort();
    let mut rows = String::new();
    for name in names {
        let _ = writeln!(
            rows,
            r#"("{name}", include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/manifests/{folder}/{name}.{extension}"))),"#
        );
    }
    format!("&[{rows}]")
}
