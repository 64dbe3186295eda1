//! From a diagnosis to the commands that cure it here.

use std::path::Path;

use super::diagnosis::{CureKind, Diagnosis};
use super::finding::described;
use super::provide::Requirement;
use super::{Finding, Workspace, shell};
use crate::files;
use crate::home::variables;
use crate::host::toolkits::holds_stubs;
use crate::host::{compiler, gpu};
use crate::model::compatibility::{Series, releases_for_architecture};
use crate::model::text::listed;
use crate::model::{Component, ComponentSpec, Version, VersionRange};

impl Workspace<'_> {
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
                return finding
                    .fixed_by(shell::remove_entries(shell::LOADER_PATH, holds_cuda_libraries));
            }
            CureKind::Toolkit => {}
            CureKind::Variables => {
                before.extend(dangling_compiler_variables().map(shell::unset));
                after.push(shell::set("CUDA_HOME", "$(cudaup prefix)"));
            }
            CureKind::Xla => {
                after.push(shell::append(
                    "XLA_FLAGS",
                    ' ',
                    "--xla_gpu_cuda_data_dir=$(cudaup prefix)",
                ));
            }
            CureKind::Triton => {
                after.push(shell::set("TRITON_PTXAS_PATH", "$(cudaup prefix)/bin/ptxas"));
            }
            CureKind::Compiler => {
                let is_set = |name: &&str| variables::get(name).is_some();
                before.extend(compiler::VARIABLES.into_iter().filter(is_set).map(shell::unset));
                let has_one = |toolkit| compiler::for_toolkit(self.home, toolkit).is_ok();
                if !cfg!(windows) && !self.toolkit.as_ref().is_some_and(has_one) {
                    requirement.components.push(Component::whole("gcc").into());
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
            after.push(shell::append(
                name,
                separator,
                &format!("$(cudaup prefix)/include/{folder}"),
            ));
        }
        let Some(provide) = self.provide(&requirement) else {
            let wanted = std::iter::once(described(&requirement.cuda))
                .chain(requirement.components.iter().map(ComponentSpec::to_string));
            let advice = format!("No known release for this platform fits: {}.", listed(wanted));
            return finding.fixed_by(["cudaup update".into()]).advising(advice);
        };
        finding
            .fixed_by(before)
            .fixed_by(provide)
            .fixed_by([shell::enter_environment()])
            .fixed_by(after)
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
            _ => self.driver().newest_release().map(until),
        }
    }
}

pub(super) fn dangling_compiler_variables() -> impl Iterator<Item = &'static str> {
    let is_dangling =
        |name: &&str| variables::path(name).is_some_and(|it| it.is_absolute() && !it.exists());
    compiler::VARIABLES.into_iter().filter(is_dangling)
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
