//! Maps the paths of one artifact to those of a prefix. After this, every source looks alike.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::LICENCES;
use super::tree::{Node, Tree};
use crate::model::{Component, Family, InnerPath};
use crate::store::Stored;
use crate::toolkit::Receipt;
use crate::toolkit::receipt::SelectedArtifact;
use crate::unpack::{Content, Listing, Packing, installer};

/// Folders that move, first match first. `*` is any one name; an empty place drops the folder.
const LINUX_MOVES: &[(&str, &str)] = &[
    ("targets/*/include", "include"),
    ("targets/*/lib", "lib64"),
    ("targets", ""),
    ("lib", "lib64"),
    ("pkgconfig", "lib64/pkgconfig"),
    ("pkg-config", "lib64/pkgconfig"),
    // conda's activation scripts.
    ("etc", ""),
];
const WINDOWS_MOVES: &[(&str, &str)] =
    &[("visual_studio_integration", "extras/visual_studio_integration"), ("Library/bin", "bin")];

/// For wheels, before those.
const WHEEL_MOVES: &[(&str, &str)] = &[
    ("cccl/lib/", "lib/"),
    ("cccl/", ""),
    ("bin/x86_64/nvvm", "nvvm/bin/x64/nvvm"),
    ("bin/x86_64/", "bin/x64/"),
    ("lib/libnvvm", "nvvm/lib64/libnvvm"),
    ("include/nvvm.h", "nvvm/include/nvvm.h"),
];

/// Adds the files of the picked components to `tree`, over what is there.
pub(super) fn lay_out(
    tree: &mut Tree,
    pick: &SelectedArtifact,
    stored: &Stored,
    receipt: &Receipt,
) -> Result<()> {
    let layout = Layout::new(pick, stored, receipt)?;
    let folder: Arc<Path> = stored.folder.as_path().into();
    let held: Vec<&Family> = Family::all()
        .iter()
        .filter(|family| pick.artifact.holds.iter().any(|held| held.family() == family.name))
        .collect();
    let takes_all =
        pick.artifact.components().all(|component| pick.components.contains(&component));
    let is_picked = |path: &str| {
        let claimant = held.iter().find(|family| family.claims(path));
        let family = claimant.map_or(pick.artifact.main().family(), |family| &family.name);
        let mut held = pick.artifact.holds.iter().filter(|held| held.family() == family);
        match (held.next(), held.next()) {
            (Some(only), None) => pick.components.contains(&only.part_holding(path)),
            _ => pick.components.contains(&Component::whole(family).part_holding(path)),
        }
    };

    for entry in &stored.listing.entries {
        let Some(path) = layout.place(&entry.path) else { continue };
        if !(takes_all || path.starts_with(LICENCES) || is_picked(&path)) {
            continue;
        }
        match &entry.content {
            Content::File(blob) => {
                tree.insert(path, Node::Stored { folder: folder.clone(), blob: *blob });
            }
            // conda's `lib/x -> ../targets/*/lib/x` now leads to itself.
            Content::Link(target) => match layout.place(target) {
                Some(target) if target != path => tree.insert(path, Node::Link(target)),
                _ => {}
            },
        }
    }
    Ok(())
}

struct Layout<'a> {
    receipt: &'a Receipt,
    packing: Packing,
    main: &'a Component,
    is_wheel: bool,
    /// The one folder that an archive wraps everything in, with its slash.
    wrapper: &'a str,
    /// A patch's `copy <pattern> CUDADIR <folder>` lines.
    patch_rules: Vec<(String, String)>,
    /// The one of cuTENSOR's `lib/11`, `lib/11.0`, `lib/12` that fits the release.
    versioned_lib: Option<String>,
}

impl<'a> Layout<'a> {
    fn new(pick: &'a SelectedArtifact, stored: &'a Stored, receipt: &'a Receipt) -> Result<Self> {
        let listing = &stored.listing;
        let is_wheel = pick.artifact.is_wheel();
        let wrapper =
            if listing.packing == Packing::Archive && !is_wheel { wrapper_of(listing) } else { "" };
        let has_folder = |folder: &String| {
            listing.entries.iter().any(|entry| entry.path[wrapper.len()..].starts_with(folder))
        };
        let versioned_lib = [
            format!("lib/{}/", receipt.release.series()),
            format!("lib/{}/", receipt.release.major()),
        ]
        .into_iter()
        .find(has_folder);
        Ok(Self {
            receipt,
            packing: listing.packing,
            main: pick.artifact.main(),
            is_wheel,
            wrapper,
            patch_rules: patch_rules(stored)?,
            versioned_lib,
        })
    }

    /// Where a path of the artifact goes, if anywhere.
    fn place(&self, path: &InnerPath) -> Option<InnerPath> {
        let path = self.unwrapped(path)?;
        let name = path.rsplit('/').next()?;
        let is_licence = |name: &str| {
            ["LICENSE", "License", "EULA", "NVIDIA_SLA"].iter().any(|start| name.starts_with(start))
        };
        let own_folder =
            Family::find(self.main.family()).and_then(|family| family.folder.as_deref());

        let placed = match own_folder {
            _ if path.starts_with("info/") || (name == path && is_licence(name)) => {
                format!("{LICENCES}/{}/{name}", self.main.family())
            }
            Some(folder) => format!(
                "{folder}/{}",
                path.strip_prefix("cuda-compat/").or(path.strip_prefix("compat/")).unwrap_or(&path)
            ),
            // The files at the top are READMEs and links to `targets`; hidden ones are conda's scripts.
            None if name == path
                || name.starts_with('.')
                || fast_glob::glob_match("**/*.nvi", &path) =>
            {
                return None;
            }
            None => self.moved(&path)?,
        };
        placed.parse().ok()
    }

