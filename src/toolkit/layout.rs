//! Where a toolkit keeps its programs, headers and libraries, and which release those are of.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use crate::files;
use crate::model::{Platform, Version};

/// In a Linux prefix, links to every library or, failing that, to its stub. For the linker only.
pub const LINK_FOLDER: &str = "lib64/link";

/// Every toolkit has it, and it names the release.
pub const RUNTIME_HEADER: &str = "cuda_runtime_api.h";

pub struct Layout {
    prefix: PathBuf,
    pub include: PathBuf,
    /// What programs load on Linux, and link on Windows.
    pub libraries: PathBuf,
    /// What the linker searches.
    pub link: Vec<PathBuf>,
    /// The folder in which NVIDIA's HPC SDK keeps cuBLAS and the like, apart from the toolkit.
    pub math_libraries: Option<PathBuf>,
}

impl Layout {
    /// That of a prefix which cudaup made.
    pub(super) fn classic(prefix: &Path) -> Self {
        let libraries =
            if cfg!(windows) { prefix.join("lib").join("x64") } else { prefix.join("lib64") };
        let link = if cfg!(windows) { libraries.clone() } else { prefix.join(LINK_FOLDER) };
        Self {
            prefix: prefix.to_owned(),
            include: prefix.join("include"),
            libraries,
            link: vec![link],
            math_libraries: None,
        }
    }

    /// That of any folder. A conda environment has the files below `targets`, and its `lib` also
    /// holds a C++ library of its own.
    pub fn found_in(prefix: &Path) -> Self {
        let classic = Self::classic(prefix);
        if cfg!(windows) {
            return classic;
        }
        let target = prefix.join("targets").join(Platform::host().target_folder());
        let includes = [classic.include.clone(), target.join("include")];
        let include = includes.into_iter().find(|it| it.join(RUNTIME_HEADER).is_file());
        let folders = [classic.libraries, target.join("lib"), prefix.join("lib")];
        let libraries = folders
            .iter()
            .find(|it| holds_runtime(it))
            .or_else(|| folders.iter().find(|it| it.is_dir()));
        let libraries = libraries.unwrap_or(&folders[2]).clone();
        let mut link = vec![libraries.clone(), libraries.join("stubs")];
        let math_libraries = math_libraries_of(prefix);
        link.extend(math_libraries.iter().map(|it| it.join("lib64")));
        Self {
            prefix: classic.prefix,
            include: include.unwrap_or(classic.include),
            libraries,
            link,
            math_libraries,
        }
    }

    /// Whether it is a distribution's, whose folders every tool searches already.
    pub fn is_systems(&self) -> bool {
        self.prefix == Path::new("/usr")
    }

    /// The folders that belong on PATH. On Windows that finds DLLs too, which CUDA 13 moved out of `bin`.
    pub fn programs(&self) -> Vec<PathBuf> {
        let with_dlls: &[&str] = if cfg!(windows) {
            &[r"bin\x64", r"bin\x86_64", r"extras\CUPTI\lib64", r"extras\CUPTI\libx64"]
        } else {
            &[]
        };
        let present =
            with_dlls.iter().map(|it| self.prefix.join(it)).filter(|folder| folder.is_dir());
        std::iter::once(self.prefix.join("bin")).chain(present).collect()
    }

    /// The folders of headers. From CUDA 13 on, Thrust and CUB lie in one that only nvcc searches unasked.
    pub fn includes(&self) -> Vec<PathBuf> {
        let cccl = Some(self.include.join("cccl")).filter(|folder| folder.is_dir());
        std::iter::once(self.include.clone())
            .chain(cccl)
            .chain(self.math_libraries.iter().map(|it| it.join("include")))
            .collect()
    }

    /// The folders that programs load libraries from, on Linux.
    pub fn loaded(&self) -> Vec<PathBuf> {
        std::iter::once(self.libraries.clone())
            .chain(self.math_libraries.iter().map(|it| it.join("lib64")))
            .collect()
    }

