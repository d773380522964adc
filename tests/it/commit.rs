//! `--commit` puts the run's changes, and only those, on a branch.

use crate::support::*;

const TEXT: &str = "first\n2\n3\n4\nlast\n";

fn commit_two_tasks(project: &Project, more: &[&str]) -> String {
    project.model.always("code_refactor", edit("first", "FIRST")).always("code_writer", fenced("made"));
    project.run_tasks(&[edit_task("a.txt"), write_task("new/b.txt")], &[&["--commit"], more].concat()).exits(0);
    project.branch()
}

fn changed(project: &Project, branch: &str) -> String {
    project.git(&["diff", "--name-status", "--no-renames", "HEAD", branch])
}

#[test]
fn each_accepted_task_is_one_commit_and_the_checkout_stays_where_it_is() {
    let project = Project::new();
    project.write("a.txt", TEXT).init_repository();
    let own_files =
        || ["HEAD", "index", "config", "refs/heads/main"].map(|name| project.bytes(&format!(".git/{name}")));
    let before = own_files();
    let branch = commit_two_tasks(&project, &[]);

    assert_eq!(branch, format!("loopwright/{}", project.show()["run"].as_str().unwrap()));
    assert_eq!(project.git(&["rev-parse", &format!("{branch}~2")]), project.git(&["rev-parse", "HEAD"]));
    assert_eq!(changed(&project, &format!("{branch}~1")), "M\ta.txt");
    assert_eq!(changed(&project, &branch), "M\ta.txt\nA\tnew/b.txt");
    assert_mentions(&project.git(&["log", "-1", "--format=%s", &branch]), &["Write new/b.txt"]);
    assert_eq!(own_files(), before);
    assert_eq!(project.read("new/b.txt"), "made\n");
    project.git(&["fsck", "--strict"]);
}

#[test]
fn undo_leaves_the_branch_and_says_so() {
    let project = Project::new();
    project.write("a.txt", TEXT).init_repository();
    let branch = commit_two_tasks(&project, &[]);
    assert_mentions(&project.cli(&["undo"]).exits(0).stderr, &[&branch]);
    assert_eq!(project.read("a.txt"), TEXT);
    assert_eq!(changed(&project, &branch), "M\ta.txt\nA\tnew/b.txt");
}

#[test]
fn the_users_uncommitted_work_stays_off_the_branch() {
    let project = Project::new();
    project.write("a.txt", TEXT).write("edited.txt", "old\n").init_repository();
    project.write("staged.txt", "mine\n").git(&["add", "staged.txt"]);
    project.write("a.txt", TEXT.replace("last", "mine")).write("edited.txt", "mine\n").write("new/mine.txt", "mine\n");
    let branch = commit_two_tasks(&project, &[]);

    assert_eq!(changed(&project, &branch), "M\ta.txt\nA\tnew/b.txt");
    assert_eq!(project.git(&["show", &format!("{branch}:a.txt")]), "FIRST\n2\n3\n4\nlast");
    assert_eq!(project.read("a.txt"), "FIRST\n2\n3\n4\nmine\n");
}

#[test]
fn uncommitted_lines_that_cannot_be_told_apart_from_the_runs_stay_off_the_branch() {
    for committed in ["a.txt", "other.txt"] {
        let project = Project::new();
        project.write(committed, "old\n").init_repository().write("a.txt", "mine\nfirst\nmine too\n");
        commit_two_tasks(&project, &[]);
        assert!(!project.git(&["log", "--patch", "--branches"]).contains("mine"));
        assert_eq!(project.read("a.txt"), "mine\nFIRST\nmine too\n");
    }
}

#[test]
fn ignored_files_check_outputs_and_rejected_attempts_stay_off_the_branch() {
    let project = Project::new();
    project.write(".gitignore", "*.log\n").write("old.txt", "old\n").init_repository();
    let script = "echo x > build.log; echo true > run.sh; chmod +x run.sh; ln -s run.sh link; mv old.txt 'né w.txt'";
    project.model.script("command_executor", [shell("touch rejected.txt; false"), shell(script)]);
    let task = with(command_task(), "description", "Rename old.txt");
    project.run_tasks(&[task], &["--commit", "--check", "echo ran >> check.out"]).exits(0);
    let format = "--format=%(objectmode) %(path)";
    let listing = project.git(&["-c", "core.quotePath=false", "ls-tree", "-r", format, &project.branch()]);
    assert_eq!(listing, "100644 .gitignore\n120000 link\n100644 né w.txt\n100755 run.sh");
}

#[test]
fn f10_a_commit_needs_no_identity_signature_or_hook() {
    each_confinement(|project| {
        project.write("a.txt", TEXT).init_repository().make_git_awkward();
        project.write("a.txt", TEXT.replace('\n', "\r\n"));
        let config = project.read(".git/config");
        let branch = commit_two_tasks(project, &[]);

        assert_eq!(project.git(&["show", &format!("{branch}:a.txt")]), "FIRST\n2\n3\n4\nlast");
        assert_eq!(project.read("a.txt"), "FIRST\r\n2\r\n3\r\n4\r\nlast\r\n");
        assert_eq!(project.read(".git/config"), config);
        assert!(!project.path("hook-ran").exists());
    });
}

#[test]
fn a_repository_without_commits_gets_a_first_one() {
    let project = Project::new();
    project.write("mine.txt", "mine\n").git(&["init", "-q"]);
    project.model.always("code_writer", fenced("made"));
    project.run_tasks(&[write_task("a.txt")], &["--commit"]).exits(0);
    assert_eq!(project.git(&["ls-tree", "-r", "--name-only", &project.branch()]), "a.txt");
    assert_eq!(project.git(&["branch", "--format=%(refname:short)"]), project.branch());
}

#[test]
fn a_workspace_may_be_a_subfolder_of_the_repository() {
    let project = Project::new();
    project.write("a.txt", TEXT).write("../top.txt", "top\n");
    for args in [&["init", "-q"][..], &["add", "top.txt", "project"], &["commit", "-qm", "Start"]] {
        project.git(&[&["-C", ".."], args].concat());
    }
    let branch = commit_two_tasks(&project, &[]);
    assert_eq!(changed(&project, &branch), "M\tproject/a.txt\nA\tproject/new/b.txt");
}

#[test]
fn a_run_that_is_taken_back_leaves_none_of_its_work_on_a_branch() {
    let project = Project::new();
    project.write("a.txt", TEXT).init_repository().model.always("code_writer", fenced("spoilt"));
    let options = ["--commit", "--check", "grep -q first a.txt", "--set", "limits.repairs=0"];
    project.run_tasks(&[write_task("a.txt"), write_task("b.txt")], &options).exits(1);
    for branch in project.git(&["branch", "--format=%(refname)"]).lines() {
        assert_eq!(changed(&project, branch), "");
    }
}

#[test]
fn outside_a_repository_a_branch_is_refused_before_any_model_call() {
    for flag in ["--commit", "--isolate"] {
        let project = Project::new();
        project.run("Write a file", &[flag]).exits(2).mentions(&["repository"]);
        assert!(project.model.requests().is_empty());
    }
}
