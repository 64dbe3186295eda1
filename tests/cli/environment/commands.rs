use testkit::exe;

use super::{apply, classic_toolkit, entries, value};
use crate::{text_of, with_installed};

#[test]
fn a_command_gets_its_arguments_and_gives_its_status() {
    let sandbox = with_installed(&["12.4.1", "12.9.2"]);
    sandbox.add_program(&sandbox.tools.join(exe("tool")));
    for line in ["cuda-env +12.9", "cudaup run 12.9"] {
        let report = sandbox.ok(&format!("{line} tool --json +1 --shell")).json();
        assert_eq!(report["arguments"], serde_json::json!(["--json", "+1", "--shell"]));
        assert_eq!(report["variables"]["CUDA_HOME"].as_str(), sandbox.prefix("12.9").to_str());
        assert_eq!(report["variables"]["CUDAUP_TOOLKIT"], "12.9.2");
        sandbox.run(&format!("{line} tool --exit 7")).exits(7);
        sandbox.run(&format!("{line} no-such-tool")).exits(127).says("no-such-tool");
    }
    assert!(sandbox.ok("cuda-env tool").json()["variables"]["CUDAUP_TOOLKIT"].is_null());
}

#[test]
#[cfg(unix)]
fn a_file_that_cannot_run_gives_126() {
    let sandbox = with_installed(&["12.4.1"]);
    sandbox.write("notes.txt", "");
    sandbox.run("cuda-env ./notes.txt").exits(126).says("notes.txt");
}

#[test]
fn bad_usage_gives_2_and_a_missing_toolkit_1() {
    let sandbox = with_installed(&["12.4.1"]);
    for line in ["--json --github", "--json make", "--jsno make", "+ make"] {
        assert_eq!(sandbox.run(&format!("cuda-env {line}")).exits(2).stdout, "");
    }
    for line in ["--shell rc", "--jsno", "+", "+../12"] {
        let ran = sandbox.run(&format!("cuda-env {line}")).exits(2);
        assert!(cfg!(windows) || ran.stdout == "false\n", "{ran}");
    }
    sandbox.run("cudaup hook rc").exits(2);
    sandbox.run("cudaup hook cmd").fails("powershell");
    assert_eq!(
        sandbox.run("cuda-env +11.8").fails("cudaup install 11.8").stdout,
        if cfg!(windows) { "throw 'cuda-env failed'\n" } else { "false\n" }
    );
}

#[test]
fn github_gets_variables_and_path_in_its_files() {
    let mut sandbox = with_installed(&["12.4.1"]);
    sandbox.run("cuda-env --github").fails("GITHUB_ENV is not set");
    let (variables, path) = (sandbox.write("env", "EARLIER=1\n"), sandbox.write("path", ""));
    let other = classic_toolkit(&sandbox, "other", "11.8");
    sandbox.set("GITHUB_ENV", &variables);
    sandbox.set("GITHUB_PATH", &path);
    sandbox.set("CUDA_BIN_PATH", &other);
    sandbox.set("CFLAGS", format!("-O2\nCUDAUP_END\nA=b -I{}", other.join("include").display()));
    sandbox.ok("cuda-env --github");

    let (prefix, variables) = (sandbox.prefix("12.4"), text_of(variables));
    assert_eq!(text_of(path).lines().last(), prefix.join("bin").to_str());
    assert!(variables.starts_with("EARLIER=1\n") && !variables.contains("\nPATH="), "{variables}");
    assert!(variables.contains(&format!("\nCUDA_HOME={}\n", prefix.display())));
    assert!(variables.contains("\nCUDA_BIN_PATH=\n"));
    assert!(variables.contains("\nCFLAGS<<CUDAUP_END_\n-O2\nCUDAUP_END\nA=b\nCUDAUP_END_\n"));
}

#[test]
fn the_hook_says_nothing_when_nothing_changes_and_never_installs() {
    let mut sandbox = with_installed(&["12.4.1"]);
    sandbox.publish("12.9.2");
    sandbox.ok("cudaup config set auto-install true");
    sandbox.write(".cuda-version", "12.9");
    sandbox.ok("cuda-env --hook bash").says("cudaup install");
    assert_eq!(sandbox.installed(), ["12.4.1"]);

    sandbox.write(".cuda-version", "system");
    sandbox.set("CUDAUP_HOOK_STATE", "damaged");
    assert_eq!(sandbox.ok("cuda-env --hook bash").stdout, "unset CUDAUP_HOOK_STATE\n");
    sandbox.variables.remove("CUDAUP_HOOK_STATE");
    assert_eq!(sandbox.ok("cuda-env --hook bash").stdout, "");
}

#[test]
fn a_linked_toolkit_is_used_where_it_lies() {
    let mut sandbox = with_installed(&["12.4.1"]);
    let root = classic_toolkit(&sandbox, "work/cuda", "11.8");
    let files = testkit::files_below(&root);
    sandbox.run("cudaup link 11.8 cuda").fails("cannot name");
    sandbox.run("cudaup link local cuda/bin").fails("is not a CUDA toolkit");
    sandbox.ok("cudaup link local cuda").says("CUDA 11.8");
    apply(&mut sandbox, "cuda-env +local");
    assert_eq!(value(&sandbox, "CUDA_PATH"), Some(&*root));
    assert_eq!(entries(&sandbox, "PATH")[0], root.join("bin"));

    apply(&mut sandbox, "cuda-env +system");
    assert_eq!(value(&sandbox, "CUDA_PATH"), None);
    assert!(!entries(&sandbox, "PATH").contains(&root.join("bin")));
    sandbox.ok("cudaup uninstall local");
    assert_eq!(testkit::files_below(&root), files);
}
