//! Without a check, a small model's work is run in a scratch copy, and what does not work is not kept.

use crate::support::*;

fn change(path: &str) -> Value {
    with(with(task("Change it", path), "kind", "edit"), "agent", "code_refactor")
}

#[test]
fn a_change_that_breaks_its_file_or_a_caller_is_drawn_again() {
    let price = "def discount(amount):\n    return amount\n";
    let cases = [
        ("price.py", price, "(amount):", "(amount, percent):", "(amount, percent=10):", "missing a required argument"),
        ("price.py", price, "def discount(", "def rebate(", "def discount( ", "ImportError"),
        ("price.py", price, "return amount", "return amount\nX = 'a' + 1", "return amount * 1", "TypeError"),
        ("b.py", "import time\n", "time", "time\ntime.strptime('', '%Q')", "time, os", "ValueError"),
        ("a.mjs", "export const a = 1;\n", "= 1;", "= 1;\nexport default a();", "= 2;", "TypeError"),
        ("Makefile", "all:\n\ttrue\n", "all:", "clean:\n    true\nall:", "clean:\n\ttrue\nall:", "separator"),
    ];
    for (path, text, old, wrong, right, fault) in cases {
        let project = Project::new();
        project
            .write("pay.py", "from price import discount\n\n\ndef pay():\n    return discount(1)\n")
            .write(path, text);
        let line = text.lines().find(|line| line.contains(old)).unwrap();
        project.model.script("code_refactor", [wrong, right].map(|new| edit(line, &line.replace(old, new))));
        let outcome = project.run_tasks(&[change(path)], &[]).exits(0);
        assert_mentions(outcome.events_named("attempt_rejected")[0]["reason"].as_str().unwrap(), &[fault]);
        assert_eq!(project.read(path), text.replace(old, right));
    }
}

#[test]
fn when_no_sample_works_the_run_fails_and_keeps_none() {
    for code in
        ["def one():\n    return missing", "def one():\n    return 1\n\nONE = one(1)", "def test_one():\n    pass"]
    {
        let project = Project::new();
        project.model.always("code_writer", fenced(code));
        project.run_tasks(&[write_task("one.py")], &[]).exits(1);
        assert!(project.files().is_empty());
    }
}

#[test]
fn what_lacks_only_its_input_or_a_package_lands_and_leaves_nothing_behind() {
    for code in ["import sys\nopen('made.txt', 'w')\nprint(sys.argv[1])", "import not_installed", "print(input())"] {
        let project = Project::new();
        project.model.always("code_writer", fenced(code));
        project.run_tasks(&[write_task("tool.py")], &[]).exits(0);
        assert_eq!(project.files(), ["tool.py"]);
    }
}

#[test]
fn an_old_crash_counts_only_where_the_objective_quotes_it() {
    let crash = "TypeError: unsupported operand type(s) for +: 'int' and 'str'";
    for (objective, code) in [("Raise N", 0), (crash, 1)] {
        let project = Project::new();
        project.write("a.py", "N = 1\nprint(N + 'a')\n");
        project.model.always("planner", plan(&[change("a.py")])).always("code_refactor", edit("N = 1", "N = 2"));
        project.run(objective, &[]).exits(code);
    }
}

#[test]
fn nothing_is_run_unasked_where_it_could_reach_further() {
    let project = Project::new();
    project.model.always("code_writer", fenced("print(1 + 'a')"));
    project.run_tasks(&[write_task("a.py")], &["--set", "sandbox.network=true"]).exits(0);
}

