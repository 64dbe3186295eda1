use testkit::{Ran, Sandbox};

/// What fish would be offered at the end of `line`.
fn candidates(sandbox: &Sandbox, line: &str) -> Vec<String> {
    let mut command = sandbox.command("cudaup");
    let ran = Ran::of(command.env("CUDAUP_COMPLETE", "fish").arg("--").args(line.split(' '))).ok();
    assert_eq!(ran.stderr, "");
    let names = ran.stdout.lines().filter_map(|line| line.split('\t').next());
    names.filter(|name| !name.starts_with('-')).map(str::to_owned).collect()
}

#[test]
fn versions_and_components_are_completed() {
    let sandbox = crate::with_installed(&["12.4.1", "11.8.0"]);
    let offered = |line| candidates(&sandbox, line);
    for line in ["cudaup uninstall ", "cudaup run ", "cudaup verify ", "cudaup which --toolkit "] {
        assert_eq!(offered(line), ["12.4.1", "11.8.0"], "{line}");
    }
    assert_eq!(offered("cudaup install 12.9"), ["12.9", "12.9.2", "12.9.1", "12.9.0"]);
    assert_eq!(offered("cudaup pin ")[..3], ["12.4.1", "11.8.0", "latest"]);
    assert!(offered("cudaup component add cusp").contains(&"cusparse-static".into()));
    assert!(offered("cudaup install -c cud").contains(&"cudnn".into()));
    assert_eq!(offered("cudaup component remove nvc"), ["nvcc"]);
    assert_eq!(offered("cudaup component remove cudnn"), [""; 0]);
    assert_eq!(offered("cudaup self "), ["update", "refresh", "uninstall", "help"]);
}

#[test]
fn a_damaged_home_does_not_disturb_the_command_line() {
    let sandbox = Sandbox::new();
    testkit::write(&sandbox.home.join("format"), "2");
    assert_eq!(candidates(&sandbox, "cudaup uninstall "), [""; 0]);
    for shell in ["bash", "zsh", "fish", "PowerShell", "elvish"] {
        sandbox.ok(&format!("cudaup completions {shell}")).prints("CUDAUP_COMPLETE");
    }
    sandbox.run("cudaup completions cmd").exits(2);
}
