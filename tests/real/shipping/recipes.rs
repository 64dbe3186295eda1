//! action.yml and the Dockerfile, with stand-ins for the runner and the engine.

use std::fs::{create_dir, read_to_string, remove_dir_all, remove_file, rename};

use testkit::manual::{examples, repository};

use super::{PINS, RELEASE, without_cudaup};
use crate::stand_ins::{docker, github};
use crate::support::{self, all_of};

const WITH_INPUTS: &str = r#"
- uses: OWNER/cudaup@COMMIT
  id: cuda
  with:
    releases: ${{ vars.CUDAUP_RELEASES }}
    version: "12.9"
    profile: minimal
    components: |
      nvcc, crt
"#;

#[test]
fn the_action_installs_the_pinned_toolkit_and_needs_only_its_cache_the_next_time() {
    let [steps] = examples("docs/ci.md#github-actions");
    let Some(sandbox) = support::sandbox(PINS) else { return };
    let mut sandbox = without_cudaup(sandbox);
    let pin = sandbox.write(".cuda-version", "12.9\nprofile = minimal\n");
    let fresh = sandbox.variables.clone();
    let names = [("vars.CUDAUP_RELEASES", RELEASE.to_str().unwrap())];
    github::run_job(&mut sandbox, &steps, &names);
    assert!(sandbox.work.join("kernel.o").exists());
    let prefix = sandbox.prefix("12.9");
    assert_eq!(sandbox.variables["CUDA_HOME"], prefix);

    let (store, cached) = (sandbox.home.join("store"), sandbox.root().join("cached"));
    rename(&store, &cached).unwrap();
    remove_dir_all(&sandbox.home).unwrap();
    create_dir(&sandbox.home).unwrap();
    rename(cached, store).unwrap();
    remove_file(pin).unwrap();
    sandbox.variables = fresh;
    sandbox.server.take_requests();
    let names = github::run_job(&mut sandbox, WITH_INPUTS, &names);
    assert_eq!(names["steps.cuda.outputs.prefix"], prefix.to_str().unwrap());
    assert!(sandbox.server.take_requests().is_empty());
}

#[test]
fn the_dockerfiles_program_runs_with_the_last_stage_alone() {
    let Some(sandbox) = support::sandbox(&["12.9"]) else { return };
    let mut sandbox = without_cudaup(sandbox);
    sandbox.write(".cuda-version", "# A comment\n12.9\nprofile = minimal\n");
    sandbox.ok(&format!("cp -r {} cudaup-releases", RELEASE.display()));
    let dockerfile = read_to_string(repository("docs/examples/Dockerfile")).unwrap();
    docker::build_and_run(&mut sandbox, &dockerfile).prints(&all_of("12.9"));
    sandbox.ok("ldd opt/app").prints("/image/opt/cuda/lib64/libcudart.so.12");
    assert!(!sandbox.work.join("opt/cuda/bin/nvcc").exists());
}

#[test]
fn a_program_runs_with_only_the_libraries_that_it_names() {
    let [line] = examples("docs/ci.md#container-images");
    let Some(mut sandbox) = support::sandbox(&["12.9"]) else { return };
    sandbox.ok(line.trim());
    sandbox.ok("cudaup install 12.9 --profile build");
    sandbox.ok("nvcc --cudart shared sparse.cu -lcusparse -o sparse");
    sandbox.ok("cudaup uninstall 12.9");
    let image = sandbox.work.join("cuda");
    sandbox.set("LD_LIBRARY_PATH", image.join("lib64"));
    sandbox.ok("./sparse");
    assert!(!image.join("include").exists() && !image.join("lib64/libcublas.so.12").exists());
}
