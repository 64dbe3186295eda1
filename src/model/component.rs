//! Components: one set of names on every release, system and source.
//!
//! A *family* (`cusparse`, `nvcc`) is a row of `manifests/components.toml`. A library's family
//! has three *parts*, each of which can be installed alone.

use std::fmt;
use std::str::FromStr;

use anyhow::{Result, ensure};

use super::text::excerpt;
use super::{Family, FamilyKind, Platform, Version};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    /// A tool, an add-on, or a library that has not been divided.
    Whole,
    Runtime,
    /// Headers and link stubs.
    Headers,
    Static,
}

impl Part {
    const OF_A_LIBRARY: [Self; 3] = [Self::Runtime, Self::Headers, Self::Static];

    fn suffix(self) -> &'static str {
        match self {
            Self::Whole => "",
            Self::Runtime => "-runtime",
            Self::Headers => "-headers",
            Self::Static => "-static",
        }
    }

    /// The part of a library that a file of a prefix belongs to.
    pub fn of_file(path: &str) -> Self {
        let is = |pattern: &str| fast_glob::glob_match(pattern, path);
        if is("**/stubs/*") {
            Self::Headers
        } else if is("**/*.a") || is("**/*_static.lib") {
            Self::Static
        } else if is("**/*.so.*") || is("**/*.dll")
            // These are loaded by names that have no number.
            || is("**/lib{nvrtc-builtins,nvperf_host,nvperf_target,checkpoint,pcsamplingutil}.so")
        {
            Self::Runtime
        } else {
            Self::Headers
        }
    }
}

/// A family or one part of it, by its canonical name: `nvcc`, `cusparse`, `cusparse-headers`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Component {
    family: String,
    part: Part,
}

impl Component {
    pub fn new(family: &str, part: Part) -> Self {
        Self { family: family.into(), part }
    }

    pub fn whole(family: &str) -> Self {
        Self::new(family, Part::Whole)
    }

    /// Reads any spelling that NVIDIA's indexes, apt, conda or pip use. Unknown names are kept,
    /// since a newer release may have them.
    pub fn spelled(typed: &str) -> Result<Self> {
        let name = typed.trim().to_ascii_lowercase().replace('_', "-");
        let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-' || c == '.');
        let name = name.strip_suffix("-cu").or(name.strip_suffix("-cuda")).unwrap_or(name);
        let name = name.strip_suffix("-devel").or(name.strip_suffix("-dev")).unwrap_or(name);
        let name = ["nvidia-", "cuda-", "lib"]
            .iter()
            .fold(name, |name, prefix| name.strip_prefix(prefix).unwrap_or(name));
        if let Some(family) = Family::answering_to(name) {
            return Ok(Self::whole(&family.name));
        }
        let Self { family, part } = name.parse().map_err(|_| not_a_name(typed))?;
        Ok(match Family::answering_to(&family) {
            Some(known) => {
                Self::new(&known.name, if known.has_part(part) { part } else { Part::Whole })
            }
            None => Self { family, part },
        })
    }

    pub fn family(&self) -> &str {
        &self.family
    }

    pub fn part(&self) -> Part {
        self.part
    }

    pub fn is_addon(&self) -> bool {
        self.kind() == FamilyKind::Addon
    }

    pub fn includes(&self, other: &Self) -> bool {
        self.family == other.family && (self.part == Part::Whole || self.part == other.part)
    }

    /// Itself or, for a whole library, its three parts.
    pub fn all_parts(&self) -> Vec<Self> {
        if self.part == Part::Whole && self.kind() == FamilyKind::Library {
            Part::OF_A_LIBRARY.map(|part| Self::new(&self.family, part)).into()
        } else {
            vec![self.clone()]
        }
    }

    /// What asking for this installs: a library's bare name means all but its static part.
    pub fn usual_parts(&self) -> Vec<Self> {
        let mut parts = self.all_parts();
        parts.retain(|component| component.part != Part::Static || self.part == Part::Static);
        parts
    }

    /// What has to be installed along with it, where the release has that.
    pub fn needs(&self) -> Vec<Self> {
        let Some(family) = Family::find(&self.family) else { return Vec::new() };
        let mut needs = Vec::new();
        for needed in family.needs.iter().filter(|_| !self.is_addon() || self.part == Part::Whole) {
            match (needed.kind(), self.part) {
                (FamilyKind::Library, Part::Whole) => needs.extend(needed.usual_parts()),
                (FamilyKind::Library, part) => needs.push(Self::new(&needed.family, part)),
                (_, Part::Runtime) => {}
                _ => needs.push(needed.clone()),
            }
        }
        match self.part {
            Part::Static if self.family == "cudart" => {
                needs.push(Self::new("cudart", Part::Headers));
            }
            Part::Static => {
                needs.extend([Self::new(&self.family, Part::Headers), Self::whole("culibos")]);
            }
            Part::Headers if self.family != "cudart" => {
                needs.push(Self::new("cudart", Part::Headers));
            }
            _ => {}
        }
        needs
    }

    /// The component that a file of a prefix belongs to, going by its path alone.
    pub fn owning(path: &str) -> Option<Self> {
        Family::all()
            .iter()
            .find(|family| family.claims(path))
            .map(|family| Self::whole(&family.name).part_holding(path))
    }

    /// Itself or, for a whole library, the part that holds `path`.
    #[must_use]
    pub fn part_holding(&self, path: &str) -> Self {
        match (self.part, self.kind()) {
            (Part::Whole, FamilyKind::Library) => Self::new(&self.family, Part::of_file(path)),
            _ => self.clone(),
        }
    }

