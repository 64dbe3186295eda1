//! Binds a Python environment to a project, so that its Python has the toolkit's variables however it starts.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result, anyhow};

use super::{Changes, Entry, architectures, conflicts};
use crate::context::Context;
use crate::env::{Env, variables};
use crate::files;
use crate::home::{Home, cache, programs};
use crate::host::bindings::{Binding, MODULE};
use crate::host::frameworks;
use crate::host::python::{self, EnvState, site_packages};
use crate::model::framework::KnownFramework;
use crate::model::{Component, Hint, Platform};
use crate::project::Project;
use crate::select::Selection;
use crate::toolkit::Toolkit;

const SOURCE: &str = include_str!("../../shims/binding.py");

/// With those of architectures and those that can conflict, the variables on which a toolkit's environment depends.
const INPUTS: &str = "HOME XDG_CACHE_HOME XLA_FLAGS TRITON_PTXAS_PATH CC CXX CUDAHOSTCXX NVCC_CCBIN TORCH_EXTENSIONS_DIR \
    PIP_CACHE_DIR CGO_CPPFLAGS CMAKE_TOOLCHAIN_FILE CUDAUP_TOOLKIT CUDAUP_ARCH CUDAUP_CHOSEN CUDAUP_HOME CUDAUP_SHARED";

/// Returns false if it was bound already.
pub fn bind(
    Context { env, home, .. }: &Context,
    environment: &Path,
    project: &Path,
) -> Result<bool> {
    let site = site_packages(environment).pop().filter(|_| python::is_separate(environment));
    let site = site
        .with_context(|| {
            format!("{} is not a venv or conda environment with a Python", environment.display())
        })
        .hint("give the folder that has pyvenv.cfg or conda-meta in it")?;
    let earlier =
        Binding::of_project(home, project).into_iter().find(|it| it.environment == environment);
    if earlier.is_none() {
        unbind(home, environment)?;
    }
    let secret = cache::key(
        format!(
            "{:?} {:?}",
            std::time::SystemTime::now(),
            std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), 0)
        )
        .as_bytes(),
    );
    let token =
        earlier.as_ref().map_or(format!("# cudaup binding {secret}"), |it| it.token.clone());
    let binding = Binding { environment: environment.into(), project: project.into(), token };

    // The home's copy outlives an upgrade of one that pip or cargo installed.
    let own = home.bin().join(Platform::host().program(programs::CUDA_ENV));
    let cuda_env =
        if own.exists() { own } else { programs::beside_running(env, programs::CUDA_ENV)? };
    let command = [&cuda_env, Path::new("--project"), project, Path::new("--binding"), environment];
    let inputs: Vec<&str> =
        INPUTS.split(' ').chain(architectures::variables()).chain(conflicts::variables()).collect();
    // JSON's strings and lists are Python's too, and hold nothing that it would run.
    let code = SOURCE
        .replace('\r', "")
        .replacen("[]  # cudaup fills these in.", &serde_json::to_string(&command)?, 1)
        .replacen(
            "\nINPUTS: \"List[str]\" = []",
            &format!("\nINPUTS = {}", serde_json::to_string(&inputs)?),
            1,
        )
        .replacen(
            "\nCACHE = \"\"",
            &format!(
                "\nCACHE = {}",
                serde_json::to_string(&binding.file(home).with_extension("answers"))?
            ),
            1,
        );
    let write = || -> Result<()> {
        files::replace(
            &site.join(MODULE).with_extension("py"),
            format!("{}\n{code}", binding.token).as_bytes(),
        )?;
        files::replace(
            &site.join(MODULE).with_extension("pth"),
            format!("import {MODULE}\n").as_bytes(),
        )
    };
    write().hint("use an environment that you can write to")?;
    binding.record(home)?;
    Ok(earlier.is_none())
}

/// Returns whether it was bound.
pub fn unbind(home: &Home, environment: &Path) -> Result<bool> {
    let mut was_bound = false;
    for binding in Binding::all(home).iter().filter(|it| it.environment == environment) {
        was_bound |= binding.holds();
        for site in site_packages(environment).iter().filter(|_| binding.holds()) {
            files::remove_file(&site.join(MODULE).with_extension("pth"))?;
            files::remove_files_where(&site.join("__pycache__"), |name, _| {
                name.starts_with(MODULE)
            })?;
            files::remove_file(&site.join(MODULE).with_extension("py"))?;
        }
        let file = binding.file(home);
        files::remove_file(&file.with_extension("answers"))?;
        files::remove_file(&file)?;
        file.ancestors().skip(1).take(2).for_each(files::remove_if_empty);
    }
    Ok(was_bound)
}

/// The environment to bind where the user has named none. The error says why it may not be bound unasked.
pub fn candidate(
    Context { env, home, .. }: &Context,
    project: &Path,
) -> Option<(PathBuf, Result<()>)> {
    let is_environment = |(state, path): &(EnvState, PathBuf)| {
        *state != EnvState::Ambient && python::is_separate(path)
    };
    let (state, path) = python::environments(&[project], env, home).find(is_environment)?;
    if state == EnvState::Bound {
        return Some((path, Ok(())));
    }
    let reason = match other_project(home, &path, project) {
        Some(other) => Some(format!("it is bound to {}", other.display())),
        None => suspicion(env, &path).map(str::to_owned),
    };
    let verdict = reason.map_or(Ok(()), |reason| {
        Err(anyhow!("{} was not bound, since {reason}", path.display())
            .hint("to bind it all the same, give its path to `cudaup venv`"))
    });
    Some((path, verdict))
}

