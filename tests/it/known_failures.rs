//! Results from the runners' reports, and tests that fail at the start.

use serde_json::{Value, json};

use crate::support::*;

const TESTS: &str = "import unittest\n\nimport app\n\n\nclass Cases(unittest.TestCase):
    def test_a(self):\n        self.assertEqual(app.A, 1)\n
    def test_b(self):\n        self.assertEqual(app.B, 1)\n
    def test_online(self):\n        self.fail('no route to host')\n";

/// Its detected check fails in `test_online`, and in `test_b` unless `b` is 1.
fn suite(project: &Project, b: u8) {
    project.write("test_app.py", TESTS).write("app.py", format!("A = 1\nB = {b}\n"));
}

fn plan_fixing(project: &Project, fixes: Value) {
    project.model.always("planner", json!({"tasks": [edit_task("app.py")], "fixes": fixes}));
}

fn stages(outcome: &Outcome) -> Vec<Value> {
    outcome.events_named("check_finished").iter().map(|check| check["stage"].clone()).collect()
}

#[test]
fn the_plan_says_which_failures_count() {
    let project = Project::large();
    suite(&project, 0);
    plan_fixing(&project, json!(["test_b"]));
    project.model.script("code_refactor", [edit("B = 0", "B = 2"), edit("B = 0", "B = 1")]);
    let outcome = project.run("Mend it", &[]).exits(0).mentions(&["set aside 1 test", "test_online"]);
    assert_eq!(outcome.finished()["evidence"], "red_to_green");
    assert_mentions(&project.model.prompts("planner")[0], &["no route to host", "0 != 1"]);
    assert_mentions(&outcome.rejection(), &["FAILED test_b", "2 != 1"]);
    assert!(!project.model.prompts("code_refactor").concat().contains("FAILED test_online"));
}

#[test]
fn unrelated_failures_let_work_through_but_do_not_verify_it() {
    each_profile(|project| {
        suite(project, 1);
        project.model.script("code_refactor", [edit("A = 1", "A = 0"), edit("A = 1", "A = 1\nC = 2")]);
        let outcome = project.run_tasks(&[edit_task("app.py")], &[]).exits(0);
        assert_mentions(&outcome.rejection(), &["test_a"]);
        assert_eq!(outcome.finished()["verified"], false);
        project.cli(&["show"]).exits(0).mentions(&["test_online"]);
    });
}

#[test]
fn a_silent_plan_keeps_trying_for_the_failures_near_its_files() {
    each_profile(|project| {
        suite(project, 0);
        project.model.script("code_refactor", [edit("B = 0", "B = 2"), edit("B = 0", "B = 1")]);
        assert_eq!(project.run_tasks(&[edit_task("app.py")], &[]).exits(0).finished()["evidence"], "red_to_green");
    });
}

#[test]
fn where_those_stay_only_the_large_profile_settles_for_no_new_failure() {
    for (profile, code) in [(Profile::Large, 0), (Profile::Small, 1)] {
        let project = Project::with_profile(profile);
        suite(&project, 0);
        project.model.always("code_refactor", edit("A = 1", "A = 1\nC = 2"));
        let outcome = project.run_tasks(&[edit_task("app.py")], &ONE_ATTEMPT).exits(code);
        assert_eq!(outcome.finished()["verified"], false);
    }
}

#[test]
fn a_test_that_was_set_aside_is_not_the_specification() {
    let project = Project::large();
    suite(&project, 1);
    project.model.always("planner", json!({"tasks": [edit_task("test_app.py")], "fixes": []}));
    project.model.always("code_refactor", edit("no route to host", "offline"));
    project.run("Reword the message", &[]).exits(3);
    assert_eq!(project.question()["kind"], "tests");
}

