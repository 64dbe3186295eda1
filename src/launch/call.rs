//! What a call of nvcc asks for, as far as cudaup has to know.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::env::Env;
use crate::files;

/// Options that the launcher reads, by their short and long names.
const READ: &[(&str, &str)] = &[
    ("-o", "--output-file"),
    ("-I", "--include-path"),
    ("-isystem", "--system-include"),
    ("-L", "--library-path"),
    ("-l", "--library"),
    ("-x", "--x"),
    ("-ccbin", "--compiler-bindir"),
    ("-Xcompiler", "--compiler-options"),
    ("-Xlinker", "--linker-options"),
    ("-cudart", "--cudart"),
    ("-gencode", "--generate-code"),
    ("-arch", "--gpu-architecture"),
    ("-code", "--gpu-code"),
    ("-optf", "--options-file"),
];

/// Other options whose value could be taken for an input or an option.
const SKIPPED: &str = "-MF --dependency-output -MT --dependency-target-name -include --pre-include \
    -D --define-macro -U --undefine-macro -Xptxas --ptxas-options -Xnvlink \
    --nvlink-options -Xarchive --archive-options -Xcudafe -Xfatbin -run-args --run-args";

/// Options after which nvcc makes no program or shared library.
const NO_LINK: &str = "-c --compile -dc --device-c -dw --device-w -E --preprocess -M --generate-dependencies \
    -MM --generate-nonsystem-dependencies -cuda --cuda -cubin --cubin -fatbin --fatbin -ptx --ptx -optix-ir \
    --optix-ir -ltoir --ltoir -dlink --device-link -lib --lib -r --host-relocatable-link --relocatable-link \
    -fdevice-syntax-only --fdevice-syntax-only -clean --clean-targets -tilebc -tilecubin -tilefatbin";

const SOURCES: &[&str] = &["cu", "c", "cc", "cpp", "cxx", "cup", "ptx", "cubin", "fatbin"];
const OBJECTS: &[&str] = &["o", "obj", "a", "lib", "so"];

#[derive(Debug, Default)]
pub(super) struct Call {
    /// Options without a value.
    switches: Vec<String>,
    /// Options by their short names, with their values.
    options: Vec<(&'static str, String)>,
    operands: Vec<PathBuf>,
    /// ccache turns itself off for the programs that it runs.
    pub is_from_ccache: bool,
}

impl Call {
    /// Reads `arguments` with the options files they name, and the two variables that nvcc adds to them.
    pub fn of(env: &Env, arguments: &[OsString]) -> Self {
        let flags = |name| words(&env.text(name).unwrap_or_default());
        let mut all = flags("NVCC_PREPEND_FLAGS");
        all.extend(arguments.iter().map(|argument| argument.to_string_lossy().into_owned()));
        all.extend(flags("NVCC_APPEND_FLAGS"));
        let mut call = Self { is_from_ccache: env.has("CCACHE_DISABLE"), ..Self::default() };
        call.read(all, 0);
        call
    }

    fn read(&mut self, words: Vec<String>, depth: u8) {
        // nvcc reports a file that names itself.
        const DEEPEST: u8 = 8;
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            match option(&word, &mut words) {
                Some(("-optf", names)) if depth < DEEPEST => {
                    for name in names.split(',') {
                        let text = files::read_text(name.as_ref()).ok().flatten();
                        self.read(self::words(&text.unwrap_or_default()), depth + 1);
                    }
                }
                Some(option) => self.options.push(option),
                None if is_in(SKIPPED, &word) => drop(words.next()),
                None if word.starts_with('-') => self.switches.push(word),
                None => self.operands.push(word.into()),
            }
        }
    }

    /// Whether any of the switches, which have spaces between them, is given.
    pub fn has(&self, switches: &str) -> bool {
        self.switches.iter().any(|given| is_in(switches, given))
    }

    fn values(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.options.iter().filter(move |(given, _)| *given == name).map(|(_, value)| &**value)
    }

    /// The entries of a list option, be they given to nvcc or through it to the host compiler.
    pub fn list(&self, name: &'static str) -> Vec<String> {
        let passed_on = self.passed_on();
        let values = self.values(name).chain(passed_on.values(name));
        // A comma may also be part of a folder's name.
        let entries =
            values.flat_map(|value| value.split(',').chain(value.contains(',').then_some(value)));
        entries.map(|entry| entry.trim_matches('"').to_owned()).collect()
    }

    /// The operands of nvcc, the host compiler and the linker.
    pub fn linked_files(&self) -> Vec<PathBuf> {
        [&self.operands[..], &self.passed_on().operands].concat()
    }

