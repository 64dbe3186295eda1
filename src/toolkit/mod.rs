//! Toolkits: their names, kinds and layouts, their receipts, and which of them a home has.

pub(crate) mod inventory;
mod layout;
pub(crate) mod receipt;
mod variant;

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

pub use self::layout::{
    LINK_FOLDER, Layout, RUNTIME_HEADER, TOOLS_IN_FOLDERS, holds_runtime, release_around,
    release_in_header, release_of_folder,
};
pub use self::receipt::Receipt;
pub use self::variant::{Change, Variant};
use crate::home::Home;
use crate::model::{Component, Family, Hint, Platform, Version};

/// In a prefix, `nvcc` is cudaup's launcher, and this is NVIDIA's program beside it.
pub const REAL_NVCC: &str = "nvcc-real";

/// Names a prefix of this machine's platform.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ToolkitId {
    pub release: Version,
    pub variant: Variant,
}

impl ToolkitId {
    pub fn plain(release: Version) -> Self {
        Self { release, variant: Variant::Plain }
    }

    /// `12.4.1-linux-x86_64`, then the variant.
    pub fn folder_name(&self) -> String {
        format!("{}-{}{}", self.release, Platform::host(), self.variant)
    }

    /// Whether a folder is named as a prefix is, for any platform.
    pub fn is_folder_name(name: &str) -> bool {
        let mut parts = name.split('-');
        parts.next().is_some_and(|release| release.parse::<Version>().is_ok())
            && matches!(parts.next(), Some("linux" | "windows"))
    }

    fn from_folder_name(name: &str) -> Option<Self> {
        let (release, rest) = name.split_once('-')?;
        let variant = Variant::from_suffix(rest.strip_prefix(Platform::host().as_str())?)?;
        Some(Self { release: release.parse().ok()?, variant })
    }
}

impl fmt::Display for ToolkitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}{}", self.release, self.variant))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    /// In the user's home.
    Managed,
    /// In another home, which is only read.
    Shared,
    /// Written by `install --into`.
    Standalone,
    /// Installed by other means, and given this name. It has no receipt, and is never changed.
    Linked(String),
}

/// A toolkit that is ready to use.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Toolkit {
    pub id: ToolkitId,
    pub prefix: PathBuf,
    pub kind: Kind,
}

impl Toolkit {
    /// The toolkit that cudaup installed at `prefix`, wherever that is.
    pub fn installed_at(home: &Home, prefix: &Path) -> Result<Option<(Self, Receipt)>> {
        let Some(receipt) = Receipt::load(prefix)? else { return Ok(None) };
        let named = prefix.file_name().and_then(|name| ToolkitId::from_folder_name(name.to_str()?));
        let (variant, kind) = match named.filter(|_| prefix_in_a_home(prefix) == Some(prefix)) {
            Some(id) if prefix.starts_with(home.toolkits()) => (id.variant, Kind::Managed),
            Some(id) => (id.variant, Kind::Shared),
            None => (Variant::Plain, Kind::Standalone),
        };
        let id = ToolkitId { release: receipt.release.clone(), variant };
        Ok(Some((Self { id, prefix: prefix.to_owned(), kind }, receipt)))
    }

    /// The toolkit in any folder, to be used as it is under `name`. `None` if there is none.
    pub fn linked(name: &str, prefix: &Path) -> Option<Self> {
        let id = ToolkitId::plain(release_of_folder(prefix)?);
        Some(Self { id, prefix: prefix.to_owned(), kind: Kind::Linked(name.into()) })
    }

    pub fn is_linked(&self) -> bool {
        matches!(self.kind, Kind::Linked(_))
    }

    pub fn name(&self) -> String {
        if let Kind::Linked(name) = &self.kind { name.clone() } else { self.id.to_string() }
    }

    pub fn release(&self) -> &Version {
        &self.id.release
    }

    pub fn layout(&self) -> Layout {
        if self.is_linked() {
            Layout::found_in(&self.prefix)
        } else {
            Layout::classic(&self.prefix)
        }
    }

    /// `None` for a linked toolkit.
    pub fn receipt(&self) -> Result<Option<Receipt>> {
        if self.is_linked() { Ok(None) } else { Receipt::load(&self.prefix) }
    }

    /// The receipt, for a command that checks or changes the toolkit's files.
    pub fn managed_receipt(&self) -> Result<Receipt> {
        let foreign = || {
            anyhow!("`{}` was not installed by cudaup, which has no record of its files and never changes it", self.name())
                .hint(format!("run `cudaup install {}` for a toolkit that it manages", self.release()))
        };
        self.receipt()?.ok_or_else(foreign)?.known()
    }

    /// The command that adds to this toolkit. A variant can be changed only from its project.
    pub fn command_to_add(&self, component: &Component) -> String {
        match self.id.variant {
            Variant::Plain => {
                format!("cudaup component add {component} --toolkit {}", self.release())
            }
            _ => format!("cudaup component add {component}"),
        }
    }

    pub fn command_to_repair(&self) -> String {
        format!("cudaup verify {} --repair", self.id)
    }

    /// The path of one of its programs, whether or not that is installed.
    pub fn program(&self, name: &str) -> PathBuf {
        self.prefix.join("bin").join(Platform::host().program(name))
    }

    /// NVIDIA's own nvcc.
    pub fn real_nvcc(&self) -> PathBuf {
        self.program(if self.is_linked() { "nvcc" } else { REAL_NVCC })
    }

    /// The path of one of its programs, or an error that names the component it is in.
    pub fn installed_program(&self, name: &str) -> Result<PathBuf> {
        let path = Some(self.program(name)).filter(|it| it.is_file());
        if let Some(path) = path.or_else(|| layout::in_own_folder(&self.prefix, name)) {
            return Ok(path);
        }
        let owner = Component::owning(&format!("bin/{name}"))
            .or_else(|| Component::spelled(name).ok())
            .filter(|owner| Family::find(owner.family()).is_some());
        Err(anyhow!("CUDA {} has no {name}", self.name()).hint(match owner {
            _ if self.is_linked() => {
                "cudaup adds nothing to a linked toolkit; add it by other means, or select a release such as 12.9".into()
            }
            Some(owner) => format!("run `{}`", self.command_to_add(&owner)),
            None => "check the name; `cudaup component list` shows what can be added".into(),
        }))
    }
}

/// The prefix of any home that `path` lies in. It goes by names alone, so it also knows one that
/// has been uninstalled, and costs a launcher nothing.
pub fn prefix_in_a_home(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| {
        folder.parent().is_some_and(|parent| parent.ends_with("toolkits"))
            && folder
                .file_name()
                .is_some_and(|name| ToolkitId::is_folder_name(&name.to_string_lossy()))
    })
}

/// Whether a program or folder lies in a prefix that cudaup made, in a home or with `--into`.
pub fn is_in_a_prefix(path: &Path) -> bool {
    prefix_in_a_home(path).is_some()
        || path.ancestors().take(4).any(|it| Receipt::path(it).exists())
}
