//! Reads NVIDIA's `redistrib_<version>.json`, for the manifest generator and at run time alike.
//!
//! Unknown components, platforms and keys are accepted: each release brings some.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Build, CUDA, Manifest};
use crate::model::{
    Artifact, Checksum, Component, Family, InnerPath, Platform, Source, Version, VersionRange,
};

/// The toolkit, and the add-ons that have indexes.
pub fn products() -> impl Iterator<Item = &'static str> {
    let addons = Family::addons().filter(|family| family.nvidia_index.is_some());
    std::iter::once(CUDA).chain(addons.map(|family| family.name.as_str()))
}

/// Indexes before this one list no toolkit.
pub const FIRST_RELEASE: [u32; 3] = [11, 4, 2];

/// Drivers, cluster software, IDEs, samples and manuals.
const NOT_TOOLKIT: &[&str] = &[
    "*{driver,fabricmanager,samples,documentation}*",
    "{imex,mft,nvlsm,collectx,nvidia_fs,libnvidia_nscq,libnvsdm}*",
    "{cuda_compat,cuda_demo_suite,cuda_nsight,cuda_nvvp,cuda_sandbox_dev,nsight_vse,nsight_nvtx}",
];

/// Components that came inside another's archive until they got their own.
const FORMER_HOSTS: &[(&str, &str)] = &[
    ("crt", "nvcc"),
    ("nvvm", "nvcc"),
    ("nvptxcompiler", "nvcc"),
    ("driver-stub", "cudart"),
    ("profiler-api", "nvprof"),
];

pub fn folder(product: &str) -> Result<InnerPath> {
    format!("{product}/redist").parse()
}

pub fn file_name(version: &Version) -> String {
    format!("redistrib_{version}.json")
}

/// The versions whose index is named anywhere in `text`, such as a folder's HTML listing.
pub fn versions_in(text: &str) -> BTreeSet<Version> {
    let named = text
        .split("redistrib_")
        .skip(1)
        .filter_map(|rest| rest.split_once(".json")?.0.parse::<Version>().ok());
    named.filter(|version| version.numbers().len() == 3).collect()
}

pub fn import_release(json: &[u8], release: &Version) -> Result<Manifest> {
    let mut manifest = Manifest::default();
    for archive in archives(json, CUDA)? {
        if archive.cuda.is_none_or(|major| major == release.major())
            && !archive.artifact.main().is_addon()
        {
            manifest.artifacts.entry(archive.platform).or_default().push(archive.artifact);
        }
    }
    let provides = |artifacts: &[Artifact], name: &str| {
        artifacts.iter().position(|artifact| artifact.main().family() == name)
    };
    manifest.artifacts.retain(|_, artifacts| provides(artifacts, "nvcc").is_some());
    ensure!(!manifest.artifacts.is_empty(), "it lists no compiler");
    for artifacts in manifest.artifacts.values_mut() {
        for &(guest, host) in FORMER_HOSTS {
            if let (None, Some(host)) = (provides(artifacts, guest), provides(artifacts, host)) {
                artifacts[host].holds.push(Component::whole(guest));
            }
        }
    }
    Ok(manifest)
}

pub fn import_addon(json: &[u8], name: &str) -> Result<Vec<Build>> {
    let range = |since: &[u32], until: &[u32]| VersionRange {
        since: Some(Version::new(since)),
        until: Some(Version::new(until)),
    };
    let build = |archive: Archive| {
        let cuda = match archive.cuda {
            Some(10) => range(&[10, 2], &[10, 2]),
            Some(major) => range(&[major], &[major]),
            None => Family::find(name)?.nvidia_index.clone()?,
        };
        Some(Build {
            version: archive.version?,
            cuda,
            platform: archive.platform,
            artifacts: vec![archive.artifact],
        })
    };
    let own = archives(json, name)?
        .into_iter()
        .filter(|archive| archive.artifact.main().family() == name);
    Ok(own.filter_map(build).collect())
}

/// One leaf of an index.
pub struct Archive {
    pub artifact: Artifact,
    pub version: Option<Version>,
    pub platform: Platform,
    /// The major version of CUDA it is built for, where the index has variants.
    pub cuda: Option<u32>,
}

#[derive(Deserialize)]
struct Leaf {
    relative_path: String,
    sha256: Checksum,
    size: Option<Value>,
}

/// The archives of everything in an index that belongs in a toolkit.
pub fn archives(json: &[u8], product: &str) -> Result<Vec<Archive>> {
    let index: Map<String, Value> =
        serde_json::from_slice(json).context("it is not one of NVIDIA's indexes")?;
    let mut archives = Vec::new();
    for (key, entry) in &index {
        let (Some(entry), Ok(component)) = (entry.as_object(), Component::spelled(key)) else {
            continue;
        };
        if NOT_TOOLKIT.iter().any(|pattern| fast_glob::glob_match(pattern, key)) {
            continue;
        }
        let version: Option<Version> =
            entry.get("version").and_then(|version| version.as_str()?.parse().ok());
        for (platform, value) in entry {
            let Ok(platform) = platform.parse::<Platform>() else { continue };
            for (cuda, leaf) in leaves(value) {
                let artifact = artifact(product, component.clone(), leaf)
                    .with_context(|| format!("its entry for {key} on {platform} is malformed"))?;
                archives.push(Archive {
                    artifact,
                    version: version.clone(),
                    platform: platform.clone(),
                    cuda,
                });
            }
        }
    }
    Ok(archives)
}

/// A platform holds one archive, or one for each of `cuda12`, `cuda13` and so on.
fn leaves(platform: &Value) -> Vec<(Option<u32>, &Value)> {
    if platform.get("relative_path").is_some() {
        return vec![(None, platform)];
    }
    let variants = platform.as_object().into_iter().flatten();
    variants
        .filter_map(|(name, leaf)| Some((Some(name.strip_prefix("cuda")?.parse().ok()?), leaf)))
        .collect()
}

fn artifact(product: &str, component: Component, leaf: &Value) -> Result<Artifact> {
    let leaf = Leaf::deserialize(leaf)?;
    ensure!(!leaf.sha256.is_md5(), "its sha256 is too short");
    Ok(Artifact {
        holds: vec![component],
        source: Source::Nvidia,
        path: format!("{}/{}", folder(product)?, leaf.relative_path).parse()?,
        url: None,
        offset: None,
        size: leaf
            .size
            .and_then(|size| size.as_u64().or_else(|| size.as_str()?.parse().ok()))
            .filter(|&size| (1..=crate::fetch::MAX_DOWNLOAD).contains(&size)),
        checksum: leaf.sha256,
        earlier_checksum: None,
    })
}
