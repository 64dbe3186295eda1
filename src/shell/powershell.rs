//! PowerShell 7 and Windows PowerShell 5.

use std::ffi::OsStr;
use std::fmt::Write;

use anyhow::Result;

use super::{Hook, Shell, Step, unicode, words};

pub(super) const SHELLS: &[Shell] = &[Shell {
    names: &["powershell", "pwsh"],
    quote,
    assign,
    finish: |script| script,
    failure: "throw 'cuda-env failed'",
    hook: Some(Hook {
        setup: ["$PROFILE", "cudaup hook powershell | Out-String | Invoke-Expression"],
        assignment: "$global:CudaupProgram = ",
        code: include_str!("../../shims/hooks/hook.ps1"),
        show: Some(["$Host.UI.WriteErrorLine(", ")\n"]),
    }),
    startup: None,
    step: Some(step),
}];

/// One line of ASCII: PowerShell decodes a program's output by the console's code page, and it
/// also takes typographic quotes for quotes.
fn quote(text: &OsStr) -> Result<Vec<u8>> {
    let mut quoted = String::from("'");
    for unit in unicode(text)?.encode_utf16() {
        match u8::try_from(unit) {
            Ok(b'\'') => quoted.push_str("''"),
            Ok(byte @ b' '..=b'~') => quoted.push(byte.into()),
            _ => write!(quoted, "' + [char]{unit} + '")?,
        }
    }
    Ok((quoted + "'").into())
}

/// A sum of strings is one argument only in brackets.
fn argument(text: &OsStr) -> Result<Vec<u8>> {
    let quoted = quote(text)?;
    Ok(if text.is_ascii() { quoted } else { [b"(", &*quoted, b")"].concat() })
}

fn assign(name: &str, value: Option<&OsStr>) -> Result<Vec<u8>> {
    let Some(value) = value else {
        return Ok(format!("Remove-Item -ErrorAction Ignore Env:{name}\n").into());
    };
    Ok([format!("$env:{name} = ").as_bytes(), &quote(value)?, b"\n"].concat())
}

fn step(step: &Step) -> String {
    let string =
        |text: &OsStr| String::from_utf8_lossy(&quote(text).unwrap_or_default()).into_owned();
    match step {
        Step::Run(command) => words(argument, command),
        Step::RunIn(folder, command) => {
            format!(
                "Push-Location -LiteralPath {}; {}; Pop-Location",
                words(argument, &[folder]),
                words(argument, command)
            )
        }
        Step::Enter => "cuda-env --shell powershell | Out-String | Invoke-Expression".into(),
        Step::Set(name, value) => format!("$env:{name} = {}", string(value)),
        Step::SetInPrefix(name, end) => format!(r#"$env:{name} = "$(cudaup prefix){end}""#),
        Step::AppendInPrefix(name, separator, start, end) => {
            format!(r#"$env:{name} = "${{env:{name}}}{separator}{start}$(cudaup prefix){end}""#)
        }
        Step::PutFirstOnPath(folder) => {
            format!(
                "$env:PATH = {} + '{}' + $env:PATH",
                string(folder.as_ref()),
                if cfg!(windows) { ';' } else { ':' }
            )
        }
        Step::Unset(name) => format!("$env:{name} = $null"),
        Step::Rename(from, to) => {
            format!("Move-Item -Force -LiteralPath {}", words(argument, &[from, to]))
        }
    }
}
