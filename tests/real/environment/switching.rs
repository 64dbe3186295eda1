//! Every build tool, by every way of switching: the result is wholly the selected toolkit's, or the
//! build stops and names both.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use testkit::{Ran, Sandbox};

use crate::support::{self, has, tools};

/// Both tell their runtime's version without a driver.
const SERIES: [(&str, &str); 2] = [("12.4", "12040"), ("12.9", "12090")];

struct Tool {
    name: &'static str,
    /// Runs once, with the first toolkit.
    first: &'static str,
    build: &'static str,
    run: &'static str,
    /// Runs after a stop.
    cure: &'static str,
    /// Whether it can find the toolkit through the shims alone.
    takes_shims: bool,
}

const CMAKE: Tool =
    Tool { name: "", first: "", build: "", run: "b/program", cure: "cmake b", takes_shims: true };
const PLAIN: Tool = Tool { first: "true", run: "./program", cure: "true", ..CMAKE };
const LANGUAGE: &str = "cmake -GNinja -B b -DWAY=language -DKEPT=1";
const TOOLKIT: &str = "cmake -B b -DWAY=toolkit -DKEPT=1";
const PACK: &str = "cp main.c device.cu sdist && tar czf built-1.0.tar.gz sdist && rm setup.py";

const TOOLS: &[Tool] = &[
    Tool { name: "cmake again", first: LANGUAGE, build: "cmake b && cmake --build b", ..CMAKE },
    Tool { name: "cmake --build", first: LANGUAGE, build: "cmake --build b", ..CMAKE },
    Tool { name: "cmake, then ninja", first: LANGUAGE, build: "ninja -C b", ..CMAKE },
    Tool { name: "cmake with no .cu, then make", first: TOOLKIT, build: "cd b && make", ..CMAKE },
    Tool {
        name: "FindCUDA",
        first: "cmake -B b -DKEPT=1",
        build: "cmake b && make -C b",
        takes_shims: false,
        ..CMAKE
    },
    Tool {
        name: "cmake --fresh",
        first: "true",
        build: "cmake --fresh -GNinja -B b -DWAY=search-path -DKEPT=1 && cmake --build b",
        takes_shims: false,
        ..CMAKE
    },
    Tool {
        name: "presets",
        first: "cmake --preset mine",
        build: "cmake --build --preset all",
        run: "../out/mine/program",
        cure: "cmake --preset mine",
        takes_shims: false,
    },
    Tool {
        name: "meson",
        first: "meson setup b",
        build: "meson compile -C b",
        cure: "meson setup --wipe b",
        takes_shims: false,
        ..CMAKE
    },
    Tool { name: "make", build: "make", ..PLAIN },
    Tool { name: "pkg-config", build: "make host", run: "./host", takes_shims: false, ..PLAIN },
    Tool { name: "ninja", build: "ninja -f plain.ninja", ..PLAIN },
    Tool {
        name: "cargo",
        first: "mv Cargo.toml.in Cargo.toml",
        build: "cargo build --offline -q",
        run: "target/debug/program",
        takes_shims: false,
        ..PLAIN
    },
    Tool { name: "go", build: "go build -C go -o ../program", takes_shims: false, ..PLAIN },
    Tool {
        name: "setuptools",
        build: "/usr/bin/python3 setup.py -q build_ext --inplace",
        run: "python3 -c 'import ctypes, glob; ctypes.CDLL(glob.glob(\"./program*.so\")[0]).main()'",
        takes_shims: false,
        ..PLAIN
    },
    Tool {
        name: "pip",
        first: PACK,
        build: "python3 -m pip -q install --no-index --find-links . --upgrade --target site built",
        run: "site/program",
        ..PLAIN
    },
    Tool {
        name: "uv",
        first: PACK,
        build: "rm -rf site && uv pip install -q --offline --python /usr/bin/python3 --find-links . --target site built",
        run: "site/program",
        ..PLAIN
    },
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    Pin,
    Request,
    Default,
    Hook,
}

struct Trial<'a> {
    sandbox: Sandbox,
    tool: &'a Tool,
    is_shims_alone: bool,
}

