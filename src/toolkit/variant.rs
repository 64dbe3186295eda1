//! What a project fixes of a toolkit beyond its release.

use std::fmt;

use anyhow::{Result, anyhow};

use crate::model::{Component, ComponentSpec, Family};

const LOCKED: &str = "lock";

/// Each variant of a release has a prefix of its own, whose name ends in this.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variant {
    #[default]
    Plain,
    /// The add-ons with a version that a pin names: `cudnn8.9-gcc11`.
    Addons(Vec<ComponentSpec>),
    /// The key of a lock's contents.
    Locked(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Add,
    Remove,
}

impl Variant {
    pub fn of_addons<'a>(specs: impl IntoIterator<Item = &'a ComponentSpec>) -> Self {
        let mut fixed: Vec<_> =
            specs.into_iter().filter(|spec| spec.version.is_some()).cloned().collect();
        fixed.sort();
        if fixed.is_empty() { Self::Plain } else { Self::Addons(fixed) }
    }

    /// Reads what follows the release in a toolkit's name: nothing, or a dash and the variant.
    pub fn from_suffix(suffix: &str) -> Option<Self> {
        if suffix.is_empty() {
            return Some(Self::Plain);
        }
        let text = suffix.strip_prefix('-')?;
        if let Some(key) = text.strip_prefix(LOCKED) {
            return Some(Self::Locked(key.into()));
        }
        let addon = |word: &str| {
            let (name, version) = word.split_at(word.find(|c: char| c.is_ascii_digit())?);
            Some(ComponentSpec {
                component: name.replace('_', "-").parse().ok()?,
                version: Some(version.parse().ok()?),
            })
        };
        text.split('-').map(addon).collect::<Option<_>>().map(Self::Addons)
    }

    /// The add-on versions that its name promises.
    pub fn fixed(&self) -> &[ComponentSpec] {
        if let Self::Addons(fixed) = self { fixed } else { &[] }
    }

    /// Refuses a change to what the name fixes, since other projects may share the prefix. `is_locked`
    /// tells whether a lock lists a component.
    pub fn permits(
        &self,
        change: Change,
        spec: &ComponentSpec,
        is_locked: impl Fn(&Component) -> bool,
    ) -> Result<()> {
        let is_fixed = |fixed: &&ComponentSpec| {
            fixed.component == spec.component
                && (change == Change::Remove || spec.version.is_some() && spec != *fixed)
        };
        match self {
            // The compiler that this machine needs is not the lock's business, unless the pin names it.
            Self::Locked(_)
                if spec.component.family() != Family::GCC || is_locked(&spec.component) =>
            {
                Err(anyhow!("cuda.lock decides what this project's toolkit holds"))
            }
            _ => match self.fixed().iter().find(is_fixed) {
                Some(fixed) => Err(anyhow!("the pin decides this project's {}", fixed.component)),
                None => Ok(()),
            },
        }
    }
}

/// As the end of a toolkit's name, with its dash.
impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Self::Locked(key) = self {
            write!(f, "-{LOCKED}{key}")?;
        }
        for ComponentSpec { component, version } in self.fixed() {
            let name = component.to_string().replace('-', "_");
            version.iter().try_for_each(|version| write!(f, "-{name}{version}"))?;
        }
        Ok(())
    }
}
