//! One match of a rule, and what it says of the toolkit.

use super::look_up::{self, Used};
use super::rules::{Rank, Rule};
use crate::diagnose::Cause;
use crate::diagnose::diagnosis::Diagnosis;
use crate::diagnose::finding::described;
use crate::model::{Version, VersionRange};
use crate::project::Architecture;

/// A block of the log, and an offset in it.
pub(super) type Position = (usize, usize);

pub(super) struct Clue {
    pub rule: &'static Rule,
    pub rank: Rank,
    pub position: Position,
    pub line: String,
    /// The pattern's named groups and, for a rule that looks something up, its `subject`.
    pub groups: Vec<(&'static str, String)>,
}

impl Clue {
    pub fn diagnosis(&self, used: Used) -> Option<Diagnosis> {
        let rule = self.rule;
        if rule.with_release && used.in_log.is_none() {
            return None;
        }
        if let Some(subject) = rule.look_up {
            return look_up::diagnose(subject, self.group("subject")?, used);
        }
        let version = |key| self.group(key)?.parse::<Version>().ok();
        let undotted =
            || version("digits").map(|it| Version::new(&[it.major() / 10, it.major() % 10]));
        let mut cuda = version("series")
            .or_else(undotted)
            .map_or(rule.cuda.clone(), |it| VersionRange::of(it.series()));
        cuda.since = version("since").or(cuda.since);
        cuda.until = version("until").or(version("driver").map(driver_release)).or(cuda.until);
        // A project that announces its minimum has not failed on it if the release used is new enough.
        if rule.cause == Some(Cause::ToolkitTooOld)
            && self.rank < Rank::Plain
            && used.in_log.is_some_and(|release| cuda.contains(release))
        {
            return None;
        }
        let is_past = |release: &Version| cuda.until.as_ref().is_some_and(|it| release > it);
        let cause = match rule.cause? {
            Cause::ToolkitTooOld if used.in_log.is_some_and(is_past) => Cause::ToolkitTooNew,
            cause => cause,
        };
        let mut components = rule.add.clone();
        if let Some(first) = components.first_mut() {
            first.version = version("addon").or(first.version.take());
        }
        let fill =
            |text: String, (key, value): &(&str, String)| text.replace(&format!("${key}"), value);
        let mut summary = self.groups.iter().fold(rule.says.clone(), fill);
        let mut gcc = rule.gcc.clone();
        gcc.since = version("gcc_since").map(|it| Version::new(&[it.major()])).or(gcc.since);
        gcc.until = version("gcc_below")
            .map(|it| Version::new(&[it.major().saturating_sub(1)]))
            .or(gcc.until);
        let gpu = self.group("gpu").and_then(|it| it.parse::<Architecture>().ok());
        if let Some(needed) = gpu.and_then(Architecture::releases) {
            summary = format!("{summary}, which needs {}", described(&needed));
            cuda = needed;
        }
        let advice = rule.advice.clone();
        Some(Diagnosis {
            cure: rule.cure,
            cuda,
            gcc,
            gpu: gpu.map(|it| Architecture::plain(it.number)),
            components,
            advice,
            ..Diagnosis::new(cause, summary)
        })
    }

    fn group(&self, key: &str) -> Option<&str> {
        self.groups.iter().find(|(known, _)| *known == key).map(|(_, value)| value.as_str())
    }
}

/// Frameworks report the newest release that a driver supports as `11040` or `11.4`.
fn driver_release(reported: Version) -> Version {
    match *reported.numbers() {
        [number] if number >= 1000 => Version::numbered(number),
        _ => reported,
    }
}
