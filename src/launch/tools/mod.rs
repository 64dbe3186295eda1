//! What cudaup checks or adds before a build tool starts in a toolkit's environment.

mod cmake;
mod cmake_arguments;
mod cmake_presets;
mod cmake_toolset;
mod make;
mod uv;

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, anyhow};

use super::call::Call;
use super::pins::CallContext;
use crate::context::Context;
use crate::env::variables;
use crate::environment::outputs::{Purpose, SourceTree, Stamp};
use crate::environment::{self, Changes, Entry};
use crate::host::build_folder::{self, Tool};
use crate::model::Hint;
use crate::shell::{Shell, Step};
use crate::toolkit::Toolkit;

/// One start of a build tool. The context has the toolkit's environment.
struct Start<'a> {
    context: &'a Context,
    toolkit: &'a Toolkit,
    program: &'a Path,
    arguments: &'a [OsString],
    folder: &'a Path,
}

/// The command that runs `program`, which is the machine's `tool`. Fails if that would mix toolkits.
pub(super) fn command(
    context: &Context,
    tool: &str,
    program: &Path,
    arguments: &[OsString],
) -> Result<Command> {
    let mut command = Command::new(program);
    let toolkit = environment::entered(context).filter(|_| !context.env.has(variables::BYPASS));
    let (Some(toolkit), Ok(folder)) = (&toolkit, context.env.working_folder()) else {
        command.args(arguments);
        return Ok(command);
    };
    let start = Start { context, toolkit, program, arguments, folder };
    match tool {
        "cmake" => return cmake::command(&start),
        "make" | "gmake" => make::check_make(&start)?,
        "ninja" => make::check_ninja(&start)?,
        "uv" => uv::key_builds(&start, &mut command)?,
        "xmake" if !start.has("-c --clean") => start.enter(folder)?,
        _ => {}
    }
    command.args(arguments);
    Ok(command)
}

impl Start<'_> {
    fn words(&self) -> impl Iterator<Item = &str> {
        self.arguments.iter().filter_map(|argument| argument.to_str())
    }

    /// Whether any of the words, which have spaces between them, is an argument.
    fn has(&self, words: &str) -> bool {
        self.words().any(|given| words.split(' ').any(|word| word == given))
    }

    /// Readies `folder` for a build, or stops because it was configured with another toolkit.
    fn enter(&self, folder: &Path) -> Result<()> {
        let configured =
            folder.ancestors().find(|it| build_folder::is_configured(it)).unwrap_or(folder);
        // CMake's trial builds are configured anew each time.
        if !configured.iter().any(|name| name == "CMakeFiles") {
            refuse_other_toolkit(self.context, configured, self.toolkit)?;
        }
        self.claim(folder).map(drop)
    }

    /// Makes what other toolkits have compiled around `folder` out of date.
    fn claim(&self, folder: &Path) -> Result<Stamp> {
        // The pin may have changed since this shell got its environment.
        let call = Call::default();
        let site = CallContext::new(self.context, &call)?;
        let selection =
            site.selection(None)?.map(|it| site.confirm(self.toolkit, it)).transpose()?;
        let entry = Entry {
            context: self.context,
            toolkit: self.toolkit,
            selection: selection.as_ref(),
            program: None,
        };
        let stamp = entry.stamp(&Changes::to(&self.context.env), None);
        let tree = SourceTree::around(
            &self.context.env,
            &dunce::canonicalize(folder).unwrap_or(folder.into()),
        );
        tree.enter(&self.context.home, &stamp, Purpose::Build)?;
        Ok(stamp)
    }
}

pub(super) fn refuse_other_toolkit(
    context: &Context,
    folder: &Path,
    toolkit: &Toolkit,
) -> Result<()> {
    let Some((tool, other)) = build_folder::configured_otherwise(folder, toolkit) else {
        return Ok(());
    };
    let cure = Shell::for_cures(&context.env).0.render(&reconfigure(tool, folder));
    Err(anyhow!(
        "{} was configured for {other}, but the build now gets CUDA {} ({})",
        folder.display(),
        toolkit.name(),
        toolkit.prefix.display()
    )
    .hint(format!("configure it again from the project's folder, with `{cure}`")))
}

/// The command that moves a build folder to the selected toolkit, and keeps its options.
pub fn reconfigure(tool: Tool, folder: &Path) -> Step {
    let folder = folder.to_string_lossy();
    let words: &[&str] = match tool {
        Tool::Cmake => &["cuda-env", "cmake", &folder],
        Tool::Meson => &["cuda-env", "meson", "setup", "--wipe", &folder],
        Tool::Xmake => &["cuda-env", "xmake", "config", "--clean"],
    };
    Step::Run(words.iter().map(|&word| word.into()).collect())
}
