use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use testkit::{Sandbox, files_below, write};

use crate::text_of;

fn user(sandbox: &Sandbox) -> PathBuf {
    sandbox.variables["HOME"].clone().into()
}

#[test]
fn profiles_change_only_with_consent() {
    let sandbox = Sandbox::new();
    for flags in ["", "--no-modify-path", "-y --no-modify-path"] {
        sandbox.ok(&format!("cudaup self install {flags}"));
        assert_eq!(files_below(&user(&sandbox)), [""; 0]);
    }
}

#[test]
fn one_line_is_added_once_and_taken_out_again() {
    let sandbox = Sandbox::new();
    let user = user(&sandbox);
    write(&user.join(".bashrc"), b"# \xff, and no line end");
    write(&user.join("dotfiles/zshrc"), "before\n");
    symlink("dotfiles/zshrc", user.join(".zshrc")).unwrap();
    let before = files_below(&user);

    sandbox.ok("cudaup self install -y");
    sandbox.ok("cudaup self install -y");
    let line = text_of(user.join(".profile"));
    assert_eq!(line.lines().count(), 1);
    assert_eq!(text_of(user.join(".zshrc")), format!("before\n{line}"));
    write(&user.join(".zshrc"), format!("before\n{line}after\n"));

    sandbox.ok("cudaup self uninstall -y");
    assert_eq!(files_below(&user), before);
    assert_eq!(std::fs::read(user.join(".bashrc")).unwrap(), b"# \xff, and no line end");
    assert_eq!(text_of(user.join("dotfiles/zshrc")), "before\nafter\n");
    assert!(user.join(".zshrc").is_symlink());
}

#[test]
fn the_line_sends_cmake_to_path_unless_the_user_has_chosen_a_compiler() {
    let sandbox = Sandbox::new();
    sandbox.ok("cudaup self install -y");
    let after =
        |setup| sandbox.shell(&format!("{setup}; . ~/.profile; /bin/sh -c 'echo $CUDACXX'"));
    assert_eq!(after("true").ok().stdout, "nvcc\n");
    assert_eq!(after("CUDACXX=clang++").ok().stdout, "clang++\n");
}

#[test]
fn once_a_profile_has_the_line_nobody_is_told_to_add_it() {
    let mut sandbox = crate::with_installed(&["12.4.1"]);
    sandbox.set("PATH", testkit::sandbox::programs());
    sandbox.ok("cudaup show").says("in your shell's profile");
    sandbox.ok("cudaup self install -y");
    sandbox.ok("cudaup show").says("open a new shell");
}

#[test]
fn a_read_only_profile_gets_its_line_printed() {
    let sandbox = Sandbox::new();
    let profile = user(&sandbox).join(".profile");
    write(&profile, "mine\n");
    std::fs::set_permissions(&profile, PermissionsExt::from_mode(0o444)).unwrap();
    sandbox.ok("cudaup self install -y").says("is read-only").says("# added by cudaup");
    assert_eq!(text_of(profile), "mine\n");
}
