use std::collections::BTreeMap;
use std::ffi::OsString;

use cudaup::context::Context;
use cudaup::env::Env;
use cudaup::environment::Entry;
use cudaup::home::Home;
use cudaup::select::Selection;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::classic_toolkit;
use crate::with_installed;

type Variables = BTreeMap<String, OsString>;

const NAMES: &[&str] = &[
    "PATH",
    "CPATH",
    "LIBRARY_PATH",
    "LD_LIBRARY_PATH",
    "PKG_CONFIG_PATH",
    "CUDA_HOME",
    "CUDACXX",
    "CUDNN_HOME",
    "CFLAGS",
    "CUDAARCHS",
    "TORCH_EXTENSIONS_DIR",
    "PIP_CACHE_DIR",
    "CUDAUP_CHOSEN",
];

#[test]
fn applying_twice_changes_nothing_and_an_earlier_toolkit_leaves_no_trace() {
    let sandbox = with_installed(&["12.4.1", "12.9.2"]);
    let other = classic_toolkit(&sandbox, "work/other", "11.8");
    sandbox.ok("cudaup link local other");
    let home = Home::at(&sandbox.home).unwrap();
    let pins = ["12.4\narch = 8.0", "12.9", "local"];
    for (index, pin) in pins.iter().enumerate() {
        sandbox.write(&format!("{index}/.cuda-version"), pin);
    }
    let enter = |mut variables: Variables, pin: usize| {
        let selection =
            Selection::pinned_at(&home, &sandbox.work.join(pin.to_string())).unwrap().unwrap();
        let toolkit = selection.toolkit(&home).unwrap().unwrap();
        let context = Context::load_known(&Env::new(variables.clone()), home.clone()).unwrap();
        let entry = Entry {
            context: &context,
            toolkit: &toolkit,
            selection: Some(&selection),
            program: None,
        };
        for (name, value) in entry.changes().unwrap().iter() {
            match value {
                Some(value) => variables.insert(name.into(), value.into()),
                None => variables.remove(name),
            };
        }
        (variables, toolkit.prefix)
    };

    let roots = [
        sandbox.prefix("12.4"),
        sandbox.prefix("12.9"),
        other,
        "/usr/local/cuda".into(),
        "/usr".into(),
    ];
    let folder =
        (select(roots.to_vec()), select(&["", "/bin", "/include", "/lib64", "/lib64/stubs"][..]))
            .prop_map(|(root, inner)| format!("{}{inner}", root.display()));
    let entry = prop_oneof![4 => folder.clone(), 1 => "[a-c/. $']{0,5}"];
    let flag = prop_oneof![folder.prop_map(|it| format!("-I{it}")), "-[ILO]?[a'\" ]{0,3}"];
    let value = prop_oneof![
        3 => prop::collection::vec(entry, 0..5).prop_map(|entries| entries.join(":")),
        1 => prop::collection::vec(flag, 0..5).prop_map(|flags| flags.join(" ")),
    ];
    let variables = prop::collection::btree_map(
        select(NAMES).prop_map(String::from),
        value.prop_map(OsString::from),
        0..12,
    );

    let config =
        Config { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(config).run(
        &(variables, 0..3usize, 0..3usize),
        |(before, first, second)| {
            let (once, prefix) = enter(before, first);
            prop_assert_eq!(&enter(once.clone(), first).0, &once);
            let (switched, new_prefix) = enter(once, second);
            for name in &NAMES[..4] {
                for entry in std::env::split_paths(&switched[*name]) {
                    prop_assert!(!entry.as_os_str().is_empty());
                    prop_assert!(
                        first == second
                            || entry != prefix.join("bin") && entry != prefix.join("include")
                    );
                    prop_assert!(
                        *name != "LD_LIBRARY_PATH" || entry != new_prefix.join("lib64/stubs")
                    );
                }
            }
            Ok(())
        },
    );
    outcome.unwrap();
}
