#![no_main]

use cudaup::catalog::{Available, InstallSpec, Manifest, nvidia_index};
use cudaup::model::{Profile, Version};

libfuzzer_sys::fuzz_target!(|json: &[u8]| {
    let _ = nvidia_index::import_addon(json, "cudnn");
    let release = Version::new(&[13, 5, 0]);
    let Ok(manifest) = nvidia_index::import_release(json, &release) else { return };
    assert_eq!(toml::from_str::<Manifest>(&manifest.to_toml().unwrap()).unwrap(), manifest);
    for (platform, artifacts) in manifest.artifacts {
        let wanted = InstallSpec { profile: Some(Profile::Complete), ..InstallSpec::default() };
        Available::new(release.clone(), platform, artifacts).plan(None, &wanted).unwrap();
    }
});
