//! What a CMake build folder remembers of how it was configured.

use std::path::{Path, PathBuf};

use crate::files;
use crate::model::Version;

pub const CACHE_FILE: &str = "CMakeCache.txt";

#[derive(Debug)]
pub struct BuildFolder {
    pub path: PathBuf,
    cache: String,
}

impl BuildFolder {
    /// `None` if nothing has been configured in `path`.
    pub fn at(path: &Path) -> Option<Self> {
        Some(Self::with_cache(path, text_of(&path.join(CACHE_FILE))?))
    }

    pub fn with_cache(path: &Path, cache: String) -> Self {
        Self { path: path.to_owned(), cache }
    }

    pub fn entry(&self, name: &str) -> Option<&str> {
        self.cache.lines().find_map(|line| value_in(line, name))
    }

    /// The folder of the top `CMakeLists.txt`.
    pub fn source(&self) -> Option<&Path> {
        self.entry("CMAKE_HOME_DIRECTORY").map(Path::new)
    }

    /// The toolset in use, if the generator is a Visual Studio.
    pub fn studio_toolset(&self) -> Option<&str> {
        studio_of(self.entry("CMAKE_GENERATOR")?)?;
        // cudaup's toolchain file keeps its toolset apart from CMake's.
        self.entry("CUDAUP_GENERATOR_TOOLSET").or_else(|| self.entry("CMAKE_GENERATOR_TOOLSET"))
    }

    /// The series of the toolkit that the CUDA language or `FindCUDA` found.
    pub fn series(&self) -> Option<Version> {
        // The type tells FindCUDA's answer from a `-DCUDA_VERSION=` that a project takes.
        let of_find_cuda = || self.entry("CUDA_VERSION:STRING")?.parse().ok();
        Some(self.release_of_language().or_else(of_find_cuda)?.series())
    }

    /// The files and folders that it has found.
    pub fn found_paths(&self) -> impl Iterator<Item = &Path> {
        self.entries()
            .filter(|(_, kind, _)| kind.ends_with("PATH"))
            .flat_map(|(.., value)| value.split(';'))
            .map(Path::new)
    }

    /// Where the CUDA language and the two find modules have found the toolkit.
    pub fn toolkit_paths(&self) -> Vec<PathBuf> {
        let of_language = self.compiler_fact("TOOLKIT_ROOT").or_else(|| {
            // A list has options after the program. A wrapper's or clang's place says nothing.
            let compiler = Path::new(self.entry("CMAKE_CUDA_COMPILER")?.split(';').next()?);
            let prefix = compiler
                .ancestors()
                .nth(2)
                .filter(|_| compiler.file_stem().is_some_and(|it| it == "nvcc"))?;
            Some(prefix.to_str()?.to_owned())
        });
        let names = [
            "CUDAToolkit_BIN_DIR",
            "CUDA_TOOLKIT_ROOT_DIR",
            "CUDA_CUDART",
            "CUDA_cudart_static_LIBRARY",
        ];
        let of_modules = names.iter().filter_map(|name| self.entry(name)).map(PathBuf::from);
        of_modules.chain(of_language.map(PathBuf::from)).collect()
    }

    /// The entries that CMake and the project's checks have worked out from a toolkit other than the one at `kept`.
    pub fn detected_entries<'a>(&'a self, kept: &'a Path) -> impl Iterator<Item = &'a str> {
        let roots = self.toolkit_paths();
        let is_detected = move |&(name, kind, value): &(&str, &str, &str)| {
            let is_cudas = name.starts_with("CUDA") || name.starts_with("CMAKE_CUDA_COMPILER");
            let path = Path::new(value);
            let mut named = value
                .split(';')
                .flat_map(|item| Path::new(item).ancestors().take(2))
                .filter_map(super::toolkits::root_of);
            // Without the first, CMake examines the compilers again.
            ["CMAKE_PLATFORM_INFO_INITIALIZED", "CMAKE_CUDA_COMPILER", "CUDA_VERSION"].contains(&name) && kind != "UNINITIALIZED"
                || kind == "INTERNAL" && !name.starts_with("CMAKE_") && !name.starts_with("CUDAUP_") && !name.contains('-')
                || is_cudas && kind.ends_with("PATH")
                || named.any(|root| root != kept)
                || roots.iter().any(|root| root == path)
                // nvcc's own default.
                || name == "CMAKE_CUDA_ARCHITECTURES" && kind == "STRING" && ["20", "30", "52"].contains(&value)
        };
        self.entries().filter(is_detected).map(|(name, ..)| name)
    }

