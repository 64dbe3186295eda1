//! Wording that many messages share, and the one filter for text that cudaup did not write.

use std::fmt::Display;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

/// `a, b, c`
pub fn listed<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Up to three of `names` that `typed` may be a misspelling of, the likeliest first.
pub fn nearest<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let mut scored: Vec<_> = names
        .into_iter()
        .map(|name| (strsim::jaro_winkler(typed, name), name))
        .filter(|(score, _)| *score > 0.8)
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let best = scored.first().map_or(0.0, |(score, _)| *score);
    scored
        .into_iter()
        .take_while(|(score, _)| best - score < 0.1)
        .take(3)
        .map(|(_, name)| name)
        .collect()
}

/// Text that may come from a file, log, archive or server, made fit to show: one line, with no
/// control character and nothing that looks like a credential.
pub fn sanitized(text: &str) -> String {
    let is_unprintable =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let text = text.replace(is_unprintable, " ");
    // Shims fail to parse such words as a matter of course, and must not pay for the pattern.
    if text.len() < 20 && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c)) {
        return text;
    }
    let hide = |found: &Captures| {
        let mut kept = found.iter().skip(1).flatten().map(|group| group.as_bytes());
        match found.get_match().as_bytes() {
            placeholder @ b"://USER:PASSWORD@" => placeholder.to_vec(),
            _ => {
                [kept.next().unwrap_or_default(), b"***", kept.next().unwrap_or_default()].concat()
            }
        }
    };
    String::from_utf8_lossy(&SECRET.replace_all(text.as_bytes(), hide)).into_owned()
}

/// In each shape the first group leads up to the secret, and the second, if any, follows it.
static SECRET: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"(?:token|secret|passw(?:or)?d|(?:api|access)[-_]?key|credentials?|signature)";
    let shapes = [
        r"(://)[^/ ]+(@)",
        r"((?:^|[ `'])[\w.-]+:)[^/ @:\\]+(@[\w.-]+[.:]\w)",
        // conda's token, with the scheme or without.
        r"(\b(?:localhost|[\w-]+(?:\.[\w-]+)+)(?::\d+)?(?:/conda)?/t/)[^/ ]+",
        r"(authorization[^\w ]+ *\W?\w+ +|bearer +)[^ ]+",
        &format!(r"((?:{name}\w*|(?:\b|_)pass|[?&]sig)=)[^ &]+"),
        &format!(r#"((?:{name}["']|_{name}|password|secret) *: *|--[\w-]*{name} +)[^ ]+"#),
        r"\b(hf_|gh[pousr]_|github_pat_|glpat-|xox[abp]-)[A-Za-z0-9]{20}[\w-]*",
    ];
    Regex::new(&format!("(?i-u){}", shapes.join("|"))).expect("the pattern is valid")
});

/// [`sanitized`] text, short enough to quote in a message.
pub fn excerpt(text: &str) -> String {
    const LIMIT: usize = 120;
    let mut shown = sanitized(text);
    if let Some((end, _)) = shown.char_indices().nth(LIMIT) {
        shown.replace_range(end.., "...");
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_hidden_in_every_shape() {
        for text in [
            "https://me:HUSH@a.test/x",
            "cannot use me:HUSH@a.test/x",
            "https://a.test/t/HUSH/conda-forge",
            "https://me:pw@a.test/conda/t/HUSH/x",
            "127.0.0.1:9/t/HUSH/conda-forge",
            "https://a.test/x?sig=HUSH&X-Amz-Signature=HUSH",
            "Authorization: Basic HUSH",
            r#""Authorization": "token HUSH""#,
            "--password HUSH --auth-token HUSH",
            r#"{"token": "HUSH"}"#,
            "HF_TOKEN: HUSH",
            "DB_PASS=HUSH AWS_SECRET_ACCESS_KEY=HUSH",
            "hf_HUSHabcdefghijklmnopqrstuvwxyz",
            &format!("{} https://me:HUSH{}@a.test", "x".repeat(90), "y".repeat(90)),
        ] {
            assert!(!excerpt(text).contains("HUSH"), "{}", excerpt(text));
        }
    }

    #[test]
    fn ordinary_messages_stay_whole() {
        for text in [
            "a.cu:3:10: error: expected ';' before '}' token",
            "unexpected token: x in /home/zoë/t/a.h",
            "set CUDAUP_BYPASS=1, or pass -y",
            "set CUDAUP_MIRROR=https://USER:PASSWORD@HOST/PATH",
            r"note: cudnn@8.9 is in C:\a@b.c",
        ] {
            assert_eq!(sanitized(text), text);
        }
        assert_eq!(sanitized("a\x1b]0;b\x07\u{9b}\u{202e}c"), "a ]0;b   c");
    }
}
