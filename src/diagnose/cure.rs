//! From a diagnosis to the commands that cure it here.

use std::path::{Path, PathBuf};

use super::build::{Build, Rerun};
use super::diagnosis::{CureKind, Diagnosis, LogFacts, Mark};
use super::plan::{ArchitectureNeed, Requirement};
use super::solver::{Constraint, Strength};
use super::{Cause, Finding, StaleFolder, Workspace, hard_coded};
use crate::environment::{Changes, LOADER_PATH, binding};
use crate::files;
use crate::host::bindings::Binding;
use crate::host::build_folder::configured_otherwise;
use crate::host::toolkits::holds_stubs;
use crate::host::{compiler, gpu};
use crate::launch::usr_local::USUAL_PLACE;
use crate::model::compatibility::{Series, releases_for_architecture};
use crate::model::{Component, ComponentSpec, Part, Version, VersionRange};
use crate::shell::Step;

const NOTHING_LEFT: &str = "The selected toolkit already has all that cudaup can give for this, so the build looks elsewhere or \
    remembers an earlier answer. Clean it, and point any CUDA folder that it names at `cudaup prefix`. Or it was written for another release.";
const NAMES_ITS_COMPILER: &str = "cudaup already offers a compiler that fits, so the build names its own. Look for -ccbin or HOST_COMPILER in its files, and give it g++.";

impl Workspace {
    pub(super) fn cure(&self, diagnosis: &Diagnosis, evidence: &str, facts: &LogFacts) -> Finding {
        let mut findings = [self.unplanned(diagnosis, evidence, facts)];
        let is_replaced = self.plan_for(&mut findings, self.toolkit.as_ref());
        let [mut finding] = findings;
        if finding.requirement.is_some() {
            self.reach_the_build(&mut finding, diagnosis, facts, is_replaced);
        }
        finding
    }

    /// With its own steps, and what it asks of the toolkit.
    pub(super) fn unplanned(
        &self,
        diagnosis: &Diagnosis,
        evidence: &str,
        facts: &LogFacts,
    ) -> Finding {
        let mut finding = Finding {
            advice: diagnosis.advice.clone(),
            ..Finding::new(diagnosis.cause, &diagnosis.summary, evidence)
        };
        match diagnosis.cure {
            CureKind::Nothing => return finding,
            CureKind::NoDriver => return finding.advising(gpu::HOW_TO_GET_A_DRIVER),
            CureKind::LibraryPath if !cfg!(windows) => return self.clear_loader_path(finding),
            CureKind::Variables => {
                finding.fix.extend(self.dangling_compiler_variables().map(Step::Unset));
            }
            CureKind::Compiler => {
                let are_set = compiler::VARIABLES
                    .iter()
                    .copied()
                    .filter(|it| self.env().has(it) && !self.is_cudaups_choice(it));
                finding.fix.extend(are_set.map(Step::Unset));
            }
            _ => {}
        }
        Finding { requirement: self.requirement(diagnosis, facts), ..finding }
    }

