//! A static HTTP/1.1 server on loopback that can be slow or misbehave on request.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, RwLock};
use std::time::{Duration, Instant};

#[derive(Clone, Debug)]
pub struct Request {
    /// Without the leading slash.
    pub path: String,
    /// With names in lower case.
    pub headers: Vec<(String, String)>,
    /// How many requests for this path came before.
    pub earlier: usize,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }
}

/// How to answer one request.
#[derive(Clone, Debug)]
pub enum Reply {
    Normal,
    /// The whole file, whatever range was asked for.
    IgnoreRange,
    /// At most this many bytes of the range, declared as such, and with the unit in capitals.
    ShortRange(u64),
    /// The whole file with no Content-Length, ended by closing.
    NoLength,
    /// Closes the connection after this many bytes of the body.
    CutAfter(u64),
    /// Goes silent after this many bytes of the body.
    StallAfter(u64),
    /// Flips the last byte of the body.
    Corrupt,
    /// A status, header lines such as `Retry-After: 1`, and a body.
    Custom(u16, Vec<String>, String),
}

/// Rates are in bytes per second.
#[derive(Clone, Copy, Debug, Default)]
pub struct Link {
    pub per_connection: Option<u32>,
    pub in_total: Option<u32>,
    pub delay_per_request: Duration,
    /// Further requests at one time get a 503, as from nginx's `limit_conn`.
    pub most_connections: Option<u64>,
}

type Script = Box<dyn Fn(&Request) -> Reply + Send + Sync>;

pub struct Server {
    shared: Arc<Shared>,
    address: std::net::SocketAddr,
}

struct Shared {
    root: PathBuf,
    link: Link,
    script: RwLock<Script>,
    requests: Mutex<Vec<Request>>,
    sent: AtomicU64,
    sending: AtomicU64,
    /// When the link that all connections share is next free.
    free_at: Mutex<Instant>,
    stopped: AtomicBool,
}

impl Server {
    pub fn serve(root: &Path) -> Self {
        Self::serve_over(root, Link::default())
    }

    pub fn serve_over(root: &Path, link: Link) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let shared = Arc::new(Shared {
            root: root.to_owned(),
            link,
            script: RwLock::new(Box::new(|_| Reply::Normal)),
            requests: Mutex::default(),
            sent: AtomicU64::new(0),
            sending: AtomicU64::new(0),
            free_at: Mutex::new(Instant::now()),
            stopped: AtomicBool::new(false),
        });
        let server = Self { shared: shared.clone(), address: listener.local_addr().unwrap() };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !shared.stopped.load(SeqCst))
            {
                let shared = shared.clone();
                std::thread::spawn(move || shared.converse(&stream));
            }
        });
        server
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn script(&self, script: impl Fn(&Request) -> Reply + Send + Sync + 'static) {
        *self.shared.script.write().unwrap() = Box::new(script);
    }

    /// The requests since the last call.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.shared.requests.lock().unwrap())
    }

    /// The bytes of files sent since the last call.
    pub fn take_bytes_sent(&self) -> u64 {
        self.shared.sent.swap(0, SeqCst)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shared.stopped.store(true, SeqCst);
        let _ = TcpStream::connect(self.address);
    }
}

impl Shared {
    fn converse(&self, mut stream: &TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let mut lines = BufReader::new(stream).lines();
        while let Some(start) = lines.next().transpose()? {
            let head = lines.by_ref().map_while(Result::ok).take_while(|line| !line.is_empty());
            let headers = head
                .filter_map(|line| {
                    line.split_once(':')
                        .map(|(name, value)| (name.to_lowercase(), value.trim().to_owned()))
                })
                .collect();
            let target = start.split([' ', '?']).nth(1).unwrap_or_default();
            let request = self.log(target.trim_start_matches('/').to_owned(), headers);
            std::thread::sleep(self.link.delay_per_request);

            let path = self.root.join(&request.path);
            let file = File::open(if path.is_dir() { path.join("index.html") } else { path });
            let reply = self.script.read().unwrap()(&request);
            match (reply, file) {
                (Reply::Custom(status, headers, body), _) => {
                    write_head(stream, status, &headers, Some(body.len() as u64))
                        .and_then(|()| stream.write_all(body.as_bytes()))?;
                }
                (_, Err(_)) => write_head(stream, 404, &[], Some(0))?,
                (reply, Ok(file)) => {
                    let others = self.sending.fetch_add(1, SeqCst);
                    let sent = match self.link.most_connections {
                        Some(most) if others >= most => write_head(stream, 503, &[], Some(0)),
                        _ => self.send_file(
                            stream,
                            &request,
                            &reply,
                            file,
                            start.starts_with("HEAD"),
                        ),
                    };
                    self.sending.fetch_sub(1, SeqCst);
                    sent?;
                }
            }
        }
        Ok(())
    }

