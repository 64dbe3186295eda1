//! NVIDIA's real compiler, packed in each of NVIDIA's layouts by the real makeself, 7-Zip and xz.

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use testkit::archive::Item;
use testkit::release::{Artifact, PLATFORM, nvidia_archive};
use testkit::{Files, Ran, Sandbox, installer};

use crate::debian;
use crate::support::{self, all_of, has, is_root, prerequisite};

/// The profile of NVIDIA's own packaging, as its recipes describe it.
const PROFILE: &str = r#"TOP = $(_HERE_)/..
NVVMIR_LIBRARY_DIR = $(TOP)/nvvm/libdevice
PATH += $(TOP)/nvvm/bin:$(_HERE_):
INCLUDES += "-I$(TOP)/$(_TARGET_DIR_)/include" $(_SPACE_)
LIBRARIES =+ $(_SPACE_) "-L$(TOP)/$(_TARGET_DIR_)/lib$(_TARGET_SIZE_)/stubs" "-L$(TOP)/$(_TARGET_DIR_)/lib$(_TARGET_SIZE_)"
"#;

/// CUDA 12.4's compiler, runtime and library headers as one finished prefix. Installers made of
/// it carry an old release's number and layout, but these files.
static TOOLKIT: LazyLock<Files> = LazyLock::new(|| {
    let sandbox = support::sandbox(&["12.4; profile = build"]).unwrap();
    sandbox.ok("cudaup install 12.4 --profile build");
    let prefix = sandbox.prefix("12.4");
    let mut files = Files::new()
        .file("bin/nvcc.profile", PROFILE)
        .program("bin/nvcc", std::fs::read(prefix.join("bin/nvcc-real")).unwrap());
    for pattern in [
        "bin/{crt/*,ptxas,cudafe++,fatbinary,nvlink}",
        "nvvm/{bin,libdevice}/*",
        "include/**",
        "lib64/{libcuda*,stubs/lib{cuda,cusparse}.so}",
    ] {
        files = files.and(read(&prefix, pattern));
    }
    // cudaup's own forwarding header.
    files.0.retain(|(path, _)| path != "include/math_functions.hpp");
    files
});

fn read(folder: &Path, pattern: &str) -> Files {
    let item = |path: &Path| match path.read_link() {
        Ok(target) => Item::Link(target.display().to_string()),
        Err(_) => Item::Program(std::fs::read(path).unwrap()),
    };
    let matching = testkit::files_below(folder)
        .into_iter()
        .filter(|path| fast_glob::glob_match(pattern, path));
    Files(matching.map(|path| (path.clone(), item(&folder.join(path)))).collect())
}

/// Unpacks `files` into `pkg`, runs a shell command beside it, and returns the file `out`.
fn packed_by(command: &str, files: &Files) -> Vec<u8> {
    let scratch = tempfile::tempdir().unwrap();
    tar::Archive::new(&files.tar()[..]).unpack(scratch.path().join("pkg")).unwrap();
    Ran::of(Command::new("sh").args(["-c", command]).current_dir(&scratch)).ok();
    std::fs::read(scratch.path().join("out")).unwrap()
}

fn makeself(files: &Files) -> Vec<u8> {
    packed_by("makeself --quiet --gzip --complevel 1 --nocrc --nomd5 pkg out CUDA false", files)
}

/// Conda-forge's archives come from the cached mirror, NVIDIA's from the sandbox's own folder.
fn sandbox(pins: &[&str]) -> Option<Sandbox> {
    let mut sandbox = support::sandbox(pins).filter(|_| has(&["makeself", "7z", "xz"]))?;
    sandbox.mirror = sandbox.root().join("mirror");
    sandbox.set("CUDAUP_NVIDIA_MIRROR", sandbox.mirror.join("nvidia"));
    Some(sandbox)
}

fn publish_installer(sandbox: &Sandbox, release: &str, bytes: Vec<u8>) {
    let holds =
        cudaup::model::Family::in_installer(&release.parse().unwrap(), &PLATFORM.parse().unwrap());
    sandbox.publish_artifacts(
        release,
        &[Artifact::new(
            &cudaup::model::text::listed(holds).replace(',', ""),
            "nvidia",
            release,
            bytes,
        )],
    );
}

/// For installers of 12.4's files, which the machine's gcc suits whatever their release number says.
fn sandbox_without_gcc_addon() -> Option<Sandbox> {
    let mut sandbox = sandbox(&["12.4; profile = build"])?;
    sandbox.set("CUDAHOSTCXX", "g++");
    sandbox.write("../home/catalog/addons/gcc.toml", "build = []");
    Some(sandbox)
}

