use std::env::join_paths;
use std::path::{Path, PathBuf};

use testkit::{Sandbox, write};

use super::{apply, classic_toolkit, entries, value};
use crate::with_installed;

fn text<'a>(sandbox: &'a Sandbox, name: &str) -> Option<&'a str> {
    value(sandbox, name)?.to_str()
}

#[test]
fn the_toolkit_leads_every_path_and_is_every_root() {
    let mut sandbox = with_installed(&["12.4.1"]);
    sandbox.set("LD_LIBRARY_PATH", ":/mine::");
    apply(&mut sandbox, "cuda-env");
    let prefix = sandbox.prefix("12.4");
    for name in ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDAToolkit_ROOT"] {
        assert_eq!(value(&sandbox, name), Some(&*prefix));
    }
    assert_eq!(value(&sandbox, "CUDACXX"), Some(&*prefix.join("bin/nvcc")));
    assert_eq!(entries(&sandbox, "PATH")[0], prefix.join("bin"));
    assert_eq!(entries(&sandbox, "CPATH"), [prefix.join("include")]);
    assert_eq!(entries(&sandbox, "LIBRARY_PATH"), [prefix.join("lib64/link")]);
    assert_eq!(entries(&sandbox, "LD_LIBRARY_PATH"), [prefix.join("lib64"), "/mine".into()]);
    for name in ["CC", "CXX", "CUDAHOSTCXX", "CUDAARCHS", "CUDNN_HOME"] {
        assert_eq!(value(&sandbox, name), None, "{name}");
    }
}

#[test]
fn other_toolkits_go_and_everything_else_stays() {
    let mut sandbox = with_installed(&["12.4.1", "12.9.2"]);
    let (prefix, other) = (sandbox.prefix("12.4"), classic_toolkit(&sandbox, "other", "11.8"));
    let (conda, driver) = (classic_toolkit(&sandbox, "conda", "12.6"), other.join("lib"));
    let conda_target = classic_toolkit(&sandbox, "conda/targets/x86_64-linux", "12.6");
    write(&conda.join("conda-meta/history"), "");
    write(&driver.join("libcuda.so.1"), "the driver");
    apply(&mut sandbox, "cuda-env +12.9");
    sandbox.variables.remove("CUDAUP_TOOLKIT");

    let kept = ["/usr/bin", "/opt/cudatext/bin", "/usr/local/cuda/venv/bin"].map(PathBuf::from);
    let kept = [&kept[..], &[conda.join("bin")]].concat();
    sandbox.extend_path([other.join("bin"), "/usr/local/cuda-9.0/bin".into()]);
    sandbox.extend_path(kept.clone());
    let loaded = [
        other.join("lib64"),
        prefix.join("lib64/stubs"),
        driver.clone(),
        conda.join("lib64/stubs"),
    ];
    sandbox.set("LD_LIBRARY_PATH", join_paths(loaded).unwrap());
    sandbox.set("CPLUS_INCLUDE_PATH", other.join("include"));
    sandbox.set("CUDNN_HOME", &other);
    sandbox.set("CudaToolkitDir", &other);
    sandbox.set("NCCL_HOME", "/opt/nccl");
    sandbox.set("NVCC", "/usr/bin/nvcc");
    sandbox.set("CXXFLAGS", format!("-O2 -I{}/include -I/usr/include", conda_target.display()));
    sandbox.set("LDFLAGS", "-L/usr/local/cuda/lib64");
    apply(&mut sandbox, "cuda-env");

    assert!(
        entries(&sandbox, "PATH").ends_with(&[&[testkit::sandbox::programs()], &kept[..]].concat())
    );
    assert_eq!(entries(&sandbox, "LD_LIBRARY_PATH"), [prefix.join("lib64"), driver]);
    assert_eq!(text(&sandbox, "CXXFLAGS"), Some("-O2 -I/usr/include"));
    assert_eq!(text(&sandbox, "NCCL_HOME"), Some("/opt/nccl"));
    for name in ["CPLUS_INCLUDE_PATH", "CUDNN_HOME", "CudaToolkitDir", "NVCC", "LDFLAGS"] {
        assert_eq!(value(&sandbox, name), None, "{name}");
    }
    let everything = format!("{:?}", sandbox.variables);
    assert!(!everything.contains("12.9.2"), "{everything}");
}

#[test]
fn system_takes_out_only_what_cudaup_put_there() {
    let mut sandbox = with_installed(&["12.4.1"]);
    sandbox.write(".cuda-version", "12.4\narch = 8.0");
    let mut before = sandbox.variables.clone();
    apply(&mut sandbox, "cuda-env");
    sandbox.set("CUDA_BIN_PATH", "/usr/local/cuda");
    apply(&mut sandbox, "cuda-env +system");
    before.insert("CUDAUP_TOOLKIT".into(), "system".into());
    before.insert("CUDA_BIN_PATH".into(), "/usr/local/cuda".into());
    assert_eq!(sandbox.variables, before);
}

#[test]
fn a_pins_architectures_hold_in_its_project_only() {
    let mut sandbox = with_installed(&["12.4.1", "12.9.2"]);
    sandbox.set("TORCH_CUDA_ARCH_LIST", "7.5");
    let pin = sandbox.write(".cuda-version", "12.4\narch = 8.0, sm_90a");
    for line in ["cuda-env", "cuda-env +12.9"] {
        apply(&mut sandbox, line);
        assert_eq!(text(&sandbox, "CUDAARCHS"), Some("80;90a"));
        assert_eq!(text(&sandbox, "TORCH_CUDA_ARCH_LIST"), Some("8.0;9.0a"));
    }
    std::fs::remove_file(pin).unwrap();
    apply(&mut sandbox, "cuda-env");
    assert_eq!(text(&sandbox, "CUDAARCHS"), None);
    assert_eq!(text(&sandbox, "TORCH_CUDA_ARCH_LIST"), Some("7.5"));
}

