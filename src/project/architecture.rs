//! A GPU architecture to compile for.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result};

use crate::model::compatibility::releases_for_architecture;
use crate::model::text::excerpt;
use crate::model::{Version, VersionRange};

/// Shown as in a pin: `8.6`, `9.0a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Architecture {
    /// 86 for compute capability 8.6.
    pub number: u32,
    /// `a` for the features of that architecture alone, `f` for those of its family, or nothing.
    suffix: &'static str,
}

impl Architecture {
    /// As nvcc and CMake write it: `86`, `90a`.
    pub fn undotted(self) -> String {
        format!("{}{}", self.number, self.suffix)
    }

    /// The releases that compile for it. `None` if it is not known.
    pub fn releases(self) -> Option<VersionRange> {
        let mut cuda = releases_for_architecture(self.number)?.clone();
        let suffix_since = match self.suffix {
            "a" => Some(Version::new(&[12, 0])),
            "f" => Some(Version::new(&[12, 9])),
            _ => None,
        };
        cuda.since = cuda.since.max(suffix_since);
        Some(cuda)
    }
}

impl FromStr for Architecture {
    type Err = anyhow::Error;

    /// Reads `8.6`, `86`, `sm_86` and `9.0a`.
    fn from_str(typed: &str) -> Result<Self> {
        let text = typed.to_ascii_lowercase();
        let text = text.strip_prefix("sm_").unwrap_or(&text);
        let suffix = ["a", "f"].into_iter().find(|it| text.ends_with(it)).unwrap_or_default();
        let version = text[..text.len() - suffix.len()].parse::<Version>().ok();
        let number = match version.as_ref().map(Version::numbers) {
            Some(&[number @ 20..1000]) => Some(number),
            Some(&[major @ 2..100, minor @ 0..10]) => Some(major * 10 + minor),
            _ => None,
        };
        let number = number.with_context(|| {
            format!("`{}` is not a GPU architecture such as 8.6", excerpt(typed))
        })?;
        Ok(Self { number, suffix })
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}{}", self.number / 10, self.number % 10, self.suffix)
    }
}