#[track_caller]
fn compiles_a_kernel(sandbox: &Sandbox, series: &str) {
    sandbox.ok("nvcc kernel.cu -o kernel");
    sandbox.ok("env ./kernel").prints(&all_of(series));
}

#[test]
fn nested_runfile_9_0_finds_cusparse_despite_a_stale_toolkit() {
    let Some(mut sandbox) = sandbox_without_gcc_addon() else { return };
    publish_installer(&sandbox, "9.0.176", installer::nested(&TOOLKIT, &makeself));
    let stale = sandbox.root().join("stale");
    testkit::write(
        &stale.join("include/cuda_runtime_api.h"),
        testkit::release::runtime_header("8.0"),
    );
    sandbox.add_program(&stale.join("bin/nvcc"));
    sandbox.set("CUDA_HOME", &stale);
    sandbox.extend_path([stale.join("bin")]);
    // As PyTorch does it: through CUDA_HOME.
    sandbox.write("build.sh", r#""$CUDA_HOME/bin/nvcc" -I"$CUDA_HOME/include" -c sparse.cu -o sparse.o && test -s sparse.o && rm sparse.o"#);
    sandbox.run("sh build.sh").exits(1);

    sandbox.ok("cudaup install 9.0 --profile minimal");
    sandbox.run("cuda-env sh build.sh").fails("cublas_v2.h: No such file");
    sandbox.ok("cudaup component add cusparse-dev cublas-dev");
    sandbox.ok("cuda-env sh build.sh");
    sandbox.ok("cudaup uninstall 9.0 --keep-cache");
    sandbox.ok("cudaup default 9.0");
    sandbox.ok("cuda-env sh build.sh");
    compiles_a_kernel(&sandbox, "12.4");
}

#[test]
fn moved_headers_resolve_on_8_0_and_9_1() {
    let Some(sandbox) = sandbox_without_gcc_addon() else { return };
    let mut headers = TOOLKIT.clone();
    headers.0.retain(|(path, _)| path.starts_with("include/"));
    let headers = headers.program("bin/nvcc", "");
    publish_installer(&sandbox, "9.1.85", installer::nested(&TOOLKIT, &makeself));
    // 8.0 has host_config.h in `include`, and not in `include/crt`.
    let mut before_crt = headers.clone();
    before_crt.0.retain(|(path, _)| path != "include/host_config.h");
    before_crt
        .0
        .iter_mut()
        .filter(|(path, _)| path == "include/crt/host_config.h")
        .for_each(|(path, _)| *path = "include/host_config.h".into());
    publish_installer(&sandbox, "8.0.61", installer::nested(&before_crt, &makeself));
    sandbox.write("math.cu", "#include <math_functions.hpp>\n");
    sandbox.write("plain.c", "#include <cuda.h>\n#include <host_config.h>\n#include <crt/host_config.h>\nCUresult result;\n");

    assert!(headers.0.iter().all(|(path, _)| path != "include/math_functions.hpp"));
    sandbox.ok("cudaup install 9.1");
    sandbox.ok("nvcc +9.1 -c math.cu");
    sandbox.ok("cudaup install 8.0");
    sandbox.run("gcc -c plain.c").fails("cuda.h: No such file");
    sandbox.ok("cuda-env +8.0 gcc -c plain.c");
}

#[test]
fn one_level_runfile_10_1_with_cudnn_is_found_by_cmake() {
    let Some(mut sandbox) = sandbox_without_gcc_addon() else { return };
    sandbox.extend_path([support::tools(&["cmake=3.18"])]);
    publish_installer(&sandbox, "10.1.243", installer::one_level(&TOOLKIT, &makeself));
    let cudnn = Files::new()
        .file("include/cudnn.h", "")
        .file("lib64/libcudnn.so.7.6.5", "")
        .link("lib64/libcudnn.so", "libcudnn.so.7.6.5");
    sandbox.publish_addon(
        "cudnn",
        &[(
            "7.6.5",
            "10.1",
            Artifact::new("cudnn", "nvidia", "cudnn.tgz", cudnn.under("cuda").tar_gz()),
        )],
    );
    sandbox.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.18)\nproject(p CXX)\nfind_package(CUDA REQUIRED)\n\
         find_path(HEADER cudnn.h HINTS ${CUDA_TOOLKIT_ROOT_DIR} PATH_SUFFIXES include REQUIRED)\n\
         find_library(LIBRARY cudnn HINTS ${CUDA_TOOLKIT_ROOT_DIR} PATH_SUFFIXES lib lib64 REQUIRED)\n\
         message(STATUS \"found ${HEADER} ${LIBRARY}\")\n",
    );
    sandbox.ok("cudaup install 10.1");
    sandbox.run("cuda-env cmake -B without").fails("cudnn.h");
    sandbox.ok("cudaup install 10.1 -c cudnn");
    sandbox.ok("cuda-env cmake -B with").prints(&format!(
        "found {0}/include {0}/lib64/libcudnn.so",
        sandbox.prefix("10.1").display()
    ));
    compiles_a_kernel(&sandbox, "12.4");
}

