//! Pins, locks and the other files of a project: how they are read, quoted and written.

use crate::with_installed;

const READERS: [&str; 5] = [
    "cudaup show",
    "cudaup install --locked",
    "cudaup doctor --no-compile",
    "cuda-env --hook bash",
    "nvcc --version",
];

#[test]
fn nothing_that_is_not_a_pin_or_lock_is_quoted_and_no_escape_reaches_the_terminal() {
    let sandbox = with_installed(&["12.4.1"]);
    for (pin, lock) in [
        ("machine a.test login me password HUSH", ""),
        ("AWS_KEY=HUSH", ""),
        ("12.4", "key = HUSH"),
        ("12.4", "x\x1b]52;c;HUSH\x07 = = "),
        ("12.4\n\x1b[2J = 1", ""),
        ("12.4", "format = 1\npin = \"\\u001b[2J\"\nrelease = \"12.4.1\"\nplatforms = {}"),
    ] {
        sandbox.write(".cuda-version", pin);
        sandbox.write("cuda.lock", lock);
        for line in READERS {
            let ran = sandbox.run(line).to_string();
            assert!(
                ran.contains("cuda")
                    && !ran.to_uppercase().contains("HUSH")
                    && !ran.contains('\x1b'),
                "{ran}"
            );
        }
    }
}

#[test]
fn pin_changes_the_release_and_no_other_byte() {
    let sandbox = with_installed(&["12.4.1"]);
    let pin = sandbox.write(".cuda-version", b"# caf\xe9\r\nprofile = build\r\n 11.8 # why\r\n");
    sandbox.ok("cudaup pin 12.4");
    assert_eq!(std::fs::read(&pin).unwrap(), b"# caf\xe9\r\nprofile = build\r\n 12.4 # why\r\n");
    for (text, cause) in [
        ("11.8\nprofile: build\n", "joined by `=`"),
        ("cudnn\n11.8\n", "a second version"),
        ("11.8\nlater = 1\n", "`later` is not a key"),
        ("<<<<<<< a\n11.8\n=======\n12.1\n>>>>>>> b\n", "merge conflict"),
    ] {
        sandbox.write(".cuda-version", text);
        sandbox.run("cudaup pin 12.4").fails(cause);
        assert_eq!(crate::text_of(&pin), text);
    }
}

#[cfg(unix)]
mod links {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;
    use crate::text_of;

    #[test]
    fn a_private_file_behind_a_link_is_neither_shown_nor_overwritten() {
        let sandbox = with_installed(&["12.4.1"]);
        let private = sandbox.write("private", "hush2\n");
        sandbox.write("locked/.cuda-version", "12.4");
        std::fs::create_dir(sandbox.work.join("pinned")).unwrap();
        symlink(&private, sandbox.work.join("pinned/.cuda-version")).unwrap();
        symlink(&private, sandbox.work.join("locked/cuda.lock")).unwrap();
        for (folder, write) in [("pinned", "cudaup pin 12.4"), ("locked", "cudaup lock --upgrade")]
        {
            for line in READERS {
                let ran = sandbox.run_in(folder, line).to_string();
                assert!(!ran.contains("hush2"), "{ran}");
            }
            sandbox.run_in(folder, write).fails("writes through no link");
        }
        assert_eq!(text_of(&private), "hush2\n");
        sandbox.write("private", "12.4");
        sandbox.run_in("pinned", "nvcc --version").prints("12.4.1");
    }

    #[test]
    fn a_device_in_a_files_place_is_not_read() {
        let mut sandbox = with_installed(&["12.4.1"]);
        sandbox.write(".cuda-version", "12.4");
        sandbox.set("VIRTUAL_ENV", sandbox.work.join("env"));
        for file in
            ["env/pip.conf", "CMakeCache.txt", "requirements.txt", "other/cuda_runtime_api.h"]
        {
            let path = sandbox.write(file, "");
            std::fs::remove_file(&path).unwrap();
            symlink("/dev/zero", path).unwrap();
        }
        // Reading one would hit the limit, and leave a mark in the peak.
        for line in [
            "cudaup doctor --no-compile",
            "cudaup pin auto || :",
            "nvcc +12.4 -Iother -c a.cu -o CMakeFiles/a.o",
        ] {
            sandbox.shell(&format!("ulimit -t 2; {line}")).ok();
        }
    }

    #[test]
    fn settings_keep_their_mode_comments_unknown_lines_and_link() {
        let sandbox = with_installed(&["12.4.1"]);
        let text = "# mine\nRun_Path = true # why\nlater = [1]\n# last\nauto-install = true\n";
        let (own, settings) =
            (sandbox.write("dotfiles/cudaup.toml", text), sandbox.home.join("settings.toml"));
        std::fs::set_permissions(&own, PermissionsExt::from_mode(0o600)).unwrap();
        std::fs::remove_file(&settings).unwrap();
        symlink(&own, &settings).unwrap();
        sandbox.ok("cudaup config set run-path false");
        sandbox.ok("cudaup config unset auto-install");
        assert_eq!(text_of(&own), "# mine\nRun_Path = false # why\nlater = [1]\n# last\n");
        assert_eq!(own.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        sandbox.ok("cudaup self uninstall -y");
        assert!(settings.is_symlink());
    }
}

#[test]
fn an_address_given_as_a_folder_is_neither_shown_nor_stored() {
    let sandbox = with_installed(&["12.4.1"]);
    for line in [
        "cudaup mirror http://me:HUSH@127.0.0.1:9/x 12.4",
        "cudaup install 12.4 --from http://me:HUSH@127.0.0.1:9/x",
        "cudaup config set mirror 127.0.0.1:9/t/HUSH/x",
    ] {
        let ran = sandbox.run(line);
        assert!(ran.status != Some(0) && !ran.stderr.contains("HUSH"), "{ran}");
    }
    assert_eq!(testkit::files_below(&sandbox.work), [""; 0]);
}
