//! The manual's examples that need a real compiler or build system. Those that install cudaup
//! itself are in `shipping`.

use testkit::Sandbox;
use testkit::manual::{examples, session};

use crate::stand_ins::{docker, github};
use crate::support::{self, all_of, has};

const PIN: &str = "12.4; profile = minimal; arch = 8.0";

#[test]
fn the_readmes_first_builds() {
    let [python, cpp] = examples("README.md#a-first-build");
    // `environment::binding` runs the guide's.
    let [of_guide] = examples("docs/python.md#python");
    assert!(python.lines().map(|it| it.split('#').next().unwrap().trim()).eq(of_guide.lines()));

    let Some(sandbox) = cmake_project() else { return };
    sandbox.ok("rm .cuda-version");
    sandbox.shell(&cpp.replace("init 12.4", "init 12.4 --arch 8.0 --profile minimal")).ok();
    sandbox.ok("env build/app").prints(&all_of("12.4"));
}

#[test]
fn explain_prints_what_the_page_shows() {
    let [block] = examples("docs/diagnosis.md#when-a-build-fails");
    let Some(sandbox) = cmake_project() else { return };
    sandbox.ok("cudaup install");
    sandbox.write("Makefile", "all:\n\tnvcc -c pool.cu\n");
    sandbox.write("pool.cu", "\n\n#include <cusparse.h>\n");
    for (line, shown) in session(&block) {
        assert_eq!(sandbox.shell(line).exits(2).stdout, shown);
    }
}

#[test]
fn the_steps_for_github_actions_build_with_cmake() {
    let [steps] = examples("docs/ci.md#without-the-action");
    let Some(mut sandbox) = cmake_project() else { return };
    github::run_job(&mut sandbox, &steps, &[]);
    sandbox.ok("env build/app").prints(&all_of("12.4"));
}

#[test]
fn the_dockerfile_builds_with_cmake() {
    let [dockerfile] = examples("docs/ci.md#dockerfiles");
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
