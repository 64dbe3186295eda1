//! Finds the root cause in the log of a failed build.

mod clue;
mod history;
mod log;
mod look_up;
mod rules;
mod scan;

use std::cmp::Reverse;
use std::io::{self, Read};

use self::look_up::Used;
use self::rules::Rank;
use self::scan::Scan;
use super::diagnosis::{Diagnosis, Mark};
use super::{Cause, Finding, Workspace};
use crate::model::Version;

/// What a log shows, before anything of this machine is considered.
pub struct ParsedLog(Scan);

/// Reads a log of any size and encoding to its end.
pub fn read(input: impl Read) -> io::Result<ParsedLog> {
    let mut scan = Scan::default();
    log::each_block(input, |block| scan.read(block))?;
    scan.clues.sort_by_key(|clue| (Reverse(clue.rank), clue.position));
    Ok(ParsedLog(scan))
}

impl ParsedLog {
    /// The root cause, with its cure for `workspace`. Settings that cannot be read come before it,
    /// since no cure can run until they can.
    pub fn findings(&self, workspace: &Workspace) -> Vec<Finding> {
        workspace.bad_settings.clone().into_iter().chain(self.finding(workspace)).collect()
    }

    /// `None` if the failure is not about the toolkit.
    fn finding(&self, workspace: &Workspace) -> Option<Finding> {
        let (diagnosis, line) = self.diagnosis(workspace.release())?;
        Some(workspace.cure(&diagnosis, line, &self.0.facts))
    }

    /// For `doctor`, which makes one plan for all its findings.
    pub(super) fn unplanned(&self, workspace: &Workspace) -> Option<Finding> {
        let (diagnosis, line) = self.diagnosis(workspace.release())?;
        Some(workspace.unplanned(&diagnosis, line, &self.0.facts))
    }

    /// The file to which a configure script points for the details.
    pub fn other_log(&self) -> Option<&str> {
        self.0.facts.marks.get(&Mark::OtherLog).map(String::as_str)
    }

    /// Takes in the end of that file, unless this log has settled the cause.
    pub fn add_other_log(&mut self, text: &str) -> io::Result<()> {
        const LAST_LINES: usize = 60;
        // Earlier checks fail as a matter of course. Autoconf ends with its variables, and quotes each program.
        let checks = text.split("## Cache variables. ##").next().unwrap_or(text);
        let lines: Vec<&str> = checks.lines().filter(|line| !line.starts_with('|')).collect();
        let other = read(lines[lines.len().saturating_sub(LAST_LINES)..].join("\n").as_bytes())?;
        let is_settled =
            self.cause().is_some() && self.0.clues.first().is_some_and(|it| it.rank >= Rank::Plain);
        if other.cause().is_some() && !is_settled {
            *self = other;
        }
        Ok(())
    }

    /// The root cause, judged by the log alone.
    pub fn cause(&self) -> Option<Cause> {
        self.diagnosis(None).map(|(diagnosis, _)| diagnosis.cause)
    }

    fn diagnosis(&self, selected: Option<&Version>) -> Option<(Diagnosis, &str)> {
        let Self(scan) = self;
        let used = Used { in_log: scan.facts.release.as_ref(), selected };
        let standing =
            scan.clues.iter().filter(|clue| clue.rule.explains.is_empty() && scan.stands(clue));
        let mut found = standing.filter_map(|clue| Some((clue.diagnosis(used)?, clue)));
        let (mut root, clue) = found.next()?;
        // One cure brings everything that is missing, and a release with every name that is.
        for (other, _) in found.filter(|(_, other)| other.rank == clue.rank) {
            if other.cause == root.cause && root.cause == Cause::ToolkitTooOld {
                root.cuda.since = root.cuda.since.max(other.cuda.since);
            }
            for spec in other.components {
                if root.components.iter().all(|known| known.component != spec.component) {
                    root.components.push(spec);
                }
            }
        }
        match scan.clues.iter().find(|deeper| deeper.rule.explains.contains(&root.cause)) {
            Some(deeper) => Some((
                Diagnosis { components: root.components, ..deeper.diagnosis(used)? },
                &deeper.line,
            )),
            None => Some((root, &clue.line)),
        }
    }
}
