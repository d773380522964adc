//! Tests that the model writes before the code count only if they are seen to fail.

use crate::support::*;

const WRITER: &str = "code_writer";
const CHECK: [&str; 2] = ["--check", "python3 -B -m unittest"];
const FAILS: &str = "from double import double; self.assertEqual(double(2), 4)";
const PASSES: &str = "self.assertEqual(2 + 2, 4)";
const RIGHT: &str = "def double(n):\n    return n * 2";
const WRONG: &str = "def double(n):\n    return n * 3";

fn test_file(body: &str) -> String {
    format!("import unittest\n\n\nclass Test(unittest.TestCase):\n    def test_it(self):\n        {body}\n")
}

fn project(test: &str, code: &str) -> Project {
    let project = Project::large();
    project.model.always("planner", plan(&[write_task("test_double.py"), write_task("double.py")]));
    project.model.script(WRITER, [fenced(test), fenced(code)]);
    project
}

/// Once with no check, and once with a green one.
fn with_and_without_a_check(test: &str, code: &str, judge: impl Fn(&Project, Outcome, bool)) {
    for has_check in [false, true] {
        let project = project(test, code);
        if has_check {
            project.write("test_old.py", test_file(PASSES));
        }
        let flags = [&ONE_ATTEMPT[..], &["--set", "limits.repairs=0"], if has_check { &CHECK } else { &[] }].concat();
        judge(&project, project.run("Add a function that doubles", &flags), has_check);
    }
}

#[test]
fn tests_that_fail_and_then_pass_are_evidence() {
    with_and_without_a_check(&test_file(FAILS), RIGHT, |_, outcome, _| {
        assert!(
            outcome
                .events_named("check_finished")
                .iter()
                .any(|check| check["stage"] == "new_tests" && check["passed"] == false)
        );
        assert_eq!(outcome.exits(0).finished()["evidence"], "model_written");
    });
}

#[test]
fn a_run_whose_tests_stay_red_fails() {
    with_and_without_a_check(&test_file(FAILS), WRONG, |_, outcome, _| {
        assert_eq!(outcome.exits(1).finished()["verified"], false);
    });
}

#[test]
fn tests_that_were_seen_to_fail_are_protected() {
    let project = project("", "");
    let cheat =
        file("test_double.py", &edit(&format!("        {FAILS}"), "        pass")) + &file("double.py", &fenced(WRONG));
    project.model.script(WRITER, [fenced(&test_file(FAILS)), cheat, fenced(RIGHT)]);
    assert_mentions(&project.run("Add a function that doubles", &[]).exits(0).rejection(), &["protected"]);
    assert_eq!(project.read("test_double.py"), test_file(FAILS));
}

#[test]
fn tests_that_pass_at_once_prove_nothing() {
    with_and_without_a_check(&test_file(PASSES), WRONG, |_, outcome, has_check| {
        let evidence = if has_check { "stayed_green" } else { "none" };
        assert_eq!(outcome.exits(0).mentions(&["pass already"]).finished()["evidence"], evidence);
    });
}

#[test]
fn they_prove_nothing_to_a_check_that_had_no_tests_either() {
    let outcome = project(&test_file(PASSES), WRONG).run("Add a function that doubles", &CHECK);
    assert_eq!(outcome.exits(0).finished()["evidence"], "none");
}

#[test]
fn tests_that_cannot_be_run_prove_nothing() {
    let outcome = project("import unittest\n\nCASES = [(2, 4)]", WRONG).run("Add a function that doubles", &[]);
    assert_eq!(outcome.exits(0).mentions(&["cannot be run"]).finished()["evidence"], "none");
}

#[test]
fn tests_are_formatted_before_they_are_protected() {
    let project = project(&format!("# ugly\n{}", test_file(FAILS)), RIGHT);
    project.write("agent.toml", "[gate]\nformat = 'sed -i s/ugly/neat/ {files}'\n");
    project.write("test_old.py", test_file(PASSES));
    let check = ["--check", "! grep ugly *.py && python3 -B -m unittest"];
    assert_eq!(project.run("Add a function that doubles", &check).exits(0).finished()["evidence"], "model_written");
    assert!(project.read("test_double.py").starts_with("# neat"));
}

