//! What only Windows has. These run under Wine too, with a stand-in for Visual Studio.

#![cfg(windows)]

mod commands;
mod real;
mod studio;
mod toolsets;
mod wheels;

use serde_json::Value;
use testkit::Files;

const MSBUILD_FOLDER: &str = r"extras\visual_studio_integration\MSBuildExtensions";

/// Stand-ins for NVIDIA's build rules, laid out as in its `visual_studio_integration` archive.
fn msbuild_files(series: &str) -> Files {
    ["props", "targets", "xml"]
        .iter()
        .fold(Files::new(), |files, kind| {
            files.file(&format!("CUDA {series}.{kind}"), "<Project />")
        })
        .under("visual_studio_integration/MSBuildExtensions")
}

/// What the fake tool was given, from its report.
fn arguments(report: &Value) -> Vec<&str> {
    report["arguments"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()).collect()
}
