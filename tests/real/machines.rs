//! Full disks, Docker's layers, poor file systems and private certificates.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use testkit::{Ran, Sandbox, ordeal};

use crate::support::{self, all_of, has, is_root, prerequisite};

/// Unmounts when dropped.
struct Mount(PathBuf);

impl Mount {
    fn new(kind: &str, options: &str, at: &Path) -> Option<Self> {
        prerequisite("root, to mount a file system", is_root()).then(|| {
            std::fs::create_dir_all(at).unwrap();
            Ran::of(Command::new("mount").args(["-t", kind, "-o", options, kind]).arg(at)).ok();
            Self(at.to_owned())
        })
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
    }
}

/// Runs shell code as a user with no other process, so that `ulimit -u` counts only this.
fn as_user(sandbox: &Sandbox, user: u32, code: &str) -> Ran {
    let user = user.to_string();
    let ids = ["--reuid", &user, "--regid", &user, "--clear-groups"];
    Ran::of(sandbox.command("setpriv").args(ids).args(["bash", "-ec", code]))
}

/// With a miniature release, and the programs where any user can run them.
fn open_to_all() -> Option<Sandbox> {
    if !prerequisite("root, to become another user", is_root()) {
        return None;
    }
    let mut sandbox = Sandbox::new();
    sandbox.extend_path(["/usr/bin".into(), "/bin".into()]);
    sandbox.publish("12.4.1");
    for name in ["cudaup", "cuda-env", "cudaup-shim"] {
        sandbox.ok(&format!("cp {} ../tools", testkit::sandbox::programs().join(name).display()));
    }
    sandbox.ok("chmod 755 ..");
    Some(sandbox)
}

#[test]
fn a_strangers_pin_in_a_folder_that_all_can_write_is_ignored_with_a_word() {
    let Some(sandbox) = open_to_all() else { return };
    sandbox.ok("cudaup install 12.4");
    sandbox.write(".cuda-version", "11.8");
    // A team's checkout, a folder mounted into a container, and /tmp.
    for (folder_owner, mode, is_ignored) in
        [(54_001, 2775, false), (54_000, 777, false), (0, 1777, true)]
    {
        sandbox
            .shell(&format!("chown 54000 .cuda-version; chown {folder_owner} .; chmod {mode} ."))
            .ok();
        let ran = sandbox.run_in("mine", "nvcc --version");
        if is_ignored {
            ran.says("user 54000").prints("12.4.1")
        } else {
            ran.fails("11.8")
        };
    }
}

#[test]
fn a_low_limit_on_processes_gives_a_success_or_a_clear_error() {
    let Some(sandbox) = open_to_all() else { return };
    sandbox.ok("chown -R 54002 ../home ../user");
    let install = |limit: u32| {
        as_user(&sandbox, 54_002, &format!("ulimit -u {limit}; exec cudaup install 12.4"))
    };
    for limit in [1, 2] {
        install(limit).fails("ulimit -u");
    }
    for limit in [3, 4, 6, 10] {
        install(limit).ok();
        as_user(&sandbox, 54_002, "ulimit -u 1; exec cudaup uninstall 12.4").ok();
    }
}

#[test]
fn root_in_a_users_home_is_refused_under_sudo_and_otherwise_explained() {
    let Some(sandbox) = open_to_all() else { return };
    sandbox.ok("chown -R 54003 ../home ../user");
    as_user(&sandbox, 54_003, "cudaup config set run-path true").ok();
    sandbox.run("env SUDO_UID=54003 cudaup install 12.4").fails("leave sudo out");
    sandbox.ok("cudaup install 12.4").says("belongs to user 54003");
    sandbox.ok("stat -c %u ../home/settings.toml").prints("54003");
    as_user(&sandbox, 54_003, "cudaup uninstall 12.4").fails("chown -R");
}

#[test]
fn a_shared_toolkit_that_cannot_be_read_is_installed_anew() {
    let Some(sandbox) = open_to_all() else { return };
    sandbox.ok("cudaup install 12.4");
    sandbox.shell("chmod 700 ../home/toolkits/*; chown 54004 ../user").ok();
    let code = "export CUDAUP_SHARED=$CUDAUP_HOME CUDAUP_HOME=$HOME/own; cudaup install 12.4; nvcc --version";
    as_user(&sandbox, 54_004, code).ok().says("passing over").prints("12.4.1");
}

