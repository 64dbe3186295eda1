//! Locks between cudaup processes that change one home. Shims take none.
//!
//! To rule out deadlock they are taken in one order: the store, one toolkit, then artifacts by checksum.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};

use super::Home;
use crate::files;
use crate::model::Hint;

pub const STORE: &str = "store";
const STORE_QUEUE: &str = "store-queue";
/// Ends the name of a lock that is only taken under the store's, whose sole holder may delete it.
pub const INNER: &str = ".inner";

const HOLDER: &str = ".holder-";

/// How long a wait may last before it is worth mentioning.
const GRACE: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(10);
const HEARTBEAT: Duration = Duration::from_secs(2);
/// A marker that has not been touched for this long belongs to a dead process.
const STALE: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Shared,
    Exclusive,
}

/// Held until dropped.
pub struct Lock {
    _held: Box<dyn Send + Sync>,
    /// The file that says who holds it.
    note: PathBuf,
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = files::remove_file(&self.note);
    }
}

impl Lock {
    /// Waits for the lock called `name`. If that takes a while, it says who is working on `what`.
    pub fn acquire(home: &Home, name: &str, access: Access, what: &str) -> Result<Self> {
        let mut quiet_until = Some(std::time::Instant::now() + GRACE);
        let mut watch = Watch::default();
        loop {
            if let Some(lock) = Self::attempt(home, name, access, &mut watch)? {
                return Ok(lock);
            }
            if quiet_until.take_if(|end| *end < std::time::Instant::now()).is_some() {
                let holder = Self::holder(home, name).unwrap_or_else(|| "another cudaup".into());
                log::info!("waiting for {holder}, which is working on {what}");
            }
            std::thread::sleep(POLL);
        }
    }

    /// Of those who have left a note, the last to come. An earlier one may have been killed.
    fn holder(home: &Home, name: &str) -> Option<String> {
        let start = format!("{name}{HOLDER}");
        let notes = files::entries(&home.locks())
            .ok()?
            .into_iter()
            .filter(|(note, _)| note.starts_with(&start));
        let (_, newest) =
            notes.max_by_key(|(_, path)| path.metadata().and_then(|it| it.modified()).ok())?;
        files::read_small_text(&newest).ok()?
    }

    /// Whether a file in `locks` says who holds a lock.
    pub fn is_note(name: &str, path: &Path) -> bool {
        let is_ours = |text: String| text.is_empty() || text.starts_with("process ");
        name.contains(HOLDER) && files::read_small_text(path).ok().flatten().is_some_and(is_ours)
    }

    /// Whether a file in `locks` is one of those that are made here.
    pub fn is_lock_file(name: &str, path: &Path) -> bool {
        const NAMES: [&str; 5] = [STORE, STORE_QUEUE, "settings", "staged-files", "installation"];
        let lock = name.split_once(".held").map_or(name, |(lock, _)| lock);
        (NAMES.contains(&lock) || lock.ends_with(INNER)) && files::is_empty_file(path)
            || Self::is_note(name, path)
    }

    /// The store's lock, which all who change a toolkit share, and whoever deletes from the store
    /// holds alone. It makes the home.
    pub fn store(home: &Home, access: Access) -> Result<Self> {
        loop {
            home.create()?;
            // Those who come later wait here, or a stream of installs would keep `prune` out for ever.
            let lock = Self::acquire(home, STORE_QUEUE, Access::Exclusive, "the store")
                .and_then(|_queue| Self::acquire(home, STORE, access, "the store"));
            // `self uninstall` may have removed the home meanwhile.
            if home.exists() {
                return lock;
            }
        }
    }

    /// The exclusive lock called `name`, if nobody holds it.
    pub fn try_acquire(home: &Home, name: &str) -> Result<Option<Self>> {
        Self::attempt(home, name, Access::Exclusive, &mut Watch::default())
    }

