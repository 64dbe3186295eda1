//! A project: the folder of a `.cuda-version`, with its `cuda.lock` if there is one.

mod architecture;
pub(crate) mod lockfile;
pub(crate) mod pin;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use log::warn;

pub use self::architecture::{Architecture, Architectures};
pub use self::lockfile::Lockfile;
pub use self::pin::Pin;
use crate::files;
use crate::home::{Home, cache};
use crate::model::text::excerpt;
use crate::model::{Hint, Platform, Request};
use crate::toolkit::Variant;

pub const PIN_FILE: &str = ".cuda-version";
const LOCK_FILE: &str = "cuda.lock";

#[derive(Clone, Debug)]
pub struct Project {
    pub folder: PathBuf,
    pub pin: Pin,
}

impl Project {
    /// The nearest project at or above `start`.
    pub fn find(home: &Home, start: &Path) -> Result<Option<Self>> {
        // A pin that is a broken link must stop the search, or the default would be used in silence.
        for folder in start.ancestors() {
            let pin = folder.join(PIN_FILE);
            if pin.symlink_metadata().is_ok() && !is_ignored(&pin) {
                return Self::open(home, folder).map(Some);
            }
            // Notepad adds this ending, and Explorer hides it.
            let misnamed = folder.join(PIN_FILE).with_added_extension("txt");
            if misnamed.exists() && !is_ignored(&misnamed) {
                return Err(anyhow!(
                    "{} looks like a pin, but has the wrong name",
                    misnamed.display()
                )
                .hint(format!("rename it to {PIN_FILE}")));
            }
        }
        Ok(None)
    }

    pub fn open(home: &Home, folder: &Path) -> Result<Self> {
        const REPLACE: &str = "replace it with a file that holds a version such as 12.4";
        let path = folder.join(PIN_FILE);
        let dangling = || format!("{} is a link to a file that is not there", path.display());
        let text = files::read_small_text(&path).map_err(anyhow::Error::from);
        let text = text.and_then(|text| text.with_context(dangling)).hint(REPLACE)?;
        let parsed = Pin::parse(&text);
        // A link may lead to a private file, and a lone password reads as a toolkit's name.
        let is_pin = match &parsed {
            Ok(Pin { request: Request::Linked(name), .. }) if path.is_symlink() => {
                home.linked()?.iter().any(|(linked, _)| linked == name)
            }
            Ok(_) => true,
            Err(_) => !path.is_symlink() && Pin::is_plausible(&text),
        };
        if !is_pin {
            let line = parsed.err().map_or(1, |error| error.line);
            return Err(anyhow!(
                "{}:{line}: this is not a pin of a release or of a linked toolkit",
                path.display()
            )
            .hint(REPLACE));
        }
        Ok(Self { folder: folder.to_owned(), pin: parsed.map_err(|error| error.in_file(&path))? })
    }

    /// False if the pin lies above the git clone that `inner` is in, where other projects may share it.
    pub fn is_in_clone_of(&self, inner: &Path) -> bool {
        !inner.ancestors().take_while(|it| *it != self.folder).any(|it| it.join(".git").exists())
    }

    /// For `cudaup`, which refuses what it does not know.
    pub fn refuse_unknown(&self) -> Result<()> {
        self.pin.refuse_unknown().map_err(|error| error.in_file(&self.pin_file()))
    }

    /// For launchers, which outlive their release in shared homes and images.
    pub fn warn_of_unknown(&self) {
        for pin::Unknown { line, problem, .. } in &self.pin.unknown {
            warn!("{}:{line}: {problem}; going on without it", self.pin_file().display());
        }
    }

    pub fn pin_file(&self) -> PathBuf {
        self.folder.join(PIN_FILE)
    }

    pub fn lock_file(&self) -> PathBuf {
        self.folder.join(LOCK_FILE)
    }

    /// The lock as it is on disk, whether or not it still agrees with the pin. Only releases have one.
    pub fn lockfile(&self) -> Result<Option<Lockfile>> {
        if self.pin.request.is_a_release() { Lockfile::load(&self.lock_file()) } else { Ok(None) }
    }

    /// The lock, which must agree with the pin.
    pub fn current_lockfile(&self) -> Result<Option<Lockfile>> {
        let lockfile = self.lockfile()?;
        if let Some(lockfile) =
            lockfile.as_ref().filter(|lockfile| !lockfile.agrees_with(&self.pin))
        {
            return Err(anyhow!(
                "{} was written for `{}` (CUDA {}), but {PIN_FILE} now asks for `{}`",
                self.lock_file().display(),
                excerpt(&lockfile.pin),
                lockfile.release,
                self.pin.summary()
            )
            .hint("run `cudaup lock` to update it"));
        }
        Ok(lockfile)
    }

    /// The request and variant of the prefix that this project uses.
    pub fn wants(&self, home: &Home, lockfile: Option<&Lockfile>) -> Result<(Request, Variant)> {
        if let Some(lockfile) = lockfile {
            let (variant, stand_in) =
                lockfile.on(&Platform::host())?.variant(home, &lockfile.release);
            return Ok((Request::Release(lockfile.release.clone()), stand_in.unwrap_or(variant)));
        }
        let (request, later) = (self.pin.request.clone(), self.pin.later_variant());
        let is_later = later != self.pin.variant() && home.find(&request, &later)?.is_some();
        Ok((request, if is_later { later } else { self.pin.variant() }))
    }

    /// Notes this project in the home, so that `prune` knows its toolkit is wanted.
    pub fn register(&self, home: &Home) -> Result<()> {
        let folder = self.folder.to_string_lossy();
        let entry = home.projects().join(cache::key(folder.as_bytes()));
        if !entry.exists() {
            home.create()?;
            fs_err::create_dir_all(home.projects())?;
            home.write(&entry, folder.as_bytes())?;
        }
        Ok(())
    }

    /// The folders of registered projects that still have a pin.
    pub fn registered(home: &Home) -> Result<Vec<PathBuf>> {
        let entries = files::entries(&home.projects())?;
        let folders = entries.iter().filter_map(|(name, entry)| registered_in(name, entry));
        Ok(folders.filter(|folder| folder.join(PIN_FILE).exists()).collect())
    }
}

/// The folder that a file in `projects` names, if it is one that [`Project::register`] wrote.
pub fn registered_in(name: &str, entry: &Path) -> Option<PathBuf> {
    let folder = files::read_small_text(entry).ok()??;
    (cache::key(folder.as_bytes()) == name).then(|| folder.into())
}

/// Whether a project's file is to be passed over, as one that a stranger has left above the user's work.
pub fn is_ignored(file: &Path) -> bool {
    let Some(owner) = files::owner::planted_by(file) else { return false };
    warn!(
        "ignoring {}, which user {owner} has left in a folder that anyone can write to",
        file.display()
    );
    true
}

fn refuse_conflict(line: &str) -> Result<()> {
    if line.starts_with("<<<<<<<") {
        return Err(anyhow!("it has a merge conflict")
            .hint("keep one side of the conflict, and delete its marker lines"));
    }
    Ok(())
}
