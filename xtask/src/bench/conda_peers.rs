//! pixi and micromamba, given exactly the archives of cudaup's plan and nothing to solve.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use cudaup::model::Artifact;
use serde_json::json;

use super::measure::{Sample, fresh_start, time};

pub struct CondaPeers {
    folder: PathBuf,
    channel: String,
    names: Vec<String>,
    pixi: PathBuf,
}

/// Makes `served` both a mirror for cudaup and, below `conda-forge`, a channel whose packages depend on nothing.
pub fn write_channel(served: &Path, artifacts: &[Artifact]) -> Result<()> {
    super::fill(served, artifacts)?;
    for subdir in ["linux-64", "noarch"] {
        let mut packages = serde_json::Map::new();
        fs_err::create_dir_all(served.join("conda-forge").join(subdir))?;
        for artifact in artifacts.iter().filter(|artifact| artifact.path.starts_with(subdir)) {
            let [build, version, name] = name_parts(artifact)?;
            let record = json!({ "name": name, "version": version, "build": build, "build_number": 0, "depends": [], "subdir": subdir, "size": artifact.size, "sha256": artifact.checksum });
            packages.insert(artifact.file_name().into(), record);
        }
        let repodata =
            json!({ "info": { "subdir": subdir }, "packages": {}, "packages.conda": packages });
        fs_err::write(
            served.join("conda-forge").join(subdir).join("repodata.json"),
            repodata.to_string(),
        )?;
    }
    Ok(())
}

fn name_parts(artifact: &Artifact) -> Result<[&str; 3]> {
    let stem = artifact
        .file_name()
        .strip_suffix(".conda")
        .context("only .conda packages are benchmarked")?;
    stem.rsplitn(3, '-')
        .collect::<Vec<_>>()
        .try_into()
        .ok()
        .context("a package has a name, a version and a build")
}

impl CondaPeers {
    /// `mirror` is the address of a folder that `write_channel` made.
    pub fn new(folder: &Path, mirror: &str, artifacts: &[Artifact]) -> Result<Self> {
        let names: Vec<String> = artifacts
            .iter()
            .map(|artifact| Ok(name_parts(artifact)?[2].to_owned()))
            .collect::<Result<_>>()?;
        let channel = format!("{mirror}/conda-forge");
        let dependencies: Vec<String> =
            names.iter().map(|name| format!("\"{name}\" = \"*\"")).collect();
        let manifest = format!(
            "[workspace]\nchannels = [\"{channel}\"]\nplatforms = [\"linux-64\"]\n[dependencies]\n{}\n",
            dependencies.join("\n")
        );
        fs_err::write(folder.join("pixi.toml"), manifest)?;
        let peers = Self {
            folder: folder.to_owned(),
            channel,
            names,
            pixi: crate::micromamba::tools(&["pixi"])?.join("pixi"),
        };
        crate::output_of(peers.pixi().arg("lock"))?;
        Ok(peers)
    }

    pub fn pixi(&self) -> Command {
        let mut command = Command::new(&self.pixi);
        command
            .current_dir(&self.folder)
            .env("PIXI_CACHE_DIR", self.folder.join("pixi-cache"))
            .env("PIXI_HOME", self.folder.join("pixi-home"));
        command
    }

    pub fn pixi_install(&self, is_cold: bool) -> Result<Sample> {
        self.clear(".pixi", is_cold.then_some("pixi-cache"))?;
        time(self.pixi().args(["install", "--frozen"]))
    }

    pub fn micromamba_install(&self, is_cold: bool) -> Result<Sample> {
        self.clear("mamba-env", is_cold.then_some("mamba-root"))?;
        let mut command = Command::new("micromamba");
        command
            .args([
                "create",
                "--yes",
                "--quiet",
                "--no-rc",
                "--override-channels",
                "-c",
                &self.channel,
                "--prefix",
            ])
            .arg(self.folder.join("mamba-env"));
        time(
            command
                .args(&self.names)
                .env("MAMBA_ROOT_PREFIX", self.folder.join("mamba-root"))
                .env("HOME", self.folder.join("mamba-root")),
        )
    }

    fn clear(&self, environment: &str, cache: Option<&str>) -> Result<()> {
        let earlier: Vec<_> =
            [environment].into_iter().chain(cache).map(|name| self.folder.join(name)).collect();
        fresh_start(&earlier, &self.folder.join("served"))
    }
}
