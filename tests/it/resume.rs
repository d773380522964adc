//! A run that stops early goes on from where it was.

use rustix::process::Signal;

use crate::support::*;

fn script_two_tasks(project: &Project, second_reply: Reply) {
    project.model.always("planner", plan(&[write_task("a.txt"), write_task("b.txt")]));
    project.model.script("code_writer", [fenced("a").into(), second_reply, fenced("b").into()]);
}

#[test]
fn a_run_stopped_by_a_signal_resumes_without_redoing_work() {
    for (signal, code) in [(Signal::INT, Some(130)), (Signal::TERM, Some(130)), (Signal::KILL, None)] {
        let project = Project::new();
        script_two_tasks(&project, Reply::stall());
        let running =
            project.spawn(&mut project.command(&["run", "Write two files", "--yes", "--check", "test -f b.txt"]));
        wait_for("the second task", || (project.model.calls("code_writer") == 2).then_some(()));
        running.signal(signal);
        assert_eq!(running.wait().code, code);
        assert_eq!(project.task_statuses(), ["done", "pending"]);

        let finished = project.cli(&["resume", "--json"]).exits(0).finished();
        assert_eq!(finished["evidence"], "red_to_green");
        assert_eq!([project.read("a.txt"), project.read("b.txt")], ["a\n", "b\n"]);
        assert_eq!([project.model.calls("planner"), project.model.calls("code_writer")], [1, 3]);
    }
}

#[test]
fn an_interrupted_command_is_restored() {
    for signal in [Signal::INT, Signal::TERM] {
        each_confinement(|project| {
            let stubborn = "trap '' INT TERM; touch half.txt; sleep 300";
            project.model.script("command_executor", [shell(stubborn), shell("touch whole.txt")]);
            let running = project.start_tasks(&[command_task()], &[]);
            project.wait_for_file("half.txt");
            running.signal(signal);
            assert_eq!(running.wait().exits(130).finished()["status"], "paused");
            assert!(project.files().is_empty());

            project.cli(&["resume"]).exits(0);
            assert_eq!(project.files(), ["whole.txt"]);
        });
    }
}

#[test]
fn a_change_whose_check_is_interrupted_is_restored() {
    for signal in [Signal::INT, Signal::TERM] {
        each_confinement(|project| {
            project.model.script("code_writer", [fenced("slow"), fenced("quick")]);
            let check = "if grep -q slow a.txt; then touch begun; sleep 300; fi; grep -q quick a.txt";
            let running = project.start_tasks(&[write_task("a.txt")], &["--check", check]);
            project.wait_for_file("begun");
            running.signal(signal);
            assert_eq!(running.wait().exits(130).finished()["status"], "paused");
            assert!(!project.path("a.txt").exists());

            assert_eq!(project.cli(&["resume", "--json"]).exits(0).finished()["evidence"], "red_to_green");
        });
    }
}

#[test]
fn a_busy_workspace_refuses_a_second_run_and_is_free_after_a_kill() {
    let project = Project::new();
    project.model.script("code_writer", [Reply::stall(), fenced("b").into()]);
    let first = project.start_tasks(&[write_task("a.txt")], &[]);
    wait_for("the first run", || (project.model.calls("code_writer") == 1).then_some(()));
    project.run_tasks(&[write_task("b.txt")], &[]).exits(2).mentions(&["another run"]);
    project.cli(&["resume"]).exits(2).mentions(&["another run"]);
    assert!(project.files().is_empty());

    first.signal(Signal::KILL);
    first.wait();
    project.run_tasks(&[write_task("b.txt")], &[]).exits(0);
}

#[test]
fn an_endpoint_that_stays_down_pauses_the_run() {
    let project = Project::new();
    script_two_tasks(&project, Reply::raw(503, &[], "down"));
    let paused = project.run("Write two files", &["--set", "model.retries=0"]).exits(3).finished();
    assert_eq!(paused["status"], "paused");

    let finished = project.cli(&["resume", paused["run"].as_str().unwrap(), "--json"]).exits(0).finished();
    assert_eq!(finished["run"], paused["run"]);
    assert_eq!(project.files(), ["a.txt", "b.txt"]);
}

#[test]
fn without_a_terminal_plan_approval_parks_until_it_is_answered() {
    let project = Project::new();
    project.model.always("planner", plan(&[write_task("a.txt")])).always("code_writer", fenced("a"));
    let paused = project.cli(&["run", "Write a file", "--json"]).exits(3).finished();
    project.cli(&["resume"]).exits(3);
    assert!(project.files().is_empty());

    let questions = project.cli(&["questions", "--json"]).exits(0).json();
    assert_eq!(questions[0]["run"], paused["run"]);
    assert!(questions[0]["text"].is_string());

    project.answer("yes");
    project.cli(&["resume"]).exits(0);
    assert_eq!(project.read("a.txt"), "a\n");
    assert_eq!(project.model.calls("planner"), 1);
    assert_eq!(project.cli(&["questions", "--json"]).exits(0).json(), json!([]));
}
