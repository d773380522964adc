//! Black-box tests: the real binary against a scripted model.

#[allow(dead_code, unused_imports)]
mod support;

mod bad_input;
mod checks;
mod commands;
mod context;
mod edits;
#[cfg(feature = "embedded")]
mod embedded;
mod endpoints;
mod feedback;
mod file_bytes;
mod gate;
mod model_choice;
mod paths;
mod planning;
mod protection;
mod replies;
mod reports;
mod resume;
mod routing;
#[cfg(target_os = "linux")]
mod sandbox;
mod settings;
mod small_profile;
mod users_work;
mod workspace_choice;
