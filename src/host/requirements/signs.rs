//! What one list of dependencies says of the release.

use std::fmt;
use std::path::Path;

use super::dependency::{Dependency, tag_in};
use super::{List, Place};
use crate::host::frameworks::Framework;
use crate::model::Version;
use crate::model::compatibility::Series;
use crate::model::framework::{KnownFramework, PYTORCH};
use crate::model::text::{excerpt, listed};

/// Packages whose version is the release's, less a tag such as `-cu12`.
const TOOLKITS: &str = "pytorch-cuda cudatoolkit cudatoolkit-dev cuda-version cuda-toolkit cuda cuda-nvcc \
    cuda-runtime cuda-cudart nvidia-cuda-runtime";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Certainty {
    /// The list names a series.
    Stated,
    /// It bounds a framework's version, whose usual build has one.
    Implied,
    Major,
    /// It takes whichever version is the newest.
    Open,
}

#[derive(Clone, Debug)]
pub(super) struct Sign {
    /// With no release if the list shows one that cannot be told.
    pub framework: Framework,
    pub certainty: Certainty,
    pub place: Place,
    /// Whether the user chooses between it and others like it.
    pub is_alternative: bool,
}

/// What one dependency says.
struct Clue<'a> {
    dependency: &'a Dependency,
    known: Option<&'static KnownFramework>,
    certainty: Certainty,
    /// Among equally certain ones, the lowest counts.
    order: u8,
    cuda: Vec<Version>,
}

impl Sign {
    pub fn of(list: &List, python: Option<u32>, place: Place, file: &Path) -> Option<Self> {
        let own_python =
            list.dependencies.iter().find(|it| it.name == "python").and_then(Dependency::pinned);
        let python = own_python.filter(|it| it.numbers().len() > 1).map(|it| it.minor()).or(python);
        let is_for_cpu = |text: &str| {
            ["cpu", "rocm", "xpu"].iter().any(|it| text.contains(it)) && tag_in(text).is_none()
        };
        let is_torch = |it: &&Dependency| it.name == "torch" || it.name == "pytorch";
        let mut torches = list.dependencies.iter().filter(is_torch).peekable();
        let has_torch = torches.peek().is_some();
        let has_cpu_index = !list.indexes.iter().any(|it| tag_in(it).is_some())
            && list.indexes.iter().any(|it| is_for_cpu(it));
        if has_torch && (has_cpu_index || torches.all(|it| is_for_cpu(&it.origin)))
            || list.dependencies.iter().any(|it| it.name == "cpuonly")
        {
            return None;
        }
        let dependencies = list.dependencies.iter().filter(|it| !is_for_cpu(&it.origin));
        let mut clues: Vec<Clue> =
            dependencies.filter_map(|it| Clue::of(it, list, python)).collect();
        clues.sort_by_key(|clue| (clue.certainty, clue.order));
        let best = clues.first()?;
        let equals =
            clues.iter().filter(|it| (it.certainty, it.order) == (best.certainty, best.order));
        let mut cuda: Vec<Version> = equals
            .filter(|it| it.dependency.name == best.dependency.name)
            .flat_map(|it| it.cuda.clone())
            .collect();
        // pip's PyTorch has its own CUDA, whatever conda installs beside it.
        let of_pip = clues
            .iter()
            .find(|it| it.dependency.name == "torch" && it.certainty == Certainty::Implied);
        if let Some(torch) = of_pip.filter(|_| best.dependency.is_conda && place != Place::Docker) {
            cuda = torch
                .cuda
                .iter()
                .filter(|it| cuda.iter().any(|stated| stated.major() == it.major()))
                .cloned()
                .collect();
        }
        let named =
            clues.iter().find(|it| it.known.is_some_and(|known| !known.follows)).unwrap_or(best);
        let lacks = |clue: &Clue| {
            let known = clue.known.filter(|known| {
                !clue.dependency.is_conda
                    && !clue.dependency.extras.iter().any(|it| known.brings.contains(it))
            });
            known.map(|it| it.libraries.clone()).unwrap_or_default()
        };
        let is_toolkit = TOOLKITS.split(' ').any(|it| it == named.dependency.name);
        let framework = Framework {
            name: named.known.map_or_else(
                || excerpt(if is_toolkit { "the project" } else { &named.dependency.name }),
                |it| it.name.clone(),
            ),
            version: named.dependency.pinned().filter(|_| !is_toolkit).map(|it| it.to_string()),
            cuda,
            lacks: clues.iter().filter(|_| !has_torch).flat_map(lacks).collect(),
            source: file.to_owned(),
            environment: None,
            is_in_use: false,
        };
        let is_tagged =
            file.file_name().is_some_and(|name| tag_in(&name.to_string_lossy()).is_some());
        Some(Self {
            framework,
            certainty: best.certainty,
            place,
            is_alternative: is_tagged || place >= Place::Readme,
        })
    }

