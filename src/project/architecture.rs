//! The GPU architectures to compile for.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};

use crate::model::compatibility::releases_for_architecture;
use crate::model::text::{excerpt, listed};
use crate::model::{Version, VersionRange};

/// Shown as in a pin: `8.6`, `9.0a`, `8.0+PTX`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Architecture {
    /// 86 for compute capability 8.6.
    pub number: u32,
    /// `a` for the features of that architecture alone, `f` for those of its family, or nothing.
    pub suffix: &'static str,
    /// Whether PTX is kept too, which the driver compiles for newer GPUs.
    pub has_ptx: bool,
}

/// A pin's `arch` line, or the value of `--arch`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Architectures {
    pub listed: Vec<Architecture>,
    /// Those of this machine's GPUs too.
    pub has_native: bool,
}

impl Architecture {
    pub fn plain(number: u32) -> Self {
        Self { number, suffix: "", has_ptx: false }
    }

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

    /// Whether machine code for it runs on a GPU of architecture `gpu`.
    pub fn runs_on(self, gpu: u32) -> bool {
        self.number == gpu
            || self.suffix != "a" && self.number / 10 == gpu / 10 && self.number < gpu
    }

    /// Itself or, for a GPU that is newer than `release`, the best that the release can do for it.
    #[must_use]
    pub fn under(self, release: &Version) -> Self {
        let compiles = |it: &Self| it.releases().is_some_and(|cuda| cuda.contains(release));
        let is_newer =
            self.releases().is_none_or(|cuda| cuda.since.is_some_and(|since| *release < since));
        let older = || {
            (20..self.number)
                .rev()
                .map(|number| Self { has_ptx: true, ..Self::plain(number) })
                .find(compiles)
        };
        if is_newer { older().unwrap_or(self) } else { self }
    }
}

impl FromStr for Architecture {
    type Err = anyhow::Error;

    /// Reads `8.6`, `86`, `sm_86`, `9.0a` and `8.0+PTX`.
    fn from_str(typed: &str) -> Result<Self> {
        let lower = typed.to_ascii_lowercase();
        let text = lower.strip_prefix("sm_").unwrap_or(&lower);
        let (text, has_ptx) = text.strip_suffix("+ptx").map_or((text, false), |text| (text, true));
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
        Ok(Self { number, suffix, has_ptx })
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}.{}{}{}",
            self.number / 10,
            self.number % 10,
            self.suffix,
            if self.has_ptx { "+PTX" } else { "" }
        )
    }
}

impl Architectures {
    pub fn is_empty(&self) -> bool {
        self.listed.is_empty() && !self.has_native
    }

    pub(super) fn add(&mut self, item: &str) -> Result<()> {
        ensure!(self.listed.len() < 200, "there are more than 200 architectures");
        if item.eq_ignore_ascii_case("native") {
            self.has_native = true;
        } else {
            self.listed.push(item.parse()?);
        }
        Ok(())
    }
}

impl FromStr for Architectures {
    type Err = anyhow::Error;

    fn from_str(list: &str) -> Result<Self> {
        let mut all = Self::default();
        super::pin::items(list).try_for_each(|item| all.add(item))?;
        ensure!(!all.is_empty(), "name a GPU architecture such as 8.6, or `native`");
        Ok(all)
    }
}

impl fmt::Display for Architectures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&listed(
            self.listed
                .iter()
                .map(ToString::to_string)
                .chain(self.has_native.then(|| "native".into())),
        ))
    }
}
