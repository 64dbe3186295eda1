//! The reader of `manifests/components.toml`.

use std::sync::LazyLock;

use serde::Deserialize;

use super::{Component, Part, Platform, Profile, Version, VersionRange};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FamilyKind {
    #[default]
    Tool,
    Library,
    Addon,
}

/// A row of `manifests/components.toml`, which explains the fields.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Family {
    pub name: String,
    pub about: String,
    pub kind: FamilyKind,
    pub profile: Option<Profile>,
    pub aliases: Vec<String>,
    pub needs: Vec<Component>,
    pub files: Vec<String>,
    in_installers: Option<VersionRange>,
    hollow_on_windows: Option<VersionRange>,
    pub folder: Option<String>,
    only_on: Option<String>,
    /// Set if NVIDIA has indexes of it, to the releases that an archive fits where they do not say.
    pub nvidia_index: Option<VersionRange>,
    pub conda_packages: Vec<String>,
    pub wheels: Vec<String>,
    /// `build.rs` reads these two.
    root_variables: Vec<String>,
    other_variables: Vec<String>,
}

/// The add-ons' variables, which launchers need without parsing the table: each add-on's name, the
/// variables that are set to the prefix, and those that may name another copy of it.
pub const ADDON_VARIABLES: &[(&str, &[&str], &[&str])] =
    include!(concat!(env!("OUT_DIR"), "/addon_variables.rs"));

impl Family {
    /// The add-on that is a host compiler.
    pub const GCC: &str = "gcc";
    /// The add-on that is NVIDIA's forward-compatibility driver.
    pub const COMPAT: &str = "compat";
    /// The add-on that cuDNN 8 needs on Windows, and does not bring.
    pub const ZLIBWAPI: &str = "zlibwapi";
    pub fn all() -> &'static [Self] {
        #[derive(Deserialize)]
        struct Table {
            family: Vec<Family>,
        }
        static TABLE: LazyLock<Table> = LazyLock::new(|| {
            toml::from_str(include_str!("../../manifests/components.toml"))
                .expect("the built-in table is valid")
        });
        &TABLE.family
    }

    pub fn addons() -> impl Iterator<Item = &'static Self> + Clone {
        Self::all().iter().filter(|family| family.kind == FamilyKind::Addon)
    }

    pub fn find(name: &str) -> Option<&'static Self> {
        Self::all().iter().find(|family| family.name == name)
    }

    pub(super) fn answering_to(name: &str) -> Option<&'static Self> {
        // Debian puts the library's number in the middle: `libcudnn8-dev`.
        let name = name.trim_end_matches(|c: char| c.is_ascii_digit());
        Self::all()
            .iter()
            .find(|family| family.name == name || family.aliases.iter().any(|alias| alias == name))
    }

    /// What a whole installer holds, the compiler first: it takes the files that nothing claims.
    pub fn in_installer(release: &Version, platform: &Platform) -> Vec<Component> {
        let has = |family: &&Self| {
            family.exists_on(platform)
                && family.in_installers.as_ref().is_some_and(|range| range.contains(release))
        };
        let mut held: Vec<_> =
            Self::all().iter().filter(has).map(|family| Component::whole(&family.name)).collect();
        held.sort_by_key(|component| component.family() != "nvcc");
        held
    }

    /// Whether that release's installer lists it, and yet brings no files of it.
    pub fn is_hollow(&self, release: &Version, platform: &Platform) -> bool {
        platform.is_windows()
            && self.hollow_on_windows.as_ref().is_some_and(|range| range.contains(release))
    }

    /// Whether that part can be installed alone.
    pub fn has_part(&self, part: Part) -> bool {
        self.kind == FamilyKind::Library || part == Part::Headers && !self.wheels.is_empty()
    }

    pub fn exists_on(&self, platform: &Platform) -> bool {
        self.only_on.as_ref().is_none_or(|system| platform.as_str().starts_with(system))
    }

    pub fn claims(&self, path: &str) -> bool {
        self.files.iter().any(|pattern| fast_glob::glob_match(pattern, path))
    }
}
