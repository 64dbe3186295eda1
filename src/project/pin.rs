//! `.cuda-version`: one request, then optional `key = value` lines.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};
use clap::ValueEnum;

use super::Architectures;
use crate::files;
use crate::model::hint::next_step;
use crate::model::text::{excerpt, listed};
use crate::model::{Component, ComponentSpec, Family, Hint, Platform, Profile, Request};
use crate::toolkit::Variant;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pin {
    pub request: Request,
    pub profile: Option<Profile>,
    /// From the `components` line, and from add-on lines such as `cudnn = 8.9`.
    pub components: BTreeSet<ComponentSpec>,
    pub architectures: Architectures,
    /// What is well formed, and may mean something to a later cudaup. It was left out.
    pub unknown: Vec<Unknown>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unknown {
    pub line: usize,
    pub problem: String,
    /// What it would be if it were an add-on with a version.
    as_addon: Option<ComponentSpec>,
}

#[derive(Debug)]
pub struct PinError {
    pub line: usize,
    pub problem: anyhow::Error,
}

impl PinError {
    pub fn in_file(self, path: &Path) -> anyhow::Error {
        anyhow!("{}:{}: {}", path.display(), self.line, self.problem).hint(
            next_step(&self.problem).unwrap_or(
                "a pin is one version such as 12.4, then optional lines such as `profile = build`",
            ),
        )
    }
}

impl Pin {
    pub fn new(request: Request) -> Self {
        let (profile, components, architectures, unknown) = Default::default();
        Self { request, profile, components, architectures, unknown }
    }

    pub fn parse(text: &str) -> Result<Self, PinError> {
        let mut pin = Self::new(Request::System);
        let mut seen = BTreeSet::new();
        for (index, line) in lines(text).enumerate() {
            pin.read_line(index + 1, content(line), &mut seen)
                .map_err(|problem| PinError { line: index + 1, problem })?;
        }
        if !seen.contains(REQUEST) {
            return Err(PinError { line: 1, problem: anyhow!("the file names no CUDA version") });
        }
        Ok(pin)
    }

    pub fn refuse_unknown(&self) -> Result<(), PinError> {
        let Some(Unknown { line, problem, .. }) = self.unknown.first() else { return Ok(()) };
        let problem = anyhow!("{problem}")
            .hint("correct that line or, if it is for a newer cudaup, run `cudaup self update`");
        Err(PinError { line: *line, problem })
    }

    /// The file `old` with another request, and every other byte as it was. UTF-16 becomes UTF-8.
    pub fn rewrite(old: &[u8], request: &Request) -> Vec<u8> {
        let is_utf16 =
            encoding_rs::Encoding::for_bom(old).is_some_and(|(it, _)| it != encoding_rs::UTF_8);
        let old = if is_utf16 { files::decoded(old).into_bytes() } else { old.to_vec() };
        let mut lines: Vec<Vec<u8>> =
            old.split_inclusive(|byte| b"\r\n".contains(byte)).map(Vec::from).collect();
        let contents: Vec<String> =
            lines.iter().map(|line| content(&String::from_utf8_lossy(line)).to_owned()).collect();
        let is_request = |line: &String| {
            unquoted(line).parse::<Request>().is_ok()
                && !Component::spelled(line).is_ok_and(|it| Family::find(it.family()).is_some())
        };
        let is_attempt = |line: &String| {
            let rest = unquoted(line).trim_start_matches(['>', '<', '=', '~', '^', ' ']);
            rest.starts_with(|c: char| c.is_ascii_digit()) && !rest.contains(' ')
        };
        let place =
            contents.iter().position(is_request).or_else(|| contents.iter().position(is_attempt));
        let found = place.and_then(|index| {
            let start = memchr::memmem::find(&lines[index], contents[index].as_bytes())?;
            Some((index, start..start + contents[index].len()))
        });
        match found {
            Some((index, range)) => drop(lines[index].splice(range, request.to_string().bytes())),
            None => lines.insert(0, format!("{request}\n").into()),
        }
        lines.concat()
    }

    /// The UTF-8 file `old` with `key` set to `value`, or cleared if that is empty. Its other lines and comments stay.
    pub fn with_line(old: &[u8], key: &str, value: &str) -> Vec<u8> {
        let mut lines: Vec<Vec<u8>> =
            old.split_inclusive(|byte| b"\r\n".contains(byte)).map(Vec::from).collect();
        let new = if value.is_empty() { String::new() } else { format!("{key} = {value}") };
        for line in &mut lines {
            let text = String::from_utf8_lossy(line).into_owned();
            let earlier = content(&text);
            if earlier
                .split_once('=')
                .is_some_and(|(own, _)| unquoted(own).eq_ignore_ascii_case(key))
            {
                *line = text.replacen(earlier, &new, 1).into();
                return lines.concat();
            }
        }
        if value.is_empty() {
            return old.into();
        }
        let ending = if old.windows(2).any(|it| it == b"\r\n") { "\r\n" } else { "\n" };
        let start = if old.last().is_none_or(|it| b"\r\n".contains(it)) { "" } else { ending };
        [old, format!("{start}{new}{ending}").as_bytes()].concat()
    }

    /// Whether `text` is plainly meant as a pin. Any other file may be private, and is not quoted.
    pub(super) fn is_plausible(text: &str) -> bool {
        const LONGEST_WORD: usize = 20;
        let first = lines(text).map(content).find(|line| !line.is_empty()).unwrap_or_default();
        let key = first.split(['=', ':']).next().unwrap_or(first).trim().to_ascii_lowercase();
        first.len() <= LONGEST_WORD && !first.contains(['=', ':'])
            || first.starts_with(['<', '>', '=', '/'])
            || ["profile", "components", "arch", "cuda", "version"].contains(&&*key)
            || Family::find(&key).is_some()
    }

    /// Its components, less those that mean nothing on `platform`.
    pub fn components_on(&self, platform: &Platform) -> impl Iterator<Item = &ComponentSpec> {
        self.components.iter().filter(|spec| spec.applies_to(platform))
    }

    pub fn oldest_gpu(&self) -> Option<u32> {
        self.architectures.listed.iter().map(|architecture| architecture.number).min()
    }

    /// The key of the variant prefix that its add-on versions call for.
    pub fn variant(&self) -> Variant {
        Variant::of_addons(&self.components)
    }

    /// The key that a later cudaup has used, if the unknown lines with a version are add-ons.
    pub fn later_variant(&self) -> Variant {
        let later = self.unknown.iter().filter_map(|unknown| unknown.as_addon.as_ref());
        Variant::of_addons(self.components.iter().chain(later))
    }

    /// What decides its downloads, on one line and in one spelling.
    pub fn summary(&self) -> String {
        let mut summary = format!("{}, profile {}", self.request, self.profile.unwrap_or_default());
        for spec in &self.components {
            let _ = write!(summary, ", {spec}");
        }
        summary
    }

    fn read_line(&mut self, number: usize, line: &str, seen: &mut BTreeSet<String>) -> Result<()> {
        if line.is_empty() {
            return Ok(());
        }
        ensure!(
            !line.contains('\0'),
            "the file looks like UTF-16 without a byte order mark; save it as UTF-8"
        );
        super::refuse_conflict(line)?;
        ensure!(
            !line.starts_with(['>', '<', '=', '~', '^']),
            "a pin has no ranges; `12` stands for any 12.x"
        );
        let before_value = line.split('=').next().unwrap_or(line);
        ensure!(!before_value.contains(": "), "a key and its value are joined by `=`, not `:`");
        let Some((key, value)) = line.split_once('=') else {
            ensure!(
                !seen.contains(REQUEST) || Family::find(line).is_none(),
                "`{line}` needs a key: write `components = {line}`"
            );
            self.request = unquoted(line).parse()?;
            ensure!(
                seen.insert(REQUEST.into()),
                "`{}` is a second version; keep only one",
                excerpt(line)
            );
            return Ok(());
        };
        let (key, value) = (unquoted(key).to_ascii_lowercase(), unquoted(value));
        ensure!(!value.is_empty(), "`{}` has no value", excerpt(&key));
        ensure!(seen.insert(key.clone()), "`{}` is set twice; keep only one", excerpt(&key));
        let is_word = key.starts_with(|c: char| c.is_ascii_lowercase())
            && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_+".contains(c));
        ensure!(is_word, "`{}` is not a key; {KEYS}", excerpt(&key));

        match key.as_str() {
            "profile" => {
                self.profile = <Profile as ValueEnum>::from_str(value, true).ok();
                if self.profile.is_none() {
                    let profiles = listed(Profile::value_variants());
                    self.leave_out(
                        number,
                        &anyhow!("`{}` is not one of the profiles: {profiles}", excerpt(value)),
                        None,
                    )?;
                }
            }
            "components" => {
                for item in items(value) {
                    match item.parse() {
                        Ok(spec) => self.add(spec)?,
                        Err(error) => self.leave_out(number, &error, item.split_once('@'))?,
                    }
                }
            }
            "arch" => {
                for item in items(value) {
                    self.architectures
                        .add(item)
                        .or_else(|error| self.leave_out(number, &error, None))?;
                }
            }
            _ => match Component::spelled(&key) {
                Ok(component) if component.is_addon() => match value.parse() {
                    Ok(version) => self.add(ComponentSpec { component, version: Some(version) })?,
                    Err(error) => self.leave_out(number, &error, None)?,
                },
                _ => {
                    let problem = anyhow!("`{}` is not a key; {KEYS}", excerpt(&key));
                    self.leave_out(number, &problem, Some((&key, value)))?;
                }
            },
        }
        Ok(())
    }

    fn leave_out(
        &mut self,
        line: usize,
        problem: &anyhow::Error,
        addon: Option<(&str, &str)>,
    ) -> Result<()> {
        ensure!(self.unknown.len() < LIMIT, "there are more than {LIMIT} unknown keys and values");
        let as_addon = addon.and_then(|(name, version)| {
            Some(ComponentSpec {
                component: name.parse().ok()?,
                version: Some(version.parse().ok()?),
            })
        });
        self.unknown.push(Unknown { line, problem: problem.to_string(), as_addon });
        Ok(())
    }

    fn add(&mut self, spec: ComponentSpec) -> Result<()> {
        ensure!(self.components.len() < LIMIT, "there are more than {LIMIT} components");
        match self.components.iter().find(|known| known.component == spec.component).cloned() {
            Some(known) if spec.version.is_none() || known == spec => return Ok(()),
            Some(known) if known.version.is_some() => {
                bail!("{known} and {spec} disagree; keep only one")
            }
            Some(known) => drop(self.components.remove(&known)),
            None => {}
        }
        self.components.insert(spec);
        Ok(())
    }
}

const LIMIT: usize = 200;
const KEYS: &str = "use profile, components, arch or an add-on such as cudnn";

/// Stands for the bare line among the keys seen so far. No key can contain `=`.
const REQUEST: &str = "=";

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.split('\r'))
}

fn content(line: &str) -> &str {
    line.split('#')
        .next()
        .unwrap_or(line)
        .trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}'))
}

/// `echo "12.4" > .cuda-version` keeps the quotes in cmd.
fn unquoted(text: &str) -> &str {
    text.trim_matches(|c: char| {
        c.is_whitespace() || matches!(c, '"' | '\'' | '“' | '”' | '‘' | '’' | '[' | ']')
    })
}

pub(super) fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(|c: char| c == ',' || c == ';' || c.is_whitespace())
        .map(unquoted)
        .filter(|item| !item.is_empty())
}
