//! The home folder: every path in it, its settings, its locks and the toolkits it holds.

pub(crate) mod cache;
pub mod lock;
pub(crate) mod programs;
pub(crate) mod settings;

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use log::warn;

pub use self::settings::Settings;
use crate::env::{Env, variables};
use crate::files;
use crate::model::hint::find_cause;
use crate::model::{Hint, Platform};

/// The version of everything stored in a home. See `docs/formats.md`.
const FORMAT: u32 = 1;
const FORMAT_FILE: &str = "format";

#[derive(Clone, Debug)]
pub struct Home {
    root: PathBuf,
    /// A second home that is only ever read.
    shared: Option<Box<Home>>,
    /// The user for whom sudo has made this process root.
    sudo_user: Option<u32>,
}

impl Home {
    /// Finds the user's home and the shared one. Creates nothing.
    pub fn locate(env: &Env) -> Result<Self> {
        // A site's programs serve its users too, whose own homes are elsewhere.
        let named = env.path(variables::SHARED);
        let is_sites = |root: &PathBuf| {
            named.as_ref().is_some_and(|it| files::is_same(it, root))
                || files::owner::is_others_to_write(root)
        };
        let (sites, own): (Vec<_>, Vec<_>) = home_of(env.program())
            .filter(|_| !env.has(variables::HOME))
            .into_iter()
            .partition(is_sites);
        let root = env.path(variables::HOME).or(own.into_iter().next());
        let mut home = Self::at(&root.map_or_else(default_root, Ok)?)?;
        home.sudo_user =
            env.text("SUDO_UID").filter(|_| files::owner::is_root()).and_then(|it| it.parse().ok());
        if let Some(shared) = named.or(sites.into_iter().next()) {
            let shared = Self::at(&shared)?;
            if !shared.root.is_dir() {
                return Err(anyhow!(
                    "{} names {}, which is not a folder",
                    variables::SHARED,
                    shared.root.display()
                )
                .hint("correct or unset that variable"));
            }
            home.shared = (shared.root != home.root).then(|| Box::new(shared));
        }
        Ok(home)
    }

    /// The home at `root`, which need not exist yet.
    pub fn at(root: &Path) -> Result<Self> {
        let root: PathBuf = std::path::absolute(root)?.components().collect();
        // A power cut can leave a new file empty.
        if let Some(text) =
            files::read_bytes(&root.join(FORMAT_FILE))?.filter(|text| !text.is_empty())
        {
            let text = String::from_utf8_lossy(&text);
            if text.trim() != FORMAT.to_string() {
                return Err(anyhow!(
                    "{} has format `{}`, and this cudaup reads format {FORMAT}",
                    root.display(),
                    crate::model::text::excerpt(text.trim())
                )
                .hint("run `cudaup self update`, or set CUDAUP_HOME to another folder"));
            }
        }
        Ok(Self { root, shared: None, sudo_user: None })
    }

    /// Makes the home ready for writing.
    pub fn create(&self) -> Result<()> {
        let format = self.root.join(FORMAT_FILE);
        if std::env::join_paths([&self.root]).is_err() {
            return Err(anyhow!("{} has a character that PATH cannot hold", self.root.display())
                .hint("set CUDAUP_HOME to a folder with no `:` or `\"` in its name"));
        }
        self.refuse_sudo()?;
        // Such as a toolkit's own folder, in which the shim has no place.
        let nvcc = self.bin().join(Platform::host().program("nvcc"));
        if !format.exists() && nvcc.exists() && !programs::is_cudaups(&nvcc) {
            return Err(anyhow!(
                "{} is not a cudaup home, and has files that one would replace",
                self.root.display()
            )
            .hint("set CUDAUP_HOME to a new or empty folder"));
        }
        if let Some(owner) =
            files::owner::other_owner(&self.root).filter(|_| files::owner::is_root())
        {
            let root = self.root.display();
            warn!(
                "{root} belongs to user {owner}, who cannot change what root writes there; to mend that, run `chown -R {owner}` on it afterwards"
            );
        }
        let create = || -> Result<()> {
            for folder in [self.locks(), self.staging()] {
                fs_err::create_dir_all(folder)?;
            }
            if !format.exists() {
                self.write(&format, format!("{FORMAT}\n").as_bytes())?;
            }
            Ok(())
        };
        create().hint("set CUDAUP_HOME to a folder that you can write to")
    }

