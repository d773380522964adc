//! The `setup` command keeps what is installed in step with the manifests.

use crate::support::*;

const INSTALL: &str = "setup = 'mkdir -p .venv && cp requirements.txt .venv/installed && echo x >> .venv/runs'\n";
const IN_STEP: &str = "cmp requirements.txt .venv/installed";

fn project() -> Project {
    let project = Project::new();
    project.write("agent.toml", INSTALL).write("requirements.txt", "old\n");
    project
}

#[test]
fn setup_runs_once_before_the_baseline() {
    let project = project();
    project.model.always("code_writer", fenced("a"));
    let outcome = project.run_tasks(&[write_task("a.txt"), write_task("b.txt")], &["--check", IN_STEP]);
    assert_eq!(outcome.exits(0).finished()["evidence"], "stayed_green");
    assert_eq!(project.read(".venv/runs"), "x\n");
}

#[test]
fn setup_runs_again_before_a_changed_manifest_is_checked() {
    for task in [write_task("requirements.txt"), command_task()] {
        let project = project();
        project.model.always("code_writer", fenced("new"));
        project.model.always("command_executor", shell("echo new > requirements.txt"));
        project.run_tasks(&[with(task, "check", IN_STEP)], &ONE_ATTEMPT).exits(0);
        assert_eq!(project.read(".venv/installed"), "new\n");
    }
}

#[test]
fn setup_runs_again_after_a_manifest_is_restored() {
    let project = project();
    project.model.always("code_writer", fenced("new"));
    let task = with(write_task("requirements.txt"), "check", "tr a-z A-Z < .venv/installed; false");
    assert!(project.run_tasks(&[task], &ONE_ATTEMPT).exits(1).rejection().contains("NEW"));
    assert_eq!(project.read(".venv/installed"), "old\n");
}

#[test]
fn a_manifest_that_setup_cannot_install_is_rejected() {
    let project = project();
    project.write("agent.toml", "setup = '! grep broken requirements.txt'\n");
    project.model.script("code_writer", [fenced("broken"), fenced("new")]);
    assert_mentions(&project.run_tasks(&[write_task("requirements.txt")], &[]).exits(0).rejection(), &["broken"]);
    assert_eq!(project.read("requirements.txt"), "new\n");
}

#[test]
fn setup_has_the_network_and_the_check_does_not() {
    each_confinement(|project| {
        let server = Server::start();
        project.write("agent.toml", format!("setup = {:?}\n", server.connect_command()));
        project.model.always("code_writer", fenced("a"));
        project.run_tasks(&[write_task("a.txt")], &["--check", &format!("! {}", server.connect_command())]).exits(0);
    });
}

#[test]
fn a_failing_first_setup_exits_2_before_any_model_call() {
    let project = Project::new();
    project.write("agent.toml", "setup = 'echo $((6 * 7))x; false'\n");
    project.run("Write a file", &[]).exits(2).mentions(&["setup", "42x"]);
    assert!(project.model.requests().is_empty());
}