/// NVIDIA's real files in Debian's packages: 11.2 in bullseye, and 11.8 in bookworm.
fn debians_toolkit(suite: &str) -> Files {
    let packages = ["nvidia-cuda-toolkit", "nvidia-cuda-dev", "libthrust-dev", "libcub-dev"];
    let (ours, free) = packages.split_at(2);
    let usr = debian::unpacked(suite, "non-free", ours).join("usr");
    let free = [free, if suite == "bullseye" { &[] } else { &["libcu++-dev"] }].concat();
    let own = usr.join("lib/nvidia-cuda-toolkit");
    read(&own, "bin/{nvcc,crt/*}")
        .and(read(&debian::unpacked(suite, "main", &free).join("usr"), "include/**"))
        .file("bin/nvcc.profile", PROFILE)
        .and(read(&own, "{bin/cicc,libdevice/*}").under("nvvm"))
        .and(read(&usr, "{bin/{ptxas,cudafe++,fatbinary,nvlink},include/**}"))
        .and(
            read(&usr.join("lib/x86_64-linux-gnu"), "{libcudart_static.a,libcudadevrt.a}")
                .under("lib64"),
        )
}

/// Its gcc 14 is too new for both, and so are its glibc and its kernel's headers.
#[test]
fn the_real_11_2_and_11_8_build_a_cmake_project_on_debian_13() {
    let pins = ["12.1; profile = minimal; gcc = 10", "12.1; profile = minimal; gcc = 11"];
    let Some(sandbox) =
        sandbox(&pins).filter(|_| has(&["debootstrap"]) && prerequisite("root", is_root()))
    else {
        return;
    };
    let system = debian::bootstrapped("trixie", "g++,cmake,make");
    sandbox.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(p CXX CUDA)\nset(CMAKE_CUDA_SEPARABLE_COMPILATION ON)\nadd_executable(app a.cu b.cu)\n");
    sandbox.write("b.cu", "__device__ int twice(int x) { return 2 * x; }\n");
    sandbox.write(
        "a.cu",
        "#include <iostream>\n#include <thrust/device_vector.h>\n#include <thrust/reduce.h>\n\
        __device__ int twice(int);\n__global__ void kernel(int *x) { *x = twice(*x); }\n\
        int sum(thrust::device_vector<int> &v) { return thrust::reduce(v.begin(), v.end()); }\n\
        int main() { std::cout << CUDART_VERSION << std::endl; }\n",
    );
    sandbox
        .shell(&format!("cp {}/cuda[u-]*[pvm] ../tools", testkit::sandbox::programs().display()))
        .ok();
    let enter = r#"for it in /dev /proc /tmp; do mount --rbind $it "$0$it"; done; exec /usr/sbin/chroot "$0" sh -ec "cd $PWD; $1""#;
    for (suite, release, number) in
        [("bullseye", "11.2.2", "11020"), ("bookworm", "11.8.0", "11080")]
    {
        publish_installer(
            &sandbox,
            release,
            installer::per_component(&debians_toolkit(suite), &makeself),
        );
        let build = format!(
            "cat /etc/debian_version; cudaup pin {release}; cudaup install; cuda-env cmake -B {suite}; cuda-env cmake --build {suite}; {suite}/app"
        );
        let mut unshare = sandbox.command("unshare");
        Ran::of(unshare.args(["--mount", "sh", "-ec", enter]).arg(&system).arg(build))
            .ok()
            .prints("13.")
            .prints(number);
    }
}

