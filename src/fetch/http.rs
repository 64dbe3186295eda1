//! One HTTP request with its redirects, what each failure of it means, and when to try again.

use std::collections::hash_map::{Entry, HashMap};
use std::error::Error;
use std::io::{self, Read};
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, SystemTime};

use anyhow::anyhow;
use log::debug;
use reqwest::blocking::{Client, Response};
use reqwest::{StatusCode, header};
use url::Url;

use super::address::{MIRROR_LACKS_FILE, redacted};
use super::system_proxy::SystemProxy;
use super::{Location, Unavailable};
use crate::env::Env;
use crate::model::{Hint, Source};
use crate::resources;

const MAX_REDIRECTS: usize = 10;

pub(super) struct Http {
    env: Env,
    stall_timeout: Duration,
    tries_again: bool,
    /// Loading the trust store takes time and fails in a bare container, so plain HTTP goes without.
    plain: OnceLock<Result<Client, Fault>>,
    secure: OnceLock<Result<Client, Fault>>,
    /// The proxy's answer to the password, once it has given one. Until then requests go one at a time.
    proxy_login: Mutex<Option<Result<(), Fault>>>,
}

impl Http {
    pub fn new(env: &Env, stall_timeout: Duration) -> Self {
        Self {
            env: env.clone(),
            stall_timeout,
            tries_again: true,
            plain: OnceLock::new(),
            secure: OnceLock::new(),
            proxy_login: Mutex::default(),
        }
    }

    pub fn impatient(&self) -> Self {
        Self {
            tries_again: false,
            ..Self::new(&self.env, Duration::from_secs(3).min(self.stall_timeout))
        }
    }

