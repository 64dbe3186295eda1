//! What the manual says of the code. Examples that need a real compiler are in `tests/real`.

mod examples;
mod reference;

use std::collections::BTreeMap;

use regex::Regex;
use testkit::manual::{Page, examples, repository};
use testkit::{Sandbox, files_below};

use crate::text_of;

#[test]
fn every_code_block_is_taken_by_a_test() {
    let mut shown = BTreeMap::new();
    for page in Page::all() {
        for (anchor, _) in &page.blocks {
            *shown.entry(format!("{}#{anchor}", page.path)).or_default() += 1;
        }
    }

    // The compiler sees to it that each of these names is used.
    let call = Regex::new(r#"(?m)^ +let \[([\w, ]+)\] =\s+examples\("([^"]+)"\)"#).unwrap();
    let mut taken = BTreeMap::new();
    let is_source = |file: &String| fast_glob::glob_match("{cli,real}/**/*.rs", file);
    for file in files_below(&repository("tests")).into_iter().filter(is_source) {
        for found in call.captures_iter(&text_of(repository("tests").join(file))) {
            let names = found[1].split(", ").filter(|name| !name.starts_with('_'));
            taken.insert(found[2].to_owned(), names.count());
        }
    }
    for section in shown.keys().chain(taken.keys()) {
        let (blocks, tested) = (shown.get(section).unwrap_or(&0), taken.get(section).unwrap_or(&0));
        assert_eq!(blocks, tested, "{section}: see `testkit::manual::examples`");
    }
}

#[test]
fn every_command_in_the_manual_exists_with_its_options() {
    let sandbox = Sandbox::new();
    let mention = Regex::new(
        r"(?m)(?:^|[$>|(] ?|RUN |run: +)cudaup ((?:self |component )?[a-z]+)([^#|&\n]*)",
    );
    let (mention, mut helps) = (mention.unwrap(), BTreeMap::new());
    for Page { path, blocks, inline_code, .. } in Page::all() {
        let code: Vec<_> = blocks.into_iter().map(|(_, code)| code).chain(inline_code).collect();
        for found in mention.captures_iter(&code.join("\n")) {
            let help = helps
                .entry(found[1].to_owned())
                .or_insert_with(|| sandbox.ok(&format!("cudaup {} --help", &found[1])).stdout);
            for option in found[2].split_whitespace().filter(|word| word.starts_with("--")) {
                assert!(help.contains(option), "{path}: `cudaup {}` has no {option}", &found[1]);
            }
        }
    }
    assert!(helps.len() > 20);
}

#[test]
fn every_link_leads_to_a_file_and_its_heading() {
    for page in Page::all() {
        for link in page.links.iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let here = std::path::Path::new(&page.path);
            let target = if file.is_empty() { here.into() } else { here.with_file_name(file) };
            let target = target.to_str().unwrap();
            assert!(repository(target).exists(), "{}: {link}", page.path);
            let has_anchor = || Page::read(target).anchors.iter().any(|it| it == anchor);
            assert!(anchor.is_empty() || has_anchor(), "{}: {link}", page.path);
        }
    }
}

#[test]
fn a_module_uses_only_those_above_it() {
    let page = text_of(repository("docs/architecture.md"));
    let rows = page.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next());
    let source = repository("src");
    let order: Vec<&str> = rows.collect();
    for file in files_below(&source) {
        let module = file.split(['/', '.']).next().unwrap();
        if ["lib", "main"].contains(&module) {
            continue;
        }
        let index = order.iter().position(|listed| *listed == module).expect("the page lists it");
        let text = text_of(source.join(&file));
        let used = order[index + 1..].iter().find(|later| {
            [":", ";"].iter().any(|end| text.contains(&format!("crate::{later}{end}")))
        });
        assert_eq!(used, None, "{file}");
    }

    // A diagram cannot be run, but its stages have to be modules.
    let [diagram] = examples("docs/architecture.md#architecture");
    for stage in diagram.split("-> ").skip(1) {
        assert!(order.contains(&stage.split_whitespace().next().unwrap()), "{stage}");
    }
}
