//! File operations that survive a crash, a full disk or a virus scanner.

pub(crate) mod owner;
mod read;

use std::io::{self, ErrorKind, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};

pub use self::read::{
    decoded, open, parse_toml, read_bytes, read_existing, read_small_text, read_text,
};
use crate::model::Hint;

/// Starts the name of a temporary file, which six letters or digits end.
const TEMPORARY: &str = ".tmp";

/// Replaces a leading `~`, which no shell expands in a settings file or a Dockerfile's `ENV`.
pub fn expand_home(path: &Path) -> PathBuf {
    let expanded =
        path.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    expanded.unwrap_or_else(|| path.to_owned())
}

/// Turns "not found" into `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// The names and paths in a folder, sorted. A missing folder is empty.
pub fn entries(folder: &Path) -> io::Result<Vec<(String, PathBuf)>> {
    let mut entries = Vec::new();
    for entry in if_present(fs_err::read_dir(folder))?.into_iter().flatten() {
        let entry = entry?;
        entries.push((entry.file_name().to_string_lossy().into_owned(), entry.path()));
    }
    entries.sort();
    Ok(entries)
}

/// The space that a file takes, which leaves out its holes.
pub fn size_on_disk(path: &Path) -> io::Result<u64> {
    fs4::FileExt::allocated_size(fs_err::File::open(path)?.file())
}

/// Replaces a file of the user's own, such as a shell's profile, also behind a symbolic link.
pub fn replace_through_link(path: &Path, contents: &[u8]) -> Result<()> {
    let path = dunce::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    replace_via(path.parent().context("a file has a folder")?, &path, contents)
}

/// Replaces a file in a project or a mirror. A link there may be anyone's, and lead anywhere.
pub fn replace(path: &Path, contents: &[u8]) -> Result<()> {
    refuse_link(path)?;
    replace_through_link(path, contents)
}

pub fn refuse_link(path: &Path) -> Result<()> {
    let Ok(target) = path.read_link() else { return Ok(()) };
    Err(anyhow!(
        "{} is a link to {}, and cudaup writes through no link",
        path.display(),
        target.display()
    )
    .hint("remove the link, or change the file that it leads to in its own folder"))
}

/// Writes in `scratch`, then renames: a file that was at `path` keeps its contents or gets the
/// new ones, even in a power cut. It keeps its mode and owner.
pub fn replace_via(scratch: &Path, path: &Path, contents: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        let mut file = temporary_file(scratch)?;
        if let Ok(old) = path.metadata() {
            // Before the contents go in, which may be private.
            let keeps_owner = give_owner_of(&old, file.as_file()).is_ok();
            if !keeps_owner && let Ok(mut file) = fs_err::File::options().write(true).open(path) {
                // Only root can give a file away, so a colleague's is written in place.
                file.write_all(contents)?;
                return file.set_len(contents.len() as u64);
            }
            // SMB shares and FAT have no modes to keep.
            let _ = file.as_file().set_permissions(old.permissions());
        }
        file.write_all(contents)?;
        publish(file, path)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

#[cfg(unix)]
fn give_owner_of(old: &std::fs::Metadata, file: &std::fs::File) -> io::Result<()> {
    use std::os::unix::fs::MetadataExt;
    let new = file.metadata()?;
    if (new.uid(), new.gid()) == (old.uid(), old.gid()) {
        return Ok(());
    }
    std::os::unix::fs::fchown(file, Some(old.uid()), Some(old.gid()))
}

#[cfg(not(unix))]
#[allow(clippy::unnecessary_wraps, reason = "as on Unix")]
fn give_owner_of(_: &std::fs::Metadata, _: &std::fs::File) -> io::Result<()> {
    Ok(())
}

pub fn publish(file: tempfile::NamedTempFile, path: &Path) -> io::Result<()> {
    // A sync can wait for gigabytes of other writes, so it is spent only where there is something to lose.
    if path.exists() {
        file.as_file().sync_all()?;
    }
    rename(&file.into_temp_path(), path)
}

/// For lists too long to hold in memory a second time.
pub fn write_json(output: impl Write, value: &impl serde::Serialize) -> io::Result<()> {
    let mut output = io::BufWriter::with_capacity(64 << 10, output);
    serde_json::to_writer(&mut output, value)?;
    output.flush()
}

/// A file that is removed on drop, with the permissions that the umask gives any new file.
pub fn temporary_file(folder: &Path) -> io::Result<tempfile::NamedTempFile> {
    tempfile::Builder::new()
        .prefix(TEMPORARY)
        .make_in(folder, |path| std::fs::File::create_new(path))
}

/// A free name in `folder`, which [`is_temporary`] recognises.
pub fn temporary_name(folder: &Path) -> io::Result<PathBuf> {
    Ok(temporary_file(folder)?.path().to_owned())
}

pub fn is_temporary(name: &str) -> bool {
    let is_random =
        |rest: &str| rest.len() == 6 && rest.bytes().all(|it| it.is_ascii_alphanumeric());
    name.strip_prefix(TEMPORARY).is_some_and(is_random)
}

/// Moves something of the user's out of the way: `x.h` to `x.h.saved-1`, or the next free number.
pub fn set_aside(path: &Path) -> io::Result<()> {
    let saved = (1..u32::MAX)
        .map(|number| path.with_added_extension(format!("saved-{number}")))
        .find(|name| name.symlink_metadata().is_err())
        .ok_or(ErrorKind::AlreadyExists)?;
    rename(path, &saved)?;
    log::info!("what was there is kept as {}", saved.display());
    Ok(())
}

/// Removes the files in `folder` that pass `is_ours`, and the folder if that empties it.
pub fn remove_files_where(folder: &Path, is_ours: impl Fn(&str, &Path) -> bool) -> io::Result<()> {
    for (name, path) in entries(folder)? {
        if path.symlink_metadata().is_ok_and(|found| !found.is_dir()) && is_ours(&name, &path) {
            remove_file(&path)?;
        }
    }
    remove_if_empty(folder);
    Ok(())
}

pub fn remove_if_empty(folder: &Path) {
    let _ = std::fs::remove_dir(folder);
}

/// Whether it is a file with nothing in it, as a kill or a power cut leaves one.
pub fn is_empty_file(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() == 0)
}

