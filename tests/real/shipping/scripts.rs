//! install.sh and install.ps1, and what they leave in shell profiles.

use testkit::manual::repository;
use testkit::release::PLATFORM;
use testkit::{Files, Ran, Reply, Sandbox, files_below, write};

use super::without_cudaup;
use crate::support::{has, tools};

/// Shows the arguments that it gets.
const ECHO: &str = "#!/bin/sh\nprintf '<%s>' \"$@\"; echo\n";

/// A sandbox whose server has a release with [`ECHO`] for cudaup.
fn with_stand_in_release() -> Sandbox {
    let mut sandbox = without_cudaup(Sandbox::new());
    let archive = |platform: &str, name: &str| {
        let folder = format!("cudaup-0.10.0-{platform}");
        (Files::new().program(name, ECHO).under(&folder), folder)
    };
    let (linux, windows) = (archive(PLATFORM, "cudaup"), archive("windows-x86_64", "cudaup.exe"));
    let mut lines = Vec::new();
    for (name, bytes) in
        [(linux.1 + ".tar.gz", linux.0.tar_gz()), (windows.1 + ".zip", windows.0.zip())]
    {
        write(&sandbox.mirror.join(&name), &bytes);
        lines.push(format!("{}  {name}\n", testkit::sha256(&bytes)));
        lines.push(format!("{}  {}\n", "0".repeat(64), name.replace("0.10.0", "0.9.0")));
    }
    write(&sandbox.mirror.join("SHA256SUMS"), lines.concat());
    sandbox.set("CUDAUP_RELEASES", sandbox.server.url());
    sandbox
}

fn install_sh(sandbox: &Sandbox, arguments: &[&str]) -> Ran {
    Ran::of(sandbox.command("sh").arg(repository("install.sh")).args(arguments))
}

fn corrupt_archives(sandbox: &Sandbox) {
    sandbox.server.script(|request| {
        if request.path.ends_with("SHA256SUMS") { Reply::Normal } else { Reply::Corrupt }
    });
}

#[test]
fn install_sh_passes_arguments_on_and_refuses_what_it_cannot_trust() {
    if !has(&["curl"]) {
        return;
    }
    let mut sandbox = with_stand_in_release();
    assert_eq!(install_sh(&sandbox, &[]).ok().stdout, "<self><install>\n");
    assert_eq!(
        install_sh(&sandbox, &["12.4", "--into", "a $b", "-y"]).ok().stdout,
        "<self><install><--yes>\n<install><12.4><--into><a $b>\n"
    );
    install_sh(&sandbox, &["--profile"]).exits(2);

    corrupt_archives(&sandbox);
    assert_eq!(install_sh(&sandbox, &[]).fails("does not match its checksum").stdout, "");
    sandbox
        .set("CUDAUP_RELEASES", sandbox.server.url().replace("://", "://me:secret@") + "/absent");
    sandbox.server.script(|_| Reply::Normal);
    assert!(!install_sh(&sandbox, &[]).fails("cannot fetch").stderr.contains("secret"));

    sandbox.add_script("curl", "exit 1");
    sandbox.set("PATH", format!("{}:/usr/bin:/bin", sandbox.tools.display()));
    for location in ["http://a.test", "http://localhost:1@a.test", "ftp://a.test", "absent"] {
        sandbox.set("CUDAUP_RELEASES", location);
        install_sh(&sandbox, &[]).fails("neither an https:// address nor a folder");
    }
    assert_eq!(files_below(&sandbox.root().join("tmp")), [""; 0]);
}

#[test]
fn a_truncated_install_sh_does_nothing() {
    let sandbox = with_stand_in_release();
    let script = std::fs::read_to_string(repository("install.sh")).unwrap();
    let whole = script.trim_end().len();
    for length in (0..whole).step_by(23).chain(whole - 60..whole) {
        let ran = Ran::of(sandbox.command("sh").args(["-xc", &script[..length]]));
        assert!(!ran.stderr.starts_with('+') && ran.stdout.is_empty(), "{ran}");
    }
    assert!(sandbox.server.take_requests().is_empty());
}

