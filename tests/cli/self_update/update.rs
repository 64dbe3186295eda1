use std::sync::LazyLock;

use testkit::release::PLATFORM;
use testkit::{Files, Reply, Sandbox, exe};

use super::{PROGRAMS, installed_by_manager, is_marked, marked, run, self_installed};

static ANOTHER_BUILD: LazyLock<Vec<u8>> = LazyLock::new(|| {
    packed(
        PROGRAMS.iter().fold(Files::new(), |files, name| files.program(&exe(name), marked(name))),
    )
});

fn packed(files: Files) -> Vec<u8> {
    let files = files.under("cudaup");
    if cfg!(windows) { files.zip() } else { files.tar_gz() }
}

fn release(sandbox: &Sandbox, version: &str, archive: &[u8]) {
    let extension = if cfg!(windows) { "zip" } else { "tar.gz" };
    let name = format!("cudaup-{version}-{PLATFORM}.{extension}");
    let folder = sandbox.mirror.join("releases");
    testkit::write(&folder.join(&name), archive);
    testkit::write(&folder.join("SHA256SUMS"), format!("{}  {name}\n", testkit::sha256(archive)));
}

#[test]
fn an_update_renews_programs_shims_and_launchers_while_they_run() {
    let sandbox = self_installed();
    let launcher = sandbox.prefix("12.4").join("bin").join(exe("nvcc"));
    release(&sandbox, "99.0.0", &ANOTHER_BUILD);
    sandbox.server.take_requests();

    std::thread::scope(|scope| {
        let update = scope.spawn(|| sandbox.ok("cudaup self update").says("to 99.0.0"));
        // On Windows a name is free for a moment while a running program is moved aside.
        while cfg!(unix) && !update.is_finished() {
            sandbox.ok("nvcc --version").prints("12.4");
        }
    });
    for name in PROGRAMS {
        assert!(is_marked(&sandbox.home.join("bin").join(exe(name)), name), "{name}");
    }
    assert!(is_marked(&sandbox.home.join("bin").join(exe("nvcc")), "cudaup-shim"));
    assert!(is_marked(&launcher, "cudaup-shim"));
    assert_eq!(sandbox.server.take_requests().len(), 2, "the checksums and the archive");
    sandbox.ok("nvcc --version").prints("12.4");
    sandbox.ok("cudaup verify");
    assert!(!testkit::files_below(&sandbox.home).iter().any(|path| path.starts_with('.')));
}

#[test]
fn a_bad_release_changes_nothing() {
    let sandbox = self_installed();
    let before = testkit::files_below(&sandbox.home);
    let update = || sandbox.run("cudaup self update");
    update().fails("404").says("CUDAUP_RELEASES");
    testkit::write(&sandbox.mirror.join("releases/SHA256SUMS"), "<html>");
    update().fails("lists no cudaup for");

    let junk = PROGRAMS.iter().fold(Files::new(), |files, name| files.program(&exe(name), "\0"));
    release(&sandbox, "0.0.1", &packed(junk.clone()));
    update().ok().says("is up to date");
    release(&sandbox, "99.0.0", &packed(Files::new().program(&exe("cudaup"), "\0")));
    update().fails("it has no cudaup-shim");
    release(&sandbox, "99.0.0", &packed(junk));
    update().fails("does not run on this machine");
    sandbox.server.script(|request| {
        if request.path.ends_with("SHA256SUMS") { Reply::Normal } else { Reply::Corrupt }
    });
    update().fails("does not match its checksum");

    assert_eq!(testkit::files_below(&sandbox.home), before);
    sandbox.ok("nvcc --version");
}

#[test]
fn a_home_in_a_newer_format_is_handed_to_the_newer_cudaup() {
    let sandbox = self_installed();
    testkit::write(&sandbox.home.join("format"), "2\n");
    sandbox.run("cudaup list").fails("cudaup self update");
    let stand_in =
        |files: Files, name: &&str| files.program(&exe(name), testkit::sandbox::fake_tool());
    release(&sandbox, "99.0.0", &packed(PROGRAMS.iter().fold(Files::new(), stand_in)));
    sandbox.ok("cudaup self update").prints("--as-update");
}

#[test]
fn a_password_is_neither_shown_nor_stored() {
    let mut sandbox = Sandbox::new();
    sandbox.set("CUDAUP_RELEASES", sandbox.server.url().replace("://", "://me:secret@"));
    sandbox.ok("cudaup self install --no-modify-path");
    assert!(!crate::text_of(sandbox.home.join("installation.json")).contains("secret"));
    assert!(!sandbox.run("cudaup self update").fails("404").stderr.contains("secret"));
    assert!(sandbox.server.take_requests()[0].header("authorization").is_some());
    sandbox.variables.remove("CUDAUP_RELEASES");
    sandbox.run("cudaup self update").fails("set CUDAUP_RELEASES");
}

#[test]
fn with_a_mirror_set_the_recorded_location_is_not_contacted() {
    let mut sandbox = self_installed();
    sandbox.set("CUDAUP_MIRROR", sandbox.mirror.clone());
    sandbox.server.take_requests();
    sandbox.run("cudaup self update").fails("a mirror is set");
    assert!(sandbox.server.take_requests().is_empty());
}

#[test]
fn whoever_installed_cudaup_updates_it() {
    let sandbox = Sandbox::new();
    let installer = "lib/python3.12/site-packages/cudaup-0.1.0.dist-info/INSTALLER";
    let cases: [(&[_], _); 5] = [
        (&[(".crates.toml", "[v1]\n\"cudaup 0.1.0 (path+file:///x)\" = []")], "`cargo install`"),
        (&[(installer, "pip\n")], "`pip install --upgrade`"),
        (&[(installer, "uv")], "`uv pip install --upgrade`"),
        (&[(installer, "uv"), ("uv-receipt.toml", "")], "`uv tool upgrade cudaup`"),
        (&[], "the way it was installed"),
    ];
    for (number, (records, advice)) in cases.into_iter().enumerate() {
        let cudaup = installed_by_manager(&sandbox, &number.to_string(), records);
        run(&sandbox, &cudaup, "self update").fails(advice).says("cudaup self refresh");
    }
}

#[test]
fn launchers_follow_an_upgrade_by_a_package_manager() {
    for line in ["self refresh", "install 12.4", "default 12.4"] {
        let sandbox = crate::with_installed(&["12.4.1"]);
        let launcher = sandbox.prefix("12.4").join("bin").join(exe("nvcc"));
        sandbox.server.take_requests();
        run(&sandbox, &installed_by_manager(&sandbox, "upgraded", &[]), line).ok();
        assert!(is_marked(&launcher, "cudaup-shim"), "{line}");
        assert!(sandbox.server.take_requests().is_empty());
        sandbox.ok("cudaup verify");
    }
}

#[test]
fn a_launcher_that_cannot_be_renewed_is_reported_and_still_works() {
    let sandbox = crate::with_installed(&["12.4.1"]);
    std::fs::remove_dir_all(sandbox.home.join("store")).unwrap();
    run(&sandbox, &installed_by_manager(&sandbox, "upgraded", &[]), "self refresh")
        .fails("CUDA 12.4.1 keeps the earlier cudaup's launcher");
    sandbox.ok("cudaup verify");
    sandbox.ok("nvcc --version").prints("12.4");
}
