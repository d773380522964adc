//! The harness. A failed test prints both streams of every command it ran, and every prompt sent.

mod confinement;
mod endpoint;
mod forms;
mod git;
mod hold;
mod http;
mod outcome;
mod project;
mod python;
mod reply;
mod server;
#[cfg(feature = "temporal")]
mod temporal;
mod terminal;
mod web;
mod wire;

use std::time::{Duration, Instant};

pub use confinement::{Backend, each_confinement};
pub use endpoint::Request;
pub use forms::*;
pub use hold::Hold;
pub use http::{Received, serve_http};
pub use outcome::{Outcome, Running};
pub use project::{Profile, Project, each_profile};
pub use python::python_with;
pub use reply::Reply;
pub use serde_json::{Value, json};
pub use server::Server;
#[cfg(feature = "temporal")]
pub use temporal::Temporal;
pub use terminal::Terminal;
pub use web::{Response, Web, exchange};
pub use wire::Api;

pub const ONE_ATTEMPT: [&str; 2] = ["--set", "limits.attempts=1"];

/// Only turns a hang into a failure; speed is never asserted.
const PATIENCE: Duration = Duration::from_secs(60);

#[track_caller]
pub fn wait_for<T>(what: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = poll() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// For a test that lacks a program. Only CI takes that as a failure.
pub fn skip_for_want_of(what: &str) {
    assert!(std::env::var_os("CI").is_none(), "{what} is not installed");
    // The harness would capture `eprintln!`.
    std::io::Write::write_all(&mut std::io::stderr(), format!("skipped a test: install {what}\n").as_bytes()).unwrap();
}

/// Ignores case, so that a test pins a word and not its place in a sentence.
#[track_caller]
pub fn assert_mentions(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.to_lowercase().contains(&word.to_lowercase()), "expected {word:?} in:\n{text}");
    }
}
