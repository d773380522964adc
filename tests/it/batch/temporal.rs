//! A real Temporal server on loopback. Each worker, and the user, has a state folder of their own.

use base64::Engine;
use rustix::process::{Pid, Signal, kill_process};

use super::*;

const KEY: &str = "a-key-that-only-workers-have-4f9a1c";

fn worker(project: &Project, name: &str) -> Running {
    let mut command = project.command(&["worker", "--set", "daemon.concurrency=1"]);
    let worker = project.spawn(command.env("LOOPWRIGHT_HOME", project.beside(name)).env("LLM_API_KEY", KEY));
    worker.wait_for_log("ready", 1);
    worker
}

/// The process in which the worker does its run.
fn stretch_of(worker: &Running) -> Pid {
    let mut children = std::process::Command::new("ps");
    let listing = children.args(["-o", "pid=", "--ppid", &worker.id().to_string()]).output().unwrap().stdout;
    Pid::from_raw(String::from_utf8_lossy(&listing).trim().parse().unwrap()).unwrap()
}

/// The first request for it gets no reply.
fn stall_at_second_task(project: &Project) {
    project.model.script("code_writer", [fenced("two").into(), Reply::stall(), fenced("three").into()]);
}

fn payloads(history: &Value) -> String {
    match history {
        Value::String(text) => {
            let decoded = base64::prelude::BASE64_STANDARD.decode(text).unwrap_or_default();
            format!("{text}\n{}", String::from_utf8_lossy(&decoded))
        }
        Value::Array(items) => items.iter().map(payloads).collect(),
        Value::Object(fields) => fields.values().map(payloads).collect(),
        _ => String::new(),
    }
}

#[test]
fn workers_share_a_batch_and_no_key_enters_the_history() {
    let project = project();
    let remotes = ["first", "second", "third"].map(|name| remote(&project, name));
    let Some(server) = Temporal::start(&project) else { return };
    project.model.always("planner", plan(&[with(write_task("b.txt"), "context", KEY), write_task("c.txt")]));
    let runs = add(&project, &["--repo", &remotes[0], "--repo", &remotes[1], "--repo", &remotes[2]]);
    row(&project, &runs[2], |row| row["status"] == "queued");

    let workers = ["one", "two"].map(|name| worker(&project, name));
    for (run, remote) in runs.iter().zip(&remotes) {
        row(&project, run, is_pushed);
        server.wait_for_end(&project, run);
        assert_delivered(&project, remote, run);
    }
    for worker in workers {
        worker.signal(Signal::TERM);
        worker.wait().exits(0);
    }
    project.cli(&["status"]).exits(0).mentions(&["3 verified"]);
    project.cli(&["show", &runs[0]]).exits(0).mentions(&["Done and verified", "b.txt, c.txt", "It was pushed"]);
    let shown = project.cli(&["show", &runs[0], "--json", "--report"]).exits(0).json();
    assert_eq!(shown["usage"]["calls"], project.model.requests().len() / 3);
    project.cli(&["show", &runs[0], "--diff"]).exits(2).mentions(&["workers"]);
    project.cli(&["stop", &runs[0]]).exits(2).mentions(&["has ended"]);
    project.cli(&["show", "270101-unknown"]).exits(2).mentions(&["no run"]);

    let history =
        payloads(&server.cli(&project, &["workflow", "show", "-w", &runs[0], "--no-json-shorthand-payloads"]).json());
    assert!(history.contains("Write b.txt") && !history.contains(KEY));
}

