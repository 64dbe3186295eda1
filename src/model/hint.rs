//! Errors that say what to do next.

use std::fmt;

use super::text::sanitized;

/// Attaches the next step to an error. It is printed on a line of its own, below the causes.
pub trait Hint {
    #[must_use]
    fn hint(self, next_step: impl fmt::Display) -> Self;
}

impl Hint for anyhow::Error {
    fn hint(self, next_step: impl fmt::Display) -> Self {
        Self::new(Hinted { error: self, next_step: next_step.to_string() })
    }
}

impl<T> Hint for anyhow::Result<T> {
    fn hint(self, next_step: impl fmt::Display) -> Self {
        self.map_err(|error| error.hint(next_step))
    }
}

/// The first error of type `E` among the causes of `error`, looking through hints.
pub fn find_cause<E: std::error::Error + 'static>(error: &anyhow::Error) -> Option<&E> {
    error.chain().find_map(|cause| match cause.downcast_ref::<Hinted>() {
        Some(hinted) => find_cause(&hinted.error),
        None => cause.downcast_ref(),
    })
}

/// The next step given closest to the fault, which is the most specific one.
pub fn next_step(error: &anyhow::Error) -> Option<&str> {
    let hinted = error.chain().find_map(|cause| cause.downcast_ref::<Hinted>())?;
    next_step(&hinted.error).or(Some(&hinted.next_step))
}

/// The error as users read it: what happened, why, and what to do.
pub fn render(error: &anyhow::Error) -> String {
    let mut lines = vec![format!("error: {error}")];
    lines.extend(error.chain().skip(1).map(|cause| format!("  because: {cause}")));
    lines.dedup();
    lines.extend(next_step(error).map(|step| format!("  hint: {step}")));
    lines.iter().map(|line| sanitized(line)).collect::<Vec<_>>().join("\n")
}

#[derive(Debug)]
struct Hinted {
    error: anyhow::Error,
    next_step: String,
}

impl fmt::Display for Hinted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.error)
    }
}

impl std::error::Error for Hinted {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.error.source()
    }
}
