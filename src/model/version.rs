//! Dotted version numbers of any length: `12`, `8.0.61`, `9.10.2.21`.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};

use super::text::excerpt;

/// A version, or the start of one. `12.4` sorts before `12.4.0`, and covers it.
#[derive(Clone, Debug)]
pub struct Version {
    numbers: Vec<u32>,
    /// Drivers are written with leading zeros: `575.57.08`.
    text: Box<str>,
}

impl Version {
    pub fn new(numbers: &[u32]) -> Self {
        assert!(!numbers.is_empty(), "a version has at least one number");
        let text = numbers.iter().map(u32::to_string).collect::<Vec<_>>().join(".");
        Self { numbers: numbers.to_vec(), text: text.into() }
    }

    /// `12.4` for 12040, which is how headers and drivers give a release.
    pub fn numbered(number: u32) -> Self {
        Self::new(&[number / 1000, number % 1000 / 10])
    }

    pub fn numbers(&self) -> &[u32] {
        &self.numbers
    }

    pub fn major(&self) -> u32 {
        self.numbers[0]
    }

    pub fn minor(&self) -> u32 {
        self.numbers.get(1).copied().unwrap_or(0)
    }

    /// `12.4` for `12.4.1`.
    #[must_use]
    pub fn series(&self) -> Self {
        Self::new(&[self.major(), self.minor()])
    }

    /// Whether this names one CUDA release rather than a series.
    pub fn is_exact(&self) -> bool {
        self.numbers.len() >= 3
    }

    /// Whether `other` starts with this version.
    pub fn covers(&self, other: &Self) -> bool {
        other.numbers.starts_with(&self.numbers)
    }

    /// The first three numbers. One source gives an add-on a fourth, and another does not.
    pub fn upstream(&self) -> &[u32] {
        &self.numbers[..self.numbers.len().min(3)]
    }

    pub fn at_least(&self, numbers: &[u32]) -> bool {
        self.numbers.as_slice() >= numbers
    }
}

impl FromStr for Version {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let number =
            |part: &str| part.bytes().all(|b| b.is_ascii_digit()).then(|| part.parse().ok())?;
        let numbers: Option<Vec<u32>> = text.split('.').map(number).collect();
        match numbers {
            Some(numbers) if text.len() <= 40 => Ok(Self { numbers, text: text.into() }),
            _ => Err(anyhow!("`{}` is not a version such as 12.4", excerpt(text))),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.numbers == other.numbers
    }
}

impl Eq for Version {}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        self.numbers.cmp(&other.numbers)
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

super::serde_as_text!(Version);

/// Versions between two inclusive bounds. `until = "12"` includes every 12.x.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct VersionRange {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Version>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Version>,
}

impl VersionRange {
    /// Every version that `version` covers.
    pub fn of(version: Version) -> Self {
        Self { since: Some(version.clone()), until: Some(version) }
    }

    /// What both contain.
    #[must_use]
    pub fn within(self, other: &Self) -> Self {
        let ends = self.until.into_iter().chain(other.until.clone());
        Self {
            since: self.since.max(other.since.clone()),
            until: ends.reduce(|a, b| if a.covers(&b) || b < a && !b.covers(&a) { b } else { a }),
        }
    }

    pub fn contains(&self, version: &Version) -> bool {
        self.since.as_ref().is_none_or(|since| since <= version)
            && self.until.as_ref().is_none_or(|until| version <= until || until.covers(version))
    }
}
