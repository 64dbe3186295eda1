//! A quick look for files that are plainly not as they were installed.

use crate::home::Toolkit;
use crate::prefix::Prefix;
use crate::store::CheckDepth;

/// The first such file, and their number.
pub(super) fn of(toolkit: &Toolkit) -> Option<(String, usize)> {
    toolkit.receipt().ok()??;
    let damage = Prefix::at(&toolkit.prefix).damage(CheckDepth::Quick).ok()?;
    Some((damage.first()?.0.below(&toolkit.prefix).display().to_string(), damage.len()))
}