#[test]
fn data_is_converted_by_a_script_and_then_by_a_command() {
    let convert = with(json!({"description": "Trasforma a.csv in a.json"}), "kind", "command");
    let scripts = [fenced("Path('a.json').write_text('[]')"), fenced("pass")];
    for (script, calls) in scripts.into_iter().zip([2, 5]) {
        let project = Project::new();
        project.write("a.csv", "n\n");
        let replies = std::iter::repeat_n(script, calls.min(3)).chain([shell("printf [] > a.json").to_string()]);
        project.model.script("command_executor", replies);
        project.model.always("assigner", json!({"agent": "command_executor"}));
        project.run_tasks(std::slice::from_ref(&convert), &[]).exits(0);
        assert_eq!(
            (project.files(), project.model.calls("command_executor")),
            (vec!["a.csv".into(), "a.json".into()], calls)
        );
    }
}

#[test]
fn a_script_that_runs_on_is_not_waited_for() {
    let project = Project::new();
    project.model.always("code_writer", fenced("import time\ntime.sleep(25)\nprint(1 + 'a')"));
    project.run_tasks(&[write_task("server.py")], &[]).exits(0);
}

fn land(path: &str, before: &str, objective: &str, replies: &[&str]) -> (Project, Outcome) {
    let project = Project::new();
    project.write(path, before).model.script("code_refactor", replies.iter().map(|code| fenced(code)));
    let outcome = project.run_tasks(&[with(change(path), "description", objective)], &[]);
    (project, outcome)
}

#[test]
fn of_samples_that_behave_alike_the_smallest_lands_and_guesses_do_not() {
    let code = |body: &str| format!("def twice(n):\n    return {body}\n");
    let replies = ["n + 2", "(n + n + n) - n", "n * 2"].map(code);
    let (project, outcome) = land("a.py", &code("n"), "Mend twice", &replies.each_ref().map(String::as_str));
    assert!(outcome.exits(0).events_named("attempt_rejected").is_empty());
    assert_eq!(project.read("a.py"), code("n * 2"));

    let guesses: Vec<String> = (0..12).map(|n| code(&format!("n + {} + {n} - {n}", n % 6))).collect();
    let (project, outcome) =
        land("a.py", &code("n"), "Mend twice", &Vec::from_iter(guesses.iter().map(String::as_str)));
    outcome.exits(1).mentions(&["guessing"]);
    assert_eq!(project.read("a.py"), code("n"));
}

#[test]
fn scripts_agree_where_only_their_wording_differs() {
    let script = |words: &str| fenced(&format!("import sys\nprint({words}, len(open(sys.argv[1]).readlines()))"));
    let project = Project::new();
    project.model.script("code_writer", ["'Lines:'", "sys.argv[1], 'has'"].map(script));
    project.run_tasks(&[write_task("lines.py")], &[]).exits(0);
    assert_eq!(project.model.calls("code_writer"), 2);
}

#[test]
fn a_command_that_does_nothing_is_no_answer() {
    let shorten = with(json!({"description": "Shorten all the .text files"}), "kind", "command");
    let work = fenced("Path('a.text').write_text('a')");
    let project = Project::new();
    project.write("a.text", "abc").model.always("assigner", json!({"agent": "command_executor"}));
    project.model.script("command_executor", [fenced("pass"), work.clone(), fenced("print('done')"), work]);
    project.run_tasks(&[shorten], &[]).exits(0);
    assert_eq!((project.read("a.text").as_str(), project.model.calls("command_executor")), ("a", 4));
}

#[test]
fn definitions_that_the_task_does_not_concern_stay_as_they_were() {
    let before = "def one():\n    return 0\n\n\ndef two(n):\n    # Why.\n    return n\n";
    let (project, outcome) =
        land("a.py", before, "Mend one", &["def one():\n    return 1\n\n\ndef two(x):\n    return x"]);
    outcome.exits(0);
    assert_eq!(project.read("a.py"), before.replace('0', "1"));
}

#[test]
fn a_new_optional_parameter_must_leave_old_calls_as_they_were() {
    let replies = ["def scale(n, by=3):\n    return n * by\n", "def scale(n, by=2):\n    return n * by\n"];
    let (project, outcome) = land("a.py", "def scale(n):\n    return n * 2\n", "Give scale a factor", &replies);
    assert_mentions(&outcome.exits(0).rejection(), &["same results"]);
    assert_eq!(project.read("a.py"), replies[1]);
}

