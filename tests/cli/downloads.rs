//! Servers that misbehave: each ends in success or in a clear error.

use std::sync::Arc;
use std::time::Instant;

use testkit::archive::noise;
use testkit::release::{Artifact, from_nvidia};
use testkit::{Files, Reply, Request, Sandbox, Server};

const LARGE: usize = 20 << 20;

/// A release with one artifact, `large`, that takes several connections.
fn sandbox() -> Sandbox {
    let mut sandbox = Sandbox::new();
    let mut artifacts = from_nvidia("12.4.1");
    artifacts.push(Artifact::new(
        "nvrtc",
        "nvidia",
        "large",
        Files::new().file("include/nvrtc.h", noise(1, LARGE)).tar(),
    ));
    sandbox.publish_artifacts("12.4.1", &artifacts);
    sandbox.set("CUDAUP_STALL_TIMEOUT", "5");
    sandbox
}

fn when_large(sandbox: &Sandbox, reply: impl Fn(&Request) -> Reply + Send + Sync + 'static) {
    sandbox.server.script(move |request| {
        if request.path.ends_with("large") { reply(request) } else { Reply::Normal }
    });
}

#[track_caller]
fn installs_despite(reply: impl Fn(&Request) -> Reply + Send + Sync + 'static) {
    let sandbox = sandbox();
    when_large(&sandbox, reply);
    sandbox.ok("cudaup install 12.4");
    assert!(
        std::fs::read(sandbox.prefix("12.4").join("include/nvrtc.h")).unwrap() == noise(1, LARGE)
    );
    assert!(testkit::files_below(&sandbox.home.join("downloads")).is_empty());
}

fn status(code: u16, headers: &[&str]) -> Reply {
    Reply::Custom(
        code,
        headers.iter().map(|&header| header.into()).collect(),
        "<html>Please log in</html>".into(),
    )
}

#[test]
fn cut_connections_resume() {
    installs_despite(|_| Reply::CutAfter(1_500_000));
}

#[test]
fn a_stall_times_out_and_resumes() {
    installs_despite(
        |request| if request.earlier == 1 { Reply::StallAfter(1000) } else { Reply::Normal },
    );
}

#[test]
fn ranges_may_be_ignored_always_or_now_and_then() {
    installs_despite(|_| Reply::IgnoreRange);
    installs_despite(|_| Reply::NoLength);
    installs_despite(|request| {
        [Reply::CutAfter(100_000), Reply::Normal, Reply::IgnoreRange][request.earlier % 3].clone()
    });
}

#[test]
fn a_server_may_send_less_than_was_asked_for() {
    installs_despite(|_| Reply::ShortRange(300_000));
}

#[test]
fn damage_in_transit_gets_a_second_try() {
    installs_despite(|request| if request.earlier == 0 { Reply::Corrupt } else { Reply::Normal });
}

#[test]
fn passing_faults_are_retried_after_the_pause_the_server_asks_for() {
    let first = Arc::new(std::sync::OnceLock::new());
    installs_despite(move |request| match request.earlier {
        0 => {
            first.get_or_init(Instant::now);
            status(429, &["Retry-After: 1"])
        }
        _ if first.get().unwrap().elapsed().as_millis() < 1000 => status(403, &[]),
        1 | 2 => status(503, &[]),
        _ => Reply::Normal,
    });
}

#[test]
fn lasting_faults_are_named() {
    let sandbox = sandbox();
    for (reply, message) in [
        (status(200, &["Content-Type: text/html"]), "login page"),
        (status(200, &[]), "has 26 bytes instead of"),
        (status(404, &[]), "404 Not Found"),
        (status(401, &[]), "needs credentials"),
        (status(407, &[]), "proxy"),
        (status(429, &["Retry-After: 86400"]), "pause of 86400 seconds"),
        (status(302, &["Location: /nvidia/large"]), "in a circle"),
        (status(500, &[]), "tried 7 times"),
    ] {
        when_large(&sandbox, move |_| reply.clone());
        sandbox.run("cudaup install 12.4").fails(message).says("nvidia/large").says("hint: ");
        assert!(sandbox.installed().is_empty());
    }
}

