//! What a user asks for, before it is resolved to a toolkit.

use std::fmt;
use std::str::FromStr;

use anyhow::{Result, anyhow};

use super::text::excerpt;
use super::{Hint, Version};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    Latest,
    /// A release (`12.4.1`), or the newest of several (`12`, `12.4`).
    Release(Version),
    /// Whatever is next on PATH.
    System,
    /// A toolkit adopted with `cudaup link`.
    Linked(String),
}

impl Request {
    /// Whether it is for something that cudaup can install.
    pub fn is_a_release(&self) -> bool {
        matches!(self, Self::Latest | Self::Release(_))
    }

    pub fn matches(&self, release: &Version) -> bool {
        match self {
            Self::Latest => true,
            Self::Release(wanted) => wanted.covers(release),
            Self::System | Self::Linked(_) => false,
        }
    }
}

impl FromStr for Request {
    type Err = anyhow::Error;

    fn from_str(typed: &str) -> Result<Self> {
        let text = typed.trim().trim_start_matches('+').to_ascii_lowercase();
        if let Some(version) = release_named(&text) {
            return Ok(Self::Release(version));
        }
        match text.as_str() {
            "latest" => Ok(Self::Latest),
            // Some projects keep a wheel's tag in a .cuda-version of their own.
"system" | "cpu" => Ok(Self::System),
            name if is_link_name(name) => Ok(Self::Linked(text)),
            _ => Err(anyhow!("`{}` does not name a CUDA toolkit", excerpt(typed))
                .hint("write a version such as 12.4, `latest`, `system`, or a name given to `cudaup link`")),
        }
    }
}

/// Reads `12.4`, `v12.4`, `cuda-12.4`, `cuda 12.4` and the wheel tag `cu124`.
fn release_named(text: &str) -> Option<Version> {
    if let Some(tag) =
        text.strip_prefix("cu").filter(|tag| tag.starts_with(|c: char| c.is_ascii_digit()))
    {
        let version: Version = tag.parse().ok()?;
        return Some(match *version.numbers() {
            // `cu12` names a major version, as in NVIDIA's wheels; `cu92` is 9.2.
            [tag] if tag >= 70 => Version::new(&[tag / 10, tag % 10]),
            _ => version,
        });
    }
    let text =
        text.strip_prefix("cuda").map_or(text, |rest| rest.trim_start_matches(['-', '_', ' ']));
    let version: Version = text.strip_prefix('v').unwrap_or(text).parse().ok()?;
    Some(Version::new(version.numbers()))
}

/// A name is one harmless path component, so a pin can never point at a folder.
fn is_link_name(name: &str) -> bool {
    name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.ends_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'))
        && !matches!(name, "auto" | "none")
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Latest => f.pad("latest"),
            Self::Release(version) => version.fmt(f),
            Self::System => f.pad("system"),
            Self::Linked(name) => f.pad(name),
        }
    }
}

super::serde_as_text!(Request);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_a_release() {
        for (typed, meant) in [
            ("12.4", "12.4"),
            ("V12.4", "12.4"),
            ("CUDA 12.4.1", "12.4.1"),
            ("cuda-12.4", "12.4"),
            ("cu124", "12.4"),
            ("cu92", "9.2"),
            ("cu12", "12"),
        ] {
            assert_eq!(typed.parse::<Request>().unwrap(), Request::Release(meant.parse().unwrap()));
        }
    }

    #[test]
    fn paths_and_addresses_are_not_requests() {
        for typed in
            ["", "../x", "/usr/local/cuda", "c:\\cuda", "https://example.com", "12,4", "12."]
        {
            assert!(typed.parse::<Request>().is_err(), "{typed}");
        }
    }
}
