//! Whether a gcc or clang fits a toolkit. The verdict is remembered while the compiler's file stays the same.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::process::{Command, Stdio};

use super::is_program;
use crate::env::{Env, variables};
use crate::files;
use crate::home::cache;
use crate::host::Machine;
use crate::model::Version;
use crate::model::compatibility::Series;
use crate::toolkit::Toolkit;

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

/// Finds out what a compiler is, from its program and arguments. The error is the verdict on one that does not say.
pub type Ask = fn(&Env, &[OsString]) -> Result<Identity, Verdict>;

/// By running it.
pub fn ask(env: &Env, words: &[OsString]) -> Result<Identity, Verdict> {
    let (name, arguments) = words.split_first().ok_or(Verdict::DoesNotFit)?;
    let program = env.locate(name.as_ref()).ok_or(Verdict::DoesNotFit)?;
    // A wrapper that starts cudaup again must not be asked again.
    if env.has(variables::PROBING) || words.iter().any(names_nvcc) {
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
    Ok(Identity { vendor, version: version.ok_or(Verdict::DoesNotFit)? })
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
fn words(compiler: &OsStr) -> Vec<OsString> {
    match compiler.to_str().filter(|_| !is_program(compiler.as_ref())).and_then(shlex::split) {
        Some(words) => words.into_iter().map(OsString::from).collect(),
        None => vec![compiler.to_owned()],
    }
}

/// Each takes a compiler as CC and CXX give one: `clang++`, `ccache g++`, a path.
impl Machine {
    /// `None` if it does not answer as gcc does.
    pub fn identify(&self, compiler: &OsStr) -> Option<Identity> {
        (self.ask_compiler)(&self.env, &words(compiler)).ok()
    }

    pub fn verdict(&self, toolkit: &Toolkit, compiler: &OsStr) -> Verdict {
        const FITS: &[u8] = b"fits";
        const DOES_NOT_FIT: &[u8] = b"does not fit";
        let words = words(compiler);
        let name = format!("{:016x}", fingerprint(&self.env, toolkit, &words));
        let entry = self.home.cache().join(cache::COMPILERS).join(name);
        match files::read_bytes(&entry).ok().flatten().as_deref() {
            Some(FITS) => return Verdict::Fits,
            Some(DOES_NOT_FIT) => return Verdict::DoesNotFit,
            _ => {}
        }
        // A compiler that did not answer may do so next time.
        let identity = match (self.ask_compiler)(&self.env, &words) {
            Ok(identity) => identity,
            Err(verdict) => return verdict,
        };
        let is_accepted = GccLimits::of(toolkit).accept(&identity);
        let _ = self.home.remember(&entry, if is_accepted { FITS } else { DOES_NOT_FIT });
        if is_accepted { Verdict::Fits } else { Verdict::DoesNotFit }
    }
}

/// Covers all that a verdict rests on, so machines that share a home never read each other's.
fn fingerprint(env: &Env, toolkit: &Toolkit, words: &[OsString]) -> u64 {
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
    for header in toolkit.layout().host_config_headers() {
        add(&header);
    }
    for word in words.iter().map(Path::new) {
        let Some(name) = word.file_name() else { continue };
        add(word);
        // ccache and distcc pose as the compiler, and run the next one of that name on PATH.
        let target = std::fs::read_link(word).unwrap_or_default();
        if word == name || target.ends_with("ccache") || target.ends_with("distcc") {
            env.program_folders().iter().for_each(|folder| add(&folder.join(name)));
        }
    }
    hasher.finish()
}

/// Both bounds are inclusive: `12` takes in 12.4.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GccLimits {
    pub gcc: Version,
    pub clang: Option<Version>,
}

impl GccLimits {
    /// By the toolkit's own `host_config.h`, and by the table for what that does not say.
    pub fn of(toolkit: &Toolkit) -> Self {
        Self::in_header(&toolkit.layout().host_config(), toolkit.release())
    }

    pub fn in_table(release: &Version) -> Self {
        Self::in_header("", release)
    }

    fn in_header(header: &str, release: &Version) -> Self {
        let series = Series::of(release);
        let gcc = header.lines().filter(|line| line.starts_with("#if")).find_map(|line| {
            let major = number_after(line, "__GNUC__ > ")?;
            let minor = number_after(line, "__GNUC_MINOR__ > ");
            Some(Version::new(&[major].into_iter().chain(minor).collect::<Vec<_>>()))
        });
        let works = |gcc: &Version| series.broken_gcc.is_none_or(|broken| gcc.major() < broken);
        // The header tests clang for several platforms, and only the messages tell them apart.
        let too_new =
            number_after(header, "unsupported clang version! clang version must be less than ");
        let clang = too_new.map(|major| Version::new(&[major.saturating_sub(1)]));
        Self {
            gcc: gcc.filter(works).unwrap_or_else(|| series.newest_working_gcc()),
            clang: clang.or_else(|| series.clang.clone()),
        }
    }

    pub fn accept(&self, compiler: &Identity) -> bool {
        let newest = match compiler.vendor {
            Vendor::Gcc => Some(&self.gcc),
            Vendor::Clang => self.clang.as_ref(),
        };
        newest.is_some_and(|newest| compiler.version <= *newest || newest.covers(&compiler.version))
    }

    /// What distributions put after `g++-` for the versions within the bound, newest first.
    pub(super) fn gcc_series(&self) -> impl Iterator<Item = String> + use<> {
        let majors = (5..=self.gcc.major()).rev().map(|major| major.to_string());
        majors.chain(["4.9", "4.8"].map(String::from))
    }
}

fn number_after(text: &str, start: &str) -> Option<u32> {
    text.split_once(start)?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn newest_gcc(header: &str, release: &str) -> String {
        GccLimits::in_header(header, &release.parse().unwrap()).gcc.to_string()
    }

    #[test]
    fn the_header_beats_the_table_but_not_a_pair_known_to_fail() {
        assert_eq!(newest_gcc("", "12.1"), "12");
        assert_eq!(newest_gcc("#if __GNUC__ > 13\n", "12.1"), "13");
        assert_eq!(newest_gcc("#if __GNUC__ > 11\n", "11.5"), "10");
        assert_eq!(newest_gcc("#if __GNUC__ > 9\n", "11.4"), "9");
        let with_minor = "#if __GNUC__ > 5 || (__GNUC__ == 5 && __GNUC_MINOR__ > 3)\n";
        assert_eq!(newest_gcc(with_minor, "8.0"), "5.3");
    }
}
