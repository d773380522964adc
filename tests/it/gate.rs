//! An attempt is accepted, or restored and tried again.

use crate::support::*;

#[test]
fn a_syntax_error_is_restored_before_the_next_attempt() {
    each_profile(|project| {
        let path = project.write("app.py", "def one():\n    return 0\n").path("app.py");
        let (sender, seen) = std::sync::mpsc::channel();
        let mended = Reply::with(move |_| {
            sender.send(std::fs::read_to_string(&path).unwrap()).unwrap();
            edit("    return 0", "    return 1")
        });
        project.model.script("code_refactor", [edit("    return 0", "    return (1").into(), mended]);
        let outcome = project.run_tasks(&[edit_task("app.py")], &[]).exits(0);

        assert_eq!(seen.try_recv().unwrap(), "def one():\n    return 0\n");
        assert_eq!(project.read("app.py"), "def one():\n    return 1\n");
        assert_mentions(&outcome.rejection(), &["syntax"]);
        if project.profile == Profile::Large {
            assert_mentions(&project.model.prompts("code_refactor")[1], &[&outcome.rejection()]);
        }
    });
}

#[test]
fn a_syntax_error_that_was_there_before_does_not_block_an_edit() {
    let project = Project::new();
    project
        .write("app.py", "x = 1\n\n\ndef broken(:\n    pass\n")
        .model
        .always("code_refactor", edit("x = 1", "x = 2"));
    project.run_tasks(&[edit_task("app.py")], &[]).exits(0);
}

#[test]
fn a_tasks_own_check_rejects_an_attempt_with_its_output() {
    each_profile(|project| {
        project.model.script("code_writer", [fenced("wrong"), fenced("right")]);
        let task = with(write_task("answer.txt"), "check", "tr a-z A-Z < answer.txt; grep -q right answer.txt");
        let outcome = project.run_tasks(&[task], &[]).exits(0);
        assert_eq!(project.read("answer.txt"), "right\n");
        assert!(outcome.rejection().contains("WRONG"));
        if project.profile == Profile::Large {
            assert!(project.model.prompts("code_writer")[1].contains("WRONG"));
        }
    });
}

#[test]
fn a_task_out_of_attempts_fails_and_blocks_those_that_follow() {
    each_profile(|project| {
        project.model.script("code_writer", ["x = (", "y = (", "z = ("].map(fenced));
        let outcome = project.run_tasks(&[write_task("a.py"), write_task("b.py")], &["--set", "limits.attempts=2"]);
        assert_eq!(outcome.exits(1).finished()["status"], "failed");
        assert_eq!(project.model.calls("code_writer"), 2);
        assert_eq!(project.task_statuses(), ["failed", "blocked"]);
        assert!(project.files().is_empty());
    });
}

#[test]
fn a_command_cannot_change_what_snapshots_exclude() {
    let project = Project::new();
    project.write("data/rows.csv", "1\n").model.always("command_executor", shell("rm -r data"));
    let outcome = project
        .run_tasks(&[command_task()], &["--set", "snapshots.exclude=['data']", "--set", "sandbox.backend=bubblewrap"]);
    // Without bubblewrap, which alone can do this, the run does not start.
    assert_ne!(outcome.code, Some(0));
    assert_eq!(project.read("data/rows.csv"), "1\n");
}
