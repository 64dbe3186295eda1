//! Asks NVIDIA's index, where the built-in manifests may be out of date for what is wanted.

use std::time::Duration;

use anyhow::{Result, anyhow};
use log::info;

use super::indexes::{self, Index};
use super::{CUDA, Catalog, InstallSpec};
use crate::fetch::Fetcher;
use crate::files;
use crate::home::{Home, cache};
use crate::model::{Platform, Request};

/// Learns a newer release that `request` could mean. Says so if that cannot be known.
pub fn newer_release(home: &Home, fetcher: &Fetcher, request: &Request) -> Result<()> {
    let known = Catalog::of(home).releases()?;
    let newest = known.iter().rfind(|release| request.matches(release));
    let is_open = match request {
        Request::Latest => true,
        Request::Release(wanted) if newest.is_none() => {
            !wanted.is_exact() && known.last() < Some(wanted)
        }
        Request::Release(wanted) => wanted.numbers().len() == 1 && newest == known.last(),
        Request::System | Request::Linked(_) => false,
    };
    let learn = |fetcher: &Fetcher| match indexes::listed(fetcher, CUDA)?
        .iter()
        .rfind(|it| request.matches(it))
    {
        Some(listed) if Some(listed) > newest => Index::fetch(fetcher, CUDA, listed)?.keep(home),
        _ => Ok(()),
    };
    if let (Some(Err(error)), Some(last)) =
        (is_open.then(|| daily(home, fetcher, &format!("newest {request}"), learn)), known.last())
    {
        info!("there may be a newer release than {last}: {error}");
    }
    Ok(())
}

/// Learns the components that `spec` asks for, if the release's manifest was made without its index.
/// The plan names those that stay unknown.
pub fn lacking_components(
    home: &Home,
    fetcher: &Fetcher,
    request: &Request,
    platform: &Platform,
    spec: &InstallSpec,
) {
    let Ok(available) = Catalog::of(home).newest(request, platform, spec.source) else { return };
    let spec = InstallSpec { profile: Some(spec.profile.unwrap_or_default()), ..spec.clone() };
    let (release, is_nvidias) =
        (&available.release, spec.source.is_none_or(|it| it == crate::model::Source::Nvidia));
    let learn = |fetcher: &Fetcher| Index::fetch(fetcher, CUDA, release)?.keep(home);
    if is_nvidias
        && !available.lacking(&spec).is_empty()
        && let Err(error) = daily(home, fetcher, &format!("index {release}"), learn)
    {
        log::debug!("{error}");
    }
}

/// Does `learn`, or gives the outcome that it had within the last day.
fn daily(
    home: &Home,
    fetcher: &Fetcher,
    question: &str,
    learn: impl FnOnce(&Fetcher) -> Result<()>,
) -> Result<()> {
    let server = fetcher.mirrors().below(crate::model::Source::Nvidia, &CUDA.parse()?)?;
    let file = home
        .cache()
        .join(cache::CONSULTED)
        .join(cache::key(format!("{server} {question}").as_bytes()));
    let age = || file.metadata().ok()?.modified().ok()?.elapsed().ok();
    let earlier = files::read_small_text(&file)
        .ok()
        .flatten()
        .filter(|_| age().is_some_and(|it| it < Duration::from_hours(24)));
    let failure = earlier.unwrap_or_else(|| {
        let failure =
            learn(&fetcher.impatient()).err().map(|error| error.to_string()).unwrap_or_default();
        if !fetcher.is_offline() {
            let _ = files::remove_file(&file);
            let _ = home.create().and_then(|()| home.remember(&file, failure.as_bytes()));
        }
        failure
    });
    if failure.is_empty() {
        Ok(())
    } else {
        Err(anyhow!("NVIDIA's index could not be read ({failure}); `cudaup update` tries again"))
    }
}
