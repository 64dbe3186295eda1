//! sh, bash and zsh, also as Git Bash on Windows.

use std::ffi::OsStr;

use anyhow::Result;

use super::{CUDA_COMPILER, Hook, Shell, Startup, Step, single_quoted, words};

pub(super) const SHELLS: &[Shell] = &[
    SH,
    Shell {
        names: &["bash", "git-bash"],
        hook: Some(Hook {
            setup: ["~/.bashrc", r#"eval "$(cudaup hook bash)""#],
            assignment: "_cudaup_program=",
            code: include_str!("../../shims/hooks/hook.bash"),
            show: None,
        }),
        // Creating one of the first two would hide `.profile` from bash.
        startup: Some(Startup {
            files: |_, user, is_login| {
                let files =
                    [(".bash_profile", false), (".bash_login", false), (".bashrc", is_login)];
                files.map(|(name, is_needed)| (user.join(name), is_needed)).into()
            },
            line,
        }),
        ..SH
    },
    Shell {
        names: &["zsh"],
        hook: Some(Hook {
            setup: ["~/.zshrc", r#"eval "$(cudaup hook zsh)""#],
            assignment: "typeset -g _cudaup_program=",
            code: include_str!("../../shims/hooks/hook.zsh"),
            show: None,
        }),
        startup: Some(Startup {
            files: |env, user, is_login| {
                vec![(env.path("ZDOTDIR").unwrap_or(user.into()).join(".zshrc"), is_login)]
            },
            line,
        }),
        ..SH
    },
];

const SH: Shell = Shell {
    names: &["sh", "dash", "ksh"],
    quote,
    assign,
    finish: |script| script,
    failure: "false",
    hook: None,
    startup: Some(Startup { files: |_, user, _| vec![(user.join(".profile"), true)], line }),
    step: Some(step),
};

#[allow(clippy::unnecessary_wraps, reason = "other shells cannot quote all text")]
fn quote(text: &OsStr) -> Result<Vec<u8>> {
    Ok(single_quoted(text, |byte| (byte == b'\'').then_some(br"'\''")))
}

fn assign(name: &str, value: Option<&OsStr>) -> Result<Vec<u8>> {
    let Some(value) = value else { return Ok(format!("unset {name}\n").into()) };
    Ok([format!("export {name}=").as_bytes(), &quote(&native(name, value))?, b"\n"].concat())
}

/// Git Bash has `C:\tools` on PATH as `/c/tools`.
pub(super) fn native(name: &str, value: &OsStr) -> std::ffi::OsString {
    if !cfg!(windows) || name != "PATH" {
        return value.into();
    }
    let entries = std::env::split_paths(value).map(|entry| msys_path(&entry.to_string_lossy()));
    entries.collect::<Vec<_>>().join(":").into()
}

fn msys_path(windows: &str) -> String {
    let path = windows.replace('\\', "/");
    match path.split_once(':') {
        Some((drive, rest)) if drive.len() == 1 => format!("/{}{rest}", drive.to_ascii_lowercase()),
        _ => path,
    }
}

fn line(bin: &str) -> String {
    format!(
        r#"case "$PATH" in {bin}:*) ;; *) export PATH={bin}:"$PATH" ;; esac; export {CUDA_COMPILER}="${{{CUDA_COMPILER}:-nvcc}}""#
    )
}

fn step(step: &Step) -> String {
    match step {
        Step::Run(command) => words(quote, command),
        Step::RunIn(folder, command) => {
            format!("(cd {} && {})", words(quote, &[folder]), words(quote, command))
        }
        Step::Enter => r#"eval "$(cuda-env)""#.into(),
        Step::Set(name, value) => format!("export {name}={}", words(quote, &[native(name, value)])),
        Step::SetInPrefix(name, end) => format!(r#"export {name}="$(cudaup prefix){end}""#),
        Step::AppendInPrefix(name, separator, start, end) => {
            format!(
                r#"export {name}="${{{name}:+${name}{separator}}}{start}$(cudaup prefix){end}""#
            )
        }
        Step::PutFirstOnPath(folder) => {
            format!(r#"export PATH={}:"$PATH""#, words(quote, &[native("PATH", folder.as_ref())]))
        }
        Step::Unset(name) => format!("unset {name}"),
        Step::Rename(from, to) => format!("mv {}", words(quote, &[from, to])),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn git_bash_gets_posix_paths() {
        assert_eq!(msys_path(r"C:\Program Files\Git\bin"), "/c/Program Files/Git/bin");
        assert_eq!(msys_path(r"\\server\share\bin"), "//server/share/bin");
    }

    #[test]
    fn a_name_is_never_code() {
        assert!(SH.script([("A;reboot", None)].into_iter()).is_err());
    }
}
