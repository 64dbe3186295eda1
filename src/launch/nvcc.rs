//! The command for NVIDIA's nvcc, with what cudaup adds before the user's arguments.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow};

use super::alias::safe_path;
use super::call::Call;
use super::pins::CallContext;
use super::{cmake, dependency_header, mixing, run_path, windows};
use crate::environment::Changes;
use crate::home::settings::Setting;
use crate::home::toolkit::REAL_NVCC;
use crate::home::{Home, Settings, Toolkit, variables};
use crate::host::compiler;
use crate::model::Hint;
use crate::select::Selection;

pub(super) struct Nvcc<'a> {
    pub site: &'a CallContext<'a>,
    pub settings: &'a Settings,
    pub toolkit: &'a Toolkit,
    /// `None` if nothing but the path of a prefix's own nvcc chose the toolkit.
    pub selection: Option<&'a Selection>,
    pub is_shim: bool,
}

impl Nvcc<'_> {
    pub fn command(&self, arguments: &[OsString], note: &dyn Fn(&str)) -> Result<Command> {
        let Self { site, toolkit, selection, .. } = *self;
        let mut changes = Changes::of(site.home, toolkit, selection)?;
        // The environment may have lost flags that were for another toolkit.
        let call =
            &Call::of(arguments, |name| Some(changes.get(name)?.to_string_lossy().into_owned()));
        let mut flags = Vec::new();
        let mut called_as = toolkit.installed_program("nvcc")?;
        let program =
            if toolkit.link.is_none() { toolkit.program(REAL_NVCC) } else { called_as.clone() };

        if call.builds() {
            site.build.map_or(Ok(()), |build| cmake::check(build, toolkit, selection))?;
            mixing::check(call, toolkit)?;
            site.note_objects(selection);
        }
        if cfg!(windows) {
            flags = windows::nvcc_flags(toolkit, call, &mut changes)?;
        } else if call.has_operands() {
            let prefix = safe_path(&toolkit.prefix)?;
            let within = |path: PathBuf| {
                path.strip_prefix(&toolkit.prefix).map_or(path.clone(), |it| prefix.join(it))
            };
            called_as = within(called_as);
            if let Some(compiler) = host_compiler(site.home, toolkit, call, &changes)? {
                flags.extend(["-ccbin".into(), within(compiler).into()]);
            }
            flags.extend(dependency_header::flags(site, selection, self.is_shim, &mut changes)?);
            if let Some(libraries) = run_path::library_folder(toolkit).filter(|_| call.links()) {
                if mixing::searches_distributions_toolkit(call) {
                    flags.extend(["-L".into(), within(libraries.clone()).into()]);
                }
                flags.extend(self.run_path(call, &libraries, &mut changes));
                run_path::stub_notes(call, toolkit)?.iter().for_each(|line| note(line));
            }
        }

        if !program.exists() {
            return Err(anyhow!("{} is missing", program.display())
                .hint(format!("run `{}`", toolkit.command_to_repair())));
        }
        let mut command = Command::new(program);
        // nvcc looks for its profile beside argv[0].
        #[cfg(unix)]
        std::os::unix::process::CommandExt::arg0(&mut command, called_as);
        #[cfg(not(unix))]
        drop(called_as);
        changes.apply_to(command.args(flags).args(arguments));
        Ok(command)
    }

    fn run_path(&self, call: &Call, libraries: &Path, changes: &mut Changes) -> Vec<OsString> {
        if self.settings.run_path() {
            return run_path::run_path_flags(call, libraries, changes);
        }
        // For the gcc add-on, which reads no settings file.
        changes.set(&variables::for_setting(&Setting::RunPath.to_string()), "false");
        Vec::new()
    }
}

/// What to pass as `-ccbin`, if nvcc would not take the right compiler by itself.
fn host_compiler(
    home: &Home,
    toolkit: &Toolkit,
    call: &Call,
    changes: &Changes,
) -> Result<Option<PathBuf>> {
    if call.names_host_compiler() {
        return Ok(None);
    }
    // nvcc ignores NVCC_CCBIN up to 12.4, and CUDAHOSTCXX always.
    if let Some(chosen) = compiler::VARIABLES.iter().find_map(|name| changes.get(name)) {
        return Ok(Some(chosen.into()));
    }
    match compiler::for_toolkit(home, toolkit) {
        Ok(compiler) => Ok((!compiler.is_machine_default).then_some(compiler.cxx)),
        Err(_) if call.takes_any_compiler() => Ok(None),
        Err(error) => Err(error),
    }
}
