//! A job's own settings, and edits to them while the daemon is up.

use super::*;

#[test]
fn a_job_has_its_own_workspace_check_model_and_leave_to_edit() {
    let own = "workspace = '../elsewhere'\ncheck = 'grep -q new tests/a.txt'\nmodel = 'own'\nallow_edit = ['tests/**']";
    let project = project(&format!("check = 'false'\n{}", schedule("job", "@hourly", own)));
    project.write("../elsewhere/tests/a.txt", "old\n");
    project.model.always("planner", plan(&[edit_task("tests/a.txt")])).always("code_refactor", edit("old", "new"));
    start_on_the_hour(&project).wait_for_log(" ended ", 1);

    let run = project.cli(&["show", "--json", runs(&project)[0]["run"].as_str().unwrap()]).json();
    assert_eq!([&run["status"], &run["check"]], ["done", "grep -q new tests/a.txt"]);
    assert_eq!(project.read("../elsewhere/tests/a.txt"), "new\n");
    assert_eq!(project.model.last("planner").body["model"], "own");
}

#[test]
fn an_isolated_job_delivers_a_branch() {
    let project = project(&schedule("job", "@hourly", "isolate = true"));
    project.init_repository();
    start_on_the_hour(&project).wait_for_log(" ended ", 1);
    assert_eq!(project.git(&["show", &format!("{}:out.txt", project.branch())]), "out");
    assert!(!project.path("out.txt").exists());
}

#[test]
fn a_job_for_a_red_check_calls_no_model_while_it_is_green() {
    let project = project(&schedule("job", "@hourly", "when = 'check-fails'\ncheck = 'test -f out.txt'"));
    project.write("out.txt", "out\n");
    let daemon = start_on_the_hour(&project);
    daemon.wait_for_log(" ended ", 1);
    stop(daemon);
    assert!(project.model.requests().is_empty());

    std::fs::remove_file(project.path("out.txt")).unwrap();
    start(&project, &["--from", "2027-01-04T10:59:59Z"]).wait_for_log(" ended ", 1);
    assert_eq!(runs(&project)[1]["evidence"], "red_to_green");
}

#[test]
fn raising_a_jobs_budget_lets_its_paused_run_go_on() {
    let settings = |tokens| schedule("job", "@hourly", &format!("budget = {{ run_tokens = {tokens} }}"));
    let project = project(&settings(10));
    let _daemon = start_on_the_hour(&project);
    wait_for_runs(&project, &["paused"]);
    assert!(project.model.requests().is_empty());

    project.write("agent.toml", settings(900_000));
    wait_for_runs(&project, &["done"]);
}

#[test]
fn an_edit_is_taken_up_and_under_a_broken_one_runs_keep_the_old_settings() {
    let project = project("");
    let daemon = start(&project, &[]);
    project.write("agent.toml", "check = 'test -f out.txt'\n[[inbox]]\nname = 'mail'\nfolder = '../mail'");
    daemon.wait_for_log("ready", 2);
    project.write("agent.toml", "chek = 'false'");
    daemon.wait_for_log("unknown key `chek`", 1);

    project.write("../mail/note.txt", "Write the file");
    daemon.wait_for_log(" ended ", 1);
    project.write("agent.toml", "");
    assert_eq!(runs(&project)[0]["evidence"], "red_to_green");
}

#[test]
fn a_job_that_is_held_up_says_so_once_and_goes_on_after_a_discard() {
    let notify =
        "[notify]\ncommand = 'echo $LOOPWRIGHT_EVENT >> ~/heard'\non = ['held_up']\n[commands]\nask = ['touch']";
    let project = project(&schedule("nightly", "* * * * * *", notify));
    project.model.always("planner", plan(&[command_task()])).always("command_executor", shell("touch a"));
    let daemon = start(&project, &[]);
    project.wait_for_file("../home/heard");
    project.cli(&["status"]).mentions(&["nightly is held up", "loopwright answer"]);
    daemon.wait_for_log("has not ended", 4);
    assert_eq!(project.read("../home/heard"), "held_up\n");
    project.cli(&["discard"]).exits(0);
    daemon.wait_for_log("queued", 2);
}

#[test]
fn a_job_may_be_allowed_to_install_in_its_copy() {
    let project = project(&schedule("job", "@hourly", "isolate = true\nallow_install = true"));
    project.install("npm", "case $1 in install) mkdir -p node_modules/x;; test) ls node_modules/x out.txt;; esac");
    project.write("package.json", r#"{"scripts": {"test": "x"}, "devDependencies": {"x": "1"}}"#).init_repository();
    let _daemon = start_on_the_hour(&project);
    wait_for_runs(&project, &["done"]);
    assert_eq!(runs(&project)[0]["evidence"], "red_to_green");
}
