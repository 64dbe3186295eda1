//! Fills a folder that can serve as a release location. See `docs/releasing.md`.

use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use cudaup::files;
use cudaup::install::shims::PROGRAMS;
use cudaup::model::{Checksum, Platform, Version};
use cudaup::self_update::release::{self, CHECKSUMS, this_version};
use cudaup::shell::Shell;

use crate::{output_of, repository};

/// That of manylinux2014 and RHEL 7.
const GLIBC: &str = "2.17";
const LICENCES: [&str; 2] = ["LICENSE-APACHE", "LICENSE-MIT"];

/// Build the release's packages, the install scripts and their checksums
#[derive(clap::Args)]
pub struct Args {
    /// What to build; `index` only writes the scripts and checksums, as all the others do too
    #[arg(default_values = ["archive", "wheel", "crate"])]
    packages: Vec<Package>,
    /// linux-x86_64, linux-sbsa or windows-x86_64; may be repeated
    #[arg(long = "platform", default_values_t = [Platform::host()])]
    platforms: Vec<Platform>,
    /// For one platform's archive: pack the programs in this folder, instead of building them
    #[arg(long, value_name = "DIR")]
    programs: Option<PathBuf>,
    /// The folder to fill [default: dist, in cargo's target folder]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Package {
    Archive,
    Wheel,
    Crate,
    Index,
}

pub fn run(args: &Args) -> Result<()> {
    let out = std::path::absolute(args.out.clone().unwrap_or_else(|| target().join("dist")))?;
    ensure!(
        args.programs.is_none() || args.platforms.len() == 1,
        "the programs in one folder are those of one platform"
    );
    fs_err::create_dir_all(&out)?;
    for package in &args.packages {
        let mut platforms = args.platforms.iter();
        match package {
            Package::Archive => platforms.try_for_each(|platform| {
                pack(platform, &args.programs.clone().map_or_else(|| build(platform), Ok)?, &out)
            })?,
            Package::Wheel => platforms.try_for_each(|platform| wheel(platform, &out))?,
            Package::Crate => package_crate(&out)?,
            Package::Index => {}
        }
    }
    write_scripts(&out)?;
    write_checksums(&out)?;
    println!("{}", out.display());
    Ok(())
}

pub fn target() -> PathBuf {
    repository().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

fn triple(platform: &Platform) -> Result<&'static str> {
    Ok(match platform.as_str() {
        "linux-x86_64" => "x86_64-unknown-linux-gnu",
        "linux-sbsa" => "aarch64-unknown-linux-gnu",
        "windows-x86_64" if cfg!(windows) => "x86_64-pc-windows-msvc",
        "windows-x86_64" => "x86_64-pc-windows-gnu",
        _ => bail!("cudaup is not released for {platform}"),
    })
}

fn run_tool(program: &str, arguments: &[&str], configure: impl FnOnce(&mut Command)) -> Result<()> {
    let mut command = Command::new(program);
    // With the C runtime inside, the programs need no Visual C++ redistributable.
    command.env("CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS", "-Ctarget-feature=+crt-static");
    configure(command.args(arguments).current_dir(repository()).stdout(std::io::stderr()));
    let status = command.status().with_context(|| format!("cannot run {program}"))?;
    ensure!(status.success(), "{program} failed; docs/releasing.md lists what it needs");
    Ok(())
}

/// Returns the programs' folder.
fn build(platform: &Platform) -> Result<PathBuf> {
    let triple = triple(platform)?;
    let (verb, wanted) = if platform.is_windows() {
        ("build", triple.to_owned())
    } else {
        ("zigbuild", format!("{triple}.{GLIBC}"))
    };
    let arguments = [verb, "--locked", "--release", "--package", "cudaup", "--target", &wanted];
    run_tool("cargo", &arguments, |_| ())?;
    let folder = target().join(triple).join("release");
    if !platform.is_windows() {
        PROGRAMS.iter().try_for_each(|name| check_glibc(&folder.join(name)))?;
    }
    Ok(folder)
}

