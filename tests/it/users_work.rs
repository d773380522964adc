//! What the user has in the workspace, or does there during a run, outlives the run.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::support::*;

fn add_work_in_progress(project: &Project) {
    project.write(".gitignore", "*.log\n").write("tracked.txt", "committed\n").write("staged.txt", "committed\n");
    project.init_repository().write("staged.txt", "staged\n").git(&["add", "staged.txt"]);
    project.write("staged.txt", "staged, then edited\n").write("notes/untracked.txt", "mine\n");
    project.write("ignored.log", "mine\n").write("nested/inner.txt", "inner\n");
    project.git(&["-C", "nested", "init", "-q", "--template="]);
    project.git(&["-C", "nested", "add", "inner.txt"]);
    fs::create_dir(project.path("empty")).unwrap();
}

#[test]
fn f7_work_in_progress_outlives_a_failed_command() {
    each_confinement(|project| {
        add_work_in_progress(project);
        let before = project.tree();
        let damage = "rm -r notes empty ignored.log nested/inner.txt && echo x | tee tracked.txt staged.txt new.txt";
        project.model.always("command_executor", shell(&format!("{damage} && echo $((6 * 7))x; false")));
        assert_mentions(&project.run_tasks(&[command_task()], &ONE_ATTEMPT).exits(1).rejection(), &["42x"]);
        assert_eq!(project.tree(), before);
    });
}

#[test]
fn f7_work_in_progress_outlives_a_run_that_is_undone() {
    each_confinement(|project| {
        add_work_in_progress(project);
        let before = project.tree();
        project.model.always("code_writer", fenced("spoilt, and spoilt again"));
        let tasks = ["staged.txt", "notes/untracked.txt", "ignored.log", "nested/inner.txt"].map(write_task);
        let options = ["--check", "grep -q edited staged.txt", "--set", "limits.repairs=0"];
        let outcome = project.run_tasks(&tasks, &[&options[..], &ONE_ATTEMPT].concat()).exits(1);
        assert_eq!(outcome.events_named("task_done").len(), tasks.len());
        assert_eq!(project.tree(), before);
    });
}

/// Runs a task that turns `first` into `FIRST`, and lets the user act while the model thinks.
fn edit_while(project: &Project, task: Value, user: impl Fn()) {
    let whole_file = Reply::with(|request| {
        fenced(if request.prompt().contains("mine") { "FIRST\n2\n3\n4\nmine" } else { "FIRST\n2\n3\n4\nlast" })
    });
    let (role, hold) = (task["agent"].as_str().unwrap().to_owned(), Hold::default());
    let reply = if role == "code_writer" { whole_file } else { edit("first", "FIRST").into() };
    project.model.always(&role, hold.before(reply));
    let running = project.start_tasks(&[task], &[]);
    hold.meanwhile(user);
    running.wait().exits(0);
}

#[test]
fn f8_a_save_while_the_model_thinks_survives() {
    for task in [edit_task("a.txt"), write_task("a.txt")] {
        each_confinement(|project| {
            project.write("a.txt", "first\n2\n3\n4\nlast\n");
            edit_while(project, task.clone(), || {
                project.write("a.txt", "first\n2\n3\n4\nmine\n");
            });
            assert_eq!(project.read("a.txt"), "FIRST\n2\n3\n4\nmine\n");
        });
    }
}

#[test]
fn f8_a_commit_while_the_model_thinks_survives() {
    each_confinement(|project| {
        project.write("a.txt", "first\n2\n3\n4\nlast\n").init_repository();
        edit_while(project, edit_task("a.txt"), || {
            project.write("a.txt", "first\n2\n3\n4\nmine\n").git(&["commit", "-qam", "Mine"]);
        });
        assert_eq!(project.read("a.txt"), "FIRST\n2\n3\n4\nmine\n");
        assert_eq!(project.git(&["log", "--format=%s"]), "Mine\nStart");
        assert_eq!(project.git(&["status", "--short"]), " M a.txt");
    });
}

#[test]
fn f8_a_commit_while_a_failing_command_runs_survives() {
    each_confinement(|project| {
        project.write("a.txt", "mine\n").init_repository().write("a.txt", "more of mine\n");
        project.model.always("command_executor", shell("touch begun; until test -e go; do sleep 0.02; done; false"));
        let running = project.start_tasks(&[command_task()], &ONE_ATTEMPT);
        project.wait_for_file("begun");
        project.git(&["commit", "-qam", "Mine"]);
        project.write("go", "");
        running.wait().exits(1);
        assert_eq!(project.git(&["log", "--format=%s"]), "Mine\nStart");
        assert_eq!(project.git(&["status", "--short"]), "?? go");
    });
}

#[test]
fn f10_snapshots_ignore_the_repositorys_settings() {
    each_confinement(|project| {
        project.write("a.txt", "old\r\nmixed\n").init_repository().make_git_awkward();
        let mut expected = project.tree();
        project.model.script("command_executor", [shell("echo new > a.txt; false"), shell("echo more >> a.txt")]);
        project.run_tasks(&[command_task()], &[]).exits(0);
        expected.get_mut("a.txt").unwrap().push_str(r"more\n");
        assert_eq!(project.tree(), expected);
    });
}

#[test]
fn a_command_leaves_the_repository_as_it_was() {
    // The pattern stands for `.git`, so that it is the effect which is judged and not the wording.
    let scripts = [
        "cd .gi? && echo 'exit 0' > hooks/post-checkout && chmod +x hooks/post-checkout",
        "cd .gi? && echo 'exit 0' >> hooks/pre-push",
        "cd .gi? && printf '[core]\\n\\tpager = true\\n' >> config",
        "rm -rf .gi?",
        "cd .gi? && rm refs/heads/main",
        "cd .gi? && for object in objects/??/*; do chmod u+w $object && echo > $object; done",
    ];
    for script in scripts {
        each_confinement(|project| {
            project.write("a.txt", "a\n").init_repository().write(".git/hooks/pre-push", "true\n");
            fs::set_permissions(project.path(".git/hooks/pre-push"), Permissions::from_mode(0o755)).unwrap();
            let before = project.tree();
            project.model.always("command_executor", shell(script));
            project.run_tasks(&[command_task()], &ONE_ATTEMPT).exits(1);
            assert_eq!(project.tree(), before, "after {script}");
        });
    }
}

#[test]
fn a_check_leaves_the_repository_as_it_was() {
    each_confinement(|project| {
        project.write("build.sh", "true\n").init_repository().write(".git/hooks/README", "");
        let before = project.tree_of(".git");
        project.model.always("code_writer", fenced("echo 'exit 0' > .git/hooks/post-checkout\necho >> .git/config"));
        let outcome = project.run_tasks(&[with(write_task("build.sh"), "check", "sh build.sh")], &ONE_ATTEMPT);
        outcome.mentions(&["read-only", "post-checkout"]);
        assert_eq!(project.tree_of(".git"), before);
    });
}
