//! `cudaup self` and `cudaup completions`.

mod completions;
#[cfg(unix)]
mod profiles;
mod uninstall;
mod update;

use std::path::{Path, PathBuf};

use cudaup::install::shims::PROGRAMS;
use testkit::sandbox::programs;
use testkit::{Ran, Sandbox, exe};

/// As the install script leaves it, with one toolkit. Releases are in the mirror's `releases`.
fn self_installed() -> Sandbox {
    let mut sandbox = crate::with_installed(&["12.4.1"]);
    sandbox.set("CUDAUP_RELEASES", format!("{}/releases", sandbox.server.url()));
    sandbox.ok("cudaup self install --no-modify-path");
    sandbox.variables.remove("CUDAUP_RELEASES");
    sandbox
}

/// Puts the programs in `<name>/bin`, beside a package manager's `records`, and returns cudaup.
/// Its shim is that of another build.
fn installed_by_manager(sandbox: &Sandbox, name: &str, records: &[(&str, &str)]) -> PathBuf {
    let bin = sandbox.root().join(name).join("bin");
    for (path, text) in records {
        testkit::write(&bin.with_file_name(path), text);
    }
    std::fs::create_dir_all(&bin).unwrap();
    for program in PROGRAMS.map(exe) {
        let (from, to) = (programs().join(&program), bin.join(&program));
        if program == exe("cudaup-shim") {
            testkit::write(&to, marked("cudaup-shim"));
        } else if std::fs::hard_link(&from, &to).is_err() {
            std::fs::copy(from, to).unwrap();
        }
    }
    bin.join(exe("cudaup"))
}

fn run(sandbox: &Sandbox, program: &Path, line: &str) -> Ran {
    Ran::of(sandbox.command(program).args(line.split(' ')))
}

/// One of the programs, with bytes at its end that tell it from this build's.
fn marked(program: &str) -> Vec<u8> {
    [std::fs::read(programs().join(exe(program))).unwrap(), b"another build".to_vec()].concat()
}

fn is_marked(path: &Path, program: &str) -> bool {
    std::fs::read(path).unwrap().starts_with(&marked(program))
}
