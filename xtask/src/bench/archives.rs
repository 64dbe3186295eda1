//! NVIDIA's formats, beside a script that downloads, checks and unpacks. The archives are real
//! files packed here, once, in NVIDIA's layouts.

use std::path::{Path, PathBuf};

use anyhow::Result;
use cudaup::catalog::Manifest;
use cudaup::model::checksum::Hasher;
use cudaup::model::{Artifact, Family, Platform, Source};
use testkit::Server;
use testkit::server::Link;

use super::Bench;
use super::measure::{Contender, FLOOR, Sample, fresh_start, script, time};

struct Case {
    name: &'static str,
    /// The arguments to `cudaup install` that give the files to pack, and the same as a pin.
    contents: (&'static str, &'static str),
    /// Packs the folder `cuda` into the folder `$out`.
    pack: &'static str,
    /// Each unpacks the file `$f`.
    peers: &'static [(&'static str, &'static str)],
}

const COMPILER: (&str, &str) =
    ("12.9.1 --profile minimal -c nvjitlink", "12.9.1; profile = minimal; components = nvjitlink");
const XZ_PEERS: &[(&str, &str)] =
    &[("script with xz -T1", "xz -dc -T1 $f | tar -x"), ("with xz -T0", "xz -dc -T0 $f | tar -x")];

const CASES: &[Case] = &[
    Case {
        name: "tar.xz in blocks",
        contents: COMPILER,
        pack: "for p in bin nvvm lib64 include; do tar -c cuda/$p | xz -2 -T0 --block-size=24MiB > $out/$p.tar.xz; done",
        peers: XZ_PEERS,
    },
    Case {
        name: "tar.xz in one block",
        contents: COMPILER,
        pack: "for p in bin nvvm lib64 include; do tar -c cuda/$p | xz -2 -T1 > $out/$p.tar.xz; done",
        peers: XZ_PEERS,
    },
    Case {
        name: "zip",
        contents: COMPILER,
        pack: "for p in bin nvvm lib64 include; do zip -qry $out/$p.zip cuda/$p; done",
        peers: &[("script with unzip", "unzip -q $f")],
    },
    Case {
        name: "7z with BCJ2, 12.5 MB per second",
        contents: COMPILER,
        pack: "7z a -t7z -m0=BCJ2 -m1=LZMA2:d24:a0:mf=hc4 -m2=LZMA:d19 -m3=LZMA:d19 -mb0:1 -mb0s1:2 -mb0s2:3 $out/installer.7z cuda/{bin,nvvm,lib64,include}",
        peers: &[("script with 7z", "7z x $f")],
    },
    Case {
        name: "runfile",
        contents: (
            "12.9.1 --source conda-forge -c cudnn@9.10 -c nccl@2.26",
            "12.9.1; cudnn = 9.10; nccl = 2.26",
        ),
        pack: r#"{ printf '#!/bin/sh\nskip="2"\n'; tar -c cuda | pigz -3; } > $out/installer.run"#,
        peers: &[("script with tar", "tail -n +3 $f | tar -xz")],
    },
];

pub fn run(bench: &Bench) -> Result<()> {
    for case in CASES.iter().filter(|case| bench.wants(&format!("archive, {}", case.name))) {
        let mirror = packed(bench, case)?;
        let artifacts = artifacts_in(&mirror.join("nvidia"))?;
        // Nobody gets a whole installer faster than it unpacks.
        let rate = artifacts[0].path.ends_with("7z").then_some(super::USUAL_RATE);
        let (scratch, server) = (
            super::scratch()?,
            Server::serve_over(&mirror, Link { in_total: rate, ..Link::default() }),
        );
        let folder = scratch.path();
        let earlier = [folder.join("home"), folder.join("peer")];
        let manifest = Manifest {
            artifacts: [(Platform::host(), artifacts.clone())].into(),
            ..Manifest::default()
        }
        .to_toml()?;

        let cudaup = || {
            fresh_start(&earlier, &mirror)?;
            testkit::write(&folder.join("home/catalog/releases/12.9.1.toml"), &manifest);
            time(&mut bench.cudaup(folder, &server.url(), "install 12.9.1 --profile complete"))
        };
        let by_script = |unpack: &str| -> Result<Sample> {
            fresh_start(&earlier, &mirror)?;
            let step = |Artifact { path, checksum, .. }: &Artifact| {
                format!(
                    "f={path}; curl -sSf -o $f {}/nvidia/$f; echo '{checksum}  {path}' | sha256sum -c; {unpack}",
                    server.url()
                )
            };
            script(
                folder,
                &format!(
                    "mkdir peer; cd peer; {}",
                    artifacts.iter().map(step).collect::<Vec<_>>().join("; ")
                ),
            )
        };
        let peers: Vec<_> =
            case.peers.iter().map(|&(name, unpack)| (name, move || by_script(unpack))).collect();
        let bytes = artifacts.iter().filter_map(|artifact| artifact.size).sum::<u64>();
        let floor = || match rate {
            Some(rate) => Ok(super::time_for(bytes, rate).into()),
            None => bench.floor(folder, &mirror, &server, &artifacts),
        };
        let mut contenders: Vec<Contender> = vec![("cudaup", &cudaup), (FLOOR, &floor)];
        contenders.extend(peers.iter().map(|(name, run)| -> Contender { (name, run) }));
        let megabytes = bytes / 1_000_000;
        let runs = if megabytes > 1000 { 1 } else { bench.args.runs.min(3) };
        bench.compare(&format!("archive, {} ({megabytes} MB)", case.name), runs, &contenders)?;
    }
    Ok(())
}

/// A cached mirror with the case's archives.
fn packed(bench: &Bench, case: &Case) -> Result<PathBuf> {
    let mirror = testkit::cache().join("packed").join(case.name.replace(' ', "-"));
    if !mirror.exists() {
        eprintln!("Packing {}", case.name);
        let (scratch, source) =
            (super::scratch()?, crate::mirror::fill(&crate::mirror::plan(case.contents.1)?)?);
        time(&mut bench.cudaup(
            scratch.path(),
            &source.display().to_string(),
            &format!("install {} --into cuda", case.contents.0),
        ))?;
        script(
            scratch.path(),
            &format!("rm -r cuda/lib64/link; out=out/nvidia; mkdir -p $out; {}", case.pack),
        )?;
        fs_err::create_dir_all(testkit::cache().join("packed"))?;
        fs_err::rename(scratch.path().join("out"), &mirror)?;
    }
    Ok(mirror)
}

fn artifacts_in(folder: &Path) -> Result<Vec<Artifact>> {
    let artifact = |name: String| {
        let file = folder.join(&name);
        Ok(Artifact {
            holds: Family::in_installer(&"12.9.1".parse()?, &Platform::host()),
            source: Source::Nvidia,
            path: name.parse()?,
            url: None,
            offset: None,
            size: Some(fs_err::metadata(&file)?.len()),
            checksum: cudaup::fetch::checksum_of_file(&file, Hasher::sha256())?,
            earlier_checksum: None,
        })
    };
    testkit::files_below(folder).into_iter().map(artifact).collect()
}
