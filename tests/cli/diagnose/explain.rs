use std::io::Read;

use cudaup::diagnose::{Cause, explain};
use testkit::{Ran, Sandbox};

use super::{add_torch, fix_of};
use crate::with_installed;

const NO_CUSPARSE: &str = "a.cu:1:10: fatal error: cusparse.h: No such file or directory\n";
const OLD_GPU: &str = "nvcc fatal   : Unsupported gpu architecture 'compute_70'\n";

fn cause(log: impl Read) -> Option<Cause> {
    explain::read(log).unwrap().cause()
}

fn fix(sandbox: &Sandbox, folder: &str, log: &str) -> String {
    sandbox.write(&format!("{folder}/log"), log);
    fix_of(&sandbox.run_in(folder, "cudaup explain log --json").ok().json()["findings"][0])
}

#[test]
fn encodings_prefixes_and_wrapping_do_not_hide_a_message() {
    let message =
        "error: #error -- unsupported GNU version! gcc versions later than 12 are not supported!";
    let mut logs: Vec<Vec<u8>> = Vec::new();
    for prefix in ["#14 512.3 ", "2026-03-02T10:15:07.0395870Z ", "3>  ", "[build] ", "      "] {
        logs.push(
            format!("{prefix}{}\r\n", message.replace("GNU ", &format!("GNU\r\n{prefix}"))).into(),
        );
    }
    logs.push(message.replace("GNU", "\x1b[01;31m\x1b[KGNU\x1b[m\x1b[K").into());
    let wide = format!("{:55}{message}", "");
    logs.push(format!("{}\n{}\n", &wide[..80], &wide[80..]).into());
    for mark in ["", "\u{feff}"] {
        let units: Vec<u16> = format!("{mark}{message}\r\n").encode_utf16().collect();
        logs.push(units.iter().flat_map(|unit| unit.to_le_bytes()).collect());
        logs.push(units.iter().flat_map(|unit| unit.to_be_bytes()).collect());
    }
    for log in logs {
        assert_eq!(cause(&log[..]), Some(Cause::HostCompilerTooNew), "{}", log.escape_ascii());
    }
}

#[test]
fn translated_messages_are_understood() {
    for (log, expected) in [
        ("a.cu:1:10: 致命错误：cusparse.h：没有那个文件或目录", Cause::MissingHeader),
        (
            "a.cu:1:10: schwerwiegender Fehler: cublas_v2.h: Datei oder Verzeichnis nicht gefunden",
            Cause::MissingHeader,
        ),
        (
            "a.cu:1:10: erreur fatale\u{a0}: cudnn.h\u{a0}: Aucun fichier ou dossier de ce type",
            Cause::MissingCudnn,
        ),
        ("/usr/bin/ld: 找不到 -lcurand", Cause::MissingLibrary),
        ("bash: nvcc: Kommando nicht gefunden.", Cause::NoToolkit),
    ] {
        assert_eq!(cause(log.as_bytes()), Some(expected), "{log}");
    }
}

#[test]
fn lookalikes_and_harmless_remarks_are_no_cause() {
    for log in [
        "a.cu:1:10: fatal error: cublas_wrapper.h: No such file or directory",
        "a.cu:1:10: fatal error: cuda/utils.h: No such file or directory",
        "/usr/bin/ld: cannot find -lcurl",
        "nvcc fatal   : Unknown option '-fPIC'",
        "a.cpp:(.text+0x1): undefined reference to `cudaMalloc'\na.cpp:(.text+0x9): undefined reference to `cudaMallocAsync'",
        "/usr/local/cuda-12.4/bin/nvcc a.cu\na.cu(3): error: identifier \"__nv_fp8_e4m3\" is undefined",
        "sh: 1: nvcc: not found\nbuilding for the CPU\na.c:3:1: error: expected ';' before '}' token",
        "W dso_loader.cc:64] Could not load dynamic library 'libcudart.so.11.0'\nValueError: shapes differ",
        "-- Could not find nvcc\nCMake Error at /cuda-work/FindBoost.cmake:9 (message):\n  Could NOT find Boost",
        "",
    ] {
        assert_eq!(cause(log.as_bytes()), None, "{log}");
    }
}

