//! Loopwright turns an objective into a checklist, works through it with a language model and
//! checks every change.
//!
//! The supported interface is the command line. This library exists for the binary alone and
//! promises no stable Rust API. `docs/architecture.md` maps the code.

mod agents;
mod backups;
mod checklist;
mod child;
mod cli;
mod config;
mod context;
mod conversation;
mod daemon;
mod ecosystems;
mod edit;
mod engine;
mod error;
mod events;
mod forge;
#[cfg(any(test, feature = "fuzz"))]
mod fuzzing;
mod gate;
mod internet;
mod mcp;
mod memory;
mod model;
mod net;
mod notice;
mod packages;
mod path;
mod profile;
mod prose;
mod question;
mod rules;
mod run;
mod runners;
mod sandbox;
mod scratch;
mod secrets;
mod store;
mod syntax;
mod temporal;
#[cfg(test)]
mod testing;
mod text;
mod threads;
mod tools;
mod tutor;
mod web;
mod workspace;

pub use cli::main;
#[cfg(feature = "fuzz")]
pub use fuzzing::fuzz_target;
pub use sandbox::run_as_sandbox_process;