#[test]
fn an_install_interrupted_at_90_percent_fetches_little_again() {
    let sandbox = sandbox();
    when_large(&sandbox, |request| {
        let first: u64 =
            request.header("range").unwrap().split(['=', '-']).nth(1).unwrap().parse().unwrap();
        Reply::StallAfter((LARGE as u64 * 9 / 10).saturating_sub(first))
    });
    let mut install = sandbox
        .command("cudaup")
        .args(["install", "12.4"])
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    // A spool starts with its size and the count received of each piece.
    let received = |spool: &String| {
        let mut header = [0; 48];
        let read = std::fs::File::open(sandbox.home.join("downloads").join(spool))
            .and_then(|mut file| std::io::Read::read_exact(&mut file, &mut header));
        read.map_or(0, |()| {
            header.as_chunks().0[1..].iter().copied().map(u64::from_le_bytes).sum::<u64>()
        })
    };
    while testkit::files_below(&sandbox.home.join("downloads"))
        .iter()
        .all(|spool| received(spool) < LARGE as u64 * 9 / 10)
    {
        assert!(install.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    install.kill().unwrap();
    install.wait().unwrap();

    sandbox.server.script(|_| Reply::Normal);
    sandbox.server.take_bytes_sent();
    sandbox.ok("cudaup install 12.4");
    let again = sandbox.server.take_bytes_sent();
    assert!(again <= LARGE as u64 * 15 / 100, "{again} bytes");
}

#[test]
fn credentials_reach_only_their_server_and_show_nowhere() {
    let mut sandbox = sandbox();
    let elsewhere = Server::serve(&sandbox.mirror);
    let location = format!("Location: {}/nvidia/large", elsewhere.url());
    when_large(&sandbox, move |_| status(307, &[&location]));
    let address = sandbox.server.url().replace("//", "//user:hunter2@") + "?token=hunter2";
    sandbox.set("CUDAUP_MIRROR", &address);
    sandbox.write(".cuda-version", "12.4");

    let lines = [
        "install --dry-run --json",
        "install",
        "lock",
        "mirror copy",
        "config",
        "show",
        "install 11.8",
        "update",
        &format!("config set mirror {address}"),
    ];
    for ran in lines.map(|line| sandbox.run(&format!("cudaup {line}"))) {
        assert!(!ran.stdout.contains("hunter2") && !ran.stderr.contains("hunter2"), "{ran}");
    }
    assert_eq!(sandbox.installed(), ["12.4.1"]);
    for file in
        testkit::files_below(sandbox.root()).iter().filter(|file| !file.starts_with("home/bin"))
    {
        assert!(
            memchr::memmem::find(
                &std::fs::read(sandbox.root().join(file)).unwrap_or_default(),
                b"hunter2"
            )
            .is_none(),
            "{file}"
        );
    }
    assert!(
        sandbox
            .server
            .take_requests()
            .iter()
            .all(|request| request.header("authorization").is_some())
    );
    let redirected = elsewhere.take_requests();
    assert!(
        !redirected.is_empty()
            && redirected.iter().all(|request| request.header("authorization").is_none()
                && request.header("referer").is_none())
    );
}

#[test]
fn a_proxy_is_used_and_its_fault_is_named() {
    let mut sandbox = sandbox();
    sandbox.set("HTTP_PROXY", "http://user:hunter2@127.0.0.1:1");
    let ran = sandbox.run("cudaup install 12.4").fails("with a proxy set in HTTP_PROXY");
    assert!(!ran.stderr.contains("hunter2") && sandbox.server.take_requests().is_empty());
    sandbox.set("NO_PROXY", "127.0.0.1");
    sandbox.ok("cudaup install 12.4");
}

#[test]
fn offline_opens_no_connection() {
    let sandbox = sandbox();
    sandbox.run("cudaup install 12.4 --offline").fails("--offline forbids");
    sandbox.run("cudaup install 14.0.0 --offline").fails("not a known release");
    assert!(sandbox.server.take_requests().is_empty());
}

#[test]
fn an_unfinished_download_of_another_file_does_not_fail_for_ever() {
    let sandbox = sandbox();
    let (manifest, large) =
        (sandbox.home.join("catalog/releases/12.4.1.toml"), sandbox.mirror.join("nvidia/large"));
    let right = std::fs::read(&large).unwrap();
    testkit::write(
        &manifest,
        crate::text_of(&manifest).replace(&format!("size = {},", right.len()), ""),
    );
    testkit::write(&large, noise(2, LARGE + 5_000_000));
    when_large(
        &sandbox,
        // The first request asks for the size.
        |request| if request.earlier <= 1 { Reply::Normal } else { status(404, &[]) },
    );
    sandbox.run("cudaup install 12.4.1").fails("404");

    testkit::write(&large, right);
    sandbox.server.script(|_| Reply::Normal);
    sandbox.run("cudaup install 12.4").fails("starts this file afresh");
    sandbox.ok("cudaup install 12.4");
}

#[test]
fn a_mistyped_address_shows_and_stores_no_password() {
    let mut sandbox = Sandbox::new();
    for address in [
        "https:/bob:hunter2@127.0.0.1/m",
        "https//bob:hunter2@127.0.0.1",
        "hunter2@127.0.0.1/m",
        "http://127.0.0.1/conda/t/hunter2/m",
        "http://127.0.0.1:12/hunter2@127.0.0.1/m",
    ] {
        sandbox.set("CUDAUP_MIRROR", address);
        let stored = sandbox.run(&format!("cudaup config set mirror {address}")).exits(1);
        for ran in [
            stored,
            sandbox.run("cudaup install 12.4 --dry-run --json"),
            sandbox.run("cudaup config"),
        ] {
            assert!(!ran.stdout.contains("hunter2") && !ran.stderr.contains("hunter2"), "{ran}");
        }
    }
}

#[test]
fn a_mirror_folder_that_is_not_there_is_named() {
    let mut sandbox = Sandbox::new();
    sandbox.publish("12.4.1");
    let folder = sandbox.work.join("unmounted");
    sandbox.set("CUDAUP_MIRROR", &folder);
    sandbox.run("cudaup install 12.4").fails("unmounted is not a folder");
}
