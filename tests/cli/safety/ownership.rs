//! cudaup deletes or replaces only what it made, and what is still as it made it.

use std::path::{Path, PathBuf};

use testkit::archive::noise;
use testkit::{Sandbox, exe, files_below, sha256, write};

use crate::{text_of, with_installed};

const COMMANDS: &[&str] = &[
    "install 12.4",
    "install 12.4 --profile minimal",
    "install 12.4 --into image",
    "install",
    "component add cudnn@8 --toolkit 12.4",
    "component add cudnn@9 --toolkit 12.4",
    "component remove cusolver --toolkit 12.4",
    "verify --repair",
    "uninstall 12.4",
    "prune",
    "pin 12.4",
    "lock --upgrade",
    "default 12.4",
    "link notes cuda",
    "uninstall notes",
    "mirror usb 12.4",
    "self refresh",
    "self uninstall -y",
];

/// Names like those that cudaup uses itself.
fn names() -> Vec<String> {
    let hash = sha256(b"mine");
    let fixed = [
        "notes",
        "7",
        "index.html",
        "listing.json",
        "files-0.json",
        "job.inner",
        "ncu",
        "cuda-env",
        "shim",
        "1.0-linux-x/a",
    ];
    let hashed = [format!("{hash}/0"), hash[..32].to_owned(), format!("{hash}.release")];
    fixed.map(String::from).into_iter().chain(hashed).collect()
}

fn folders_below(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().map(Result::unwrap);
    let inner = entries.filter(|entry| entry.file_type().unwrap().is_dir());
    inner.flat_map(|entry| folders_below(&entry.path())).chain([folder.to_owned()]).collect()
}

#[test]
fn a_users_files_in_every_folder_survive_random_commands() {
    let seeds = if cfg!(windows) { 1 } else { 8 };
    for seed in 0..seeds {
        let sandbox = with_installed(&["12.4.1"]);
        sandbox.publish_cudnn();
        sandbox.write("cuda/include/cuda_runtime_api.h", testkit::release::runtime_header("11.8"));
        let (names, mut mine, mut successes) = (names(), Vec::new(), 0);
        let mut chances = noise(seed, 1 << 16).into_iter().map(usize::from);
        let mut pick = |count: usize| chances.next().unwrap() % count;
        for step in 0..30 {
            let mut folders = [&sandbox.home, &sandbox.work, &sandbox.root().join("user")]
                .map(|it| folders_below(it))
                .concat();
            folders.sort();
            for folder in folders {
                let has_some =
                    mine.iter().any(|(path, _): &(PathBuf, _)| path.parent() == Some(&folder));
                let path = folder.join(&names[pick(names.len())]);
                if (!has_some || pick(12) == 0)
                    && path.symlink_metadata().is_err()
                    && std::fs::create_dir_all(path.parent().unwrap()).is_ok()
                {
                    let text = format!("the user's {}", mine.len());
                    write(&path, &text);
                    mine.push((path, text));
                }
            }
            let command = COMMANDS[pick(COMMANDS.len())];
            let ran = sandbox.run(&format!("cudaup {command}"));
            successes += usize::from(ran.status == Some(0));
            assert!(ran.status == Some(0) || ran.stderr.contains("hint:"), "{ran}");
            for (path, text) in &mut mine {
                if std::fs::read_to_string(&path).ok().as_ref() != Some(text) {
                    // One that was in cudaup's way has been given another name, with a word.
                    let saved = (1..9)
                        .map(|it| path.with_added_extension(format!("saved-{it}")))
                        .find(|it| std::fs::read_to_string(it).ok().as_ref() == Some(text));
                    assert!(
                        saved.is_some() && ran.stderr.contains("is kept as"),
                        "seed {seed}, step {step}: {} after {ran}",
                        path.display()
                    );
                    *path = saved.unwrap();
                }
            }
        }
        assert!(successes > 12, "seed {seed}");
    }
}

