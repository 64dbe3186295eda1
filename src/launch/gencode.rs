//! Fits the GPU architectures of a call of nvcc to those of the pin or of `--arch`.

use std::ffi::OsString;

use super::call::Call;
use crate::environment::Targets;
use crate::model::Version;
use crate::project::Architecture;

const OPTIONS: &[&str] =
    &["-gencode", "--generate-code", "-arch", "--gpu-architecture", "-code", "--gpu-code"];

/// With these, nvcc takes one architecture at most.
const FOR_ONE: &str = "-ptx --ptx -cubin --cubin -optix-ir --optix-ir -ltoir --ltoir -E --preprocess -M --generate-dependencies \
    -MM --generate-nonsystem-dependencies -dlto --dlink-time-opt -lto --lto";

/// One option that names architectures.
struct Named {
    /// The places of its words among the arguments.
    words: std::ops::Range<usize>,
    /// Machine code, and those that it names for PTX alone.
    real: Vec<Architecture>,
    virtual_only: Vec<Architecture>,
}

/// The user's arguments less the architectures that are not wanted, and the flags for those that are missing.
pub(super) fn fit(
    call: &Call,
    arguments: &[OsString],
    targets: &Targets,
    release: &Version,
) -> (Vec<OsString>, Vec<OsString>) {
    let unchanged = |added| (arguments.to_vec(), added);
    let Some(oldest) = targets.list.iter().min().filter(|_| call.has_operands()) else {
        return unchanged(Vec::new());
    };
    if !call.names_architecture() {
        let one = || vec![format!("-arch=sm_{}", oldest.undotted()).into()];
        return unchanged(if call.has(FOR_ONE) {
            one()
        } else {
            targets.list.iter().flat_map(|it| flags(*it)).collect()
        });
    }
    let named = named_in(arguments);
    let is_known = |it: &Architecture| it.releases().is_none_or(|cuda| cuda.contains(release));
    let would_fail =
        !named.iter().flat_map(|it| it.real.iter().chain(&it.virtual_only)).all(is_known);
    if call.has(FOR_ONE) || named.is_empty() || !targets.are_only && !would_fail {
        return unchanged(Vec::new());
    }
    let offered = || named.iter().flat_map(|it| &it.real).filter(|it| is_known(it));
    let (mut needed, mut added) = (Vec::new(), Vec::new());
    for target in &targets.list {
        let serves = |it: &&Architecture| {
            it.runs_on(target.number)
                && (target.suffix.is_empty() || it.undotted() == target.undotted())
        };
        match offered().filter(serves).map(|it| it.number).max() {
            Some(best) => {
                needed.extend(offered().filter(serves).filter(|it| it.number == best));
                let ptx = format!("-gencode=arch=compute_{best},code=compute_{best}");
                added.extend(target.has_ptx.then(|| ptx.into()));
            }
            None => added.extend(flags(*target)),
        }
    }
    let is_dropped = |index: usize| {
        named.iter().any(|it| {
            it.words.contains(&index)
                && (it.real.is_empty()
                    || !it.real.iter().all(is_known)
                    || !it.real.iter().any(|it| needed.contains(it)))
        })
    };
    (
        arguments
            .iter()
            .enumerate()
            .filter(|(index, _)| !is_dropped(*index))
            .map(|(_, it)| it.clone())
            .collect(),
        added,
    )
}

fn flags(architecture: Architecture) -> Vec<OsString> {
    let number = architecture.undotted();
    let kinds = ["sm"].into_iter().chain(architecture.has_ptx.then_some("compute"));
    kinds
        .map(|kind| format!("-gencode=arch=compute_{number},code={kind}_{number}").into())
        .collect()
}

fn named_in(arguments: &[OsString]) -> Vec<Named> {
    let mut named = Vec::new();
    for (index, word) in
        arguments.iter().enumerate().filter_map(|(index, word)| Some((index, word.to_str()?)))
    {
        let (option, attached) =
            word.split_once('=').map_or((word, None), |(option, value)| (option, Some(value)));
        let value = attached.or_else(|| arguments.get(index + 1)?.to_str());
        let Some(value) = value.filter(|_| OPTIONS.contains(&option)) else { continue };
        let of_kind = |kinds: &[&str]| {
            let words = value.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            words
                .filter_map(|word| {
                    kinds.iter().find_map(|kind| word.strip_prefix(kind))?.parse().ok()
                })
                .collect()
        };
        // `-code` has no meaning once its `-arch` has gone, so the pair is always replaced.
        let real = if option.ends_with("-code") && option != "--generate-code" {
            Vec::new()
        } else {
            of_kind(&["sm_", "lto_"])
        };
        let virtual_only = if real.is_empty() { of_kind(&["compute_", "sm_"]) } else { Vec::new() };
        named.push(Named {
            words: index..index + if attached.is_some() { 1 } else { 2 },
            real,
            virtual_only,
        });
    }
    named
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::env::Env;

    /// `sm80` stands for the whole flag.
    fn fitted(list: &str, are_only: bool, line: &str) -> String {
        let long = |word: &str| {
            word.strip_prefix("sm")
                .map_or(word.into(), |it| format!("-gencode=arch=compute_{it},code=sm_{it}"))
        };
        let arguments: Vec<OsString> =
            line.split(' ').map(|word| long(word).into()).chain(["k.cu".into()]).collect();
        let targets =
            Targets { list: list.split(' ').map(|it| it.parse().unwrap()).collect(), are_only };
        let (kept, added) = fit(
            &Call::of(&Env::default(), &arguments),
            &arguments,
            &targets,
            &"12.9.1".parse().unwrap(),
        );
        let short = |word: &OsString| {
            word.to_str().unwrap().rsplit("code=").next().unwrap().replace('_', "")
        };
        added.iter().chain(&kept[..kept.len() - 1]).map(short).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn the_pin_serves_a_call_that_names_none_or_one_that_would_fail() {
        assert_eq!(fitted("8.0 9.0+PTX", false, "-c"), "sm80 sm90 compute90 -c");
        assert_eq!(fitted("9.0 8.0", false, "-ptx"), "-arch=sm80 -ptx");
        assert_eq!(fitted("8.0", false, "sm70"), "sm70");
        assert_eq!(fitted("8.0", false, "sm37 sm70"), "sm80");
    }

    #[test]
    fn the_option_keeps_only_what_its_gpus_need() {
        assert_eq!(fitted("9.0", true, "sm70 sm80 sm90a sm100"), "sm90a");
        assert_eq!(fitted("8.9", true, "sm75 sm80 sm86 sm90"), "sm86");
        assert_eq!(fitted("12.0", true, "sm90 -gencode arch=compute_90,code=compute_90"), "sm120");
        assert_eq!(fitted("8.0", true, "-arch compute_70 -code sm_70 -O3"), "sm80 -O3");
        assert_eq!(fitted("8.0", true, "-arch=all-major"), "sm80");
        assert_eq!(fitted("8.0", true, "-cubin -arch=sm_90"), "-cubin -arch=sm90");
    }
}
