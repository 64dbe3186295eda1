//! The manual's examples that need a real compiler or build system. Those that install cudaup
//! itself are in `shipping`.

use testkit::Sandbox;
use testkit::manual::{examples, session};

use crate::stand_ins::{docker, github};
use crate::support::{self, all_of, has};

const PIN: &str = "12.4; profile = minimal; arch = 8.0";

#[test]
fn the_readmes_session() {
    let [block] = examples("README.md#a-first-project");
    let Some(sandbox) = support::sandbox(&["12.4; profile = build"]) else { return };
    sandbox.write("Makefile", "all:\n\tgcc -c headers.c\n");
    sandbox.write("headers.c", "#include <cusparse.h>\n");
    let steps = session(&block);
    let ((explain, _), working) = steps.split_last().unwrap();
    for (line, _) in working {
        sandbox.shell(line).ok();
    }
    sandbox.ok("env ./kernel").prints(&all_of("12.4"));
    sandbox.write("headers.c", "#include <cudnn.h>\n");
    sandbox.shell(explain).ok().prints("cudaup component add cudnn");
}

#[test]
fn explain_prints_what_the_page_shows() {
    let [block] = examples("docs/diagnosis.md#explain");
    let Some(sandbox) = cmake_project() else { return };
    sandbox.ok("cudaup install");
    sandbox.write("Makefile", "all:\n\tnvcc -c pool.cu\n");
    sandbox.write("pool.cu", "\n\n#include <cusparse.h>\n");
    for (line, shown) in session(&block) {
        assert_eq!(sandbox.shell(line).ok().stdout, shown);
    }
}

#[test]
fn the_steps_for_github_actions_build_with_cmake() {
    let [steps] = examples("docs/environment.md#github-actions");
    let Some(mut sandbox) = cmake_project() else { return };
    github::run_job(&mut sandbox, &steps, &[]);
    sandbox.ok("env build/app").prints(&all_of("12.4"));
}

#[test]
fn the_dockerfile_builds_with_cmake() {
    let [dockerfile] = examples("docs/environment.md#dockerfiles");
    let Some(mut sandbox) = cmake_project() else { return };
    docker::build_and_run(&mut sandbox, &dockerfile).prints(&all_of("12.4"));
}

#[test]
fn direnv_follows_the_pin() {
    let [envrc] = examples("docs/environment.md#direnv");
    if !has(&["direnv"]) {
        return;
    }
    let mut sandbox = Sandbox::new();
    sandbox.extend_path(["/usr/bin".into()]);
    for release in ["12.9.2", "12.4.1"] {
        sandbox.publish(release);
        sandbox.ok(&format!("cudaup default {release}"));
    }
    sandbox.write(".envrc", envrc);
    let prompt = r#"eval "$(direnv export bash)"; echo "$CUDA_HOME""#;
    let script = format!("direnv allow; {prompt}; cudaup pin 12.9; {prompt}");
    let seen = testkit::Ran::of(sandbox.command("bash").args(["-ec", &script])).ok().stdout;
    let prefixes = ["12.4", "12.9"].map(|series| sandbox.prefix(series).display().to_string());
    assert_eq!(seen.lines().collect::<Vec<_>>(), prefixes);
}

/// Pinned, with nothing installed. It builds `app` from `kernel.cu`.
fn cmake_project() -> Option<Sandbox> {
    let sandbox = support::sandbox(&[PIN]).filter(|_| has(&["cmake", "make"]))?;
    sandbox.write(".cuda-version", PIN.replace("; ", "\n"));
    sandbox.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)\nproject(app CUDA)\nadd_executable(app kernel.cu)\n",
    );
    Some(sandbox)
}
