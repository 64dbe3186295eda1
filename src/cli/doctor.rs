use std::collections::BTreeMap;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::{explain, output};
use crate::diagnose::{Workspace, doctor};
use crate::env::Env;

/// Check whether a CUDA build will work here: toolkit, PATH, compiler, driver and project
#[derive(clap::Args)]
pub struct Args {
    /// Do not compile and run a kernel
    #[arg(long)]
    no_compile: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(env: &Env, args: &Args) -> Result<ExitCode> {
    let report = doctor::examine(&Workspace::here(env)?, !args.no_compile);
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
        for finding in &report.findings {
            output::data("")?;
            explain::print(env, finding)?;
        }
        if !report.has_problem() {
            output::data("\nNo problem was found.")?;
        }
    }
    Ok(if report.has_problem() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
