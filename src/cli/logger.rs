//! Prints what the library logs: warnings always, and decisions when `CUDAUP_LOG` asks for them.

use std::sync::Mutex;

use log::{Level, LevelFilter, Log, Metadata, Record};

use super::output::{note, say};
use crate::env::{Env, variables};

static LOGGER: Logger = Logger(Mutex::new(Warnings { seen: Vec::new(), are_held: false }));

struct Logger(Mutex<Warnings>);

struct Warnings {
    /// A file may be read several times, and its fault is told once.
    seen: Vec<String>,
    are_held: bool,
}

pub fn init(env: &Env) {
    let asked = env.text(variables::LOG).map(|text| text.parse().unwrap_or(LevelFilter::Debug));
    log::set_max_level(asked.unwrap_or(LevelFilter::Info));
    log::set_logger(&LOGGER).expect("a program sets its logger once");
}

/// Keeps warnings off stderr from now on, and returns those so far.
pub fn hold_warnings() -> Vec<String> {
    let mut warnings = LOGGER.0.lock().expect("logging does not panic");
    warnings.are_held = true;
    warnings.seen.clone()
}

impl Log for Logger {
    /// The HTTP library's own lines would show addresses that nothing here has checked.
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with("cudaup")
    }

    fn log(&self, record: &Record) {
        if !self.enabled(record.metadata()) {
            return;
        }
        match record.level() {
            Level::Error | Level::Warn => {
                let line = format!("warning: {}", record.args());
                let mut warnings = self.0.lock().expect("logging does not panic");
                if !warnings.seen.contains(&line) {
                    if !warnings.are_held {
                        say(&line);
                    }
                    warnings.seen.push(line);
                }
            }
            Level::Info => note(record.args()),
            Level::Debug | Level::Trace => {
                let module = record.target().split("::").nth(1).unwrap_or_default();
                say(format_args!("cudaup {module}: {}", record.args()));
            }
        }
    }

    fn flush(&self) {}
}