#[test]
fn a_message_is_found_wherever_it_lies_in_one_long_line() {
    let block = 512 << 10;
    for before in [block - 30, block - 4 * 1024 - 30, 2 * block + 7] {
        let filler = |length| std::io::repeat(b'x').take(length);
        let message = format!(" {} ", OLD_GPU.trim_end());
        let log = filler(before).chain(message.as_bytes()).chain(filler(10_000));
        assert_eq!(cause(log), Some(Cause::ArchUnsupported), "{before}");
    }
}

#[test]
fn cudaups_own_refusals_are_explained() {
    let sandbox = with_installed(&["12.9.2"]);
    sandbox.write(".cuda-version", "12.4\n");
    let refusal = sandbox.run("nvcc --version").exits(1).stderr;
    assert!(fix(&sandbox, ".", &refusal).starts_with("cudaup install;"), "{refusal}");

    sandbox.write("a/.cuda-version", "12.9\n");
    sandbox.write("b/.cuda-version", "12.4\n");
    std::fs::remove_file(sandbox.work.join(".cuda-version")).unwrap();
    let refusal = sandbox.run("nvcc a/k.cu b/k.cu").exits(1).stderr;
    assert_eq!(cause(refusal.as_bytes()), Some(Cause::MixedToolkits), "{refusal}");
}

#[test]
fn it_reads_a_pipe_and_shows_no_credential() {
    let sandbox = Sandbox::new();
    let log = sandbox
        .write("log", format!("https://me:hunter2@example.com/x?token=hunter2 {NO_CUSPARSE}"));
    let mut explain = sandbox.command("cudaup");
    let ran = Ran::of(explain.arg("explain").stdin(std::fs::File::open(log).unwrap())).ok();
    assert!(
        !ran.prints("[missing-header]")
            .prints("fatal error: cusparse.h")
            .stdout
            .contains("hunter2")
    );
    sandbox.ok("cudaup explain").prints("no problem with the CUDA toolkit");
    sandbox.run("cudaup explain absent.log").fails("cannot read the log");
}

#[test]
fn the_cure_is_for_this_machine_and_project() {
    let mut sandbox = Sandbox::new();
    sandbox.add_compiler("", "11.4.0");
    add_torch(&sandbox, "torch/.venv", "'11.8'");
    assert!(
        fix(&sandbox, "torch", NO_CUSPARSE)
            .starts_with("cudaup pin 11.8 --profile build -c cusparse-headers; cudaup install;")
    );

    sandbox.publish("13.0.3");
    sandbox.ok("cudaup install 13.0 --profile minimal");
    let both = format!("{NO_CUSPARSE}/usr/bin/ld: cannot find -lcublas_static\n");
    assert!(fix(&sandbox, ".", &both).starts_with("cudaup component add cublas-static cusparse;"));
    sandbox.ok("cudaup component add cusparse");
    assert!(!fix(&sandbox, ".", NO_CUSPARSE).contains("cudaup"));

    sandbox.write("pinned/.cuda-version", "13.0\n");
    assert!(
        fix(&sandbox, "pinned", OLD_GPU)
            .starts_with("cudaup pin 12.9 --profile minimal; cudaup install;")
    );
    assert!(fix(&sandbox, "pinned/build", OLD_GPU).contains(if cfg!(windows) {
        "Push-Location"
    } else {
        "(cd "
    }));
    sandbox.set("CUDAUP_TOOLKIT", "13.0");
    assert!(fix(&sandbox, "pinned", OLD_GPU).contains("CUDAUP_TOOLKIT"));
}

#[test]
fn an_installed_release_is_preferred_to_a_download() {
    let sandbox = with_installed(&["13.0.3", "12.4.1"]);
    assert!(fix(&sandbox, ".", OLD_GPU).starts_with("cudaup pin 12.4;"));
}

#[cfg(unix)]
#[test]
fn a_library_name_tells_its_release() {
    let sandbox = Sandbox::new();
    for (library, install) in [
        ("libcufft.so.10", "11.8 -c cufft-runtime"),
        ("libcufft.so.12", "pin 13."),
        ("libcudart.so.11.0", "11.8 -c cudart-runtime"),
        ("cublas64_100.dll", "10.0 -c cublas-runtime"),
        ("libcudnn.so.7", "10.2 -c cudnn@7"),
    ] {
        let fix = fix(&sandbox, ".", &format!("OSError: Could not load library {library}"))
            .replace(" --profile build", "");
        assert!(fix.contains(install), "{library}: {fix}");
    }
}
