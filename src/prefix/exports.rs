//! The functions that a library has, where only its headers are at hand.

use std::collections::BTreeSet;

/// By family. `library N WHEEL NAME` numbers a library; `in N...` heads the functions that those have.
const TABLES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/exports.rs"));

/// Each library of a wheel, by its soname or the name of its DLL, with its functions.
pub(super) fn of_wheel(family: &str, wheel: &str) -> Vec<(&'static str, Vec<&'static str>)> {
    let Some((_, table)) = TABLES.iter().find(|(name, _)| *name == family) else {
        return Vec::new();
    };
    let mut libraries: Vec<(&str, &str, Vec<&str>)> = Vec::new();
    let mut owners = Vec::new();
    for line in table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        match line.split_once(' ') {
            Some(("library", rest)) => match rest.split(' ').collect::<Vec<_>>()[..] {
                [number, own, name] if own == wheel => libraries.push((number, name, Vec::new())),
                _ => {}
            },
            Some((_, numbers)) => {
                let has = |index: &usize| numbers.split(' ').any(|it| it == libraries[*index].0);
                owners = (0..libraries.len()).filter(has).collect();
            }
            None => owners.iter().for_each(|&index| libraries[index].2.push(line)),
        }
    }
    libraries.into_iter().map(|(_, name, functions)| (name, functions)).collect()
}

/// The functions that a C header declares, or renames others to, and whose names go on from `start` with a capital.
pub(super) fn of_header(header: &str, start: &str) -> BTreeSet<String> {
    let is_own = |name: &&str| {
        name.strip_prefix(start)
            .is_some_and(|rest| rest.starts_with(char::is_uppercase) && !rest.starts_with("WGL"))
    };
    let is_gap = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    let mut pieces = header.split("/*");
    let code =
        pieces.next().into_iter().chain(pieces.filter_map(|piece| Some(piece.split_once("*/")?.1)));
    let mut functions = BTreeSet::new();
    for line in code.flat_map(str::lines).filter_map(|line| line.split("//").next()) {
        if line.trim_start().starts_with('#') {
            // `#define cuMemcpy __CUDA_API_PTDS(cuMemcpy)` is the one for a thread's own stream.
            let suffix = [("_PTDS(", "_ptds"), ("_PTSZ(", "_ptsz")]
                .into_iter()
                .find(|(call, _)| line.contains(call));
            for name in
                line.split(is_gap).filter(is_own).skip(1).filter(|_| line.contains("define"))
            {
                functions
                    .extend([name.to_owned(), format!("{name}{}", suffix.map_or("", |it| it.1))]);
            }
        } else if let Some((before, _)) = line.split_once('(') {
            functions
                .extend(before.trim_end().rsplit(is_gap).next().filter(is_own).map(Into::into));
        }
    }
    functions
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_gives_what_it_declares_and_not_what_it_mentions() {
        let header = "/* See cuGone(). */\n#define cuCopy __CUDA_API_PTDS(cuCopy_v2)\n\
            CUresult CUDAAPI cuCopy(int cuBytes); // or cuOld()\ntypedef void (*cuHook)(void);\nint curve (int);";
        assert_eq!(
            Vec::from_iter(of_header(header, "cu")),
            ["cuCopy", "cuCopy_v2", "cuCopy_v2_ptds"]
        );
    }
}
