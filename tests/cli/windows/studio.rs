//! A stand-in for Visual Studio: its folders, and a vswhere that lists it.

use std::path::{Path, PathBuf};

use testkit::{Sandbox, write};

/// Installs Build Tools of that version. The last of `toolsets` is their default.
pub fn install(sandbox: &mut Sandbox, version: &str, toolsets: &[&str]) -> PathBuf {
    install_in(sandbox, "Visual Studio (x86)", version, toolsets)
}

pub fn install_in(
    sandbox: &mut Sandbox,
    folder: &str,
    version: &str,
    toolsets: &[&str],
) -> PathBuf {
    let studio = sandbox.root().join(folder);
    for toolset in toolsets {
        add_toolset(&studio, toolset);
    }
    let default = studio.join(r"VC\Auxiliary\Build\Microsoft.VCToolsVersion.default.txt");
    write(&default, toolsets.last().unwrap());

    let listing =
        serde_json::json!([{ "installationPath": studio, "installationVersion": version }]);
    write(&sandbox.tools.join("studios.json"), listing.to_string());
    // Like the real one, it lists Build Tools only for `-products *`.
    write(
        &sandbox.tools.join("vswhere.cmd"),
        "@echo off\r\necho asked>>\"%~dp0vswhere.log\"\r\nif \"%~1 %~2\"==\"-products *\" type \"%~dp0studios.json\"\r\n",
    );
    studio
}

pub fn add_toolset(studio: &Path, toolset: &str) {
    write(&compilers(studio, toolset).join("cl.exe"), "");
    let short = toolset.rsplit_once('.').unwrap().0;
    let record = format!(r"VC\Auxiliary\Build\{short}\Microsoft.VCToolsVersion.{short}");
    write(&studio.join(format!("{record}.txt")), format!("{toolset}\r\n"));
    write(&studio.join(format!("{record}.props")), "<Project />");
}

pub fn compilers(studio: &Path, toolset: &str) -> PathBuf {
    studio.join(format!(r"VC\Tools\MSVC\{toolset}\bin\Hostx64\x64"))
}
