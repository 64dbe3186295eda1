use testkit::release::runtime_header;
use testkit::{Sandbox, exe, files_below};

use super::{installed_by_manager, run, self_installed};

/// The kit offers its releases through files in the home, which count as the user's own.
fn withdraw_releases(sandbox: &Sandbox) {
    std::fs::remove_dir_all(sandbox.home.join("catalog")).unwrap();
}

#[test]
fn nothing_of_cudaups_is_left_but_a_linked_toolkit_stays() {
    let sandbox = self_installed();
    sandbox.write("cuda/include/cuda_runtime_api.h", runtime_header("11.8.0"));
    sandbox.add_program(&sandbox.work.join("cuda/bin").join(exe("nvcc")));
    for line in ["cudaup link mine cuda", "cudaup pin 12.4", "cuda-env nvcc --version"] {
        sandbox.ok(line);
    }
    withdraw_releases(&sandbox);

    let work = files_below(&sandbox.work);

    sandbox.run("cudaup self uninstall").fails("pass -y");
    assert!(sandbox.home.join("toolkits").exists());
    sandbox.ok("cudaup self uninstall -y");
    assert!(!sandbox.home.exists(), "{:?}", files_below(&sandbox.home));
    assert_eq!(files_below(&sandbox.work), work);
    assert_eq!(files_below(&sandbox.root().join("user")), [""; 0]);
}

#[test]
fn files_that_cudaup_did_not_write_stay() {
    let sandbox = self_installed();
    withdraw_releases(&sandbox);
    let in_prefix = format!("toolkits/12.4.1-{}/include/mine.h", testkit::release::PLATFORM);
    let mine = [
        "bin/mine",
        &format!("bin/{}", exe("ncu")),
        "cache/mine",
        "catalog/releases/99.0.0.toml",
        "downloads/paper.pdf",
        "links/mine",
        "locks/mine",
        "mine",
        "projects/mine/main.cu",
        "store/mine",
        &in_prefix,
        "toolkits/mine/bin/nvcc",
    ];
    std::fs::remove_file(sandbox.home.join(mine[1])).unwrap();
    for path in mine {
        testkit::write(&sandbox.home.join(path), "the user's");
    }
    sandbox.ok("cudaup self install");
    assert_eq!(crate::text_of(sandbox.home.join(mine[1])), "the user's");
    sandbox.ok("cudaup self uninstall -y").says("what cudaup did not write stays");
    assert_eq!(files_below(&sandbox.home), mine);
}

#[cfg(unix)]
#[test]
fn the_link_to_a_prefix_with_an_awkward_path_goes_too() {
    let sandbox = Sandbox::with_home("a $home", None);
    sandbox.add_compiler("", "12.2.0");
    sandbox.publish("12.4.1");
    sandbox.ok("cudaup install 12.4");
    sandbox.ok("nvcc kernel.cu");
    let user = sandbox.root().join("user");
    assert_eq!(files_below(&user).len(), 1);
    sandbox.ok("cudaup self uninstall -y");
    assert_eq!(files_below(&user), [""; 0]);
}

#[test]
fn a_folder_that_is_no_home_is_left_alone() {
    let sandbox = Sandbox::new();
    testkit::write(&sandbox.home.join("settings.toml"), "");
    sandbox.ok("cudaup self uninstall -y").says("There is no cudaup home");
    assert_eq!(files_below(&sandbox.home), ["settings.toml"]);
}

#[test]
fn a_package_managers_programs_are_left_to_it() {
    let sandbox = crate::with_installed(&["12.4.1"]);
    withdraw_releases(&sandbox);
    let cudaup = installed_by_manager(&sandbox, "cargo", &[(".crates.toml", "\"cudaup 0.1.0\"")]);
    run(&sandbox, &cudaup, "self uninstall -y").ok().says("cargo uninstall cudaup");
    assert!(cudaup.exists() && !sandbox.home.exists());
}
