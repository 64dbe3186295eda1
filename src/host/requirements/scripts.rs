//! Dockerfiles, and the commands in install scripts and instructions.

use std::collections::BTreeMap;

use parse_dockerfile::Instruction;

use super::pip::Reader;
use super::{Dependency, List, conda, tag_in};
use crate::model::Version;

pub(super) fn dockerfile(text: &str, reader: &Reader) -> List {
    const MOST_ARGUMENTS: usize = 100;
    let mut list = List::default();
    let mut arguments = BTreeMap::<String, String>::new();
    let expanded = |text: &str, arguments: &BTreeMap<String, String>| {
        // Longer names first, so that $CUDA does not eat $CUDA_VERSION.
        arguments.iter().rev().fold(text.to_owned(), |text, (name, value)| {
            if text.len() > 1 << 16 {
                text
            } else {
                text.replace(&format!("${{{name}}}"), value).replace(&format!("${name}"), value)
            }
        })
    };
    for instruction in
        parse_dockerfile::parse_iter(text).into_iter().flatten().map_while(Result::ok)
    {
        match instruction {
            Instruction::Arg(argument) if arguments.len() < MOST_ARGUMENTS => {
                if let Some((name, value)) = argument.arguments.value.split_once('=') {
                    let value: String =
                        expanded(value.trim().trim_matches(['"', '\'']), &arguments)
                            .chars()
                            .take(200)
                            .collect();
                    arguments.insert(name.trim().into(), value);
                }
            }
            Instruction::From(from) => {
                list.dependencies.extend(image(&expanded(&from.image.value, &arguments)));
            }
            Instruction::Run(run) => {
                if let parse_dockerfile::Command::Shell(code) = run.arguments {
                    for installed in commands(&expanded(code.value, &arguments), reader) {
                        list.indexes.extend(installed.indexes);
                        list.dependencies.extend(installed.dependencies);
                    }
                }
            }
            _ => {}
        }
    }
    list
}

/// `nvidia/cuda:12.2.2-devel` and `pytorch/pytorch:2.1.0-cuda11.8-cudnn8-devel`.
fn image(name: &str) -> Option<Dependency> {
    let (repository, tag) = name.rsplit_once(':')?;
    let version = tag.split('-').next()?;
    match repository.rsplit('/').next()? {
        "cuda" | "cudagl" => Some(conda::dependency(
            "cuda",
            &version.split('.').take(2).collect::<Vec<_>>().join("."),
            tag,
        )),
        "tensorflow" if repository.starts_with("tensorflow/") && tag.contains("gpu") => {
            Some(Dependency::new("tensorflow", version))
        }
        "pytorch" if tag_in(tag).is_some() => Some(conda::dependency("pytorch", version, tag)),
        _ => Some(conda::dependency("cuda", &tag_in(tag)?.to_string(), "")),
    }
}

/// Frameworks that instructions only speak of: `PyTorch 0.4.0`, or `install PyTorch`.
pub(super) fn mentions(text: &str) -> Vec<List> {
    let words: Vec<&str> =
        text.split_whitespace().map(|it| it.trim_matches(|c: char| !c.is_alphanumeric())).collect();
    let mention = |three: &[&str]| {
        let name =
            ["PyTorch", "TensorFlow"].into_iter().find(|it| it.eq_ignore_ascii_case(three[1]))?;
        let version = Some(three[2]).filter(|it| it.contains('.') && it.parse::<Version>().is_ok());
        let version = version.or(three[0].eq_ignore_ascii_case("install").then_some(""))?;
        let dependencies =
            vec![Dependency::new(name.to_lowercase().trim_start_matches("py"), version)];
        Some(List { dependencies, ..List::default() })
    };
    words.windows(3).filter_map(mention).collect()
}

/// A list for each command of pip or conda that installs something.
pub(super) fn commands(text: &str, reader: &Reader) -> Vec<List> {
    let text = text.replace("\\\r\n", " ").replace("\\\n", " ");
    let commands = text
        .split(['\n', ';', '`'])
        .flat_map(|line| line.split("&&"))
        .filter(|it| it.contains(" install ") || it.contains(" create "));
    commands.filter_map(|command| command_list(command, reader)).collect()
}

fn command_list(command: &str, reader: &Reader) -> Option<List> {
    let words = shlex::split(command.trim())?;
    let start = words.iter().position(|word| word == "install" || word == "create")?;
    let is_conda = ["conda", "mamba"]
        .iter()
        .any(|name| words[..start].iter().any(|word| word.ends_with(name)));
    if !is_conda && !words[..start].iter().any(|word| word.contains("pip")) {
        return None;
    }
    let (mut list, mut words) = (List::default(), words[start + 1..].iter());
    while let Some(word) = words.next() {
        match &**word {
            "-c" | "--channel" | "-i" | "--index-url" | "--extra-index-url" | "-f"
            | "--find-links" => list.indexes.extend(words.next().cloned()),
            "-n" | "--name" | "-r" | "-e" => drop(words.next()),
            _ if is_conda => list.dependencies.extend(conda::spec(word)),
            _ => drop(reader.read_line(word, &mut list)),
        }
    }
    Some(list)
}
