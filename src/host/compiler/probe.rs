//! Asks a compiler what it is, and remembers the verdict for as long as its file stays the same.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{GccLimits, is_program, path_folders};
use crate::files;
use crate::home::{Home, Toolkit, cache, programs, variables};
use crate::model::Version;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    Gcc,
    Clang,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub vendor: Vendor,
    pub version: Version,
}

/// What the launcher prints, instead of running nvcc, when a compiler that is being asked calls it.
pub const LEADS_TO_NVCC: &str = "cudaup: this compiler leads back to nvcc";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Fits,
    DoesNotFit,
    /// It is a wrapper around nvcc, as Kokkos's `nvcc_wrapper` is, and no host compiler.
    LeadsToNvcc,
}

impl Identity {
    /// Runs `compiler`, which is given as CC and CXX give one. `None` if it does not answer as gcc does.
    pub fn of(compiler: &OsStr) -> Option<Self> {
        Self::ask(&words(compiler)).ok()
    }

    /// The error is the verdict on a program that does not say what it is.
    fn ask(words: &[OsString]) -> Result<Self, Verdict> {
        let (name, arguments) = words.split_first().ok_or(Verdict::DoesNotFit)?;
        let program = locate(name.as_ref()).ok_or(Verdict::DoesNotFit)?;
        // A wrapper that starts cudaup again must not be asked again.
        if variables::get(variables::PROBING).is_some() || words.iter().any(names_nvcc) {
            return Err(Verdict::LeadsToNvcc);
        }
        let ask = |question: &[&str]| {
            let mut command = Command::new(&program);
            command.args(arguments).args(question).env(variables::PROBING, "1");
            command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()
        };
        // From gcc 7 `-dumpversion` may give the major version alone; before that the other is ignored.
        let asked = [ask(&["-dumpfullversion", "-dumpversion"]), ask(&["--version"])];
        let [version, banner] = asked.map(|running| {
            let output = running.and_then(|running| running.wait_with_output().ok());
            files::decoded(&output.map(|output| output.stdout).unwrap_or_default())
        });
        if version.contains(LEADS_TO_NVCC) || banner.contains(LEADS_TO_NVCC) {
            return Err(Verdict::LeadsToNvcc);
        }
        let version = version.trim().split('-').next().and_then(|text| text.parse().ok());
        let vendor = if banner.contains("clang version") { Vendor::Clang } else { Vendor::Gcc };
        Ok(Self { vendor, version: version.ok_or(Verdict::DoesNotFit)? })
    }
}

fn locate(program: &Path) -> Option<PathBuf> {
    if program.components().count() > 1 {
        return Some(program.to_owned());
    }
    programs::on_path(program.to_str()?).find(|found| found.is_absolute())
}

fn names_nvcc(word: &OsString) -> bool {
    Path::new(word).file_name().is_some_and(|name| name.to_string_lossy().starts_with("nvcc"))
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = if self.vendor == Vendor::Gcc { "gcc" } else { "clang" };
        write!(f, "{name} {}", self.version)
    }
}

/// A path may have spaces in it; anything else is a command line.
pub(super) fn words(compiler: &OsStr) -> Vec<OsString> {
    match compiler.to_str().filter(|_| !is_program(compiler.as_ref())).and_then(shlex::split) {
        Some(words) => words.into_iter().map(OsString::from).collect(),
        None => vec![compiler.to_owned()],
    }
}

pub(super) fn verdict(home: &Home, toolkit: &Toolkit, words: &[OsString]) -> Verdict {
    const FITS: &[u8] = b"fits";
    const DOES_NOT_FIT: &[u8] = b"does not fit";
    let name = format!("{:016x}", fingerprint(toolkit, words));
    let entry = home.cache().join(cache::COMPILERS).join(name);
    match files::read_bytes(&entry).ok().flatten().as_deref() {
        Some(FITS) => return Verdict::Fits,
        Some(DOES_NOT_FIT) => return Verdict::DoesNotFit,
        _ => {}
    }
    // A compiler that did not answer may do so next time.
    let identity = match Identity::ask(words) {
        Ok(identity) => identity,
        Err(verdict) => return verdict,
    };
    let is_accepted = GccLimits::of(toolkit).accept(&identity);
    let _ = home.remember(&entry, if is_accepted { FITS } else { DOES_NOT_FIT });
    if is_accepted { Verdict::Fits } else { Verdict::DoesNotFit }
}

/// Covers all that a verdict rests on, so machines that share a home never read each other's.
fn fingerprint(toolkit: &Toolkit, words: &[OsString]) -> u64 {
    let mut hasher = DefaultHasher::new();
    (env!("CARGO_PKG_VERSION"), toolkit.release().numbers(), words).hash(&mut hasher);
    let mut add = |path: &Path| {
        let Ok(metadata) = path.metadata() else { return };
        (path, metadata.len(), metadata.modified().ok()).hash(&mut hasher);
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            (metadata.ctime(), metadata.ctime_nsec()).hash(&mut hasher);
        }
    };
    for header in toolkit.host_config_headers() {
        add(&header);
    }
    for word in words.iter().map(Path::new) {
        let Some(name) = word.file_name() else { continue };
        add(word);
        // ccache and distcc pose as the compiler, and run the next one of that name on PATH.
        let target = std::fs::read_link(word).unwrap_or_default();
        if word == name || target.ends_with("ccache") || target.ends_with("distcc") {
            path_folders().for_each(|folder| add(&folder.join(name)));
        }
    }
    hasher.finish()
}
