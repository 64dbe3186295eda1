//! The everyday commands, on real toolkits.

use crate::support::{all_of, as_nobody, give_to_nobody, sandbox};

#[test]
fn install_pin_compile_and_run() {
    let Some(sandbox) = sandbox(&["12.9", "12.4; profile = build"]) else { return };
    sandbox.ok("cudaup install 12.9");
    sandbox.ok("cudaup install 12.4 --profile build");
    sandbox.ok("cudaup default 12.9");
    sandbox.ok("cudaup pin 12.4");
    sandbox.ok("nvcc --version").prints("release 12.4");
    sandbox.ok("nvcc +12.9 --version").prints("release 12.9");
    sandbox.ok("nvcc kernel.cu -o kernel");
    sandbox.ok("env ./kernel").prints(&all_of("12.4"));
    sandbox.ok("cuda-env +12.9 nvcc sparse.cu -lcusparse -o sparse");
    sandbox.ok("cuda-env +12.9 ./sparse").prints("cusparse 12.5");
    sandbox.ok("cuobjdump +12.9 --list-elf kernel").prints(".cubin");
    sandbox.ok("cudaup verify");
}

#[test]
fn the_build_profile_links_the_libraries_from_a_small_download() {
    for (series, cusparse) in [("12.9", "12.5"), ("13.2", "12.7")] {
        let Some(sandbox) =
            sandbox(&[&format!("{series}; profile = build; components = cusparse")])
        else {
            return;
        };
        sandbox.ok(&format!("cudaup install {series} --profile build"));
        assert!(sandbox.server.take_bytes_sent() < 120_000_000);
        sandbox.ok("nvcc sparse.cu -lcusparse -o sparse");
        sandbox.ok("cudaup component add cusparse");
        sandbox.ok("cuda-env ./sparse").prints(&format!("cusparse {cusparse}"));
        sandbox.ok("nvcc kernel.cu -o kernel");
        sandbox.ok("env ./kernel").prints(&format!("compiler {series} headers {series}"));
    }
}

#[test]
fn default_addresses_are_those_in_conda_forges_records() {
    let Some(mut sandbox) = sandbox(&["12.4; profile = build"]) else { return };
    sandbox.variables.remove("CUDAUP_MIRROR");
    let plan = sandbox.ok("cudaup install 12.4 --profile minimal --dry-run --json").json();
    let search = ["search", "--json", "--override-channels", "-c", "conda-forge", "cuda-*"];
    let records =
        testkit::Ran::of(std::process::Command::new("micromamba").args(search)).ok().json();
    let artifacts = plan["artifacts"].as_array().unwrap();
    assert!(artifacts.len() > 5);
    for artifact in artifacts {
        let record = records["result"]["pkgs"]
            .as_array()
            .unwrap()
            .iter()
            .find(|record| record["sha256"] == artifact["sha256"])
            .unwrap();
        assert_eq!(artifact["url"], record["url"]);
    }
}

#[test]
fn real_cudnn_and_nccl_link_and_report_their_versions() {
    let Some(sandbox) = sandbox(&["12.9; profile = build; cudnn = 9.10; nccl = 2.26"]) else {
        return;
    };
    sandbox.ok("cudaup install 12.9 --profile build -c cudnn@9.10 -c nccl@2.26");
    sandbox.ok("cuda-env gcc addons.c -lcudnn -lnccl -o addons");
    sandbox.ok("cuda-env ./addons").prints("cudnn 91002 of 91002, nccl 22605 of 22605");
}

#[test]
fn real_nvshmem_links_and_reports_its_version() {
    let Some(sandbox) = sandbox(&["12.9; profile = minimal; nvshmem = 3.5"]) else { return };
    sandbox.ok("cudaup install 12.9 --profile minimal -c nvshmem@3.5");
    let main =
        "int main() { char name[NVSHMEM_MAX_NAME_LEN]; nvshmem_info_get_name(name); puts(name); }";
    sandbox.write("name.cpp", format!("#include <cstdio>\n#include <nvshmem_host.h>\n{main}"));
    sandbox.ok("cuda-env g++ name.cpp -lnvshmem_host -o name");
    sandbox.ok("cuda-env ./name").prints("3.5.19");
    sandbox.ok("cuda-env printenv NVSHMEM_HOME").prints("12.9.2");
}

#[test]
fn a_user_without_root_installs_and_compiles() {
    let Some(mut sandbox) = sandbox(&["12.4; profile = build"]) else { return };
    // The build folder may lie where that user cannot look.
    for program in cudaup::install::shims::PROGRAMS {
        let built = testkit::sandbox::programs().join(program);
        sandbox.ok(&format!("cp {} .", built.display()));
    }
    if !give_to_nobody(&sandbox) {
        return;
    }
    sandbox.variables.remove("CUDAUP_HOME");
    let code = "id -un
        ./cudaup install 12.4 --profile minimal
        ~/.local/share/cudaup/bin/nvcc kernel.cu -o kernel
        ./kernel
        ./cudaup uninstall 12.4";
    as_nobody(&sandbox, code).prints("nobody").prints(&all_of("12.4"));
}
