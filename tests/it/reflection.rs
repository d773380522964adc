//! The critic and the refiner, and the user's own edit of a plan.

use crate::support::*;

fn objection(finding: impl Into<Value>) -> Value {
    json!({"approved": false, "findings": [finding.into()]})
}

fn planning(project: &Project) -> &Project {
    project.model.always("planner", plan(&[write_task("a.txt")])).always("code_writer", fenced("text"));
    project.model.script("refiner", [plan(&[write_task("b.txt")]), plan(&[write_task("c.txt")])]);
    project
}

fn calls(project: &Project) -> [usize; 3] {
    ["planner", "critic", "refiner"].map(|role| project.model.calls(role))
}

#[test]
fn r8_a_refined_plan_runs_and_every_draft_is_kept() {
    each_profile(|project| {
        let critiques = [objection(json!({"issue": "wrong file"})), json!({"approved": true})];
        planning(project).model.script("critic", critiques);
        let outcome = project.run("Write a file", &["--set", "planning.rounds=3"]).exits(0);
        assert_eq!(project.files(), ["b.txt"]);
        assert_eq!(calls(project), [1, 2, 1]);
        assert_eq!(outcome.events_named("task_dropped")[0]["description"], "Write a.txt");
        assert_mentions(&project.model.prompts("refiner")[0], &["wrong file", "Write a.txt"]);
        project.cli(&["show", "--plan"]).exits(0).mentions(&["a.txt", "wrong file", "b.txt", "approves draft 2"]);
    });
}

#[test]
fn the_profile_caps_the_rounds_and_a_phrase_approves_nothing() {
    for (project, expected) in [(Project::large(), [1, 2, 2]), (Project::with_profile(Profile::Small), [1, 0, 0])] {
        planning(&project).model.always("critic", objection("Approved, looks good"));
        project.cli(&["plan", "Write a file"]).exits(0);
        project.cli(&["resume", "--yes"]).exits(0);
        assert_eq!(calls(&project), expected);
    }
}

#[test]
fn an_unusable_critique_or_refinement_keeps_the_plan() {
    let outside = plan(&[write_task("../out.txt")]);
    for (role, reply) in [("critic", "APPROVED".into()), ("refiner", Reply::from(outside))] {
        let project = Project::large();
        planning(&project).model.always("critic", objection("too short")).always(role, reply);
        project.run("Write a file", &[]).exits(0).mentions(&[&format!("the {role} gave no usable reply")]);
        assert_eq!(project.files(), ["a.txt"]);
    }
}

#[test]
fn a_crash_between_rounds_repeats_no_finished_call() {
    let project = Project::large();
    planning(&project).model.script("critic", [objection("wrong file"), json!({"approved": true})]);
    project.model.script("refiner", [Reply::stall(), plan(&[write_task("b.txt")]).into()]);
    let running = project.spawn(&mut project.command(&["run", "Write a file", "--yes"]));
    wait_for("the refiner", || (project.model.calls("refiner") == 1).then_some(()));
    drop(running);
    project.cli(&["resume", "--yes"]).exits(0);
    assert_eq!(calls(&project), [1, 2, 2]);
    assert_eq!(project.files(), ["b.txt"]);
}

#[test]
fn decisions_reach_the_workers_and_only_a_red_check_spares_tests_first() {
    for (check, asks) in [("true", true), ("test -f a.txt", false)] {
        let project = Project::large();
        let planned = with(plan(&[write_task("a.txt")]), "decisions", json!(["Use tabs"]));
        planning(&project).model.always("planner", planned);
        project.run("Write a file", &["--check", check]).exits(0);
        assert_mentions(&project.model.prompts("code_writer")[0], &["Use tabs"]);
        assert_eq!(project.model.prompts("planner")[0].contains("write only tests"), asks);
    }
}

#[test]
fn an_invalid_edit_is_reopened_and_a_valid_one_runs() {
    let project = Project::large();
    let editor =
        r#"if grep -q BROKEN "$1"; then sed -i /BROKEN/d "$1"; else sed -i 's/a\.txt/z.txt/; 1i BROKEN' "$1"; fi"#;
    planning(&project).install("vi", editor);
    let mut terminal = project.terminal(&["run", "Write a file"]);
    terminal.answer("Run this plan", "e").expect("not valid").answer("Run this plan", "e");
    terminal.answer("Run this plan", "a").exits(0);
    assert_eq!(project.files(), ["z.txt"]);
}

#[test]
fn edit_without_a_terminal_asks_again() {
    let project = Project::large();
    planning(&project).cli(&["run", "Write a file"]).exits(3);
    project.answer("edit");
    project.cli(&["resume"]).exits(3).mentions(&["needs a terminal", "Run this plan"]);
    assert!(project.files().is_empty());
}
