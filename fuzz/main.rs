//! libFuzzer's entry point. `fuzz/run` builds and starts it.

#![no_main]

use std::sync::LazyLock;

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| {
    let name = std::env::var("FUZZ_TARGET").unwrap_or_default();
    loopwright::fuzz_target(&name).expect("the target must be reply, edit, stream or command")
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| TARGET(bytes));
