//! `verify` and `prune`.

use std::path::Path;

use testkit::files_below;

use crate::{text_of, with_installed};

/// As root could: in place, so that the store's hard link changes too.
pub fn edit_in_place(path: &Path, text: &str) {
    let mut permissions = path.metadata().unwrap().permissions();
    #[allow(clippy::permissions_set_readonly_false, reason = "the file is in a throwaway home")]
    permissions.set_readonly(false);
    std::fs::set_permissions(path, permissions).unwrap();
    std::fs::write(path, text).unwrap();
}

#[test]
fn repair_fetches_only_what_is_needed_and_keeps_edits() {
    let sandbox = with_installed(&["12.4.1"]);
    let include = sandbox.prefix("12.4").join("include");
    std::fs::remove_file(include.join("cublas.h")).unwrap();
    edit_in_place(&include.join("cusparse.h"), "CUSPARSE 12.4.1");
    let report = sandbox.run("cudaup verify --json").fails("--repair").json();
    assert_eq!([&report[0]["damage"], &report[1]["damage"]], ["missing", "changed"]);

    sandbox.server.take_requests();
    sandbox.ok("cudaup verify --repair").says("cusparse.h.saved-1");
    assert!(sandbox.server.take_requests().iter().all(|request| request.path.contains("cusparse")));
    assert_eq!(
        ["cublas.h", "cusparse.h", "cusparse.h.saved-1"].map(|name| text_of(include.join(name))),
        ["cublas 12.4.1", "cusparse 12.4.1", "CUSPARSE 12.4.1"]
    );
    sandbox.ok("cudaup verify").says("intact");
}

#[test]
fn a_damaged_store_never_seeds_a_new_prefix() {
    let sandbox = with_installed(&["12.4.1"]);
    edit_in_place(&sandbox.prefix("12.4").join("include/cusparse.h"), "CUSPARSE 12.4.1");
    sandbox.ok("cudaup uninstall 12.4 --keep-cache");
    sandbox.ok("cudaup install 12.4");
    assert_eq!(text_of(sandbox.prefix("12.4").join("include/cusparse.h")), "cusparse 12.4.1");
}

/// A power cut can leave any recent file empty, since nothing is synced.
#[test]
fn what_a_power_cut_leaves_is_found_and_repaired() {
    let sandbox = with_installed(&["12.4.1"]);
    let prefix = sandbox.prefix("12.4");
    let list = files_below(&prefix.join(".cudaup")).remove(0);
    for emptied in ["include/cuda.h".into(), format!(".cudaup/{list}")] {
        edit_in_place(&prefix.join(emptied), "");
        sandbox.run("cudaup verify").fails("--repair");
        sandbox.ok("cudaup verify --repair");
        sandbox.ok("cudaup verify");
    }
    edit_in_place(&prefix.join("include/cublas.h"), "");
    sandbox.ok("cudaup install 12.4").says("restoring files");
    sandbox.ok("cudaup verify");
    edit_in_place(&prefix.join(".cudaup/receipt.json"), "");
    sandbox.run("cudaup verify").fails("receipt.json is damaged").says("cudaup uninstall");
    sandbox.ok("cudaup uninstall 12.4");
    sandbox.ok("cudaup install 12.4");
    sandbox.ok("cudaup verify");
}

#[test]
fn prune_frees_what_no_toolkit_uses_and_names_unwanted_toolkits() {
    let sandbox = with_installed(&["12.9.2", "12.4.1", "12.1.1", "11.8.0"]);
    sandbox.run_in("project", "cudaup pin 12.4").ok();
    sandbox.ok("cudaup uninstall 11.8 --keep-cache");
    let store = sandbox.home.join("store");
    testkit::write(&store.join("notes.txt"), "mine");
    let before = files_below(&store);

    let report = sandbox.ok("cudaup prune --dry-run --json").json();
    assert_eq!(files_below(&store), before);
    let askers: Vec<usize> = report["toolkits"]
        .as_array()
        .unwrap()
        .iter()
        .map(|toolkit| toolkit["wanted-by"].as_array().unwrap().len())
        .collect();
    assert_eq!(askers, [0, 1, 1]);
    sandbox.ok("cudaup prune").prints("cudaup uninstall 12.1.1");
    assert!(files_below(&store).len() < before.len() && store.join("notes.txt").exists());
    assert_eq!(sandbox.ok("cudaup prune --json").json()["bytes"], 0);
    sandbox.ok("cudaup verify");
}

#[test]
fn a_linked_toolkit_is_never_changed_or_deleted() {
    let sandbox = testkit::Sandbox::new();
    sandbox.write("cuda/include/cuda_runtime_api.h", testkit::release::runtime_header("12.2"));
    sandbox.ok("cudaup link local cuda");
    sandbox.run("cudaup component add cusparse --toolkit local").fails("not installed by cudaup");
    sandbox.run("cudaup verify local --repair").fails("not installed by cudaup");
    sandbox.ok("cudaup prune");
    sandbox.ok("cudaup uninstall local");
    assert_eq!(files_below(&sandbox.work), ["cuda/include/cuda_runtime_api.h"]);
}

#[test]
fn removing_keeps_a_copy_of_edited_files() {
    let sandbox = with_installed(&["12.4.1"]);
    let prefix = sandbox.prefix("12.4");
    edit_in_place(&prefix.join("include/cusolver.h"), "CUSOLVER 12.4.1");
    sandbox.ok("cudaup component remove cusolver").says("cusolver.h.saved-1");
    edit_in_place(&prefix.join("include/cuda.h"), "patched");
    sandbox.ok("cudaup uninstall 12.4").says("added or edited");
    assert_eq!(files_below(&prefix), ["include/cuda.h.saved-1", "include/cusolver.h.saved-1"]);
}

#[test]
fn a_closed_pipe_stops_neither_the_repair_nor_the_failure() {
    let sandbox = with_installed(&["12.4.1"]);
    std::fs::remove_file(sandbox.prefix("12.4").join("include/cuda.h")).unwrap();
    for (arguments, status) in
        [(&["verify"][..], 1), (&["verify", "--repair"], 0), (&["verify"], 0)]
    {
        let (_, writer) = std::io::pipe().unwrap();
        testkit::Ran::of(sandbox.command("cudaup").args(arguments).stdout(writer)).exits(status);
    }
}
