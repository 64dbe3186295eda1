#![no_main]

use cudaup::model::Request;
use cudaup::project::Pin;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(pin) = Pin::parse(text) {
        assert_eq!(pin.request.to_string().parse::<Request>().unwrap(), pin.request);
        let rewritten = Pin::rewrite(text.as_bytes(), &Request::Latest);
        // A toolkit may be linked under a component's name, and that line is kept.
        if let Ok(rewritten) = Pin::parse(str::from_utf8(&rewritten).unwrap()) {
            assert_eq!(rewritten, Pin { request: Request::Latest, ..pin });
        }
    }
});
