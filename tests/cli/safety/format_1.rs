//! A home, pins, a lock and an `--into` folder as commit 8019c89 wrote them: see `tests/cli/format-1`.

use testkit::manual::repository;
use testkit::{Sandbox, files_below};

use crate::text_of;

fn restored() -> Sandbox {
    let sandbox = Sandbox::new();
    let archive = std::fs::File::open(repository("tests/cli/format-1/state.tar.gz")).unwrap();
    tar::Archive::new(flate2::read::GzDecoder::new(archive)).unpack(sandbox.root()).unwrap();
    sandbox
}

#[test]
fn everything_opens_whole_and_unchanged() {
    let sandbox = restored();
    assert_eq!(
        sandbox.installed(),
        ["12.4.1", "12.4.1-cudnn8.9", "12.4.1-lockddda4342c6", "local"]
    );
    sandbox.ok("cudaup verify");
    sandbox.ok("cudaup config get stall-timeout").prints("99");
    sandbox.ok("cudaup default").prints("12.4.1");
    let lock = text_of(sandbox.work.join("locked/cuda.lock"));
    for (folder, name) in [("pinned", "12.4.1-cudnn8.9"), ("locked", "12.4.1-lockddda4342c6")] {
        assert_eq!(sandbox.run_in(folder, "cudaup show --json").ok().json()["name"], name);
        sandbox.run_in(folder, "cudaup install --offline").ok().says("already installed");
        // Its launcher is now this release's.
        sandbox.run_in(folder, "cuda-env nvcc --version").ok().prints("stand-in");
    }
    assert_eq!(text_of(sandbox.work.join("locked/cuda.lock")), lock);
    sandbox
        .ok("cudaup install 12.4 --profile minimal --into image --offline")
        .says("already installed");
    sandbox.ok("cudaup verify");
}

#[test]
fn an_upgrade_gives_each_toolkit_headers_of_its_own() {
    let sandbox = restored();
    sandbox.ok("cudaup self refresh");
    crate::repair::edit_in_place(
        &sandbox.prefix("12.4").join("include/cuda_runtime_api.h"),
        "edited",
    );
    sandbox.ok("cudaup verify 12.4.1-cudnn8.9");
    sandbox.ok("cudaup verify 12.4.1-lockddda4342c6");
}

#[test]
fn all_that_it_wrote_is_recognised_and_removed() {
    let sandbox = restored();
    sandbox.ok("cudaup self uninstall -y");
    assert_eq!(
        files_below(&sandbox.home),
        ["catalog/addons/cudnn.toml", "catalog/releases/12.4.1.toml"]
    );
}
