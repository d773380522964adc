//! Limits on memory, processes and output.

use super::*;

#[test]
fn a_command_is_stopped_at_each_limit_and_the_report_names_it() {
    let cases = [
        ("python3 -c 'import time; kept = b\"x\" * (100 << 20); time.sleep(300)'", "sandbox.memory_mb", 50),
        ("for i in $(seq 40); do setsid sleep 300 & done; sleep 300", "sandbox.processes", 20),
        ("yes", "sandbox.output_mb", 2),
    ];
    each_confinement(|project| {
        for (script, key, limit) in cases {
            let outcome = run(project, script, &[&format!("{key}={limit}")]).exits(1);
            assert_mentions(&outcome.rejection(), &[key, &format!("limit of {limit} ")]);
        }
    });
}

#[test]
fn reserved_and_shared_memory_do_not_count_against_the_limit() {
    let script = "python3 -c '
import mmap, os, time
reserved, shared = mmap.mmap(-1, 1 << 30), b\"x\" * (30 << 20)
for _ in range(3): os.fork()
time.sleep(0.5)'";
    run(&Project::new(), script, &["sandbox.memory_mb=120"]).exits(0);
}

#[test]
fn under_landlock_a_command_sets_resource_limits_only_for_itself() {
    let probes = [("own", "ulimit -n 64".to_owned()), ("other", "sleep 300 & prlimit --pid $! --nofile=64".to_owned())];
    assert_eq!(successes(&Project::new(), &probes, &["sandbox.backend=landlock"]), "own");
}

#[test]
fn bad_settings_are_refused_with_their_cause() {
    let project = Project::new();
    for (setting, word) in [
        ("sandbox.processes=0", "nonzero"),
        ("sandbox.connect=['localhost']", "HOST:PORT"),
        ("sandbox.connect=['localhost:99999']", "HOST:PORT"),
        ("sandbox.backend=wrapper", "sandbox.wrapper"),
        ("sandbox.backend=podman", "sandbox.image"),
    ] {
        run(&project, "touch ran", &[setting]).exits(2).mentions(&[word]);
    }
    run(&project, "touch ran", &["sandbox.backend=bubblewrap", "sandbox.connect=['localhost:80']"])
        .exits(2)
        .mentions(&["1024"]);
    assert!(!project.path("ran").exists());
}
