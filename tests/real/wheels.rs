//! Toolkits from NVIDIA's wheels, with what cudaup writes for them.

use std::collections::BTreeSet;

use crate::support;

const THRUST: &str = "#include <thrust/device_vector.h>\n#include <thrust/sort.h>\n__device__ int twice(int);\n\
    __global__ void kernel(int *x) { *x = twice(*x); }\n\
    int main(int count, char **) { if (count > 1) { thrust::device_vector<int> v(9); thrust::sort(v.begin(), v.end()); } }\n";

#[test]
fn link_time_optimisation_and_thrust_work() {
    let Some(sandbox) = support::sandbox(&["13.5; profile = build"]) else { return };
    sandbox.ok("cudaup install 13.5 --profile build");
    assert!(sandbox.server.take_bytes_sent() < 150_000_000);
    sandbox.write("a.cu", THRUST);
    sandbox.write("b.cu", "__device__ int twice(int x) { return 2 * x; }\n");
    sandbox.ok("nvcc -arch=sm_80 -dlto -rdc=true a.cu b.cu -o optimised");
    sandbox.ok("env ./optimised");
}

#[test]
fn a_program_linked_against_a_written_stub_runs_against_the_real_library() {
    let Some(sandbox) = support::sandbox(&["13.5; profile = build; components = curand"]) else {
        return;
    };
    sandbox.ok("cudaup install 13.5 --profile build");
    let source = "#include <cstdio>\n#include <curand.h>\n\
        int main() { int it = 0; curandGetVersion(&it); printf(\"%d\", it); return it != CURAND_VERSION; }\n";
    sandbox.write("random.cu", source);
    sandbox.ok("nvcc random.cu -lcurand -o random").says("curand");
    sandbox.run("env ./random").exits(127).says("libcurand.so.10");
    sandbox.ok("cudaup component add curand");
    sandbox.ok("env ./random");
}

#[test]
fn the_written_driver_stub_has_what_nvidias_has() {
    let Some(sandbox) =
        support::sandbox(&["13.2.0; profile = minimal", "13.2.2; profile = minimal"])
    else {
        return;
    };
    let [nvidias, written] = ["13.2.0", "13.2.2"].map(|release| {
        sandbox.ok(&format!("cudaup install {release} --profile minimal"));
        let stub = sandbox.prefix(release).join("lib64/stubs/libcuda.so");
        let names = sandbox.ok(&format!("nm -Dj --defined-only {}", stub.display())).stdout;
        names.lines().filter(|it| it.starts_with("cu")).map(str::to_owned).collect::<BTreeSet<_>>()
    });
    let header = std::fs::read_to_string(sandbox.prefix("13.2.2").join("include/cuda.h")).unwrap();
    let declared = |name: &&String| {
        header.contains(&format!("CUDAAPI {name}(")) || header.contains(&format!(" {name}\n"))
    };
    assert!(nvidias.len() > 600);
    assert_eq!(nvidias.difference(&written).filter(declared).collect::<Vec<_>>(), [""; 0]);
}
