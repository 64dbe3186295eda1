//! Modules for Lmod and Environment Modules, which both read Tcl.

use std::ffi::OsStr;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

use super::Entry;
use crate::context::Context;
use crate::env::variables;
use crate::files;
use crate::home::programs;
use crate::model::Hint;
use crate::shell::unicode;
use crate::toolkit::{Toolkit, Variant};

const START: &str = "#%Module\n# Written by `cudaup modulefiles`, which rewrites it.\n";

/// Sets a variable so that unloading brings its earlier value back. Lmod's `pushenv` does that.
/// Environment Modules lacks it before 5.1, and in 5.1 a swap loses the value.
const CHOOSE: &str = r#"proc choose {name value} {
    set is_modules [expr {[info exists ::ModuleTool] && $::ModuleTool eq "Modules"}]
    if {!$is_modules && [llength [info commands pushenv]]} { return [pushenv $name $value] }
    set copy CUDAUP_BEFORE_$name
    set from [expr {[module-info mode load] ? $name : $copy}]
    set earlier [expr {[info exists ::env($from)] ? $::env($from) : ""}]
    if {[module-info mode remove]} {
        # Within a swap, the next module sees the values that these are given.
        setenv $copy ""
        if {$earlier ne ""} { unsetenv $name $earlier } else { setenv $name "" }
    } else {
        if {$earlier ne ""} { setenv $copy $earlier }
        setenv $name $value
    }
}
"#;

/// Gives `folder` a module for each toolkit of the home, and removes those of toolkits that are gone.
pub fn write(context: &Context, folder: &Path) -> Result<Vec<PathBuf>> {
    let (home, folder) = (&context.home, folder.join("cuda"));
    let mut toolkits = home.installed()?;
    toolkits.retain(|it| it.id.variant == Variant::Plain);
    toolkits
        .extend(home.linked()?.iter().filter_map(|(name, prefix)| Toolkit::linked(name, prefix)));
    if toolkits.is_empty() {
        return Err(anyhow!("no toolkit is installed").hint("run `cudaup install auto` first"));
    }
    let mut texts = Vec::new();
    for toolkit in &toolkits {
        texts.push((folder.join(toolkit.name()), module(context, toolkit)?));
    }
    let modules: Vec<PathBuf> = texts.iter().map(|(path, _)| path.clone()).collect();
    if let Some(default) =
        context.settings.default_toolkit().and_then(|it| home.find_plain(&it).ok()?)
    {
        texts.push((
            folder.join(".version"),
            format!("{START}set ModulesVersion \"{}\"\n", default.name()),
        ));
    }

    let is_ours = |path: &Path| {
        !path.is_symlink()
            && files::read_small_text(path)
                .is_ok_and(|it| it.is_some_and(|it| it.starts_with(START)))
    };
    if let Some((taken, _)) =
        texts.iter().find(|(path, _)| path.symlink_metadata().is_ok() && !is_ours(path))
    {
        return Err(anyhow!("{} is not cudaup's, so nothing was written", taken.display())
            .hint("move it away, or give another folder"));
    }
    files::remove_files_where(&folder, |_, path| {
        is_ours(path) && texts.iter().all(|(new, _)| new != path)
    })?;
    for (path, text) in &texts {
        fs_err::create_dir_all(&folder)?;
        files::replace(path, text.as_bytes())?;
    }
    Ok(modules)
}

fn module(context: &Context, toolkit: &Toolkit) -> Result<String> {
    let Context { env, home, .. } = context;
    let description = Entry { context, toolkit, selection: None, program: None }.description()?;
    let mut text = format!(
        "{START}module-whatis \"NVIDIA's CUDA toolkit {}\"\nconflict cuda\n{CHOOSE}\n",
        toolkit.release()
    );
    // With these the shims, cuda-env and the hook take the same toolkit.
    let own =
        [(variables::TOOLKIT, toolkit.name().into()), (variables::SHARED, home.root().into())];
    for (name, value) in own.iter().chain(&description.values) {
        writeln!(text, "choose {name} {}", quoted(value.as_ref())?)?;
    }
    writeln!(text, "prepend-path PATH {}", quoted(home.bin().as_ref())?)?;
    for (name, folder) in description.folders.iter().rev() {
        writeln!(text, "prepend-path {name} {}", quoted(folder.as_ref())?)?;
    }
    let cudaup = programs::beside_running(env, programs::CUDAUP)?;
    if let Some(folder) = cudaup.parent().filter(|it| !files::is_same(it, &home.bin())) {
        writeln!(text, "append-path PATH {}", quoted(folder.as_ref())?)?;
    }
    Ok(text)
}

/// One word of Tcl.
fn quoted(text: &OsStr) -> Result<String> {
    let escape = |c: char| match c {
        '\n' => "\\n".into(),
        _ if c.is_alphanumeric() || "/._-+".contains(c) || !c.is_ascii() => c.to_string(),
        _ => format!("\\{c}"),
    };
    Ok(unicode(text)?.chars().map(escape).collect())
}
