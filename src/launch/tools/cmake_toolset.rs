//! The value for `-T`. Only Visual Studio generators take one, so the generator is worked out first.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

use super::cmake_arguments::Arguments;
use crate::files::is_same;
use crate::host::cmake::{BuildFolder, studio_of, toolset_field};
use crate::host::msvc::{MsvcLimits, Toolset, integration};
use crate::model::Hint;
use crate::toolkit::is_in_a_prefix;

/// What decides the generator and the toolset where the command line does not.
pub(super) struct CmakeContext {
    pub configured: Option<BuildFolder>,
    /// This and `toolset` are from the environment.
    pub generator: Option<String>,
    pub toolset: Option<String>,
    pub installed: Vec<Toolset>,
    /// The major versions of Visual Studio that are newer than this CMake.
    pub unknown_studios: Vec<u32>,
    /// The folders of adopted toolkits.
    pub linked: Vec<PathBuf>,
}

impl CmakeContext {
    /// The user's own toolset, with the fields that it lacks.
    pub fn toolset_for(
        &self,
        given: &Arguments,
        prefix: &Path,
        limits: &MsvcLimits,
    ) -> Result<Option<String>> {
        let cached = |name| self.configured.as_ref()?.entry(name);
        // A build folder keeps its toolset for good.
        if let Some(earlier) = cached("CMAKE_GENERATOR_TOOLSET")
            && given.toolset.as_deref().is_none_or(|own| own == earlier)
        {
            if given.toolset.as_deref().and_then(|own| toolset_field(own, "cuda")).is_none() {
                self.refuse_other_toolkit(prefix)?;
            }
            return Ok(given.toolset.clone());
        }
        let named = given.generator.as_deref().or(cached("CMAKE_GENERATOR"));
        let studio = match named.or(self.generator.as_deref()) {
            Some(generator) => studio_of(generator),
            None => self
                .installed
                .iter()
                .map(|it| it.studio.version.major())
                .filter(|it| !self.unknown_studios.contains(it))
                .max(),
        };
        // CMake reads the toolset from the environment only along with the generator.
        let inherited =
            self.toolset.as_ref().filter(|_| named.is_none() && self.generator.is_some());
        let own = given.toolset.as_ref().or(inherited).map_or("", String::as_str);
        let Some(studio) = studio.filter(|_| toolset_field(own, "cuda").is_none()) else {
            return Ok(given.toolset.clone());
        };

        let mut fields = Vec::new();
        if !names_compiler(own) && !self.installed.is_empty() {
            fields.push(limits.choose(&self.installed, Some(studio))?.cmake_fields());
        }
        fields.extend((!own.is_empty()).then(|| own.to_owned()));
        fields.push(integration::cuda_field(prefix)?);
        Ok(Some(fields.join(",")))
    }

    /// A version, or a folder that cudaup does not know, was the user's own choice. With no `cuda=`
    /// at all, the build would find no CUDA or the machine's newest.
    fn refuse_other_toolkit(&self, prefix: &Path) -> Result<()> {
        let Some(toolset) = self.configured.as_ref().and_then(BuildFolder::studio_toolset) else {
            return Ok(());
        };

        let is_known = |folder: &Path| {
            is_in_a_prefix(folder) || self.linked.iter().any(|it| is_same(it, folder))
        };
        let configured = match toolset_field(toolset, "cuda").map(Path::new) {
            None => "without cudaup".to_owned(),
            Some(earlier) if is_known(earlier) && !is_same(earlier, prefix) => {
                format!("with the toolkit in {}", earlier.display())
            }
            Some(_) => return Ok(()),
        };
        Err(anyhow!(
            "this build folder was configured {configured}, so it cannot use {}",
            prefix.display()
        )
        .hint("add --fresh, or delete its CMakeCache.txt and CMakeFiles"))
    }
}

/// Only the first field may be a bare name such as `v143`.
fn names_compiler(toolset: &str) -> bool {
    toolset_field(toolset, "version").is_some()
        || toolset.split(',').next().is_some_and(|first| !first.is_empty() && !first.contains('='))
}

#[cfg(test)]
mod tests {
    use std::ffi::OsString;

    use super::*;
    use crate::host::msvc::tests::{limits, machine};

    fn studio_2017() -> CmakeContext {
        let installed = machine(&[(15, "14.11.25503"), (15, "14.16.27023")]);
        CmakeContext {
            configured: None,
            generator: None,
            toolset: None,
            installed,
            unknown_studios: Vec::new(),
            linked: Vec::new(),
        }
    }

