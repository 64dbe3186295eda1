//! What the generator has to know of one wheel. It is remembered, since all wheels come to 60 GB.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use cudaup::model::checksum::Hasher;
use cudaup::model::{Checksum, Platform};
use object::{Object, ObjectSymbol, SymbolKind};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub file_name: String,
    pub size: u64,
    pub sha256: Checksum,
    /// The runs of entries that hold its headers and its licence.
    pub parts: Vec<(Range<u64>, Checksum)>,
    /// The functions of each library, by its soname or the name of its DLL.
    pub exports: BTreeMap<String, BTreeSet<String>>,
    /// Its `Requires-Dist` lines.
    pub requirements: Vec<String>,
}

impl Record {
    /// `None` if there is no such wheel for `platform`.
    pub fn of(project: &str, version: &str, platform: &Platform) -> Result<Option<Self>> {
        let folder = testkit::cache().join("wheel-records");
        let file = folder.join(format!("{project}-{version}-{platform}.json"));
        if !file.exists() {
            eprintln!("Reading {project} {version} for {platform}");
            fs_err::create_dir_all(&folder)?;
            let scratch = tempfile::tempdir_in(&folder)?;
            let wheel =
                crate::pip::download(&format!("{project}=={version}.*"), platform, scratch.path())?;
            let record = wheel.as_deref().map(Self::read).transpose()?;
            cudaup::files::replace(&file, &serde_json::to_vec(&record)?)?;
        }
        Ok(serde_json::from_slice(&fs_err::read(file)?)?)
    }

    fn read(wheel: &Path) -> Result<Self> {
        let mut archive = zip::ZipArchive::new(fs_err::File::open(wheel)?)?;
        let (mut exports, mut requirements, mut starts) =
            (BTreeMap::new(), Vec::new(), BTreeMap::new());
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index)?;
            let path = entry.name()?.into_owned();
            let name = path.rsplit('/').next().unwrap_or_default();
            let is_licence = name.to_lowercase().starts_with("license");
            starts.insert(entry.header_start(), is_licence || path.contains("/include/"));
            if path.ends_with(".dist-info/METADATA") {
                let text = std::io::read_to_string(entry)?;
                requirements.extend(
                    text.lines()
                        .filter_map(|it| it.strip_prefix("Requires-Dist: "))
                        .map(Into::into),
                );
            } else if is_linkable(&path) {
                let mut bytes = Vec::with_capacity(entry.size().try_into()?);
                entry.read_to_end(&mut bytes)?;
                let functions =
                    functions_in(&bytes).with_context(|| format!("cannot read {path}"))?;
                exports.extend((!functions.is_empty()).then(|| (name.to_owned(), functions)));
            }
        }
        starts.insert(archive.central_directory_start(), false);
        let mut file = archive.into_inner();
        let mut parts = Vec::new();
        for run in runs(&starts) {
            let mut bytes = vec![0; (run.end - run.start).try_into()?];
            file.seek(SeekFrom::Start(run.start))?;
            file.read_exact(&mut bytes)?;
            parts.push((run, Checksum::sha256_of(&bytes)));
        }
        Ok(Self {
            file_name: wheel.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            size: file.metadata()?.len(),
            sha256: cudaup::fetch::checksum_of_file(wheel, Hasher::sha256())?,
            parts,
            exports,
            requirements,
        })
    }
}

/// Leaves out plug-ins, second builds, and what only another library loads.
fn is_linkable(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    let is_soname = name.starts_with("lib")
        && name.rsplit_once(".so.").is_some_and(|(_, it)| it.matches('.').count() < 2);
    let is_inner = [
        "builtins",
        ".alt.",
        "layer_",
        "_engines_",
        "_heuristic",
        "sanitizer",
        "Injection",
        "nvvm",
    ];
    (is_soname || name.rsplit_once('.').is_some_and(|(_, it)| it == "dll"))
        && !is_inner.iter().any(|it| path.contains(it))
}

/// Mangled names are no part of these libraries' interfaces.
fn functions_in(library: &[u8]) -> Result<BTreeSet<String>> {
    let file = object::File::parse(library)?;
    let names: Vec<&[u8]> = if file.format() == object::BinaryFormat::Pe {
        file.exports()?.iter().map(object::Export::name).collect()
    } else {
        let own =
            file.dynamic_symbols().filter(|it| it.is_definition() && it.kind() == SymbolKind::Text);
        own.map(|it| it.name_bytes()).collect::<Result<_, _>>()?
    };
    let public = names.into_iter().filter(|name| name.first().is_some_and(u8::is_ascii_alphabetic));
    Ok(public.map(|name| String::from_utf8_lossy(name).into_owned()).collect())
}

/// From where each entry starts, and whether it is wanted. A short gap costs less than a request.
fn runs(starts: &BTreeMap<u64, bool>) -> Vec<Range<u64>> {
    let mut runs: Vec<Range<u64>> = Vec::new();
    for ((&start, _), &end) in
        starts.iter().zip(starts.keys().skip(1)).filter(|((_, is_wanted), _)| **is_wanted)
    {
        match runs.last_mut().filter(|last| start - last.end < 8 << 10) {
            Some(last) => last.end = end,
            None => runs.push(start..end),
        }
    }
    runs
}
