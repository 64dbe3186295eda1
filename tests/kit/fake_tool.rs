//! Stands in for nvcc, g++ and any command, and reports how it was called.

#![allow(clippy::print_stdout, reason = "printing is its job")]

use std::env;

fn main() {
    let program = env::current_exe().unwrap();
    let arguments: Vec<String> = env::args().skip(1).collect();
    let read = |path: std::path::PathBuf| std::fs::read_to_string(path).unwrap_or_default();
    // As `cl.exe`, it has the clang that `cl.clang` names preprocess for nvcc.
    let clang = read(program.with_extension("clang"));
    if !clang.is_empty() {
        preprocess(&clang, &arguments);
    }
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        // A compiler's version lies beside it, in `g++.version`.
        [.., "-dumpversion" | "-dumpfullversion"] => {
            println!("{}", read(program.with_extension("version")).trim());
        }
        [.., "--version"] => {
            print!("{}", read(program.parent().unwrap().with_file_name("version.txt")));
        }
        [.., "--exit", status] => std::process::exit(status.parse().unwrap()),
        _ => {
            let variables: std::collections::BTreeMap<String, String> = env::vars().collect();
            let called_as = env::args().next();
            println!(
                "{}",
                serde_json::json!({ "program": program, "called-as": called_as, "arguments": arguments, "variables": variables })
            );
        }
    }
}

/// nvcc passes a response file. Its forced header is left out, since that needs Microsoft's standard library.
fn preprocess(zig: &str, arguments: &[String]) -> ! {
    let mut clang = std::process::Command::new(zig);
    clang.args(["clang", "--target=x86_64-pc-windows-msvc", "--rsp-quoting=windows", "-xc++"]);
    for file in arguments.iter().filter_map(|it| it.strip_prefix('@')) {
        let for_msvc = ["-nologo", "-TP", "-EHsc", "-FI \"cuda_runtime.h\""];
        let text = for_msvc
            .iter()
            .fold(std::fs::read_to_string(file).unwrap(), |text, it| text.replace(it, ""));
        std::fs::write(file, text).unwrap();
    }
    std::process::exit(
        clang
            .args(arguments.iter().filter(|it| *it != "-nologo"))
            .status()
            .unwrap()
            .code()
            .unwrap(),
    )
}