#[test]
fn with_a_named_check_the_plans_question_offers_to_set_failures_aside() {
    for (answer, code) in [("aside", 0), ("yes", 1)] {
        let project = Project::large();
        suite(&project, 1);
        project.model.script("planner", [json!({"tasks": [edit_task("app.py")], "fixes": []}), json!({"tasks": []})]);
        project.model.always("code_refactor", edit("A = 1", "A = 1\nC = 2"));
        project.cli(&["run", "Add C", "--check", "python3 -m unittest", "--set", "limits.attempts=1"]).exits(3);
        assert_mentions(project.question()["text"].as_str().unwrap(), &["test_online", "\"aside\""]);
        project.answer(answer);
        project.cli(&["resume", "--yes"]).exits(code);
        // The planner declines to repair, and no repair is made up.
        assert_eq!(project.model.calls("planner"), 1 + code as usize);
        assert_eq!(project.task_statuses().len(), 1);
    }
}

#[test]
fn an_accepted_failure_does_not_hide_the_later_steps_of_the_check() {
    let plain = "export WORD=BAD && python3 -m unittest && ! grep $WORD app.py";
    let cases = [("A = 1\nC = 2", 0), ("A = 1\nBAD = 2", 1)];
    for (check, (code, exit)) in
        [plain, &format!("({plain}) && true")].into_iter().flat_map(|it| cases.map(|case| (it, case)))
    {
        let project = Project::large();
        suite(&project, 1);
        project.model.always("code_refactor", edit("A = 1", code));
        let flags = ["--check", check, "--accept-failing", "--set", "limits.repairs=0", "--set", "limits.attempts=1"];
        project.run_tasks(&[edit_task("app.py")], &flags).exits(exit);
    }
}

