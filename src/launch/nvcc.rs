//! NVIDIA's nvcc, with what cudaup adds before the user's arguments.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow};
use log::{debug, info};

use super::call::Call;
use super::pins::CallContext;
use super::{alias, dependency_header, gencode, mixing, run_path};
use crate::env::variables;
use crate::environment::{Changes, Entry};
use crate::home::settings::Setting;
use crate::host::compiler::HostCompiler;
use crate::host::msvc::{PROMPT_VARIABLES, VCVARS_VERSION};
use crate::model::Hint;
use crate::toolkit::Toolkit;

/// All that is decided about one call.
pub(super) struct Invocation {
    program: PathBuf,
    /// nvcc looks for its profile beside `argv[0]`.
    called_as: PathBuf,
    /// Flags, and the reason for each group.
    added: Vec<(Vec<OsString>, String)>,
    /// The user's, less the architectures that are not wanted.
    arguments: Vec<OsString>,
    /// Flags that go after the user's.
    appended: Vec<OsString>,
    changes: Changes,
    /// What the user should know before nvcc runs.
    notes: Vec<String>,
}

/// Plans the call, and writes the few files that it needs.
pub(super) fn launch(
    site: &CallContext,
    entry: Entry,
    arguments: &[OsString],
    is_shim: bool,
) -> Result<Command> {
    let prefix = &entry.toolkit.prefix;
    let safe_prefix = if site.call.has_operands() || cfg!(windows) {
        alias::safe_path(&entry.context.env, prefix)?
    } else {
        prefix.clone()
    };
    let mut invocation = Invocation::plan(site, entry, arguments, &safe_prefix)?;
    if site.call.builds() {
        site.note_objects(entry.selection);
        if is_shim || !entry.context.env.has(variables::ENTERED) {
            site.claim_folder(&entry.stamp(&invocation.changes, None))?;
        }
        site.check_objects(entry.toolkit)?;
    }
    if !cfg!(windows) {
        let flags =
            dependency_header::flags(site, entry.selection, is_shim, &mut invocation.changes)?;
        invocation.add(flags, "it shows build tools what the object depends on");
    }
    Ok(invocation.command())
}

impl Invocation {
    /// With nothing added or checked.
    pub fn bare(toolkit: &Toolkit, arguments: &[OsString]) -> Result<Self> {
        let (called_as, program) = (toolkit.installed_program("nvcc")?, toolkit.real_nvcc());
        if !program.exists() {
            return Err(anyhow!("{} is missing", program.display())
                .hint(format!("run `{}`", toolkit.command_to_repair())));
        }
        Ok(Self {
            program,
            called_as,
            added: Vec::new(),
            arguments: arguments.into(),
            appended: Vec::new(),
            changes: Changes::default(),
            notes: Vec::new(),
        })
    }

    /// Fails if the call would mix toolkits. `safe_prefix` is the path by which nvcc has to know its toolkit.
    fn plan(
        site: &CallContext,
        entry: Entry,
        arguments: &[OsString],
        safe_prefix: &Path,
    ) -> Result<Self> {
        let Entry { context, toolkit, .. } = entry;
        let within = |path: &Path| {
            path.strip_prefix(&toolkit.prefix).map_or(path.into(), |it| safe_prefix.join(it))
        };
        let mut this =
            Self { changes: entry.changes_for_nvcc()?, ..Self::bare(toolkit, arguments)? };
        this.called_as = within(&this.called_as);
        if cfg!(windows) {
            this.program = within(&this.program);
            // These usually lie in the user's profile too.
            for name in ["TEMP", "TMP"] {
                if let Some(safe) =
                    context.env.path(name).and_then(|it| alias::safe_path(&context.env, &it).ok())
                {
                    this.changes.set(name, safe);
                }
            }
        }
        // The environment may have lost flags that were for another toolkit.
        let env = this.changes.result();
        let call = &Call::of(&env, arguments);
        if call.builds() {
            site.check_build_folder(toolkit)?;
            mixing::check(call, toolkit, &context.home)?;
            mixing::check_torch(call, &env)?;
        }
        let (kept, flags) = gencode::fit(call, arguments, &entry.targets(), toolkit.release());
        if kept.len() < arguments.len() {
            debug!(
                "dropping {} words for architectures that are not wanted",
                arguments.len() - kept.len()
            );
        }
        this.arguments = kept;
        this.add(flags, "the pin or --arch names these architectures");

        if call.has_operands() && !call.names_host_compiler() {
            let machine = context.machine.under(env.clone());
            // With no Visual Studio in sight, nvcc may still know better.
            let compiler =
                if call.takes_any_compiler() || cfg!(windows) && !machine.has_a_compiler() {
                    machine.any_host_compiler(toolkit)
                } else {
                    Some(machine.host_compiler(toolkit)?)
                };
            compiler.map_or(Ok(()), |compiler| this.use_compiler(&compiler, within))?;
        }

        let layout = toolkit.layout();
        if call.links() && !cfg!(windows) && !layout.is_systems() {
            if mixing::searches_distributions_toolkit(call) {
                this.add(
                    vec!["-L".into(), within(&layout.libraries).into()],
                    "a distribution's toolkit would come first",
                );
            }
            if context.settings.run_path() {
                if let Some(flags) = run_path::flags(call, toolkit, &env) {
                    this.add(
                        run_path::KIND.map(Into::into).into(),
                        "a stale LD_LIBRARY_PATH then cannot beat the run path",
                    );
                    this.appended = flags;
                }
            } else {
                // For the gcc add-on, which reads no settings file.
                this.changes.set(&variables::for_setting(&Setting::RunPath.to_string()), "false");
            }
            this.notes = run_path::stub_notes(call, toolkit)?;
        }
        Ok(this)
    }

