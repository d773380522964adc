//! The objective's check decides the run: repairs, undoing and evidence.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::support::*;

#[track_caller]
fn assert_evidence(outcome: Outcome, evidence: &str, verified: bool) {
    let finished = outcome.exits(0).finished();
    assert_eq!(finished["status"], "done");
    assert_eq!(finished["evidence"], evidence);
    assert_eq!(finished["verified"], verified);
}

#[test]
fn evidence_says_how_the_result_was_checked() {
    let cases: [(&[&str], _, _); 3] = [
        (&["--check", "test -f a.txt"], "red_to_green", true),
        (&["--check", "test -d ."], "stayed_green", false),
        (&[], "none", false),
    ];
    for (options, evidence, verified) in cases {
        let project = Project::new();
        project.model.always("code_writer", fenced("a"));
        assert_evidence(project.run_tasks(&[write_task("a.txt")], options), evidence, verified);
    }
}

#[test]
fn a_test_that_the_model_wrote_is_model_written_evidence() {
    each_profile(|project| {
        project.model.always("planner", plan(&[write_task("greet.sh"), write_task("test_greet.sh")]));
        project.model.script("code_writer", [fenced("echo hello"), fenced("sh greet.sh | grep -q hello")]);
        let outcome = project.run("Write a greeting script and its test", &["--check", "sh test_greet.sh"]);
        assert_evidence(outcome, "model_written", true);
    });
}

#[test]
fn a_check_that_ran_no_tests_is_no_evidence() {
    let project = Project::new();
    project.model.always("code_writer", fenced("a"));
    let check = r"printf 'running 0 tests\n\ntest result: ok. 0 passed; 0 failed; 0 ignored\n'";
    assert_evidence(project.run_tasks(&[write_task("a.txt")], &["--check", check]), "none", false);
}

#[test]
fn a_check_that_cannot_start_exits_2_before_any_model_call() {
    for check in ["no-such-program --all", "./not-executable.sh"] {
        let project = Project::new();
        project.write("not-executable.sh", "true\n");
        project.run("Write a file", &["--check", check]).exits(2).mentions(&[check]);
        assert!(project.model.requests().is_empty());
    }
}

#[test]
fn the_check_may_be_red_between_the_steps_of_a_plan() {
    each_profile(|project| {
        project.write("a.txt", "old\n").write("b.txt", "old\n").model.always("code_refactor", edit("old", "new"));
        let outcome = project.run_tasks(&[edit_task("a.txt"), edit_task("b.txt")], &["--check", "cmp a.txt b.txt"]);
        assert!(outcome.events_named("attempt_rejected").is_empty());
        assert_evidence(outcome, "stayed_green", false);
        assert_eq!([project.read("a.txt"), project.read("b.txt")], ["new\n"; 2]);
    });
}

#[test]
fn the_last_task_is_retried_until_the_check_is_green() {
    each_profile(|project| {
        project.model.script("code_writer", [fenced("wrong"), fenced("right")]);
        project.run_tasks(&[write_task("a.txt")], &["--check", "grep -q right a.txt"]).exits(0);
        assert_eq!(project.model.calls("planner"), 0);
    });
}

#[test]
fn a_red_final_check_is_repaired_from_its_output() {
    each_profile(|project| {
        project.model.script("planner", [plan(&[write_task("a.txt")]), plan(&[write_task("b.txt")])]);
        project.model.always("code_writer", fenced("text"));
        let check = "test -f a.txt && echo $((6 * 7))x && test -f b.txt";
        assert_evidence(project.run("Write the files", &["--check", check]), "red_to_green", true);
        assert_mentions(&project.model.prompts("planner")[1], &["42x"]);
    });
}

fn plan_a_new_file_each_time(project: &Project) {
    let plans = AtomicUsize::new(0);
    let fresh = move || plan(&[write_task(&format!("try_{}.txt", plans.fetch_add(1, Ordering::Relaxed)))]);
    project.model.always("planner", Reply::with(move |_| fresh())).always("code_writer", fenced("text"));
}

#[test]
fn repairs_are_bounded() {
    for rounds in [0, 3] {
        each_profile(|project| {
            plan_a_new_file_each_time(project);
            let limit = format!("limits.repairs={rounds}");
            let outcome = project.run("Do it", &["--check", "false", "--set", &limit, "--set", "limits.attempts=1"]);
            assert_eq!(outcome.exits(1).finished()["verified"], false);
            assert_eq!(project.model.calls("planner"), 1 + rounds);
        });
    }
}

