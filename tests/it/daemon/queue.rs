//! Added runs wait their turn, can be stopped, and go on by themselves when they can.

use super::*;

#[test]
fn without_a_daemon_a_run_waits_and_can_be_stopped_or_resumed_by_hand() {
    let project = project("");
    let (stopped, by_hand) = (add(&project, &[]), add(&project, &[]));
    project.cli(&["add", "Write it again"]).exits(0).mentions(&["no daemon"]);
    project.cli(&["add", " "]).exits(2);
    project.cli(&["stop", &stopped]).exits(0);
    assert_eq!(project.cli(&["status", "--json"]).json()["daemon"], false);
    assert_eq!(statuses(&project), ["paused", "queued", "queued"]);
    project.cli(&["resume", &by_hand]).exits(0);
    project.cli(&["stop", &by_hand]).exits(2).mentions(&["ended"]);

    project.model.always("planner", plan(&[write_task("other.txt")]));
    let _daemon = start(&project, &[]);
    wait_for_runs(&project, &["paused", "done", "done"]);
    assert_eq!(project.model.calls("planner"), 2);
    assert_eq!(project.cli(&["status", "--json"]).json()["daemon"], true);
}

#[test]
fn runs_keep_to_the_limit_and_to_one_in_each_workspace_and_a_stopped_one_makes_room() {
    let project = project("[daemon]\nconcurrency = 2");
    project.model.always("planner", Reply::stall());
    let first = add(&project, &[]);
    add(&project, &[]);
    for name in ["second", "third"] {
        std::fs::create_dir(project.beside(name)).unwrap();
        let mut command = project.bare_command(&["add", "Write the file", "--workspace"]);
        project.finish(command.arg(project.beside(name))).exits(0);
    }
    let daemon = start(&project, &[]);
    wait_for_runs(&project, &["running", "queued", "running", "queued"]);

    project.cli(&["stop", &first]).exits(0);
    wait_for_runs(&project, &["paused", "running", "running", "queued"]);
    assert_eq!(stop(daemon).stderr.matches(" started ").count(), 3);
    assert_eq!(statuses(&project), ["paused", "paused", "paused", "queued"]);
}

#[test]
fn a_run_goes_on_without_redoing_work_after_the_daemon_is_ended_or_killed() {
    for signal in [Signal::TERM, Signal::KILL] {
        let project = project("");
        project.model.always("planner", plan(&[write_task("a.txt"), write_task("b.txt")]));
        project.model.script("code_writer", [fenced("a").into(), Reply::stall(), fenced("b").into()]);
        let daemon = start(&project, &[]);
        add(&project, &[]);
        project.model.wait_for_calls("code_writer", 2);
        daemon.signal(signal);
        assert_eq!(daemon.wait().code, (signal == Signal::TERM).then_some(0));

        let _daemon = start(&project, &[]);
        wait_for_runs(&project, &["done"]);
        assert_eq!([project.read("a.txt"), project.read("b.txt")], ["a\n", "b\n"]);
        assert_eq!([project.model.calls("planner"), project.model.calls("code_writer")], [1, 3]);
    }
}

#[test]
fn an_answer_resumes_a_run_whether_or_not_the_daemon_is_up() {
    for is_up in [true, false] {
        let project = project("[commands]\nask = ['deploy']");
        project.install("deploy", "echo once >> ran.txt");
        project.model.always("planner", plan(&[command_task()])).always("command_executor", shell("deploy"));
        add(&project, &[]);
        let mut daemon = start(&project, &[]);
        wait_for_runs(&project, &["paused"]);
        if is_up {
            project.answer("yes");
        } else {
            stop(daemon);
            project.answer("yes");
            daemon = start(&project, &[]);
        }
        daemon.wait_for_log(" ended ", 1);
        assert_eq!(project.read("ran.txt"), "once\n");
    }
}

#[test]
fn a_rate_limited_run_waits_for_the_time_that_it_was_told() {
    let project = project("");
    let limited = Reply::raw(429, &[("Retry-After", "86400")], "");
    project
        .model
        .script("planner", [limited, plan(&[write_task("a.txt")]).into(), plan(&[write_task("b.txt")]).into()]);
    add(&project, &[]);
    let daemon = start(&project, &[]);
    wait_for_runs(&project, &["paused"]);
    stop(daemon);
    add(&project, &[]);
    let _daemon = start(&project, &[]);
    wait_for_runs(&project, &["paused", "done"]);

    // All but a second of the day passes.
    let database = rusqlite::Connection::open(project.beside("state/state.db")).unwrap();
    let soon = chrono::Utc::now() + chrono::TimeDelta::seconds(1);
    let update = "UPDATE runs SET summary = json_set(summary, '$.resume_after', ?1) WHERE status = 'paused'";
    database.execute(update, [soon.to_rfc3339()]).unwrap();
    project.model.wait_for_calls("planner", 3);
    assert!(chrono::Utc::now() >= soon);
    wait_for_runs(&project, &["done", "done"]);
}
