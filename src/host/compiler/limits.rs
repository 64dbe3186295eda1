//! The newest compilers that a toolkit works with.

use super::{Identity, Vendor};
use crate::home::Toolkit;
use crate::model::Version;
use crate::model::compatibility::Series;

/// Both bounds are inclusive: `12` takes in 12.4.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GccLimits {
    pub gcc: Version,
    pub clang: Option<Version>,
}

impl GccLimits {
    /// By the toolkit's own `host_config.h`, and by the table for what that does not say.
    pub fn of(toolkit: &Toolkit) -> Self {
        Self::in_header(&toolkit.host_config(), toolkit.release())
    }

    pub fn in_table(release: &Version) -> Self {
        Self::in_header("", release)
    }

    fn in_header(header: &str, release: &Version) -> Self {
        let series = Series::of(release);
        let gcc = header.lines().filter(|line| line.starts_with("#if")).find_map(|line| {
            let major = number_after(line, "__GNUC__ > ")?;
            let minor = number_after(line, "__GNUC_MINOR__ > ");
            Some(Version::new(&[major].into_iter().chain(minor).collect::<Vec<_>>()))
        });
        let works = |gcc: &Version| series.broken_gcc.is_none_or(|broken| gcc.major() < broken);
        // The header tests clang for several platforms, and only the messages tell them apart.
        let too_new =
            number_after(header, "unsupported clang version! clang version must be less than ");
        let clang = too_new.map(|major| Version::new(&[major.saturating_sub(1)]));
        Self {
            gcc: gcc.filter(works).unwrap_or_else(|| series.newest_working_gcc()),
            clang: clang.or_else(|| series.clang.clone()),
        }
    }

    pub fn accept(&self, compiler: &Identity) -> bool {
        let newest = match compiler.vendor {
            Vendor::Gcc => Some(&self.gcc),
            Vendor::Clang => self.clang.as_ref(),
        };
        newest.is_some_and(|newest| compiler.version <= *newest || newest.covers(&compiler.version))
    }

    /// What distributions put after `g++-` for the versions within the bound, newest first.
    pub(super) fn gcc_series(&self) -> impl Iterator<Item = String> + use<> {
        let majors = (5..=self.gcc.major()).rev().map(|major| major.to_string());
        majors.chain(["4.9", "4.8"].map(String::from))
    }
}

fn number_after(text: &str, start: &str) -> Option<u32> {
    text.split_once(start)?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn newest_gcc(header: &str, release: &str) -> String {
        GccLimits::in_header(header, &release.parse().unwrap()).gcc.to_string()
    }

    #[test]
    fn the_header_beats_the_table_but_not_a_pair_known_to_fail() {
        assert_eq!(newest_gcc("", "12.1"), "12");
        assert_eq!(newest_gcc("#if __GNUC__ > 13\n", "12.1"), "13");
        assert_eq!(newest_gcc("#if __GNUC__ > 11\n", "11.5"), "10");
        assert_eq!(newest_gcc("#if __GNUC__ > 9\n", "11.4"), "9");
        let with_minor = "#if __GNUC__ > 5 || (__GNUC__ == 5 && __GNUC_MINOR__ > 3)\n";
        assert_eq!(newest_gcc(with_minor, "8.0"), "5.3");
    }
}
