//! What cudaup adds to a project's daily work, and what `--arch` saves.

use std::process::Command;

use anyhow::Result;

use super::Bench;
use super::measure::{FLOOR, script, time};

const SORT: &str = "#include <cub/block/block_radix_sort.cuh>\n\
    template <int N> __global__ void sort(int *keys) {\n\
      int own[N]; for (int i = 0; i < N; i++) own[i] = keys[threadIdx.x * N + i];\n\
      cub::BlockRadixSort<int, 128, N>().Sort(own); keys[threadIdx.x] = own[0];\n}\n\
    template __global__ void sort<4>(int *); template __global__ void sort<8>(int *); template __global__ void sort<16>(int *);\n";

pub fn run(bench: &Bench) -> Result<()> {
    if !bench.wants("project") {
        return Ok(());
    }
    let scratch = super::scratch()?;
    let (folder, runs) = (scratch.path(), bench.args.runs);
    let mirror =
        crate::mirror::fill(&crate::mirror::plan("12.4; profile = build")?)?.display().to_string();
    let run = |line: &str| {
        let (program, arguments) = line.split_once(' ').unwrap_or((line, ""));
        let mut command = bench.command(program, folder, &mirror);
        if !program.starts_with("cuda") {
            command = Command::new(program);
        }
        command.env_remove("LD_LIBRARY_PATH").env_remove("PYTHONDONTWRITEBYTECODE");
        time(command.args(arguments.split(' ')).current_dir(folder))
    };
    let pair = |case: &str, runs, own: &str, (name, other): (&str, &str)| {
        bench.compare(
            &format!("project: {case}"),
            runs,
            &[("cudaup", &|| run(own)), (name, &|| run(other))],
        )
    };
    script(folder, "python3 -m venv --without-pip .venv plain")?;
    run("cudaup init 12.4 --profile build --arch 8.0")?;

    testkit::write(&folder.join("sort.cu"), SORT);
    let nine = [50, 60, 61, 70, 75, 80, 86, 89, 90]
        .map(|it| format!("-gencode=arch=compute_{it},code=sm_{it}"));
    let compile = format!("nvcc -c sort.cu {}", nine.join(" "));
    pair(
        "nine architectures, under `--arch 8.0`",
        runs.min(3),
        &format!("cuda-env --arch 8.0 {compile}"),
        ("without", &format!("cuda-env {compile}")),
    )?;

    let python = |name: &str| format!("{} -c 0", folder.join(name).join("bin/python").display());
    pair("a bound Python's start", runs * 40, &python(".venv"), (FLOOR, &python("plain")))?;

    testkit::write(
        &folder.join("CMakeLists.txt"),
        "cmake_minimum_required(VERSION 3.20)\nproject(p CUDA)\nadd_library(p sort.cu)\n",
    );
    run("cuda-env cmake -GNinja -B build")?;
    run("cuda-env cmake --build build")?;
    pair(
        "`cuda-env cmake --build`, with nothing to do",
        runs * 20,
        "cuda-env cmake --build build",
        (FLOOR, "cmake --build build"),
    )?;

    for line in [
        "cuda-env --usr-local true",
        "cudaup explain -- true",
        "cudaup init",
        "cudaup ide",
        "cudaup modulefiles modules",
        "cudaup list --available",
    ] {
        pair(&format!("`{line}`"), runs * 10, line, (FLOOR, "cudaup --version"))?;
    }
    script(
        folder,
        "echo torch==2.6.0 > requirements.txt; for a in $(seq 1000); do mkdir d$a; (cd d$a; touch f{1..100}.py); done",
    )?;
    for line in ["cudaup pin auto", "cudaup init", "cuda-env true"] {
        pair(
            &format!("`{line}` among 100,000 files"),
            runs * 4,
            line,
            (FLOOR, "cudaup --version"),
        )?;
    }
    Ok(())
}
