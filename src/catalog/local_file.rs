//! Files that the user already has, given with `--from`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};

use super::{Available, Build};
use crate::fetch::{checksum_of_file, checksum_of_range};
use crate::model::checksum::Hasher;
use crate::model::{
    Artifact, Checksum, ComponentSpec, Family, Hint, Source, Version, VersionRange,
};
use crate::toolkit::Receipt;

/// A file, and the artifact that it has proved to be.
#[derive(Clone, Debug)]
pub struct LocalFile {
    pub file: PathBuf,
    pub artifact: Artifact,
    /// The version of an add-on that no manifest lists.
    addon_version: Option<Version>,
}

impl LocalFile {
    /// Identifies each of `files`. `expected_sha256` is that of the first.
    pub fn identify_all(
        files: &[PathBuf],
        mut expected_sha256: Option<&Checksum>,
        available: &Available,
        addon: Option<&ComponentSpec>,
    ) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for file in files {
            let (parts, whole) = (
                Self::parts_in(file, available),
                Self::identify(file, expected_sha256, available, addon),
            );
            // A lock may list only the parts of a wheel.
            if whole.is_ok() || parts.is_empty() || expected_sha256.is_some() {
                all.push(whole?);
            }
            all.extend(parts);
            expected_sha256 = None;
        }
        Ok(all)
    }

    fn parts_in(file: &Path, available: &Available) -> Vec<Self> {
        let is_in_it = |artifact: &&Artifact| {
            let found = artifact.part().map(|part| checksum_of_range(file, part, Hasher::sha256()));
            found.is_some_and(|found| found.is_ok_and(|it| it == artifact.checksum))
        };
        let parts = available.all_artifacts().filter(is_in_it);
        parts
            .map(|it| Self { file: file.into(), artifact: it.clone(), addon_version: None })
            .collect()
    }
    /// Finds `file` in the available by its checksum. With `expected_sha256` it need not be there: it then stands
    /// for `addon` or, with none, for the whole release.
    fn identify(
        file: &Path,
        expected_sha256: Option<&Checksum>,
        available: &Available,
        addon: Option<&ComponentSpec>,
    ) -> Result<Self> {
        let hash = |hasher| {
            checksum_of_file(file, hasher)
                .map_err(anyhow::Error::from)
                .hint("--from takes the path of an installer or archive")
        };
        let sha256 = hash(Hasher::sha256())?;
        if let Some(expected_sha256) =
            expected_sha256.filter(|&expected_sha256| *expected_sha256 != sha256)
        {
            return Err(anyhow!(
                "{} has the SHA-256 {sha256}, not {expected_sha256}",
                file.display()
            )
            .hint("download the file again, or correct --sha256"));
        }
        let find = |checksum: &Checksum| {
            available.all_artifacts().find(|artifact| artifact.accepts(checksum))
        };
        let mut listed = find(&sha256);
        if let (None, Some(with_md5)) =
            (listed, available.all_artifacts().find(|artifact| artifact.checksum.is_md5()))
        {
            listed = find(&hash(with_md5.checksum.hasher())?);
        }
        if let Some(artifact) = listed {
            return Ok(Self {
                file: file.to_owned(),
                artifact: artifact.clone(),
                addon_version: None,
            });
        }
        if expected_sha256.is_none() {
            let what =
                addon.map_or_else(|| format!("CUDA {}", available.release), ToString::to_string);
            return Err(anyhow!("{} is none of the files that cudaup knows for {what} on {}", file.display(), available.platform)
                .hint("name its exact release, or pass the checksum that its publisher gives with --sha256"));
        }

        let addon_version = addon.map(|spec| {
            let version = spec
                .version
                .clone()
                .with_context(|| format!("no manifest says which {spec} {} is", file.display()));
            version.hint(format!("name its version: `{spec}@VERSION`"))
        });
        let artifact = Artifact {
            holds: addon.map_or_else(
                || Family::in_installer(&available.release, &available.platform),
                |spec| vec![spec.component.clone()],
            ),
            source: Source::File,
            path: file.file_name().unwrap_or_default().to_string_lossy().parse()?,
            url: None,
            offset: None,
            size: Some(fs_err::metadata(file)?.len()),
            checksum: sha256,
            earlier_checksum: None,
        };
        Ok(Self { file: file.to_owned(), artifact, addon_version: addon_version.transpose()? })
    }

    /// Leaves this file as the only way to get what it holds.
    pub(super) fn prefer_in(&self, available: &mut Available) {
        let (own, main) = (&self.artifact, self.artifact.main());
        if let Some(version) = &self.addon_version {
            let build = Build {
                version: version.clone(),
                cuda: VersionRange::default(),
                platform: available.platform.clone(),
                artifacts: vec![own.clone()],
            };
            available.addons.insert(main.family().into(), vec![build]);
        } else if let Some(builds) = available.addons.get_mut(main.family()) {
            builds.retain(|build| {
                build.artifacts.iter().any(|it| it == own || own.is_wheel() && it.path == own.path)
            });
        } else if own.source == Source::File {
            available.artifacts = vec![own.clone()];
        } else {
            available.artifacts.retain(|other| {
                other.source == own.source
                    || !other.components().all(|component| own.provides(&component))
            });
        }
    }

    pub(super) fn is_in(&self, receipt: &Receipt) -> bool {
        let is_it = |other: &Artifact| {
            other.checksum == self.artifact.checksum
                || other.is_wheel() && other.path == self.artifact.path
        };
        receipt.picks.iter().any(|pick| is_it(&pick.artifact))
    }

    /// Takes out another build of the add-on that this file is.
    pub(super) fn make_room_in(&self, receipt: &mut Receipt) {
        if !self.is_in(receipt) {
            receipt.remove(|component| component.is_addon() && self.artifact.provides(component));
        }
    }
}
