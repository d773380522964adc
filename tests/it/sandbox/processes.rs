//! No command waits for a person, and no process outlives its command.

use std::fs::File;

use rustix::process::Signal;

use super::*;

/// Every process of the script inherits a lock, which is free again once the last of them has ended.
const HOLD: &str = "exec 9< held; flock 9";
const DETACH: &str = "sleep 300 & setsid sleep 300 & (setsid sh -c 'sleep 300 & touch detached' &)
until test -e detached; do sleep 0.01; done";

fn has_survivor(project: &Project) -> bool {
    File::open(project.path("held")).unwrap().try_lock().is_err()
}

fn with_and_without_a_sandbox(test: impl Fn(&Project, &[&str])) {
    each_confinement(|project| test(project.write("held", ""), &[]));
    test(Project::new().write("held", ""), &["sandbox.backend=none"]);
}

#[test]
fn nothing_waits_for_a_terminal_an_editor_or_a_pager() {
    each_confinement(|project| {
        let git = "git -c user.name=a -c user.email=a@example.com";
        let setup = format!("cd $TMPDIR && git init -q && {git} commit -q --allow-empty -m first");
        let probes = [
            ("read", "read x".to_owned()),
            ("terminal", "read x < /dev/tty".to_owned()),
            ("log", format!("{setup} && git --paginate log")),
            ("editor", format!("cd $TMPDIR && {git} commit --allow-empty")),
        ];
        assert_eq!(successes(project, &probes, &[]), "log");
    });
}

#[test]
fn a_command_that_ignores_signals_ends_at_its_limit_with_its_output() {
    with_and_without_a_sandbox(|project, settings| {
        let script = format!("{HOLD}; echo $((6 * 7))x; sh -c 'trap \"\" TERM; sleep 300' | cat");
        let outcome = run(project, &script, &[settings, &["sandbox.timeout=500ms"]].concat()).exits(1);
        assert_mentions(&outcome.rejection(), &["42x", "time limit"]);
        assert!(!has_survivor(project));
    });
}

#[test]
fn detached_processes_end_with_the_shell() {
    with_and_without_a_sandbox(|project, settings| {
        run(project, &format!("{HOLD}; {DETACH}; echo up"), settings).exits(0);
        assert!(!has_survivor(project));
    });
}

#[test]
fn detached_processes_end_when_the_program_is_killed() {
    with_and_without_a_sandbox(|project, settings| {
        let running = project.spawn(&mut command_for(project, &format!("{HOLD}; {DETACH}; sleep 300"), settings));
        project.wait_for_file("detached");
        assert!(has_survivor(project));
        running.signal(Signal::KILL);
        wait_for("the command's processes to end", || (!has_survivor(project)).then_some(()));
    });
}
