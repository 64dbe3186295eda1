//! `settings.toml`, and the variables that override it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use clap::ValueEnum;
use log::warn;

use super::Home;
use super::lock::{Access, Lock};
use crate::env::{Env, variables};
use crate::files;
use crate::model::text::{excerpt, listed};
use crate::model::{Hint, Request, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Setting {
    /// The toolkit used where nothing is pinned; `cudaup default` sets it
    Default,
    /// A URL or folder laid out <mirror>/<source>/<path>; no other host is contacted
    Mirror,
    /// A URL or folder that stands for the conda-forge channel
    CondaForgeMirror,
    /// A URL or folder that stands for `/compute/` on NVIDIA's server
    NvidiaMirror,
    /// A Python package index, or a URL or folder laid out <project>/<file>, that has NVIDIA's wheels
    WheelsMirror,
    /// Whether shims install a missing toolkit (true or false; false unless set)
    AutoInstall,
    /// Whether nvcc records the toolkit's library folder in what it links (true unless set)
    RunPath,
    /// Seconds without a byte before a download is tried again (30 unless set)
    StallTimeout,
}

impl Setting {
    /// The setting that stands for one source's server, if there is one.
    pub fn mirror_of(source: Source) -> Option<Self> {
        Self::named(&format!("{source}-mirror"))
    }

    pub fn is_mirror(self) -> bool {
        self.to_string().ends_with("mirror")
    }

    fn named(key: &str) -> Option<Self> {
        Self::from_str(&key.replace('_', "-"), true).ok()
    }

    /// The value as it is stored, or why `text` cannot be one.
    fn parse(self, text: &str) -> Result<toml::Value> {
        Ok(match self {
            Self::Default => text.parse::<Request>()?.to_string().into(),

            Self::AutoInstall | Self::RunPath => match text.trim().to_ascii_lowercase().as_str() {
                "true" | "1" | "yes" | "on" => true.into(),
                "false" | "0" | "no" | "off" => false.into(),
                _ => bail!("{self} is true or false, not `{}`", excerpt(text)),
            },
            Self::StallTimeout => match text.trim().parse::<u16>() {
                Ok(seconds @ 1..) => i64::from(seconds).into(),
                _ => bail!("{self} is a number of seconds, not `{}`", excerpt(text)),
            },
            _ => text.into(),
        })
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.to_possible_value().expect("no setting is hidden").get_name())
    }
}

/// The settings in force: variables, then the user's file, then the shared home's.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    values: BTreeMap<Setting, toml::Value>,
    /// Why each line was left out that is well formed, and may mean something to a later cudaup.
    unknown: Vec<String>,
}

impl Settings {
    /// For `cudaup`, which refuses what it does not know.
    pub fn load(env: &Env, home: &Home) -> Result<Self> {
        let settings = Self::read(env, home)?;
        match settings.unknown.first() {
            Some(unknown) => {
                Err(anyhow!("{unknown}").hint("correct that line, or run `cudaup self update`"))
            }
            None => Ok(settings),
        }
    }

    /// For launchers, which outlive their release in shared homes and images.
    pub fn load_known(env: &Env, home: &Home) -> Result<Self> {
        let settings = Self::read(env, home)?;
        for unknown in &settings.unknown {
            warn!("{unknown}; going on without it");
        }
        Ok(settings)
    }

    fn read(env: &Env, home: &Home) -> Result<Self> {
        let mut settings = Self::default();
        for path in home.with_shared().map(Home::settings_file) {
            settings
                .add_file(&path)
                .with_context(|| format!("cannot read {}", path.display()))
                .hint("correct that file, or delete it to start afresh")?;
        }
        for &setting in Setting::value_variants() {
            let name = variables::for_setting(&setting.to_string());
            if let Some(text) = env.text(&name) {
                let value = setting.parse(&text).with_context(|| format!("cannot use {name}"));
                settings.values.insert(setting, value.hint("correct or unset that variable")?);
            }
        }
        Ok(settings)
    }

