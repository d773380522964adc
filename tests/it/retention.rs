//! Old runs lose their snapshots and logs, and stay listed.

use crate::support::*;

fn retention(project: &Project, days: u32, runs: u32) {
    project.write("agent.toml", format!("[retention]\ndays = {days}\nruns = {runs}\n"));
}

/// Each run rewrites a file of its own, and returns its id.
fn run_on(project: &Project, name: &str) -> String {
    project.write(name, format!("old {name}\n")).model.always("code_writer", fenced(&format!("new {name}")));
    project.run_tasks(&[write_task(name)], &[]).exits(0).finished()["run"].as_str().unwrap().to_owned()
}

#[test]
fn a_run_past_both_limits_is_pruned_and_says_so() {
    let project = Project::new();
    retention(&project, 0, 2);
    let [first, _, third, _] = ["a.txt", "b.txt", "c.txt", "d.txt"].map(|name| run_on(&project, name));
    let runs = project.cli(&["status", "--json"]).exits(0).json();
    assert!(runs["runs"].as_array().unwrap().iter().any(|run| run["run"] == first));
    project.cli(&["undo", &first]).exits(2).mentions(&["pruned"]);
    project.cli(&["show", &first, "--diff"]).mentions(&["pruned"]);
    assert_eq!(project.read("a.txt"), "new a.txt\n");

    project.cli(&["undo", &third]).exits(0);
    assert_eq!(project.read("c.txt"), "old c.txt\n");
}

#[test]
fn a_run_within_either_limit_is_kept() {
    for (days, runs) in [(0, 10), (1, 1)] {
        let project = Project::new();
        retention(&project, days, runs);
        let [first, ..] = ["a.txt", "b.txt", "c.txt"].map(|name| run_on(&project, name));
        project.cli(&["undo", &first]).exits(0);
        assert_eq!(project.read("a.txt"), "old a.txt\n");
    }
}

#[test]
fn a_paused_run_is_never_pruned() {
    let project = Project::new();
    retention(&project, 0, 1);
    project.write("a.txt", "old\n").model.script("code_writer", [fenced("new").into(), Reply::raw(503, &[], "down")]);
    let paused = project.run_tasks(&[write_task("a.txt"), write_task("b.txt")], &["--set", "model.retries=0"]);
    let paused = paused.exits(3).finished()["run"].as_str().unwrap().to_owned();
    for name in ["c.txt", "d.txt"] {
        run_on(&project, name);
    }
    project.cli(&["resume", &paused]).exits(0);
    project.cli(&["undo", &paused]).exits(0);
    assert_eq!(project.read("a.txt"), "old\n");
}

#[test]
fn a_file_whose_snapshot_was_pruned_can_still_be_restored() {
    let project = Project::new();
    retention(&project, 0, 1);
    project.write("still.txt", "untouched for long\n").model.always("command_executor", shell("echo x >> log.txt"));
    for _ in 0..3 {
        project.run_tasks(&[command_task()], &[]).exits(0);
    }
    let before = project.tree();
    project.model.always("command_executor", shell("rm still.txt log.txt; false"));
    project.run_tasks(&[command_task()], &ONE_ATTEMPT).exits(1);
    assert_eq!(project.tree(), before);
}
