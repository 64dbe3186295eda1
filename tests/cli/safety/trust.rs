//! What lies in a project is data until the user activates or names it.

use testkit::{Sandbox, files_below};

use crate::with_installed;

/// A clone with a newer wheel, and a pip.conf that names a folder.
fn with_venv() -> Sandbox {
    let sandbox = with_installed(&["12.4.1"]);
    let site = ".venv/lib/python3/site-packages";
    sandbox.write(&format!("{site}/nvidia_cublas_cu12-12.99.0.dist-info/RECORD"), "");
    sandbox.write(&format!("{site}/nvidia/x/lib/libcublas.so.12"), "");
    sandbox.write(".venv/pyvenv.cfg", "");
    sandbox
        .write(".venv/pip.conf", "[other]\ncache-dir = ~/other\n[global]\ncache-dir = ~/chosen\n");
    sandbox.write(".cuda-version", "12.4");
    sandbox.add_program(&sandbox.work.join(".venv/bin/python"));
    sandbox
}

#[test]
fn an_environment_that_only_lies_in_the_project_counts_for_nothing() {
    let sandbox = with_venv();
    for line in ["cuda-env --hook bash", "cuda-env --json", "nvcc a.cu", "cuda-env nvcc a.cu"] {
        let stdout = sandbox.ok(line).stdout;
        assert!(
            stdout.contains("lib64") && !stdout.contains(".venv") && !stdout.contains("chosen"),
            "{stdout}"
        );
    }
    assert!(files_below(&sandbox.root().join("user")).iter().all(|it| it.starts_with(".cache/")));
}

#[test]
fn one_that_is_named_or_activated_counts() {
    let mut sandbox = with_venv();
    sandbox.ok("cuda-env .venv/bin/python").prints("nvidia/x/lib").prints("user/chosen/");
    sandbox.set("VIRTUAL_ENV", sandbox.work.join(".venv"));
    sandbox.ok("cuda-env --hook bash").prints("nvidia/x/lib").prints("user/chosen/");
}

#[test]
fn an_empty_entry_of_path_does_not_make_the_projects_programs_run() {
    let mut sandbox = with_installed(&["12.4.1"]);
    sandbox.add_compiler("", "99.1.0");
    sandbox.write(".cuda-version", "12.4");
    for name in ["gcc-12", "g++-12", "nvidia-smi"] {
        sandbox.add_script(name, ": >ran");
        std::fs::rename(sandbox.tools.join(name), sandbox.work.join(name)).unwrap();
    }
    sandbox.extend_path(["".into(), ".".into()]);
    for line in ["cuda-env --hook bash", "cudaup doctor", "cudaup pin auto"] {
        sandbox.run(line);
        assert!(!sandbox.work.join("ran").exists(), "{line}");
    }
}

#[test]
fn a_tilde_that_no_shell_expanded_is_the_users_home() {
    let mut sandbox = Sandbox::new();
    sandbox.set("CUDAUP_HOME", "~/cu");
    sandbox.ok("cudaup config set mirror ~/mirror");
    let user = sandbox.root().join("user");
    assert!(
        crate::text_of(user.join("cu/settings.toml"))
            .contains(user.join("mirror").to_str().unwrap())
    );
    assert_eq!(files_below(&sandbox.work), [""; 0]);
}