impl Trial<'_> {
    /// Selects a series, and runs `code` with it.
    fn run(&self, way: Way, series: &str, code: &str) -> Ran {
        let select = match way {
            Way::Pin | Way::Hook => {
                format!("grep -qsx {series} .cuda-version || echo {series} > .cuda-version")
            }
            Way::Default => format!("rm -f .cuda-version; cudaup default {series} 2>/dev/null"),
            Way::Request => "true".into(),
        };
        let start = match (way, self.is_shims_alone) {
            (Way::Request, true) => format!("CUDAUP_TOOLKIT={series}"),
            (_, true) => String::new(),
            (Way::Request, false) => format!("cuda-env +{series}"),
            (Way::Hook, false) => r#"eval "$(cuda-env --hook bash)";"#.into(),
            (_, false) => "cuda-env".into(),
        };
        let mut shell = self.sandbox.command("sh");
        Ran::of(shell.args(["-ec", &format!(r#"{select}; {start} sh -ec "$0""#), code]))
    }

    fn is_wholly(&self, way: Way, (series, number): (&str, &str)) -> bool {
        let numbers = self.run(way, series, self.tool.run).ok().stdout;
        let first = numbers.split(' ').next().unwrap();
        assert!(
            numbers.split(' ').all(|it| it == first),
            "{} {way:?} has mixed {numbers}",
            self.tool.name
        );
        first == number
    }

    fn switch(&self, way: Way, to: (&str, &str), from: &str) {
        let (Tool { name, build, cure, .. }, series) = (self.tool, to.0);
        let cure = if self.is_shims_alone && cure.starts_with("cmake") {
            format!("rm -r b; {}; {build}", self.tool.first)
        } else {
            format!("cuda-env sh -ec '{cure}; {build}'")
        };
        let logged = format!("export CUDAUP_LOG=debug; {build}");
        let mut ran = self.run(way, series, &logged);
        if ran.status == Some(0) && self.is_shims_alone && !self.is_wholly(way, to) {
            assert!(
                !ran.to_string().contains("launch: running"),
                "{name} {way:?} got past nvcc: {ran}"
            );
            let doctor = self.run(way, series, "cudaup doctor --no-compile");
            assert!(doctor.stdout.contains(&format!("CUDA {from}")), "{name} {way:?}: {doctor}");
            // An edit brings nvcc into the build, if anything can.
            ran = self.run(way, series, &format!("touch device.cu; {logged}"));
            if ran.status == Some(0) && !self.is_wholly(way, to) {
                assert!(
                    !ran.to_string().contains("launch: running"),
                    "{name} {way:?} got past nvcc: {ran}"
                );
                ran = self.run(way, series, &cure).ok();
            }
        }
        if ran.status != Some(0) {
            let output = ran.to_string();
            let stop = output.lines().find(|line| line.contains("error: ")).unwrap_or_default();
            assert!(stop.contains(from) && stop.contains(series), "{name} {way:?}: {ran}");
            self.run(way, series, &cure).ok();
        }
        assert!(self.is_wholly(way, to), "{name} {way:?} kept {from}: {ran}");
    }

    fn objects(&self) -> Vec<(String, std::time::SystemTime)> {
        let mut files = testkit::files_below(self.sandbox.root());
        files.retain(|name| {
            ["o", "whl"].iter().any(|it| Path::new(name).extension() == Some(it.as_ref()))
        });
        let dated = |name: String| {
            (name.clone(), self.sandbox.root().join(name).metadata().unwrap().modified().unwrap())
        };
        files.into_iter().map(dated).collect()
    }
}

fn sandbox(programs: &[PathBuf]) -> Option<Sandbox> {
    let mut sandbox = support::sandbox(&["12.4; profile = minimal", "12.9; profile = minimal"])?;
    sandbox.extend_path(programs.iter().cloned());
    super::put_first(&mut sandbox, &programs[0]);
    for (series, _) in SERIES {
        sandbox.ok(&format!("cudaup install {series} --profile minimal"));
    }
    let project = testkit::manual::repository("tests/real/environment/switching_project");
    for name in testkit::files_below(&project) {
        sandbox.write(&name, std::fs::read(project.join(&name)).unwrap());
    }
    sandbox.set(
        "CARGO_HOME",
        std::env::var_os("CARGO_HOME")
            .map_or(std::env::home_dir().unwrap().join(".cargo"), Into::into),
    );
    sandbox.set("GOCACHE", testkit::cache().join("go"));
    for (name, value) in [("CGO_ENABLED", "1"), ("CC", "gcc"), ("GOFLAGS", "-buildvcs=false")] {
        sandbox.set(name, value);
    }
    Some(sandbox)
}

#[test]
fn no_tool_mixes_toolkits_by_any_way_of_switching() {
    if !has(&["ninja", "make", "pkg-config", "python3"]) {
        return;
    }
    let programs = [
        tools(&["cmake", "meson"]),
        tools(&["uv"]),
        tools(&["go-nocgo"]),
        Path::new(env!("CARGO")).parent().unwrap().into(),
    ];
    let cells = TOOLS
        .iter()
        .flat_map(|tool| [(tool, false), (tool, true)])
        .filter(|(tool, shims)| tool.takes_shims || !shims);
    cells.collect::<Vec<_>>().into_par_iter().for_each(|(tool, is_shims_alone)| {
        let Some(sandbox) = sandbox(&programs[..]) else { return };
        let trial = Trial { sandbox, tool, is_shims_alone };
        trial.run(Way::Pin, "12.4", &format!("{}; {}", tool.first, tool.build)).ok();
        assert!(trial.is_wholly(Way::Pin, SERIES[0]), "{}", tool.name);
        let before = trial.objects();
        trial.run(Way::Pin, "12.4", tool.build).ok();
        assert!(
            trial.objects() == before || tool.name == "cmake --fresh",
            "{} built again",
            tool.name
        );

        let ways = [Way::Pin, Way::Request, Way::Default, Way::Default, Way::Hook];
        for (index, way) in
            ways.into_iter().enumerate().filter(|(_, way)| !is_shims_alone || *way != Way::Hook)
        {
            trial.switch(way, SERIES[(index + 1) % 2], SERIES[index % 2].0);
        }
    });
}

#[test]
fn a_folder_of_an_unmanaged_toolkit_of_the_same_release_is_moved_over() {
    let Some(sandbox) = sandbox(&[tools(&["cmake", "meson"])]).filter(|_| has(&["ninja"])) else {
        return;
    };
    let unmanaged = "cudaup install 12.4 --profile minimal --into site && mv site/bin/nvcc-real site/bin/nvcc && rm -r site/.cudaup";
    sandbox
        .shell(&format!(
            "{unmanaged}; CUDACXX=$PWD/site/bin/nvcc {LANGUAGE}; ninja -C b; cudaup pin 12.4"
        ))
        .ok();
    sandbox.run("cudaup doctor --no-compile").exits(1).prints("stale-cmake-cache");
    sandbox.run("cuda-env cmake --build b").fails("work/site").says("toolkits/12.4");
    sandbox
        .shell("cuda-env cmake b; cuda-env ninja -C b -v")
        .ok()
        .prints("toolkits/12.4.1-linux-x86_64/bin/nvcc");

    // The path that leads to a toolkit does not matter.
    sandbox
        .shell("ln -s \"$CUDAUP_HOME\" alias; CUDAUP_HOME=$PWD/alias cuda-env ninja -C b")
        .ok()
        .prints("no work to do");
}

#[test]
fn with_shims_alone_an_installer_builds_with_the_projects_pin() {
    let Some(sandbox) =
        sandbox(&[tools(&["uv"]), Path::new(env!("CARGO")).parent().unwrap().into()])
    else {
        return;
    };
    let script = r#"fn main() { let output = std::process::Command::new("nvcc").arg("--version").output().unwrap();
        println!("cargo::warning={}", String::from_utf8(output.stdout).unwrap().replace('\n', " ")); }"#;
    sandbox.write("../dependency/Cargo.toml", "[package]\nname = 'dependency'\nedition = '2024'");
    sandbox.write("../dependency/build.rs", script);
    sandbox.write("../dependency/src/lib.rs", "");
    sandbox.write("../dependency/.cuda-version", "12.4");
    sandbox.write("app/Cargo.toml", "[package]\nname = 'app'\nedition = '2024'\n[dependencies]\ndependency.path = '../../dependency'");
    sandbox.write("app/src/lib.rs", "");
    sandbox.write("app/.cuda-version", "12.9");
    sandbox.run_in("app", "cargo check --offline").ok().says("release 12.9");

    sandbox.write("app/pyproject.toml", "[project]\nname = 'app'\nversion = '1'\ndependencies = ['built']\n[tool.uv]\nfind-links = ['..']\nno-index = true");
    sandbox.shell(PACK).ok();
    let sync =
        "uv sync -q --offline --python /usr/bin/python3; .venv/lib/python*/site-packages/program";
    sandbox.shell(&format!("cd app; {sync}")).ok().prints("12090 12090");
    for (series, number) in SERIES {
        sandbox
            .shell(&format!("cd app; echo {series} > .cuda-version; cuda-env {sync}"))
            .ok()
            .prints(number);
    }
}

#[test]
fn a_makefile_that_leads_to_another_toolkit_stops() {
    let Some(sandbox) = sandbox(&["/usr/bin".into()]).filter(|_| has(&["make"])) else { return };
    let other = sandbox.prefix("12.9");
    let rule = "host:\n\tgcc -DHOST_ONLY -I$(CUDA)/include main.c -L$(CUDA)/lib64 -lcudart -o host\nother:\n\ttrue\n";
    sandbox.write("Makefile", format!("CUDA = {}\n{rule}", other.display()));
    sandbox.run("cuda-env make").fails("CUDA 12.9").says("CUDA 12.4.1");
    sandbox.ok("cuda-env make other");
    sandbox.ok(&format!("cuda-env make CUDA={}", sandbox.prefix("12.4").display()));
}
