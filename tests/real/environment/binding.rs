//! `cudaup init && cudaup pip install .`, and bound Pythons that start elsewhere.

use std::path::Path;

use cudaup::host::python::site_packages;
use testkit::Sandbox;
use testkit::manual::{examples, repository};

use super::python::{TORCH_FOR_12, TORCH_FOR_13, supply_libraries, with_torch};
use super::wheels;
use crate::support::{self, tools};

/// Gives the project's `.venv` the packages of a cached environment, as an installer's links would.
fn fill(sandbox: &Sandbox, cached: &Path) {
    let (from, to) =
        (site_packages(cached).remove(0), site_packages(&sandbox.work.join(".venv")).remove(0));
    let copy = format!("-an {}/. {}", from.display(), to.display());
    sandbox
        .shell(&format!(
            "cp -l {copy} || cp {copy}; cp -n {}/bin/ninja .venv/bin || true",
            cached.display()
        ))
        .ok();
}

/// The extension's sources, and nothing installed.
fn extension(series: &str) -> Option<Sandbox> {
    let mut sandbox = support::sandbox(&[&format!("{series}; profile = build")])?;
    let sources = repository("tests/real/environment/projects/extension");
    sandbox.ok(&format!("cp -r {}/. .", sources.display()));
    sandbox.set("PIP_NO_INDEX", "1");
    sandbox.set("UV_OFFLINE", "1");
    Some(sandbox)
}

#[track_caller]
fn builds_after_two_commands(sandbox: &Sandbox, series: &str) {
    let [commands] = examples("docs/python.md#python");
    sandbox.server.take_bytes_sent();
    // This machine may have no GPU.
    sandbox.shell(&commands.replace("cudaup init", "cudaup init --arch 8.0")).ok();
    assert!(sandbox.server.take_bytes_sent() < 150_000_000);
    sandbox
        .shell("cd /; $OLDPWD/.venv/bin/python $OLDPWD/use.py")
        .ok()
        .prints(&format!("compiler {series} headers {series}"));
}

#[test]
fn a_fresh_uv_project_builds_its_extension() {
    let Some((mut sandbox, torch)) = extension("13.2").zip(with_torch(TORCH_FOR_13)) else {
        return;
    };
    sandbox.extend_path([tools(&["uv"])]);
    sandbox.ok("uv init --bare --name extension --python /usr/bin/python3");
    sandbox.ok("uv venv --python /usr/bin/python3");
    fill(&sandbox, &torch);
    builds_after_two_commands(&sandbox, "13.2");
}

#[test]
fn a_pip_venv_with_an_older_torch_builds_its_extension() {
    let Some((mut sandbox, torch)) = extension("12.8").zip(with_torch(TORCH_FOR_12)) else {
        return;
    };
    sandbox.shell("/usr/bin/python3 -m venv .venv; .venv/bin/pip uninstall -qy setuptools").ok();
    fill(&sandbox, &torch);
    supply_libraries(&mut sandbox);
    builds_after_two_commands(&sandbox, "12.8");
}

const START_KERNEL: &str = r#"
import sys
from jupyter_client.manager import start_new_kernel
manager, client = start_new_kernel(kernel_name="project", cwd="/")
reply = client.execute_interactive(sys.argv[1], timeout=300)
manager.shutdown_kernel(now=True)
sys.exit(reply["content"]["status"] != "ok")
"#;

/// CuPy's higher layers need a GPU.
const WITH_CUPY: &str = r#"
from cupy.cuda import get_cuda_path, nvrtc
program = nvrtc.createProgram('#include <cuda_fp16.h>\n__global__ void k(__half *x) { *x = 1; }', "k.cu", (), ())
nvrtc.compileProgram(program, ("-arch=compute_80", f"-I{get_cuda_path()}/include"))
print("nvrtc", nvrtc.getVersion(), b".entry" in nvrtc.getPTX(program))
"#;

#[test]
fn a_jupyter_kernel_and_cupy_compile_with_the_projects_toolkit() {
    let Some(sandbox) = support::sandbox(&["12.9", "12.4; profile = minimal"]) else { return };
    let Some(packages) = wheels("notebook", &["ipykernel", "cupy-cuda12x==13.6.0"]) else { return };
    sandbox.ok("cudaup install 12.4 --profile minimal");
    sandbox.ok("/usr/bin/python3 -m venv --without-pip .venv");
    fill(&sandbox, &packages);
    sandbox.ok("cudaup init --arch 8.0").says("Chose CUDA 12.9");
    sandbox.shell(".venv/bin/python -m ipykernel install --user --name project").ok();

    // The server is another Python's, and has no shim on its PATH.
    let in_kernel = |cell: &str| {
        let mut server = sandbox.command(packages.join("bin/python"));
        testkit::Ran::of(
            server.args(["-c", START_KERNEL, cell]).env("PATH", "/usr/bin:/bin").current_dir("/"),
        )
        .ok()
    };
    let compile =
        format!("!nvcc {0}/kernel.cu -o {0}/kernel && {0}/kernel", sandbox.work.display());
    in_kernel(&compile).prints(&support::all_of("12.9"));
    in_kernel(WITH_CUPY).prints("nvrtc (12, 9) True");
    sandbox.write(".cuda-version", "12.4\n");
    in_kernel(&compile).prints(&support::all_of("12.4"));
}