#[test]
fn a_large_file_in_the_place_of_one_of_cudaups_is_kept() {
    let sandbox = with_installed(&["12.4.1"]);
    let program = sandbox.prefix("12.4").join("bin").join(exe("cuobjdump"));
    std::fs::remove_file(&program).unwrap();
    write(&program, noise(1, 5 << 20));
    sandbox.ok("cudaup uninstall 12.4").says("is kept as");
    assert!(std::fs::read(program.with_added_extension("saved-1")).unwrap() == noise(1, 5 << 20));
}

#[test]
fn a_users_nvcc_among_the_shims_stays_with_a_warning() {
    let sandbox = with_installed(&["12.4.1"]);
    let nvcc = sandbox.home.join("bin").join(exe("nvcc"));
    std::fs::remove_file(&nvcc).unwrap();
    write(&nvcc, "#!/bin/sh\nexec cudaup run 12.4 nvcc");
    sandbox.ok("cudaup install 12.4").says("is not cudaup's");
    sandbox.ok("cudaup self uninstall -y");
    assert!(text_of(nvcc).starts_with("#!"));
}

#[test]
fn into_refuses_a_folder_whose_dot_cudaup_is_something_else() {
    let sandbox = with_installed(&["12.4.1"]);
    sandbox.write("mine/.cudaup/settings.toml", "");
    sandbox.run("cudaup install 12.4 --into mine").fails("is not empty");
    assert_eq!(files_below(&sandbox.work), ["mine/.cudaup/settings.toml"]);
}

#[test]
fn editing_one_toolkit_changes_no_other() {
    let sandbox = with_installed(&["12.4.1"]);
    sandbox.write(".cuda-version", "12.4");
    for line in ["cudaup lock", "cudaup install", "cudaup install 12.4 --into image"] {
        sandbox.ok(line);
    }
    let locked = PathBuf::from(sandbox.ok("cudaup prefix").stdout.trim_end());
    let prefixes = [sandbox.work.join("image"), sandbox.prefix("12.4"), locked];
    for (index, prefix) in prefixes.iter().enumerate() {
        assert_eq!(text_of(prefix.join("include/cuda.h")), "12.4.1");
        crate::repair::edit_in_place(&prefix.join("include/cuda.h"), &index.to_string());
    }
    #[cfg(unix)]
    for file in files_below(&prefixes[0]) {
        assert_eq!(
            std::os::unix::fs::MetadataExt::nlink(
                &prefixes[0].join(file).symlink_metadata().unwrap()
            ),
            1
        );
    }
}

#[cfg(unix)]
#[test]
fn repair_restores_a_mode_without_a_download_or_a_copy() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = with_installed(&["12.4.1"]);
    let bin = sandbox.prefix("12.4").join("bin");
    let before = files_below(&bin);
    for name in &before {
        std::fs::set_permissions(bin.join(name), PermissionsExt::from_mode(0o444)).unwrap();
    }
    sandbox.ok("cudaup verify --repair --offline");
    sandbox.ok("cudaup verify");
    sandbox.ok("cuobjdump");
    assert_eq!(files_below(&bin), before);
}

#[test]
fn a_toolkit_whose_list_is_empty_is_uninstalled_whole() {
    let sandbox = with_installed(&["12.4.1"]);
    let prefix = sandbox.prefix("12.4");
    let records = prefix.join(".cudaup");
    write(&records.join(&files_below(&records)[0]), "");
    sandbox.ok("cudaup uninstall 12.4");
    assert!(!prefix.exists());
}

#[test]
fn prune_keeps_the_toolkit_of_a_stale_lock_and_touches_no_folder_that_is_not_a_home() {
    let mut sandbox = Sandbox::new();
    sandbox.publish("12.4.1");
    sandbox.write(".cuda-version", "12.4");
    sandbox.ok("cudaup lock");
    sandbox.ok("cudaup install");
    sandbox.write(".cuda-version", "12.4\nprofile = build");
    assert!(!sandbox.ok("cudaup prune").stdout.contains("no known pin"));

    let kept = sandbox.write(&format!("data/store/{}/listing.json", sha256(b"")), "");
    sandbox.set("CUDAUP_HOME", sandbox.work.join("data"));
    sandbox.ok("cudaup prune");
    assert!(kept.exists());
}