#[test]
fn another_worker_goes_on_from_the_last_accepted_task_though_the_server_restarts() {
    let project = project();
    let remote = remote(&project, "it");
    let Some(mut server) = Temporal::start(&project) else { return };
    stall_at_second_task(&project);
    let run = &add(&project, &["--repo", &remote])[0];
    let first = worker(&project, "one");
    project.model.wait_for_calls("code_writer", 2);
    kill_process(stretch_of(&first), Signal::KILL).unwrap();
    drop(first);
    project.commit_file("later.txt", "later\n").git(&["push", "-q", &remote, "main"]);

    server.kill();
    for command in [&["status"][..], &["questions"], &["stop", run], &["add", "More", "--repo", &remote]] {
        project.cli(command).exits(3).mentions(&["Temporal server at 127.0.0.1", "stays"]);
    }
    server.restart(&project);
    let _second = worker(&project, "two");
    row(&project, run, is_pushed);
    server.wait_for_end(&project, run);
    assert_delivered(&project, &remote, run);
    assert_eq!((project.model.calls("planner"), project.model.calls("code_writer")), (1, 3));
}

#[test]
fn a_worker_that_comes_back_late_pushes_nothing() {
    let project = project();
    let remote = remote(&project, "it");
    let Some(server) = Temporal::start(&project) else { return };
    let (late, successor) = (Hold::default(), Hold::default());
    let replies = [fenced("two").into(), late.before(fenced("three, but late")), successor.before(fenced("three"))];
    project.model.script("code_writer", replies);
    let run = &add(&project, &["--repo", &remote])[0];
    let first = worker(&project, "one");
    // Only its heartbeats stop, so its run goes on unaware.
    let _second = late.meanwhile(|| {
        first.signal(Signal::STOP);
        let second = worker(&project, "two");
        project.model.wait_for_calls("code_writer", 3);
        second
    });
    successor.meanwhile(|| {
        let mut show = project.command(&["show", run, "--calls", "--json"]);
        show.env("LOOPWRIGHT_HOME", project.beside("one"));
        wait_for("the late run to be refused", || {
            std::thread::sleep(std::time::Duration::from_millis(200));
            let shown = project.finish(&mut show).exits(0).json();
            (shown["status"] == "paused" && shown["tasks"][1]["status"] == "done").then_some(())
        });
        first.signal(Signal::CONT);
        assert!(refs(&project, &remote).iter().all(|name| !name.starts_with("refs/heads/")));
    });
    row(&project, run, is_pushed);
    server.wait_for_end(&project, run);
    assert_delivered(&project, &remote, run);
}

#[test]
fn a_run_that_asks_holds_no_worker_and_goes_on_elsewhere() {
    let project = project();
    let (asking, other) = (remote(&project, "asking"), remote(&project, "other"));
    let Some(server) = Temporal::start(&project) else { return };
    let ask = tool_call("ask_user", json!({"question": "Which number comes next?"}));
    project.model.script("code_writer", [fenced("two").into(), ask, counting()]);
    let run = &add(&project, &["--repo", &asking])[0];
    let first = worker(&project, "one");
    row(&project, run, |row| row["awaits_answer"] == true && row["status"] == "paused");
    row(&project, &add(&project, &["--repo", &other])[0], is_pushed);
    drop(first);

    let question = project.question();
    assert_mentions(&question["text"].to_string(), &["Which number"]);
    project.cli(&["show", run]).exits(0).mentions(&[&format!("question {} is open", question["id"])]);
    project.answer("The third one");
    let _second = worker(&project, "two");
    row(&project, run, is_pushed);
    server.wait_for_end(&project, run);
    assert_delivered(&project, &asking, run);
    assert_mentions(&project.model.last("code_writer").prompt(), &["Which number", "The third one"]);
    project.cli(&["answer", &question["id"].to_string(), "again"]).exits(2).mentions(&["not open"]);
}

