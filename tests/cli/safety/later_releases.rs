//! Launchers outlive their release, so they meet what a later cudaup has written.

use testkit::{exe, write};

use crate::{text_of, with_installed};

#[test]
fn launchers_skip_what_they_do_not_know_and_cudaup_refuses_it() {
    let sandbox = with_installed(&["12.4.1"]);
    let own = sandbox.prefix("12.4").join("bin/nvcc");
    let (settings, pin) = (sandbox.home.join("settings.toml"), sandbox.work.join(".cuda-version"));
    for (file, line) in [
        (&settings, "later = true"),
        (&settings, "run-path = 'shared-only'"),
        (&pin, "later = 3"),
        (&pin, "profile = later"),
        (&pin, "arch = 8.0, later"),
        (&pin, "components = later@3"),
    ] {
        write(&settings, "");
        write(&pin, "12.4\n");
        write(file, text_of(file) + line);
        for launcher in ["nvcc a.cu", "cuda-env nvcc a.cu", &format!("{} a.cu", own.display())] {
            sandbox.ok(launcher).says("going on without it").prints("12.4.1");
        }
        sandbox.run("cudaup install").fails("cudaup self update");
    }
    for (file, text) in [(&pin, "12.4\nlater: 3"), (&pin, "12.4\nlater ="), (&settings, "later")] {
        write(&pin, "12.4\n");
        write(file, text);
        sandbox.run("nvcc a.cu").fails(file.file_name().unwrap().to_str().unwrap());
    }
}

#[test]
fn a_later_addon_still_selects_its_variant() {
    let sandbox = with_installed(&["12.4.1"]);
    let plain = sandbox.prefix("12.4");
    let variant = format!("{}-later3.1", plain.display());
    std::fs::rename(&plain, &variant).unwrap();
    sandbox.write(".cuda-version", "12.4\nlater = 3.1");
    sandbox.ok("nvcc a.cu").prints("later3.1");
    assert!(std::path::Path::new(&variant).join("bin").join(exe("nvcc")).exists());
}

#[test]
fn a_later_source_or_profile_in_a_lock_or_receipt_stops_only_changes() {
    let sandbox = with_installed(&["12.4.1"]);
    sandbox.write(".cuda-version", "12.4");
    sandbox.ok("cudaup lock");
    sandbox.ok("cudaup install");
    let prefix = std::path::PathBuf::from(sandbox.ok("cudaup prefix").stdout.trim_end());
    for file in [sandbox.work.join("cuda.lock"), prefix.join(".cudaup/receipt.json")] {
        let text = text_of(&file)
            .replace(r#""conda-forge""#, r#""later""#)
            .replace(r#""nvidia""#, r#""later""#);
        write(&file, text.replace(r#"["default"]"#, r#"["later"],"later-key":1"#));
    }
    sandbox.ok("nvcc a.cu").prints("-lock");
    sandbox.run("cudaup verify --repair").fails("newer cudaup");
}
