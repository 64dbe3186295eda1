//! Shows an installer's events: a bar on a terminal, plain lines elsewhere.

use std::io::IsTerminal;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use indicatif::{DecimalBytes, HumanDuration, ProgressBar, ProgressStyle};

use super::output::say;
use crate::download::Event;
use crate::fetch::Progress;
use crate::resources;

const TEMPLATE: &str =
    "  {wide_bar} {decimal_bytes}/{decimal_total_bytes}  {decimal_bytes_per_sec}  {eta} left {msg}";

/// The threads that have to be free before one is spent on drawing.
const SPARED: usize = 4;

/// The thread that draws, and what stops it when dropped.
static DRAWING: Mutex<Option<(Sender<()>, JoinHandle<()>)>> = Mutex::new(None);

pub fn report(event: Event) {
    match event {
        Event::Fetching { what, sizes, progress } => {
            say(format_args!("Fetching {what}: {}", super::output::files_and_size(sizes)));
            let (stop, stopped) = mpsc::channel();
            let progress = Arc::clone(progress);
            // Where threads are scarce, the download needs them more.
            if resources::startable_threads(SPARED) == SPARED {
                let thread = std::thread::Builder::new().spawn(move || draw(&progress, &stopped));
                *drawing() = thread.ok().map(|thread| (stop, thread));
            }
        }
        Event::Fetched => {
            if let Some((stop, thread)) = drawing().take() {
                drop(stop);
                let _ = thread.join();
            }
        }
    }
}

fn drawing() -> std::sync::MutexGuard<'static, Option<(Sender<()>, JoinHandle<()>)>> {
    DRAWING.lock().expect("nothing panics while holding it")
}

fn draw(progress: &Progress, stopped: &mpsc::Receiver<()>) {
    let on_terminal = std::io::stderr().is_terminal();
    // Off a terminal indicatif draws nothing, but still estimates speed and time.
    let bar = ProgressBar::no_length()
        .with_style(ProgressStyle::with_template(TEMPLATE).expect("the template is valid"));
    let interval = if on_terminal { Duration::from_millis(100) } else { Duration::from_secs(5) };
    while stopped.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
        let (received, expected) =
            (progress.received.load(Relaxed), progress.expected.load(Relaxed));
        bar.set_length(expected);
        bar.set_position(received);
        let state = match progress.pausing.load(Relaxed) {
            1.. => "the server has failed or asked for a pause; trying again soon",
            0 if received == 0 => "waiting for the server",
            0 if received == expected => "unpacking",
            0 => "",
        };
        bar.set_message(state);
        match (on_terminal, state.is_empty()) {
            (true, _) => {}
            (false, false) => say(format_args!("  {state}")),
            (false, true) => {
                let speed = DecimalBytes(received / bar.elapsed().as_secs().max(1));
                say(format_args!(
                    "  {} of {}, {speed}/s, {} left",
                    DecimalBytes(received),
                    DecimalBytes(expected),
                    HumanDuration(bar.eta())
                ));
            }
        }
    }
    bar.finish_and_clear();
}
