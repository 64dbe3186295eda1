#![no_main]

use cudaup::host::requirements::{lists_in, tag_in};

libfuzzer_sys::fuzz_target!(|text: &str| {
    assert!(tag_in(text).is_none_or(|cuda| cuda.numbers().len() <= 2));
    for name in [
        "r.txt",
        "pyproject.toml",
        "env.yml",
        "Dockerfile",
        "README.md",
        "setup.py",
        "uv.lock",
        "pixi.lock",
    ] {
        // Includes then lead nowhere, unless they are absolute.
        let lists = lists_in(&std::path::Path::new("/nonexistent").join(name), text, None);
        assert!(lists.iter().flat_map(|list| &list.dependencies).all(|it| !it.name.contains('_')));
    }
});