#[test]
fn an_unused_name_rejects_new_tests_but_what_missing_code_may_cause_does_not() {
    let project = project("", "");
    project.write("agent.toml", "[gate]\nlint = '! grep -HnE \"unused|E501|import double\" {files}'\n");
    let untidy = format!("import os  # unused\nlong = 1  # E501\n{}", test_file(FAILS));
    project.model.script(WRITER, [fenced(&untidy), fenced(&test_file(FAILS)), fenced(RIGHT)]);
    let rejection = project.run("Add a function that doubles", &[]).exits(0).rejection();
    assert!(
        rejection.contains("import os") && rejection.contains("E501") && !rejection.contains("assertEqual"),
        "{rejection}"
    );
    assert_eq!(project.read("test_double.py"), test_file(FAILS));
}

#[test]
fn a_finding_in_protected_tests_that_shows_only_with_their_code_is_a_warning() {
    let project = project("", "");
    project.write("agent.toml", "[gate]\nlint = 'cat double.py >/dev/null && ! grep -Hn smell *.py'\n");
    let smelly = |code: &str| fenced(&format!("# smell\n{code}"));
    project.model.script(WRITER, [smelly(&test_file(FAILS)), smelly(RIGHT), fenced(RIGHT)]);
    let outcome = project.run("Add a function that doubles", &[]).exits(0);
    let rejection = outcome.mentions(&["findings in the new tests", "test_double.py:1"]).rejection();
    assert!(rejection.contains("double.py:1") && !rejection.contains("test_double.py"), "{rejection}");
}

#[test]
fn the_first_tests_may_come_with_a_manifest_that_later_tasks_can_still_change() {
    let project = Project::large();
    let tests = with(write_task("test_double.py"), "check", CHECK[1]);
    project.model.always("planner", plan(&[tests, write_task("double.py")]));
    let file = |path: &str, text: &str| format!("FILE: {path}\n{}\n", fenced(text));
    let first =
        [file("test_double.py", &test_file(FAILS)), file("requirements.txt", "# none"), file(".gitignore", "*.db")];
    let second = [file("double.py", RIGHT), format!("FILE: requirements.txt\n{}", edit("# none", "# still none"))];
    project.model.script(WRITER, [first.concat(), second.concat()]);
    let outcome = project.run("Add a function that doubles", &ONE_ATTEMPT).exits(0);
    assert_eq!(outcome.finished()["evidence"], "model_written");
}

#[test]
fn tests_that_come_first_may_add_to_a_file_but_alter_it_only_in_the_open() {
    let new_test = format!("\n    def test_double(self):\n        {FAILS}\n");
    let (added, weakened) = (test_file(PASSES) + &new_test, test_file("pass") + &new_test);
    for (first, answer) in [(&added, None), (&weakened, Some("yes")), (&weakened, Some("no"))] {
        let project = Project::large();
        project.write("test_double.py", test_file(PASSES));
        let tests = write_task("test_double.py");
        project.model.always("planner", plan(&[tests, write_task("double.py")]));
        project.model.script(WRITER, [fenced(first), fenced(RIGHT), fenced(&added)]);
        let mut outcome = project.run("Add a function that doubles", &CHECK);
        if let Some(answer) = answer {
            outcome.exits(3);
            assert_mentions(project.question()["text"].as_str().unwrap(), &["-        self.assertEqual(2 + 2, 4)"]);
            project.answer(answer);
            outcome = project.cli(&["resume", "--json"]);
        }
        assert_eq!(outcome.exits(0).finished()["evidence"], "model_written");
        assert_eq!(&project.read("test_double.py"), if answer == Some("yes") { &weakened } else { &added });
        let is_named = project.cli(&["show"]).exits(0).stdout.contains("with your permission");
        assert_eq!(is_named, answer == Some("yes"));
    }
}