    /// `None` if nothing here tells which toolkit would do.
    fn requirement(&self, diagnosis: &Diagnosis, facts: &LogFacts) -> Option<Requirement> {
        let (cure, used) = (diagnosis.cure, facts.release.as_ref());
        let mut cuda = diagnosis.cuda.clone();
        let is_by_release = matches!(
            cure,
            CureKind::Newer | CureKind::Older | CureKind::Msvc | CureKind::Gpu | CureKind::Driver
        );
        if is_by_release && cuda == VersionRange::default() {
            cuda = self.releases_that_cure(cure, used)?;
        }
        let of_major = |version: &Version| VersionRange::of(Version::new(&[version.major()]));
        let open_start = cuda.since.as_ref().filter(|_| cuda.until.is_none()).map(of_major);
        let own = Constraint::required(cuda, "this build");
        let architectures = match (cure, diagnosis.gpu) {
            (CureKind::Architectures, _) => ArchitectureNeed::Any,
            (CureKind::Triton, Some(gpu)) => ArchitectureNeed::This(gpu),
            (CureKind::OtherArchitectures, _) => ArchitectureNeed::Avoidable(own.clone()),
            _ => ArchitectureNeed::Nothing,
        };
        let mut constraints = Vec::from_iter((cure != CureKind::OtherArchitectures).then_some(own));
        let mut add = |cuda: Option<VersionRange>, evidence: &str, strength| {
            constraints.extend(cuda.map(|it| Constraint::required(it, evidence).with(strength)));
        };
        // What a log shows of an isolated build's framework, or of a wrong one, says nothing of the user's.
        if !matches!(diagnosis.cause, Cause::BuildIsolation | Cause::FrameworkMismatch) {
            let major = |mark| facts.marks.get(&mark)?.parse().ok().map(VersionRange::of);
            add(major(Mark::NeededMajor), "the program", Strength::Required);
            let is_torchs =
                facts.marks.contains_key(&Mark::TorchBuild) && self.frameworks().is_empty();
            add(
                used.filter(|_| is_torchs).map(of_major),
                "the PyTorch in the log",
                Strength::Required,
            );
            add(major(Mark::LikelyMajor), "a package", Strength::Preferred);
            add(used.map(|it| VersionRange::of(it.series())), "the log", Strength::Preferred);
        }
        let named = hard_coded::in_folder(&self.folder, None)
            .find_map(|it| it.series)
            .filter(|_| facts.marks.contains_key(&Mark::UsrLocal));
        add(named.map(VersionRange::of), "the path in the build's files", Strength::Required);
        add(self.release().map(of_major), "the present toolkit", Strength::Familiar);
        add(open_start, "the least step", Strength::Familiar);

        // A framework loads its own libraries, so its extensions need only their headers.
        let needs_only_headers = diagnosis.cause == Cause::MissingHeader
            && self.frameworks().iter().any(|it| it.torch().is_some());
        let smallest = |spec: ComponentSpec| {
            let headers = Component::new(spec.component.family(), Part::Headers);
            if needs_only_headers && spec.component.usual_parts().contains(&headers) {
                headers.into()
            } else {
                spec
            }
        };
        Some(Requirement {
            constraints,
            components: diagnosis
                .components
                .iter()
                .map(|it| smallest(self.obtainable(it.clone())))
                .collect(),
            gcc: (cure == CureKind::Compiler).then(|| diagnosis.gcc.clone()),
            is_cudaups: cure == CureKind::AmendedHeaders,
            architectures,
        })
    }

    /// Adds the steps by which the build gets the planned toolkit, as far as it does not have it already.
    fn reach_the_build(
        &self,
        finding: &mut Finding,
        diagnosis: &Diagnosis,
        facts: &LogFacts,
        is_replaced: bool,
    ) {
        let is_pinned = self.project().is_some() || finding.fix.iter().any(Step::is_pinning);
        let is_pythons = facts.marks.contains_key(&Mark::Python)
            || matches!(diagnosis.cure, CureKind::Triton | CureKind::Xla);
        let folder = self.project().map_or(&self.folder, |it| &it.folder);
        let environment = binding::candidate(&self.context, folder)
            .filter(|(_, verdict)| is_pythons && is_pinned && verdict.is_ok());
        let is_bound = environment.as_ref().is_some_and(|(it, _)| {
            Binding::of_project(self.home(), folder).iter().any(|bound| bound.environment == *it)
        });
        finding.fix.extend(environment.iter().filter(|_| !is_bound).map(|(path, _)| {
            Step::Run(vec!["cudaup".into(), "venv".into(), path.to_string_lossy().into()])
        }));

        let rerun = self.rerun_for(diagnosis, facts);
        let mut variables = Vec::new();
        if let Some(folder) = &diagnosis.include {
            let (name, separator) = if cfg!(windows) { ("INCLUDE", ';') } else { ("CPATH", ':') };
            variables.push(Step::AppendInPrefix(name, separator, "", format!("/include/{folder}")));
        }
        // An environment's own Python gets these by itself.
        match diagnosis.cure {
            CureKind::Xla if environment.is_none() => variables.push(Step::AppendInPrefix(
                "XLA_FLAGS",
                ' ',
                "--xla_gpu_cuda_data_dir=",
                String::new(),
            )),
            CureKind::Triton if environment.is_none() => {
                variables.push(Step::SetInPrefix("TRITON_PTXAS_PATH", "/bin/ptxas"));
            }
            _ => {}
        }
        variables.retain(|step| is_replaced || !self.is_in_force(step));
        // `cudaup pip install` takes the place of the path that named the environment.
        let named = self
            .build
            .as_ref()
            .and_then(Build::environment)
            .filter(|_| rerun == Rerun::WithoutIsolation);
        variables.extend(named.map(|it| Step::Set("VIRTUAL_ENV", it.into())));

        let folders = self.build.iter().flat_map(|it| it.folders(&self.folder));
        let is_stale = |folder: &PathBuf| {
            is_replaced
                || self
                    .toolkit
                    .as_ref()
                    .is_some_and(|it| configured_otherwise(folder, it).is_some())
        };
        finding.stale = folders.filter(is_stale).map(|it| StaleFolder::at(&it)).collect();
        finding.fix.extend(finding.stale.iter().map(StaleFolder::step));
        let is_changed = !finding.fix.is_empty() || !variables.is_empty();
        let is_repinned = finding.fix.iter().any(Step::is_pinning);
        if self.build.as_ref().is_some_and(|it| it.request.is_some()) {
            finding.fix.retain(|it| *it != Step::Unset(crate::env::variables::TOOLKIT));
        }
        if !is_changed && self.is_entered() && rerun == Rerun::InEnvironment {
            return finding.advise(if diagnosis.cure == CureKind::Compiler {
                NAMES_ITS_COMPILER
            } else {
                NOTHING_LEFT
            });
        }
        finding.rerun = self.build.as_ref().and_then(|it| it.again(rerun, is_repinned));
        let needs_entering = !self.is_entered() || is_changed;
        finding.fix.extend(
            (finding.rerun.is_none() && needs_entering && environment.is_none())
                .then_some(Step::Enter),
        );
        if finding.fix.contains(&Step::Enter) && diagnosis.cure == CureKind::Variables {
            variables.push(Step::SetInPrefix("CUDA_HOME", ""));
        }
        finding.fix.extend(variables);
        if finding.rerun.is_some() && rerun == Rerun::WithUsrLocal {
            finding.advise(
                "The build names /usr/local/cuda, which --usr-local makes the selected toolkit.",
            );
        }
        match (&finding.rerun, rerun) {
            (Some(words), _) => finding.fix.push(Step::Run(words.iter().map(|it| it.to_string_lossy().into()).collect())),
            (None, Rerun::WithUsrLocal) => finding.advise("The build names /usr/local/cuda, so run it under `cuda-env --usr-local`."),
            (None, Rerun::WithoutIsolation) => finding.advise(
                "Install the package with `cudaup pip install`, which passes --no-build-isolation. For `uv sync`, run `cudaup init`.",
            ),
            (None, Rerun::InEnvironment) if finding.fix.contains(&Step::Enter) => {
                finding.advise("In other shells, put `cuda-env` before the build.");
            }
            (None, Rerun::InEnvironment) => {}
        }
    }

