//! A task states what it does to which files. No wording of the objective gives or withholds leave.

use crate::support::*;

const ONCE: [&str; 2] = ["--set", "limits.attempts=1"];
const TWO: &str = "def keep():\n    return 1\n\n\ndef legacy():\n    return 2\n";

fn removing(command: &str, removes: &[&str]) -> Value {
    json!({"command": command, "removes": removes})
}

#[test]
fn an_explicit_removal_lands_in_any_words_and_is_told() {
    for words in ["Rimuovi la funzione legacy", "去掉 legacy 函数", "We no longer need it"] {
        each_profile(|project| {
            project.write("m.py", TWO).model.always("code_refactor", edit("def legacy():\n    return 2", ""));
            let checklist = project.checklist(&[with(edit_task("m.py"), "description", words)]);
            let told = ["Task 1 removed legacy from m.py"];
            project.cli(&["run", words, "--yes", "--checklist", &checklist]).exits(0).mentions(&told);
            assert!(!project.read("m.py").contains("legacy"));
            project.cli(&["show", "--report"]).mentions(&told);
            assert_eq!(
                project.show()["tasks"][0]["removed"],
                json!({"files": [], "definitions": {"m.py": ["legacy"]}})
            );
        });
    }
}

#[test]
fn the_reviewer_hears_what_went_but_not_what_only_moved() {
    let project = Project::large();
    project.write("a.js", "export const one = 1;\n").write("m.py", TWO).write("notes.txt", "mine\n");
    let parts = [
        file("a.ts", &fenced("export const one: number = 1;")),
        file("m.py", &edit("def legacy():\n    return 2", "")),
        file("old.py", &fenced("def legacy():\n    return 2")),
        "DELETE: a.js\nMOVE: notes.txt -> docs/notes.txt".to_owned(),
    ];
    project.model.always("code_refactor", parts.concat());
    project.run_tasks(&[edit_task("a.js")], &[]).exits(0);
    assert_mentions(&project.model.last("reviewer").prompt(), &["Task 1 removed a.js\n"]);
}

#[test]
fn no_wording_lets_a_command_delete_a_file_undeclared() {
    for words in ["Fix the dropdown", "Do not ever delete any files", "Remove the typo from thesis.md"] {
        each_profile(|project| {
            project.write("thesis.md", "mine\n").model.always("command_executor", shell("rm thesis.md"));
            let outcome = project.run_tasks(&[with(command_task(), "description", words)], &ONCE).exits(1);
            assert_mentions(&outcome.rejection(), &["deletes thesis.md", "\"removes\"", "DELETE: thesis.md"]);
            assert_eq!(project.read("thesis.md"), "mine\n");
        });
    }
}

#[test]
fn a_move_over_an_existing_file_must_be_declared() {
    let cases = [
        ("mkdir logs && mv a.log b.log", &[][..], command_task(), 1),
        ("mv a.log b.log", &["a.log"], command_task(), 1),
        ("mv a.log b.log", &["b.log"], command_task(), 0),
        ("mv a.log b.log", &[], with(command_task(), "moves", json!([{"from": "a.log", "to": "b.log"}])), 0),
        ("mv b.log c.log && mv a.log b.log", &[], command_task(), 0),
        ("cat a.log > new && mv new b.log", &[], command_task(), 0),
    ];
    for (command, removes, task, exit) in cases {
        let project = Project::new();
        project
            .write("a.log", "1\n")
            .write("b.log", "2\n")
            .model
            .always("command_executor", removing(command, removes));
        project.run_tasks(&[task], &ONE_ATTEMPT).exits(exit);
        assert_eq!(project.read("b.log"), if exit == 0 { "1\n" } else { "2\n" }, "{command}");
    }
}

#[test]
fn the_checklist_or_the_command_declares_a_removal_and_it_covers_no_more() {
    let declared = ["*.tmp", "./cache/"];
    for in_checklist in [true, false] {
        let project = Project::new();
        project.write("a.tmp", "a").write("cache/deep/b", "b").write("sub/c.tmp", "c");
        let reply = |command| removing(command, if in_checklist { &[] } else { &declared });
        project.model.script("command_executor", [reply("rm -r a.tmp cache sub/c.tmp"), reply("rm -r a.tmp cache")]);
        let task = if in_checklist { with(command_task(), "removes", json!(declared)) } else { command_task() };
        assert_mentions(&project.run_tasks(&[task], &[]).exits(0).rejection(), &["deletes sub/c.tmp, which"]);
        assert_eq!(project.files(), ["sub", "sub/c.tmp"]);
    }
}

