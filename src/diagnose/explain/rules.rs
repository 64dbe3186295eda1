//! The reader of `manifests/symptoms.toml`, which explains the fields.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder, RegexSet, RegexSetBuilder};
use serde::Deserialize;

use crate::diagnose::Cause;
use crate::diagnose::diagnosis::{CureKind, Mark};
use crate::model::{ComponentSpec, VersionRange};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Rule {
    pub cause: Option<Cause>,
    pub look_up: Option<Subject>,
    pub unrelated: Option<Unrelated>,
    pub mark: Option<Mark>,
    pub gcc: VersionRange,
    pub rank: Rank,
    pub explains: Vec<Cause>,
    pub with_release: bool,
    pub says: String,
    pub cure: CureKind,
    pub cuda: VersionRange,
    pub add: Vec<ComponentSpec>,
    pub advice: Option<String>,
    patterns: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Subject {
    Release,
    Header,
    Library,
    LoadedLibrary,
    Program,
    Name,
    Architecture,
    Option,
    Dialect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Unrelated {
    Clear,
    UnlessCuda,
    Forgotten,
    Success,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Rank {
    Vague,
    Warning,
    Probe,
    #[default]
    Plain,
    Decisive,
}

/// Patterns are searched for in sets, one pass each. On varied text the automaton of a much larger
/// set outgrows its cache, and the search falls back to a method that is hundreds of times slower.
const SET_SIZE: usize = 32;

pub(super) struct Pattern {
    pub rule: &'static Rule,
    source: &'static str,
    regex: OnceLock<Regex>,
}

impl Pattern {
    /// The patterns that may match in `text`, with their numbers.
    pub fn matching(text: &[u8]) -> impl Iterator<Item = (usize, &'static Self)> {
        static SETS: LazyLock<Vec<RegexSet>> = LazyLock::new(|| {
            let set = |patterns: &[Pattern]| {
                let sources = patterns.iter().map(|it| expanded(longest_stretch(it.source)));
                let set =
                    RegexSetBuilder::new(sources).unicode(false).dfa_size_limit(16 << 20).build();
                set.expect("the built-in patterns are valid")
            };
            PATTERNS.chunks(SET_SIZE).map(set).collect()
        });
        let numbers = SETS.iter().enumerate().flat_map(|(set_number, set)| {
            set.matches(text).into_iter().map(move |index| set_number * SET_SIZE + index)
        });
        numbers.map(|number| (number, &PATTERNS[number]))
    }

    pub fn regex(&self) -> &Regex {
        self.regex.get_or_init(|| {
            RegexBuilder::new(&expanded(self.source))
                .unicode(false)
                .build()
                .expect("the built-in patterns are valid")
        })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    fragments: BTreeMap<String, String>,
    rule: Vec<Rule>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../manifests/symptoms.toml"))
        .expect("the built-in table is valid")
});

static PATTERNS: LazyLock<Vec<Pattern>> = LazyLock::new(|| {
    let of_rule = |rule: &'static Rule| {
        let sources = rule.patterns.iter().map(String::as_str);
        sources.map(move |source| Pattern { rule, source, regex: OnceLock::new() })
    };
    TABLE.rule.iter().flat_map(of_rule).collect()
});

/// The longest part between a pattern's gaps, without which it cannot match. In a set, the
/// gaps of all patterns would multiply into more states than fit in memory.
fn longest_stretch(pattern: &str) -> &str {
    let (mut stretches, mut start, mut depth) = (Vec::new(), 0, 0);
    let (mut is_escaped, mut is_in_class) = (false, false);
    for (index, character) in pattern.char_indices() {
        match character {
            _ if std::mem::take(&mut is_escaped) => {}
            '\\' => is_escaped = true,
            '[' | ']' => is_in_class = character == '[',
            _ if is_in_class => {}
            '(' => depth += 1,
            ')' => depth -= 1,
            _ if depth > 0 || index < start => {}
            '|' => return pattern,
            _ => {
                let rest = &pattern[index..];
                if let Some(gap) =
                    ["%near%", ".*?", ".*"].iter().find(|gap| rest.starts_with(**gap))
                {
                    stretches.push(&pattern[start..index]);
                    start = index + gap.len();
                }
            }
        }
    }
    stretches.into_iter().chain([&pattern[start..]]).max_by_key(|it| it.len()).unwrap_or(pattern)
}

fn expanded(pattern: &str) -> String {
    const QUOTE: &str = r#"(?:\\?['"`]|\xe2\x80[\x98-\x9e]|\xc2[\xab\xbb])"#;
    let pieces = pattern.split('%').enumerate();
    let whole: String = pieces
        .map(|(index, piece)| if index % 2 == 0 { piece } else { &TABLE.fragments[piece] })
        .collect();
    format!("(?i){}", whole.replace('`', QUOTE).replace(' ', r"(?:\s+)"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_gaps_outside_groups_divide_a_pattern() {
        for (pattern, stretch) in [
            ("ab.*?cde%near%f", "cde"),
            ("a(?:b.*c)d.*e", "a(?:b.*c)d"),
            (r"a\.*b[(].*c", r"a\.*b[(]"),
            ("a.*b|c", "a.*b|c"),
        ] {
            assert_eq!(longest_stretch(pattern), stretch);
        }
    }

    #[test]
    fn each_rule_is_of_one_kind_and_has_the_groups_that_it_needs() {
        for pattern in PATTERNS.iter() {
            let (rule, source) = (pattern.rule, pattern.regex().as_str());
            let kinds = [
                rule.cause.is_some(),
                rule.look_up.is_some(),
                rule.unrelated.is_some(),
                rule.mark.is_some(),
            ];
            assert_eq!(kinds.iter().filter(|&&is| is).count(), 1, "{source}");
            assert_eq!(rule.cause.is_some(), !rule.says.is_empty(), "{source}");
            for group in ["name", "since", "series"] {
                let is_needed =
                    rule.says.contains(&format!("${group}")) || (group == "name" && kinds[1]);
                assert!(!is_needed || source.contains(&format!("(?<{group}>")), "{source}");
            }
        }
    }
}