    /// Under sudo, root would leave files in the user's home that the user cannot change.
    fn refuse_sudo(&self) -> Result<()> {
        let Some(user) = self.sudo_user else { return Ok(()) };
        let nearest = self.root.ancestors().find(|folder| folder.exists());
        if nearest.and_then(files::owner::other_owner) == Some(user) {
            return Err(anyhow!("{} belongs to the user who ran sudo", self.root.display()).hint(
                "cudaup needs no root: leave sudo out, or give root a CUDAUP_HOME of its own",
            ));
        }
        Ok(())
    }

    /// What to do, if `error` is a refused permission and another user has written in this home.
    pub fn denial(&self, error: &anyhow::Error) -> Option<String> {
        find_cause::<io::Error>(error).filter(|it| it.kind() == ErrorKind::PermissionDenied)?;
        if files::owner::other_owner(&self.root).is_some() {
            return None;
        }
        let entries = |folder: &Path| files::entries(folder).unwrap_or_default();
        let top = entries(&self.root);
        let mut paths = top.iter().cloned().chain(top.iter().flat_map(|(_, path)| entries(path)));
        let (owner, path) =
            paths.find_map(|(_, it)| Some((files::owner::other_owner(&it)?, it)))?;
        Some(format!(
            "{} belongs to user {owner}, as after sudo; have root run `chown -R` on {} to give it back to you",
            path.display(),
            self.root.display()
        ))
    }

    /// Replaces a file of this home in one step. What a killed process leaves is in `staging`.
    pub fn write(&self, path: &Path, contents: &[u8]) -> Result<()> {
        let _staging = self.lock_staged_files()?;
        if path.is_symlink() {
            return files::replace_through_link(path, contents);
        }
        files::replace_via(&self.staging(), path, contents)
    }

    /// Keeps `write` and the sweep of `staging` apart.
    pub fn lock_staged_files(&self) -> Result<lock::Lock> {
        lock::Lock::acquire(self, "staged-files", lock::Access::Exclusive, "the home")
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn format_file(&self) -> PathBuf {
        self.root.join(FORMAT_FILE)
    }

    pub fn exists(&self) -> bool {
        self.format_file().exists()
    }

    /// This home, then the shared one.
    pub fn with_shared(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(self.shared.as_deref())
    }

    /// The shims.
    pub fn bin(&self) -> PathBuf {
        self.root.join("bin")
    }

    pub fn toolkits(&self) -> PathBuf {
        self.root.join("toolkits")
    }

    /// A link to the default toolkit.
    pub fn default_link(&self) -> PathBuf {
        self.root.join("default")
    }

    /// One file per toolkit adopted with `cudaup link`.
    pub fn links(&self) -> PathBuf {
        self.root.join("links")
    }

    pub fn store(&self) -> PathBuf {
        self.root.join("store")
    }

    /// Unfinished downloads.
    pub fn downloads(&self) -> PathBuf {
        self.root.join("downloads")
    }

    /// Work in progress, published from here by a rename.
    pub fn staging(&self) -> PathBuf {
        self.root.join("staging")
    }

    pub fn locks(&self) -> PathBuf {
        self.root.join("locks")
    }

    /// Manifests learned after this cudaup was built.
    pub fn catalog(&self) -> PathBuf {
        self.root.join("catalog")
    }

    /// One file per project that has pinned or installed a toolkit.
    pub fn projects(&self) -> PathBuf {
        self.root.join("projects")
    }

    /// False for a home such as `~/.local`, in which other programs look for headers too.
    pub fn is_only_cudaups(&self) -> bool {
        !["lib", "share", "etc"].iter().any(|name| self.root.join(name).exists())
    }

    /// Which Python environments are bound to each project.
    pub fn bindings(&self) -> PathBuf {
        self.root.join("bindings")
    }

    /// Which toolkit each source tree was last used with.
    pub fn builds(&self) -> PathBuf {
        self.root.join("builds")
    }

    pub fn settings_file(&self) -> PathBuf {
        self.root.join("settings.toml")
    }
}

/// A program in `<home>/bin` belongs to that home, wherever the home has been moved.
fn home_of(program: &Path) -> Option<PathBuf> {
    let folder = program.parent()?;
    let root = if cache::is_guards_folder(folder) {
        folder.ancestors().nth(3)?
    } else {
        folder.parent().filter(|_| folder.ends_with("bin"))?
    };
    let format = files::read_small_text(&root.join(FORMAT_FILE)).ok()??;
    format.trim().bytes().all(|byte| byte.is_ascii_digit()).then(|| root.to_owned())
}

fn default_root() -> Result<PathBuf> {
    let folders = directories::BaseDirs::new()
        .context("this user has no home folder")
        .hint("set CUDAUP_HOME to the folder that should hold the toolkits")?;
    Ok(folders.data_local_dir().join("cudaup"))
}
