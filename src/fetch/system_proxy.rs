//! The proxy in Windows's own settings. The HTTP library misreads their form with one for each scheme.

use reqwest::{NoProxy, Proxy};

pub(super) struct SystemProxy {
    /// `host:port`, or `http=host:port;https=host:port`.
    server: String,
    /// Patterns with `;` between them.
    exempt: String,
}

impl SystemProxy {
    #[cfg(windows)]
    pub fn configured() -> Option<Self> {
        let key = windows_registry::CURRENT_USER
            .open(r"Software\Microsoft\Windows\CurrentVersion\Internet Settings")
            .ok()?;
        key.get_u32("ProxyEnable").ok().filter(|&it| it != 0)?;
        Some(Self {
            server: key.get_string("ProxyServer").ok()?,
            exempt: key.get_string("ProxyOverride").unwrap_or_default(),
        })
    }

    #[cfg(not(windows))]
    pub fn configured() -> Option<Self> {
        None
    }

    /// The proxy itself is spoken to in plain HTTP, whatever the scheme that it serves.
    pub fn address_for(&self, scheme: &str) -> Option<String> {
        let entries = || self.server.split([';', ' ']).filter(|it| !it.is_empty());
        let own = entries().find_map(|it| it.strip_prefix(scheme)?.strip_prefix('='));
        let host = own.or_else(|| entries().find(|it| !it.contains('=')))?;
        Some(if host.contains("://") { host.into() } else { format!("http://{host}") })
    }

    /// `also_exempt` is the user's `NO_PROXY`.
    pub fn proxies(&self, also_exempt: &str) -> Vec<Proxy> {
        let exempt: Vec<String> =
            self.exempt.split(';').map(exemption).chain([also_exempt.into()]).collect();
        let of_http = self.address_for("http").and_then(|it| Proxy::http(it).ok());
        let of_https = self.address_for("https").and_then(|it| Proxy::https(it).ok());
        of_http
            .into_iter()
            .chain(of_https)
            .map(|it| it.no_proxy(NoProxy::from_string(&exempt.join(","))))
            .collect()
    }
}

/// One of Windows's patterns, as `NO_PROXY` would have it.
fn exemption(pattern: &str) -> String {
    match pattern.trim().trim_end_matches(".*") {
        "<local>" => "localhost,127.0.0.1".into(),
        start if pattern.ends_with(".*") && start.split('.').all(|it| it.parse::<u8>().is_ok()) => {
            let known = start.split('.').count();
            format!("{start}{}/{}", ".0".repeat(4_usize.saturating_sub(known)), known * 8)
        }
        name => name.trim_start_matches("*.").into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_give_a_plain_proxy() {
        let address = |server: &str| {
            SystemProxy { server: server.into(), exempt: String::new() }.address_for("https")
        };
        assert_eq!(address("http=a:1;https=b:2").unwrap(), "http://b:2");
        assert_eq!(address("b:2").unwrap(), "http://b:2");
        assert_eq!(address("http=a:1;ftp=c:3"), None);
        assert_eq!(["*.corp", "10.1.*"].map(exemption), ["corp", "10.1.0.0/16"]);
    }
}
