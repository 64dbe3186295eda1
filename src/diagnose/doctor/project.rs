//! The project's frameworks, build folders and build files, against the toolkit.

use std::path::Path;

use super::Report;
use crate::diagnose::cmake::{self, StaleCache};
use crate::diagnose::provide::Requirement;
use crate::diagnose::{Cause, Finding, Workspace};
use crate::environment::outputs::SourceTree;
use crate::host::cmake::CACHE_FILE;
use crate::host::frameworks::Framework;
use crate::launch::tools::reconfigure;
use crate::model::text::excerpt;
use crate::model::{Version, VersionRange};
use crate::shell::Step;
use crate::toolkit::{Toolkit, release_of_folder};
use crate::{environment, files};

const USUAL_PLACE: &str = "/usr/local/cuda";

/// Build files, and how each reads `CUDA_HOME` if a plain replacement can say that.
const BUILD_FILES: &[(&str, Option<&str>)] = &[
    ("{Makefile,makefile,GNUmakefile,Makefile.config,*.mk}", Some("$(CUDA_HOME)")),
    ("{CMakeLists.txt,*.cmake}", Some("$ENV{CUDA_HOME}")),
    ("*.sh", Some("${CUDA_HOME}")),
    ("{setup.py,setup.cfg,build.py,build.rs,meson.build,CMakePresets.json,.bazelrc}", None),
];

pub(super) fn check(workspace: &Workspace, toolkit: Option<&Toolkit>, report: &mut Report) {
    for framework in workspace.frameworks() {
        let build = if framework.cuda.is_empty() {
            "the CPU".into()
        } else {
            format!("CUDA {}", crate::model::text::listed(&framework.cuda))
        };
        report.fact(
            "framework",
            format_args!("{framework} for {build} ({})", framework.source.display()),
        );
    }
    let Some(toolkit) = toolkit else { return };
    let release = toolkit.release();
    report.findings.extend(stale_objects(workspace, toolkit));
    if environment::entered(&workspace.context).is_none() {
        report.findings.extend(stale_wheels(workspace, toolkit));
        report.findings.extend(blind_ccache(workspace));
    }
    report
        .findings
        .extend(workspace.frameworks().iter().find_map(|it| mismatch(workspace, it, release)));
    let project =
        workspace.selected().and_then(|selection| selection.project()).map(|it| &it.folder);
    for folder in
        std::iter::once(&workspace.folder).chain(project.filter(|it| **it != workspace.folder))
    {
        let caches = cmake::stale_caches(folder, toolkit);
        report.findings.extend(caches.iter().map(|cache| stale(cache, release)));
        // CMake writes the toolkit's path into the files that it generates.
        if workspace.toolkit.is_some() && !folder.join(CACHE_FILE).exists() {
            let entries = files::entries(folder).unwrap_or_default();
            report
                .findings
                .extend(entries.iter().filter_map(|(name, path)| hard_coded(name, path, release)));
        }
    }
}

fn mismatch(workspace: &Workspace, framework: &Framework, release: &Version) -> Option<Finding> {
    let cuda = framework
        .cuda
        .last()
        .filter(|_| !framework.cuda.iter().any(|cuda| cuda.covers(release)))?;
    let summary = format!("{framework} is built for CUDA {cuda}, but CUDA {release} applies here");
    let fix = workspace
        .provide(&Requirement { cuda: VersionRange::of(cuda.clone()), ..Requirement::default() });
    // PyTorch refuses another major version, and only remarks on another minor one.
    let is_harmless = cuda.major() == release.major() || !framework.is_in_use;
    let finding = Finding::new(Cause::FrameworkMismatch, summary, framework.source.display());
    Some(finding.warning_if(is_harmless).fixed_by(fix.unwrap_or_default()))
}

fn stale(cache: &StaleCache, release: &Version) -> Finding {
    let summary = format!(
        "{} was configured with another toolkit than CUDA {release}",
        cache.folder.display()
    );
    let finding = Finding::new(Cause::StaleCmakeCache, summary, &cache.evidence);
    // Visual Studio's toolset is fixed for good.
    if cache.is_studios {
        return finding
            .fixed_by([cache.set_aside()])
            .advising("Then configure again with `cuda-env cmake`.");
    }
    finding.fixed_by([reconfigure(cache.tool, &cache.folder)])
}