#[test]
fn a_stopped_run_keeps_its_work_for_resume() {
    let project = project();
    let remote = remote(&project, "it");
    let Some(server) = Temporal::start(&project) else { return };
    stall_at_second_task(&project);
    let run = &add(&project, &["--repo", &remote])[0];
    let _worker = worker(&project, "one");
    project.model.wait_for_calls("code_writer", 2);
    row(&project, run, |row| row["status"] == "running" && row["tasks_settled"] == 1);
    project.cli(&["stop", run]).exits(0);
    row(&project, run, |row| row["reason"] == "it was stopped");
    assert_eq!(server.wait_for_end(&project, run), "WORKFLOW_EXECUTION_STATUS_CANCELED");

    project.cli(&["resume", run]).exits(0);
    row(&project, run, is_pushed);
    server.wait_for_end(&project, run);
    assert_delivered(&project, &remote, run);
    assert_eq!(project.model.calls("code_writer"), 3);
}

#[test]
fn a_budget_holds_across_workers() {
    let project = project();
    let remote = remote(&project, "it");
    let Some(_server) = Temporal::start(&project) else { return };
    stall_at_second_task(&project);
    let run = &add(&project, &["--repo", &remote])[0];
    let first = worker(&project, "one");
    project.model.wait_for_calls("code_writer", 2);
    first.signal(Signal::TERM);
    first.wait().exits(0);

    let (calls, usage) = (project.model.requests().len(), &project.cli(&["show", run, "--json"]).json()["usage"]);
    let budget = format!("budget.run_tokens={}", usage["prompt_tokens"]);
    let _second =
        project.spawn(project.command(&["worker", "--set", &budget]).env("LOOPWRIGHT_HOME", project.beside("two")));
    row(&project, run, |row| row["reason"].to_string().contains("budget"));
    assert_eq!(project.model.requests().len(), calls);
}