#[test]
fn the_host_compiler_follows_the_toolkit_unless_the_user_chose_it() {
    let mut sandbox = with_installed(&["12.1.1", "12.9.2"]);
    for (suffix, version) in [("", "14.2.0"), ("-12", "12.2.0")] {
        sandbox.add_compiler(suffix, version);
    }
    let tools = sandbox.tools.clone();
    let compilers = |sandbox: &Sandbox| {
        let name = |name| Some(value(sandbox, name)?.file_name()?.to_str()?.to_owned());
        ["CC", "CXX", "CUDAHOSTCXX"].map(|it| name(it).unwrap_or_default()).join(",")
    };
    sandbox.set("CXX", "g++");
    apply(&mut sandbox, "cuda-env +12.1");
    assert_eq!(compilers(&sandbox), "gcc-12,g++-12,g++-12");
    apply(&mut sandbox, "cuda-env +12.9");
    assert_eq!(compilers(&sandbox), ",g++,");

    sandbox.set("CUDAHOSTCXX", "/opt/mine/c++");
    apply(&mut sandbox, "cuda-env +12.1");
    assert_eq!(compilers(&sandbox), ",c++,c++");

    sandbox.variables.remove("CUDAHOSTCXX");
    std::fs::remove_dir_all(tools).unwrap();
    apply(&mut sandbox, "cuda-env +12.1");
    assert_eq!(compilers(&sandbox), ",g++,");
}

#[test]
fn only_newer_wheels_go_before_the_toolkit() {
    let mut sandbox = with_installed(&["12.4.1", "12.9.2", "13.2.0"]);
    sandbox.publish_cudnn();
    sandbox.ok("cudaup install 12.9 -c cudnn@8.9");
    let site = sandbox.work.join(".venv/lib/python3.11/site-packages");
    for (name, version) in [("nvjitlink", "12.8.93"), ("cudnn", "9.10.2.21")] {
        write(&site.join(format!("nvidia_{name}_cu12-{version}.dist-info/METADATA")), "");
        write(&site.join(format!("nvidia/{name}/lib/library.so")), "");
    }
    sandbox.write(".venv/pyvenv.cfg", "");
    sandbox.write(".cuda-version", "12.4");
    sandbox.set("VIRTUAL_ENV", sandbox.work.join(".venv"));
    for (request, wheels) in [("12.4", &["nvjitlink"][..]), ("12.9", &["cudnn"]), ("13.2", &[])] {
        apply(&mut sandbox, &format!("cuda-env +{request}"));
        let mut expected: Vec<_> =
            wheels.iter().map(|it| site.join(format!("nvidia/{it}/lib"))).collect();
        expected.push(sandbox.prefix(request).join("lib64"));
        assert_eq!(entries(&sandbox, "LD_LIBRARY_PATH"), expected);
    }
}

#[test]
fn caches_are_keyed_inside_the_folders_that_the_user_chose() {
    let mut sandbox = with_installed(&["12.4.1", "12.9.2"]);
    let user = value(&sandbox, "HOME").unwrap().to_owned();
    write(&user.join(".config/pip/pip.conf"), "[global]\ncache-dir = ~/big disk\n");
    write(&user.join("big disk/http-v2/download"), "");
    sandbox.set("TORCH_EXTENSIONS_DIR", "/scratch");
    for release in ["12.4.1", "12.9.2"] {
        apply(&mut sandbox, &format!("cuda-env +{release}"));
        let key = format!("cudaup-{release}");
        let pip = user.join("big disk").join(&key);
        assert_eq!(
            value(&sandbox, "TORCH_EXTENSIONS_DIR"),
            Some(&*Path::new("/scratch").join(key))
        );
        assert_eq!(value(&sandbox, "PIP_CACHE_DIR"), Some(&*pip));
        assert!(pip.join("http-v2/download").exists());
    }
}

#[test]
fn a_toolkit_below_a_linked_one_is_another_toolkit() {
    let mut sandbox = with_installed(&[]);
    let root = classic_toolkit(&sandbox, "work/usr", "11.8");
    let below = classic_toolkit(&sandbox, "work/usr/local/cuda", "12.2");
    sandbox.set("CPATH", below.join("include"));
    sandbox.ok("cudaup link distribution usr");
    apply(&mut sandbox, "cuda-env +distribution");
    assert_eq!(entries(&sandbox, "CPATH"), [root.join("include")]);
}

#[test]
fn linked_toolkits_of_other_layouts() {
    let mut sandbox = with_installed(&[]);
    for (name, libraries) in [("wheel", "lib"), ("conda", "targets/x86_64-linux/lib")] {
        let libraries = libraries.replace("x86_64", &testkit::release::PLATFORM["linux-".len()..]);
        let root = classic_toolkit(&sandbox, &format!("work/{name}"), "13.0");
        std::fs::remove_dir_all(root.join("lib64")).unwrap();
        for file in ["lib/other.so", "include/cccl/thrust/version.h", &format!("{libraries}/a.so")]
        {
            write(&root.join(file), "");
        }
        sandbox.ok(&format!("cudaup link {name} {name}"));
        apply(&mut sandbox, &format!("cuda-env +{name}"));
        assert_eq!(entries(&sandbox, "LD_LIBRARY_PATH"), [root.join(libraries)]);
        assert_eq!(entries(&sandbox, "CPATH"), [root.join("include"), root.join("include/cccl")]);
    }
}