#[test]
fn install_sh_builds_only_the_checkout_that_it_lies_in() {
    let mut sandbox = without_cudaup(Sandbox::new());
    let cargo = r#"echo "$@"; for root; do :; done; mkdir "$root/bin"; cp "${0%/*}/built" "$root/bin/cudaup""#;
    sandbox.add_script("cargo", cargo);
    sandbox.add_script("built", ECHO);
    sandbox.extend_path([sandbox.tools.clone()]);
    install_sh(&sandbox, &[]).ok().prints(env!("CARGO_MANIFEST_DIR")).prints("<self><install>");
    Ran::of(sandbox.command("sh").args(["-c", "sh <install.sh"]).current_dir(repository("")))
        .fails("set CUDAUP_RELEASES");
}

#[test]
fn install_ps1_verifies_and_passes_arguments_on() {
    if !has(&["micromamba", "curl"]) {
        return;
    }
    let mut sandbox = with_stand_in_release();
    std::os::unix::fs::symlink("/usr/bin/curl", sandbox.tools.join("curl.exe")).unwrap();
    sandbox.extend_path([sandbox.tools.clone(), tools(&["powershell"])]);
    sandbox.set("POWERSHELL_TELEMETRY_OPTOUT", "1");
    sandbox.set("POWERSHELL_UPDATECHECK", "Off");
    let script = sandbox.write("install.ps1", std::fs::read(repository("install.ps1")).unwrap());
    let run = |arguments: &str| {
        sandbox.run(&format!("pwsh -NoProfile -File {} {arguments}", script.display()))
    };
    assert_eq!(
        run("-Yes 12.4 --profile minimal").ok().stdout,
        "<self><install><--yes>\n<install><12.4><--profile><minimal>\n"
    );
    corrupt_archives(&sandbox);
    assert!(!run("").fails("does not match").stdout.contains("<self>"));
}

#[test]
fn each_shell_finds_cudaup_in_an_awkward_home_and_completes_it() {
    if !has(&["zsh", "fish", "tcsh"]) {
        return;
    }
    let mut sandbox = Sandbox::with_home(r#"it's $(touch x) `a` "b" \ *!"#, None);
    let user = sandbox.root().join("user");
    for profile in [".bashrc", ".zshrc", ".config/fish/config.fish", ".cshrc"] {
        write(&user.join(profile), "");
    }
    // Else fish would start a background job that makes completions from the manual pages.
    std::fs::create_dir_all(user.join(".local/share/fish/generated_completions")).unwrap();
    sandbox.ok("cudaup self install -y");
    sandbox = without_cudaup(sandbox);
    let run = |shell: &str, flags: &str, code: &str| {
        Ran::of(sandbox.command(shell).args([flags, code])).ok()
    };
    let path = format!("{}:/usr/bin:/bin\n", sandbox.home.join("bin").display());
    for (shell, profile) in [("sh", ".profile"), ("bash", ".bashrc"), ("zsh", ".zshrc")] {
        let code = format!(". ~/{profile}; . ~/{profile}; printenv PATH");
        assert_eq!(run(shell, "-c", &code).stdout, path);
    }
    assert_eq!(run("fish", "-c", "source ~/.config/fish/config.fish; printenv PATH").stdout, path);
    assert_eq!(run("tcsh", "-c", "source ~/.cshrc; printenv PATH").stdout, path);
    assert!(!sandbox.work.join("x").exists());

    run("fish", "-c", "cudaup completions fish | source; complete -C 'cudaup install 12.'")
        .prints("12.9.2");
    let bash = r#". ~/.bashrc; eval "$(cudaup completions bash)"
        COMP_WORDS=(cudaup install 12.) COMP_CWORD=2; _clap_complete_cudaup cudaup 12.; echo "${COMPREPLY[@]}""#;
    run("bash", "-c", bash).prints("12.9.2");
}
