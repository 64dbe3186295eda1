//! Takes single flags out of CFLAGS and the like, and leaves the rest of the text as it is.

use std::ffi::OsString;
use std::ops::Range;
use std::path::{Path, PathBuf};

pub(super) const VARIABLES: &[&str] = &[
    "CFLAGS",
    "CPPFLAGS",
    "CXXFLAGS",
    "LDFLAGS",
    "CUDAFLAGS",
    "NVCCFLAGS",
    "NVCC_PREPEND_FLAGS",
    "NVCC_APPEND_FLAGS",
    "CMAKE_ARGS",
];

/// Flags whose value is one path: in the same word, perhaps after `=` or `,`, or in the next.
pub(super) const WITH_PATH: &[&str] = &[
    "-I",
    "-L",
    "-isystem",
    "-idirafter",
    "--include-path",
    "--library-path",
    "--cuda-path",
    "-Wl,-rpath-link",
    "-Wl,-rpath",
    "-DCUDAToolkit_ROOT",
    "-DCUDA_TOOLKIT_ROOT_DIR",
    "-DCMAKE_CUDA_COMPILER",
];

/// `text` without each of `flags` whose value is unwanted, if anything is left; and those values.
pub(super) fn without(
    text: &str,
    flags: &[&str],
    is_unwanted: &dyn Fn(&Path) -> bool,
) -> (Option<OsString>, Vec<PathBuf>) {
    let (mut kept, mut removed) = (String::new(), Vec::new());
    let mut words = words(text).into_iter();
    while let Some(mut span) = words.next() {
        let word = unquoted(&text[span.clone()]);
        let value = match flags.iter().find_map(|flag| word.strip_prefix(flag)) {
            Some("") => words.next().map(|next| {
                span.end = next.end;
                let value = unquoted(&text[next]);
                value.strip_prefix("-Wl,").unwrap_or(&value).to_owned()
            }),
            attached => attached.map(|value| value.trim_start_matches(['=', ',']).to_owned()),
        };
        // A list may also name folders that have to stay.
        let is_list = |value: &str| value.contains([',', ';']) || cfg!(unix) && value.contains(':');
        match value.filter(|value| !is_list(value) && is_unwanted(Path::new(value))) {
            Some(value) => removed.push(value.into()),
            None => kept.push_str(&text[span]),
        }
    }
    (Some(kept.trim_start().into()).filter(|rest: &OsString| !rest.is_empty()), removed)
}

/// Where each of the shell's words lies, with the space before it. Together they cover `text`.
fn words(text: &str) -> Vec<Range<usize>> {
    let (mut spans, mut start) = (Vec::new(), 0);
    let (mut quote, mut is_escaped, mut is_in_word) = (None, false, false);
    for (index, character) in text.char_indices() {
        if character.is_ascii_whitespace() && quote.is_none() && !is_escaped {
            if std::mem::take(&mut is_in_word) {
                spans.push(start..index);
                start = index;
            }
            continue;
        }
        is_in_word = true;
        match character {
            _ if is_escaped => is_escaped = false,
            '\\' if cfg!(unix) && quote != Some('\'') => is_escaped = true,
            '\'' | '"' if quote.is_none() => quote = Some(character),
            _ if quote == Some(character) => quote = None,
            _ => {}
        }
    }
    spans.extend((start < text.len()).then_some(start..text.len()));
    spans
}

fn unquoted(word: &str) -> String {
    if cfg!(windows) {
        return word.trim().replace('"', "");
    }
    shlex::split(word).map_or_else(|| word.to_owned(), |parts| parts.concat())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn only_the_flags_for_unwanted_folders_go() {
        for (text, expected) in [
            ("-O2  -I/old/include -DX='a  b' ", "-O2 -DX='a  b' "),
            ("-isystem /old/include -isystem /usr/include", "-isystem /usr/include"),
            ("-g -I\"/old/a b\" -L /old/a\\ b -lm", "-g -lm"),
            ("-s -Wl,-rpath,/old/lib -Wl,-rpath-link=/old/lib -Wl,-rpath -Wl,/old/lib", "-s"),
            ("-Wl,-rpath,/old/lib:/mine -Wl,-rpath,/old/lib,-z,now", ""),
            ("-DNOTE='x -I/old/include' -I/older -I", ""),
            ("-DA=\"unclosed -I/old", ""),
        ] {
            let expected = if expected.is_empty() { text } else { expected };
            assert_eq!(
                without(text, WITH_PATH, &|path| path.starts_with("/old")).0.unwrap(),
                expected
            );
        }
    }
}
