use std::collections::BTreeMap;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::{explain, fix, output};
use crate::diagnose::{Workspace, doctor};
use crate::env::Env;

/// Check whether a CUDA build will work here: toolkit, PATH, compiler, driver and project
#[derive(clap::Args)]
pub struct Args {
    /// Do not compile and run a kernel
    #[arg(long)]
    no_compile: bool,
    /// Carry out the steps that are cudaup's own, and examine again
    #[arg(long, conflicts_with = "json")]
    fix: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(env: &Env, args: &Args) -> Result<ExitCode> {
    let examine = || Workspace::here(env).map(|it| doctor::examine(&it, !args.no_compile));
    let mut report = examine()?;
    // Until a toolkit is there, most of it cannot be examined.
    for _ in 0..if args.fix { 3 } else { 0 } {
        if !fix::carry_out(env, &report.findings, false)?.has_changed {
            break;
        }
        report = examine()?;
    }
    if args.json {
        let mut facts: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for (label, value) in &report.facts {
            facts.entry(label).or_default().push(value);
        }
        output::json(
            &json!({ "facts": facts, "findings": explain::as_json(env, &report.findings)? }),
        )?;
    } else {
        let rows = report.facts.iter().map(|(label, value)| [(*label).to_owned(), value.clone()]);
        output::table(&rows.collect::<Vec<_>>())?;
        let mut shown = Vec::new();
        for mut finding in report.findings.iter().cloned() {
            // Findings share one plan.
            if !finding.fix.is_empty() && shown.contains(&finding.fix) {
                finding.fix.clear();
                finding.advice = Some(
                    format!(
                        "The commands above cure this too. {}",
                        finding.advice.unwrap_or_default()
                    )
                    .trim()
                    .into(),
                );
            }
            output::data("")?;
            explain::print(env, &finding)?;
            shown.push(finding.fix);
        }
        if report.findings.is_empty() {
            output::data("\nNo problem was found.")?;
        }
    }
    Ok(if report.has_problem() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
