//! The toolchain file through which a CMake that cudaup does not start gets its toolset.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use crate::home::{Home, cache};
use crate::host::msvc::integration::{MSBUILD_FOLDER, TOOLCHAIN_FILE, is_own_toolchain};
use crate::toolkit::Toolkit;

/// The file to name in place of `users`. `None` if theirs has to stay, or none can be written.
pub fn for_toolkit(home: &Home, toolkit: &Toolkit, users: Option<&Path>) -> Option<PathBuf> {
    let users = users.filter(|file| !is_own_toolchain(file));
    let in_prefix: PathBuf = toolkit.prefix.join(TOOLCHAIN_FILE).components().collect();
    if users.is_none() && in_prefix.is_file() {
        return Some(in_prefix);
    }
    // CMake looks a relative name up in folders that only it knows, and reports a missing file.
    if users.is_some_and(|file| file.is_relative() || !file.is_file()) {
        return None;
    }
    // A build folder remembers the file's path, so what is at one path never changes.
    let preamble = preamble(toolkit, users)?;
    let folder = home.cache().join(cache::TOOLCHAINS).join(cache::key(preamble.as_bytes()));
    let file: PathBuf = folder.join(TOOLCHAIN_FILE).components().collect();
    let text = preamble + include_str!("../../shims/toolchain.cmake");
    home.remember(&file, text.as_bytes()).ok().map(|()| file)
}

fn preamble(toolkit: &Toolkit, users: Option<&Path>) -> Option<String> {
    let mut text = String::new();
    if let Some(file) = users {
        writeln!(text, "include({})\nset(_cudaup_has_users_file ON)", quoted(file)?).ok()?;
    }
    writeln!(text, "set(_cudaup_prefix {})", quoted(&toolkit.prefix)?).ok()?;
    // CMake refuses a folder without these, even for a project that has no CUDA. A version fails
    // only a project that has, and only if Visual Studio lacks the files of that release.
    if !toolkit.prefix.join(MSBUILD_FOLDER).is_dir() {
        writeln!(text, "set(_cudaup_series {})", toolkit.release().series()).ok()?;
    }
    Some(text)
}

/// As a bracket argument, in which nothing is special but the closing bracket.
fn quoted(path: &Path) -> Option<String> {
    let text = path.to_str()?.replace('\\', "/");
    let signs = "=".repeat(text.matches('=').count() + 1);
    Some(format!("[{signs}[{text}]{signs}]"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_cannot_close_its_brackets() {
        assert_eq!(quoted(Path::new(r"C:\a]=]${b}")).unwrap(), "[==[C:/a]=]${b}]==]");
    }
}