    /// Not by HEAD, which some mirrors answer without asking their upstream.
    pub fn size(&self, url: &Url) -> Option<u64> {
        let response = self.get(url, Some("bytes=0-0")).ok()?;
        let is_page = header_text(&response, &header::CONTENT_TYPE)
            .is_some_and(|it| it.starts_with("text/html"));
        match header_text(&response, &header::CONTENT_RANGE) {
            Some(range) => range.rsplit('/').next()?.parse().ok(),
            None => {
                response.content_length().filter(|_| response.status().is_success() && !is_page)
            }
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
                Err(fault) if self.tries_again => retries.pause_after(fault)?,
                Err(fault) => return Err(fault),
            }
        }
    }

    /// A successful response, or the refusal of `range`, which is the value of the Range header.
    pub fn get(&self, url: &Url, range: Option<&str>) -> Result<Response, Fault> {
        if proxy_for(&self.env, url).is_none() {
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
            let response = request
                .send()
                .map_err(|error| Fault::of_connection(error, proxy_for(&self.env, &url)))?;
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
        let uses_tls = url.scheme() == "https" || proxy_for(&self.env, url).is_some();
        let build = || {
            // On a blocking client the timeout applies to each read, not to the whole body.
            let builder = Client::builder()
                .user_agent(concat!("cudaup/", env!("CARGO_PKG_VERSION")))
                .redirect(reqwest::redirect::Policy::none())
                .dns_resolver(Arc::new(Resolver::default()))
                .timeout(self.stall_timeout);
            let builder = if uses_tls { builder } else { builder.tls_certs_only([]) };
            let system =
                SystemProxy::configured().filter(|_| proxy_variable(&self.env, url).is_none());
            let exempt = self.env.text("NO_PROXY").unwrap_or_default();
            let builder = match system {
                Some(system) => system
                    .proxies(&exempt)
                    .into_iter()
                    .fold(builder.no_proxy(), reqwest::blocking::ClientBuilder::proxy),
                None => builder,
            };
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

const TRY_AGAIN: &str = "run the command again; it resumes where it stopped";

/// Why a request failed.
#[derive(Clone, Debug)]
pub(super) struct Fault {
    kind: FaultKind,
    problem: String,
    next_step: String,
    /// Set where the cause is this machine's lack of something.
    lack: Option<io::ErrorKind>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum FaultKind {
    /// Worth another try, after the pause that the server asks for, if any.
    Passing(Option<Duration>),
    NoConnection,
    /// This server will not give the file.
    Refused,
    /// The proxy wants a password. Trying a wrong one again could lock the account.
    ProxyLogin,
    /// No other source would help.
    Local,
}

/// Where a proxy is set for this kind of address.
fn proxy_for(env: &Env, url: &Url) -> Option<String> {
    let of_system = || {
        SystemProxy::configured()?.address_for(url.scheme()).map(|_| "Windows's settings".into())
    };
    proxy_variable(env, url).or_else(of_system)
}

fn proxy_variable(env: &Env, url: &Url) -> Option<String> {
    let names = [format!("{}_proxy", url.scheme()), "all_proxy".into()];
    names.into_iter().flat_map(|name| [name.to_ascii_uppercase(), name]).find(|name| env.has(name))
}

/// The innermost cause: the outer ones say only that a request failed, and hold its address.
fn deepest(error: &(dyn Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |&cause| cause.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

impl Fault {
    fn new(kind: FaultKind, problem: impl Into<String>, next_step: impl Into<String>) -> Self {
        Self { kind, problem: problem.into(), next_step: next_step.into(), lack: None }
    }

    pub fn no_thread() -> Self {
        let fault = Self::new(FaultKind::Local, "cannot start a thread", TRY_AGAIN);
        Self { lack: Some(io::ErrorKind::WouldBlock), ..fault }
    }

    fn proxy_login() -> Self {
        Self::new(
            FaultKind::ProxyLogin,
            "the proxy wants you to log in (407)",
            "put the right user and password in the proxy variable: http://USER:PASSWORD@HOST:PORT",
        )
    }

    pub fn is_refusal(&self) -> bool {
        self.kind == FaultKind::Refused
    }

    pub fn is_proxy_login(&self) -> bool {
        self.kind == FaultKind::ProxyLogin
    }

    /// Whether a server may answer so because this client has too many connections to it.
    pub fn may_be_overload(&self) -> bool {
        matches!(self.kind, FaultKind::Passing(_) | FaultKind::NoConnection)
    }

    pub fn no_client(error: &reqwest::Error) -> Self {
        if resources::startable_threads(1) == 0 {
            return Self::no_thread();
        }
        Self::new(
            FaultKind::Local,
            deepest(error),
            "install your system's ca-certificates package, or set SSL_CERT_FILE",
        )
    }

    pub fn refused(problem: impl Into<String>, next_step: &str) -> Self {
        Self::new(FaultKind::Refused, problem, next_step)
    }

    pub fn interrupted(error: &io::Error) -> Self {
        Self::new(
            FaultKind::Passing(None),
            format!("the transfer broke off: {}", deepest(error)),
            TRY_AGAIN,
        )
    }

    pub fn on_disk(error: &io::Error) -> Self {
        Self::new(
            FaultKind::Local,
            error.to_string(),
            "free some space (`cudaup prune` may help), or set CUDAUP_HOME to a larger disk",
        )
    }

    pub fn of_connection(error: reqwest::Error, proxy: Option<String>) -> Self {
        let error = error.without_url();
        let cause = deepest(&error);
        // hyper gives a proxy's answer to CONNECT only as these words.
        if cause.contains("proxy authorization required") {
            return Self::proxy_login();
        }
        if cause == "tunnel error: unsuccessful" {
            return Self::refused(
                "the proxy refuses to connect to that host",
                "ask whoever runs the proxy, exempt the host with NO_PROXY, or set CUDAUP_MIRROR",
            );
        }
        if cause.contains("certificate") {
            let elsewhere = if cfg!(windows) { "" } else { ", or name it in SSL_CERT_FILE" };
            let next_step = &format!(
                "if a proxy inspects your traffic, add its root certificate to the system's store{elsewhere}"
            );
            return Self::refused(
                format!("the server's certificate is not trusted: {cause}"),
                next_step,
            );
        }
        if !error.is_connect() {
            return Self::new(
                FaultKind::Passing(None),
                format!("the server did not answer: {cause}"),
                TRY_AGAIN,
            );
        }
        match proxy {
            Some(name) => Self::new(
                FaultKind::NoConnection,
                format!("no connection, with a proxy set in {name}: {cause}"),
                format!("check the proxy in {name}, or exempt this host with NO_PROXY"),
            ),
            None => Self::new(
                FaultKind::NoConnection,
                format!("no connection: {cause}"),
                "check the network, or set HTTPS_PROXY or CUDAUP_MIRROR; cudaup reads no proxy script (PAC)",
            ),
        }
    }

    pub fn of_status(response: &Response) -> Self {
        let status = response.status();
        let problem = format!("the server answered {status}");
        match status {
            StatusCode::PROXY_AUTHENTICATION_REQUIRED => Self::proxy_login(),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Self::refused(
                problem,
                "if your mirror needs credentials, set CUDAUP_MIRROR=https://USER:PASSWORD@HOST/PATH",
            ),
            StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS => {
                Self::new(FaultKind::Passing(retry_after(response)), problem, TRY_AGAIN)
            }
            _ if status.is_server_error() => {
                Self::new(FaultKind::Passing(retry_after(response)), problem, TRY_AGAIN)
            }
            _ => Self::refused(problem, MIRROR_LACKS_FILE),
        }
    }

    pub fn into_error(self, from: Source, url: &Url) -> anyhow::Error {
        let reason = format!("cannot download {}: {}", redacted(url), self.problem);
        if let Some(kind) = self.lack {
            io::Error::new(kind, reason).into()
        } else if matches!(self.kind, FaultKind::Local | FaultKind::ProxyLogin) {
            anyhow!(reason)
        } else {
            let is_absent = self.next_step == MIRROR_LACKS_FILE;
            Unavailable::error(from, &Location::Url(url.clone()), reason, is_absent)
        }
        .hint(self.next_step)
    }
}

/// Retry-After holds seconds or a date (RFC 9110, section 10.2.3).
fn retry_after(response: &Response) -> Option<Duration> {
    let text = header_text(response, &header::RETRY_AFTER)?;
    let until_date =
        || httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
    text.parse().map(Duration::from_secs).ok().or_else(until_date)
}

/// Counts failures in a row. Start a new one whenever bytes arrive.
#[derive(Default)]
pub(super) struct Retries {
    failures: u32,
    asked_in_all: Duration,
}

impl Retries {
    const FIRST_PAUSE: Duration = Duration::from_millis(100);
    const LONGEST_PAUSE: Duration = Duration::from_mins(5);

    /// Waits before the next try, or gives the fault back if there should be none.
    pub fn pause_after(&mut self, mut fault: Fault) -> Result<(), Fault> {
        debug!("a request failed: {}", fault.problem);
        self.failures += 1;
        let (tries, asked) = match fault.kind {
            FaultKind::Passing(asked) => (7, asked.unwrap_or_default()),
            FaultKind::NoConnection => (5, Duration::ZERO),
            FaultKind::Refused | FaultKind::ProxyLogin | FaultKind::Local => return Err(fault),
        };
        self.asked_in_all = self.asked_in_all.saturating_add(asked);
        if self.asked_in_all > Self::LONGEST_PAUSE {
            fault.problem =
                format!("{}, and asks for a pause of {} seconds", fault.problem, asked.as_secs());
            return Err(fault);
        }
        if self.failures >= tries {
            fault.problem = format!("{} (tried {tries} times)", fault.problem);
            return Err(fault);
        }
        std::thread::sleep(asked.max(Self::FIRST_PAUSE * 2u32.pow(self.failures - 1)));
        Ok(())
    }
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