    fn passed_on(&self) -> Self {
        let for_linker = self.values("-Xlinker").flat_map(|list| words(&list.replace(',', " ")));
        let mut passed_on = Self::default();
        passed_on.read(self.host_flags().into_iter().chain(for_linker).collect(), u8::MAX);
        passed_on
    }

    pub fn host_flags(&self) -> Vec<String> {
        self.values("-Xcompiler").flat_map(|list| words(&list.replace(',', " "))).collect()
    }

    pub fn names_architecture(&self) -> bool {
        self.options.iter().any(|(name, _)| ["-gencode", "-arch", "-code"].contains(name))
    }

    pub fn names_host_compiler(&self) -> bool {
        self.values("-ccbin").next().is_some() || self.has("-use-local-env --use-local-env")
    }

    /// CMake's probe builds nothing, and has to get nvcc's own answer.
    pub fn takes_any_compiler(&self) -> bool {
        self.has("-allow-unsupported-compiler --allow-unsupported-compiler") || !self.builds()
    }

    /// False for `--version` and the like. CMake's probe has an operand, but no input.
    pub fn has_operands(&self) -> bool {
        !self.operands.is_empty()
    }

    pub fn builds(&self) -> bool {
        self.sources().chain(self.objects()).next().is_some()
    }

    pub fn links(&self) -> bool {
        self.builds() && !self.has(NO_LINK)
    }

    pub fn sources(&self) -> impl Iterator<Item = &Path> {
        let has_language = self.values("-x").next().is_some();
        self.operands.iter().map(PathBuf::as_path).filter(move |path| {
            has_extension(path, SOURCES)
                || (has_language && path.is_file() && !has_extension(path, OBJECTS))
        })
    }

    pub fn objects(&self) -> impl Iterator<Item = &Path> {
        self.operands.iter().map(PathBuf::as_path).filter(|path| has_extension(path, OBJECTS))
    }

    pub fn output(&self) -> Option<&Path> {
        self.values("-o").last().map(Path::new)
    }

    /// The objects and archives that the call writes for a later link.
    pub fn objects_made(&self) -> Vec<PathBuf> {
        let named_after = |source: &Path| {
            Some(Path::new(source.file_name()?).with_extension(if cfg!(windows) {
                "obj"
            } else {
                "o"
            }))
        };
        match self.output() {
            _ if self.links() => Vec::new(),
            Some(output) => {
                Vec::from_iter(has_extension(output, OBJECTS).then(|| output.to_owned()))
            }
            None if self.has("-c --compile -dc --device-c -dw --device-w") => {
                self.sources().filter_map(named_after).collect()
            }
            None => Vec::new(),
        }
    }
}

/// One of `READ`, in any of its spellings: `-I dir`, `-I=dir`, `-Idir`, `--include-path dir`.
fn option(word: &str, rest: &mut impl Iterator<Item = String>) -> Option<(&'static str, String)> {
    let (name, value) =
        word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
    if let Some((short, _)) = READ.iter().find(|(short, long)| name == *short || name == *long) {
        return Some((short, value.map(str::to_owned).or_else(|| rest.next())?));
    }
    let is_switch = is_in(NO_LINK, word) || is_in("-lto -link -lineinfo", word);
    let joinable = ["-I", "-L", "-isystem", "-l"].into_iter().filter(|_| !is_switch);
    joinable.into_iter().find_map(|short| Some((short, word.strip_prefix(short)?.to_owned())))
}

fn words(text: &str) -> Vec<String> {
    // On Windows a backslash is part of a path.
    let split =
        if cfg!(windows) { shlex::split(&text.replace('\\', "/")) } else { shlex::split(text) };
    split.unwrap_or_else(|| text.split_whitespace().map(str::to_owned).collect())
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|given| extensions.iter().any(|known| given == *known))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(line: &str) -> Call {
        Call::of(&Env::default(), &line.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn values_of_options_are_not_inputs_or_phases() {
        let call = call("-MT a.o -MF a.c -include b.cu -Xptxas -c -o out.so k.cu x.o");
        assert_eq!(call.sources().chain(call.objects()).collect::<Vec<_>>(), ["k.cu", "x.o"]);
        assert!(call.links());
    }

    #[test]
    fn lists_are_read_in_every_spelling() {
        let call = call("-Ia -I b -I=c --include-path=d -Xcompiler -Wall,-Ie -lm -lib k.cu");
        assert_eq!(call.list("-I"), ["a", "b", "c", "d", "e"]);
        assert_eq!(call.list("-l"), ["m"]);
        assert!(!call.links());
    }
}
