//! Where each source's files are: on its own server, or on the user's mirror.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail};
use url::Url;

use super::place::Place;
use crate::files;
use crate::home::Settings;
use crate::home::settings::Setting;
use crate::model::text::sanitized;
use crate::model::{Artifact, Hint, InnerPath, Source};

pub(super) const MIRROR_LACKS_FILE: &str = "if you use a mirror, check its address (`cudaup config`) and top it up with `cudaup mirror`; `install --source` keeps to the one source that it has";

/// A file or folder, on disk or on a server. Displaying it leaves out credentials.
#[derive(Clone)]
pub enum Location {
    File(PathBuf),
    Url(Url),
}

impl Location {
    #[must_use]
    pub fn join(&self, path: &str) -> Self {
        match self {
            Self::File(folder) => Self::File(
                folder
                    .components()
                    .map(std::path::Component::as_os_str)
                    .chain(path.split('/').map(AsRef::as_ref))
                    .collect(),
            ),
            Self::Url(url) => {
                let mut url = url.clone();
                url.path_segments_mut()
                    .expect("HTTP addresses have paths")
                    .pop_if_empty()
                    .extend(path.split('/'));
                Self::Url(url)
            }
        }
    }

    pub fn has_credentials(&self) -> bool {
        matches!(self, Self::Url(url) if redacted(url) != *url)
    }
}

impl FromStr for Location {
    type Err = anyhow::Error;

    /// Errors never quote the text, which may hold a password.
    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        if !text.contains("://") {
            let first = text.split(['/', '\\']).next().unwrap_or_default().to_ascii_lowercase();
            if first.contains('@')
                || sanitized(text) != text
                || ["http", "https"].contains(&first.split([':', ';']).next().unwrap_or_default())
            {
                bail!("it looks like an address, but does not start with https://");
            }
            return Ok(Self::File(std::path::absolute(files::expand_home(text.as_ref()))?));
        }
        let url = Url::parse(text)
            .context("the address is malformed (percent-encode `/`, `#` and `?` in a password)")?;
        match url.scheme() {
            _ if url.has_host() && url.path().contains('@') => {
                bail!("the address has `@` in its path (percent-encode `/` in a password)")
            }
            "http" | "https" => Ok(Self::Url(url)),
            "file" => url
                .to_file_path()
                .map(Self::File)
                .map_err(|()| anyhow!("a file:// address needs an absolute path")),
            _ => bail!("the address does not start with https://, http:// or file://"),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Url(url) => redacted(url).fmt(f),
        }
    }
}

/// Without user, password, query, or the token that conda servers take as `/t/<token>/`.
pub(super) fn redacted(url: &Url) -> Url {
    let mut shown = url.clone();
    let _ = (shown.set_username(""), shown.set_password(None));
    shown.set_query(None);
    shown.set_fragment(None);
    if let Some((before, rest)) = url.path().split_once("/t/") {
        shown.set_path(&format!(
            "{before}/t/***/{}",
            rest.split_once('/').map_or("", |(_, rest)| rest)
        ));
    }
    shown
}

/// The mirror of each source that has one, and the folder or server that the setting names.
#[derive(Clone, Default)]
pub struct Mirrors {
    of_sources: BTreeMap<Source, (Location, Location)>,
    /// Whether the wheels' mirror was named as such, so that it may be a package index.
    has_index: bool,
}

impl Mirrors {
    pub fn new(settings: &Settings) -> Result<Self> {
        let read = |setting: Setting| {
            let location = settings.text(setting).map(|text| text.parse::<Location>()).transpose();
            location
                .with_context(|| format!("cannot use the `{setting}` setting"))
                .hint("a mirror is a URL or a folder; `cudaup config` shows where it is set")
        };
        let (of_all, mut mirrors) = (read(Setting::Mirror)?, BTreeMap::new());
        for (source, _) in Source::servers() {
            let own =
                Setting::mirror_of(source).map_or(Ok(None), read)?.map(|own| (own.clone(), own));
            let shared = || of_all.clone().map(|all| (all.join(&source.to_string()), all));
            mirrors.extend(own.or_else(shared).map(|mirror| (source, mirror)));
        }
        Ok(Self { of_sources: mirrors, has_index: settings.text(Setting::WheelsMirror).is_some() })
    }

    pub fn locate(&self, artifact: &Artifact) -> Result<Location> {
        match &artifact.url {
            Some(url) if !self.has_one_for(artifact.source) => url.parse(),
            _ => match self.below(artifact.source, &artifact.own_path())? {
                Location::File(part) if part.is_file() => Ok(Location::File(part)),
                _ => self.below(artifact.source, &artifact.path),
            },
        }
    }

    pub(super) fn places(&self, artifact: &Artifact, url: &Url) -> Vec<Place> {
        Place::all(
            artifact,
            url,
            self.has_one_for(artifact.source),
            self.has_index && artifact.source == Source::Wheels,
        )
    }

    pub fn below(&self, source: Source, path: &InnerPath) -> Result<Location> {
        if let Some((mirror, _)) = self.of_sources.get(&source) {
            return Ok(mirror.join(path));
        }
        let (_, server) = Source::servers()
            .find(|(known, _)| *known == source)
            .with_context(|| format!("{path} was installed from a file, and cannot be downloaded"))
            .hint("give it again with `--from FILE --sha256 HEX`")?;
        Ok(server.parse::<Location>()?.join(path))
    }

    /// A mirror folder that is not there is no reason to turn to another source.
    pub(super) fn check_folder_of(&self, file: &Path) -> Result<()> {
        for (_, mirror) in self.of_sources.values() {
            if let Location::File(folder) = mirror
                && file.starts_with(folder)
                && !folder.is_dir()
            {
                return Err(anyhow!("the mirror {} is not a folder", folder.display()).hint(
                    "mount it, or correct the setting; `cudaup config` shows where it is set",
                ));
            }
        }
        Ok(())
    }

    pub fn has_one_for(&self, source: Source) -> bool {
        self.of_sources.contains_key(&source)
    }
}

/// Splits one of NVIDIA's addresses into an artifact's `path` and, off the usual host, its `url`.
pub fn nvidia_address(url: &str) -> Result<(InnerPath, Option<String>)> {
    let (_, path) =
        url.split_once("/compute/").with_context(|| format!("{url} is not below /compute/"))?;
    let is_usual = Source::servers().any(|(_, server)| url.starts_with(server));
    Ok((path.parse()?, (!is_usual).then(|| url.to_owned())))
}
