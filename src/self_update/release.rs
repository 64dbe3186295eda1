//! A release location: a folder or URL with one archive per platform, and their checksums.

use anyhow::{Context, Result, anyhow};
use url::Host;

use crate::env::Env;
use crate::env::variables::RELEASES;
use crate::fetch::Location;
use crate::model::{Checksum, Hint, Platform, Version};

/// As `sha256sum` writes it.
pub const CHECKSUMS: &str = "SHA256SUMS";

pub(super) struct Release {
    pub version: Version,
    pub checksum: Checksum,
}

pub fn this_version() -> Version {
    env!("CARGO_PKG_VERSION").parse().expect("cudaup's versions are numbers")
}

/// `cudaup-1.2.0-linux-x86_64`: the folder in an archive.
pub fn folder_name(version: &Version, platform: &Platform) -> String {
    format!("cudaup-{version}-{platform}")
}

pub fn archive_name(version: &Version, platform: &Platform) -> String {
    let extension = if platform.is_windows() { "zip" } else { "tar.gz" };
    format!("{}.{extension}", folder_name(version, platform))
}

pub fn location_from_variable(env: &Env) -> Result<Option<Location>> {
    env.text(RELEASES).as_deref().map(location).transpose()
}

/// The checksums come from the same place as the programs, so the way there has to be safe.
pub(super) fn location(text: &str) -> Result<Location> {
    let hint = format!("set {RELEASES} to an https:// address or a folder");
    let location = text.parse().context("cannot use the release location").hint(&hint)?;
    if let Location::Url(url) = &location
        && url.scheme() == "http"
        && !url.host().is_some_and(|host| is_loopback(&host))
    {
        return Err(
            anyhow!("{location} is plain HTTP, which lets others change the programs").hint(hint)
        );
    }
    Ok(location)
}

fn is_loopback(host: &Host<&str>) -> bool {
    match host {
        Host::Domain(name) => *name == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    }
}

/// The newest release for `platform` in the text of [`CHECKSUMS`].
pub(super) fn newest(checksums: &str, platform: &Platform) -> Option<Release> {
    let release = |line: &str| {
        let (checksum, name) = line.split_once(' ')?;
        let name = name.trim().trim_start_matches('*');
        let version = name.split('-').nth(1)?.parse().ok()?;
        let checksum = checksum.parse().ok().filter(|checksum: &Checksum| !checksum.is_md5())?;
        (name == archive_name(&version, platform)).then_some(Release { version, checksum })
    };
    checksums.lines().filter_map(release).max_by_key(|release| release.version.clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_for_this_machine_only() {
        for text in ["https://a.test/r", "http://127.0.0.1:1/r", "http://[::1]/", "folder"] {
            assert!(location(text).is_ok(), "{text}");
        }
        for text in ["http://a.test", "http://localhost@a.test", "http://127.0.0.1.a.test"] {
            assert!(location(text).is_err(), "{text}");
        }
    }

    #[test]
    fn the_newest_archive_of_the_platform_is_chosen() {
        let names = [
            "0.10.0-linux-x86_64.tar.gz",
            "0.9.0-linux-x86_64.tar.gz",
            "2.0.0-linux-sbsa.tar.gz",
            "3.0.0-py3-none-manylinux2014_x86_64.whl",
        ];
        let text = names.map(|name| format!("{}  cudaup-{name}\r\n", "a".repeat(64))).concat();
        let version = |platform: &str| {
            newest(&text, &platform.parse().unwrap()).map(|release| release.version.to_string())
        };
        assert_eq!(version("linux-x86_64").unwrap(), "0.10.0");
        assert_eq!(version("windows-x86_64"), None);
    }
}
