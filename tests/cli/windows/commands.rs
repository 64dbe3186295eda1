//! Running commands: arguments, statuses, Ctrl-C, batch files, variables and paths.

use std::io::{BufRead, BufReader, Read};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use cudaup::self_update::user_path;
use testkit::release::{from_nvidia, nvidia_archive};
use testkit::{Files, Ran, Sandbox, write};
use windows_sys::Win32::System::Console::{
    CTRL_C_EVENT, GenerateConsoleCtrlEvent, SetConsoleCtrlHandler,
};
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

use super::arguments;
use crate::{text_of, with_installed};

#[test]
fn arguments_and_statuses_pass_through_unchanged() {
    let sandbox = with_installed(&["12.4.1"]);
    let words =
        ["a&b", "^", "%PATH%", r#"-DX="a b""#, r"C:\a b\", r#"\""#, "", "größe 日本", "*", "a|b>c"];
    for line in [&["nvcc"][..], &["cuda-env", "nvcc"]] {
        let run = |words: &[&str]| Ran::of(sandbox.command(line[0]).args(&line[1..]).args(words));
        assert_eq!(arguments(&run(&words).ok().json()), words);
        let access_violation = 0xC000_0005_u32.cast_signed();
        run(&["--exit", &access_violation.to_string()]).exits(access_violation);
    }
}

#[test]
fn batch_files_are_found_and_their_arguments_stay_text() {
    let sandbox = with_installed(&["12.4.1"]);
    write(&sandbox.tools.join("greet.cmd"), "@echo %CUDA_PATH% %1\r\n@exit /b 7\r\n");
    sandbox.write("greet.bat", "@exit /b 8\r\n");
    sandbox.write("local.bat", "@exit /b 9\r\n");
    let expected = format!(r#"{} "a&echo>b""#, sandbox.prefix("").display());
    sandbox.run("cuda-env greet a&echo>b").exits(7).prints(&expected);
    sandbox.run(r"cuda-env .\greet").exits(8);
    sandbox.run("cuda-env local").exits(9);
    sandbox.run("cuda-env absent").exits(127).says("cannot run absent");
}

const ROLE: &str = "CUDAUP_TEST_ROLE";

/// Runs the calling test again, under `cuda-env`, where it plays `role`.
fn this_test_as(role: &str, sandbox: &Sandbox) -> Command {
    let mut command = sandbox.command("cuda-env");
    command.arg(std::env::current_exe().unwrap());
    command
        .args(["--exact", std::thread::current().name().unwrap(), "--nocapture"])
        .env(ROLE, role);
    command
}

#[test]
fn ctrl_c_is_left_to_the_command() {
    static SEEN: AtomicBool = AtomicBool::new(false);
    extern "system" fn note(_: u32) -> i32 {
        SEEN.store(true, Ordering::SeqCst);
        1
    }
    if std::env::var_os(ROLE).is_some() {
        // SAFETY: plain calls. The console is this command's and cuda-env's alone.
        unsafe {
            SetConsoleCtrlHandler(None, 0);
            SetConsoleCtrlHandler(Some(note), 1);
            assert_ne!(GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0), 0);
        }
        // Time for the event to end cuda-env, if it were going to.
        std::thread::sleep(Duration::from_secs(2));
        std::process::exit(if SEEN.load(Ordering::SeqCst) { 42 } else { 43 });
    }
    let sandbox = with_installed(&["12.4.1"]);
    Ran::of(this_test_as("interrupted", &sandbox).creation_flags(CREATE_NO_WINDOW)).exits(42);
}

#[test]
#[allow(clippy::print_stdout, clippy::zombie_processes, reason = "the roles are programs")]
fn descendants_die_with_a_killed_shim_but_outlive_a_finished_one() {
    match std::env::var(ROLE).as_deref() {
        Ok("grandchild") => {
            println!("started");
            std::thread::sleep(Duration::from_secs(3));
            return println!("survived");
        }
        Ok(role) => {
            let mut again = Command::new(std::env::current_exe().unwrap());
            let mut child =
                again.args(std::env::args().skip(1)).env(ROLE, "grandchild").spawn().unwrap();
            if role == "waiting" {
                child.wait().unwrap();
            }
            return;
        }
        Err(_) => {}
    }
    let sandbox = with_installed(&["12.4.1"]);
    let mut shim = this_test_as("waiting", &sandbox).stdout(Stdio::piped()).spawn().unwrap();
    let mut output = BufReader::new(shim.stdout.take().unwrap());
    assert!((&mut output).lines().any(|line| line.unwrap().ends_with("started")));
    shim.kill().unwrap();
    let mut rest = String::new();
    output.read_to_string(&mut rest).unwrap();
    assert!(!rest.contains("survived"), "{rest}");

    Ran::of(&mut this_test_as("leaving", &sandbox)).ok().prints("survived");
}

#[test]
fn the_variables_lead_to_the_toolkit_whatever_their_case() {
    let mut sandbox = Sandbox::new();
    let dll = nvidia_archive("cufft", "13.0.3", Files::new().file("bin/x64/cufft64_12.dll", ""));
    sandbox.publish_artifacts("13.0.3", &[from_nvidia("13.0.3"), vec![dll]].concat());
    sandbox.ok("cudaup install 13.0");
    let prefix = sandbox.prefix("");
    sandbox.set("Include", r"C:\mine");
    sandbox.set("cuda_path_v13_0", r"C:\NVIDIA");
    sandbox.add_program(&sandbox.tools.join("report.exe"));
    let variable = |sandbox: &Sandbox, name: &str| -> Vec<PathBuf> {
        let report = sandbox.ok("cuda-env cuda-env report").json();
        let variables = report["variables"].as_object().unwrap();
        let named = variables.iter().filter(|(key, _)| key.eq_ignore_ascii_case(name));
        named.flat_map(|(_, value)| std::env::split_paths(value.as_str().unwrap())).collect()
    };
    assert_eq!(variable(&sandbox, "PATH")[..2], [prefix.join("bin"), prefix.join(r"bin\x64")]);
    assert_eq!(variable(&sandbox, "INCLUDE"), [prefix.join("include"), r"C:\mine".into()]);
    // With it set, clang would no longer look for MSVC's libraries.
    assert!(variable(&sandbox, "LIB").is_empty());
    assert_eq!(variable(&sandbox, "CUDA_PATH_V13_0"), [&*prefix]);
    assert!(variable(&sandbox, "CMAKE_TOOLCHAIN_FILE")[0].starts_with(&prefix));
    sandbox.write("relative.cmake", "");
    for users in [r"C:\missing.cmake", "relative.cmake"] {
        sandbox.set("CMAKE_TOOLCHAIN_FILE", users);
        assert_eq!(variable(&sandbox, "CMAKE_TOOLCHAIN_FILE"), [Path::new(users)]);
    }
}

#[test]
fn cmd_takes_on_the_printed_environment() {
    let mut sandbox = Sandbox::with_home("R&D 100% (home)", None);
    sandbox.extend_path([Path::new(&std::env::var_os("SystemRoot").unwrap()).join("System32")]);
    sandbox.add_program(&sandbox.tools.join("report.exe"));
    sandbox.publish("12.4.1");
    sandbox.ok("cudaup install 12.4");
    sandbox.write("enter.cmd", sandbox.ok("cuda-env --shell cmd").stdout);
    sandbox.write("build.cmd", "@call enter.cmd\r\n@report\r\n");
    let (in_cmd, direct) =
        (sandbox.ok("cmd /d /c build.cmd").json(), sandbox.ok("cuda-env --json").json());
    for name in ["CUDA_PATH", "CUDA_PATH_V12_4", "PATH", "CUDAUP_CHOSEN"] {
        assert_eq!(
            in_cmd["variables"][name].as_str(),
            Some(direct[name].as_str().unwrap()),
            "{name}"
        );
    }
    sandbox.ok("cuda-env --shell git-bash").prints("export PATH='/");
}

#[test]
fn cuda_env_wins_over_a_system_nvcc_that_hides_the_shim() {
    let mut sandbox = with_installed(&["12.4.1"]);
    let system = sandbox.root().join(r"NVIDIA\v11.8");
    sandbox.add_program(&system.join(r"bin\nvcc.exe"));
    write(&system.join("version.txt"), "the system's");
    let path = format!(r"{}\bin;{}", system.display(), sandbox.variables["PATH"].display());
    sandbox.set("PATH", path);
    sandbox.ok("nvcc --version").prints("the system's");
    sandbox.ok("cuda-env nvcc --version").prints("12.4.1");
}

#[test]
fn files_beyond_260_characters_come_and_go() {
    let sandbox = Sandbox::with_home("a home with spaces, ü and &", None);
    let deep = format!("include/{}deep.h", "a-rather-long-folder-name/".repeat(12));
    let headers = nvidia_archive("cufft", "12.4.1", Files::new().file(&deep, "deep"));
    sandbox.publish_artifacts("12.4.1", &[from_nvidia("12.4.1"), vec![headers]].concat());
    sandbox.ok("cudaup install 12.4");
    let prefix = sandbox.prefix("");
    assert_eq!(text_of(prefix.join(&deep)), "deep");
    sandbox.ok("nvcc --version").prints("12.4.1");
    sandbox.ok("cudaup verify");
    sandbox.ok("cudaup uninstall 12.4");
    assert!(!prefix.exists());
}

#[test]
fn the_users_path_gains_and_loses_a_folder() {
    // It edits the real registry, which is the test's own only under Wine or on a CI machine.
    if ["WINEPREFIX", "CI"].iter().all(|name| std::env::var_os(name).is_none()) {
        return;
    }
    let key = windows_registry::CURRENT_USER.create("Environment").unwrap();
    let (before, folder) = (key.get_value("Path").ok(), Path::new(r"C:\cudaup test ü\bin"));
    assert!(user_path::add(folder).unwrap() && !user_path::add(folder).unwrap());
    assert!(key.get_string("Path").unwrap().starts_with(folder.to_str().unwrap()));
    assert!(user_path::remove(folder).unwrap() && !user_path::remove(folder).unwrap());
    assert_eq!(key.get_value("Path").ok(), before);
    assert!(user_path::add(Path::new(r"C:\a;b")).is_err());
}
