//! What a command line of CMake says of the generator, the toolset and the build folder.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::host::cmake::{CACHE_FILE, value_in};

/// Options that make CMake do something other than configure.
const OTHER_MODES: &[&str] = &[
    "--build",
    "--install",
    "--open",
    "--workflow",
    "--find-package",
    "--list-presets",
    "--system-information",
    "--print-config-dir",
    "--version",
    "-version",
    "--help",
    "-help",
    "-h",
    "/?",
    "-E",
    "-P",
    "-N",
];

/// Options whose value may be the next argument.
const WITH_VALUE: &[&str] = &[
    "-G",
    "-T",
    "-B",
    "-S",
    "-D",
    "-U",
    "-C",
    "-A",
    "--preset",
    "--toolchain",
    "--install-prefix",
];

/// A command line that configures a project.
#[derive(Default)]
pub(super) struct Arguments {
    pub generator: Option<String>,
    pub toolset: Option<String>,
    pub toolchain: Option<String>,
    /// Everything but the toolset.
    others: Vec<OsString>,
    build_folder: Option<PathBuf>,
    /// The sources, or a build folder that exists.
    paths: Vec<PathBuf>,
    pub is_fresh: bool,
    pub preset: Option<String>,
}

impl Arguments {
    /// `None` for another mode.
    pub fn parse(arguments: &[OsString]) -> Option<Self> {
        let mut parsed = Self::default();
        let mut rest = arguments.iter();
        while let Some(argument) = rest.next() {
            let word = argument.to_string_lossy();
            let name = word.split_once('=').map_or(&*word, |(name, _)| name);
            if OTHER_MODES.contains(&name) || word.starts_with("--help-") {
                return None;
            }
            let Some(&option) = WITH_VALUE.iter().find(|option| word.starts_with(**option)) else {
                parsed.is_fresh |= word == "--fresh";
                parsed.paths.extend((!word.starts_with('-')).then(|| argument.into()));
                parsed.others.push(argument.clone());
                continue;
            };
            let separate = if word == option { Some(rest.next()?) } else { None };
            let value = separate.map_or_else(
                || word[option.len()..].trim_start_matches('=').to_owned(),
                |value| value.to_string_lossy().into_owned(),
            );
            let defined =
                |name| value_in(&value, name).filter(|_| option == "-D").map(str::to_owned);
            if let Some(toolset) =
                defined("CMAKE_GENERATOR_TOOLSET").or((option == "-T").then(|| value.clone()))
            {
                parsed.toolset = Some(toolset);
                continue;
            }
            parsed.toolchain = defined("CMAKE_TOOLCHAIN_FILE").or(parsed.toolchain);
            match option {
                "--toolchain" => parsed.toolchain = Some(value),
                "--preset" => parsed.preset = Some(value),
                "-S" => parsed.paths.push(value.into()),
                "-G" => parsed.generator = Some(value),
                "-B" => parsed.build_folder = Some(value.into()),
                _ => parsed.generator = defined("CMAKE_GENERATOR").or(parsed.generator),
            }
            parsed.others.extend([argument].into_iter().chain(separate).cloned());
        }
        (!arguments.is_empty()).then_some(parsed)
    }

    pub fn source_folder(&self, working: &Path) -> PathBuf {
        let folder = working.join(self.paths.last().cloned().unwrap_or_default());
        dunce::canonicalize(&folder).unwrap_or(folder)
    }

    pub fn build_folder(&self, working: &Path, of_preset: Option<PathBuf>) -> PathBuf {
        let existing =
            || self.paths.iter().find(|it| working.join(it).join(CACHE_FILE).exists()).cloned();
        working.join(self.build_folder.clone().or(of_preset).or_else(existing).unwrap_or_default())
    }

    pub fn with_toolset(self, toolset: Option<String>) -> impl Iterator<Item = OsString> {
        let toolset = toolset.filter(|toolset| !toolset.is_empty());
        self.others
            .into_iter()
            .chain(toolset.into_iter().flat_map(|toolset| ["-T".into(), toolset.into()]))
    }
}
