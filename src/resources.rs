//! Threads, memory and open files, within the limits that login nodes and containers set.

use std::io::{self, ErrorKind};
use std::sync::Mutex;
use std::thread::Builder;

use anyhow::{Result, ensure};

use crate::model::hint::find_cause;

/// Below this limit on memory, an install runs on as few threads as it can.
const AMPLE_MEMORY: u64 = 2 << 30;
const LEAST_MEMORY: u64 = 128 << 20;

/// How many threads may compute at once.
pub fn cores() -> usize {
    if is_memory_short() { 1 } else { std::thread::available_parallelism().map_or(1, usize::from) }
}

/// Calls `work` on each item, on this thread and on up to `threads - 1` others that the system grants.
/// The results are in no order. The first error stops items from being started.
pub fn try_map<I, R, E>(
    threads: usize,
    items: impl IntoIterator<Item = I, IntoIter: Send>,
    work: impl Fn(I) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E>
where
    R: Send,
    E: Send,
{
    let items = items.into_iter();
    let threads = threads.min(items.size_hint().1.unwrap_or(usize::MAX));
    let state = Mutex::new((items, Ok(Vec::new())));
    let lock = || state.lock().expect("no worker panics");
    let next = || {
        let (items, results) = &mut *lock();
        if results.is_ok() { items.next() } else { None }
    };
    let worker = || {
        while let Some(item) = next() {
            match (work(item), &mut lock().1) {
                (Ok(result), Ok(results)) => results.push(result),
                (Err(error), results @ Ok(_)) => *results = Err(error),
                (_, Err(_)) => {}
            }
        }
    };
    std::thread::scope(|scope| {
        (1..threads).all(|_| Builder::new().spawn_scoped(scope, worker).is_ok());
        worker();
    });
    state.into_inner().expect("no worker panics").1
}

/// The answers that `work` has for `items`, in no order, from all cores.
pub fn filter_map<I, R: Send>(
    items: impl IntoIterator<Item = I, IntoIter: Send>,
    work: impl Fn(I) -> Option<R> + Sync,
) -> Vec<R> {
    let Ok(answers) = try_map(cores(), items, |item| Ok::<_, std::convert::Infallible>(work(item)));
    answers.into_iter().flatten().collect()
}

/// How many of `wanted` threads can be started now: for a library that fails if it gets fewer.
pub fn startable_threads(wanted: usize) -> usize {
    let gate = Mutex::new(());
    std::thread::scope(|scope| {
        let _closed = gate.lock();
        let start = |_: &usize| Builder::new().spawn_scoped(scope, || drop(gate.lock())).is_ok();
        (0..wanted).take_while(start).count()
    })
}

pub fn is_memory_short() -> bool {
    memory_limit() < AMPLE_MEMORY
}

/// Refuses a limit under which an allocation could fail, which would abort the process.
pub fn prepare_for_install() -> Result<()> {
    ensure!(
        memory_limit() >= LEAST_MEMORY,
        io::Error::new(
            ErrorKind::OutOfMemory,
            format!("an install needs {} MiB of memory", LEAST_MEMORY >> 20)
        )
    );
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if is_memory_short() {
        // glibc reserves 64 MiB of addresses for each thread's heap, which count against the limit.
        // SAFETY: the call only sets a parameter of the allocator.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
    }
    Ok(())
}

/// In bytes.
pub fn memory_limit() -> u64 {
    #[cfg(unix)]
    return limit(rustix::process::Resource::As).min(limit(rustix::process::Resource::Data));
    #[cfg(not(unix))]
    return u64::MAX;
}

pub fn open_files_limit() -> u64 {
    #[cfg(unix)]
    return limit(rustix::process::Resource::Nofile);
    #[cfg(not(unix))]
    return u64::MAX;
}

#[cfg(unix)]
fn limit(resource: rustix::process::Resource) -> u64 {
    rustix::process::getrlimit(resource).current.unwrap_or(u64::MAX)
}

/// What to do, if `error` is that the machine ran out of something.
pub fn shortage(error: &anyhow::Error) -> Option<&'static str> {
    let error = find_cause::<io::Error>(error)?;
    match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
            Some("free some space (`cudaup prune` may help), and run the command again")
        }
        ErrorKind::OutOfMemory => Some("raise the limit on memory (`ulimit -v`), or free some"),
        ErrorKind::WouldBlock => {
            Some("raise the limit on processes (`ulimit -u`), or end some of yours")
        }
        // This has no kind of its own, and `fs_err` keeps only the kind and the text.
        _ if cfg!(unix) && error.to_string().ends_with("(os error 24)") => {
            Some("raise the limit on open files (`ulimit -n`)")
        }
        _ => None,
    }
}
