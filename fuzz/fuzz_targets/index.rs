#![no_main]

use cudaup::catalog::{Available, Catalog, InstallSpec, Manifest, Target, nvidia_index};
use cudaup::model::{Profile, Version};

libfuzzer_sys::fuzz_target!(|json: &[u8]| {
    let _ = nvidia_index::import_addon(json, "cudnn");
    let release = Version::new(&[13, 5, 0]);
    let Ok(manifest) = nvidia_index::import_release(json, &release) else { return };
    assert_eq!(toml::from_str::<Manifest>(&manifest.to_toml().unwrap()).unwrap(), manifest);
    for (platform, artifacts) in manifest.artifacts {
        let wanted = InstallSpec { profile: Some(Profile::Complete), ..InstallSpec::default() };
        let available = Available::new(release.clone(), platform, artifacts);
        Catalog::built_in().plan(&available, &wanted, Target::default(), None).unwrap();
    }
});