#[test]
fn a_declared_move_may_change_the_text_but_must_arrive() {
    let project = Project::large();
    project.write("a.txt", "a\n");
    project.model.script("command_executor", [shell("rm a.txt"), shell("tr a b < a.txt > b.txt; rm a.txt")]);
    let task = with(command_task(), "moves", json!([{"from": "a.txt", "to": "b.txt"}]));
    assert_mentions(&project.run_tasks(&[task], &[]).exits(0).rejection(), &["deletes a.txt"]);
    assert_eq!(project.files(), ["b.txt"]);
}

#[test]
fn a_delete_line_declares_what_a_tool_call_removed_and_reapplying_does_not() {
    let project = Project::large();
    project.write("a.txt", "a\n").write("old.txt", "old\n");
    let (remove, reapply) = (call_run("rm old.txt"), tool_call("reapply", json!({})));
    let replies = [remove.clone(), "DONE".into(), reapply, "DONE".into(), remove, "DELETE: old.txt".into()];
    project.model.script("code_refactor", replies);
    let outcome = project.run_tasks(&[edit_task("a.txt")], &[]).exits(0);
    assert_eq!(outcome.events_named("attempt_rejected").len(), 2);
    assert_eq!(project.files(), ["a.txt"]);
}

#[test]
fn a_command_keeps_its_declaration_while_it_waits_for_permission() {
    let project = Project::new();
    project.write("old.txt", "old\n").write("agent.toml", "[commands]\nask = ['rm']\n");
    project.model.always("command_executor", removing("rm old.txt", &["old.txt"]));
    project.run_tasks(&[command_task()], &ONCE).exits(3);
    project.answer("yes");
    project.cli(&["resume"]).exits(0);
    assert_eq!((project.files(), project.model.calls("command_executor")), (vec!["agent.toml".to_owned()], 1));
}

#[test]
fn what_was_declared_and_not_done_is_a_warning() {
    for (key, path, told) in [("creates", "b.txt", "create b.txt"), ("removes", "*.log", "remove old.log")] {
        let project = Project::large();
        project.write("old.log", "old\n").model.always("code_writer", fenced("a"));
        let outcome = project.run_tasks(&[with(write_task("a.txt"), key, [path])], &[]).exits(0);
        assert_mentions(outcome.events_named("warning")[0]["message"].as_str().unwrap(), &[told]);
    }
}

#[test]
fn approval_shows_the_declarations_and_asks_about_the_protected_files_among_them() {
    let project = Project::large();
    for name in ["added", "changed", "moved", "old/gone", "untouched"] {
        project.write(&format!("tests/{name}.py"), "def test_it():\n    assert True\n");
    }
    let moves = json!([{"from": "tests/moved.py", "to": "tests/new.py"}]);
    let tasks = [
        json!({"description": "Uno", "kind": "add_tests", "file_path": "tests/added.py", "modifies": ["tests/added.py"]}),
        json!({"description": "Due", "kind": "edit", "modifies": ["tests/changed.py"], "moves": moves, "removes": ["tests/old"]}),
    ];
    project.model.always("planner", plan(&tasks));
    project.cli(&["run", "Riordina", "--check", "true"]).exits(3);
    let asked = ["protected: tests/changed.py, tests/moved.py, tests/old/gone.py?", "kind: edit", "removes: tests/old"];
    assert_mentions(project.question()["text"].as_str().unwrap(), &asked);
    let shown = &project.show()["tasks"];
    assert_eq!([&shown[0]["kind"], &shown[1]["moves"]], [&json!("add_tests"), &moves]);
}

#[test]
fn a_declaration_of_the_wrong_shape_is_refused() {
    for key in ["removes", "moves"] {
        Project::new().run_tasks(&[with(command_task(), key, [7])], &[]).exits(2).mentions(&[key, "must be a list"]);
    }
}
