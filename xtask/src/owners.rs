//! Generates `manifests/owners.toml` from the header packages of every series that conda-forge has.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result};
use cudaup::catalog::Catalog;
use cudaup::mirror::place_of;
use cudaup::model::{Artifact, Component, Part, Platform, Source, Version};
use cudaup::unpack::{self, Budget, Content};

/// How the names of the public interfaces begin.
const NAME_STARTS: &[&str] = &["cu", "CU", "nv", "NV", "__nv_"];
/// The families whose headers are searched for names. The others have thousands that few builds use.
const NAMED_FAMILIES: &[&str] =
    &["cudart", "crt", "cublas", "cufft", "curand", "cusolver", "cusparse", "nvjitlink", "nvrtc"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Headers,
    Libraries,
    Names,
}

/// The indexes of the series that have each thing, and the family that had it last.
type Seen = BTreeMap<(Kind, String), (String, BTreeSet<usize>)>;

struct Series {
    packages: Vec<Artifact>,
    /// Families that it has, but not as a header package on conda-forge.
    unread: BTreeSet<String>,
}

pub fn run() -> Result<()> {
    let series = header_packages()?;
    let packages: Vec<Artifact> = series.values().flat_map(|of| of.packages.clone()).collect();
    let mirror = crate::mirror::fill(&packages)?;
    let mut seen = Seen::new();
    for (index, series) in series.values().enumerate() {
        for artifact in &series.packages {
            let family = artifact.main().family();
            for thing in contents(&place_of(&mirror, artifact), family)? {
                let (owner, indexes) = seen.entry(thing).or_default();
                family.clone_into(owner);
                indexes.insert(index);
            }
        }
    }
    let table = render(&series, &seen)?;
    Ok(fs_err::write(crate::repository().join("manifests/owners.toml"), table)?)
}

/// Those of each series' newest release that conda-forge has in full.
fn header_packages() -> Result<BTreeMap<Version, Series>> {
    let is_wanted = |held: &Component| match held.family() {
        "opencl" => false,
        "crt" | "cccl" | "driver-stub" | "nvml" | "profiler-api" => true,
        _ => held.part() == Part::Headers,
    };
    let (catalog, platform) = (Catalog::built_in(), "linux-x86_64".parse::<Platform>()?);
    let mut series = BTreeMap::new();
    for release in catalog.releases()? {
        let mut artifacts =
            catalog.manifest(&release)?.artifacts.remove(&platform).unwrap_or_default();
        let held = artifacts.iter().flat_map(|artifact| &artifact.holds);
        let mut unread: BTreeSet<String> = held.map(|held| held.family().to_owned()).collect();
        artifacts
            .retain(|artifact| artifact.source == Source::CondaForge && is_wanted(artifact.main()));
        let earlier = series.get(&release.series()).map_or(1, |it: &Series| it.packages.len());
        if artifacts.iter().any(|it| it.main().family() == "cublas") || artifacts.len() >= earlier {
            unread.retain(|family| artifacts.iter().all(|read| read.holds[0].family() != family));
            series.insert(release.series(), Series { packages: artifacts, unread });
        }
    }
    Ok(series)
}

fn contents(package: &Path, family: &str) -> Result<BTreeSet<(Kind, String)>> {
    let folder = tempfile::tempdir()?;
    let budget = Budget { packed_size: None, thread_memory: 0 };
    let listing = unpack::unpack(fs_err::File::open(package)?, folder.path(), budget)?;
    let mut found = BTreeSet::new();
    for entry in &listing.entries {
        let name = entry.path.rsplit('/').next().context("a path has a name")?;
        match (&entry.content, entry.path.split_once("include/")) {
            (Content::File(blob), Some((_, header))) => {
                let header = header.strip_prefix("cccl/").unwrap_or(header);
                if !["/detail/", "/__", "/specializations/"]
                    .iter()
                    .any(|inner| header.contains(inner))
                {
                    found.insert((Kind::Headers, header.to_owned()));
                }
                if NAMED_FAMILIES.contains(&family) {
                    let text = fs_err::read(blob.path(folder.path()))?;
                    found.extend(
                        names_in(&String::from_utf8_lossy(&text)).map(|name| (Kind::Names, name)),
                    );
                }
            }
            (Content::File(blob), None) if entry.path.contains("/stubs/") => {
                let stub = fs_err::read(blob.path(folder.path()))?;
                found.extend(soname(&stub, name).map(|soname| (Kind::Libraries, soname)));
            }
            _ => {}
        }
    }
    Ok(found)
}

