//! Finds the installations of Visual Studio and their toolsets.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::{STUDIO_2015, Toolset, VisualStudio};
use crate::env::Env;
use crate::files;
use crate::home::{Home, cache};
use crate::model::Version;

const PROGRAMS_X86: &str = "ProgramFiles(x86)";

/// Only the list of installations is remembered, so a toolset
/// counts as soon as it is added.
pub fn installed(env: &Env, home: &Home) -> Vec<Toolset> {
    studios(env, home).iter().flat_map(toolsets_of).chain(toolset_of_2015(env)).collect()
}

fn toolsets_of(studio: &VisualStudio) -> Vec<Toolset> {
    let folders = files::entries(&studio.folder.join("VC").join("Tools").join("MSVC"));
    let toolset = |(name, folder): (String, PathBuf)| {
        // Removing a toolset can leave its folder behind.
        let compilers = ["Hostx64", "Hostx86"]
            .map(|host| folder.join("bin").join(host).join("x64"))
            .into_iter()
            .find(|compilers| compilers.join("cl.exe").is_file())?;
        Some(Toolset { version: name.parse().ok()?, compilers, studio: studio.clone() })
    };
    folders.unwrap_or_default().into_iter().filter_map(toolset).collect()
}

/// v140 has the layout of Visual Studio 2015, whichever installer brought it.
fn toolset_of_2015(env: &Env) -> Option<Toolset> {
    let folder = env
        .path("VS140COMNTOOLS")
        .and_then(|tools| Some(tools.ancestors().nth(2)?.to_owned()))
        .or_else(|| Some(env.path(PROGRAMS_X86)?.join("Microsoft Visual Studio 14.0")))?;
    let compilers = folder.join("VC").join("bin").join("amd64");
    compilers.join("cl.exe").is_file().then(|| Toolset {
        version: Version::new(&[14, 0]),
        compilers,
        studio: VisualStudio { folder, version: Version::new(&[STUDIO_2015]) },
    })
}

/// vswhere's answer, which takes too long to ask for at every compile.
#[derive(Serialize, Deserialize)]
struct Remembered {
    stamp: Stamp,
    studios: Vec<VisualStudio>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Stamp {
    vswhere: PathBuf,
    /// Of vswhere, which every run of a newer installer replaces, and of the installer's records.
    modified: [Option<SystemTime>; 2],
    /// A policy can move those records, so no answer outlives the day.
    day: u64,
}

fn studios(env: &Env, home: &Home) -> Vec<VisualStudio> {
    let Some(vswhere) = vswhere(env) else { return Vec::new() };
    let (stamp, file) = (stamp_of(env, &vswhere), home.cache().join(cache::VISUAL_STUDIO));
    let bytes = files::read_bytes(&file).ok().flatten().unwrap_or_default();
    if let Ok(remembered) = serde_json::from_slice::<Remembered>(&bytes)
        && remembered.stamp == stamp
    {
        return remembered.studios;
    }
    let Some(studios) = ask(&vswhere) else { return Vec::new() };
    let answer = Remembered { stamp, studios };
    if let Ok(json) = serde_json::to_vec(&answer) {
        // A home that cannot be written to only costs time.
        let _ = home.remember(&file, &json);
    }
    answer.studios
}

fn vswhere(env: &Env) -> Option<PathBuf> {
    let usual =
        env.path(PROGRAMS_X86).map(|it| it.join(r"Microsoft Visual Studio\Installer\vswhere.exe"));
    let on_path = env
        .program_folders()
        .into_iter()
        .flat_map(|it| ["exe", "cmd", "bat"].map(|end| it.join("vswhere").with_extension(end)));
    usual.into_iter().chain(on_path).find(|path| path.is_file())
}

fn ask(vswhere: &Path) -> Option<Vec<VisualStudio>> {
    // By default it leaves out Build Tools and previews.
    let arguments = ["-products", "*", "-prerelease", "-format", "json", "-utf8"];
    let output = Command::new(vswhere).args(arguments).stdin(Stdio::null()).output().ok()?;
    serde_json::from_str(&encoding_rs::UTF_8.decode(&output.stdout).0).ok()
}

fn stamp_of(env: &Env, vswhere: &Path) -> Stamp {
    let records = env
        .path("ProgramData")
        .map(|data| data.join(r"Microsoft\VisualStudio\Packages\_Instances"));
    Stamp {
        vswhere: vswhere.to_owned(),
        modified: [Some(vswhere), records.as_deref()]
            .map(|path| path?.metadata().ok()?.modified().ok()),
        day: UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs() / (24 * 60 * 60)),
    }
}