    /// Takes the file's values for the settings that have none yet.
    fn add_file(&mut self, path: &Path) -> Result<()> {
        let table: toml::Table =
            files::parse_toml(&files::read_small_text(path)?.unwrap_or_default())?;
        for (key, value) in table {
            let problem = match Setting::named(&key).map(|it| (it, it.parse(&as_text(&value)))) {
                Some((setting, Ok(value))) => {
                    self.values.entry(setting).or_insert(value);
                    continue;
                }
                // Without it, some other toolkit would be used.
                Some((Setting::Default, Err(error))) => return Err(error),
                Some((_, Err(error))) => error.to_string(),
                None => format!(
                    "`{}` is not one of the settings: {}",
                    excerpt(&key),
                    listed(Setting::value_variants())
                ),
            };
            self.unknown.push(format!("{}: {problem}", path.display()));
        }
        Ok(())
    }

    /// Whether the file has nothing but what [`Self::store`] writes: no comment, no other line.
    pub fn is_as_written(path: &Path) -> bool {
        let Ok(Some(text)) = files::read_small_text(path) else { return false };
        let is_written = |line: &str| {
            files::parse_toml::<toml::Table>(line).is_ok_and(|table| {
                table.to_string().trim_end() == line
                    && table.keys().all(|it| Setting::named(it).is_some())
            })
        };
        !path.is_symlink() && text.lines().all(is_written)
    }

    /// Stores or removes one setting in the user's file.
    pub fn store(home: &Home, setting: Setting, text: Option<&str>) -> Result<()> {
        let value = text.map(|text| setting.parse(text)).transpose()?;
        home.create()?;
        let _lock = Lock::acquire(home, "settings", Access::Exclusive, "the settings")?;
        let path = home.settings_file();
        let text = files::read_small_text(&path)?.unwrap_or_default();
        files::parse_toml::<toml::Table>(&text)
            .with_context(|| format!("cannot read {}", path.display()))?;
        home.write(&path, edited(&text, setting, value)?.as_bytes())
    }

    pub fn text(&self, setting: Setting) -> Option<String> {
        self.values.get(&setting).map(as_text)
    }

    pub fn default_toolkit(&self) -> Option<Request> {
        self.text(Setting::Default)?.parse().ok()
    }

    pub fn auto_install(&self) -> bool {
        self.flag(Setting::AutoInstall).unwrap_or(false)
    }

    pub fn run_path(&self) -> bool {
        self.flag(Setting::RunPath).unwrap_or(true)
    }

    pub fn stall_timeout(&self) -> std::time::Duration {
        let seconds = self.values.get(&Setting::StallTimeout).and_then(toml::Value::as_integer);
        std::time::Duration::from_secs(seconds.map_or(30, i64::unsigned_abs))
    }

    fn flag(&self, setting: Setting) -> Option<bool> {
        self.values.get(&setting)?.as_bool()
    }
}

fn as_text(value: &toml::Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// `text` with one setting changed or removed, and all else as it was.
fn edited(text: &str, setting: Setting, value: Option<toml::Value>) -> Result<String> {
    let mut document: toml_edit::DocumentMut = text.parse()?;
    let spelled =
        document.iter().map(|(key, _)| key).find(|key| Setting::named(key) == Some(setting));
    let key = spelled.map_or_else(|| setting.to_string(), str::to_owned);
    let old = document.get(&key).and_then(toml_edit::Item::as_value).map(|old| old.decor().clone());
    if let Some(value) = value {
        let mut value: toml_edit::Value = value.to_string().parse()?;
        *value.decor_mut() = old.unwrap_or_default();
        document[&key] = value.into();
    } else if let Some((key, _)) = document.remove_entry(&key) {
        // The comments around the line stay, at the end of the file.
        let around = [key.leaf_decor().prefix(), old.as_ref().and_then(|old| old.suffix())];
        let comments =
            around.iter().filter_map(|raw| raw.as_ref()?.as_str()).filter(|it| it.contains('#'));
        let comments: String = comments.flat_map(|it| [it.trim(), "\n"]).collect();
        let trailing = document.trailing().as_str().unwrap_or_default();
        document.set_trailing(comments + trailing);
    }
    Ok(document.to_string())
}
