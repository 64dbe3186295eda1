//! The GPU architectures that apply to a build, and the variables in which packages look for them.

use log::warn;

use super::{Changes, Entry, project_of};
use crate::env::variables;
use crate::home::cache;
use crate::project::{Architecture, Architectures};

/// How a variable gives the list, and whether a value of the user's stays.
type Row = (&'static str, fn(&[Architecture]) -> String, bool);

const VARIABLES: &[Row] = &[
    ("CUDAARCHS", |all| joined(all, ";", Architecture::undotted), false),
    ("TORCH_CUDA_ARCH_LIST", torch_list, false),
    // It has code only for the first of each family, which serves the others.
    ("FLASH_ATTN_CUDA_ARCHS", |all| joined(all, ";", |it| (it.number / 10 * 10).to_string()), true),
    ("NVTE_CUDA_ARCHS", |all| joined(all, ";", |it| it.number.to_string()), true),
    ("TCNN_CUDA_ARCHITECTURES", |all| joined(all, ",", |it| it.number.to_string()), true),
    ("CUMM_CUDA_ARCH_LIST", torch_list, true),
    ("CUDA_COMPUTE_CAP", |all| joined(&all[..1], "", |it| it.number.to_string()), true),
    // Without it, many packages leave their .cu files out where there is no GPU.
    ("FORCE_CUDA", |_| "1".into(), true),
    // Compiler caches do not see the flags that the launcher adds.
    ("CCACHE_NAMESPACE", |all| joined(all, "-", |it| it.to_string()), true),
    ("SCCACHE_C_CUSTOM_CACHE_BUSTER", |all| joined(all, "-", |it| it.to_string()), true),
];

pub(super) fn variables() -> impl Iterator<Item = &'static str> {
    VARIABLES.iter().map(|(name, ..)| *name)
}

/// The architectures to build for.
#[derive(Default)]
pub struct Targets {
    pub list: Vec<Architecture>,
    /// Whether they replace those that a build names, as those of `--arch` do.
    pub are_only: bool,
}

impl Entry<'_> {
    /// Those of `--arch`, else the pin's. A project's also hold while it is tried with another release.
    pub fn targets(&self) -> Targets {
        let given =
            self.context.env.text(variables::ARCH).and_then(|it| it.parse::<Architectures>().ok());
        let are_only = given.is_some();
        let pinned = || Some(project_of(self.context, self.selection?)?.pin.architectures);
        let Architectures { listed: mut list, has_native } =
            given.or_else(pinned).unwrap_or_default();
        if has_native {
            let own = self.context.machine.architectures();
            if own.is_empty() {
                warn!("the architecture `native` means nothing here, since no GPU was found");
            }
            list.extend(
                own.into_iter().map(|it| Architecture::plain(it).under(self.toolkit.release())),
            );
        }
        Targets { list, are_only }
    }
}

pub(super) fn set(changes: &mut Changes, Targets { list, are_only }: &Targets) {
    for (name, spell, yields) in VARIABLES.iter().filter(|_| !list.is_empty()) {
        let value = spell(list);
        let is_cache = name.contains("CCACHE");
        match changes.get(name).map(|it| it.to_string_lossy().into_owned()) {
            _ if is_cache => {
                let users = changes.get(name).unwrap_or_default().to_string_lossy().into_owned();
                changes.choose(
                    name,
                    format!(
                        "{users}cudaup-{}",
                        cache::key(format!("{value}{are_only}").as_bytes())
                    ),
                );
            }
            Some(_) if *yields && !are_only => {}
            _ => changes.choose(name, value),
        }
    }
}

pub(super) fn torch_list(all: &[Architecture]) -> String {
    joined(all, ";", for_torch)
}

fn joined(all: &[Architecture], separator: &str, spell: fn(Architecture) -> String) -> String {
    let mut words: Vec<String> = all.iter().copied().map(spell).collect();
    words.dedup();
    words.join(separator)
}

/// PyTorch refuses families, and 8.8, on which 8.6 runs.
fn for_torch(it: Architecture) -> String {
    Architecture {
        number: if it.number == 88 { 86 } else { it.number },
        suffix: it.suffix.trim_start_matches('f'),
        ..it
    }
    .to_string()
}