#[test]
fn a_run_that_turns_a_green_check_red_is_undone() {
    each_profile(|project| {
        let before = project.write("state.txt", "good\n").tree();
        plan_a_new_file_each_time(project);
        project.model.always("code_refactor", edit("good", "spoilt"));
        let tasks = [edit_task("state.txt"), write_task("extra.txt")];
        project.run_tasks(&tasks, &["--check", "grep -q good state.txt", "--set", "limits.attempts=1"]).exits(1);
        assert_eq!(project.tree(), before);
    });
}

#[test]
fn what_a_check_writes_stays_out_of_the_diff() {
    let project = Project::new();
    project.model.always("code_writer", fenced("a"));
    project.run_tasks(&[write_task("a.txt")], &["--check", "echo ran >> litter.log"]).exits(0);
    let shown = project.cli(&["show", "--diff"]).exits(0).mentions(&["+a"]);
    assert!(!shown.stdout.contains("+ran"));
}

#[test]
fn a_file_that_is_broken_during_the_review_is_not_verified() {
    let project = Project::with_profile(Profile::Large);
    let file = project.path("a.txt");
    let breaking = Reply::with(move |_| {
        std::fs::write(&file, "broken\n").unwrap();
        serde_json::json!({"approved": true, "findings": []})
    });
    project.model.always("code_writer", fenced("good")).always("reviewer", breaking);
    let flags = ["--check", "grep -q good a.txt", "--set", "limits.repairs=0"];
    assert_eq!(project.run_tasks(&[write_task("a.txt")], &flags).exits(1).finished()["verified"], false);
}

#[test]
fn leave_to_edit_another_file_does_not_let_tests_vanish() {
    let project = Project::new();
    project.write("count.txt", "2\n").model.always("code_refactor", edit("2", "1"));
    let check = r"printf 'Ran %s tests in 0.1s\n\nOK\n' $(cat count.txt)";
    let flags = ["--check", check, "--allow-edit", "README.md"];
    project.run_tasks(&[edit_task("count.txt")], &flags).exits(1).mentions(&["must not be skipped"]);
}

#[test]
fn an_abort_does_not_leave_a_green_check_red() {
    let project = Project::new();
    project.write("a.txt", "good\n");
    project.model.always("code_refactor", edit("good", "bad")).always("command_executor", shell("false"));
    let checklist = project.checklist(&[edit_task("a.txt"), command_task()]);
    project.cli(&["run", "--checklist", &checklist, "--check", "grep -q good a.txt"]).exits(3);
    project.answer("abort");
    project.cli(&["resume"]).exits(1).mentions(&["aborted", "undone"]);
    assert_eq!(project.read("a.txt"), "good\n");
}

#[test]
fn an_isolated_run_that_can_deliver_nothing_is_not_done() {
    let project = Project::new();
    project.write(".gitignore", "a.txt\n").init_repository().model.always("code_writer", fenced("a"));
    project.run_tasks(&[write_task("a.txt")], &["--isolate"]).exits(1).mentions(&["a.txt is ignored"]);
}

#[test]
fn a_check_that_fails_at_the_start_for_want_of_the_network_says_so() {
    let project = Project::new();
    project.model.always("code_writer", fenced("text"));
    let checklist = project.checklist(&[write_task("a.txt")]);
    let check = "test -e a.txt || { echo Could not resolve host: $((6 * 7)).invalid; false; }";
    let outcome = project.cli(&["run", "--yes", "--checklist", &checklist, "--check", check]);
    outcome.exits(0).mentions(&["host: 42.invalid", "`setup` in agent.toml"]);
}

#[test]
fn a_check_may_use_colour_and_the_model_is_shown_none() {
    let project = Project::large();
    project.model.always("code_writer", fenced("a"));
    let check = r#"test -z "$NO_COLOR" && printf '\033[3%dmplain\033[0m words\n' 1 && test -f a.txt"#;
    project.run_tasks(&[write_task("a.txt")], &["--check", check]).exits(0);
    assert_mentions(&project.model.last("code_writer").prompt(), &["\nplain words"]);
}