    /// Arguments are separated by `|`. The toolkit is 9.1, in `P`.
    fn rewritten(line: &str, around: &CmakeContext) -> Result<String> {
        let arguments: Vec<OsString> = line.split('|').map(Into::into).collect();
        let Some(given) = Arguments::parse(&arguments) else { return Ok(line.to_owned()) };
        let toolset = around.toolset_for(&given, Path::new("P"), &limits("9.1.85"))?;
        let words: Vec<_> =
            given.with_toolset(toolset).map(|word| word.into_string().unwrap()).collect();
        Ok(words.join("|"))
    }

    #[test]
    fn visual_studio_gets_the_fields_that_the_user_left_out() {
        for (line, expected) in [
            ("..", "..|-T|v141,version=14.11,cuda=P"),
            (
                "-GVisual Studio 15 2017 Win64|.",
                "-GVisual Studio 15 2017 Win64|.|-T|v141,version=14.11,cuda=P",
            ),
            ("-Thost=x64|.", ".|-T|v141,version=14.11,host=x64,cuda=P"),
            ("-T|ClangCL|.", ".|-T|ClangCL,cuda=P"),
            ("-DCMAKE_GENERATOR_TOOLSET:STRING=version=14.16|.", ".|-T|version=14.16,cuda=P"),
            ("-T|cuda=12.4|.", ".|-T|cuda=12.4"),
            ("-D|X=1|-B|-P", "-D|X=1|-B|-P|-T|v141,version=14.11,cuda=P"),
        ] {
            assert_eq!(rewritten(line, &studio_2017()).unwrap(), expected);
        }
    }

    #[test]
    fn other_generators_and_modes_are_left_alone() {
        for line in [
            "-G|Ninja|.",
            "-DCMAKE_GENERATOR=Ninja|.",
            "--build|.",
            "-DX=1|-P|a",
            "--help-full",
            "--list-presets=all",
            "-G",
        ] {
            assert_eq!(rewritten(line, &studio_2017()).unwrap(), line);
        }
        let ninja = CmakeContext { generator: Some("Ninja".into()), ..studio_2017() };
        assert_eq!(rewritten(".", &ninja).unwrap(), ".");
        let bare = CmakeContext { installed: Vec::new(), ..studio_2017() };
        assert_eq!(rewritten(".", &bare).unwrap(), ".");
    }

    #[test]
    fn a_visual_studio_that_cmake_does_not_know_is_passed_over() {
        let mut around = CmakeContext { unknown_studios: vec![18], ..studio_2017() };
        around.installed.extend(machine(&[(18, "14.51.1")]));
        assert_eq!(rewritten(".", &around).unwrap(), ".|-T|v141,version=14.11,cuda=P");
        around.installed.drain(..2);
        assert_eq!(rewritten(".", &around).unwrap(), ".");
    }

    #[test]
    fn a_toolset_in_the_environment_is_kept() {
        let around = CmakeContext {
            generator: Some("Visual Studio 15 2017".into()),
            toolset: Some("v140".into()),
            ..studio_2017()
        };
        assert_eq!(rewritten(".", &around).unwrap(), ".|-T|v140,cuda=P");
    }

    #[test]
    fn a_build_folder_keeps_its_toolset() {
        let configured = |generator: &str, toolset: &str| {
            let cache = format!(
                "CMAKE_GENERATOR:INTERNAL={generator}\r\nCMAKE_GENERATOR_TOOLSET:INTERNAL={toolset}\r\n"
            );
            let configured = Some(BuildFolder::with_cache(Path::new(""), cache));
            CmakeContext { configured, linked: vec!["P".into(), "L".into()], ..studio_2017() }
        };
        assert_eq!(rewritten(".", &configured("Ninja", "")).unwrap(), ".");
        let around = configured("Visual Studio 15 2017", "v140,cuda=P");
        assert_eq!(rewritten(".", &around).unwrap(), ".");
        assert_eq!(rewritten(".|-T|v140", &around).unwrap(), ".|-T|v140,cuda=P");

        // What an attempt that ended in "No CUDA toolset found" leaves behind.
        let failed = configured("Visual Studio 15 2017", "");
        assert!(rewritten(".", &failed).unwrap_err().to_string().contains("without cudaup"));

        let linked = configured("Visual Studio 15 2017", "v140,cuda=L");
        assert!(rewritten(".", &linked).unwrap_err().to_string().contains("the toolkit in L"));
        assert!(rewritten(".", &configured("Visual Studio 15 2017", "cuda=mine")).is_ok());
    }

    #[test]
    fn a_generator_with_no_fitting_toolset_is_refused() {
        let error = rewritten("-G|Visual Studio 17 2022", &studio_2017()).unwrap_err();
        assert!(error.to_string().contains("Visual Studio 17 2022 has none"), "{error}");
    }
}