/// The project that would lose `environment` to `project`.
pub fn other_project(home: &Home, environment: &Path, project: &Path) -> Option<PathBuf> {
    let is_others = |it: &Binding| {
        it.environment == environment && it.project != project && it.project.exists() && it.holds()
    };
    Binding::all(home).into_iter().find(is_others).map(|it| it.project)
}

/// It may have come with a clone, or be somebody else's.
fn suspicion(env: &Env, environment: &Path) -> Option<&'static str> {
    let sites = site_packages(environment);
    let mut inner =
        sites.iter().flat_map(|site| site.ancestors()).filter(|it| it.starts_with(environment));
    let is_tracked = |git: PathBuf| {
        // A clone's own settings must not start a program.
        let mut command = Command::new(git);
        command
            .args(["-c", "core.fsmonitor=false", "ls-files", "--", "."])
            .current_dir(environment);
        command.stdin(Stdio::null()).output().is_ok_and(|it| !it.stdout.is_empty())
    };
    let is_in_clone = environment.ancestors().any(|it| it.join(".git").exists());
    if environment.is_symlink() || inner.any(Path::is_symlink) {
        Some("a link leads to it")
    } else if files::owner::other_owner(environment).is_some() {
        Some("another user owns it")
    } else if is_in_clone && env.programs("git").next().is_none_or(is_tracked) {
        Some("git may track it")
    } else {
        None
    }
}

/// What the module has to do: items that each start with a letter, and end in a zero byte.
pub fn answer(context: &Context, project: &Path, environment: &Path) -> Result<Vec<u8>> {
    let Context { env, home, .. } = context;
    let python = python::interpreter(environment);
    let mut watched = vec![
        project.join(crate::project::PIN_FILE),
        project.join("cuda.lock"),
        home.toolkits(),
        home.settings_file(),
        home.links(),
        env.program().into(),
    ];
    watched.extend(site_packages(environment));
    let mut items: Vec<OsString> = Vec::new();
    let mut add = |kind: &str, parts: &[&std::ffi::OsStr]| {
        items.push([kind.into(), parts.join("=".as_ref())].into_iter().collect());
    };

    let selection = || {
        Selection::explicit(env, None)?.map_or_else(
            || Project::open(home, project).and_then(|_| Selection::pinned_at(home, project)),
            |it| Ok(Some(it)),
        )
    };
    let mut changes = Changes::to(env);
    match selection().and_then(|it| it.map_or(Ok(None), |it| Ok(it.toolkit(home)?.zip(Some(it))))) {
        Ok(Some((toolkit, selection))) => {
            changes = Entry {
                context,
                toolkit: &toolkit,
                selection: Some(&selection),
                program: Some(python.as_ref()),
            }
            .changes()?;
            changes.set(variables::ENTERED, "python");
            changes.set(variables::PROJECT, project);
            super::caches::share_downloads(&changes);
            watched.push(crate::toolkit::Receipt::path(&toolkit.prefix));
            watched.extend(
                changes.entries("PATH").into_iter().filter(|it| cache::is_guards_folder(it)),
            );
            for (module, library) in preloads(&toolkit, environment) {
                add("l", &[module.as_ref(), library.as_ref()]);
            }
            for folder in toolkit.layout().programs().iter().filter(|_| cfg!(windows)) {
                add("d", &[folder.as_ref()]);
            }
        }

        // A build must not go on to whatever toolkit it finds. The path tells the user what to do.
        Err(_) if watched[0].exists() => {
            for name in ["CUDA_HOME", "CUDA_PATH"] {
                changes.set(name, project.join("no toolkit; run cudaup install"));
            }
        }
        _ => {}
    }
    for (name, value) in changes.iter() {
        match value {
            Some(value) => add("s", &[name.as_ref(), value]),
            None => add("u", &[name.as_ref()]),
        }
    }
    for path in &watched {
        add("w", &[path.as_ref()]);
    }
    Ok(items.join("\0".as_ref()).into_encoded_bytes())
}

/// The toolkit's libraries that each framework's module loads by name, and no wheel has.
fn preloads(toolkit: &Toolkit, environment: &Path) -> Vec<(&'static str, PathBuf)> {
    let mut libraries = files::entries(&toolkit.layout().libraries).unwrap_or_default();
    libraries.retain(|(name, _)| {
        name.split_once(".so.")
            .is_some_and(|(_, number)| !number.contains('.') || name.contains("builtins"))
    });
    // Those that others need come first.
    libraries.sort_by_key(|(name, _)| {
        !["libnvJitLink", "libcublasLt", "libnvrtc-builtins"].iter().any(|it| name.starts_with(it))
    });
    let mut preloads = Vec::new();
    for framework in frameworks::installed_in(EnvState::Bound, environment) {
        let Some(module) =
            KnownFramework::named(&framework.name).and_then(|it| it.module.as_deref())
        else {
            continue;
        };
        let is_lacked = |name: &str| {
            !name.starts_with("libnvblas")
                && Component::owning(&format!("lib64/{name}"))
                    .is_some_and(|owner| framework.lacks.iter().any(|it| it == owner.family()))
        };
        preloads.extend(
            libraries
                .iter()
                .filter(|(name, _)| is_lacked(name))
                .map(|(_, path)| (module, path.clone())),
        );
    }
    preloads
}
