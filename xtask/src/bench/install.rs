//! Installs of real conda-forge archives, over links of several kinds.

use std::time::Duration;

use anyhow::Result;
use testkit::Server;
use testkit::server::Link;

use super::Bench;
use super::conda_peers::{CondaPeers, write_channel};
use super::measure::{Contender, FLOOR, fresh_start, time};

const MAX_CONNECTIONS: u32 = 16;

pub fn run(bench: &Bench) -> Result<()> {
    let open = Link::default();
    let per_connection = Link { per_connection: Some(12_500_000), ..open };
    let delayed = Link { delay_per_request: Duration::from_millis(100), ..open };
    for (release, profile, over, link) in [
        ("12.9.1", "minimal", "", open),
        ("12.9.1", "minimal -c nvptxcompiler", "", open),
        ("12.9.1", "default", "", open),
        ("13.2.0", "build", "", open),
        ("12.4", "build", "", open),
        ("12.9.1", "default", ", 12.5 MB/s per connection", per_connection),
        ("12.9.1", "minimal", ", 12.5 MB/s in total", Link { in_total: Some(12_500_000), ..open }),
        ("12.9.1", "default", ", 100 MB/s in total", Link { in_total: Some(100_000_000), ..open }),
        ("13.2.0", "build", ", 100 ms per request", delayed),
    ] {
        let artifacts = crate::mirror::plan(&format!(
            "{release}; profile = {}",
            profile.replace(" -c ", "; components = ")
        ))?;
        let bytes: u64 = artifacts.iter().filter_map(|artifact| artifact.size).sum();
        let case = |kind: &str| {
            format!("{kind} install, {release} {profile} ({} MB){over}", bytes / 1_000_000)
        };
        if !["cold", "warm", "folder"].iter().any(|kind| bench.wants(&case(kind))) {
            continue;
        }
        let scratch = super::scratch()?;
        let (folder, mirror) = (scratch.path(), scratch.path().join("served"));
        write_channel(&mirror, &artifacts)?;
        let server = Server::serve_over(&mirror, link);
        let peers = CondaPeers::new(folder, &server.url(), &artifacts)?;
        let install_from = |address: &str, earlier: &[_]| {
            fresh_start(earlier, &mirror)?;
            time(&mut bench.cudaup(
                folder,
                address,
                &format!("install {release} --profile {profile}"),
            ))
        };
        let cold = || install_from(&server.url(), &[folder.join("home")]);
        let (pixi, micromamba) = (|| peers.pixi_install(true), || peers.micromamba_install(true));

        let rate = link.in_total.or(link.per_connection.map(|rate| rate * MAX_CONNECTIONS));
        let floor = || match rate {
            Some(rate) => Ok(super::time_for(bytes, rate).into()),
            None => bench.floor(folder, &mirror, &server, &artifacts),
        };
        let mut contenders: Vec<Contender> = vec![("cudaup", &cold), ("pixi", &pixi)];
        if rate.is_none() {
            contenders.push(("micromamba", &micromamba));
        }
        // With its two connections, the bare program is no floor where each request is delayed.
        if link.delay_per_request.is_zero() {
            contenders.push((FLOOR, &floor));
        }
        let runs = match rate {
            Some(_) => 1,
            // Short installs are the more easily disturbed.
            None if bytes < 500_000_000 => bench.args.runs * 3,
            None => bench.args.runs,
        };
        bench.compare(&case("cold"), runs, &contenders)?;
        if over.is_empty() && release == "12.9.1" && !profile.contains(' ') {
            // With no socket and no spool, what is left is hashing, decoding and writing.
            bench.compare(
                &case("folder"),
                bench.args.runs,
                &[("cudaup", &|| {
                    install_from(&mirror.display().to_string(), &[folder.join("home")])
                })],
            )?;
            let warm = || {
                time(&mut bench.cudaup(
                    folder,
                    &server.url(),
                    &format!("install {release} --profile {profile}"),
                ))?;
                time(&mut bench.cudaup(folder, "", &format!("uninstall {release} --keep-cache")))?;
                install_from(&server.url(), &[])
            };
            bench.compare(
                &case("warm"),
                bench.args.runs,
                &[
                    ("cudaup", &warm),
                    ("pixi", &|| peers.pixi_install(false)),
                    ("micromamba", &|| peers.micromamba_install(false)),
                ],
            )?;
        }
    }
    Ok(())
}