/// cargo-zigbuild goes on with another glibc if zig does not know the one asked for.
fn check_glibc(program: &Path) -> Result<()> {
    let needs = output_of(Command::new("readelf").args(["--version-info", "--wide"]).arg(program))?;
    let newest = String::from_utf8(needs)?
        .split_whitespace()
        .filter_map(|word| word.strip_prefix("GLIBC_")?.parse::<Version>().ok())
        .max()
        .with_context(|| format!("{} does not use glibc", program.display()))?;
    eprintln!("{} needs glibc {newest}", program.display());
    ensure!(newest <= GLIBC.parse()?, "that is newer than {GLIBC}");
    Ok(())
}

/// With fixed times and owners, so that the same programs give the same archive.
fn pack(platform: &Platform, programs: &Path, out: &Path) -> Result<()> {
    let folder = release::folder_name(&this_version(), platform);
    let programs = PROGRAMS.map(|name| (programs, platform.program(name), 0o755));
    let licences = LICENCES.map(|name| (repository(), name.to_owned(), 0o644));
    let mut members = Vec::new();
    for (from, name, mode) in programs.into_iter().chain(licences) {
        members.push((format!("{folder}/{name}"), mode, fs_err::read(from.join(name))?));
    }
    let archive = if platform.is_windows() {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (path, mode, bytes) in members {
            zip.start_file(path, zip::write::SimpleFileOptions::default().unix_permissions(mode))?;
            zip.write_all(&bytes)?;
        }
        zip.finish()?.into_inner()
    } else {
        let gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
        let mut tar = tar::Builder::new(gzip);
        for (path, mode, bytes) in members {
            let mut header = tar::Header::new_gnu();
            header.set_size(bytes.len() as u64);
            header.set_mode(mode);
            // 2000-01-01: some tar programs warn of a time of zero.
            header.set_mtime(946_684_800);
            tar.append_data(&mut header, path, &bytes[..])?;
        }
        tar.into_inner()?.finish()?
    };
    Ok(fs_err::write(out.join(release::archive_name(&this_version(), platform)), archive)?)
}

fn wheel(platform: &Platform, out: &Path) -> Result<()> {
    let mut arguments = vec!["build", "--locked", "--release", "--target", triple(platform)?];
    if !platform.is_windows() {
        arguments.extend(["--zig", "--compatibility", "manylinux2014"]);
    }
    run_tool("maturin", &arguments, |command| {
        command.arg("--out").arg(out);
    })
}

fn package_crate(out: &Path) -> Result<()> {
    // The release workflow builds it, as a user would.
    run_tool("cargo", &["package", "--locked", "--no-verify", "--package", "cudaup"], |_| ())?;
    let name = format!("cudaup-{}.crate", this_version());
    fs_err::copy(target().join("package").join(&name), out.join(name))?;
    Ok(())
}

/// The copies have the release location, if one is set, as their default.
fn write_scripts(out: &Path) -> Result<()> {
    let location = release::location_from_variable(&cudaup::env::Env::from_process())?;
    ensure!(
        location.as_ref().is_none_or(|location| !location.has_credentials()),
        "{} has credentials, which the scripts would publish",
        cudaup::env::variables::RELEASES
    );
    let location = location.map(|location| location.to_string()).unwrap_or_default();
    for (name, shell, assignment) in [
        ("install.sh", "sh", "default_releases="),
        ("install.ps1", "powershell", "$defaultReleases = "),
    ] {
        let (script, unset) =
            (fs_err::read_to_string(repository().join(name))?, format!("{assignment}''"));
        ensure!(script.contains(&unset), "{name} has no `{unset}`");
        let quoted = String::from_utf8(shell.parse::<Shell>()?.quote(location.as_ref())?)?;
        fs_err::write(out.join(name), script.replace(&unset, &format!("{assignment}{quoted}")))?;
    }
    Ok(())
}

/// Of this version only, so that the scripts find one archive for each platform.
fn write_checksums(out: &Path) -> Result<()> {
    let stem = format!("cudaup-{}", this_version());
    let mut text = Vec::new();
    for (name, path) in files::entries(out)? {
        let is_package = name.strip_prefix(&stem).is_some_and(|rest| rest.starts_with(['-', '.']));
        if is_package || name.starts_with("install.") {
            writeln!(text, "{}  {name}", Checksum::sha256_of(&fs_err::read(path)?))?;
        }
    }
    Ok(fs_err::write(out.join(CHECKSUMS), text)?)
}
