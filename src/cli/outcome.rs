//! What a toolkit holds, and what an install has changed, in words.

use std::collections::BTreeSet;

use indicatif::DecimalBytes;

use super::output::say;
use crate::install::Outcome;
use crate::model::Component;
use crate::model::text::listed;

pub fn announce(Outcome { toolkit, receipt, before }: &Outcome) {
    let contents = receipt.summary();
    let title = if contents.is_empty() {
        format!("CUDA {}", toolkit.name())
    } else {
        format!("CUDA {} ({contents})", toolkit.name())
    };
    match before {
        None => {
            let size = DecimalBytes(receipt.size.unwrap_or(0));
            say(format_args!("Installed {title} in {}, {size} on disk", toolkit.prefix.display()));
        }
        Some(before) if before == receipt => {
            return say(format_args!("{title} is already installed"));
        }
        Some(before) => {
            let added = &receipt.components() - &before.components();
            if added.is_empty() {
                say(format_args!("Updated {title}"));
            } else {
                say(format_args!("Added {} to {title}", summarised(added)));
            }
        }
    }
    if before.is_none() && receipt.is_from_installer() {
        say(
            "note: cudaup knows this installer's layout only from recipes; `cudaup doctor` tries the compiler",
        );
    }
    say(format_args!(
        "NVIDIA's licence terms apply; the texts are in {}",
        toolkit.prefix.join(crate::prefix::LICENCES).display()
    ));
}

/// Names, with a library's run-time part and headers joined under its own.
pub fn summarised<'a>(components: impl IntoIterator<Item = &'a Component>) -> String {
    let components: BTreeSet<&Component> = components.into_iter().collect();
    let name = |&component: &&Component| {
        let whole = Component::whole(component.family());
        let usual = whole.usual_parts();
        let is_complete = usual.iter().all(|part| components.contains(part));
        if is_complete && usual.contains(component) { whole } else { component.clone() }
    };
    listed(components.iter().map(name).collect::<BTreeSet<_>>())
}