    fn attempt(home: &Home, name: &str, access: Access, watch: &mut Watch) -> Result<Option<Self>> {
        let path = home.locks().join(name);
        let file: File =
            fs_err::OpenOptions::new().read(true).write(true).create(true).open(&path)?.into();
        let marker = path.with_added_extension("held");
        let is_locked = flock(&file, access)
            .with_context(|| format!("cannot lock {}", path.display()))
            .hint("run the command again, or set CUDAUP_HOME to a folder on another file system")?;
        let held: Option<Box<dyn Send + Sync>> = match is_locked {
            // Another machine may have no flock, and hold the marker instead.
            Some(true) if marker.exists() => {
                FallbackLock::remove_if_stale(&marker, watch).map(|()| None)?
            }
            Some(true) => Some(Box::new(file)),
            Some(false) => None,
            None => FallbackLock::create(&marker, watch)?.map(|marker| Box::new(marker) as _),
        };
        let Some(held) = held else { return Ok(None) };
        let note = home.locks().join(format!("{name}{HOLDER}{}", std::process::id()));
        // A full disk must not prevent the removal that would free it.
        let _ = std::fs::write(&note, this_process());
        Ok(Some(Self { _held: held, note }))
    }
}

/// ``process 4242 on login1 (`cudaup install`)``
fn this_process() -> String {
    #[cfg(unix)]
    let host = format!(" on {}", rustix::system::uname().nodename().to_string_lossy());
    #[cfg(not(unix))]
    let host = "";
    let command = std::env::args_os().nth(1).unwrap_or_default();
    format!("process {}{host} (`cudaup {}`)", std::process::id(), command.display())
}

/// Whether `file` is now locked. `None` if its file system has no flock, as on some Lustre and NFS mounts.
fn flock(file: &File, access: Access) -> io::Result<Option<bool>> {
    /// NFS says "no locks available" both when it has none at all and when its server is restarting.
    static PATIENCE: AtomicU32 = AtomicU32::new(20);
    #[cfg(unix)]
    const NO_LOCKS: Option<i32> = Some(libc::ENOLCK);
    #[cfg(not(unix))]
    const NO_LOCKS: Option<i32> = None;
    /// Linux's own `ENOTSUPP`, which Cray's file systems let out.
    const NOT_SUPPORTED: Option<i32> = Some(524);
    loop {
        let error = match access {
            Access::Shared => file.try_lock_shared(),
            Access::Exclusive => file.try_lock(),
        };
        let error = match error {
            Ok(()) => return Ok(Some(true)),
            Err(TryLockError::WouldBlock) => return Ok(Some(false)),
            Err(TryLockError::Error(error)) => error,
        };
        if error.kind() == ErrorKind::Unsupported || error.raw_os_error() == NOT_SUPPORTED {
            return Ok(None);
        }
        if error.raw_os_error() != NO_LOCKS {
            return Err(error);
        }
        if PATIENCE.fetch_update(Relaxed, Relaxed, |tries| tries.checked_sub(1)).is_err() {
            return Ok(None);
        }
        std::thread::sleep(10 * POLL);
    }
}

/// A lock made by creating a file, which its holder keeps touching. It is always exclusive.
struct FallbackLock {
    path: PathBuf,
    _stop_heartbeat: mpsc::Sender<()>,
}

/// When a waiter last saw a marker change. Its own clock decides, as those of two machines may differ.
#[derive(Default)]
struct Watch(Option<(SystemTime, std::time::Instant)>);

impl FallbackLock {
    fn create(path: &Path, watch: &mut Watch) -> std::io::Result<Option<Self>> {
        match File::create_new(path) {
            Ok(file) => {
                let (stop, stopped) = mpsc::channel();
                let marker = Self { path: path.to_owned(), _stop_heartbeat: stop };
                std::thread::Builder::new().spawn(move || {
                    while stopped.recv_timeout(HEARTBEAT) == Err(mpsc::RecvTimeoutError::Timeout) {
                        let _ = file.set_modified(SystemTime::now());
                    }
                })?;
                Ok(Some(marker))
            }
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                Self::remove_if_stale(path, watch)?;
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    fn remove_if_stale(path: &Path, watch: &mut Watch) -> std::io::Result<()> {
        let Ok(touched) = path.metadata().and_then(|metadata| metadata.modified()) else {
            return Ok(());
        };
        match watch.0 {
            Some((seen, since)) if seen == touched && since.elapsed() > STALE => {
                // Of several waiters only the one that creates this file may remove the marker;
                // a second would remove the first one's new marker.
                let age = touched.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
                watch.0 = None;
                if File::create_new(path.with_added_extension(age.as_nanos().to_string())).is_ok() {
                    files::remove_file(path)?;
                }
            }
            Some((seen, _)) if seen == touched => {}
            _ => watch.0 = Some((touched, std::time::Instant::now())),
        }
        Ok(())
    }
}

impl Drop for FallbackLock {
    fn drop(&mut self) {
        let _ = files::remove_file(&self.path);
    }
}
