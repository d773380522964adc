//! Runs can be watched, answered and stopped while `agent.toml` is broken.

use crate::support::*;

const WARNING: [&str; 2] = ["warning:", "agent.toml"];

#[test]
fn a_run_is_shown_and_answered_and_no_secret_is_stored() {
    let project = Project::new();
    project.model.always("planner", plan(&[write_task("a.txt")]));
    project.cli(&["run", "Write a.txt"]).exits(3);
    let broken = "[model]\napi_key_env = 'HOSTED\n[notify]\nwebhook = 'http://127.0.0.1/hook/canary-7781'\n";
    project.write("agent.toml", broken).write(".env", "PW=canary-4471\n");
    for args in [&["status"][..], &["questions"], &["show"], &["show", "--report"], &["show", "--diff"]] {
        project.cli(args).exits(0).mentions(&WARNING);
    }
    let text = "canary-4471 canary-9902 http://127.0.0.1/hook/canary-7781";
    let answered = project.finish(project.command(&["answer", "1", text, "--json"]).env("HOSTED", "canary-9902"));
    assert_eq!(answered.exits(0).mentions(&WARNING).json()["answer"], "[REDACTED] [REDACTED] [REDACTED]");
    for args in [&["resume"][..], &["undo"], &["status", "--set", "nonsense=1"], &["status", "--config", "absent"]] {
        project.cli(args).exits(2);
    }
}

#[test]
fn the_workspace_is_read_from_the_broken_file_and_never_guessed() {
    let project = Project::new();
    let bare = |args: &[&str]| project.finish(&mut project.bare_command(args));
    project.write("agent.toml", "workspace = '../elsewhere'\n");
    let run = bare(&["add", "Write a.txt", "--json"]).exits(0).json()["run"].take();
    for broken in ["workspace = '../elsewhere'\n[limits]\njobs = 'many'", "[oops\nworkspace = '../elsewhere'"] {
        project.write("agent.toml", broken);
        assert_eq!(bare(&["show", "--json"]).exits(0).json()["run"], run);
    }
    project.write("agent.toml", "workspace = '../elsewhere\n");
    bare(&["status"]).exits(0).mentions(&["queued", "elsewhere"]);
    bare(&["stop"]).exits(2).mentions(&["which workspace"]);
    assert_eq!(bare(&["stop", run.as_str().unwrap(), "--json"]).exits(0).mentions(&WARNING).json()["status"], "paused");
}
