//! `cudaup.props`. cudaup owns the lines between its two marks.

use anyhow::{Context, Result};

use super::Setup;
use crate::host::msvc::integration::MSBUILD_FOLDER;

pub const FILE: &str = "cudaup.props";
const BEGIN: &str = "<!-- `cudaup ide` rewrites from here. -->";
const END: &str = "<!-- `cudaup ide` rewrites up to here. -->";
const EMPTY: &str = r#"<?xml version="1.0" encoding="utf-8"?>
<Project xmlns="http://schemas.microsoft.com/developer/msbuild/2003">
</Project>
"#;

pub(super) fn merge(existing: Option<&str>, setup: &Setup) -> Result<String> {
    let text = existing.unwrap_or(EMPTY);
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let block = block(setup).replace('\n', line_end);
    if let Some(replaced) = super::replace_between(text, [BEGIN, END], &block)? {
        return Ok(replaced);
    }
    let end = text.rfind("</Project>").context("it has no </Project>")?;
    Ok(format!("{}  {block}{line_end}{}", &text[..end], &text[end..]))
}

fn block(setup: &Setup) -> String {
    let prefix = literal(&setup.prefix.to_string_lossy());
    let path = setup.path.split(';').map(literal).collect::<Vec<_>>().join(";");
    let rules = format!(r"{prefix}\{}\CUDA {}", MSBUILD_FOLDER.replace('/', r"\"), setup.series);
    format!(
        r#"{BEGIN}
  <PropertyGroup>
    <CudaToolkitCustomDir>{prefix}\</CudaToolkitCustomDir>
    <CudaupTargets>{rules}.targets</CudaupTargets>
    <LocalDebuggerEnvironment>PATH={path};$(PATH)
$(LocalDebuggerEnvironment)</LocalDebuggerEnvironment>
  </PropertyGroup>
  <Import Project="{rules}.props" />
  {END}"#
    )
}

/// MSBuild's `%XX` escape also keeps the characters of XML out.
fn literal(text: &str) -> String {
    let escape = |c: char| {
        if "%$@;'?*&<>\"".contains(c) { format!("%{:02X}", u32::from(c)) } else { c.to_string() }
    };
    text.chars().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use super::super::example;
    use super::*;

    #[test]
    fn only_the_marked_lines_are_rewritten() {
        let own = "<Project>\r\n  <Mine />\r\n</Project>\r\n";
        let edited =
            merge(Some(own), &example("old")).unwrap().replace("</Project>", "<Later /></Project>");
        let text = merge(Some(&edited), &example("R&D $(x)")).unwrap();
        assert!(
            text.starts_with("<Project>\r\n  <Mine />\r\n")
                && text.ends_with("<Later /></Project>\r\n")
        );
        assert!(text.contains(r"PATH=R%26D %24(x)\bin;R%26D %24(x)\bin\x64;$(PATH)"), "{text}");
        assert!(!text.contains("old") && !text.replace("\r\n", "").contains('\n'), "{text}");
        assert!(merge(Some(&text.replace(END, "")), &example("new")).is_err());
    }
}
