//! What unit tests share.

use proptest::test_runner::{Config, RngSeed};

/// Seeded, so that a failure can be repeated.
pub fn seeded_cases() -> Config {
    Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
