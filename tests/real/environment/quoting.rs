//! Whatever a value holds, the real shells give it back unchanged.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use cudaup::shell::Shell;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use testkit::Sandbox;

use super::shell_command;

#[test]
fn every_value_stays_text() {
    let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(4), ..Config::default() });
    let pieces =
        ["$(echo x)", "`echo x`", "${HOME}", "$env:HOME", "''", "\\'", "\\\\", "\r\n", "~", "!!"];
    let piece = prop_oneof![
        proptest::sample::select(pieces.to_vec()).prop_map(String::from),
        "[ -~]{1,3}",
        "['\"\\\\‘’‚‛“”\n\t]",
        "[^\\x00\\p{Co}\\p{Cn}]",
    ];
    let text = prop::collection::vec(piece, 1..8).prop_map(|pieces| pieces.concat().into_bytes());
    let bytes = prop::collection::vec(1..=u8::MAX, 1..8);
    let texts = prop::collection::vec(text, 500).new_tree(&mut runner).unwrap().current();
    let raw = prop::collection::vec(bytes, 100).new_tree(&mut runner).unwrap().current();

    let mut sandbox = Sandbox::new();
    sandbox.extend_path(["/usr/bin".into()]);
    for program in ["dash", "bash", "zsh", "fish", "pwsh", "tcsh"] {
        let shell: Shell = program.parse().unwrap();
        let Some(mut command) = shell_command(&sandbox, program) else { continue };
        // These take only Unicode, and tcsh no line break.
        let values =
            texts.iter().chain(raw.iter().filter(|_| !["pwsh", "tcsh"].contains(&program)));
        let values = values.filter(|value| program != "tcsh" || !value.contains(&b'\n'));
        let variables: Vec<(String, OsString)> = values
            .enumerate()
            .map(|(index, value)| (format!("V{index}"), OsString::from_vec(value.clone())))
            .collect();
        let set = variables.iter().map(|(name, value)| (name.as_str(), Some(value.as_os_str())));
        let mut script = shell.script(set.chain([("GONE", None), ("NEVER_SET", None)])).unwrap();
        if program == "tcsh" {
            sandbox.write("code", script);
            script = b"eval \"`cat code`\"\n".into();
        }
        script.extend(b"dd if=/proc/self/environ of=variables\n");
        let status =
            command.arg(sandbox.write("script.ps1", script)).env("GONE", "1").output().unwrap();
        assert!(status.status.success(), "{program}: {status:?}");

        let dump = std::fs::read(sandbox.work.join("variables")).unwrap();
        let found: Vec<&[u8]> = dump.split(|&byte| byte == 0).collect();
        assert!(!found.iter().any(|entry| entry.starts_with(b"GONE=")), "{program}");
        for (name, value) in variables {
            let entry = [name.as_bytes(), b"=", value.as_encoded_bytes()].concat();
            assert!(found.contains(&&*entry), "{program} changed {}", entry.escape_ascii());
        }
    }
}
