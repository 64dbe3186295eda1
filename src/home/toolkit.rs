//! One toolkit: its name, and where its files lie.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

use super::Receipt;
use crate::files;
use crate::model::{Component, Family, Hint, Platform, Version};

/// Names a prefix of this machine's platform.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ToolkitId {
    pub release: Version,
    /// What a project fixes beyond the release, such as `cudnn8.9`. `None` is the plain prefix.
    pub variant: Option<String>,
}

impl ToolkitId {
    pub fn plain(release: Version) -> Self {
        Self { release, variant: None }
    }

    /// `12.4.1-linux-x86_64`, then `-<variant>`.
    pub fn folder_name(&self) -> String {
        format!("{}-{}{}", self.release, Platform::host(), self.suffix())
    }

    /// Whether a folder is named as a prefix is, for any platform.
    pub fn is_folder_name(name: &str) -> bool {
        let mut parts = name.split('-');
        parts.next().is_some_and(|release| release.parse::<Version>().is_ok())
            && matches!(parts.next(), Some("linux" | "windows"))
    }

    pub(super) fn from_folder_name(name: &str, platform: &Platform) -> Option<Self> {
        let (release, rest) = name.split_once('-')?;
        let variant = match rest.strip_prefix(platform.as_str())? {
            "" => None,
            suffix => Some(suffix.strip_prefix('-')?.to_owned()),
        };
        Some(Self { release: release.parse().ok()?, variant })
    }

    fn suffix(&self) -> String {
        self.variant.as_ref().map(|variant| format!("-{variant}")).unwrap_or_default()
    }
}

impl fmt::Display for ToolkitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}{}", self.release, self.suffix()))
    }
}

/// A toolkit that is ready to use.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Toolkit {
    pub id: ToolkitId,
    pub prefix: PathBuf,
    /// The name it was adopted under. cudaup never changes such a toolkit, and it has no receipt.
    pub link: Option<String>,
}

impl Toolkit {
    /// The toolkit that cudaup installed at `prefix`, wherever that is.
    pub fn installed_at(prefix: &Path) -> Result<Option<(Self, Receipt)>> {
        let Some(receipt) = Receipt::load(prefix)? else { return Ok(None) };
        let named = prefix
            .file_name()
            .and_then(|name| ToolkitId::from_folder_name(name.to_str()?, &receipt.platform));
        let id = ToolkitId {
            release: receipt.release.clone(),
            variant: named.and_then(|id| id.variant),
        };
        Ok(Some((Self { id, prefix: prefix.to_owned(), link: None }, receipt)))
    }

    /// The toolkit in any folder, to be used as it is under `name`. `None` if there is none.
    pub fn adopted(name: &str, prefix: &Path) -> Option<Self> {
        let id = ToolkitId::plain(release_of_folder(prefix)?);
        Some(Self { id, prefix: prefix.to_owned(), link: Some(name.into()) })
    }

    pub fn name(&self) -> String {
        self.link.clone().unwrap_or_else(|| self.id.to_string())
    }

    pub fn release(&self) -> &Version {
        &self.id.release
    }

    /// `None` for an adopted toolkit.
    pub fn receipt(&self) -> Result<Option<Receipt>> {
        if self.link.is_some() { Ok(None) } else { Receipt::load(&self.prefix) }
    }

    /// The command that adds to this toolkit. A variant can be changed only from its project.
    pub fn command_to_add(&self, component: &Component) -> String {
        let selector = if self.id.variant.is_none() {
            format!(" --toolkit {}", self.release())
        } else {
            String::new()
        };
        format!("cudaup component add {component}{selector}")
    }

    pub fn command_to_repair(&self) -> String {
        format!("cudaup verify {} --repair", self.id)
    }

    /// The path of one of its programs, whether or not that is installed.
    pub fn program(&self, name: &str) -> PathBuf {
        self.prefix.join("bin").join(Platform::host().program(name))
    }

    /// The path of one of its programs, or an error that names the component it is in.
    pub fn installed_program(&self, name: &str) -> Result<PathBuf> {
        let path = self.program(name);
        if path.is_file() {
            return Ok(path);
        }
        let owner = Component::owning(&format!("bin/{name}"))
            .or_else(|| Component::spelled(name).ok())
            .filter(|owner| Family::find(owner.family()).is_some());
        Err(anyhow!("CUDA {} has no {name}", self.name()).hint(match owner {
            _ if self.link.is_some() => {
                "cudaup adds nothing to a linked toolkit; add it by other means, or select a release such as 12.9".into()
            }
            Some(owner) => format!("run `{}`", self.command_to_add(&owner)),
            None => "check the name; `cudaup component list` shows what can be added".into(),
        }))
    }

    /// Where `host_config.h`, with the bounds on host compilers, is from 9.0 on, and before.
    pub fn host_config_headers(&self) -> [PathBuf; 2] {
        ["include/crt/host_config.h", "include/host_config.h"].map(|path| self.prefix.join(path))
    }

    /// The text of that header, or nothing.
    pub fn host_config(&self) -> String {
        self.host_config_headers().iter().filter_map(|path| files::read_text(path).ok()?).collect()
    }
}

/// In a prefix, `nvcc` is cudaup's launcher, and this is NVIDIA's program beside it.
pub const REAL_NVCC: &str = "nvcc-real";

/// In a Linux prefix, links to every library or, failing that, to its stub. For the linker only.
pub const LINK_FOLDER: &str = "lib64/link";

/// The `X.Y` release of any toolkit folder, read from its headers.
pub fn release_of_folder(prefix: &Path) -> Option<Version> {
    // A conda environment has them only below `targets`.
    let folders =
        [prefix.to_owned(), prefix.join("targets").join(Platform::host().target_folder())];
    folders
        .iter()
        .find_map(|folder| release_in_header(&folder.join("include").join("cuda_runtime_api.h")))
}

/// The `X.Y` release that a copy of `cuda_runtime_api.h` is from.
pub fn release_in_header(header: &Path) -> Option<Version> {
    use std::io::BufRead;
    let header = files::open(header, 1 << 20).ok()??;
    let number: u32 =
        std::io::BufReader::new(header).split(b'\n').map_while(Result::ok).find_map(|line| {
            let line = std::str::from_utf8(&line).ok()?;
            line.strip_prefix("#define")?
                .trim_start()
                .strip_prefix("CUDART_VERSION")?
                .trim()
                .parse()
                .ok()
        })?;
    Some(release_numbered(number))
}

/// `12.4` for 12040, which is how headers and drivers give a release.
pub fn release_numbered(number: u32) -> Version {
    Version::new(&[number / 1000, number % 1000 / 10])
}
