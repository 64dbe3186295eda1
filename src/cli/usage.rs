//! Tips for command lines that other toolchain managers would have taken.

use clap::error::{ContextKind, ContextValue};

use crate::model::Request;

/// clap suggests only commands that are spelled alike, such as `self` for `use`.
pub fn with_tip(mut error: clap::Error) -> clap::Error {
    let command = std::env::args_os().nth(1).unwrap_or_default();
    let command = command.to_string_lossy();
    let refused = |kind| error.get(kind).map(ToString::to_string);
    let is_unknown = refused(ContextKind::InvalidSubcommand).is_some_and(|word| word == command);
    let tip = for_command(&command).filter(|_| is_unknown);
    if let Some(tip) = tip {
        error.remove(ContextKind::SuggestedSubcommand);
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}

fn for_command(word: &str) -> Option<&'static str> {
    const TO_SELECT: &str =
        "`cudaup pin 12.9` selects a toolkit for this folder, `cudaup default 12.9` for all others";
    Some(match word {
        "use" | "switch" | "select" | "override" | "local" | "global" => TO_SELECT,
        "add" => "`cudaup install 12.9` adds a toolkit, `cudaup component add cudnn` a component",
        "remove" | "rm" => {
            "`cudaup uninstall 12.9` removes a toolkit, `cudaup component remove cudnn` a component"
        }
        "env" | "activate" | "shell" | "exec" => {
            "`cuda-env COMMAND` runs a command in the toolkit's environment; see `cuda-env --help`"
        }
        "upgrade" => {
            "`cudaup self update` upgrades cudaup, `cudaup install latest` adds the newest CUDA"
        }

        _ if matches!(word.parse(), Ok(Request::Release(_))) => TO_SELECT,
        _ => return None,
    })
}
