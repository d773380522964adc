//! One objective for many repositories, on the daemon's queue and on Temporal.

mod embedded;
#[cfg(feature = "temporal")]
mod temporal;

use crate::support::*;

const CHECK: [&str; 2] = ["--check", "grep -q two b.txt && grep -q three c.txt"];

/// Its model writes `b.txt`, and then `c.txt`.
fn project() -> Project {
    let project = Project::large();
    project.write("a.txt", "one\n").init_repository();
    project.model.always("planner", plan(&[write_task("b.txt"), write_task("c.txt")]));
    project.model.always("code_writer", counting());
    project
}

fn counting() -> Reply {
    by_task([("b.txt", fenced("two").into()), ("c.txt", fenced("three").into())])
}

/// A bare copy of the project's repository as it is now.
fn remote(project: &Project, name: &str) -> String {
    let path = project.beside(&format!("{name}.git")).to_string_lossy().into_owned();
    project.git(&["clone", "-q", "--bare", "--template=", ".", &path]);
    path
}

/// All but `main`.
fn refs(project: &Project, remote: &str) -> Vec<String> {
    let listing = project.git(&["-C", remote, "for-each-ref", "--format=%(refname)"]);
    listing.lines().filter(|name| *name != "refs/heads/main").map(str::to_owned).collect()
}

#[track_caller]
fn assert_delivered(project: &Project, remote: &str, run: &str) {
    let branch = format!("refs/heads/loopwright/{run}");
    assert_eq!(refs(project, remote), [branch.as_str()]);
    let git = |args: &[&str]| project.git(&[&["-C", remote], args].concat());
    assert_eq!(git(&["log", "--format=", "--name-only", &format!("main..{branch}")]), "c.txt\nb.txt");
    assert_eq!(git(&["show", &format!("{branch}:b.txt"), &format!("{branch}:c.txt")]), "two\nthree");
}

/// The runs' ids.
#[track_caller]
fn add(project: &Project, more: &[&str]) -> Vec<String> {
    let added = project.cli(&[&["add", "Count on", "--json"], &CHECK[..], more].concat()).exits(0).json();
    added["runs"].as_array().unwrap().iter().map(|it| it["run"].as_str().unwrap().to_owned()).collect()
}

/// Waits until the run's row in `status` is as wanted.
#[track_caller]
fn row(project: &Project, run: &str, is_wanted: impl Fn(&Value) -> bool) -> Value {
    wait_for(&format!("run {run}"), || {
        std::thread::sleep(std::time::Duration::from_millis(200));
        let status = project.cli(&["status", "--json"]).exits(0).json();
        let mut rows = status["batches"].as_array()?.iter().flat_map(|batch| batch["runs"].as_array().unwrap());
        rows.find(|row| row["run"] == run && is_wanted(row)).cloned()
    })
}

fn is_pushed(row: &Value) -> bool {
    row["verified"] == true && row["owes_push"] == false
}
