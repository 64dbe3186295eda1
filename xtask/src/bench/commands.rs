//! The commands around an installed toolkit with all its libraries.

use anyhow::Result;
use testkit::Server;

use super::Bench;
use super::measure::{FLOOR, fresh_start, script, time};

pub fn run(bench: &Bench) -> Result<()> {
    if !bench.wants("command") {
        return Ok(());
    }
    let (scratch, artifacts) = (super::scratch()?, crate::mirror::plan("12.9.1")?);
    let (folder, mirror) = (scratch.path(), scratch.path().join("served"));
    super::conda_peers::write_channel(&mirror, &artifacts)?;
    let server = Server::serve(&mirror);
    let cudaup = |line: &str| time(&mut bench.cudaup(folder, &server.url(), line));
    let (runs, case) = (bench.args.runs, |line: &str| format!("command: `cudaup {line}`"));
    cudaup("install 12.9.1")?;

    for line in [
        "list",
        "show",
        "which nvcc",
        "install 12.9.1",
        "install 12.9.1 --dry-run",
        "install 11.8 -c cudnn --dry-run",
        "prune",
    ] {
        bench.compare(
            &case(line),
            runs * 10,
            &[("cudaup", &|| cudaup(line)), (FLOOR, &|| cudaup("--version"))],
        )?;
    }
    bench.compare(&case("doctor"), runs, &[("cudaup", &|| cudaup("doctor"))])?;

    let line = "[ 42%] Building CUDA object src/CMakeFiles/kernels.dir/attention.cu.o\nattention.cu(12): warning #177-D: variable \"unused\" was declared but never referenced\n";
    testkit::write(&folder.join("build.log"), line.repeat(1_000_000 / line.len()));
    script(
        folder,
        "for _ in $(seq 100); do cat build.log; done > 100MB.log; echo 'fatal error: cudnn.h: No such file or directory' >> 100MB.log",
    )?;
    bench.compare(
        &case("explain 100MB.log"),
        runs,
        &[("cudaup", &|| cudaup("explain 100MB.log"))],
    )?;

    let xxhsum = crate::micromamba::tools(&["xxhash"])?.join("xxhsum");
    let hash_all = format!(
        "find home/toolkits -type f -printf '%s %p\\n' | sort -rn | cut -d' ' -f2- > files; {{ head -n 32 files | xargs -P$(nproc) -n1 '{0}' -H2; tail -n +33 files | xargs -P$(nproc) -n500 '{0}' -H2; }}",
        xxhsum.display()
    );
    bench.compare(
        &case("verify"),
        runs,
        &[("cudaup", &|| cudaup("verify")), ("xxhsum on all cores", &|| script(folder, &hash_all))],
    )?;

    let add = || {
        cudaup("component remove curand")
            .and_then(|_| fresh_start(&[], &mirror))
            .and_then(|()| cudaup("component add curand"))
    };
    bench.compare(&case("component add curand"), runs, &[("cudaup", &add)])?;

    let by_cudaup =
        || fresh_start(&[folder.join("copy")], &mirror).and_then(|()| cudaup("mirror copy 12.9.1"));
    let step = |artifact: &cudaup::model::Artifact| {
        format!(
            "curl -sSfO {}/conda-forge/{}; echo '{}  {}' | sha256sum -c",
            server.url(),
            artifact.path,
            artifact.checksum,
            artifact.file_name()
        )
    };
    let steps: Vec<String> = artifacts.iter().map(step).collect();
    let by_script = || {
        fresh_start(&[folder.join("copy")], &mirror)
            .and_then(|()| script(folder, &format!("mkdir copy; cd copy; {}", steps.join("; "))))
    };
    bench.compare(
        &case("mirror copy 12.9.1"),
        runs.min(3),
        &[("cudaup", &by_cudaup), ("curl and sha256sum", &by_script)],
    )?;

    let installed = || cudaup("install 12.9.1").and_then(|_| script(folder, "sync"));
    let uninstall = || installed().and_then(|_| cudaup("uninstall 12.9.1"));
    bench.compare(
        &case("uninstall 12.9.1"),
        runs.min(3),
        &[
            ("cudaup", &uninstall),
            ("rm -r", &|| installed().and_then(|_| script(folder, "rm -rf home"))),
        ],
    )
}
