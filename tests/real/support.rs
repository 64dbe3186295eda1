//! Sandboxes with real archives and the machine's own programs.

use std::path::{Path, PathBuf};
use std::process::Command;

use testkit::manual::repository;
use testkit::{Ran, Sandbox};

/// Whether every program is on PATH. With `CI=true` they have to be.
pub fn has(programs: &[&str]) -> bool {
    programs.iter().all(|program| prerequisite(program, on_path(program).is_some()))
}

pub fn prerequisite(what: &str, is_there: bool) -> bool {
    assert!(
        is_there || std::env::var("CI").as_deref() != Ok("true"),
        "{what} is missing; .ci/run should install it"
    );
    if !is_there {
        testkit::say_skipped(what);
    }
    is_there
}

pub fn on_path(program: &str) -> Option<PathBuf> {
    which::which(program).ok()
}

/// The `bin` folder of programs from conda-forge, such as `cmake=3.18`. They are cached between runs.
pub fn tools(specs: &[&str]) -> PathBuf {
    xtask(&[&["tools"], specs].concat())
}

/// Runs `cargo xtask`, and returns the path that it prints.
pub fn xtask(arguments: &[&str]) -> PathBuf {
    Ran::of(Command::new(xtask_program()).args(arguments)).ok().stdout.trim_end().into()
}

/// Built on first use.
pub fn xtask_program() -> PathBuf {
    static BUILT: std::sync::Once = std::sync::Once::new();
    BUILT.call_once(|| {
        let build = ["build", "--quiet", "--package", "xtask"];
        Ran::of(Command::new(env!("CARGO")).args(build).current_dir(repository(""))).ok();
    });
    testkit::sandbox::programs().join("xtask")
}

/// A sandbox whose mirror has the real archives for `pins` (as `cargo xtask mirror` takes them), with
/// the system's programs on PATH and the sources of `tests/real/programs` in its working folder.
pub fn sandbox(pins: &[&str]) -> Option<Sandbox> {
    if !has(&["micromamba", "g++"]) {
        return None;
    }
    let mut sandbox = Sandbox::with_home("home", Some(&xtask(&[&["mirror"], pins].concat())));
    sandbox.extend_path(["/usr/bin".into(), "/bin".into()]);
    let programs = repository("tests/real/programs");
    for name in testkit::files_below(&programs) {
        sandbox.write(&name, std::fs::read(programs.join(&name)).unwrap());
    }
    Some(sandbox)
}

/// What `kernel.cu` prints when compiler, headers and runtime are all of that series.
pub fn all_of(series: &str) -> String {
    format!("compiler {series} headers {series} runtime {series}")
}

pub fn is_root() -> bool {
    Ran::of(Command::new("id").arg("-u")).stdout.trim() == "0"
}

/// Hands the sandbox's folders to a user without root. Returns whether that is possible.
pub fn give_to_nobody(sandbox: &Sandbox) -> bool {
    let is_possible = prerequisite("root, to become another user", is_root());
    if is_possible {
        sandbox.ok(&format!("chown -R nobody {}", sandbox.root().display()));
    }
    is_possible
}

/// Runs code that has to succeed in a login shell of that user.
#[track_caller]
pub fn as_nobody(sandbox: &Sandbox, code: &str) -> Ran {
    let user = ["--reuid", "nobody", "--regid", "nogroup", "--clear-groups"];
    Ran::of(sandbox.command("setpriv").args(user).args(["sh", "-lec", code])).ok()
}

/// A folder of the cache, which `make` creates unless an earlier run has.
pub fn cached(name: &str, make: impl FnOnce(&Path)) -> PathBuf {
    let root = testkit::cache().join(name);
    std::fs::create_dir_all(root.parent().unwrap()).unwrap();
    let lock = std::fs::File::create(root.with_added_extension("lock")).unwrap();
    lock.lock().unwrap();
    if !root.exists() {
        let scratch = tempfile::tempdir_in(testkit::cache()).unwrap();
        make(&scratch.path().join("root"));
        std::fs::rename(scratch.path().join("root"), &root).unwrap();
    }
    root
}