fn refuse_pushes(remote: &str, to: &str) -> String {
    let hook = format!("{remote}/hooks/update");
    std::fs::create_dir_all(format!("{remote}/hooks")).unwrap();
    std::fs::write(&hook, format!("#!/bin/sh\ncase $1 in {to}) echo frozen for the release; exit 1; esac\n")).unwrap();
    std::fs::set_permissions(&hook, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    hook
}

#[test]
fn a_repository_that_takes_no_push_costs_no_call_and_the_table_tells_why() {
    let project = project();
    let remote = remote(&project, "it");
    let Some(server) = Temporal::start(&project) else { return };
    let hook = refuse_pushes(&remote, "*");
    let run = &add(&project, &["--repo", &remote])[0];
    let _worker = worker(&project, "one");
    row(&project, run, |row| row["reason"].to_string().contains("frozen for the release"));
    assert_eq!(project.model.requests().len(), 0);
    std::fs::remove_file(hook).unwrap();
    server.wait_for_end(&project, run);
    assert_delivered(&project, &remote, run);
}

#[test]
fn new_terms_never_reach_a_verdict_that_the_old_ones_gave() {
    let project = project();
    let remote = remote(&project, "it");
    let Some(server) = Temporal::start(&project) else { return };
    let (hook, hold) = (refuse_pushes(&remote, "refs/heads/*"), Hold::default());
    project.model.script("code_writer", [hold.before(fenced("two")), fenced("three").into()]);
    let run = &add(&project, &["--repo", &remote])[0];
    let _worker = worker(&project, "one");
    hold.meanwhile(|| {
        project.cli(&["resume", run, "--check", "false"]).exits(2).mentions(&["is running"]);
        server.cli(&project, &["workflow", "signal", "-w", run, "--name", "resume", "-i", r#"{"check":"false"}"#]);
    });
    row(&project, run, |row| row["owes_push"] == true && row["reason"].to_string().contains("frozen"));
    project.cli(&["stop", run]).exits(0);
    server.wait_for_end(&project, run);
    std::fs::remove_file(hook).unwrap();
    project.cli(&["resume", run]).exits(0);
    row(&project, run, is_pushed);
    assert_eq!(project.cli(&["show", run, "--json"]).json()["check"], CHECK[1]);
}

#[test]
fn a_worker_with_a_bad_key_leaves_the_run_to_another() {
    let project = project();
    let remote = remote(&project, "it");
    let Some(server) = Temporal::start(&project) else { return };
    project.model.script("code_writer", [Reply::raw(403, &[], "the key is revoked"), counting()]);
    let run = &add(&project, &["--repo", &remote])[0];
    let _worker = worker(&project, "one");
    server.wait_for_end(&project, run);
    assert_delivered(&project, &remote, run);
}

#[test]
fn a_secret_of_the_worker_that_is_part_of_the_address_or_the_check_spoils_neither() {
    let project = project();
    let remote = remote(&project, KEY);
    let Some(server) = Temporal::start(&project) else { return };
    let ask = tool_call("ask_user", json!({"question": "Which number comes next?"}));
    project.model.script("code_writer", [fenced("two").into(), ask, counting()]);
    let check = format!("{} && test '{KEY}' != '[RED''ACTED]'", CHECK[1]);
    let added = project.cli(&["add", "Count on", "--json", "--check", &check, "--repo", &remote]).exits(0).json();
    let run = added["runs"][0]["run"].as_str().unwrap();
    let _worker = worker(&project, "one");
    row(&project, run, |row| row["awaits_answer"] == true && row["status"] == "paused");
    project.answer("The third one");
    row(&project, run, is_pushed);
    server.wait_for_end(&project, run);
    assert_delivered(&project, &remote, run);
}

#[test]
fn an_answer_outlasts_stop_and_resume_and_quit_stops_the_run() {
    let project = project();
    let remote = remote(&project, "it");
    let Some(server) = Temporal::start(&project) else { return };
    let ask = tool_call("ask_user", json!({"question": "Which number comes next?"}));
    project.model.script("code_writer", [fenced("two").into(), ask, counting()]);
    let run = &add(&project, &["--repo", &remote])[0];
    let first = worker(&project, "one");
    let asks = |row: &Value| row["awaits_answer"] == true && row["status"] == "paused";
    row(&project, run, asks);
    project.answer("quit");
    assert_eq!(server.wait_for_end(&project, run), "WORKFLOW_EXECUTION_STATUS_CANCELED");
    project.cli(&["resume", run]).exits(0);
    row(&project, run, asks);
    first.signal(Signal::TERM);
    first.wait().exits(0);

    project.answer("The third one");
    server.cli(&project, &["workflow", "cancel", "-w", run]);
    project.cli(&["resume", run]).exits(3).mentions(&["still being stopped"]);
    server.cli(&project, &["workflow", "terminate", "-w", run]);
    project.cli(&["resume", run]).exits(0);
    let _second = worker(&project, "two");
    row(&project, run, is_pushed);
    assert_mentions(&project.model.last("code_writer").prompt(), &["The third one"]);
}

#[test]
fn a_record_that_add_did_not_make_changes_no_setting_and_no_other_branch() {
    let project = project();
    let remote = remote(&project, "it");
    let Some(server) = Temporal::start(&project) else { return };
    let elsewhere = Project::new();
    let start = |id: &str, more: Value| {
        let mut run = json!({
            "id": id, "objective": "Count on", "status": "queued", "options": {"yes": true, "isolate": true},
            "unstarted": {"check": CHECK[1], "continues": false},
            "batch": {"id": "batch-1", "repository": remote, "is_shared": true},
        });
        run.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        let input = json!({"run": run}).to_string();
        server
            .cli(&project, &["workflow", "start", "-w", id, "-t", "loopwright", "--type", "loopwright", "-i", &input]);
    };
    let worker = worker(&project, "one");
    start("1-a", json!({"overrides": {"set": [format!("llm.base_url={}", elsewhere.model.url())]}}));
    server.wait_for_end(&project, "1-a");
    assert_delivered(&project, &remote, "1-a");
    assert_eq!(elsewhere.model.requests().len(), 0);
    start("1-b", json!({"delivery": {"branch": "main"}}));
    worker.wait_for_log("was not made by", 1);
}
