//! The addresses at which a server may have an artifact, in the order in which they are tried.

use url::Url;

use super::http::Http;
use crate::model::Artifact;

#[derive(Clone)]
pub(super) struct Place {
    pub url: Url,
    /// Where the artifact starts in that file, if it is only a part of it.
    pub offset: Option<u64>,
    /// Set if `url` is a page of a Python package index, to the file whose link leads on.
    linked_file: Option<String>,
}

impl Place {
    /// A mirror may keep a part in a file of its own. A package index may keep its files anywhere.
    pub fn all(artifact: &Artifact, url: &Url, is_mirror: bool, may_be_index: bool) -> Vec<Self> {
        let beside = |name: &str| {
            let mut url = url.clone();
            url.path_segments_mut().expect("HTTP addresses have paths").pop().push(name);
            url
        };
        let first = Self { url: url.clone(), offset: artifact.offset, linked_file: None };
        let mut places = vec![first.clone()];
        if is_mirror && artifact.offset.is_some() {
            places.push(Self {
                url: beside(artifact.own_path().file_name()),
                offset: None,
                linked_file: None,
            });
        }
        if may_be_index {
            places.push(Self {
                url: beside(""),
                linked_file: Some(artifact.file_name().into()),
                ..first
            });
        }
        places
    }

    /// With the file's own address. `None` if the index does not list it.
    pub fn resolved(self, http: &Http) -> Option<Self> {
        let Some(name) = &self.linked_file else { return Some(self) };
        let mut response = http.get(&self.url, None).ok()?;
        // Links are relative to where any redirect has led. Credentials stay with their server.
        let mut page = response.url().clone();
        if page.origin() == self.url.origin() {
            let _ =
                (page.set_username(self.url.username()), page.set_password(self.url.password()));
        }
        let html = std::io::read_to_string(std::io::Read::take(&mut response, 64 << 20)).ok()?;
        let links = html
            .split("href=")
            .skip(1)
            .filter_map(|rest| rest.get(1..)?.split(['"', '\'', '#']).next());
        let mut urls = links.filter_map(|link| page.join(&link.replace("&amp;", "&")).ok());
        let url = urls.find(|url| url.path().rsplit('/').next() == Some(name))?;
        (url.scheme() == "https" || url.scheme() == page.scheme()).then_some(Self {
            url,
            linked_file: None,
            ..self
        })
    }
}