    fn use_compiler(
        &mut self,
        compiler: &HostCompiler,
        within: impl Fn(&Path) -> PathBuf,
    ) -> Result<()> {
        debug!("the host compiler is {compiler}");
        if let HostCompiler::Msvc(toolset) = compiler {
            // nvcc 13 wants the compiler on PATH even with -ccbin.
            self.changes.prepend("PATH", toolset.compilers.clone())?;
            // The headers come from the set-up script, which takes the newest toolset unless told otherwise,
            // and which nvcc skips, or which goes astray, in what looks like a developer prompt.
            self.changes.set(VCVARS_VERSION, toolset.version.to_string());
            for name in PROMPT_VARIABLES {
                self.changes.remove(name);
            }
        }
        if let Some(program) = compiler.ccbin() {
            self.add(
                vec!["-ccbin".into(), within(program.as_ref()).into()],
                "nvcc would take another",
            );
        }
        Ok(())
    }

    fn add(&mut self, flags: Vec<OsString>, reason: &str) {
        if !flags.is_empty() {
            self.added.push((flags, reason.into()));
        }
    }

    pub fn command(self) -> Command {
        let mut command = Command::new(&self.program);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::arg0(&mut command, &self.called_as);
        for (flags, reason) in self.added {
            debug!("adding `{}`: {reason}", flags.join(" ".as_ref()).display());
            command.args(flags);
        }
        for note in self.notes {
            info!("{note}");
        }
        debug!("running {} as {}", self.program.display(), self.called_as.display());
        if !self.appended.is_empty() {
            debug!(
                "appending `{}`: it links one of the toolkit's shared libraries",
                self.appended.join(" ".as_ref()).display()
            );
        }
        self.changes.apply_to(command.args(self.arguments).args(self.appended));
        command
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::context::Context;
    use crate::env::Env;
    use crate::home::{Home, Settings};
    use crate::host::compiler::{Identity, Vendor};

    /// The flags that a call of 11.8's nvcc gets, on a machine with gcc 14 and `g++-11`.
    fn planned(variables: &[(&str, &str)], line: &str) -> Result<String> {
        let folder = tempfile::tempdir()?;
        let root = folder.path();
        for (name, number) in [("cuda", 11080), ("other", 12040)] {
            testkit::write(
                &root.join(name).join("include/cuda_runtime_api.h"),
                format!("#define CUDART_VERSION {number}"),
            );
        }
        for name in ["cuda/bin/nvcc", "bin/gcc", "bin/g++", "bin/gcc-11", "bin/g++-11"] {
            std::fs::create_dir_all(root.join(name).parent().unwrap())?;
            crate::files::create_read_only(&root.join(name), true)?;
        }
        let absolute = |text: &str| text.replace("ROOT", root.to_str().unwrap());
        let variables = variables
            .iter()
            .chain(&[("PATH", "ROOT/bin")])
            .map(|(name, value)| (name, absolute(value)));
        let mut context = Context::new(
            &Env::new(variables).in_folder(root),
            Settings::default(),
            Home::at(&root.join("home"))?,
        );
        context.machine.ask_compiler = |_, words| {
            let version =
                words[0].to_str().unwrap().split_once("++-").map_or("14", |(_, version)| version);
            Ok(Identity { vendor: Vendor::Gcc, version: version.parse().unwrap() })
        };
        let toolkit = &Toolkit::linked("local", &root.join("cuda")).unwrap();
        let arguments: Vec<OsString> = absolute(line).split(' ').map(Into::into).collect();
        let (call, entry) = (
            Call::of(&context.env, &arguments),
            Entry { context: &context, toolkit, selection: None, program: None },
        );
        let invocation = Invocation::plan(
            &CallContext::new(&context, &call)?,
            entry,
            &arguments,
            &toolkit.prefix,
        )?;
        let flags: Vec<_> = invocation.added.into_iter().flat_map(|(flags, _)| flags).collect();
        Ok(flags.join(" ".as_ref()).to_string_lossy().replace(root.to_str().unwrap(), "ROOT"))
    }

    #[test]
    fn the_call_beats_the_variable_which_beats_a_compiler_that_fits() {
        assert_eq!(planned(&[], "-c a.cu").unwrap(), "-ccbin ROOT/bin/g++-11");
        assert_eq!(planned(&[("CUDAHOSTCXX", "mine")], "-c a.cu").unwrap(), "-ccbin mine");
        assert_eq!(planned(&[("CUDAHOSTCXX", "mine")], "-c a.cu -ccbin g++").unwrap(), "");
        assert_eq!(planned(&[], "--version").unwrap(), "");
    }

    #[test]
    fn another_toolkits_headers_stop_the_call() {
        let error = planned(&[], "-c a.cu -IROOT/other/include").unwrap_err().to_string();
        assert!(error.contains("CUDA 12.4") && error.contains("CUDA local"), "{error}");
    }
}
