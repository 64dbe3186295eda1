//! Seeded property tests of the parsers and the path guard, and pins as people save them.

use std::path::{Component, Path};

use cudaup::model::{InnerPath, Request, Version};
use cudaup::project::Pin;
use proptest::prelude::*;

pub fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(2027),
        failure_persistence: None,
        ..ProptestConfig::with_cases(500)
    }
}

fn numbers() -> impl Strategy<Value = Vec<u32>> {
    prop::collection::vec(0..15u32, 1..5)
}

const PATH: &str = r"([ab.]{1,2}|\.\.|\.\. |c:|[/\\]){1,12}";

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn versions_print_parse_and_order_by_their_numbers(a in numbers(), b in numbers()) {
        let (first, second) = (Version::new(&a), Version::new(&b));
        let parsed: Version = first.to_string().parse().unwrap();
        prop_assert_eq!(parsed.numbers(), &a[..]);
        prop_assert_eq!(first.cmp(&second), a.cmp(&b));
        prop_assert_eq!(first.covers(&second), format!("{second}.").starts_with(&format!("{first}.")));
    }

    #[test]
    fn decoration_never_changes_a_pin(
        version in numbers(),
        before in "((# ?[a-z=0-9 ]{0,8})?(\n|\r\n|\r)){0,3}[ \t]{0,2}",
        spelling in "(v|V|cuda-|CUDA )?",
        quote in "[\"']?",
        after in "[ \t]{0,2}(#[ -~]{0,8})?((\n|\r\n)(#[ -~]{0,8})?){0,3}",
    ) {
        let version = Version::new(&version);
        let text = format!("{before}{quote}{spelling}{version}{quote}{after}");
        prop_assert_eq!(Pin::parse(&text).unwrap(), Pin::new(Request::Release(version)));
        prop_assert_eq!(Pin::parse(str::from_utf8(&Pin::rewrite(text.as_bytes(), &Request::Latest)).unwrap()).unwrap(), Pin::new(Request::Latest));
    }

    #[test]
    fn a_pin_never_yields_a_path(text in r"(12\.4|cudnn|gcc|components|[a-z]|[ =@,./\\:\n]){0,14}") {
        if let Ok(pin) = Pin::parse(&text) {
            let names = format!("{}{}", pin.request, pin.variant());
            prop_assert!(!names.contains(['/', '\\', ':']) && !names.starts_with('.'));
        }
    }

    #[test]
    fn a_guarded_path_stays_inside(text in PATH, target in PATH) {
        let Ok(path) = text.parse::<InnerPath>() else { return Ok(()) };
        for path in std::iter::once(path.clone()).chain(path.follow(&target)) {
            prop_assert!(path.below(Path::new("root")).components().all(|part| matches!(part, Component::Normal(_))));
            prop_assert!(!path.contains('\\') && path.below(Path::new("root")).starts_with("root"));
        }
    }

    #[test]
    fn a_links_text_leads_to_its_target(link in "[ab](/[ab]){0,4}", target in "[ab](/[ab]){0,4}") {
        let (link, target): (InnerPath, InnerPath) = (link.parse().unwrap(), target.parse().unwrap());
        prop_assert_eq!(link.follow(&link.link_to(&target)), Some(target));
    }
}

#[test]
fn pins_as_people_save_them() {
    let sandbox = crate::with_installed(&["11.8.0", "12.4.1"]);
    let utf16 = |to_bytes: fn(u16) -> [u8; 2]| {
        "\u{feff}12.4\r\n".encode_utf16().flat_map(to_bytes).collect::<Vec<u8>>()
    };
    let texts = [
        "\u{feff}12.4\r\n",
        "\"12.4\" \r\n",
        "\n# CUDA\n  CU124\nProfile = \"Build\"\nARCH = 8.0; sm_90a\n",
    ];
    for bytes in texts.map(Vec::from).into_iter().chain([
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        b"12.4 # caf\xe9".to_vec(),
    ]) {
        sandbox.write(".cuda-version", bytes);
        sandbox.ok("nvcc --version").prints("12.4.1");
    }
    for (text, message) in [
        ("", ".cuda-version:1: the file names no CUDA version"),
        ("12.4\ncudnn\n", "write `components = cudnn`"),
        ("12.4\n11.8\n", ".cuda-version:2: `11.8` is a second version"),
        ("\n12,4", ".cuda-version:2: `12,4` does not name"),
        ("/usr/local/cuda", ".cuda-version:1: "),
        ("12.4\nthe mirror = https://example.com", ".cuda-version:2: `the mirror` is not a key"),
        ("<<<<<<< HEAD\n12.4\n=======\n12.8\n", ".cuda-version:1: it has a merge conflict"),
        ("12.4\ncudnn = 8\ncomponents = cudnn@9", ".cuda-version:3: cudnn@8 and cudnn@9 disagree"),
        ("1\x002\x00.\x004\x00", "UTF-16"),
        (&"#".repeat(2 << 20), "limit of 1 MiB"),
    ] {
        sandbox.write(".cuda-version", text);
        sandbox.run("nvcc --version").fails(message);
    }
    sandbox.write("notepad/.cuda-version.txt", "12.4");
    sandbox.run_in("notepad", "nvcc --version").fails("rename it to .cuda-version");
}
