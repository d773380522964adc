//! The sandbox that stands in where bubblewrap is missing.

use crate::support::*;

fn run(project: &Project, command: &str) -> Outcome {
    project.model.always("command_executor", shell(command));
    project.run_tasks(&[command_task()], &["--set", "sandbox.backend=landlock", "--set", "limits.attempts=1"])
}

#[test]
fn a_command_writes_only_inside_the_workspace_and_the_run_names_the_back_end() {
    let project = Project::new();
    let outside = project.beside("elsewhere/escaped.txt");
    run(&project, "echo in > in.txt").exits(0).mentions(&["landlock"]);
    run(&project, &format!("echo out > {}", outside.display())).exits(1);
    assert_eq!(project.read("in.txt"), "in\n");
    assert!(!outside.exists());
}

#[test]
fn a_command_reads_neither_the_home_folder_nor_the_programs_environment() {
    let project = Project::new();
    std::fs::write(project.beside("home/private.txt"), "private").unwrap();
    run(&project, &format!("cat {}", project.beside("home/private.txt").display())).exits(1);
    run(&project, "cat /proc/$PPID/environ").exits(1);
}
