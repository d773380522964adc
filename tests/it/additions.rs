//! Tasks and instructions that the user adds while a run goes on.

use crate::support::*;

const WRITER: &str = "code_writer";
const RULE: &str = "Keep every line short";

fn project() -> Project {
    let project = Project::new();
    project.model.always("planner", plan(&[write_task("a.txt"), write_task("b.txt")])).always(WRITER, fenced("text"));
    project.model.always("file_manager", json!({"file_path": "c.txt"}));
    project
}

fn tell_both(project: &Project) {
    project.cli(&["tell", RULE]).exits(0);
    project.cli(&["tell", "--task", "Write c.txt"]).exits(0);
}

#[track_caller]
fn assert_both_were_heard(project: &Project) {
    assert_eq!(project.files(), ["a.txt", "b.txt", "c.txt"]);
    assert_eq!(project.task_statuses(), ["done"; 3]);
    project.model.prompts(WRITER)[1..].iter().for_each(|prompt| assert_mentions(prompt, &[RULE]));
}

#[test]
fn a_live_run_hears_them() {
    let (project, hold) = (project(), Hold::default());
    project.model.always(WRITER, hold.before(fenced("text")));
    let running = project.start_tasks(&[write_task("a.txt"), write_task("b.txt")], &[]);
    hold.meanwhile(|| tell_both(&project));
    assert_eq!(running.wait().exits(0).events_named("instruction_added").len(), 1);
    assert_both_were_heard(&project);
}

#[test]
fn a_paused_run_hears_them_when_it_is_resumed() {
    let project = project();
    project.cli(&["run", "Write two files"]).exits(3);
    tell_both(&project);
    project.cli(&["resume", "--yes"]).exits(0);
    assert_both_were_heard(&project);
}

#[test]
fn they_can_be_typed_at_a_tasks_question() {
    let project = project();
    let mut terminal = project.terminal(&["run", "Write two files"]);
    terminal.answer("Run this plan?", "").answer("Next: task 1", "+ Write c.txt");
    terminal.answer("Next: task 1", &format!("! {RULE}")).answer("Next: task 1", "a").exits(0);
    assert_both_were_heard(&project);
}

#[test]
fn a_run_that_ends_without_hearing_them_says_so() {
    let project = project();
    project.cli(&["run", "Write two files"]).exits(3);
    tell_both(&project);
    project.answer("no");
    project.cli(&["resume"]).exits(1).mentions(&["ended before", RULE, "Write c.txt"]);
    project.cli(&["show", "--report"]).mentions(&["ended before", RULE]);
}

#[test]
fn what_cannot_be_heard_is_refused() {
    let project = project();
    project.cli(&["tell", RULE]).exits(2);
    project.cli(&["run", "Write two files"]).exits(3);
    project.cli(&["tell", " "]).exits(2).mentions(&["empty"]);
    project.cli(&["tell", &"x".repeat(9000)]).exits(2).mentions(&["8 kB"]);
    project.cli(&["tell", "--task", "Write c.txt"]).exits(0);
    project.cli(&["resume", "--yes", "--set", "limits.tasks=2"]).exits(0).mentions(&["limits.tasks"]);
    project.cli(&["tell", RULE]).exits(2).mentions(&["has ended"]);
}
