//! What users' commands need on Windows.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::env::Env;
use crate::model::Hint;

/// What Windows can start, in the order that cmd tries.
const EXTENSIONS: [&str; 4] = ["com", "exe", "bat", "cmd"];

/// The program that a shell would run. For a batch file, `Command` runs cmd and quotes the arguments so that they stay text.
pub(super) fn locate(env: &Env, program: &OsStr) -> Result<PathBuf> {
    let found =
        find_program(Path::new(program), env.paths("PATH").into_iter()).ok_or_else(|| {
            anyhow::Error::new(io::Error::new(
                io::ErrorKind::NotFound,
                "no such program or batch file",
            ))
            .context(format!("cannot run {}", program.display()))
            .hint("check its name and PATH; run one of cmd's own commands as `cmd /c COMMAND`")
        })?;
    Ok(std::path::absolute(found)?)
}

/// Unlike cmd, it tries the working folder last: a checked-out `cmake.bat` must not replace CMake.
fn find_program(program: &Path, path: impl Iterator<Item = PathBuf>) -> Option<PathBuf> {
    let has_extension = program
        .extension()
        .is_some_and(|own| EXTENSIONS.iter().any(|known| own.eq_ignore_ascii_case(known)));
    let names = if has_extension {
        vec![program.to_owned()]
    } else {
        EXTENSIONS.map(|extension| program.with_added_extension(extension)).into()
    };
    let is_bare = program.components().count() == 1;
    path.filter(|folder| is_bare && !folder.as_os_str().is_empty())
        .chain([PathBuf::new()])
        .find_map(|folder| names.iter().map(|name| folder.join(name)).find(|file| file.is_file()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_folder_wins_and_within_it_the_first_extension() {
        let root = tempfile::tempdir().unwrap();
        for file in ["a/npm", "a/npm.cmd", "b/npm.exe", "b/npm.bat", "b/python3.12.exe"] {
            testkit::write(&root.path().join(file), "");
        }
        let find = |name: &str| {
            let path = ["a", "b"].map(|folder| root.path().join(folder));
            find_program(Path::new(name), path.into_iter())
        };
        let at = |file| Some(root.path().join(file));
        assert_eq!(find("npm"), at("a/npm.cmd"));
        assert_eq!(find("npm.bat"), at("b/npm.bat"));
        assert_eq!(find("python3.12"), at("b/python3.12.exe"));
        assert_eq!(find(root.path().join("b/npm").to_str().unwrap()), at("b/npm.exe"));
        assert_eq!(find("./npm"), None);
    }
}
