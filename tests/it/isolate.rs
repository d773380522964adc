//! `--isolate` works in a private copy and delivers only a branch.

use crate::support::*;

fn on_branch(project: &Project, path: &str) -> String {
    project.git(&["show", &format!("{}:{path}", project.branch())])
}

#[test]
fn the_checkout_stays_as_it_is_and_the_branch_holds_the_work() {
    each_confinement(|project| {
        project.write("a.txt", "committed\n").init_repository().make_git_awkward();
        let before = project.write("a.txt", "mine\n").write("untracked.txt", "mine\n").checkout();
        project.model.always("command_executor", shell("test ! -e untracked.txt && cp a.txt b.txt"));
        let outcome = project.run_tasks(&[command_task()], &["--isolate", "--check", "grep -q committed b.txt"]);

        assert_eq!(outcome.exits(0).finished()["evidence"], "red_to_green");
        assert_eq!(project.git(&["diff", "--name-status", "HEAD", &project.branch()]), "A\tb.txt");
        assert_eq!(on_branch(project, "b.txt"), "committed");
        assert_eq!(project.checkout(), before);
        project.cli(&["show", "--diff"]).exits(0).mentions(&["+committed"]);
    });
}

#[test]
fn the_copy_is_of_the_chosen_ref() {
    let project = Project::new();
    project.write("a.txt", "early\n").init_repository().git(&["tag", "v1"]);
    project.write("a.txt", "late\n").git(&["commit", "-qam", "Later"]);
    project.model.always("command_executor", shell("cp a.txt b.txt"));
    project.run_tasks(&[command_task()], &["--isolate", "--ref", "v9"]).exits(2).mentions(&["v9"]);
    project.run_tasks(&[command_task()], &["--ref", "v1"]).exits(2).mentions(&["--isolate"]);
    assert!(project.model.requests().is_empty());

    project.run_tasks(&[command_task()], &["--isolate", "--ref", "v1"]).exits(0);
    assert_eq!(on_branch(&project, "b.txt"), "early");
    assert_eq!(project.git(&["rev-parse", &format!("{}~", project.branch())]), project.git(&["rev-parse", "v1"]));
}

#[test]
fn setup_runs_in_the_copy_and_its_files_are_not_delivered() {
    let project = Project::new();
    project.init_repository().write("agent.toml", "setup = 'touch installed'\ncheck = 'test -f installed'\n");
    let before = project.checkout();
    project.model.always("code_writer", fenced("a"));
    project.run_tasks(&[write_task("a.txt")], &["--isolate"]).exits(0);
    assert_eq!(project.git(&["ls-tree", "-r", "--name-only", &project.branch()]), "a.txt");
    assert_eq!(project.checkout(), before);
}

#[test]
fn a_paused_run_is_found_and_resumed_from_the_original_workspace() {
    let project = Project::new();
    project.write("mine.txt", "mine\n").init_repository();
    project.model.script("code_writer", [fenced("a").into(), Reply::raw(503, &[], "down"), fenced("b").into()]);
    let options = ["--isolate", "--check", "test -f a.txt -a -f b.txt", "--set", "model.retries=0"];
    let paused = project.run_tasks(&[write_task("a.txt"), write_task("b.txt")], &options).exits(3).finished();
    assert_eq!(project.cli(&["status", "--json"]).exits(0).json()["runs"][0]["run"], paused["run"]);
    project.write("mine.txt", "later\n").git(&["commit", "-qam", "Later"]);
    let before = project.checkout();

    project.cli(&["resume"]).exits(0);
    assert_eq!(["a.txt", "b.txt", "mine.txt"].map(|path| on_branch(&project, path)), ["a", "b", "mine"]);
    assert_eq!(project.checkout(), before);
}

#[test]
fn undo_of_an_isolated_run_leaves_the_checkout_alone() {
    let project = Project::new();
    project.init_repository().model.always("code_writer", fenced("a"));
    project.run_tasks(&[write_task("a.txt")], &["--isolate"]).exits(0);
    let before = project.write("a.txt", "a\n").checkout();
    project.cli(&["undo"]).mentions(&["discard"]);
    assert_eq!(project.checkout(), before);
}

#[test]
fn a_subfolder_of_a_repository_is_isolated_in_its_place() {
    let project = Project::new();
    project.write("a.txt", "inner\n").write("../top.txt", "top\n");
    for args in [&["init", "-q"][..], &["add", "top.txt", "project"], &["commit", "-qm", "Start"]] {
        project.git(&[&["-C", ".."], args].concat());
    }
    project.model.always("command_executor", shell("cp a.txt b.txt"));
    project.run_tasks(&[command_task()], &["--isolate"]).exits(0);
    assert_eq!(project.git(&["diff", "--name-status", "HEAD", &project.branch()]), "A\tproject/b.txt");
    assert_eq!(project.files(), ["a.txt"]);
}
