//! cmd, for which a script is a batch file.

use std::ffi::OsStr;

use anyhow::{Result, ensure};

use super::{Shell, unicode};

pub(super) const SHELLS: &[Shell] = &[Shell {
    names: &["cmd"],
    quote,
    assign,
    finish,
    failure: "cmd /c exit 1",
    hook: None,
    startup: None,
    step: None,
}];

/// In a batch file `%` is special everywhere, and operators are wherever a `"` has ended the quoting.
fn quote(text: &OsStr) -> Result<Vec<u8>> {
    let text = unicode(text)?;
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
    Ok((quoted + "\"").into())
}

fn assign(name: &str, value: Option<&OsStr>) -> Result<Vec<u8>> {
    let assignment = format!("{name}={}", unicode(value.unwrap_or_default())?);
    Ok([b"@set ", &*quote(assignment.as_ref())?, b"\r\n"].concat())
}

/// cmd reads each line of a batch file in the code page of that moment.
fn finish(batch: Vec<u8>) -> Vec<u8> {
    let enter = "@for /f \"tokens=2 delims=:.\" %%p in ('chcp') do @set \"_cudaup_page=%%p\"\r\n\
                 @chcp 65001 >nul\r\n";
    let leave = "@chcp %_cudaup_page% >nul\r\n@set \"_cudaup_page=\"\r\n";
    if batch.is_ascii() { batch } else { [enter.as_bytes(), &batch, leave.as_bytes()].concat() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn batch(value: &str) -> Result<String> {
        Ok(String::from_utf8(SHELLS[0].script([("A", Some(value.as_ref()))].into_iter())?)?)
    }

    #[test]
    fn batch_files_escape_what_quotes_do_not_cover() {
        assert_eq!(batch("a&b %PATH%").unwrap(), "@set \"A=a&b %%PATH%%\"\r\n");
        assert_eq!(batch(r#"-I"a&b" &c"#).unwrap(), "@set \"A=-I\"a^&b\" &c\"\r\n");
        assert!(batch("é").unwrap().contains("@chcp 65001 >nul\r\n@set \"A=é\"\r\n@chcp %"));
        assert!(batch("a\nb").is_err());
    }
}