    /// Each entry's name, type and value.
    fn entries(&self) -> impl Iterator<Item = (&str, &str, &str)> {
        self.cache.lines().filter(|line| !line.starts_with(['#', '/'])).filter_map(|line| {
            let (key, value) = line.trim_end().split_once('=')?;
            let (name, kind) = key.rsplit_once(':')?;
            Some((name, kind, value))
        })
    }

    fn release_of_language(&self) -> Option<Version> {
        // With clang as the compiler, `VERSION` is clang's.
        let is_clang = self.compiler_fact("ID").is_some_and(|it| it == "Clang");
        self.compiler_fact(if is_clang { "TOOLKIT_VERSION" } else { "VERSION" })?.parse().ok()
    }

    fn compiler_fact(&self, name: &str) -> Option<String> {
        let facts = text_of(&self.platform_folder()?.join("CMakeCUDACompiler.cmake"))?;
        let fact =
            facts.split_once(&format!("set(CMAKE_CUDA_COMPILER_{name} \""))?.1.split('"').next()?;
        Some(fact.to_owned()).filter(|fact| !fact.is_empty())
    }

    /// It is named after CMake's whole version, which in Visual Studio is like `3.31.6-msvc6`.
    fn platform_folder(&self) -> Option<PathBuf> {
        let [major, minor, patch] = ["MAJOR", "MINOR", "PATCH"]
            .map(|part| self.entry(&format!("CMAKE_CACHE_{part}_VERSION")));
        let version = format!("{}.{}.{}", major?, minor?, patch?);
        let parent = self.path.join("CMakeFiles");
        Some(parent.join(&version)).filter(|plain| plain.is_dir()).or_else(|| {
            let start = format!("{version}-");
            let mut folders = files::entries(&parent).ok()?.into_iter();
            Some(folders.rfind(|(name, _)| name.starts_with(&start))?.1)
        })
    }
}

/// The value in `NAME=value` or `NAME:TYPE=value`, which is how the cache and `-D` both write it.
pub fn value_in<'a>(assignment: &'a str, name: &str) -> Option<&'a str> {
    let (kind, value) = assignment.strip_prefix(name)?.split_once('=')?;
    let value = value.trim_end_matches(['\r', '\t', ' ']);
    // Single quotes keep white space at the end.
    let unquoted = value.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
    (kind.is_empty() || kind.starts_with(':')).then(|| unquoted.unwrap_or(value))
}

/// 17 for the generator `Visual Studio 17 2022`.
pub fn studio_of(generator: &str) -> Option<u32> {
    generator.strip_prefix("Visual Studio ")?.split(' ').next()?.parse().ok()
}

/// The value of `key` in a toolset such as `v141,version=14.11`.
pub fn toolset_field<'a>(toolset: &'a str, key: &str) -> Option<&'a str> {
    toolset.split(',').find_map(|field| field.strip_prefix(key)?.strip_prefix('='))
}

fn text_of(file: &Path) -> Option<String> {
    files::read_text(file).ok()?.filter(|_| !crate::project::is_ignored(file))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_are_read_as_cmake_reads_them() {
        let cache =
            "//A=comment\r\nA-ADVANCED:INTERNAL=1\r\nA:PATH=C:/x=y \r\nB='ends in '\nC:STRING=\n";
        let build = BuildFolder::with_cache(Path::new(""), cache.into());
        let found = ["A", "B", "C", "D"].map(|name| build.entry(name));
        assert_eq!(found, [Some("C:/x=y"), Some("ends in "), Some(""), None]);
    }

    #[test]
    fn the_series_is_the_toolkits_and_not_clangs_or_a_projects_own_setting() {
        let folder = tempfile::tempdir().unwrap();
        let series = |compiler: &str| {
            let facts = format!(
                "set(CMAKE_CUDA_COMPILER_ID \"{compiler}\")\nset(CMAKE_CUDA_COMPILER_VERSION \"12.4.131\")\n\
                 set(CMAKE_CUDA_COMPILER_TOOLKIT_VERSION \"11.8.89\")\n"
            );
            testkit::write(&folder.path().join("CMakeFiles/3.25.1/CMakeCUDACompiler.cmake"), facts);
            let cache = "CMAKE_CACHE_MAJOR_VERSION:INTERNAL=3\nCMAKE_CACHE_MINOR_VERSION:INTERNAL=25\n\
                         CMAKE_CACHE_PATCH_VERSION:INTERNAL=1\n";
            BuildFolder::with_cache(folder.path(), cache.into()).series().unwrap().to_string()
        };
        assert_eq!([series("NVIDIA"), series("Clang")], ["12.4", "11.8"]);
        let own = BuildFolder::with_cache(Path::new(""), "CUDA_VERSION:UNINITIALIZED=11.8".into());
        assert_eq!(own.series(), None);
    }
}