#[test]
fn the_real_nvrtc_of_9_2_and_10_1_compiles_from_the_runtime_profile() {
    let Some(sandbox) = sandbox_without_gcc_addon() else { return };
    for (release, pack) in [
        ("9.2.148", installer::nested as fn(&Files, installer::Pack) -> _),
        ("10.1.243", installer::one_level),
    ] {
        let series = release.rsplit_once('.').unwrap().0;
        let libraries = support::cached(&format!("nvrtc-{series}"), |folder| {
            let script = r#"micromamba create -qy -r "$0-conda" -n it -c conda-forge --no-deps "cudatoolkit=$1"; mkdir "$0"; cp -a "$0-conda"/envs/it/lib/libnvrtc* "$0""#;
            Ran::of(Command::new("sh").args(["-ec", script]).arg(folder).arg(series)).ok();
        });
        let toolkit = installer::linux_toolkit(release, Vec::new())
            .and(read(&libraries, "libnvrtc*").under("lib64"));
        publish_installer(&sandbox, release, pack(&toolkit, &makeself));
        sandbox.ok(&format!("cudaup install {release} --profile runtime"));
        sandbox.ok(&format!(
            "gcc nvrtc.c {}/lib64/libnvrtc.so.{series} -o nvrtc",
            sandbox.prefix(release).display()
        ));
        sandbox.ok(&format!("cuda-env +{release} ./nvrtc")).prints(&format!("release {series}"));
    }
}

#[test]
fn the_trial_of_releases_tells_one_that_builds_from_one_that_does_not() {
    let Some(sandbox) = sandbox_without_gcc_addon() else { return };
    publish_installer(&sandbox, "10.1.243", installer::one_level(&TOOLKIT, &makeself));
    let mut broken = TOOLKIT.clone();
    broken.0.retain(|(path, _)| !path.ends_with("ptxas"));
    publish_installer(&sandbox, "9.0.176", installer::nested(&broken, &makeself));
    let mut trial = sandbox.command(support::xtask_program());
    trial
        .args(["trial", "10.1", "9.0", "--programs"])
        .arg(testkit::sandbox::programs())
        .arg("--home")
        .arg(&sandbox.home);
    Ran::of(&mut trial)
        .exits(1)
        .prints("10.1 installs, and builds")
        .prints("9.0 installs, but does not build")
        .prints("bug report");
}

/// Linux programs in a Windows installer's container, so that what comes out can be run.
#[test]
fn an_installer_that_7_zip_made_with_bcj2_gives_a_working_compiler() {
    let Some(sandbox) = sandbox_without_gcc_addon() else { return };
    let mut files = TOOLKIT.clone();
    files.0.retain(|(_, item)| !matches!(item, Item::Link(_)));
    let methods =
        "-m0=BCJ2 -m1=LZMA2:d22:a0:mf=hc4 -m2=LZMA:d19 -m3=LZMA:d19 -mb0:1 -mb0s1:2 -mb0s2:3";
    let command = format!(
        "cd pkg && 7z a -t7z -mx1 {methods} ../out.7z . && 7z l -slt ../out.7z | grep -q 'Method = .*BCJ2' && mv ../out.7z ../out"
    );
    let archive = packed_by(
        &command,
        &files.under("nvcc").file("Display.Driver/driver.sys", installer::UNWANTED),
    );
    publish_installer(&sandbox, "10.2.89", installer::behind_stub(&archive));
    sandbox.ok("cudaup install 10.2");
    compiles_a_kernel(&sandbox, "12.4");
}

#[test]
fn component_archives_with_one_xz_block_or_many_give_a_working_compiler() {
    let Some(sandbox) = sandbox(&["12.4; profile = build"]) else { return };
    let holds = [
        ("cuda_nvcc", "nvcc crt nvvm"),
        ("cuda_cudart", "cudart driver-stub cccl"),
        ("libcublas", "cublas"),
        ("libcusparse", "cusparse"),
    ];
    let parts = installer::by_component(&TOOLKIT);
    let artifacts = holds.map(|(name, holds)| {
        let files = Files(
            parts[name]
                .0
                .iter()
                .map(|(path, item)| (path.replace("lib64/", "lib/"), item.clone()))
                .collect(),
        );
        match name {
            "cuda_nvcc" => Artifact::new(
                holds,
                "nvidia",
                "nvcc.tar.xz",
                packed_by("tar -c pkg | xz -0 -T2 --block-size=8MiB > out", &files),
            ),
            _ => nvidia_archive(holds, "12.4.1", files),
        }
    });
    sandbox.publish_artifacts("12.4.1", &artifacts);
    sandbox.ok("cudaup install 12.4 --source nvidia");
    compiles_a_kernel(&sandbox, "12.4");
    sandbox.ok("nvcc sparse.cu -lcusparse -o sparse");
}
