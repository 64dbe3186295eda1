//! Sets of labelled logs. Each has an `expected.tsv`: file, cause, cure, reason.

use std::path::{Path, PathBuf};

use cudaup::catalog::Catalog;
use cudaup::diagnose::explain;
use cudaup::model::compatibility::Series;
use cudaup::model::{Component, Version};
use rayon::prelude::*;
use serde_json::Value;
use testkit::{Ran, Sandbox};

use super::fix_of;
use crate::text_of;

/// That of the machine on which the cures are worked out.
const GCC: &str = "13.2.0";

struct Case {
    log: PathBuf,
    cause: String,
    cure: String,
}

fn cases(set: &str) -> Vec<Case> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/diagnose/logs").join(set);
    let case = |row: &str| {
        let cells: Vec<&str> = row.split('\t').collect();
        Case { log: folder.join(cells[0]), cause: cells[1].into(), cure: cells[2].into() }
    };
    text_of(folder.join("expected.tsv")).lines().skip(1).map(case).collect()
}

#[test]
fn logs_get_their_cause_and_cure() {
    let (sandbox, cases): (_, Vec<_>) =
        (Sandbox::new(), ["cures", "more"].into_iter().flat_map(cases).collect());
    assert_eq!(cases.len(), 61);
    sandbox.add_compiler("", GCC);
    let miss = |case: &Case| {
        let mut explain = sandbox.command("cudaup");
        let output = Ran::of(explain.args(["explain", "--json"]).arg(&case.log)).ok().json();
        let finding = &output["findings"][0];
        // The expected cures name Linux's variables and gcc.
        let is_cured = || {
            case.cure
                .split('|')
                .any(|cure| cure.split(' ').all(|condition| meets(finding, condition)))
        };
        let is_right = finding["cause"].as_str().unwrap_or("none") == case.cause
            && (case.cause == "none" || cfg!(windows) || is_cured());
        (!is_right)
            .then(|| format!("{}: {} {}, not {finding}", case.log.display(), case.cause, case.cure))
    };
    let misses: Vec<String> = cases.par_iter().filter_map(miss).collect();
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn the_kept_logs_get_their_cause() {
    let cases: Vec<Case> = ["a", "b", "c"].into_iter().flat_map(cases).collect();
    assert_eq!(cases.len(), 140);
    let miss = |case: &Case| {
        let cause = explain::read(std::fs::File::open(&case.log).unwrap()).unwrap().cause();
        let cause = cause.map_or("none".into(), |cause| cause.to_string());
        (cause != case.cause)
            .then(|| format!("{}: {}, not {cause}", case.log.display(), case.cause))
    };
    let misses: Vec<String> = cases.iter().filter_map(miss).collect();
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn each_wording_gets_its_cause() {
    let miss = |row: &str| {
        let (expected, log) = row.split_once('\t').unwrap();
        let log = log.replace('\t', "\n") + "\n";
        let cause = explain::read(log.as_bytes()).unwrap().cause();
        let cause = cause.map_or("none".into(), |cause| cause.to_string());
        (cause != expected).then(|| format!("{cause}, for {row}"))
    };
    let misses: Vec<String> = include_str!("logs/wordings.tsv").lines().filter_map(miss).collect();
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

/// Whether a finding has one condition of an expected cure.
fn meets(finding: &Value, condition: &str) -> bool {
    let fix = fix_of(finding);
    let version_after =
        |start: &str| fix.split(start).nth(1)?.split([' ', ';']).next()?.parse::<Version>().ok();
    let release = version_after("cudaup pin ").map(|series| {
        Catalog::built_in().releases().unwrap().into_iter().rfind(|it| series.covers(it)).unwrap()
    });
    if let Some(at) = condition.find(['<', '>', '=']) {
        let (subject, test) = condition.split_at(at);
        let found = match subject {
            "cuda" => release,
            "gcc" if !fix.contains("-c gcc") => GCC.parse().ok(),
            "gcc" if !fix.contains("-c gcc@") => {
                release.map(|it| Series::of(&it).newest_working_gcc())
            }
            _ => version_after(&format!("{subject}@")),
        };
        let bound: Version = test.trim_start_matches(['<', '>', '=']).parse().unwrap();
        return found.is_some_and(|found| {
            (test.contains('=') && bound.covers(&found))
                || (test.starts_with('<') && found < bound)
                || (test.starts_with('>') && found >= bound)
        });
    }
    let says = |key: &str, text: &str| {
        finding[key].as_str().is_some_and(|it| it.to_lowercase().contains(text))
    };
    match condition.split_once(':').unwrap_or((condition, "")) {
        ("env", name) => fix.contains(name),
        ("include", folder) => fix.contains(&format!("include/{folder}")),
        ("patch", file) => release.is_some() && says("summary", file),
        ("driver", "newer") => says("advice", "newer driver"),
        (outside @ ("driver" | "reboot" | "framework" | "msvc"), _) => says("advice", outside),
        ("no-build-isolation", _) => says("advice", "cudaup pip install"),
        ("arch", _) => fix.contains("--arch"),
        // Every toolkit has the last two.
        ("toolkit" | "stubs" | "visual_studio_integration", _) => release.is_some(),
        (name, _) => Component::spelled(name).is_ok_and(|it| fix.contains(&format!("-c {it}"))),
    }
}