    /// The path from the top of the toolkit, as the artifact sees it.
    fn unwrapped(&self, path: &InnerPath) -> Option<String> {
        if self.is_wheel {
            return within_wheel(path);
        }
        if self.packing != Packing::Installer {
            return path.strip_prefix(self.wrapper).map(str::to_owned);
        }
        let in_payload = path.strip_prefix("payload/").unwrap_or_default();
        if let Some((_, folder)) =
            self.patch_rules.iter().find(|(pattern, _)| fast_glob::glob_match(pattern, in_payload))
        {
            // The rule may name the file itself.
            let folder = folder.strip_suffix(&format!("/{}", path.file_name())).unwrap_or(folder);
            return Some(format!("{folder}/{}", path.file_name()));
        }
        if path.contains("integration/Sanitizer/") {
            return Some(format!("bin/{}", path.file_name()));
        }
        // Beside `lib64`, 7.5 has 32-bit libraries of the same names.
        let is_32_bit = |it: &&str| {
            !self.receipt.platform.is_windows()
                && fast_glob::glob_match("{,nvvm/,extras/*/}lib/**", it)
        };
        installer::within_toolkit(path).filter(|it| !is_32_bit(it)).map(str::to_owned)
    }

    fn moved(&self, path: &str) -> Option<String> {
        let is_windows = self.receipt.platform.is_windows();
        if let Some(fitting) =
            self.versioned_lib.as_ref().filter(|_| fast_glob::glob_match("lib/[0-9]*/**", path))
        {
            let inside = path.strip_prefix(fitting)?;
            let is_dll = fast_glob::glob_match("*.dll", inside);
            return Some(format!(
                "{}/{inside}",
                if is_dll {
                    "bin"
                } else if is_windows {
                    "lib/x64"
                } else {
                    "lib64"
                }
            ));
        }
        for (from, to) in if is_windows { WINDOWS_MOVES } else { LINUX_MOVES } {
            if let Some(inside) = inside_of(from, path) {
                return (!to.is_empty()).then(|| format!("{to}/{inside}"));
            }
        }
        // cuDNN's and cuTENSOR's zips keep import libraries in `lib`, and cuSPARSELt's its DLL too.
        Some(match path.strip_prefix("lib/").filter(|inside| is_windows && !inside.contains('/')) {
            Some(dll) if fast_glob::glob_match("*.dll", dll) => format!("bin/{dll}"),
            Some(library) => format!("lib/x64/{library}"),
            None => path.to_owned(),
        })
    }
}

/// A wheel has its files in `nvidia/<package>/` or `<package>/`, and its licence there or in its metadata.
fn within_wheel(path: &InnerPath) -> Option<String> {
    let (package, inside) = path.strip_prefix("nvidia/").unwrap_or(path).split_once('/')?;
    if package.ends_with(".dist-info") {
        return Some(path.file_name().into());
    }
    let moved = WHEEL_MOVES
        .iter()
        .find_map(|(from, to)| Some(format!("{to}{}", inside.strip_prefix(from)?)));
    Some(moved.unwrap_or_else(|| inside.into())).filter(|it| !it.ends_with("__init__.py"))
}

/// The rest of `path`, if it lies in a folder that matches `pattern`.
fn inside_of<'a>(pattern: &str, path: &'a str) -> Option<&'a str> {
    pattern.split('/').try_fold(path, |rest, wanted| {
        rest.split_once('/')
            .filter(|(name, _)| wanted == "*" || *name == wanted)
            .map(|(_, rest)| rest)
    })
}

fn wrapper_of(listing: &Listing) -> &str {
    let first =
        listing.entries.first().and_then(|entry| Some(&entry.path[..=entry.path.find('/')?]));
    let wraps_all =
        |folder: &&str| listing.entries.iter().all(|entry| entry.path.starts_with(folder));
    first
        .filter(|folder| !["bin/", "include/", "lib/", "lib64/", "targets/"].contains(folder))
        .filter(wraps_all)
        .unwrap_or("")
}

fn patch_rules(stored: &Stored) -> Result<Vec<(String, String)>> {
    let manifest =
        stored.listing.entries.iter().find(|entry| &*entry.path == installer::PATCH_MANIFEST);
    let Some(Content::File(blob)) = manifest.map(|entry| &entry.content) else {
        return Ok(Vec::new());
    };
    let text = crate::files::read_small_text(&blob.path(&stored.folder))?.unwrap_or_default();
    let rule = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        ["copy", pattern, "CUDADIR", folder] => {
            Some((pattern.trim_start_matches("./").to_owned(), folder.trim_matches('/').to_owned()))
        }
        _ => None,
    };
    Ok(text.lines().filter_map(rule).collect())
}