/// The number of names that a file has.
pub fn link_count(path: &Path) -> io::Result<u64> {
    #[cfg(unix)]
    return Ok(std::os::unix::fs::MetadataExt::nlink(&path.metadata()?));
    #[cfg(windows)]
    return Ok(winapi_util::file::information(std::fs::File::open(path)?)?.number_of_links());
}

/// Whether a file can still be read and, if it is a program, run.
pub fn has_usable_mode(metadata: &std::fs::Metadata, executable: bool) -> bool {
    #[cfg(unix)]
    {
        let needed = if executable { 0o500 } else { 0o400 };
        std::os::unix::fs::MetadataExt::mode(metadata) & needed == needed
    }
    #[cfg(not(unix))]
    {
        let _ = executable;
        metadata.is_file()
    }
}

/// Gives a file the mode that [`create_read_only`] would give it in its folder.
pub fn restore_mode(path: &Path, executable: bool) -> io::Result<()> {
    let model = temporary_name(path.parent().unwrap_or(path))?;
    let permissions = create_read_only(&model, executable)?.metadata()?.permissions();
    remove_file(&model)?;
    fs_err::set_permissions(path, permissions)
}

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    patiently(|| fs_err::rename(from, to))
}

/// Like [`rename`], but `to` may be running. Windows can only rename such a program, so there it
/// is moved into `trash`, for a later run to remove.
pub fn rename_over_program(from: &Path, to: &Path, trash: &Path) -> io::Result<()> {
    if cfg!(windows) {
        if std::fs::rename(from, to).is_ok() {
            return Ok(());
        }
        if_present(rename(to, &temporary_name(trash)?))?;
    }
    rename(from, to)
}

/// Always fails on Windows, where cudaup needs no privilege.
pub fn symlink(text: &str, place: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return fs_err::os::unix::fs::symlink(text, place);
    #[cfg(not(unix))]
    return Err(io::Error::new(
        ErrorKind::Unsupported,
        format!("cannot link {} to {text}", place.display()),
    ));
}

/// Makes `place` lead to the folder `target`: a link, or on Windows a junction, which needs no privilege.
pub fn link_folder(target: &Path, place: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return fs_err::os::unix::fs::symlink(target, place);
    #[cfg(windows)]
    {
        let was_absent = place.symlink_metadata().is_err();
        let outcome = junction::create(place.with_file_name(target), place);
        // A file system without junctions is left with a plain folder.
        if was_absent && !place.is_symlink() {
            remove_if_empty(place);
        }
        outcome
    }
}

pub fn set_modified(path: &Path, time: std::time::SystemTime) -> io::Result<()> {
    fs_err::File::options().read(true).write(cfg!(windows)).open(path)?.file().set_modified(time)
}

/// Takes a shared lock on `path`, if that can be done, for as long as this process or a child lives.
pub fn hold(path: &Path) {
    let Ok(file) = std::fs::File::options().read(true).append(true).create(true).open(path) else {
        return;
    };
    let _ = file.try_lock_shared();
    // make takes low numbers for those of its job server.
    #[cfg(unix)]
    let Ok(file) = rustix::io::fcntl_dupfd_cloexec(file, 100) else { return };
    #[cfg(unix)]
    let _ = rustix::io::fcntl_setfd(&file, rustix::io::FdFlags::empty());
    std::mem::forget(file);
}

