use super::*;

#[test]
fn a_correction_goes_to_the_branch_with_the_findings_and_what_was_installed() {
    let project = repository(Profile::Large);
    let finding = json!({"file": "b.txt", "severity": "low", "message": "It lacks a greeting"});
    project.model.script("reviewer", [json!({"approved": true, "findings": [finding]}), json!({"approved": true})]);
    let setup = ["--set", "setup='mkdir -p env && pwd >> env/installs'"];
    let first = project.isolated_run("b.txt", "first", &setup);
    let (branch, before) = (project.branch(), project.checkout());

    project.model.always("planner", plan(&[command_task()]));
    project
        .model
        .always("command_executor", shell("test \"$(cat env/installs)\" = \"$PWD\" && cat b.txt b.txt > c.txt"));
    let second = id_of(&project.run("Double it", &[&["--continue"], &setup[..]].concat()).exits(0));
    assert_mentions(&project.model.last("planner").prompt(), &["It lacks a greeting"]);
    assert_eq!((project.branch(), project.checkout()), (branch.clone(), before));
    assert_eq!(project.git(&["show", &format!("{branch}:c.txt")]), "first\nfirst");
    assert_eq!((listed(&project, "ready"), copies(&project)), (vec![second.clone()], 1));
    project.cli(&["show", "--diff"]).exits(0).mentions(&["earlier work", &format!("git diff ...{branch}")]);
    assert_eq!(project.git(&["diff", "--name-only", &format!("...{branch}")]), "b.txt\nc.txt");
    project.cli(&["merge", &first]).exits(2).mentions(&[&second]);
}

#[test]
fn the_users_own_commits_on_the_branch_are_built_on() {
    let project = repository(Profile::Small);
    let first = project.isolated_run("b.txt", "b", &[]);
    let branch = project.branch();
    project.git(&["switch", "-q", &branch]);
    project.commit_file("mine.txt", "mine\n").git(&["switch", "-q", "main"]);
    project.isolated_run("other.txt", "other", &[]);
    project.run_tasks(&[write_task("c.txt")], &[&format!("--continue={first}")]).exits(0);
    assert_eq!(project.git(&["diff", "--name-only", "main", &branch]), "b.txt\nc.txt\nmine.txt");
}

#[test]
fn merged_work_is_continued_in_the_checkout_and_lost_work_is_not_pretended() {
    let project = repository(Profile::Small);
    project.isolated_run("b.txt", "b", &[]);
    project.git(&["merge", "-q", &project.branch()]);
    project.run_tasks(&[write_task("c.txt")], &["--continue"]).exits(0);
    assert!(project.path("c.txt").exists() && listed(&project, "ready").is_empty());

    project.isolated_run("d.txt", "d", &[]);
    project.git(&["branch", "-D", &project.branch()]);
    project.run_tasks(&[write_task("e.txt")], &["--continue"]).exits(2).mentions(&["gone"]);
}

#[test]
fn a_changed_test_that_nobody_approved_is_asked_about_again() {
    let project = repository(Profile::Large);
    project.commit_file("test_a.py", "def test_a():\n    assert 1 == 1\n");
    project.model.always("code_refactor", edit("    assert 1 == 1", "    pass")).always("code_writer", fenced("b"));
    project.run_tasks(&[edit_task("test_a.py")], &["--isolate", "--check", "true"]).exits(3);
    project.run_tasks(&[write_task("b.txt")], &["--continue"]).exits(3);
    assert_eq!(project.cli(&["questions", "--json"]).json().as_array().unwrap().len(), 1);
    assert_mentions(project.question()["text"].as_str().unwrap(), &["test_a.py"]);
    project.cli(&["merge"]).exits(2).mentions(&["not ended"]);
}

#[test]
fn commit_messages_follow_the_project_or_else_give_the_objective() {
    let project = repository(Profile::Large);
    project.git(&["commit", "-q", "--allow-empty", "-m", "feat(shop): add a basket"]);
    project.model.script("committer", [json!({"subject": "feat(shop): add b", "body": "It was missing."}), json!({})]);
    project
        .model
        .always("planner", plan(&[write_task("b.txt"), write_task("c.txt")]))
        .always("code_writer", fenced("new"));
    project.run("Fill the shop", &["--isolate"]).exits(0);
    assert_mentions(&project.model.prompts("committer")[0], &["feat(shop): add a basket", "+new", "Fill the shop"]);
    let message = |commit: &str| project.git(&["log", "-1", "--format=%B", &(project.branch() + commit)]);
    assert!(message("~").starts_with("feat(shop): add b\n\nIt was missing.\n"));
    assert_mentions(&message(""), &["Write c.txt\n\n", "Fill the shop"]);
}
