//! A coding agent in the place of a model: scripted stand-ins, and the real programs against a scripted endpoint.

mod plain;
mod protocol;
mod real;

use crate::support::*;

const CHECK: [&str; 2] = ["--check", "sh test_greeting.sh"];
const TEST: &str = "grep -q hello greeting.txt\n";

/// Its check passes once `greeting.txt` says hello.
fn project() -> Project {
    let project = Project::large();
    project.write("test_greeting.sh", TEST).write("old.txt", "old\n");
    project
}

fn greet() -> Value {
    json!({"description": "Write the greeting"})
}

/// Whether a process with this argument is left.
fn is_running(argument: &str) -> bool {
    let lines =
        std::fs::read_dir("/proc").unwrap().flatten().flat_map(|entry| std::fs::read(entry.path().join("cmdline")));
    lines.into_iter().any(|line| String::from_utf8_lossy(&line).contains(argument))
}

/// A time to sleep for that no other test uses.
fn unique_seconds() -> String {
    format!("600.{}", fastrand::u32(100_000..))
}
