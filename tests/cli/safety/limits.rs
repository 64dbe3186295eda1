//! Archives that stand for too much, and servers and machines that allow little.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use testkit::archive::{Item, noise};
use testkit::release::{Artifact, from_nvidia, nvidia_archive};
use testkit::server::Link;
use testkit::{Files, Ran, Reply, Sandbox, Server, exe};

fn install_with(files: &Files) -> Ran {
    let sandbox = Sandbox::new();
    let archive = Artifact::new("nvrtc", "nvidia", "extra", files.clone().under("top").tar_zst());
    sandbox.publish_artifacts("12.4.1", &[from_nvidia("12.4.1"), vec![archive]].concat());
    sandbox.run("cudaup install 12.4")
}

#[test]
fn hard_links_and_implied_folders_count_against_the_limits() {
    let one = Files::new().file("lib/z", vec![0; 10 << 20]);
    let links = (0..99).fold(one, |files, it| {
        files.with(&format!("lib/{it}"), Item::HardLink("top/lib/z".into()))
    });
    install_with(&links).fails("100 times its size");
    let deep = "/a".repeat(450);
    install_with(&(0..600).fold(Files::new(), |files, it| files.file(&format!("{it}{deep}"), "")))
        .fails("250000 entries");
}

#[test]
fn an_archive_reaches_neither_the_records_nor_the_launcher() {
    for path in [".cudaup/receipt.json", ".CUDAUP/x", &format!("bin/{}/x", exe("nvcc"))] {
        install_with(&Files::new().file("include/a.h", "").file(path, "")).fails("cudaup's own");
    }
}

#[test]
fn a_7z_header_is_measured_before_it_is_read() {
    let sandbox = Sandbox::new();
    let name = "x".repeat(1000);
    let files = (0..2500).fold(Files::new(), |files, it| files.file(&format!("{name}{it}"), ""));
    let archive = Artifact::new("nvcc", "nvidia", "a.exe", testkit::installer::exe(&files));
    sandbox.publish_artifacts("12.4.1", &[archive]);
    sandbox.run("cudaup install 12.4").fails("its header is larger than the limit");
}

#[test]
fn a_server_that_allows_two_connections_gives_a_slower_success() {
    let mut sandbox = Sandbox::new();
    let large = Files::new().file("lib/large", noise(1, 24 << 20)).under("top").tar();
    let large = Artifact::new("nvrtc", "nvidia", "large", large);
    sandbox.publish_artifacts("12.4.1", &[from_nvidia("12.4.1"), vec![large]].concat());
    let link = Link { per_connection: Some(4 << 20), most_connections: Some(2), ..Link::default() };
    let server = Server::serve_over(&sandbox.mirror, link);
    sandbox.set("CUDAUP_MIRROR", server.url());
    sandbox.ok("cudaup install 12.4");
    // Each of the 14 others is turned away about once, and does not keep asking.
    assert!(server.take_requests().len() < 50);
}

#[test]
fn a_proxy_is_given_a_wrong_password_once() {
    for mirror in ["https://127.0.0.1:9", "http://127.0.0.1:9"] {
        let mut sandbox = Sandbox::new();
        sandbox.publish_artifacts(
            "12.4.1",
            &[testkit::release::from_conda("12.4.1"), from_nvidia("12.4.1")].concat(),
        );
        let tries = Arc::new(AtomicUsize::new(0));
        let counted = tries.clone();
        sandbox.server.script(move |_| {
            counted.fetch_add(1, SeqCst);
            Reply::Custom(407, Vec::new(), String::new())
        });
        sandbox.set("ALL_PROXY", sandbox.server.url().replace("//", "//me:wrong@"));
        sandbox.set("CUDAUP_MIRROR", mirror);
        sandbox.run("cudaup install 12.4").fails("the proxy wants you to log in");
        assert_eq!(tries.load(SeqCst), 1, "{mirror}");
    }
}

#[test]
fn a_server_that_compresses_archives_again_is_named() {
    let sandbox = Sandbox::new();
    sandbox.publish("12.4.1");
    sandbox
        .server
        .script(|_| Reply::Custom(200, vec!["Content-Encoding: gzip".into()], "x".into()));
    sandbox.run("cudaup install 12.4").fails("Content-Encoding");
}

#[test]
fn two_writers_fill_one_mirror() {
    let sandboxes = [Sandbox::new(), Sandbox::new()];
    let large = nvidia_archive("nvcc", "12.4.1", Files::new().file("bin/large", noise(2, 2 << 20)));
    let mirror = sandboxes[0].work.join("usb");
    for round in 0..5 {
        std::thread::scope(|scope| {
            for sandbox in &sandboxes {
                sandbox.publish_artifacts("12.4.1", std::slice::from_ref(&large));
                let line =
                    format!("cudaup mirror {} 12.4", mirror.join(round.to_string()).display());
                scope.spawn(move || sandbox.ok(&line));
            }
        });
    }
    assert!(
        testkit::files_below(&mirror)
            .iter()
            .all(|it| !it.contains("partial") && !it.contains("saved"))
    );
}

#[cfg(unix)]
#[test]
fn few_open_files_or_little_memory_give_a_success_or_a_clear_error() {
    let sandbox = Sandbox::new();
    let many = (0..60).map(|it| {
        nvidia_archive(
            "nvrtc",
            &format!("1.{it}"),
            Files::new().file(&format!("include/{it}.h"), ""),
        )
    });
    sandbox.publish_artifacts(
        "12.4.1",
        &from_nvidia("12.4.1").into_iter().chain(many).collect::<Vec<_>>(),
    );
    sandbox
        .shell("ulimit -n 64; cudaup mirror usb 12.4; cudaup install 12.4; cudaup uninstall 12.4")
        .ok();
    sandbox.shell("ulimit -n 10; cudaup install 12.4").fails("ulimit -n");
    sandbox.shell("ulimit -v 100000; cudaup install 12.4").fails("ulimit -v");
    sandbox.shell("ulimit -v 200000; cudaup install 12.4; cudaup verify").ok();
}

#[cfg(unix)]
#[test]
fn verify_beside_a_change_finds_no_damage_and_prune_gets_its_turn() {
    let sandbox = crate::with_installed(&["12.4.1"]);
    sandbox.publish_cudnn();
    std::thread::scope(|scope| {
        let changes = scope.spawn(|| {
            for version in ["8", "9"].repeat(6) {
                sandbox.ok(&format!("cudaup component add cudnn@{version}"));
            }
        });
        while !changes.is_finished() {
            sandbox.ok("cudaup verify");
            sandbox.ok("cudaup prune");
        }
    });
}