    fn rerun_for(&self, diagnosis: &Diagnosis, facts: &LogFacts) -> Rerun {
        let is_covered = self.build.as_ref().is_some_and(Build::has_usr_local)
            || self
                .toolkit
                .as_ref()
                .is_some_and(|it| files::is_same(&it.prefix, USUAL_PLACE.as_ref()));
        // The log of a build outside the environment may name that path only as a default.
        let is_named = facts.marks.contains_key(&Mark::UsrLocal) && self.is_entered()
            || hard_coded::in_folder(&self.folder, None).next().is_some();
        match diagnosis.cause {
            Cause::BuildIsolation => Rerun::WithoutIsolation,
            _ if cfg!(target_os = "linux") && is_named && !is_covered => Rerun::WithUsrLocal,
            _ => Rerun::InEnvironment,
        }
    }

    fn is_in_force(&self, step: &Step) -> bool {
        let (name, ending) = match step {
            Step::SetInPrefix(name, ending) => (name, *ending),
            Step::AppendInPrefix(name, _, _, ending) => (name, &**ending),
            _ => return false,
        };
        let wanted = self.toolkit.as_ref().map(|it| format!("{}{ending}", it.prefix.display()));
        self.env().text(name).zip(wanted).is_some_and(|(value, wanted)| value.contains(&wanted))
    }

    fn is_cudaups_choice(&self, variable: &str) -> bool {
        Changes::to(self.env()).users_value(variable).is_ok_and(|it| it.is_none())
    }

    fn clear_loader_path(&self, mut finding: Finding) -> Finding {
        let mut entries = self.env().paths(LOADER_PATH);
        entries.retain(|entry| !holds_cuda_libraries(entry));
        let rest = std::env::join_paths(entries).ok().filter(|rest| !rest.is_empty());
        if rest.as_deref() != self.env().get(LOADER_PATH)
            || self.build.is_none() && rest.is_none() && !self.is_entered()
        {
            finding.fix.push(Step::put(LOADER_PATH, rest));
            finding.rerun =
                self.build.as_ref().filter(|it| !it.is_entered).map(|it| it.words.clone());
            finding.advise("To make that last, correct your shell's profile.");
        } else {
            finding.advise("No such folder is on LD_LIBRARY_PATH here. Look at /etc/ld.so.conf.d, and at the versions of the environment's own NVIDIA packages.");
        }
        finding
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
