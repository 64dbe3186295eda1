//! What stands between a user and every compile or prompt.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use testkit::Server;

use super::Bench;
use super::conda_peers::{CondaPeers, write_channel};
use super::measure::{FLOOR, Sample, print_row, race, script, time};
use crate::output_of;

pub fn run(bench: &Bench) -> Result<()> {
    if !bench.wants("launch") {
        return Ok(());
    }
    let scratch = super::scratch()?;
    let (folder, artifacts) = (scratch.path(), crate::mirror::plan("12.9.1; profile = minimal")?);
    write_channel(&folder.join("served"), &artifacts)?;
    let server = Server::serve(&folder.join("served"));
    let peers = CondaPeers::new(folder, &server.url(), &artifacts)?;
    peers.pixi_install(true)?;
    let cudaup = |line: &str| output_of(&mut bench.cudaup(folder, &server.url(), line));
    let path_in = |bytes: Vec<u8>| PathBuf::from(String::from_utf8_lossy(&bytes).trim_end());
    cudaup("install 12.9.1 --profile minimal")?;
    cudaup("pin 12.9.1")?;
    let deep = folder.join("a/b/c/d/e/f/g/h/i/j");
    testkit::write(&deep.join("kernel.cu"), "");

    // cargo sets these two for its children; a user's shell has neither.
    let launch = |program: &Path, line: &str| {
        time(
            Command::new(program)
                .args(line.split(' '))
                .current_dir(&deep)
                .env_remove("RUSTUP_TOOLCHAIN")
                .env_remove("LD_LIBRARY_PATH"),
        )
    };
    let (bin, runs) = (folder.join("home/bin"), bench.args.runs * 40);
    let real_nvcc = path_in(cudaup("prefix")?).join("bin").join(cudaup::toolkit::REAL_NVCC);
    let real_cargo = path_in(output_of(Command::new("rustup").args(["which", "cargo"]))?);
    let proxy =
        std::env::var_os("CARGO_HOME").map(PathBuf::from).unwrap_or_default().join("bin/cargo");
    let nothing = || launch(Path::new("true"), "");
    // `--list-gpu-arch` makes nvcc stop early, while the shim does all it would for that compile.
    for line in ["--version", "--list-gpu-arch -c kernel.cu -I. -o kernel.o"] {
        let nvcc = |program: &Path| launch(program, line);
        let times = race(
            runs,
            &[
                ("", &|| nvcc(&bin.join("nvcc"))),
                ("", &|| nvcc(&real_nvcc)),
                ("", &|| launch(&proxy, "--version")),
                ("", &|| launch(&real_cargo, "--version")),
                ("", &nothing),
            ],
        )?;
        let added = Sample { time: times[0].time.saturating_sub(times[1].time), ..times[0] };
        print_row(
            &format!("launch: time the shim adds to `nvcc {line}`"),
            added,
            &[(FLOOR, times[4].time), ("rustup", times[2].time.saturating_sub(times[3].time))],
        );
    }
    let pixi = || time(peers.pixi().args(["run", "--frozen", "true"]).current_dir(&deep));
    bench.compare(
        "launch: `cuda-env true`",
        runs / 4,
        &[
            ("cudaup", &|| launch(&bin.join("cuda-env"), "true")),
            (FLOOR, &|| launch(Path::new("env"), "true")),
            ("pixi run", &pixi),
        ],
    )?;

    let prompts = || -> Result<Sample> {
        let hook = format!(
            "export CUDAUP_HOME='{}'; eval \"$('{}' hook bash)\"",
            folder.join("home").display(),
            bench.programs.join("cudaup").display()
        );
        let sample = script(
            &deep,
            &format!("{hook}; for _ in $(seq 200); do eval \"$PROMPT_COMMAND\"; done"),
        )?;
        Ok(Sample { time: sample.time / 200, ..sample })
    };
    bench.compare(
        "launch: a bash prompt with nothing to change",
        bench.args.runs,
        &[("cudaup", &prompts), (FLOOR, &nothing), ("pixi run", &pixi)],
    )
}
