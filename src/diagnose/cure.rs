//! From a diagnosis to the commands that cure it here.

use std::path::Path;

use serde::Deserialize;

use super::finding::described;
use super::provide::Requirement;
use super::{Cause, Finding, Workspace};
use crate::environment::LOADER_PATH;
use crate::files;
use crate::host::toolkits::holds_stubs;
use crate::host::{compiler, gpu};
use crate::model::compatibility::{Series, releases_for_architecture};
use crate::model::text::listed;
use crate::model::{Component, ComponentSpec, Family, Version, VersionRange};
use crate::shell::Step;

impl Workspace {
    /// `used` is the release that the log names.
    pub(super) fn cure(
        &self,
        diagnosis: Diagnosis,
        evidence: &str,
        used: Option<&Version>,
    ) -> Finding {
        let Diagnosis { cause, summary, cure, cuda, components, include, advice } = diagnosis;
        let finding = Finding { advice, ..Finding::new(cause, summary, evidence) };
        let components = components.into_iter().map(|spec| self.obtainable(spec)).collect();
        let mut requirement = Requirement { cuda, components, is_cudaups: false, familiar: used };
        let (mut before, mut after) = (Vec::new(), Vec::new());
        match cure {
            CureKind::Nothing => return finding,
            CureKind::NoDriver => return finding.advising(gpu::HOW_TO_GET_A_DRIVER),
            CureKind::LibraryPath if cfg!(windows) => {}
            CureKind::LibraryPath => {
                let mut entries = self.env().paths(LOADER_PATH);
                entries.retain(|entry| !holds_cuda_libraries(entry));
                let rest = std::env::join_paths(entries).ok().filter(|rest| !rest.is_empty());
                let is_change = rest.is_none() || rest.as_deref() != self.env().get(LOADER_PATH);
                return finding.fixed_by(is_change.then(|| Step::put(LOADER_PATH, rest)));
            }
            CureKind::Toolkit => {}
            CureKind::Variables => {
                before.extend(self.dangling_compiler_variables().map(Step::Unset));
                after.push(Step::SetInPrefix("CUDA_HOME", ""));
            }
            CureKind::Xla => after.push(Step::AppendInPrefix(
                "XLA_FLAGS",
                ' ',
                "--xla_gpu_cuda_data_dir=",
                String::new(),
            )),
            CureKind::Triton => after.push(Step::SetInPrefix("TRITON_PTXAS_PATH", "/bin/ptxas")),
            CureKind::Compiler => {
                before.extend(
                    compiler::VARIABLES
                        .iter()
                        .copied()
                        .filter(|it| self.env().has(it))
                        .map(Step::Unset),
                );
                let has_one = |toolkit| self.context.machine.fitting_compiler(toolkit).is_ok();
                if !cfg!(windows) && !self.toolkit.as_ref().is_some_and(has_one) {
                    requirement.components.push(Component::whole(Family::GCC).into());
                }
            }
            CureKind::AmendedHeaders => requirement.is_cudaups = true,
            CureKind::Newer
            | CureKind::Older
            | CureKind::Msvc
            | CureKind::Gpu
            | CureKind::Driver => {
                if requirement.cuda == VersionRange::default() {
                    let Some(cuda) = self.releases_that_cure(cure, used) else { return finding };
                    requirement.cuda = cuda;
                }
            }
        }
        if let Some(folder) = include {
            let (name, separator) = if cfg!(windows) { ("INCLUDE", ';') } else { ("CPATH", ':') };
            after.push(Step::AppendInPrefix(name, separator, "", format!("/include/{folder}")));
        }
        let Some(provide) = self.provide(&requirement) else {
            let wanted = std::iter::once(described(&requirement.cuda))
                .chain(requirement.components.iter().map(ComponentSpec::to_string));
            let advice = format!("No known release for this platform fits: {}.", listed(wanted));
            return finding.fixed_by([Step::run("cudaup update")]).advising(advice);
        };
        finding.fixed_by(before).fixed_by(provide).fixed_by([Step::Enter]).fixed_by(after)
    }

    /// For a message that names no release. `None` if nothing here tells which would do.
    fn releases_that_cure(&self, cure: CureKind, used: Option<&Version>) -> Option<VersionRange> {
        let used = used.or(self.release()).map(Series::of);
        let since =
            |series: &Series| VersionRange { since: Some(series.cuda.clone()), until: None };
        let until = |cuda: Version| VersionRange { since: None, until: Some(cuda) };
        let mut all = Series::all().iter();
        match cure {
            CureKind::Newer => Some(
                used.and_then(|used| all.find(|it| it.cuda > used.cuda))
                    .map(since)
                    .unwrap_or_default(),
            ),
            CureKind::Older => {
                let used = used.or(Series::all().last())?;
                all.rfind(|it| it.cuda.major() < used.cuda.major()).map(|it| until(it.cuda.clone()))
            }
            // Most such reports are of Visual Studio 2022 from 17.10 on.
            CureKind::Msvc => {
                all.find(|it| it.msvc[1] > used.map_or(0, |used| used.msvc[1]).max(1939)).map(since)
            }
            CureKind::Gpu => {
                releases_for_architecture(self.driver().gpus().first()?.architecture).cloned()
            }
            CureKind::Driver => self.driver().newest_release().map(until),
            _ => None,
        }
    }

    /// The variables that name a host compiler which is not there.
    pub(super) fn dangling_compiler_variables(&self) -> impl Iterator<Item = &'static str> {
        let is_dangling =
            |name: &&str| self.env().path(name).is_some_and(|it| it.is_absolute() && !it.exists());
        compiler::VARIABLES.iter().copied().filter(is_dangling)
    }
}

/// Whether a folder has a toolkit's libraries or stubs, as opposed to the driver's.
fn holds_cuda_libraries(folder: &Path) -> bool {
    let is_cudas = |(name, _): &(String, _)| {
        !name.starts_with("libcuda.")
            && !name.starts_with("libnvidia")
            && !name.starts_with("libOpenCL")
            && Component::owning(&format!("lib64/{name}")).is_some()
    };
    holds_stubs(folder) || files::entries(folder).unwrap_or_default().iter().any(is_cudas)
}

/// A cause, and what its cure has to provide.
pub(super) struct Diagnosis {
    pub cause: Cause,
    pub summary: String,
    pub cure: CureKind,
    pub cuda: VersionRange,
    pub components: Vec<ComponentSpec>,
    /// A folder below `include` that the compiler has to search.
    pub include: Option<String>,
    pub advice: Option<String>,
}

impl Diagnosis {
    pub fn new(cause: Cause, summary: String) -> Self {
        let (cure, cuda) = Default::default();
        Self { cause, summary, cure, cuda, components: Vec::new(), include: None, advice: None }
    }
}

/// How a cause is cured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum CureKind {
    /// Build in the environment of a fitting toolkit with the right components. Those down to `Driver` refine this.
    #[default]
    Toolkit,
    /// And correct the variables that name it.
    Variables,
    /// And tell XLA where it is.
    Xla,
    /// And give its ptxas to Triton.
    Triton,
    /// And bring a gcc if none here fits.
    Compiler,
    /// It must be one that cudaup installed.
    AmendedHeaders,
    /// A release after the one used.
    Newer,
    /// A release before the one used.
    Older,
    /// A release that accepts a newer MSVC than the one used.
    Msvc,
    /// A release that compiles for this machine's GPU.
    Gpu,
    /// A release that the driver can run, if the driver is known.
    Driver,
    /// Take CUDA libraries and stubs off the loader's path.
    LibraryPath,
    /// Only advice on making the driver reachable.
    NoDriver,
    Nothing,
}