    /// The lowest decides.
    pub fn rank(&self) -> (u8, Place, Certainty) {
        let group = match (self.place, self.certainty) {
            (Place::Lock, Certainty::Stated | Certainty::Implied) => 0,
            (Place::Optional, Certainty::Stated) => 2,
            (Place::Docker | Place::Readme, Certainty::Stated | Certainty::Implied) => 3,
            (Place::Root | Place::Subfolder, Certainty::Stated | Certainty::Implied) => 1,
            (Place::Optional, Certainty::Implied | Certainty::Open) => 6,
            (_, Certainty::Major) => 4,
            _ => 5,
        };
        (group, self.place, self.certainty)
    }
}

impl fmt::Display for Sign {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Framework { cuda, source, .. } = &self.framework;
        let cuda = if cuda.is_empty() {
            "a release that cannot be told".into()
        } else {
            format!("CUDA {}", listed(cuda))
        };
        write!(f, "{}: {} for {cuda}", source.display(), self.framework)
    }
}

impl<'a> Clue<'a> {
    fn of(dependency: &'a Dependency, list: &List, python: Option<u32>) -> Option<Self> {
        let known = KnownFramework::of_package(&dependency.name, dependency.is_conda);
        let is_torch = known.is_some_and(|it| it.name == PYTORCH);
        let clue =
            |certainty, order, cuda| Some(Self { dependency, known, certainty, order, cuda });
        let of_tag = |tag: Version, order| {
            clue(
                if tag.numbers().len() > 1 { Certainty::Stated } else { Certainty::Major },
                order,
                vec![tag],
            )
        };

        let untagged =
            dependency.name.rsplit_once("-cu1").map_or(&*dependency.name, |(start, _)| start);
        if let Some(index) = TOOLKITS.split(' ').position(|it| it == untagged) {
            let fits = |series: &&Version| {
                (0..200).any(|patch| dependency.admits(&[series.major(), series.minor(), patch]))
            };
            let order = if index == 0 { 1 } else { 2 };
            if dependency.has_upper_bound() {
                let series: Vec<Version> =
                    Series::all().iter().map(|it| &it.cuda).filter(fits).cloned().collect();
                return clue(
                    if series.len() > 1 { Certainty::Major } else { Certainty::Stated },
                    order,
                    series,
                );
            }
            if dependency.origin.contains('$') {
                return clue(Certainty::Stated, order, Vec::new());
            }
            if let Some(tag) = list.indexes.iter().find_map(|it| tag_in(it)) {
                return of_tag(tag, order);
            }
        }
        let follows_index = is_torch || known.is_some_and(|it| it.follows) && !dependency.is_conda;
        let of_index = || list.indexes.iter().filter(|_| follows_index).find_map(|it| tag_in(it));
        let of_extras = || dependency.extras.iter().find_map(|it| tag_in(it));
        if let Some(tag) = tag_in(&dependency.origin)
            .or_else(|| tag_in(&dependency.name))
            .or_else(of_extras)
            .or_else(of_index)
        {
            // Beside a framework, another package's tag is weaker than the framework's own version.
            let is_aside = known.is_none() && tag.numbers().len() > 1 && !dependency.is_conda;
            return if is_aside {
                clue(Certainty::Implied, 4, vec![tag])
            } else {
                of_tag(tag, if is_torch { 0 } else { 3 })
            };
        }
        let known = known.filter(|it| !it.builds.is_empty())?;
        if dependency.is_conda && !known.conda.contains(&dependency.name) {
            return None;
        }
        let build = dependency.newest_build(known, python);
        let cuda = build.map(|it| {
            if dependency.is_conda && !it.conda.is_empty() {
                it.conda.clone()
            } else {
                vec![it.cuda.clone()]
            }
        });
        let is_bounded = dependency.has_upper_bound();
        let certainty = match &cuda {
            None if known.follows => return None,
            Some(cuda) if is_bounded && cuda.iter().all(|it| it.numbers().len() == 1) => {
                Certainty::Major
            }
            _ if is_bounded => Certainty::Implied,
            _ => Certainty::Open,
        };
        clue(
            certainty,
            if is_torch {
                0
            } else if known.follows {
                1
            } else {
                2
            },
            cuda.unwrap_or_default(),
        )
    }
}
