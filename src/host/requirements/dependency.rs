//! One package that a project asks for, from pip or from conda.

use std::str::FromStr;

use pep508_rs::pep440_rs::{self, Operator, VersionSpecifiers};

use crate::model::framework::{FrameworkBuild, KnownFramework};
use crate::model::{Request, Version};

#[derive(Clone, Debug, Default)]
pub struct Dependency {
    /// In lower case, with `-` between its words.
    pub name: String,
    pub(super) versions: VersionSpecifiers,
    pub(super) extras: Vec<String>,
    /// Its local version, address, index or build string: wherever a tag such as `cu118` may be.
    pub(super) origin: String,
    pub(super) is_conda: bool,
}

impl Dependency {
    /// `versions` is as PEP 440, conda or Poetry write them. Of alternatives the last is taken.
    pub(super) fn new(name: &str, versions: &str) -> Self {
        let last = versions.rsplit('|').next().unwrap_or_default().trim();
        let (public, local) = last.split_once('+').unwrap_or((last, ""));
        let parts: Vec<String> =
            public.split(',').filter_map(|part| specifier(part.trim())).collect();
        Self {
            name: name.trim().to_ascii_lowercase().replace(['_', '.'], "-"),
            versions: parts.join(",").parse().unwrap_or_default(),
            origin: local.into(),
            ..Self::default()
        }
    }

    /// The one version that it asks for, or the start of it.
    pub(super) fn pinned(&self) -> Option<Version> {
        let is_pin = |operator: &Operator| {
            matches!(operator, Operator::Equal | Operator::EqualStar | Operator::ExactEqual)
        };
        let version = self.versions.iter().find(|it| is_pin(it.operator()))?.version();
        let numbers: Option<Vec<u32>> =
            version.release().iter().map(|&it| it.try_into().ok()).collect();
        Some(Version::new(&numbers?))
    }

    pub(super) fn admits(&self, numbers: &[u32]) -> bool {
        self.versions.contains(&pep440_rs::Version::new(numbers.iter().map(|&it| u64::from(it))))
    }

    pub(super) fn has_upper_bound(&self) -> bool {
        !self.admits(&[9999])
    }

    /// The newest of a framework's builds that an installer would take.
    pub(super) fn newest_build(
        &self,
        framework: &'static KnownFramework,
        python: Option<u32>,
    ) -> Option<&'static FrameworkBuild> {
        if let Some(pinned) = self.pinned().filter(|it| it.numbers().len() > 1) {
            return framework.builds.iter().rfind(|it| it.versions.contains(&pinned));
        }
        let last = framework
            .builds
            .iter()
            .position(|it| it.python.is_some() && it.python >= python && python.is_some());
        let fits = |build: &&FrameworkBuild| {
            let Some((since, until)) =
                build.versions.since.as_ref().zip(build.versions.until.as_ref())
            else {
                return false;
            };
            let minors =
                if since.major() == until.major() { since.minor()..=until.minor() } else { 0..=15 };
            let versions = (since.major()..=until.major()).flat_map(|major| {
                minors
                    .clone()
                    .flat_map(move |minor| (0..40).map(move |patch| [major, minor, patch]))
            });
            versions
                .into_iter()
                .any(|it| self.admits(&it) && build.versions.contains(&Version::new(&it)))
        };
        let for_python = &framework.builds[..last.map_or(framework.builds.len(), |it| it + 1)];
        for_python.iter().rfind(fits).or_else(|| framework.builds.iter().rfind(fits))
    }
}

fn specifier(text: &str) -> Option<String> {
    let number = text.trim_start_matches(['=', '^', '~', '>', '<', '!', ' ']);
    let (operator, start) =
        (text[..text.len() - number.len()].trim(), number.trim_end_matches(['*', '.']));
    let release = || pep440_rs::Version::from_str(start).ok().map(|it| it.release().to_vec());
    Some(match operator {
        "" | "=" | "==" => {
            format!("=={}.*", release()?.iter().map(u64::to_string).collect::<Vec<_>>().join("."))
        }
        "^" if release()?[0] > 0 => format!(">={start},=={}.*", release()?[0]),
        "^" | "~" => format!(">={start},=={}.{}.*", release()?[0], release()?.get(1).unwrap_or(&0)),
        _ => format!("{operator}{}", if operator == "!=" { number } else { start }),
    })
}

/// The series or major version that a tag anywhere in `text` names: `cu118`, `cuda12x`, `cuda-11.8.0`.
pub fn tag_in(text: &str) -> Option<Version> {
    let text = text.to_ascii_lowercase();
    text.match_indices("cu").find_map(|(at, _)| {
        let rest = &text[at + 2..];
        let rest = rest.strip_prefix("da").map_or(rest, |it| it.trim_start_matches(['-', '_']));
        let digits =
            rest.split(|c: char| !c.is_ascii_digit() && c != '.').next()?.trim_end_matches('.');
        let is_word_start = !text[..at].ends_with(|c: char| c.is_ascii_alphabetic());
        let Request::Release(cuda) =
            format!("cu{digits}").parse().ok().filter(|_| is_word_start)?
        else {
            return None;
        };
        (7..20).contains(&cuda.major()).then(|| if cuda.is_exact() { cuda.series() } else { cuda })
    })
}
