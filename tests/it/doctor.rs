//! Trying the sandbox and the rest of the set-up without a run.

use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::support::*;

#[test]
fn sandbox_run_gives_the_commands_output_and_status() {
    each_confinement(|project| {
        project.cli(&["sandbox", "run", "--", "sh", "-c", "echo $((6 * 7))x; exit 7"]).exits(7).mentions(&["42x"]);
        let printed = project.cli(&["sandbox", "run", "--", "printf", "[%s]", "a b", "$HOME;"]).exits(0).stdout;
        assert_eq!(printed.trim_end(), "[a b][$HOME;]");
    });
}

#[test]
fn sandbox_run_is_confined_as_a_run_is() {
    each_confinement(|project| {
        let outside = project.beside("elsewhere/escaped");
        project.cli(&["sandbox", "run", "--", "touch", "inside", outside.to_str().unwrap()]).exits(1);
        assert_eq!(project.files(), ["inside"]);
        assert!(!outside.exists());
    });
}

/// The names of the checks that failed.
#[track_caller]
fn failures(outcome: Outcome) -> Vec<String> {
    let report = outcome.json();
    let checks = report["checks"].as_array().unwrap();
    for name in ["sandbox", "git", "model", "check"] {
        assert!(checks.iter().any(|check| check["name"] == name && check["detail"].is_string()), "no {name}");
    }
    let failed = checks.iter().filter(|check| check["ok"] != true);
    let failed: Vec<String> = failed.map(|check| check["name"].as_str().unwrap().into()).collect();
    assert_eq!(report["ok"], failed.is_empty());
    outcome.exits(i32::from(!failed.is_empty()));
    failed
}

#[test]
fn doctor_passes_a_sound_setup_and_changes_nothing() {
    each_confinement(|project| {
        let before = project.write("agent.toml", "check = 'true'\n").init_repository().tree();
        project.model.always("doctor", "ok");
        assert_eq!(failures(project.cli(&["doctor", "--json"])), [""; 0]);
        project.cli(&["doctor"]).exits(0).mentions(&[&format!("{:?}", project.backend), "git", "scripted"]);
        assert_eq!(project.tree(), before);
    });
}

#[test]
fn doctor_names_a_refused_key_and_a_check_that_cannot_start() {
    let project = Project::new();
    project.write("agent.toml", "check = 'no-such-program'\n");
    project.model.always("doctor", Reply::raw(401, &[], "who are you?"));
    assert_eq!(failures(project.cli(&["doctor", "--json"])), ["model", "check"]);
}

/// Starts the program as on a kernel without Landlock, beside a bubblewrap that does not work.
fn without_sandbox(project: &Project, args: &[&str]) -> Outcome {
    project.install("bwrap", "echo 'no namespaces here' >&2; exit 1");
    let mut command = project.command(args);
    hide_landlock(&mut command);
    project.finish(&mut command)
}

fn hide_landlock(command: &mut Command) {
    let step = |code: u32, jf, k| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut filter = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ, 1, libc::SYS_landlock_create_ruleset as u32),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ];
    // SAFETY: between fork and exec this makes two system calls and allocates nothing.
    unsafe {
        command.pre_exec(move || {
            let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
            let is_set = libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0
                && libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program) == 0;
            if is_set { Ok(()) } else { Err(std::io::Error::last_os_error()) }
        });
    }
}

#[test]
fn with_no_sandbox_an_unattended_run_is_refused_unless_none_is_chosen() {
    let project = Project::new();
    project.model.always("command_executor", shell("touch ran.txt"));
    let checklist = project.checklist(&[command_task()]);
    let run = ["run", "--checklist", &checklist, "--yes"];
    without_sandbox(&project, &run).exits(2).mentions(&["no namespaces here", "sandbox.backend=none"]);
    without_sandbox(&project, &["sandbox", "run", "--", "touch", "ran.txt"]).exits(2);
    assert!(project.model.requests().is_empty() && project.files().is_empty());
    assert!(failures(without_sandbox(&project, &["doctor", "--json"])).contains(&"sandbox".to_owned()));

    without_sandbox(&project, &[&run[..], &["--set", "sandbox.backend=none"]].concat()).exits(0);
    assert_eq!(project.files(), ["ran.txt"]);
}

#[test]
fn a_blank_check_is_none_as_it_is_for_a_run() {
    let project = Project::new();
    project.write("agent.toml", "check = ' '\n");
    project.cli(&["doctor"]).mentions(&["none is configured or detected"]);
}
