//! Flags that lead to another toolkit's headers or libraries, which would beat nvcc's own.

use std::path::Path;

use anyhow::{Result, anyhow};

use super::call::Call;
use crate::env::{Env, variables};
use crate::files;
use crate::home::Home;
use crate::host::python;
use crate::model::{Hint, Version};
use crate::toolkit::{RUNTIME_HEADER, Toolkit, holds_runtime, release_around, release_in_header};

/// gcc searches these after nvcc's own folder, wherever the command line has them.
const STANDARD_INCLUDES: &[&str] = &["/usr/include", "/usr/local/include"];

pub(super) fn check(call: &Call, toolkit: &Toolkit, home: &Home) -> Result<()> {
    let mut folders = ["-I", "-isystem", "-L"].into_iter().flat_map(|flag| call.list(flag));
    let is_homes = |folder: &Path| folder.parent() == Some(home.root()) && home.is_only_cudaups();
    if let Some(folder) = folders.find(|it| is_homes(Path::new(it))) {
        return Err(anyhow!("the build takes the folder above the nvcc shim for the toolkit, and names {folder}; CUDA {} is in {}", toolkit.name(), toolkit.prefix.display())
            .hint("run it under `cuda-env`, which sets CUDA_HOME"));
    }
    let stop = |flag: &str, folder: &Path, what: &str, release: Version| {
        if release == toolkit.release().series() {
            return Ok(());
        }
        Err(anyhow!(
            "`{flag} {}` leads to the {what} of CUDA {release}, but this is the nvcc of CUDA {}",
            folder.display(),
            toolkit.name()
        )
        .hint(format!(
            "drop that flag or point it into {}; if the build takes it from CUDA_HOME or the like, configure it afresh under `cuda-env`",
            toolkit.prefix.display()
        )))
    };
    for flag in ["-I", "-isystem"].into_iter().filter(|_| call.sources().next().is_some()) {
        for folder in call.list(flag).iter().map(Path::new) {
            let is_standard =
                STANDARD_INCLUDES.iter().any(|standard| folder == Path::new(standard));
            if !is_standard
                && !is_own(folder, toolkit)
                && let Some(release) = release_in_header(&folder.join(RUNTIME_HEADER))
            {
                stop(flag, folder, "headers", release)?;
            }
        }
    }
    for folder in call.list("-L").iter().map(Path::new).filter(|_| call.links()) {
        if !is_own(folder, toolkit)
            && !is_distributions(folder)
            && holds_runtime(folder)
            && let Some(release) =
                dunce::canonicalize(folder).ok().and_then(|it| release_around(&it))
        {
            stop("-L", folder, "libraries", release)?;
        }
    }
    Ok(())
}

/// Stops an isolated build that has fetched another PyTorch than the one that will load the result.
pub(super) fn check_torch(call: &Call, env: &Env) -> Result<()> {
    let Some(target) = env.path(variables::FRAMEWORK) else { return Ok(()) };
    let is_isolated = |folder: &String| {
        ["pip-build-env-", "builds-v", "build-env-"].iter().any(|it| folder.contains(it))
    };
    let folders =
        ["-I", "-isystem"].into_iter().flat_map(|flag| call.list(flag)).filter(is_isolated);
    let torch_in = |site: &Path| {
        python::packages(site)
            .into_iter()
            .find(|(name, _)| name == "torch")
            .map(|(_, version)| version)
    };
    let Some(used) = folders
        .filter(|it| Path::new(it).ends_with("torch/include"))
        .find_map(|it| torch_in(Path::new(&it).ancestors().nth(2)?))
    else {
        return Ok(());
    };
    let wanted: Vec<String> = if target.is_dir() {
        python::visible_packages(&target).iter().filter_map(|site| torch_in(site)).collect()
    } else {
        let lock = files::read_text(&target)?.unwrap_or_default();
        python::locked_torch(&lock).into_iter().map(str::to_owned).collect()
    };
    match wanted.first().filter(|_| !wanted.contains(&used)) {
        Some(wanted) => Err(anyhow!(
            "this isolated build has fetched torch {used}, but {} has torch {wanted}",
            target.display()
        )
        .hint("install it with `cudaup pip install`; for `uv sync`, run `cudaup init`")),
        None => Ok(()),
    }
}

/// Whether the link searches a folder that a distribution's toolkit shares with all other libraries.
pub(super) fn searches_distributions_toolkit(call: &Call) -> bool {
    call.list("-L")
        .iter()
        .map(Path::new)
        .any(|folder| is_distributions(folder) && holds_runtime(folder))
}

fn is_distributions(folder: &Path) -> bool {
    let is_multiarch = folder.to_string_lossy().trim_end_matches('/').ends_with("-linux-gnu");
    let top = if is_multiarch { folder.parent().unwrap_or(folder) } else { folder };
    ["/usr/lib", "/usr/lib64", "/lib", "/lib64"].iter().any(|it| top == Path::new(it))
}

fn is_own(folder: &Path, toolkit: &Toolkit) -> bool {
    !toolkit.is_linked()
        && folder.starts_with(&toolkit.prefix)
        && !folder.iter().any(|name| name == "..")
}
