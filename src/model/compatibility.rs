//! The reader of `manifests/compatibility.toml`: compilers, drivers and GPUs per release.

use std::sync::LazyLock;

use serde::Deserialize;

use super::{Platform, Version, VersionRange};

/// What one `X.Y` series works with. The table explains the fields.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Series {
    pub cuda: Version,
    pub gcc: Version,
    pub broken_gcc: Option<u32>,
    pub addon_gcc: Option<Version>,
    pub clang: Option<Version>,
    pub msvc: [u32; 2],
    linux_driver: Version,
    windows_driver: Version,
}

impl Series {
    /// Oldest first.
    pub fn all() -> &'static [Self] {
        &TABLE.series
    }

    /// The row for `release`. A release that the table lacks gets that of the one before it.
    pub fn of(release: &Version) -> &'static Self {
        Self::all()
            .iter()
            .rfind(|series| series.cuda <= release.series())
            .unwrap_or(&Self::all()[0])
    }

    /// The newest gcc that is both accepted and known to work.
    pub fn newest_working_gcc(&self) -> Version {
        self.broken_gcc.map_or_else(|| self.gcc.clone(), |broken| Version::new(&[broken - 1]))
    }

    /// The GPU architectures that it compiles for, oldest first.
    pub fn architectures(&self) -> Vec<u32> {
        let rows = TABLE.architecture.iter().filter(|row| row.cuda.contains(&self.cuda));
        let mut all: Vec<u32> = rows.flat_map(|row| row.sm.iter().copied()).collect();
        all.sort_unstable();
        all
    }

    /// The driver that runs everything this series builds, PTX included.
    pub fn own_driver(&self, platform: &Platform) -> &Version {
        if platform.is_windows() { &self.windows_driver } else { &self.linux_driver }
    }

    /// The oldest driver that runs code built for the GPU's own architecture.
    pub fn oldest_driver(&self, platform: &Platform) -> &Version {
        let own = self.own_driver(platform);
        match TABLE.driver_floor.iter().find(|floor| floor.cuda == self.cuda.major()) {
            Some(floor) if platform.is_windows() => own.min(&floor.windows),
            Some(floor) => own.min(&floor.linux),
            None => own,
        }
    }
}

/// The releases that compile for `sm_<sm>`, if that architecture is known.
pub fn releases_for_architecture(sm: u32) -> Option<&'static VersionRange> {
    TABLE.architecture.iter().find(|row| row.sm.contains(&sm)).map(|row| &row.cuda)
}

/// Whether that version of an add-on still runs on a GPU of architecture `sm`.
pub fn addon_runs_on(addon: &str, version: &Version, sm: u32) -> bool {
    TABLE.oldest_gpu.iter().all(|row| row.addon != addon || *version < row.since || sm >= row.sm)
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    toml::from_str(include_str!("../../manifests/compatibility.toml"))
        .expect("the built-in table is valid")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Table {
    series: Vec<Series>,
    driver_floor: Vec<DriverFloor>,
    architecture: Vec<Architecture>,
    oldest_gpu: Vec<OldestGpu>,
}

#[derive(Deserialize)]
struct DriverFloor {
    cuda: u32,
    linux: Version,
    windows: Version,
}

#[derive(Deserialize)]
struct Architecture {
    sm: Vec<u32>,
    cuda: VersionRange,
}

#[derive(Deserialize)]
struct OldestGpu {
    addon: String,
    since: Version,
    sm: u32,
}
