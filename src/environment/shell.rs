//! Changes to the environment, in each shell's syntax. Every value stays text.

use std::ffi::OsStr;
use std::fmt::Write;

use anyhow::{Context, Result, ensure};

use crate::model::Hint;
use crate::model::text::excerpt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Shell {
    Sh,
    #[value(alias = "git-bash")]
    Bash,
    Zsh,
    Fish,
    #[value(name = "powershell", alias = "pwsh")]
    PowerShell,
    Cmd,
}

impl Shell {
    /// Not the login shell: a script that evaluates the output is in `sh`, whoever runs it.
    pub fn usual() -> Self {
        let is_git_bash = std::env::var_os("MSYSTEM").is_some();
        if cfg!(windows) && !is_git_bash { Self::PowerShell } else { Self::Sh }
    }

    /// Code that sets or, with `None`, removes each variable. For cmd it is a batch file.
    pub fn script<'a>(
        self,
        variables: impl Iterator<Item = (&'a str, Option<&'a OsStr>)>,
    ) -> Result<Vec<u8>> {
        let mut script = Vec::new();
        for (name, value) in variables {
            ensure!(is_name(name), "`{}` cannot name a variable", excerpt(name));
            let line = self.statement(name, value).with_context(|| format!("cannot set {name}"));
            script.extend(line.hint("use `cuda-env COMMAND`, which needs no shell")?);
            script.extend(if self == Self::Cmd { "\r\n" } else { "\n" }.bytes());
        }
        Ok(if self == Self::Cmd && !script.is_ascii() { read_as_utf8(&script) } else { script })
    }

    /// An expression for exactly this text.
    pub fn quote(self, text: &OsStr) -> Result<Vec<u8>> {
        let escaped = |&byte: &u8| match (self, byte) {
            (Self::Fish, b'\'' | b'\\') => vec![b'\\', byte],
            (_, b'\'') => br"'\''".to_vec(),
            _ => vec![byte],
        };
        Ok(match self {
            Self::Sh | Self::Bash | Self::Zsh | Self::Fish => {
                let inner = text.as_encoded_bytes().iter().flat_map(escaped);
                [b'\''].into_iter().chain(inner).chain([b'\'']).collect()
            }
            Self::PowerShell => powershell_string(unicode(text)?).into_bytes(),
            Self::Cmd => batch_string(unicode(text)?)?.into_bytes(),
        })
    }

    fn statement(self, name: &str, value: Option<&OsStr>) -> Result<Vec<u8>> {
        let with =
            |start: String, value: &OsStr| Ok([start.into_bytes(), self.quote(value)?].concat());
        match (self, value) {
            (Self::Sh | Self::Bash | Self::Zsh | Self::Fish, Some(value)) => {
                let start = match self {
                    Self::Fish => format!("set -gx {name} "),
                    _ => format!("export {name}="),
                };
                if cfg!(windows) && name == "PATH" {
                    let entries = std::env::split_paths(value);
                    let entries: Vec<_> =
                        entries.map(|it| msys_path(&it.to_string_lossy())).collect();
                    return with(start, entries.join(":").as_ref());
                }
                with(start, value)
            }
            (Self::Sh | Self::Bash | Self::Zsh, None) => Ok(format!("unset {name}").into()),
            (Self::Fish, None) => Ok(format!("set -eg {name}; or true").into()),
            (Self::PowerShell, Some(value)) => with(format!("$env:{name} = "), value),
            (Self::PowerShell, None) => {
                Ok(format!("Remove-Item -ErrorAction Ignore Env:{name}").into())
            }
            (Self::Cmd, value) => {
                let value = unicode(value.unwrap_or_default())?;
                with("@set ".into(), format!("{name}={value}").as_ref())
            }
        }
    }
}

fn is_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

pub(super) fn unicode(text: &OsStr) -> Result<&str> {
    text.to_str().with_context(|| format!("{} is not valid Unicode", text.display()))
}

/// One line of ASCII: PowerShell decodes a program's output by the console's code page, and it
/// also takes typographic quotes for quotes.
fn powershell_string(text: &str) -> String {
    let mut quoted = String::from("'");
    for unit in text.encode_utf16() {
        match u8::try_from(unit) {
            Ok(b'\'') => quoted.push_str("''"),
            Ok(byte @ b' '..=b'~') => quoted.push(byte.into()),
            _ => drop(write!(quoted, "' + [char]{unit} + '")),
        }
    }
    quoted + "'"
}

/// In a batch file `%` is special everywhere, and operators are wherever a `"` has ended the quoting.
fn batch_string(text: &str) -> Result<String> {
    ensure!(!text.contains(['\r', '\n', '\u{1a}']), "cmd cannot hold a value with a line break");
    let (mut quoted, mut is_in_quotes) = (String::from('"'), true);
    for character in text.chars() {
        match character {
            '"' => is_in_quotes = !is_in_quotes,
            '%' => quoted.push('%'),
            '^' | '&' | '|' | '<' | '>' | '(' | ')' if !is_in_quotes => quoted.push('^'),
            _ => {}
        }
        quoted.push(character);
    }
    Ok(quoted + "\"")
}

/// cmd reads each line of a batch file in the code page of that moment.
fn read_as_utf8(batch: &[u8]) -> Vec<u8> {
    let enter = "@for /f \"tokens=2 delims=:.\" %%p in ('chcp') do @set \"_cudaup_page=%%p\"\r\n\
                 @chcp 65001 >nul\r\n";
    let leave = "@chcp %_cudaup_page% >nul\r\n@set \"_cudaup_page=\"\r\n";
    [enter.as_bytes(), batch, leave.as_bytes()].concat()
}

/// `C:\tools` as Git Bash has it on PATH: `/c/tools`.
fn msys_path(windows: &str) -> String {
    let path = windows.replace('\\', "/");
    match path.split_once(':') {
        Some((drive, rest)) if drive.len() == 1 => format!("/{}{rest}", drive.to_ascii_lowercase()),
        _ => path,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn batch(value: &str) -> Result<String> {
        Ok(String::from_utf8(Shell::Cmd.script([("A", Some(value.as_ref()))].into_iter())?)?)
    }

    #[test]
    fn batch_files_escape_what_quotes_do_not_cover() {
        assert_eq!(batch("a&b %PATH%").unwrap(), "@set \"A=a&b %%PATH%%\"\r\n");
        assert_eq!(batch(r#"-I"a&b" &c"#).unwrap(), "@set \"A=-I\"a^&b\" &c\"\r\n");
        assert!(batch("é").unwrap().contains("@chcp 65001 >nul\r\n@set \"A=é\"\r\n@chcp %"));
        assert!(batch("a\nb").is_err());
    }

    #[test]
    fn git_bash_gets_posix_paths() {
        assert_eq!(msys_path(r"C:\Program Files\Git\bin"), "/c/Program Files/Git/bin");
        assert_eq!(msys_path(r"\\server\share\bin"), "//server/share/bin");
    }

    #[test]
    fn a_name_is_never_code() {
        assert!(Shell::Sh.script([("A;reboot", None)].into_iter()).is_err());
    }
}
