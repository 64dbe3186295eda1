use testkit::Sandbox;

use super::{add_package_file, add_torch};
use crate::text_of;

#[track_caller]
fn pinned(sandbox: &Sandbox, reason: &str) -> String {
    sandbox.ok("cudaup pin auto").says(reason);
    text_of(sandbox.work.join(".cuda-version")).trim().to_owned()
}

#[test]
fn the_active_environment_beats_the_projects_and_that_beats_its_requirements() {
    let mut sandbox = Sandbox::new();
    sandbox.write("requirements.txt", "torch==2.1.2\n");
    assert_eq!(pinned(&sandbox, "requirements.txt"), "12.1");
    add_torch(&sandbox, ".venv", "'12.4'");
    assert_eq!(pinned(&sandbox, "PyTorch 2.6.0 is built for CUDA 12.4"), "12.4");
    add_torch(&sandbox, "active", "'11.8'");
    sandbox.set("VIRTUAL_ENV", sandbox.work.join("active"));
    assert_eq!(pinned(&sandbox, "active"), "11.8");
}

#[test]
fn the_python_on_path_counts() {
    let mut sandbox = Sandbox::new();
    sandbox.add_program(&sandbox.work.join("system/bin").join(testkit::exe("python3")));
    sandbox.extend_path([sandbox.work.join("system/bin")]);
    add_torch(&sandbox, "system", "'13.0'");
    assert_eq!(pinned(&sandbox, "PyTorch"), "13.0");
}

#[test]
fn other_frameworks_are_read_from_their_files() {
    for (record, name, series) in [
        ("cupy_cuda117-10.6.0", "CuPy 10.6.0", "11.7"),
        ("cupy_cuda11x-13.3.0", "CuPy 13.3.0", "11.8"),
        ("jax_cuda12_plugin-0.4.30", "JAX 0.4.30", "12.9"),
        ("tensorflow-2.18.0", "TensorFlow 2.18.0", "12.5"),
    ] {
        let sandbox = Sandbox::new();
        add_package_file(&sandbox, ".venv", &format!("{record}.dist-info/METADATA"), "");
        let info = "build_info = collections.OrderedDict([('cuda_version', '12.5.1'), ('cudnn_version', '9')])";
        add_package_file(&sandbox, ".venv", "tensorflow/python/platform/build_info.py", info);
        assert_eq!(pinned(&sandbox, name), series);
    }
}

#[test]
fn locks_and_requirements_name_a_release() {
    for (file, text, series) in [
        ("uv.lock", "[[package]]\nname = \"torch\"\nversion = \"2.6.0+cu118\"\n", "11.8"),
        ("poetry.lock", "[[package]]\r\nname = \"torch\"\r\nversion = \"2.7.1\"\r\n", "12.6"),
        (
            "requirements.txt",
            "# torch==1.4.0\n--extra-index-url https://example.com/whl/cu126\ntorch==2.8.0\n",
            "12.6",
        ),
        (
            "requirements.txt",
            "pytorch-lightning==2.1.0\nrotary-torch==1.4.0\ntensorflow[and-cuda]==2.15.0\n",
            "12.2",
        ),
        ("pyproject.toml", "[project]\ndependencies = [\"jax[cuda12]\"]\n", "12.9"),
        ("environment.yml", "dependencies:\n  - pytorch=2.1\n  - pytorch-cuda=11.8\n", "11.8"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(file, text);
        assert_eq!(pinned(&sandbox, file), series, "{text}");
    }
}

#[test]
fn a_cpu_build_decides_nothing() {
    let sandbox = Sandbox::new();
    add_torch(&sandbox, ".venv", "None");
    sandbox.ok("cudaup pin auto").says("no framework for CUDA was found");
}

#[test]
fn install_takes_auto_too() {
    let sandbox = Sandbox::new();
    sandbox.publish("12.4.1");
    add_torch(&sandbox, ".venv", "'12.4'");
    sandbox.ok("cudaup install auto").says("Chose CUDA 12.4");
    assert_eq!(sandbox.installed(), ["12.4.1"]);
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[test]
fn projects_get_the_release_that_their_own_tools_would_install() {
    let cases: toml::Table = include_str!("projects.toml").parse().unwrap();
    for case in cases["case"].as_array().unwrap() {
        let sandbox = Sandbox::new();
        for (file, text) in case["files"].as_table().unwrap() {
            sandbox.write(file, text.as_str().unwrap());
        }
        if let Some(line) = case.get("nvidia-smi") {
            sandbox.add_script("nvidia-smi", &format!("echo {line}"));
        }
        let ran = sandbox.run("cudaup pin auto");
        let chosen =
            std::fs::read_to_string(sandbox.work.join(".cuda-version")).unwrap_or("ask".into());
        let mut accepted = case["accept"].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
        assert!(accepted.any(|it| chosen.starts_with(it)), "{}: {ran}", case["name"]);
        assert_eq!(ran.status, Some((chosen == "ask").into()), "{ran}");
    }
}