#[test]
fn a_disk_that_fills_at_any_moment_leaves_every_toolkit_whole() {
    let sandbox = Sandbox::new();
    let Some(_disk) = Mount::new("tmpfs", "size=200m", &sandbox.home) else { return };
    let resize = |bytes: u64| {
        Ran::of(
            Command::new("mount").args(["-o", &format!("remount,size={bytes}")]).arg(&sandbox.home),
        )
        .ok()
    };
    ordeal::endure(&sandbox, 25, |turn| {
        let used =
            fs4::total_space(&sandbox.home).unwrap() - fs4::free_space(&sandbox.home).unwrap();
        // From nothing to a few megabytes, with small amounts the likeliest: removals need little.
        resize(used + u64::from(turn.chance).pow(3) / 4);
        let ran = sandbox.run(&format!("cudaup {}", turn.line));
        resize(200 << 20);
        assert!(ran.status == Some(0) || ran.stderr.contains("cudaup prune"), "{ran}");
        ran.status != Some(0)
    });
}

#[test]
fn a_toolkit_from_an_earlier_docker_layer_can_be_changed() {
    let sandbox = Sandbox::new();
    sandbox.publish("12.4.1");
    sandbox.ok("cudaup install 12.4 --profile build");
    let layer = |name: &str| sandbox.root().join(name).display().to_string();
    std::fs::rename(&sandbox.home, layer("lower")).unwrap();
    for name in ["upper", "scratch"] {
        std::fs::create_dir(layer(name)).unwrap();
    }
    // Docker's setting, with which a folder of a lower layer cannot be renamed.
    let options = format!(
        "lowerdir={},upperdir={},workdir={},redirect_dir=off",
        layer("lower"),
        layer("upper"),
        layer("scratch")
    );
    let Some(_image) = Mount::new("overlay", &options, &sandbox.home) else { return };
    for line in ["component add cusparse", "component remove cusolver", "verify", "uninstall 12.4"]
    {
        sandbox.ok(&format!("cudaup {line}"));
    }
    assert_eq!(testkit::files_below(&sandbox.home.join("store")), [""; 0]);
}

#[test]
fn a_file_system_without_flock_or_links_holds_a_working_toolkit() {
    let Some(mut sandbox) = support::sandbox(&["12.4; profile = build"]) else { return };
    sandbox.ok("gcc -shared -fPIC poor_file_system.c -o poor.so");
    sandbox.set("LD_PRELOAD", sandbox.work.join("poor.so"));
    // The marker of a process that died while holding the lock.
    sandbox.write("../home/locks/store.held", "");
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| sandbox.ok("cudaup install 12.4 --profile minimal").says("waiting for"));
        }
    });
    assert!(sandbox.server.take_bytes_sent() < 70_000_000, "it was downloaded more than once");
    let prefix = sandbox.prefix("12.4");
    assert!(testkit::files_below(&prefix).iter().all(|file| !prefix.join(file).is_symlink()));
    sandbox.ok("cudaup verify");
    sandbox.ok("nvcc kernel.cu -o kernel");
    sandbox.ok("env ./kernel").prints(&all_of("12.4"));
}

#[test]
fn an_untrusted_certificate_is_named_and_ssl_cert_file_cures_it() {
    if !has(&["openssl"]) {
        return;
    }
    let mut sandbox = Sandbox::new();
    sandbox.extend_path(["/usr/bin".into()]);
    sandbox.publish("12.4.1");
    let request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    sandbox.ok(&format!("{request} -subj /CN=authority -keyout ca.key -out ca.pem"));
    sandbox.ok(&format!("{request} -subj /CN=server -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE -keyout server.key -out server.pem"));
    let serve =
        "s_server -WWW -accept 127.0.0.1:0 -cert ../work/server.pem -key ../work/server.key";
    let mut server = sandbox
        .command("openssl")
        .args(serve.split(' '))
        .current_dir(&sandbox.mirror)
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut lines = std::io::BufRead::lines(std::io::BufReader::new(server.stdout.take().unwrap()));
    let address =
        lines.find_map(|line| Some(line.ok()?.strip_prefix("ACCEPT ")?.to_owned())).unwrap();
    sandbox.set("CUDAUP_MIRROR", format!("https://{address}"));

    let untrusted = sandbox.run("cudaup install 12.4 --profile minimal");
    sandbox.set("SSL_CERT_FILE", sandbox.work.join("ca.pem"));
    let trusted = sandbox.run("cudaup install 12.4 --profile minimal");
    server.kill().unwrap();
    server.wait().unwrap();
    untrusted.fails("certificate is not trusted").says("SSL_CERT_FILE");
    trusted.ok();
}