#[test]
fn a_failure_that_is_set_aside_does_not_hide_the_later_steps_of_a_package_script() {
    const TESTS: &str = "const [test, assert] = [require('node:test'), require('assert')];
test('is two', () => assert.equal(require('./n').n, 2));\ntest('is online', () => assert.fail('no route'));\n";
    let forms = [
        ("", json!({"test": "node --test && lint n.js"})),
        ("", json!({"test": "node --test", "posttest": "npx --no lint n.js"})),
        ("web/", json!({"test": "npm run -s unit && npm run lint -- n.js", "unit": "node --test", "lint": "lint"})),
    ];
    for (folder, scripts) in forms {
        for (code, exit) in [("exports.n = 2;", 0), ("exports.n = 2; // BAD", 1)] {
            let (project, at) = (Project::large(), |name: &str| format!("{folder}{name}"));
            project.install(&format!("../project/{}", at("node_modules/.bin/lint")), r#"! grep BAD "$1""#);
            project.write(&at("package.json"), json!({"scripts": scripts}).to_string());
            project.write(&at("n.js"), "exports.n = 1;\n").write(&at("n.test.js"), TESTS);
            let plan = json!({"tasks": [edit_task(&at("n.js"))], "fixes": [at("n.test.js > is two")]});
            project.model.always("planner", plan).always("code_refactor", edit("exports.n = 1;", code));
            let flags = ["--set", "limits.repairs=0", "--set", "limits.attempts=1"];
            let finished = project.run("Make it two", &flags).exits(exit).finished();
            assert_eq!(finished["verified"], exit == 0, "{scripts}");
            assert_eq!(finished["reason"].to_string().contains("// BAD"), exit == 1, "{scripts}");
        }
    }
}

#[test]
fn a_flaky_test_is_named_and_does_not_fail_the_work() {
    let project = Project::large();
    let flaky = "import os, pathlib, unittest\n\n\nclass Cases(unittest.TestCase):\n    def test_moody(self):
        runs = pathlib.Path(os.path.expanduser('~/runs'))\n        runs.open('a').write('x')
        self.assertNotEqual(runs.read_text(), 'xx')\n";
    project.write("test_moody.py", flaky).model.always("code_writer", fenced("a"));
    let outcome = project.run_tasks(&[write_task("a.txt")], &ONE_ATTEMPT).exits(0);
    assert_mentions(&json!(outcome.events_named("warning")).to_string(), &["flaky", "test_moody"]);
}

#[test]
fn a_test_that_was_set_aside_and_now_passes_is_evidence_only_if_the_change_mended_it() {
    for (condition, evidence) in
        [("len(list(pathlib.Path().glob('*.txt')))", "red_to_green"), ("runs.read_text() != 'x'", "none")]
    {
        let project = Project::large();
        let tests = format!(
            "import pathlib, unittest\n\n\nclass Cases(unittest.TestCase):\n    def test_fine(self):\n        pass\n
    def test_far(self):\n        runs = pathlib.Path.home() / 'runs'\n        runs.open('at').write('x')
        self.assertTrue({condition})\n"
        );
        project.write("test_far.py", tests).model.always("code_writer", fenced("text"));
        let outcome = project.run_tasks(&[write_task("a.txt")], &[]).exits(0);
        assert_eq!((outcome.finished()["evidence"].clone(), project.read("a.txt")), (json!(evidence), "text\n".into()));
    }
}

fn with_pytest() -> (Project, String) {
    let (project, bin) = (Project::large(), python_with(&["pytest>=9"]));
    project.write("agent.toml", format!("[sandbox]\nread = [{:?}]\n", bin.parent().unwrap()));
    (project, format!("{}/python -m pytest -q", bin.display()))
}

#[test]
fn pytest_is_read_whatever_the_projects_flags_and_however_often_it_runs() {
    let (project, pytest) = with_pytest();
    let parts =
        "def test_parts(subtests):\n    for n in 1, 2:\n        with subtests.test(n=n):\n            assert n == 1\n";
    project.write("pytest.ini", "[pytest]\naddopts = -rxXs -x\n").write("test_b.py", "def test_b():\n    pass\n");
    project.write("test_a.py", format!("{parts}\n\ndef test_after():\n    pass\n"));
    project
        .write("check.sh", format!("{pytest} test_b.py\n{pytest} test_a.py\n"))
        .model
        .always("code_writer", fenced("a"));
    let outcome = project.run_tasks(&[write_task("a.txt")], &["--check", "sh check.sh", "--accept-failing"]).exits(0);
    let baseline = &outcome.events_named("check_finished")[0];
    assert_eq!((&baseline["tests"], &baseline["accepted_failures"]), (&json!({"passed": 2, "failed": 1}), &json!(1)));
}

#[test]
fn a_slow_suite_runs_whole_only_at_the_start_and_the_end() {
    let (project, pytest) = with_pytest();
    project.write("app.py", "A = 1\n").write("test_far.py", "def test_far():\n    pass\n");
    project.write("test_app.py", "import app\n\n\ndef test_a():\n    assert app.A\n");
    project.model.script("code_refactor", [edit("A = 1", "A = 0"), edit("A = 1", "A = 2")]);
    let outcome =
        project.run_tasks(&[edit_task("app.py")], &["--check", &pytest, "--set", "gate.slow_check=1ms"]).exits(0);
    assert_eq!(stages(&outcome), ["baseline", "nearby", "nearby", "nearby", "final"]);
    assert_mentions(&outcome.rejection(), &["FAILED test_app.py::test_a", "assert 0", "0 passed, 1 failed"]);
}

#[test]
fn a_test_script_in_watch_mode_ends() {
    let project = Project::large();
    project.write("package.json", r#"{"scripts": {"test": "node --test --watch"}}"#).write("n.js", "exports.n = 1;\n");
    project.write("n.test.js", "require('node:test')('is two', () => require('assert').equal(require('./n').n, 2));\n");
    project.model.always("code_refactor", edit("exports.n = 1;", "exports.n = 2;"));
    let outcome = project.run_tasks(&[edit_task("n.js")], &["--set", "sandbox.check_timeout=30s"]).exits(0);
    assert_mentions(&outcome.events_named("check_finished")[0]["output"].to_string(), &["FAILED n.test.js > is two"]);
}
