//! Amendments that let a toolkit's headers work with a newer glibc. Each is behind a test of
//! glibc's version, since a prefix may be used on other machines than the one that installed it.

use anyhow::Result;
use regex::Regex;

use super::tree::Tree;
use crate::toolkit::Receipt;

/// Functions that CUDA declares as throwing, by the glibc 2.x that declares them too, as not throwing.
const NEW_IN_GLIBC: &[(u32, &str)] = &[(41, "(?:sin|cos)pif?"), (42, "rsqrtf?")];

/// glibc's `<bits/floatn.h>` as it is for a compiler without `__float128`.
const NO_FLOAT128: &str = "
/* Added by cudaup: this nvcc cannot read the 128-bit types of glibc 2.26 and later. */
#if defined(__CUDACC__) && defined(__GLIBC__) && !defined(_BITS_FLOATN_H)
#if __GLIBC_PREREQ(2, 26)
#define _BITS_FLOATN_H
#define __HAVE_FLOAT128 0
#define __HAVE_DISTINCT_FLOAT128 0
#endif
#if __GLIBC_PREREQ(2, 27)
#define __HAVE_FLOAT64X 1
#define __HAVE_FLOAT64X_LONG_DOUBLE 1
#include <bits/floatn-common.h>
#endif
#endif
";

/// cudafe++ writes `__signed__ __int128` back in a form that gcc refuses.
const NO_INT128: &str = "
/* Added by cudaup: this nvcc cannot read the 128-bit types of Linux 6.5's headers. */
#if defined(__CUDACC__) && defined(__linux__) && defined(__SIZEOF_INT128__) && !defined(__CUDACC_RTC__)
#pragma push_macro(\"__SIZEOF_INT128__\")
#undef __SIZEOF_INT128__
#include <linux/types.h>
#pragma pop_macro(\"__SIZEOF_INT128__\")
#endif
";

pub(super) fn finish(tree: &mut Tree, receipt: &Receipt) -> Result<()> {
    let release = &receipt.release;
    // nvcc includes this header before any other, and it includes glibc's <features.h>.
    let host_config = original(tree, "host_config.h");
    if !release.at_least(&[8]) {
        let reason =
            "glibc 2.23 and later need _FORCE_INLINES, and 2.26 has types that nvcc cannot read";
        tree.amend(&host_config, reason, |header| {
            format!("#ifndef _FORCE_INLINES\n#define _FORCE_INLINES\n#endif\n{header}{NO_FLOAT128}")
        })?;
    } else if !release.at_least(&[9, 2]) {
        let reason = "glibc 2.26 and later have types that nvcc cannot read";
        tree.amend(&host_config, reason, |header| format!("{header}{NO_FLOAT128}"))?;
    }

    if !release.at_least(&[11, 8]) {
        let reason = "today's glibc and Linux have types that nvcc cannot read";
        tree.amend(&host_config, reason, |header| format!("{header}{NO_INT128}"))?;
        if let Some(nvlink) = tree.remove("bin/nvlink") {
            tree.insert("libexec/nvlink".parse()?, nvlink);
            tree.write("bin/nvlink", include_str!("nvlink.sh"), true)?;
        }
    }

    let mut clashes = Vec::new();
    let reason = "glibc 2.41 and 2.42 declare sinpi, cospi and rsqrt as not throwing";
    tree.amend(&original(tree, "math_functions.h"), reason, |header| {
        clashes = clashes_in(header);
        agree_with_glibc(header, &clashes)
    })?;
    tree.amend(&original(tree, "math_functions.hpp"), reason, |header| {
        agree_with_glibc(header, &clashes)
    })
}

/// The path of NVIDIA's header of that name. In the other place is a file that only includes it.
fn original(tree: &Tree, name: &str) -> String {
    let inner = format!("include/crt/{name}");
    if tree.stored_path(&inner).is_some() { inner } else { format!("include/{name}") }
}

/// The rows of `NEW_IN_GLIBC` that this `math_functions.h` does not allow for by itself.
fn clashes_in(header: &str) -> Vec<(u32, &'static str)> {
    let clashes = NEW_IN_GLIBC.iter().filter(|(_, names)| declaration(names).is_match(header));
    clashes.copied().collect()
}

fn agree_with_glibc(header: &str, clashes: &[(u32, &str)]) -> String {
    let mut header = header.to_owned();
    for (minor, names) in clashes {
        let specifier = format!("__CUDAUP_GLIBC_2_{minor}_THROW");
        let declared = declaration(names).replace_all(&header, format!("$1 {specifier};"));
        // The host's own versions of these functions.
        let for_host = pattern(&format!(r"(?m)^(__func__\(\w+ {names}\([\w ]+\)\))"));
        let amended = for_host.replace_all(&declared, format!("$1 {specifier}"));
        if amended != header {
            header = format!(
                "/* Added by cudaup: glibc 2.{minor} and later declare these functions too. */
#ifndef {specifier}
#if defined(__cplusplus) && defined(__linux__) && !defined(__CUDACC_RTC__)
#include <features.h>
#endif
#if defined(__cplusplus) && defined(__GLIBC__) && __GLIBC_MINOR__ >= {minor}
#define {specifier} __THROW
#else
#define {specifier}
#endif
#endif
{amended}"
            );
        }
    }
    header
}

fn declaration(names: &str) -> Regex {
    pattern(&format!(r"(?m)^(extern [\w ]+ {names}\([\w ]+\)) *;"))
}

/// ASCII classes compile in a fraction of the time, and this runs in every install.
fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?-u){text}")).expect("the pattern is valid")
}