#[test]
fn tests_that_are_written_into_a_source_file_go_to_a_test_file() {
    let (project, code) = (Project::new(), "def one():\n    return 1\n");
    let test = "def test_one():\n    assert one() == 1\n";
    project.write("a.py", code).model.always("code_refactor", fenced(&format!("{code}{test}")));
    project.model.always("code_writer", fenced(&format!("{code}{test}")));
    project.run_tasks(&[change("a.py")], &[]).exits(0);
    assert_eq!((project.files(), project.read("a.py")), (vec!["a.py".into(), "test_a.py".into()], code.into()));
    assert_eq!(project.read("test_a.py"), format!("from a import one\n{test}"));
}

#[test]
fn data_that_it_cannot_write_out_is_changed_by_a_script() {
    let project = Project::new();
    project.write("a.txt", "b\na\n").model.always("code_refactor", fenced("b\nsort a.txt\na"));
    project
        .model
        .always("command_executor", fenced("text = sorted(open('a.txt'))\nopen('a.txt', 'w').writelines(text)"));
    project.model.always("assigner", json!({"agent": "code_refactor"}));
    project.run_tasks(&[with(task("Sort it", "a.txt"), "kind", "edit")], &[]).exits(0);
    assert_eq!(project.read("a.txt"), "a\nb\n");
}

#[test]
fn samples_that_set_different_numbers_do_not_agree() {
    let (project, outcome) =
        land("a.py", "LIMIT = 1\n", "Set the limit to 2", &["LIMIT = 3\n", "LIMIT = 2\n", "LIMIT = 2\n"]);
    outcome.exits(0);
    assert_eq!(project.read("a.py"), "LIMIT = 2\n");
}

#[test]
fn new_scripts_agree_whatever_their_helpers_and_their_answer_to_a_missing_file() {
    let project = Project::new();
    let guarded = "import sys\n\ndef count(name):\n    try:\n        return len(open(name).read().split())\n    \
                   except OSError:\n        return 0\n\nprint(count(sys.argv[1]))";
    let of_lines = "import sys\nprint(len(open(sys.argv[1]).readlines()))";
    let plain = "import sys\nprint('Words:', len(open(sys.argv[1]).read().split()))";
    let in_main = |code: &str| {
        let (head, last) = code.rsplit_once('\n').unwrap();
        fenced(&format!("{head}\nif __name__ == '__main__':\n    {last}"))
    };
    project.model.script("code_writer", [guarded, of_lines, plain].map(in_main));
    project.run_tasks(&[with(write_task("words.py"), "kind", "script")], &[]).exits(0);
    assert_eq!((project.model.calls("code_writer"), project.read("words.py").contains("Words:")), (3, true));
}

#[test]
fn a_mere_addition_does_not_displace_a_sample_that_did_more() {
    let (before, right) = ("Send it to the adress.\n", "Send it to the address.");
    let (project, _) = land("notes.txt", before, "Correct notes.txt", &[right, &format!("{before}{right}"), right]);
    assert_eq!(project.read("notes.txt"), format!("{right}\n"));
}

#[test]
fn a_document_that_is_given_twice_is_asked_for_again() {
    let (before, right) = ("# Notes\n\nAn adress.\n\n- Call\n- Pay\n", "# Notes\n\nAn address.\n\n- Call\n- Pay");
    let twice = format!("{before}```\n\nCorrected:\n\n```\n{right}");
    let project = Project::new();
    let replies = [format!("```\n{twice}\n```"), format!("```\n{right}\n```")];
    project.write("NOTES.md", before).model.script("code_refactor", replies);
    assert_mentions(&project.run_tasks(&[edit_task("NOTES.md")], &[]).exits(0).rejection(), &["twice"]);
    assert_eq!(project.read("NOTES.md"), format!("{right}\n"));
}
