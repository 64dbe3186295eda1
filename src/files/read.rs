//! The one way that cudaup reads a file. It takes regular files of bounded size, so nothing that
//! lies in a folder can make it wait, or eat its memory.

use std::io::{self, ErrorKind, Read};
use std::path::Path;

use anyhow::{Result, anyhow};

use super::if_present;

/// For pins, locks and settings.
const SMALL: u64 = 1 << 20;
/// For what programs write: caches, listings, Python's lock files.
const LARGE: u64 = 256 << 20;

/// `None` if there is no such file.
pub fn read_bytes(path: &Path) -> io::Result<Option<Vec<u8>>> {
    read(path, LARGE)
}

/// Reads UTF-8, or whatever the byte order mark says.
pub fn read_text(path: &Path) -> io::Result<Option<String>> {
    Ok(read(path, LARGE)?.as_deref().map(decoded))
}

/// Reads a file that cannot be large if it is what its name says.
pub fn read_small_text(path: &Path) -> io::Result<Option<String>> {
    Ok(read(path, SMALL)?.as_deref().map(decoded))
}

pub fn decoded(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// The first `length` bytes of a file of any size.
pub fn open(path: &Path, length: u64) -> io::Result<Option<io::Take<fs_err::File>>> {
    let Some(metadata) = if_present(fs_err::metadata(path))? else { return Ok(None) };
    if !metadata.is_file() {
        return Err(io::Error::other(format!("{} is not a file", path.display())));
    }
    let mut options = fs_err::OpenOptions::new();
    // Some files in /proc look regular, and yet wait for data.
    #[cfg(unix)]
    fs_err::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
    Ok(if_present(options.read(true).open(path))?.map(|file| file.take(length)))
}

fn read(path: &Path, limit: u64) -> io::Result<Option<Vec<u8>>> {
    let Some(mut file) = open(path, limit)? else { return Ok(None) };
    let length = file.get_ref().metadata()?.len();
    if length > limit {
        let (path, limit) = (path.display(), limit >> 20);
        return Err(io::Error::other(format!("{path} is larger than the limit of {limit} MiB")));
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(length.try_into().unwrap_or(0))?;
    file.read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

/// For a file that has to be there.
pub fn read_existing(path: &Path) -> io::Result<Vec<u8>> {
    let absent = || io::Error::new(ErrorKind::NotFound, format!("{} is not there", path.display()));
    read_bytes(path)?.ok_or_else(absent)
}

/// Parses TOML. The library's own message would quote the line, which may hold a password.
pub fn parse_toml<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        anyhow!("line {}: {}", before.filter(|&byte| byte == b'\n').count() + 1, error.message())
    })
}