    /// The folders that show which components it has, each with its path in the classic layout.
    pub fn by_classic_names(&self) -> Vec<(&'static str, PathBuf)> {
        let libraries = if cfg!(windows) { "lib/x64" } else { "lib64" };
        let mut all = vec![("nvvm", self.prefix.join("nvvm"))];
        all.extend(self.programs().into_iter().map(|it| ("bin", it)));
        for folder in self.loaded() {
            all.extend([("lib64/stubs", folder.join("stubs")), (libraries, folder)]);
        }
        for folder in self.includes() {
            all.extend([
                ("include/crt", folder.join("crt")),
                ("include/thrust", folder.join("thrust")),
                ("include", folder),
            ]);
        }
        all
    }

    /// Where `host_config.h`, with the bounds on host compilers, is from 9.0 on, and before.
    pub fn host_config_headers(&self) -> [PathBuf; 2] {
        ["crt/host_config.h", "host_config.h"].map(|path| self.include.join(path))
    }

    /// The text of that header, or nothing.
    pub fn host_config(&self) -> String {
        self.host_config_headers().iter().filter_map(|path| files::read_text(path).ok()?).collect()
    }
}

/// `<sdk>/math_libs/12.4` for `<sdk>/cuda/12.4`, and `<sdk>/math_libs` for `<sdk>/cuda`.
fn math_libraries_of(prefix: &Path) -> Option<PathBuf> {
    let cuda = prefix.ancestors().take(2).find(|it| it.ends_with("cuda"))?;
    let folder: PathBuf = cuda
        .with_file_name("math_libs")
        .join(prefix.strip_prefix(cuda).ok()?)
        .components()
        .collect();
    folder.join("include").is_dir().then_some(folder)
}

/// Programs that come in a folder of their own, and that folder.
pub const TOOLS_IN_FOLDERS: &[(&str, &str)] = &[
    ("compute-sanitizer", "compute-sanitizer"),
    ("Sanitizer", "compute-sanitizer"),
    ("nsight-compute", "ncu"),
    ("nsight-systems", "nsys"),
];

/// Such a program on Windows, where `bin` has no link to it.
pub(super) fn in_own_folder(prefix: &Path, name: &str) -> Option<PathBuf> {
    const DEEPEST: usize = 5;
    let own = TOOLS_IN_FOLDERS.iter().filter(|(_, tool)| *tool == name);
    let mut level: Vec<PathBuf> = own.map(|(folder, _)| prefix.join(folder)).collect();
    for _ in 0..DEEPEST {
        let entries = level.iter().flat_map(|folder| files::entries(folder).unwrap_or_default());
        let entries: Vec<_> =
            entries.filter(|(it, _)| !it.contains("arm") && !it.ends_with("x86")).collect();
        if let Some((_, found)) = entries.iter().find(|(it, _)| *it == format!("{name}.exe")) {
            return Some(found.clone());
        }
        level = entries.into_iter().map(|(_, path)| path).collect();
    }
    None
}

/// Whether a folder has the runtime library in a form that can be linked.
pub fn holds_runtime(folder: &Path) -> bool {
    let names: &[_] =
        if cfg!(windows) { &["cudart.lib"] } else { &["libcudart.so", "libcudart_static.a"] };
    names.iter().any(|name| folder.join(name).exists())
}

/// The `X.Y` release of any toolkit folder, read from its headers.
pub fn release_of_folder(prefix: &Path) -> Option<Version> {
    release_in_header(&Layout::found_in(prefix).include.join(RUNTIME_HEADER))
}

/// The `X.Y` release of the toolkit whose headers or libraries `folder` holds, or whose program it is.
pub fn release_around(folder: &Path) -> Option<Version> {
    folder.ancestors().take(4).find_map(release_of_folder)
}

/// The `X.Y` release that a copy of the runtime's header is from.
pub fn release_in_header(header: &Path) -> Option<Version> {
    let lines = BufReader::new(files::open(header, 1 << 20).ok()??).split(b'\n');
    let number = lines.map_while(Result::ok).find_map(|line| {
        let line = std::str::from_utf8(&line).ok()?.strip_prefix("#define")?;
        line.trim_start().strip_prefix("CUDART_VERSION")?.trim().parse().ok()
    })?;
    Some(Version::numbered(number))
}