/// A build in which no program of cudaup's runs would keep them.
fn stale_objects(workspace: &Workspace, toolkit: &Toolkit) -> Option<Finding> {
    let stamp = workspace.entry(toolkit).stamp(&environment::Changes::to(workspace.env()), None);
    let (file, other) = SourceTree::around(workspace.env(), &workspace.folder)
        .stale_file(workspace.home(), &stamp)?;
    let summary = format!(
        "files here were compiled with CUDA {other}, but CUDA {} is selected",
        toolkit.name()
    );
    let finding = Finding::new(Cause::MixedToolkits, summary, file.display());
    Some(finding.fixed_by([Step::Enter]).advising("A build under cuda-env compiles them again."))
}

fn stale_wheels(workspace: &Workspace, toolkit: &Toolkit) -> Option<Finding> {
    let record = SourceTree::around(workspace.env(), &workspace.folder).record(workspace.home())?;
    let other = record.stamp.cached.filter(|it| *it != toolkit.name())?;
    let summary = format!(
        "pip, uv or cargo has kept what CUDA {other} built for this project, and reuses it outside cuda-env"
    );
    Some(
        Finding::new(Cause::MixedToolkits, summary, record.root.display())
            .warning()
            .fixed_by([Step::Enter]),
    )
}

/// Where ccache runs no preprocessor, a shim cannot show it that the toolkit has changed.
fn blind_ccache(workspace: &Workspace) -> Option<Finding> {
    let env = workspace.env();
    let ccache = env.programs("ccache").next()?;
    let settings = String::from_utf8(
        std::process::Command::new(&ccache).arg("--show-config").output().ok()?.stdout,
    )
    .ok()?;
    let is_blind = cfg!(windows)
        || settings.contains("depend_mode = true") && settings.contains("time_macros");
    let summary = "ccache, in front of the nvcc shim, can return another toolkit's objects";
    is_blind.then(|| {
        Finding::new(Cause::MixedToolkits, summary, ccache.display())
            .warning()
            .fixed_by([Step::Enter])
    })
}

fn hard_coded(name: &str, file: &Path, release: &Version) -> Option<Finding> {
    let (_, variable) = BUILD_FILES.iter().find(|(names, _)| fast_glob::glob_match(names, name))?;
    let text = files::read_text(file).ok()??;
    let (number, line) = (1..).zip(text.lines()).find(|(_, line)| {
        // A default that the environment overrides does no harm.
        let is_default =
            ["?=", ":-", "environ", "getenv", "env::var"].iter().any(|sign| line.contains(sign));
        let code = line.split('#').next().unwrap_or_default();
        code.split_once(USUAL_PLACE).is_some_and(|(_, rest)| {
            let suffix = rest.split(|c: char| !c.is_ascii_digit() && c != '-' && c != '.').next();
            let folder = format!("{USUAL_PLACE}{}", suffix.unwrap_or_default());
            !is_default && release_of_folder(folder.as_ref()) != Some(release.series())
        })
    })?;
    let summary =
        format!("{name} names {USUAL_PLACE}, which is not CUDA {release}, whatever is selected");
    let evidence = format!("{}:{number}: {}", file.display(), excerpt(line.trim()));
    // It may be one of several places that the build tries.
    let finding = Finding::new(Cause::HardCodedPath, summary, evidence).warning();
    let Some(variable) = variable.filter(|_| cfg!(unix)) else {
        return Some(
            finding.advising("Read the toolkit's folder from CUDA_HOME, which cuda-env sets."),
        );
    };
    // An assignment to CUDA_HOME must not come to refer to itself.
    let script = format!(
        r"/^(export +)?CUDA_HOME *:?= *.?\/usr\/local\/cuda/d; /CUDA_HOME *\?=/!s#{USUAL_PLACE}(-[0-9.]*[0-9])?#{variable}#g"
    );
    let edit = Step::Run(
        ["sed", "-E", "-i.orig", &script, &file.to_string_lossy()].map(Into::into).into(),
    );
    Some(finding.fixed_by([edit, Step::Enter]))
}
