//! A change to watched files starts one run, unless a run made it.
//! That something started nothing shows in the next run, which would have been told of it.

use super::*;

fn watching(more: &str) -> Project {
    let watch = "[[watch]]\nname = 'job'\npaths = ['src/**']\ndebounce = '200ms'\nobjective = 'Write the file'";
    let project = project(&format!("{watch}\n{more}"));
    let count = std::sync::atomic::AtomicU32::new(0);
    let next = move || count.fetch_add(1, std::sync::atomic::Ordering::SeqCst);
    project.model.always("planner", Reply::with(move |_| plan(&[write_task(&format!("src/made_{}.txt", next()))])));
    project.write("src/a.txt", "a\n");
    project
}

/// What each run was told.
fn changes(project: &Project) -> Vec<String> {
    let told = |prompt: &String| Some(prompt.split_once("have changed: ")?.1.lines().next()?.to_owned());
    project.model.prompts("planner").iter().map(|prompt| told(prompt).unwrap_or_default()).collect()
}

#[test]
fn each_save_by_renaming_starts_one_run() {
    let project = watching("");
    let daemon = start(&project, &[]);
    for save in 1..=2 {
        project.write("src/a.txt.new", format!("save {save}\n"));
        std::fs::rename(project.path("src/a.txt.new"), project.path("src/a.txt")).unwrap();
        daemon.wait_for_log(" ended ", save);
    }
    assert_eq!(changes(&project), ["src/a.txt", "src/a.txt"]);
}

#[test]
fn reading_and_the_writes_of_a_run_or_its_check_start_nothing() {
    let project = watching("check = 'echo ran >> src/check.log'");
    let daemon = start(&project, &[]);
    project.write("src/deep/b.txt", "b\n");
    daemon.wait_for_log(" ended ", 1);
    // In one step, or the daemon might see the file while it is empty.
    project.write("../same.txt", project.read("src/a.txt")).write("unwatched.txt", "c\n");
    std::fs::rename(project.beside("same.txt"), project.path("src/a.txt")).unwrap();
    std::fs::remove_file(project.path("src/deep/b.txt")).unwrap();
    daemon.wait_for_log(" ended ", 2);

    assert_eq!(changes(&project), ["src/deep/b.txt (new)", "src/deep/b.txt (deleted)"]);
    assert!(project.path("src/made_0.txt").exists() && project.path("src/check.log").exists());
}

#[test]
fn an_edit_during_a_run_gets_the_next_run() {
    let (project, hold) = (watching(""), Hold::default());
    project.model.always("code_writer", hold.before(fenced("out")));
    let daemon = start(&project, &[]);
    project.write("src/b.txt", "b\n");
    hold.meanwhile(|| project.write("src/a.txt", "edited\n"));
    daemon.wait_for_log(" ended ", 2);
    assert_eq!(changes(&project), ["src/b.txt (new)", "src/a.txt"]);
    assert_eq!(project.read("src/a.txt"), "edited\n");
}

#[test]
#[cfg(target_os = "linux")]
fn ignored_folders_cost_no_watches() {
    let project = watching("");
    project.write(".gitignore", "built/\n");
    for number in 0..1000 {
        for folder in ["src/built", "node_modules"] {
            std::fs::create_dir_all(project.path(&format!("{folder}/{number}"))).unwrap();
        }
    }
    let daemon = start(&project, &[]);
    let handles = std::fs::read_dir(format!("/proc/{}/fdinfo", daemon.id())).unwrap();
    let details: String = handles.flatten().filter_map(|entry| std::fs::read_to_string(entry.path()).ok()).collect();
    assert_eq!(details.matches("inotify wd:").count(), 2);
}

#[test]
fn a_watcher_that_cannot_start_gives_way_to_polling() {
    for limit in ["max_inotify_instances", "max_inotify_watches"] {
        let project = watching("");
        // The limit holds only in the daemon's own user namespace.
        let limited = |program: &std::process::Command| {
            let mut command = project.program("unshare");
            command.args(["-Ur", "sh", "-c", &format!("echo 0 > /proc/sys/user/{limit} && exec \"$@\""), "sh"]);
            command.arg(program.get_program()).args(program.get_args());
            command.envs(program.get_envs().filter_map(|(name, value)| Some((name, value?))));
            command
        };
        if !limited(&project.program("true")).output().is_ok_and(|output| output.status.success()) {
            return eprintln!("skipped: there are no user namespaces here");
        }
        let daemon = project.spawn(&mut limited(&project.command(&["daemon"])));
        daemon.wait_for_log("ready", 1);
        project.write("src/a.txt", "edited\n");
        daemon.wait_for_log(" queued ", 1);
        stop(daemon).mentions(&["cannot watch", "polling"]);
    }
}

#[test]
fn polling_can_be_asked_for() {
    let project = watching("[daemon]\npoll = '100ms'");
    let daemon = start(&project, &[]);
    project.write("src/a.txt", "edited\n");
    daemon.wait_for_log(" ended ", 1);
    assert_eq!(changes(&project), ["src/a.txt"]);
}

#[test]
fn a_change_while_the_daemon_was_down_starts_one_run() {
    let project = watching("");
    stop(start(&project, &[]));
    project.write("src/a.txt", "meanwhile\n");
    for file in [None, Some("src/b.txt")] {
        let daemon = start(&project, &[]);
        if let Some(file) = file {
            project.write(file, "b\n");
        }
        daemon.wait_for_log(" ended ", 1);
        stop(daemon);
    }
    assert_eq!(changes(&project), ["src/a.txt", "src/b.txt (new)"]);
}