/// The first string in a stub that is its file name with a version.
fn soname(stub: &[u8], name: &str) -> Option<String> {
    let mut strings =
        stub.split(|&byte| byte == 0).filter_map(|bytes| std::str::from_utf8(bytes).ok());
    let is_soname = |text: &&str| {
        let version = text.strip_prefix(name).and_then(|rest| rest.strip_prefix('.'));
        version.is_some_and(|version| version.parse::<Version>().is_ok())
    };
    strings.find(is_soname).map(str::to_owned)
}

/// The public names in a header, outside its comments.
fn names_in(header: &str) -> impl Iterator<Item = String> {
    let mut pieces = header.split("/*");
    let first = pieces.next();
    let code = first.into_iter().chain(pieces.filter_map(|piece| Some(piece.split_once("*/")?.1)));
    code.flat_map(str::lines)
        .filter_map(|line| line.split("//").next())
        .flat_map(|line| line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'))
        .filter(|word| word.len() > 8 && NAME_STARTS.iter().any(|start| word.starts_with(start)))
        // Plain lower-case words are parameters, and `_H` ends an include guard.
        .filter(|word| word.starts_with("__") || word.contains(|c: char| c.is_ascii_uppercase()))
        .filter(|word| !word.trim_end_matches('_').ends_with("_H"))
        .map(str::to_owned)
}

fn render(all: &BTreeMap<Version, Series>, seen: &Seen) -> Result<String> {
    let series: Vec<&Version> = all.keys().collect();
    let mut groups: BTreeMap<_, BTreeMap<Kind, Vec<&str>>> = BTreeMap::new();
    for ((kind, thing), (family, indexes)) in seen {
        let (&first, &last) = indexes.first().zip(indexes.last()).context("it was seen")?;
        let is_first_read = all.values().take(first).all(|earlier| earlier.unread.contains(family));
        let first = if is_first_read { 0 } else { first };
        if *kind != Kind::Names || last - first + 1 < series.len() {
            groups.entry((family, first, last)).or_default().entry(*kind).or_default().push(thing);
        }
    }
    let mut text = format!(
        "# Generated by `cargo xtask owners` from the header packages of CUDA\n# {}.\n\
         # A bound is left open where it is the oldest or newest of those. `names` are only the\n\
         # functions, types and constants that some of them lack.\n",
        cudaup::model::text::listed(&series)
    );
    for ((family, first, last), kinds) in groups {
        let since = (first > 0).then(|| format!("since = \"{}\"", series[first]));
        let until = (last + 1 < series.len()).then(|| format!("until = \"{}\"", series[last]));
        let bounds = since.into_iter().chain(until).collect::<Vec<_>>().join(", ");
        writeln!(text, "\n[[group]]\nfamily = \"{family}\"\ncuda = {{{bounds}}}")?;
        for (kind, things) in kinds {
            let key = match kind {
                Kind::Headers => "headers",
                Kind::Libraries => "libraries",
                Kind::Names => "names",
            };
            let lines: Vec<String> = things.chunks(4).map(|chunk| chunk.join(" ")).collect();
            writeln!(text, "{key} = '''\n{}'''", lines.join("\n"))?;
        }
    }
    Ok(text)
}
