use super::*;

fn with_two_files() -> Project {
    let project = Project::new();
    project.model.always("code_writer", fenced("run"));
    project.run_tasks(&[write_task("a.txt"), write_task("b.txt")], &["--check", "cat a.txt b.txt"]).exits(0);
    project
}

#[track_caller]
fn assert_stands(project: &Project, undo: Value, left: &[&str]) {
    let shown = project.show();
    assert_eq!((&shown["undo"], &shown["left"], &shown["verified"]), (&undo, &json!(left), &json!(undo.is_null())));
}

#[test]
fn a_partial_undo_is_recorded_and_completed_later() {
    let project = with_two_files();
    project.write("a.txt", "mine\n").cli(&["undo"]).exits(0);
    assert_stands(&project, json!("partly_undone"), &["a.txt"]);
    project.cli(&["show", "--report"]).mentions(&["partly undone", "a.txt"]);
    assert!(!project.cli(&["show"]).mentions(&["No file changed, but for a.txt"]).stdout.contains("Criteria"));
    project.write("a.txt", "run\n").cli(&["undo"]).exits(0);
    assert_stands(&project, json!("undone"), &[]);
    assert!(project.files().is_empty());
    project.cli(&["undo"]).exits(0);
    assert_stands(&project, Value::Null, &[]);
    assert_eq!(project.files(), ["a.txt", "b.txt"]);
}

#[test]
fn a_partial_bring_back_is_not_verified_until_it_is_completed() {
    let project = with_two_files();
    project.cli(&["undo"]).exits(0);
    project.write("a.txt", "mine\n").cli(&["undo"]).exits(0);
    assert_stands(&project, json!("partly_brought_back"), &["a.txt"]);
    project.cli(&["undo"]).exits(0);
    assert_stands(&project, json!("undone"), &[]);
    project.cli(&["undo", "--bring-back"]).exits(0);
    let forced = project.cli(&["undo", "--force", "--json"]).exits(0).json();
    assert_stands(&project, Value::Null, &[]);
    assert_eq!([project.read("a.txt"), project.read(forced["kept"][0].as_str().unwrap())], ["run\n", "mine\n"]);
}

#[test]
fn the_api_is_told_which_state_is_wanted() {
    let project = with_two_files();
    let (web, route) = (Web::start(&project, &[]), format!("/runs/{}/undo", project.show()["run"].as_str().unwrap()));
    for task in ["1", "2"] {
        project.cli(&["undo", "--task", task]).exits(0);
    }
    for (undone, files) in [(false, 2), (false, 2), (true, 0), (true, 0)] {
        web.post(&route, json!({"undone": undone})).is(200);
        assert_eq!(project.files().len(), files);
    }
}

#[test]
fn undone_tasks_are_done_again_when_the_run_goes_on() {
    let project = repository(Profile::Small);
    project.model.script("code_writer", [fenced("b").into(), fenced("c").into(), Reply::stall()]);
    let running = project.start_tasks(&["b.txt", "c.txt", "d.txt"].map(write_task), &["--commit"]);
    project.model.wait_for_calls("code_writer", 3);
    project.cli(&["stop"]).exits(0);
    running.wait();
    project.write("c.txt", "mine\n").cli(&["undo"]).exits(0);
    project.cli(&["resume"]).exits(2).mentions(&["partly undone", "c.txt"]);
    project.cli(&["undo", "--force"]).exits(0);
    project.model.always("code_writer", fenced("again"));
    project.cli(&["resume"]).exits(0);
    assert_eq!(["b.txt", "c.txt", "d.txt"].map(|name| project.read(name)), ["again\n"; 3]);
    assert_eq!(project.git(&["rev-list", "--count", &format!("main..{}", project.branch())]), "3");
}
