//! Data goes to stdout; everything else goes to stderr.

use std::fmt::Display;
use std::io::{ErrorKind, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::Result;

use crate::model::hint;
use crate::model::text::sanitized;

/// Prints a line of data.
pub fn data(line: impl Display) -> Result<()> {
    bytes(format!("{line}\n").as_bytes())
}

/// If the reader has stopped listening, the command still does its work and gives its status.
pub fn bytes(bytes: &[u8]) -> Result<()> {
    match std::io::stdout().write_all(bytes) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => Ok(outcome?),
    }
}

pub fn json(value: &impl serde::Serialize) -> Result<()> {
    data(serde_json::to_string_pretty(value)?)
}

/// Prints rows with their columns aligned.
pub fn table<const N: usize>(rows: &[[String; N]]) -> Result<()> {
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
    });
    for row in rows {
        let cells: Vec<String> = row
            .iter()
            .zip(widths)
            .filter(|&(_, width)| width > 0)
            .map(|(cell, width)| format!("{cell:width$}"))
            .collect();
        data(sanitized(cells.join("  ").trim_end()))?;
    }
    Ok(())
}

/// Prints a line for people. There is nobody to tell if that fails.
pub fn say(text: impl Display) {
    let lines: String = text.to_string().split('\n').map(|line| sanitized(line) + "\n").collect();
    let _ = std::io::stderr().write_all(lines.as_bytes());
}

pub fn note(line: impl Display) {
    say(format_args!("note: {line}"));
}

/// Prints the error, if there is one, and gives the exit status.
pub fn exit_with(outcome: Result<ExitCode>) -> ExitCode {
    outcome.unwrap_or_else(|error| {
        say(hint::render(&error));
        ExitCode::FAILURE
    })
}

/// `None` if there is nobody to ask, or they give no answer.
pub fn ask(question: &str) -> Result<Option<String>> {
    let mut answer = String::new();
    if std::io::stdin().is_terminal() {
        write!(std::io::stderr(), "{question} ")?;
        std::io::stdin().read_line(&mut answer)?;
    }
    Ok(Some(answer.trim().to_owned()).filter(|it| !it.is_empty()))
}

pub fn agrees(question: &str) -> Result<bool> {
    Ok(ask(&format!("{question} [y/N]"))?
        .is_some_and(|it| ["y", "yes"].contains(&&*it.to_lowercase())))
}

/// `3 files, 92.22 MB`, from the size of each that is known.
pub fn files_and_size(sizes: &[Option<u64>]) -> String {
    let (files, total) =
        (counted(sizes.len(), "file"), indicatif::DecimalBytes(sizes.iter().flatten().sum()));
    match sizes.iter().filter(|size| size.is_none()).count() {
        0 => format!("{files}, {total}"),
        all if all == sizes.len() => format!("{files} of unknown size"),
        some => format!("{files}, {total} and {some} of unknown size"),
    }
}

/// `1 file`, `2 files`
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
