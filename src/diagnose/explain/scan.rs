//! Collects the clues in a log, block by block.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use memchr::{memchr2, memrchr2};
use regex::bytes::{Captures, Regex};

use super::clue::{Clue, Position};
use super::look_up::{self, Used};
use super::rules::{Pattern, Rank, Subject, Unrelated};
use crate::diagnose::diagnosis::LogFacts;
use crate::model::Version;

/// Bounds the memory that a log of ever new messages can take.
const MOST_CLUES: usize = 500;
const MOST_NAMES: usize = 20_000;

#[derive(Default)]
pub(super) struct Scan {
    pub clues: Vec<Clue>,
    pub facts: LogFacts,
    last_success: Option<Position>,
    last_clear_failure: Option<Position>,
    last_failure: Option<Position>,
    is_cuda_forgotten: bool,
    /// What each pattern has already been seen with, and at which rank.
    seen: HashSet<(usize, String, Rank)>,
    blocks: usize,
}

impl Scan {
    /// Whether the build did not go on past the clue, to fail for another reason.
    pub fn stands(&self, clue: &Clue) -> bool {
        let failure = match clue.rank {
            Rank::Warning => self.last_failure,
            Rank::Vague | Rank::Probe => self.last_clear_failure,
            Rank::Plain | Rank::Decisive => None,
        };
        let is_misleading = self.is_cuda_forgotten && clue.rule.look_up == Some(Subject::Name);
        let is_outlived = clue.rank < Rank::Decisive && self.last_success > Some(clue.position);
        !is_misleading && !is_outlived && failure.is_none_or(|failure| failure <= clue.position)
    }

    pub fn read(&mut self, block: &[u8]) {
        self.blocks += 1;
        let mut first_release: Option<(usize, Version)> = None;
        for (number, pattern) in Pattern::matching(block) {
            if let Some(mark) = pattern.rule.mark {
                let found = pattern
                    .regex()
                    .captures(block)
                    .filter(|_| !self.facts.marks.contains_key(&mark));
                self.facts.marks.extend(found.map(|it| {
                    (mark, it.name("name").map(|it| text_of(it.as_bytes())).unwrap_or_default())
                }));
                continue;
            }
            match (pattern.rule.unrelated, pattern.rule.look_up) {
                (Some(kind), _) => self.note_failures(kind, pattern.regex(), block),
                (_, Some(Subject::Release)) if self.facts.release.is_some() => {}
                (_, Some(Subject::Release)) => {
                    let found = pattern.regex().captures(block).and_then(|captures| {
                        let name = captures.name("name")?;
                        Some((name.start(), with_minor(text_of(name.as_bytes()).parse().ok()?)))
                    });
                    first_release = first_release.into_iter().chain(found).min();
                }
                _ => self.note_clues(number, pattern, block),
            }
        }
        self.facts.release =
            self.facts.release.take().or(first_release.map(|(_, release)| release));
    }

    fn note_failures(&mut self, kind: Unrelated, regex: &Regex, block: &[u8]) {
        static ABOUT_CUDA: LazyLock<Regex> = LazyLock::new(|| {
            // The second half is how scripts stumble over a GPU or toolkit that is not there.
            let words = "cuda|cudnn|cublas|nvcc|nvidia|nvml|nccl|gpu|dnn|libcu|libnv|NoneType|NameError|index out of|CalledProcess|building extension|compiling objects";
            // In the name of a folder they say nothing about the failure.
            Regex::new(&format!(r"(?i-u)(?:{words})[^/\\\s]*(?:\s|$)"))
                .expect("the pattern is valid")
        });
        let mut failures = regex.find_iter(block).filter(|found| {
            kind != Unrelated::UnlessCuda || !ABOUT_CUDA.is_match(found.as_bytes())
        });
        let Some(last) = failures.by_ref().last() else { return };
        let position = Some((self.blocks, line_around(block, last.range()).start));
        if kind == Unrelated::Success {
            self.last_success = position;
            return;
        }
        self.last_failure = self.last_failure.max(position);
        if kind != Unrelated::UnlessCuda {
            self.last_clear_failure = self.last_clear_failure.max(position);
        }
        self.is_cuda_forgotten |= kind == Unrelated::Forgotten;
    }

