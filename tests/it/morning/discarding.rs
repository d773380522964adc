use super::*;

#[test]
fn a_paused_run_ends_with_its_questions_its_branch_and_its_copy() {
    let project = repository(Profile::Large);
    project.model.script("code_writer", [fenced("kept").into(), tool_call("ask_user", json!({"question": "Which?"}))]);
    project.run_tasks(&[write_task("b.txt"), write_task("c.txt")], &["--isolate"]).exits(3);
    project.cli(&["discard"]).exits(0).mentions(&["deleted"]);

    assert_eq!(project.cli(&["questions", "--json"]).json(), json!([]));
    assert_eq!((copies(&project), project.git(&["branch", "--list", "loopwright/*"])), (0, String::new()));
    assert!(["waiting", "ready", "failed"].iter().all(|part| listed(&project, part).is_empty()));
    project.cli(&["show", "--diff"]).exits(0).mentions(&["+kept"]);
    project.cli(&["status"]).exits(0).mentions(&["discarded"]);
    project.cli(&["resume"]).exits(1).mentions(&["discarded"]);
}

#[test]
fn a_live_run_is_stopped_first() {
    let project = repository(Profile::Small);
    project.model.always("code_writer", Reply::stall());
    let running = project.start_tasks(&[write_task("b.txt")], &["--isolate"]);
    project.model.wait_for_calls("code_writer", 1);
    project.cli(&["discard"]).exits(0);
    running.wait().exits(130);
    assert_eq!(project.show()["fate"]["kind"], "discarded");
}

#[test]
fn only_the_runs_own_commits_go() {
    let project = repository(Profile::Small);
    let first = project.isolated_run("b.txt", "b", &[]);
    let branch = project.branch();
    project.isolated_run("c.txt", "c", &["--continue"]);
    project.cli(&["discard"]).exits(0);
    assert_eq!(
        (project.git(&["diff", "--name-only", "main", &branch]), listed(&project, "ready")),
        ("b.txt".into(), vec![first.clone()])
    );

    project.git(&["switch", "-q", &branch]);
    project.commit_file("mine.txt", "mine\n").git(&["switch", "-q", "main"]);
    project.cli(&["discard", &first]).exits(0).mentions(&["stays"]);
    assert_eq!(project.git(&["show", &format!("{branch}:mine.txt")]), "mine");
}

#[test]
fn only_the_latest_branches_keep_their_copies() {
    let project = repository(Profile::Small);
    let runs = ["b", "c", "d", "e", "f"].map(|name| project.isolated_run(&format!("{name}.txt"), name, &[]));
    assert_eq!(copies(&project), 4);
    project.cli(&["merge", &runs[0], "--check", "test -f b.txt"]).exits(0);
}