    fn kind(&self) -> FamilyKind {
        Family::find(&self.family).map_or(FamilyKind::Tool, |family| family.kind)
    }
}

fn not_a_name(text: &str) -> anyhow::Error {
    anyhow::anyhow!("`{}` is not a component name such as cusparse or cudnn@8.9", excerpt(text))
}

impl FromStr for Component {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        let is_plain = name.len() <= 64
            && name.starts_with(|c: char| c.is_ascii_lowercase())
            && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
        ensure!(is_plain, not_a_name(name));
        let divided = Part::OF_A_LIBRARY
            .into_iter()
            .find_map(|part| Some(Self::new(name.strip_suffix(part.suffix())?, part)));
        Ok(divided.unwrap_or_else(|| Self::whole(name)))
    }
}

impl fmt::Display for Component {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}{}", self.family, self.part.suffix()))
    }
}

super::serde_as_text!(Component);

/// A component as a user asks for it: `cusparse-dev`, `cudnn`, `cudnn@8.9`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ComponentSpec {
    pub component: Component,
    /// Only add-ons have versions of their own.
    pub version: Option<Version>,
}

impl ComponentSpec {
    /// Whether the component can exist on `platform` at all. A pin serves a whole team, so its
    /// `gcc` and `nccl` lines mean nothing on Windows, and its `msbuild` nothing on Linux.
    pub fn applies_to(&self, platform: &Platform) -> bool {
        Family::find(self.component.family()).is_none_or(|family| family.exists_on(platform))
    }
}

impl From<Component> for ComponentSpec {
    fn from(component: Component) -> Self {
        Self { component, version: None }
    }
}

impl FromStr for ComponentSpec {
    type Err = anyhow::Error;

    fn from_str(typed: &str) -> Result<Self> {
        let (name, version) = match typed.split_once('@') {
            Some((name, version)) => (name, Some(version.trim().parse()?)),
            None => (typed, None),
        };
        let component = Component::spelled(name)?;
        ensure!(
            version.is_none() || component.is_addon(),
            "{component} has no version of its own: it comes with the CUDA release, so leave out the version"
        );
        // Debian's `libcudnn8` and `gcc-11` carry the major version in the name. A number after
        // `-cu` or `-cuda` is CUDA's, as all of compat's are.
        let name = name.to_ascii_lowercase().replace('_', "-");
        let own = name.split(|c: char| c.is_ascii_digit()).next().unwrap_or_default();
        let is_cudas = ["-cu", "-cuda", "-cuda-"].iter().any(|end| own.ends_with(end));
        let digits = name[own.len()..].split(|c: char| !c.is_ascii_digit()).next();
        let has_own = component.is_addon() && !is_cudas && component.family() != Family::COMPAT;
        let version = version.or_else(|| digits.filter(|_| has_own)?.parse().ok());
        Ok(Self { component, version })
    }
}

impl fmt::Display for ComponentSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.version {
            Some(version) => write!(f, "{}@{version}", self.component),
            None => self.component.fmt(f),
        }
    }
}

super::serde_as_text!(ComponentSpec);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ComponentSpec;

    #[test]
    fn spellings_people_know() {
        for (typed, meant) in [
            ("cusparse-dev", "cusparse"),
            ("libcusparse", "cusparse"),
            ("cuda-cusparse-dev-9-0", "cusparse"),
            ("libcublas-static", "cublas-static"),
            ("CuSparse-Headers", "cusparse-headers"),
            ("cuda_nvcc", "nvcc"),
            ("nvidia-cuda-runtime-cu12", "cudart"),
            ("cuda_nvml_dev", "nvml"),
            ("cuda-driver-dev", "driver-stub"),
            ("libcusparse_lt", "cusparselt"),
            ("visual_studio_integration", "msbuild"),
            ("libcudnn8-dev", "cudnn@8"),
            ("libcudnn9-cuda-12", "cudnn@9"),
            ("nvidia-cudnn-cu12", "cudnn"),
            ("nvidia_cudnn_cu12", "cudnn"),
            ("cudnn-cuda-12", "cudnn"),
            ("cutensor-cuda-12", "cutensor"),
            ("gcc-11", "gcc@11"),
            ("cuda-compat-12-9", "compat"),
            ("cudnn@8.9", "cudnn@8.9"),
        ] {
            assert_eq!(typed.parse::<ComponentSpec>().unwrap().to_string(), meant, "{typed}");
        }
    }

    #[test]
    fn files_have_owners() {
        for (path, owner) in [
            ("include/cusparse.h", "cusparse-headers"),
            ("include/cusparseLt.h", "cusparselt"),
            ("lib64/libcusparse.so.9.0", "cusparse-runtime"),
            ("lib64/stubs/libcusparse.so", "cusparse-headers"),
            ("lib64/libcusparse_static.a", "cusparse-static"),
            ("bin/cublas64_10.dll", "cublas-runtime"),
            ("lib/x64/cublas.lib", "cublas-headers"),
            ("include/crt/host_config.h", "crt"),
            ("include/cuda.h", "cudart-headers"),
            ("include/nv/target", "cccl"),
            ("lib64/stubs/libcuda.so", "driver-stub"),
            ("lib64/libcudadevrt.a", "cudart-static"),
            ("bin/cudart64_101.dll", "cudart-runtime"),
            ("bin/ptxas", "nvcc"),
        ] {
            assert_eq!(Component::owning(path).unwrap().to_string(), owner, "{path}");
        }
    }
}
