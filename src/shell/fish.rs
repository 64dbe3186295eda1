//! fish.

use std::ffi::OsStr;

use anyhow::Result;

use super::{CUDA_COMPILER, Hook, Shell, Startup, Step, posix, single_quoted, words};

pub(super) const SHELLS: &[Shell] = &[Shell {
    names: &["fish"],
    quote,
    assign,
    finish: |script| script,
    failure: "false",
    hook: Some(Hook {
        setup: ["~/.config/fish/config.fish", "cudaup hook fish | source"],
        assignment: "set -g _cudaup_program ",
        code: include_str!("../../shims/hooks/hook.fish"),
        show: None,
    }),
    startup: Some(Startup {
        files: |env, user, is_login| {
            let config = env.path("XDG_CONFIG_HOME").unwrap_or_else(|| user.join(".config"));
            vec![(config.join("fish/config.fish"), is_login)]
        },
        line: |bin| {
            format!(
                r#"if test "$PATH[1]" != {bin}; set -gx PATH {bin} $PATH; end; set -q {CUDA_COMPILER}; or set -gx {CUDA_COMPILER} nvcc"#
            )
        },
    }),
    step: Some(step),
}];

#[allow(clippy::unnecessary_wraps, reason = "other shells cannot quote all text")]
fn quote(text: &OsStr) -> Result<Vec<u8>> {
    Ok(single_quoted(text, |byte| match byte {
        b'\'' => Some(br"\'"),
        b'\\' => Some(br"\\"),
        _ => None,
    }))
}

fn assign(name: &str, value: Option<&OsStr>) -> Result<Vec<u8>> {
    let Some(value) = value else { return Ok(format!("set -eg {name}; or true\n").into()) };
    Ok([format!("set -gx {name} ").as_bytes(), &quote(&posix::native(name, value))?, b"\n"]
        .concat())
}

fn step(step: &Step) -> String {
    match step {
        Step::Run(command) => words(quote, command),
        Step::RunIn(folder, command) => {
            format!("pushd {}; and {}; popd", words(quote, &[folder]), words(quote, command))
        }
        Step::Enter => "cuda-env --shell fish | source".into(),
        Step::Set(name, value) => format!("set -gx {name} {}", words(quote, &[value])),
        Step::SetInPrefix(name, end) => format!("set -gx {name} (cudaup prefix){end}"),
        Step::AppendInPrefix(name, separator, start, end) => {
            format!(
                "set -gx {name} (string join -- '{separator}' ${name} {start}(cudaup prefix){end})"
            )
        }
        Step::PutFirstOnPath(folder) => format!("set -gx PATH {} $PATH", words(quote, &[folder])),
        Step::Unset(name) => format!("set -eg {name}"),
        Step::Rename(from, to) => format!("mv {}", words(quote, &[from, to])),
    }
}
