//! The gate's formatter, linter and type checker, and tests that failed from the start.

use crate::support::*;

fn project(gate: &str) -> Project {
    let project = Project::new();
    project.write("agent.toml", format!("[gate]\n{gate}\n"));
    project
}

#[test]
fn the_formatters_result_is_part_of_the_change() {
    let project = project("format = 'sed -i s/ugly/neat/ {files}'");
    let before = project.write("other.txt", "ugly\n").tree();
    let name = "it's $a b.txt";
    project.model.always("code_writer", fenced("ugly"));
    project.run_tasks(&[write_task(name)], &[]).exits(0);
    assert_eq!([project.read(name), project.read("other.txt")], ["neat\n", "ugly\n"]);
    project.cli(&["show", "--diff"]).exits(0).mentions(&["+neat"]);
    project.cli(&["undo"]).exits(0);
    assert_eq!(project.tree(), before);
}

#[test]
fn a_formatted_attempt_that_is_rejected_is_restored() {
    let project = project("format = 'sed -i s/ugly/neat/ *.txt'");
    let before = project.write("a.txt", "old\n").write("other.txt", "ugly\n").tree();
    project.model.always("code_writer", fenced("ugly"));
    project.run_tasks(&[with(write_task("a.txt"), "check", "false")], &ONE_ATTEMPT).exits(1);
    assert_eq!(project.tree(), before);
}

#[test]
fn a_new_finding_rejects_an_attempt_and_an_old_one_that_moved_does_not() {
    for layer in ["lint", "types"] {
        for files in ["{files}", "*.txt"] {
            let project = project(&format!("{layer} = '! grep -Hn smell {files}'"));
            project.write("a.txt", "top\nold smell\n").write("b.txt", "other smell\n");
            project.model.script("code_refactor", [edit("top", "top\nnew smell"), edit("top", "top\nfine")]);
            let rejection = project.run_tasks(&[edit_task("a.txt")], &[]).exits(0).rejection();
            assert!(rejection.contains("new smell") && !rejection.contains("old smell"), "{rejection}");
            assert_eq!(project.read("a.txt"), "top\nfine\nold smell\n");
        }
    }
}

#[test]
fn a_second_finding_like_an_old_one_is_new() {
    let project = project("lint = '! grep -Hn smell {files}'");
    project.write("a.txt", "top\nsmell\n").model.always("code_refactor", edit("top", "smell\ntop"));
    project.run_tasks(&[edit_task("a.txt")], &ONE_ATTEMPT).exits(1);
}

#[test]
fn a_finding_in_a_new_file_or_from_a_command_rejects_the_attempt() {
    for task in [write_task("a.txt"), command_task()] {
        let project = project("lint = '! grep -Hn smell {files}'");
        project.model.always("code_writer", fenced("smell")).always("command_executor", shell("echo smell > a.txt"));
        assert_mentions(&project.run_tasks(&[task], &ONE_ATTEMPT).exits(1).rejection(), &["a.txt:1"]);
        assert_eq!(project.files(), ["agent.toml"]);
    }
}

const TESTS: &str = "import unittest\n\nimport app\n\n\nclass App(unittest.TestCase):
    def test_a(self):\n        self.assertEqual(app.A, 1)\n
    def test_b(self):\n        self.assertEqual(app.B, 1)\n";

/// Rewrites `app.py`, of whose two tests `test_b` fails at the start.
fn rewrite(code: &str, options: &[&str]) -> Outcome {
    let project = Project::with_profile(Profile::Large);
    project.write("test_app.py", TESTS).write("app.py", "A = 1\nB = 0\n");
    project.model.always("code_refactor", edit("A = 1\nB = 0", code));
    let fixed = ["--check", "python3 -m unittest", "--set", "limits.repairs=0"];
    project.run_tasks(&[edit_task("app.py")], &[&fixed[..], &ONE_ATTEMPT, options].concat())
}

#[test]
fn a_test_that_failed_at_the_baseline_may_go_on_failing_if_the_user_accepts_it() {
    let harmless = "A = 1\nB = 0\nC = 2";
    rewrite(harmless, &[]).exits(1);
    for options in [&["--accept-failing"][..], &["--set", "gate.accept_failing=true"]] {
        assert_ne!(rewrite(harmless, options).exits(0).finished()["evidence"], "red_to_green");
    }
}

#[test]
fn accepting_failures_does_not_cover_another_test_or_a_check_that_breaks() {
    for code in ["A = 0\nB = 0", "A = 0\nB = 1", "import missing_module\nA = 1\nB = 0"] {
        rewrite(code, &["--accept-failing"]).exits(1);
    }
}
