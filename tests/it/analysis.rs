//! The readable plan, and `plan --analyze`.

use crate::support::*;

fn tasks() -> [Value; 4] {
    let after = |description, path, ids: &[u32]| with(task(description, path), "depends_on", ids);
    let markup = "Say \"]\n```\n<b>[x](y)";
    [after("One", "a.py", &[]), after("Two", "./a.py", &[]), after(markup, "b.py", &[]), after("Four", "c.py", &[3])]
}

#[test]
fn a_checklist_is_analyzed_without_a_model() {
    let project = Project::large();
    let file = project.checklist(&tasks());
    let analyze = |more: &[&str]| project.cli(&[&["plan", "--analyze", "--checklist", &file], more].concat()).exits(0);
    let expected = json!({
        "tasks": 4, "jobs": 2, "waves": [[1, 3], [2, 4]], "critical_path": [3, 4], "speed_up": 2.0,
        "conflicts": [{"file": "a.py", "tasks": [1, 2]}],
    });
    assert_eq!(analyze(&["--json"]).json(), expected);
    analyze(&["--jobs", "1"]).mentions(&["Wave 4", "1.00×"]);
    let page = analyze(&["--format", "markdown"]).mentions(&["```mermaid", "t3 ==> t4"]).stdout;
    assert!(page.matches("```").count() == 2 && !page.contains("<b>"), "{page}");
    assert!(project.model.roles().is_empty());
}

#[test]
fn the_readable_plan_replaces_only_an_untouched_one() {
    let project = Project::large();
    project.cli(&["plan", "--analyze"]).exits(2);
    project.model.always("planner", with(plan(&tasks()), "decisions", "Use tabs"));
    project.model.always("critic", json!({"approved": true, "findings": ["Mind the cache"]}));
    let write = |objective| project.cli(&["plan", objective, "--out", "plan.json"]).exits(0);
    write("First aim");
    write("Second aim");
    let page = project.read("plan.md");
    assert_mentions(&page, &["Second aim", "- Python", "- c.py", "Use tabs", "Mind the cache", r"\<b\>\[x\]"]);
    project.write("plan.md", format!("{page}My note\n"));
    write("Third aim").mentions(&["left alone"]);
    assert_eq!(project.read("plan.md"), format!("{page}My note\n"));
    let saved = project.cli(&["plan", "--analyze", "--checklist", "plan.json", "--json"]).exits(0).json();
    assert_eq!(project.cli(&["plan", "--analyze", "--format", "json"]).exits(0).json(), saved);
}

#[test]
fn a_flag_for_planning_is_refused_where_nothing_is_planned() {
    let project = Project::large();
    project.model.always("planner", plan(&tasks()));
    project.cli(&["plan", "An aim", "--analyze", "--check", "true"]).exits(0);
    for more in [&[][..], &["--checklist", &project.checklist(&tasks())]] {
        let refused = project.cli(&[&["plan", "--analyze", "--check", "false"], more].concat()).exits(2);
        refused.mentions(&["--check", "give an objective"]);
    }
}
