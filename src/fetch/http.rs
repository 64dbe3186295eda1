//! One HTTP request, with its redirects.

use std::collections::hash_map::{Entry, HashMap};
use std::io::{self, Read};
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use reqwest::blocking::{Client, Response};
use reqwest::{StatusCode, header};
use url::Url;

use super::fault::{Fault, Retries, proxy_for};

const MAX_REDIRECTS: usize = 10;

pub(super) struct Http {
    stall_timeout: Duration,
    /// Loading the trust store takes time and fails in a bare container, so plain HTTP goes without.
    plain: OnceLock<Result<Client, Fault>>,
    secure: OnceLock<Result<Client, Fault>>,
    /// The proxy's answer to the password, once it has given one. Until then requests go one at a time.
    proxy_login: Mutex<Option<Result<(), Fault>>>,
}

impl Http {
    pub fn new(stall_timeout: Duration) -> Self {
        Self {
            stall_timeout,
            plain: OnceLock::new(),
            secure: OnceLock::new(),
            proxy_login: Mutex::default(),
        }
    }

    /// Starts the client's own thread, which has to come before those that only add speed.
    pub fn prepare(&self, url: &Url) {
        let _ = self.client_for(url);
    }

    /// Fetches a whole file, trying again as long as that is worthwhile.
    pub fn whole(
        &self,
        url: &Url,
        read: impl Fn(&mut dyn Read) -> io::Result<Vec<u8>>,
    ) -> Result<Vec<u8>, Fault> {
        let mut retries = Retries::default();
        loop {
            match self.get(url, None).and_then(|mut response| {
                read(&mut response).map_err(|error| Fault::interrupted(&error))
            }) {
                Ok(bytes) => return Ok(bytes),
                Err(fault) => retries.pause_after(fault)?,
            }
        }
    }

    /// A successful response, or the refusal of `range`, which is the value of the Range header.
    pub fn get(&self, url: &Url, range: Option<&str>) -> Result<Response, Fault> {
        if proxy_for(url).is_none() {
            return self.follow(url, range);
        }
        let mut login = self.proxy_login.lock().expect("no request panics");
        if let Some(answer) = login.clone() {
            drop(login);
            return answer.and_then(|()| self.follow(url, range));
        }
        let outcome = self.follow(url, range);
        *login = match &outcome {
            Err(fault) if fault.is_proxy_login() => Some(Err(fault.clone())),
            _ => Some(Ok(())),
        };
        outcome
    }

    fn follow(&self, url: &Url, range: Option<&str>) -> Result<Response, Fault> {
        let mut url = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let mut request =
                self.client_for(&url)?.get(url.clone()).header(header::ACCEPT_ENCODING, "identity");
            if let Some(range) = range {
                request = request.header(header::RANGE, range);
            }
            let response = request.send().map_err(|error| Fault::of_connection(error, &url))?;
            match header_text(&response, &header::LOCATION) {
                Some(location) if response.status().is_redirection() => {
                    url = redirect(&url, location)?;
                }
                _ if response.status().is_success() => return Ok(response),
                _ if response.status() == StatusCode::RANGE_NOT_SATISFIABLE && range.is_some() => {
                    return Ok(response);
                }
                _ => return Err(Fault::of_status(&response)),
            }
        }
        Err(Fault::refused(
            "it redirects in a circle",
            "check the mirror's address; it may want you to log in",
        ))
    }

    fn client_for(&self, url: &Url) -> Result<&Client, Fault> {
        let uses_tls = url.scheme() == "https" || proxy_for(url).is_some();
        let build = || {
            // On a blocking client the timeout applies to each read, not to the whole body.
            let builder = Client::builder()
                .user_agent(concat!("cudaup/", env!("CARGO_PKG_VERSION")))
                .redirect(reqwest::redirect::Policy::none())
                .dns_resolver(Arc::new(Resolver::default()))
                .timeout(self.stall_timeout);
            let builder = if uses_tls { builder } else { builder.tls_certs_only([]) };
            builder.build().map_err(|error| Fault::no_client(&error))
        };
        if uses_tls { &self.secure } else { &self.plain }
            .get_or_init(build)
            .as_ref()
            .map_err(Fault::clone)
    }
}

/// Looks each host up once, on the client's thread. The library's own resolver needs a further
/// thread, and panics if it gets none.
#[derive(Default)]
struct Resolver(Mutex<HashMap<String, Vec<SocketAddr>>>);

impl reqwest::dns::Resolve for Resolver {
    fn resolve(&self, name: reqwest::dns::Name) -> reqwest::dns::Resolving {
        let look_up = || {
            let mut known = self.0.lock().expect("no look-up panics");
            let addresses = match known.entry(name.as_str().to_owned()) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => {
                    entry.insert((name.as_str(), 0).to_socket_addrs()?.collect())
                }
            };
            Ok(Box::new(addresses.clone().into_iter()) as reqwest::dns::Addrs)
        };
        Box::pin(std::future::ready(look_up()))
    }
}

/// Where a redirect leads. Credentials stay with the server they were given for.
fn redirect(from: &Url, location: &str) -> Result<Url, Fault> {
    let refuse =
        |problem| Fault::refused(problem, "ask whoever runs that server, or use another mirror");
    let mut to = from.join(location).map_err(|_| refuse("it redirects to a malformed address"))?;
    if to.scheme() != "https" && (to.scheme(), from.scheme()) != ("http", "http") {
        return Err(refuse("it redirects to an address that is not HTTPS"));
    }
    if to.origin() == from.origin() {
        let _ = (to.set_username(from.username()), to.set_password(from.password()));
    }
    Ok(to)
}

pub(super) fn header_text<'a>(
    response: &'a Response,
    name: &header::HeaderName,
) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn follow(from: &str, location: &str) -> Option<String> {
        redirect(&from.parse().unwrap(), location).ok().map(String::from)
    }

    #[test]
    fn credentials_stay_with_their_server() {
        assert_eq!(
            follow("https://u:p@a.test/x", "https://a.test/y").unwrap(),
            "https://u:p@a.test/y"
        );
        assert_eq!(follow("https://u:p@a.test/x", "https://b.test/y").unwrap(), "https://b.test/y");
        assert_eq!(
            follow("https://u:p@a.test/x", "//a.test:444/y").unwrap(),
            "https://a.test:444/y"
        );
    }

    #[test]
    fn https_never_falls_to_http() {
        assert_eq!(follow("https://a.test/x", "http://a.test/x"), None);
        assert_eq!(follow("http://a.test/x", "file:///etc/passwd"), None);
        assert!(follow("http://a.test/x", "https://a.test/x").is_some());
    }
}
