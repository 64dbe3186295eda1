//! tcsh. Its `eval` joins lines, so every command ends in `;`.

use std::ffi::OsStr;

use anyhow::{Result, ensure};

use super::{CUDA_COMPILER, Hook, Shell, Startup, Step, single_quoted, words};

pub(super) const SHELLS: &[Shell] = &[Shell {
    names: &["tcsh", "csh"],
    quote,
    assign,
    finish: |script| script,
    failure: "false",
    hook: Some(Hook {
        setup: ["~/.tcshrc", r#"eval "`cudaup hook tcsh`""#],
        assignment: "set _cudaup_program = ",
        code: HOOK,
        show: None,
    }),
    startup: Some(Startup {
        // Creating `.tcshrc` would hide `.cshrc`.
        files: |_, user, is_login| {
            let own = user.join(".tcshrc");
            vec![(if own.exists() { own } else { user.join(".cshrc") }, is_login)]
        },
        line: |bin| {
            format!(
                r#"if ("$path[1]" != {bin}) setenv PATH {bin}:"$PATH"; if (! $?{CUDA_COMPILER}) setenv {CUDA_COMPILER} nvcc"#
            )
        },
    }),
    step: Some(step),
}];

/// A variable between backquotes would be read as code, so an alias holds the program's path.
const HOOK: &str = r#"alias _cudaup_ask '$_cudaup_program:q --hook tcsh';
alias _cudaup_hook 'if (-x $_cudaup_program:q) eval "`_cudaup_ask`"';
if (! $?_cudaup_hooked) alias precmd "`alias precmd`; _cudaup_hook";
if (! $?_cudaup_hooked) alias cwdcmd "`alias cwdcmd`; _cudaup_hook";
set _cudaup_hooked;
eval _cudaup_hook;
"#;

fn quote(text: &OsStr) -> Result<Vec<u8>> {
    ensure!(!super::unicode(text)?.contains('\n'), "tcsh cannot be given a line break");
    Ok(single_quoted(text, |byte| match byte {
        b'\'' => Some(br"'\''"),
        b'!' => Some(br"'\!'"),
        b'\\' => Some(br"'\\'"),
        _ => None,
    }))
}

fn assign(name: &str, value: Option<&OsStr>) -> Result<Vec<u8>> {
    let Some(value) = value else { return Ok(format!("unsetenv {name};\n").into()) };
    Ok([format!("setenv {name} ").as_bytes(), &quote(value)?, b";\n"].concat())
}

fn step(step: &Step) -> String {
    match step {
        Step::Run(command) => words(quote, command),
        Step::RunIn(folder, command) => {
            format!("(cd {} && {})", words(quote, &[folder]), words(quote, command))
        }
        Step::Enter => r#"eval "`cuda-env --shell tcsh`""#.into(),
        Step::Set(name, value) => format!("setenv {name} {}", words(quote, &[value])),
        Step::SetInPrefix(name, end) => format!(r#"setenv {name} "`cudaup prefix`{end}""#),
        // Naming an unset variable is an error, even behind an `if`.
        Step::AppendInPrefix(name, separator, start, end) => format!(
            r#"setenv {name} "`printenv {name} | sed 's/..*/&{separator}/'`{start}`cudaup prefix`{end}""#
        ),
        Step::PutFirstOnPath(folder) => {
            format!(r#"setenv PATH {}:"$PATH""#, words(quote, &[folder]))
        }
        Step::Unset(name) => format!("unsetenv {name}"),
        Step::Rename(from, to) => format!("mv {}", words(quote, &[from, to])),
    }
}
