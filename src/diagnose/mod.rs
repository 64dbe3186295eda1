//! Why a build fails and which toolkit it needs: `explain`, `doctor` and `auto`.
//!
//! What is wrong is read from a log or from the machine. The cure is worked out apart from that,
//! for the [`Workspace`]: this machine and this project.

pub(crate) mod auto;
mod build;
mod cmake;
mod cure;
mod diagnosis;
pub(crate) mod doctor;
pub mod explain;
mod finding;
mod hard_coded;
mod incompatibility;
mod plan;
mod solver;
mod workspace;

pub use self::cmake::StaleFolder;
pub use self::finding::{Cause, Finding, Severity};
pub use self::workspace::Workspace;