    fn note_clues(&mut self, number: usize, pattern: &'static Pattern, block: &[u8]) {
        let rule = pattern.rule;
        if rule.look_up.is_none() && self.seen.contains(&(number, String::new(), rule.rank)) {
            return;
        }
        for captures in telling_matches(pattern.regex(), block) {
            let name = rule.look_up.map(|_| scoped_name(&captures)).unwrap_or_default();
            if self.seen.contains(&(number, name.clone(), rule.rank)) {
                continue;
            }
            let found = captures.get_match().range();
            let is_warning = rule.rank < Rank::Decisive && is_in_warning(block, found.start);
            let rank = if is_warning { rule.rank.min(Rank::Warning) } else { rule.rank };
            let is_known = |subject| look_up::diagnose(subject, &name, Used::default()).is_some();
            let is_clue = rule.look_up.is_none_or(is_known);
            if self.seen.len() >= MOST_NAMES {
                self.seen.clear();
            }
            // A name that is not the toolkit's need never be looked up again, in a warning or not.
            let seen_at = if is_clue { rank } else { rule.rank };
            if self.seen.insert((number, name.clone(), seen_at))
                && is_clue
                && self.clues.len() < MOST_CLUES
            {
                let group = |key| Some((key, text_of(captures.name(key)?.as_bytes())));
                let mut groups: Vec<_> =
                    pattern.regex().capture_names().flatten().filter_map(group).collect();
                groups.extend(rule.look_up.map(|_| ("subject", name)));
                let position = (self.blocks, line_around(block, found.clone()).start);
                self.clues.push(Clue {
                    rule,
                    rank,
                    position,
                    line: evidence(block, found),
                    groups,
                });
            }
        }
    }
}

/// A path that names only the major release is taken for the first of its series.
fn with_minor(release: Version) -> Version {
    match *release.numbers() {
        [major] => Version::new(&[major, 0]),
        _ => release,
    }
}

/// Taking a match apart is slow, so of a flood only the first different ones and the last are read.
fn telling_matches<'a>(regex: &Regex, block: &'a [u8]) -> Vec<Captures<'a>> {
    const FIRST: usize = 100;
    const LAST: usize = 10;
    let all: Vec<_> = regex.find_iter(block).collect();
    let (early, late) = all.split_at(all.len().saturating_sub(LAST));
    let mut texts = HashSet::new();
    let different = early.iter().filter(|found| texts.insert(found.as_bytes())).take(FIRST);
    different.chain(late).filter_map(|found| regex.captures_at(block, found.start())).collect()
}

fn scoped_name(captures: &Captures) -> String {
    let part = |key| captures.name(key).map(|found| text_of(found.as_bytes()));
    let name = ["scope", "name"].into_iter().filter_map(part).collect::<Vec<_>>().join("::");
    name.chars().take(200).collect()
}

/// Whether the message at `offset` is a warning or a status line, going by what leads up to it.
pub(super) fn is_in_warning(block: &[u8], offset: usize) -> bool {
    static MARK: LazyLock<Regex> = LazyLock::new(|| {
        let mild = r"(?i:\bwarn(?:ing)?\b|\bnote:|\binfo\b)|\wWarning\b|(?:^|\s)[WI](?:\d{4})?[ :]|(?m:^\s*-- )";
        Regex::new(&format!(r"(?-u)(?<mild>{mild})|(?i:error|fatal|exception)"))
            .expect("the pattern is valid")
    });
    static HEADING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)(?<mild>CMake Warning|Warning: *\r?\n\z)|CMake Error|Call Stack|(?m:^\s*-- )|\n\S")
            .expect("the pattern is valid")
    });
    let last_mark =
        |regex: &Regex, text| Some(regex.captures_iter(text).last()?.name("mild").is_some());
    let start = line_around(block, offset..offset).start;
    // A message may begin with its own mark, as `error:` or `warning:`.
    let line = &block[start..block.len().min(offset + "warning:".len())];
    let first_mark = MARK.captures(line).map(|captures| captures.name("mild").is_some());
    first_mark
        .or_else(|| last_mark(&HEADING, &block[start.saturating_sub(600)..start]))
        .unwrap_or(false)
}

pub(super) fn line_around(block: &[u8], found: Range<usize>) -> Range<usize> {
    let text = &block[found.clone()];
    let start = found.end - text.trim_ascii_start().len();
    let end = start.max(found.start + text.trim_ascii_end().len());
    memrchr2(b'\n', b'\r', &block[..start]).map_or(0, |index| index + 1)
        ..memchr2(b'\n', b'\r', &block[end..]).map_or(block.len(), |index| end + index)
}

/// The lines of a match as one, with little of what lies far from it.
pub(super) fn evidence(block: &[u8], found: Range<usize>) -> String {
    const CONTEXT: usize = 240;
    let line = line_around(block, found.clone());
    let start = line.start.max(found.start.saturating_sub(CONTEXT));
    let end = line.end.min(found.end + CONTEXT).min(start + 4 * CONTEXT);
    let text = text_of(&block[start..end]);
    text.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
}

pub(super) fn text_of(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