    fn log(&self, path: String, headers: Vec<(String, String)>) -> Request {
        let mut requests = self.requests.lock().unwrap();
        let request = Request {
            earlier: requests.iter().filter(|earlier| earlier.path == path).count(),
            path,
            headers,
        };
        requests.push(request.clone());
        request
    }

    /// An error closes the connection.
    fn send_file(
        &self,
        mut stream: &TcpStream,
        request: &Request,
        reply: &Reply,
        mut file: File,
        head_only: bool,
    ) -> io::Result<()> {
        let size = file.metadata()?.len();
        let range = request
            .header("range")
            .filter(|_| !matches!(reply, Reply::IgnoreRange | Reply::NoLength));
        let range = range.and_then(|range| range.strip_prefix("bytes=")?.split_once('-')).and_then(
            |(first, last)| {
                Some((
                    first.parse::<u64>().ok()?,
                    last.parse().map_or(size, |last: u64| size.min(last + 1)),
                ))
            },
        );
        let (first, end) = range.unwrap_or((0, size));
        let (unit, end) = match *reply {
            Reply::ShortRange(length) => ("BYTES", end.min(first + length)),
            _ => ("bytes", end),
        };
        match range {
            Some(_) if first >= size => return write_head(stream, 416, &[], Some(0)),
            Some(_) => write_head(
                stream,
                206,
                &[format!("Content-Range: {unit} {first}-{}/{size}", end - 1)],
                Some(end - first),
            )?,
            // Without this header, uv fetches a whole wheel once more for its metadata.
            None => write_head(
                stream,
                200,
                &Vec::from_iter(head_only.then(|| "Accept-Ranges: bytes".into())),
                Some(size).filter(|_| !matches!(reply, Reply::NoLength)),
            )?,
        }
        if head_only {
            return Ok(());
        }
        file.seek(io::SeekFrom::Start(first))?;
        let length = match *reply {
            Reply::CutAfter(limit) | Reply::StallAfter(limit) => limit.min(end - first),
            Reply::Corrupt => end - first - 1,
            _ => end - first,
        };
        self.send_paced(stream, &mut file, length)?;
        match reply {
            Reply::Corrupt => {
                let mut last = [0];
                file.read_exact(&mut last)?;
                stream.write_all(&[!last[0]])
            }
            Reply::StallAfter(_) if length < end - first => {
                io::copy(&mut stream, &mut io::sink()).and(Err(io::ErrorKind::TimedOut.into()))
            }
            _ if length < end - first || matches!(reply, Reply::NoLength) => {
                Err(io::ErrorKind::ConnectionAborted.into())
            }
            _ => Ok(()),
        }
    }

    /// Each slice is paid for before it is sent, so a new request gets no burst.
    fn send_paced(&self, stream: &TcpStream, file: &mut File, mut length: u64) -> io::Result<()> {
        let is_paced = self.link.per_connection.or(self.link.in_total).is_some();
        let mut own_free_at = Instant::now();
        while length > 0 {
            let slice =
                u32::try_from(length.min(if is_paced { 128 << 10 } else { 1 << 20 })).unwrap();
            let time_at = |rate: u32| Duration::from_secs_f64(f64::from(slice) / f64::from(rate));
            own_free_at += self.link.per_connection.map(time_at).unwrap_or_default();
            let shared_free_at = self.link.in_total.map(|rate| {
                // A late wake-up may be made good, but an idle link saves nothing up.
                let mut free_at = self.free_at.lock().unwrap();
                *free_at = (*free_at)
                    .max(Instant::now().checked_sub(Duration::from_millis(5)).unwrap())
                    + time_at(rate);
                *free_at
            });
            std::thread::sleep(
                own_free_at
                    .max(shared_free_at.unwrap_or(own_free_at))
                    .saturating_duration_since(Instant::now()),
            );
            send_slice(file, stream, slice)?;
            self.sent.fetch_add(slice.into(), SeqCst);
            length -= u64::from(slice);
        }
        Ok(())
    }
}

/// Without copying, as nginx does, so that a benchmark's cores go to the programs it measures.
#[cfg(target_os = "linux")]
fn send_slice(file: &mut File, stream: &TcpStream, length: u32) -> io::Result<()> {
    let mut left = length as usize;
    while left > 0 {
        left -= match rustix::fs::sendfile(stream, &*file, None, left)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            sent => sent,
        };
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn send_slice(file: &mut File, mut stream: &TcpStream, length: u32) -> io::Result<()> {
    io::copy(&mut file.take(length.into()), &mut stream).map(drop)
}

fn write_head(
    mut stream: &TcpStream,
    status: u16,
    headers: &[String],
    length: Option<u64>,
) -> io::Result<()> {
    let mut lines = vec![format!("HTTP/1.1 {status} Status")];
    lines.extend(
        headers.iter().cloned().chain(length.map(|length| format!("Content-Length: {length}"))),
    );
    stream.write_all(format!("{}\r\n\r\n", lines.join("\r\n")).as_bytes())
}
