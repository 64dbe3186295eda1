//! Wheels, through pip.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use cudaup::model::Platform;

/// Downloads the wheel for `requirement` into the empty folder `scratch`. `None` if there is none.
pub fn download(requirement: &str, platform: &Platform, scratch: &Path) -> Result<Option<PathBuf>> {
    download_for(requirement, &tags(platform), scratch)
}

/// The wheel with that file name.
pub fn download_file(name: &str, scratch: &Path) -> Result<PathBuf> {
    let [project, version, .., tags] =
        name.trim_end_matches(".whl").split('-').collect::<Vec<_>>()[..]
    else {
        bail!("{name} is not a wheel's name");
    };
    let tags: Vec<String> = tags.split('.').map(Into::into).collect();
    download_for(&format!("{project}==={version}"), &tags, scratch)?
        .with_context(|| format!("pip finds no {name}"))
}

fn download_for(requirement: &str, tags: &[String], scratch: &Path) -> Result<Option<PathBuf>> {
    let mut pip = Command::new("python3");
    pip.args([
        "-m",
        "pip",
        "download",
        "--quiet",
        "--no-deps",
        "--no-cache-dir",
        "--only-binary=:all:",
    ]);
    pip.args(tags.iter().map(|tag| format!("--platform={tag}")));
    let output =
        pip.arg("--dest").arg(scratch).arg(requirement).output().context("cannot run pip")?;
    let errors = String::from_utf8_lossy(&output.stderr);
    if output.status.success() {
        Ok(cudaup::files::entries(scratch)?.pop().map(|(_, path)| path))
    } else if errors.contains("No matching distribution") && !errors.contains("Retrying") {
        Ok(None)
    } else {
        bail!("pip cannot download {requirement}:\n{errors}")
    }
}

/// pip takes `manylinux_2_28` for that alone, and not for the earlier ones too.
fn tags(platform: &Platform) -> Vec<String> {
    if platform.is_windows() {
        return vec!["win_amd64".into()];
    }
    let processor = if platform.as_str() == "linux-sbsa" { "aarch64" } else { "x86_64" };
    let numbered = (5..=39).rev().map(|glibc| format!("manylinux_2_{glibc}_{processor}"));
    numbered.chain([format!("manylinux2014_{processor}")]).collect()
}