pub fn is_held(path: &Path) -> bool {
    let file = std::fs::File::options().read(true).write(true).open(path);
    file.is_ok_and(|file| matches!(file.try_lock(), Err(std::fs::TryLockError::WouldBlock)))
}

/// A file of /proc, which reports no size.
pub fn read_kernel_text(path: &Path) -> Option<String> {
    let mut bytes = vec![0; 4096];
    let length = io::Read::read(&mut std::fs::File::open(path).ok()?, &mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes[..length]).into_owned())
}

pub fn is_program(path: &Path) -> bool {
    let Ok(metadata) = path.metadata() else { return false };
    #[cfg(unix)]
    return metadata.is_file() && std::os::unix::fs::MetadataExt::mode(&metadata) & 0o111 != 0;
    #[cfg(not(unix))]
    return metadata.is_file();
}

pub fn is_same(a: &Path, b: &Path) -> bool {
    a == b || same_file::is_same_file(a, b).unwrap_or(false)
}

/// Removes a file or a link, if it is there.
pub fn remove_file(path: &Path) -> io::Result<()> {
    if_present(patiently(|| fs_err::remove_file(path))).map(drop)
}

/// Removes a file or a whole folder that cudaup owns, if it is there.
pub fn remove_all(path: &Path) -> io::Result<()> {
    if !fs_err::symlink_metadata(path).is_ok_and(|metadata| metadata.is_dir()) {
        return remove_file(path);
    }
    if_present(patiently(|| fs_err::remove_dir_all(path))).map(drop)
}

/// Creates a file for writing that must not exist yet. Nobody can write to it afterwards.
pub fn create_read_only(path: &Path, executable: bool) -> io::Result<fs_err::File> {
    let mut options = fs_err::OpenOptions::new();
    #[cfg(unix)]
    fs_err::os::unix::fs::OpenOptionsExt::mode(
        &mut options,
        if executable { 0o555 } else { 0o444 },
    );
    #[cfg(not(unix))]
    let _ = executable;
    options.write(true).create_new(true).open(path)
}

/// Allocates room for bytes that are about to be written, which saves ext4 a third of the cost of
/// writing them. The file's length stays, so a power cut still leaves it short rather than full of zeros.
pub fn reserve(file: &fs_err::File, bytes: Range<u64>) {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{FallocateFlags, fallocate, fstatfs};
        // Elsewhere it can do harm: btrfs does not compress what it has allocated in advance.
        let is_ext4 = || fstatfs(file).is_ok_and(|found| found.f_type == libc::EXT4_SUPER_MAGIC);
        let length = bytes.end - bytes.start;
        if length >= 256 << 10 && is_ext4() {
            // If the disk is full, the write says so.
            let _ = fallocate(file, FallocateFlags::KEEP_SIZE, bytes.start, length);
        }
    }
    #[cfg(not(target_os = "linux"))]
    let _ = (file, bytes);
}

/// On Windows a virus scanner holds new files for a moment, which fails renames and deletes.
fn patiently<T>(operation: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    const PAUSES_MS: [u64; 13] =
        [10, 20, 40, 80, 160, 320, 640, 1280, 2560, 5120, 6000, 6000, 6000];
    retrying(if cfg!(windows) { &PAUSES_MS } else { &[] }, operation)
}

fn retrying<T>(pauses_ms: &[u64], mut operation: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    for &pause in pauses_ms {
        match operation() {
            // A sharing violation has no kind of its own, so only the lasting faults are named.
            Err(error)
                if !matches!(
                    error.kind(),
                    ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::StorageFull
                ) =>
            {
                std::thread::sleep(Duration::from_millis(pause));
            }
            result => return result,
        }
    }
    operation()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tries_until_done(fault: ErrorKind, failures: usize) -> (usize, bool) {
        let mut tries = 0;
        let result = retrying(&[1, 1, 1], || {
            tries += 1;
            if tries > failures { Ok(()) } else { Err(fault.into()) }
        });
        (tries, result.is_ok())
    }

    #[test]
    fn a_blocked_file_is_retried_for_a_while() {
        assert_eq!(tries_until_done(ErrorKind::PermissionDenied, 2), (3, true));
        assert_eq!(tries_until_done(ErrorKind::PermissionDenied, 9), (4, false));
        assert_eq!(tries_until_done(ErrorKind::NotFound, 9), (1, false));
    }
}
