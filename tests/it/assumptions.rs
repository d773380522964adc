//! With `--yes`, a model's question first gets an assumption.

use crate::support::*;

fn project() -> Project {
    let mut project = Project::large();
    project.assumes = true;
    project.model.always("code_writer", fenced("hello"));
    project
}

fn ask(assumption: Option<&str>) -> Reply {
    tool_call("ask_user", json!({"question": "Which language?", "assumption": assumption}))
}

#[test]
fn a_planners_question_does_not_stop_the_night() {
    let project = project();
    project.model.script("planner", [ask(None), ask(Some("English")), plan(&[write_task("a.txt")]).into()]);
    project.run("Greet", &[]).exits(0);
    assert_eq!(
        project.show()["assumptions"],
        json!([{"task": null, "question": "Which language?", "assumed": "English"}])
    );
    assert_mentions(&project.model.last("code_writer").prompt(), &["Assumed: English"]);
    project.cli(&["show", "--report"]).mentions(&["Assumptions", "English", "--continue"]);
}

#[test]
fn a_model_that_asks_again_gets_a_person() {
    let project = project();
    project.model.always("code_writer", ask(Some("English")));
    project.run_tasks(&[write_task("a.txt")], &[]).exits(3);
    assert_eq!((project.model.calls("code_writer"), &project.show()["assumptions"]), (2, &json!([])));
}

#[test]
fn nothing_is_assumed_of_a_permission_or_without_yes() {
    let asks_for_test = json!({"question": "May I change test_a.py?", "assumption": "yes"});
    let needs_network = json!({"command": "true", "network": true});
    for reply in [tool_call("ask_user", asks_for_test), tool_call("run", needs_network)] {
        let project = project();
        project.write("test_a.py", "assert True\n").model.script("code_writer", [reply, fenced("a").into()]);
        project.run_tasks(&[write_task("a.txt")], &[]).exits(3);
    }
    let project = project();
    project.model.script("code_writer", [ask(Some("English")), fenced("a").into()]);
    project.cli(&["run", "--checklist", &project.checklist(&[write_task("a.txt")])]).exits(3);
}
