//! From the store to a toolkit in the classic layout.
//!
//! [`compose`] works out every file of a prefix in memory; [`Prefix`] makes the disk match.

mod amend;
mod classic;
mod commit;
mod exports;
mod file_list;
mod gcc;
mod link_files;
mod linux;
mod paths;
mod placer;
mod stub;

mod tree;
mod windows;

use std::collections::BTreeSet;

use anyhow::{Result, anyhow};

pub use self::commit::Prefix;
pub use self::file_list::Damage;
pub use self::placer::Sharing;
pub use self::tree::Tree;
use crate::model::text::listed;
use crate::model::{Component, Family, Hint, InnerPath, Part, Source};
use crate::store::Stored;
use crate::toolkit::receipt::RECORDS;
use crate::toolkit::{REAL_NVCC, Receipt, release_in_header};

/// Where a prefix keeps the licence of each component.
pub const LICENCES: &str = "licenses";

/// The files of the prefix that `receipt` describes, given the stored form of each of its picks.
/// `launcher` is the program that stands in for nvcc.
pub fn compose(receipt: &mut Receipt, stored: &[&Stored], launcher: &[u8]) -> Result<Tree> {
    let mut tree = Tree::default();
    for (pick, stored) in receipt.picks.iter().zip(stored) {
        paths::lay_out(&mut tree, pick, stored, receipt)?;
    }
    check_essentials(&tree, receipt, stored)?;

    classic::finish(&mut tree, receipt, launcher)?;
    link_files::finish(&mut tree, receipt)?;
    if receipt.platform.is_windows() {
        windows::finish(&mut tree)?;
    } else {
        receipt.stub_only = linux::finish(&mut tree, receipt)?;
        amend::finish(&mut tree, receipt)?;
        gcc::finish(&mut tree, receipt)?;
    }
    tree.drop_broken_links();
    check_own_places(&tree, receipt)?;
    Ok(tree)
}

/// Those that `receipt` takes from an installer, and of which `tree` has nothing.
pub fn families_without_files(tree: &Tree, receipt: &Receipt) -> BTreeSet<String> {
    let picked =
        receipt.picks.iter().filter(|it| it.artifact.is_installer()).flat_map(|it| &it.components);
    // These are parts of the compiler, which older releases do not set apart.
    let named: BTreeSet<&str> = picked
        .map(Component::family)
        .filter(|it| !["crt", "nvvm", "cccl", "driver-stub"].contains(it))
        .collect();
    let families = named.into_iter().filter_map(Family::find);
    families
        .filter(|family| !tree.paths().any(|path| family.claims(path)))
        .map(|it| it.name.clone())
        .collect()
}

/// No archive may supply cudaup's records, or displace its launcher.
fn check_own_places(tree: &Tree, receipt: &Receipt) -> Result<()> {
    // On Windows the folder also answers in any case, and to a short name.
    let is_record = |path: &&InnerPath| {
        let top = path.split('/').next().unwrap_or(path).to_ascii_lowercase();
        top.trim_end_matches(['.', ' ']) == RECORDS || top.starts_with("cudaup~")
    };
    let launcher = format!("bin/{}", receipt.platform.program("nvcc"));
    let real = format!("bin/{}", receipt.platform.program(REAL_NVCC));
    let is_displaced = receipt.has(&Component::whole("nvcc"))
        && !(matches!(tree.get(&launcher), Some(tree::Node::Written { .. }))
            && tree.get(&real).is_some());
    let taken =
        tree.paths().find(is_record).map(ToString::to_string).or(is_displaced.then_some(launcher));
    match taken {
        Some(path) => Err(anyhow!(
            "an archive of CUDA {} would take the place of cudaup's own {path}",
            receipt.release
        )
        .hint("check that the file is NVIDIA's; nothing was installed from it")),
        None => Ok(()),
    }
}

/// Installers' layouts are known from recipes only, and `--from` takes any file.
fn check_essentials(tree: &Tree, receipt: &Receipt, stored: &[&Stored]) -> Result<()> {
    const RUNTIME_HEADER: &str = "include/cuda_runtime_api.h";
    let essentials = [
        (Component::whole("nvcc"), format!("bin/{}", receipt.platform.program("nvcc"))),
        (Component::new("cudart", Part::Headers), RUNTIME_HEADER.into()),
    ];
    let mut missing: Vec<String> = essentials
        .into_iter()
        .filter(|(component, path)| receipt.has(component) && !tree.has(path))
        .map(|(_, path)| path)
        .collect();
    let is_absent = |addon: &&String| {
        Family::find(addon).is_some_and(|family| !tree.paths().any(|path| family.claims(path)))
    };
    missing.extend(receipt.addons.keys().filter(is_absent).cloned());
    if !missing.is_empty() {
        let mut found = BTreeSet::new();
        for Stored { listing, .. } in stored {
            found.extend(listing.entries.iter().map(|entry| {
                entry.path.folders().nth(2).or(entry.path.folders().last()).unwrap_or(&entry.path)
            }));
            found.extend(listing.skipped.iter().map(String::as_str));
        }
        return Err(anyhow!(
            "found no {} in the files for CUDA {}; they hold: {}",
            missing.join(" and no "),
            receipt.release,
            listed(found.iter().take(60))
        )
        .hint(format!(
            "check that the file is NVIDIA's, for {}; if it is, please report this listing",
            receipt.platform
        )));
    }

    let is_uncatalogued = receipt.picks.iter().any(|pick| pick.artifact.source == Source::File);
    let series = tree
        .stored_path(RUNTIME_HEADER)
        .filter(|_| is_uncatalogued)
        .and_then(|header| release_in_header(&header));
    match series {
        Some(series) if series != receipt.release.series() => {
            Err(anyhow!("the file holds CUDA {series}, not {}", receipt.release)
                .hint("name the release that the file holds"))
        }
        _ => Ok(()),
    }
}
