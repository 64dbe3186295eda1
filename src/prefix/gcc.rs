//! Makes the `gcc` add-on work from the prefix it lies in, with the machine's headers and libraries.

use anyhow::{Context, Result};

use super::tree::Tree;
use crate::host::compiler::ADDON_BIN;
use crate::model::{Family, InnerPath, Version};
use crate::toolkit::Receipt;

const WRAPPER: &str = include_str!("gcc.sh");

const RUN_PATH_SPECS: &str =
    "*link:\n+ %{!static:%{!static-pie:%{!r:-rpath=%:getenv(CUDAUP_GCC_RUN_PATH /)}}}\n";

const LIBRARY_SPECS: &str = "*link:\n+ --library-path=%:getenv(CUDAUP_GCC_TOP /run/c++)\n";

pub(super) fn finish(tree: &mut Tree, receipt: &Receipt) -> Result<()> {
    let Some(version) = receipt.addons.get(Family::GCC) else { return Ok(()) };
    // A compiler of another make, given with --from, is used as it is.
    let Some([gcc, gxx]) = drivers(tree) else { return Ok(()) };
    // conda's `specs` would write the folder that the package was built in into every program.
    // The amended copies of libc's headers are of the sysroot's libc, and would hide the machine's.
    for pattern in ["specs", "include-fixed/*/**", "include-fixed/{pthread,features}.h"] {
        for path in tree.matching("gcc/lib/gcc", &format!("gcc/lib/gcc/*/*/{pattern}")) {
            tree.remove(&path);
        }
    }

    // These serve the compiler's own programs, and would hide the machine's from `-l`.
    for path in tree.matching("gcc/lib", "gcc/lib/lib{z,zstd,gmp,mpfr,mpc,bfd,opcodes}.{so,a}") {
        tree.remove(&path);
    }

    let processor = gcc.file_name().split('-').next().unwrap_or_default();
    let multiarch = format!("{processor}-linux-gnu");
    let (needed, bundled) = gather_run_time_libraries(tree, version)?;
    for folder in ["lib", "lib64", &format!("lib/{multiarch}")] {
        let script = format!("INPUT(/usr/{folder}/libstdc++.so.6)\n");
        tree.write(&format!("gcc/machine/usr/{folder}/libstdc++.so"), script, false)?;
    }
    let is_dated = !gcc.contains("-conda-");
    for library in tree
        .matching("gcc", "gcc/{,usr/}lib{,64}/lib{gmp,mpfr,mpc,isl,cloog*}.so.*")
        .iter()
        .filter(|_| is_dated)
    {
        tree.link(&format!("gcc/run/compiler/{}", library.file_name()), library)?;
    }
    tree.write("gcc/run/path.specs", RUN_PATH_SPECS, false)?;
    tree.write("gcc/run/c++.specs", LIBRARY_SPECS, false)?;

    for (names, driver) in [(["gcc", "cc"], &gcc), (["g++", "c++"], &gxx)] {
        let wrapper = WRAPPER
            .replace("@VERSION@", &version.to_string())
            .replace("@DRIVER@", driver.file_name())
            .replace("@MULTIARCH@", &multiarch)
            .replace("@NEEDED@", &needed.to_string())
            .replace("@BUNDLED@", &bundled.to_string())
            .replace("@IS_DATED@", if is_dated { "yes" } else { "" });
        for name in names {
            tree.write(&format!("{ADDON_BIN}/{name}"), &wrapper, true)?;
        }
    }
    Ok(())
}

/// Bootlin's toolchains are Buildroot's, whose `<triple>-gcc` forces the sysroot on this program.
const BUILDROOT_DRIVER: &str = ".br_real";

fn drivers(tree: &Tree) -> Option<[InnerPath; 2]> {
    let is_plain = |path: &InnerPath| {
        path.file_name().chars().all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c))
    };
    let find = |tool: &str| {
        let patterns = [
            format!("*-linux-gnu-{tool}{BUILDROOT_DRIVER}"),
            format!("*-conda-linux-gnu-{tool}"),
            format!("x86_64-linux-{tool}"),
        ];
        let matching = |pattern| tree.matching(ADDON_BIN, &format!("{ADDON_BIN}/{pattern}"));
        patterns.into_iter().flat_map(matching).find(is_plain)
    };
    Some([find(Family::GCC)?, find("g++")?])
}

/// Links the run-time libraries into folders that hold nothing else, for the linker and for run paths.
/// Returns the last number in the file name of the compiler's own libstdc++, and of the newest.
fn gather_run_time_libraries(tree: &mut Tree, gcc: &Version) -> Result<(u32, u32)> {
    let number = |path: &InnerPath| path.rsplit('.').next()?.parse::<u32>().ok();
    let mut copies = tree.matching("gcc", "gcc/**/libstdc++.so.6.0.*");
    copies.retain(|path| number(path).is_some() && tree.resolve(path).is_some());
    let newest = copies
        .iter()
        .max_by_key(|path| number(path))
        .with_context(|| format!("gcc {gcc} came without libstdc++"))?;
    let bundled = number(newest).unwrap_or_default();
    let needed = copies.iter().filter_map(number).min().unwrap_or(bundled);
    for name in ["libstdc++.so", "libstdc++.so.6"] {
        tree.link(&format!("gcc/run/c++/{name}"), newest)?;
    }

    for library in tree.matching("gcc", "gcc/**/libstdc++.a") {
        tree.link("gcc/link/static/libstdc++.a", &library)?;
    }
    // Older drivers find these only in their sysroot.
    for library in tree.matching("gcc", "gcc/*/sysroot/**/lib{gcc_s,gomp,atomic,quadmath,itm}.so*")
    {
        tree.link(&format!("gcc/link/shared/{}", library.file_name()), &library)?;
    }

    let folder = newest.folder();
    tree.link("gcc/run/c++/libgcc_s.so.1", &format!("{folder}/libgcc_s.so.1"))?;
    for library in tree.matching(folder, &format!("{folder}/lib{{gomp,*san}}.so.*.*.*")) {
        let soname = library.file_name().rsplitn(3, '.').last().unwrap_or_default();
        tree.link(&format!("gcc/run/extras/{soname}"), &library)?;
    }
    Ok((needed, bundled))
}
