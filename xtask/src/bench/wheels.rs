//! From nothing to a toolkit that builds a PyTorch extension, and installs of whole wheels beside uv.

use std::process::Command;

use anyhow::Result;
use cudaup::catalog::{Catalog, InstallSpec, Target};
use cudaup::model::{Artifact, Platform, Profile, Source};
use testkit::Server;
use testkit::server::Link;

use super::measure::{FLOOR, fresh_start, print_row, time};
use super::{Bench, USUAL_RATE};

/// The libraries whose headers PyTorch's include.
const LIBRARIES: &str = "cublas,cusparse,cusolver";

pub fn run(bench: &Bench) -> Result<()> {
    let limited = Link { in_total: Some(USUAL_RATE), ..Link::default() };
    let whole = |series| format!("{series} --profile minimal -c {LIBRARIES}");
    beside_uv(bench, "wheels, 13.5 with three libraries", "13.5", &whole("13.5"), Link::default())?;
    beside_uv(
        bench,
        "wheels, 13.2 for PyTorch, 12.5 MB/s in total",
        "13.2",
        "13.2 --profile build",
        limited,
    )?;
    for platform in Platform::supported().iter().filter(|_| bench.wants("wheels, by sizes")) {
        for series in ["11.8", "12.4", "12.8", "13.0", "13.2"] {
            by_sizes(series, platform)?;
        }
    }
    Ok(())
}

/// uv gets the wheels of the compiler and of `LIBRARIES`, with nothing to solve.
fn beside_uv(bench: &Bench, case: &str, series: &str, arguments: &str, link: Link) -> Result<()> {
    if !bench.wants(case) {
        return Ok(());
    }
    let wheels =
        crate::mirror::plan(&format!("{series}; profile = minimal; components = {LIBRARIES}"))?;
    let scratch = super::scratch()?;
    let (folder, mirror) = (scratch.path(), scratch.path().join("served"));
    super::fill(&mirror, &wheels)?;
    super::fill(&mirror, &crate::mirror::plan(&format!("{series}; profile = build"))?)?;
    let (server, uv) =
        (Server::serve_over(&mirror, link), crate::micromamba::tools(&["uv"])?.join("uv"));
    let earlier = ["home", "uv-cache", "site", "floor"].map(|name| folder.join(name));
    let by_cudaup = || {
        fresh_start(&earlier, &mirror)?;
        time(&mut bench.cudaup(folder, &server.url(), &format!("install {arguments}")))
    };
    let by_uv = || {
        fresh_start(&earlier, &mirror)?;
        let mut command = Command::new(&uv);
        command.args(
            "pip install --no-config --no-deps --no-index --cache-dir uv-cache --target site"
                .split(' '),
        );
        time(
            command
                .args(wheels.iter().map(|it| format!("{}/wheels/{}", server.url(), it.path)))
                .current_dir(folder),
        )
    };
    let floor = || bench.floor(folder, &mirror, &server, &wheels);
    let case = format!("{case} (uv: {} MB)", size(&wheels) / 1_000_000);
    match link.in_total {
        Some(_) => bench.compare(&case, 1, &[("cudaup", &by_cudaup), ("uv", &by_uv)]),
        None => bench.compare(
            &case,
            bench.args.runs,
            &[("cudaup", &by_cudaup), ("uv", &by_uv), (FLOOR, &floor)],
        ),
    }
}

/// Nothing is fetched: each time is bytes over the usual rate. The peer takes the smallest whole archives of one source.
fn by_sizes(series: &str, platform: &Platform) -> Result<()> {
    let catalog = Catalog::built_in();
    let bytes = |profile, components: &str, source| -> Result<u64> {
        let components = components.split_terminator(',').map(str::parse).collect::<Result<_>>()?;
        let spec =
            InstallSpec { profile: Some(profile), components, source, ..InstallSpec::default() };
        let available = catalog.newest(&series.parse()?, platform, source)?;
        let receipt = catalog.plan(&available, &spec, Target::default(), None)?.receipt;
        anyhow::ensure!(receipt.has(&"nvcc".parse()?), "it has no compiler");
        Ok(size(&receipt.picks.into_iter().map(|pick| pick.artifact).collect::<Vec<_>>()))
    };
    let time_for = |bytes| super::time_for(bytes, USUAL_RATE);
    let own = bytes(Profile::Build, "", None)?;
    let peers = [
        (Source::CondaForge, "conda-forge"),
        (Source::Wheels, "wheels"),
        (Source::Nvidia, "NVIDIA's archives"),
    ];
    let peers = peers.into_iter().filter_map(|(source, name)| {
        Some((name, time_for(bytes(Profile::Minimal, LIBRARIES, Some(source)).ok()?)))
    });
    let case = format!("wheels, by sizes: {series} on {platform} ({} MB)", own / 1_000_000);
    print_row(&case, time_for(own).into(), &peers.collect::<Vec<_>>());
    Ok(())
}

fn size(artifacts: &[Artifact]) -> u64 {
    artifacts.iter().filter_map(|it| it.size).sum()
}
