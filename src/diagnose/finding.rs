//! What `doctor` and `explain` report.

use std::ffi::OsString;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::StaleFolder;
use super::plan::Requirement;
use crate::model::VersionRange;
use crate::model::hint::next_step;
use crate::model::text::sanitized;
use crate::shell::Step;

/// `docs/diagnosis.md` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    NoToolkit,
    BadEnv,
    MissingHeader,
    MovedHeader,
    MissingLibrary,
    MissingRuntimeLibrary,
    MissingProgram,
    MissingNvvm,
    MissingCudnn,
    ToolkitTooOld,
    ToolkitTooNew,
    ArchUnsupported,
    HostCompilerTooNew,
    HostCompilerTooOld,
    NoHostCompiler,
    BuildIsolation,
    NoArch,
    ExtensionMismatch,
    GlibcTooNew,
    NoVsIntegration,
    FrameworkMismatch,
    MixedToolkits,
    DriverTooOld,
    DriverUnusable,
    // The rest are found on the machine, never in a log.
    BadSettings,
    BadSelection,
    NotInstalled,
    UnmanagedToolkit,
    ShadowedShim,
    ShimsOffPath,
    DamagedToolkit,
    StaleCmakeCache,
    HardCodedPath,
    KernelFailed,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    Problem,
    /// Builds may well work.
    Warning,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub cause: Cause,
    pub severity: Severity,
    pub summary: String,
    pub evidence: String,
    /// To be taken in order, in one shell.
    #[serde(skip)]
    pub fix: Vec<Step>,
    /// What no command can do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
    /// Its steps for this are among the others.
    #[serde(skip)]
    pub stale: Vec<StaleFolder>,
    /// The build's command as it has to run afterwards, which is also the last step.
    #[serde(skip)]
    pub rerun: Option<Vec<OsString>>,
    #[serde(skip)]
    pub(super) requirement: Option<Requirement>,
    /// Whether its own steps are only for a toolkit that stays.
    #[serde(skip)]
    pub(super) is_adoption: bool,
    /// Whether `--fix` has to leave its steps to the user.
    #[serde(skip)]
    pub is_users: bool,
}

impl Finding {
    pub(super) fn new(
        cause: Cause,
        summary: impl fmt::Display,
        evidence: impl fmt::Display,
    ) -> Self {
        Self {
            cause,
            severity: Severity::Problem,
            summary: sanitized(&summary.to_string()),
            evidence: sanitized(&evidence.to_string()),
            fix: Vec::new(),
            advice: None,
            stale: Vec::new(),
            rerun: None,
            requirement: None,
            is_adoption: false,
            is_users: false,
        }
    }

    /// The plan's steps will follow those that it has.
    pub(super) fn requiring(self, requirement: Requirement) -> Self {
        Self { requirement: Some(requirement), ..self }
    }

    /// Adds to any earlier advice.
    pub(super) fn advise(&mut self, advice: impl fmt::Display) {
        self.advice =
            Some(sanitized(format!("{} {advice}", self.advice.take().unwrap_or_default()).trim()));
    }

    /// With the error as its evidence, and the error's next step as its advice.
    pub(super) fn of_error(cause: Cause, summary: &str, error: &anyhow::Error) -> Self {
        let advice = next_step(error).map(sanitized);
        Self { advice, ..Self::new(cause, summary, format_args!("{error:#}")) }
    }

    pub(super) fn warning(self) -> Self {
        self.warning_if(true)
    }

    pub(super) fn warning_if(self, is_harmless: bool) -> Self {
        if is_harmless { Self { severity: Severity::Warning, ..self } } else { self }
    }

    pub(super) fn fixed_by(mut self, commands: impl IntoIterator<Item = Step>) -> Self {
        self.fix.extend(commands);
        self
    }

    pub(super) fn advising(self, advice: impl fmt::Display) -> Self {
        Self { advice: Some(sanitized(&advice.to_string())), ..self }
    }
}

/// `CUDA 11.0 to 11.8`
pub(super) fn described(cuda: &VersionRange) -> String {
    match (&cuda.since, &cuda.until) {
        (Some(since), Some(until)) if until.covers(since) => format!("CUDA {until}"),
        (Some(since), Some(until)) => format!("CUDA {since} to {until}"),
        (Some(since), None) => format!("CUDA {since} and later"),
        (None, Some(until)) => format!("CUDA {until} and earlier"),
        (None, None) => "any release".into(),
    }
}
