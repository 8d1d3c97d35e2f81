#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| ecsmith_fuzz::wire::reply(data));
