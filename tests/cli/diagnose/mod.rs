//! `explain`, `doctor` and `auto`.

mod auto;
mod corpus;
mod doctor;
mod explain;
mod fix;

use serde_json::Value;
use testkit::Sandbox;

/// The commands of a finding, joined with `; `.
fn fix_of(finding: &Value) -> String {
    let commands = finding["fix"].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
    commands.collect::<Vec<_>>().join("; ")
}

/// Writes a file among the packages of the Python environment in the folder `environment`.
pub fn add_package_file(sandbox: &Sandbox, environment: &str, path: &str, text: &str) {
    let site = if cfg!(windows) { "Lib/site-packages" } else { "lib/python3.12/site-packages" };
    sandbox.write(&format!("{environment}/{site}/{path}"), text);
}

pub fn add_torch(sandbox: &Sandbox, environment: &str, cuda: &str) {
    let text = format!("__all__ = ['cuda']\n__version__ = '2.6.0'\ncuda: Optional[str] = {cuda}\n");
    add_package_file(sandbox, environment, "torch/version.py", &text);
}
