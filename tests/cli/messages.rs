//! The main messages, word for word. `INSTA_UPDATE=always cargo test messages` renews them.

use std::fmt::Write;

use testkit::Sandbox;

use crate::environment::classic_toolkit;
use crate::with_installed;

fn transcript(sandbox: &Sandbox, lines: &[&str]) -> String {
    let mut text = String::new();
    for line in lines {
        let ran = sandbox.run(line);
        writeln!(text, "$ {line}\n{}{}[{}]\n", ran.stdout, ran.stderr, ran.status.unwrap())
            .unwrap();
    }
    // The miniature archives hold a program, whose size depends on the build.
    let size = regex::Regex::new(r"[0-9.]+ [kM]?B").unwrap();
    let text: String = text
        .split_inclusive('\n')
        .filter(|line| !line.starts_with("Also on this machine"))
        .collect();
    size.replace_all(&text, "SIZE").replace(sandbox.root().to_str().unwrap(), "ROOT")
}

#[test]
fn from_nothing_to_a_pinned_project_and_back() {
    let sandbox = Sandbox::new();
    sandbox.publish("12.4.1");
    sandbox.publish("12.9.2");
    insta::assert_snapshot!(transcript(
        &sandbox,
        &[
            "cudaup show",
            "cudaup install 12.9",
            "cudaup install 12.9",
            "cudaup pin 12.4",
            "nvcc --version",
            "cudaup install",
            "cudaup show",
            "cudaup list",
            "cudaup verify",
            "cudaup uninstall 12.9",
        ]
    ));
}

#[test]
fn mistakes() {
    let sandbox = with_installed(&["12.4.1"]);
    classic_toolkit(&sandbox, "work/old", "11.8");
    sandbox.write("build.log", "k.cu:1:10: fatal error: cudnn.h: No such file or directory\n");
    insta::assert_snapshot!(transcript(
        &sandbox,
        &[
            "cudaup install 12.7",
            "cudaup component add cuspars",
            "cuda-env 12.4 make",
            "nvcc +11.8 k.cu",
            "nvcc k.cu -Iold/include",
            "cudaup explain build.log",
        ]
    ));
}
