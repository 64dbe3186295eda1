//! What each failure of a request means, and when to try again.

use std::error::Error;
use std::io;
use std::time::{Duration, SystemTime};

use anyhow::anyhow;
use reqwest::blocking::Response;
use reqwest::{StatusCode, header};
use url::Url;

use super::address::{MIRROR_LACKS_FILE, redacted};
use super::http::header_text;
use super::{Location, Unavailable};
use crate::home::variables;
use crate::model::{Hint, Source};
use crate::resources;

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

/// The name of the proxy variable that is set for this kind of address.
pub(super) fn proxy_for(url: &Url) -> Option<String> {
    let names = [format!("{}_proxy", url.scheme()), "all_proxy".into()];
    names
        .into_iter()
        .flat_map(|name| [name.to_ascii_uppercase(), name])
        .find(|name| variables::get(name).is_some())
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

    pub fn of_connection(error: reqwest::Error, url: &Url) -> Self {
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
            let next_step = "if a proxy inspects your traffic, add its root certificate to the system's store, or name it in SSL_CERT_FILE";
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
        match proxy_for(url) {
            Some(name) => Self::new(
                FaultKind::NoConnection,
                format!("no connection, with a proxy set in {name}: {cause}"),
                format!("check the proxy in {name}, or exempt this host with NO_PROXY"),
            ),
            None => Self::new(
                FaultKind::NoConnection,
                format!("no connection: {cause}"),
                "check the network, or set HTTPS_PROXY or CUDAUP_MIRROR",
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
            Unavailable::error(from, &Location::Url(url.clone()), reason)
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
