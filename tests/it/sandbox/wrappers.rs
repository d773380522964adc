//! The wrapper back end, and the arguments that each preset gives to a stand-in for its program.

use std::fs;

use super::*;

/// Records each call's arguments, one to a line, and then does `then`.
fn install_recorder(project: &Project, name: &str, then: &str) {
    project.install(name, &format!("printf '%s\\n' \"$@\" >> {:?}\n{then}", project.beside("calls")));
}

fn recorded(project: &Project) -> String {
    fs::read_to_string(project.beside("calls")).unwrap()
}

#[test]
fn a_wrapper_gets_its_arguments_and_then_the_shell() {
    let project = Project::new();
    install_recorder(&project, "jail", "shift 2; exec \"$@\"");
    let settings = ["sandbox.backend=wrapper", "sandbox.wrapper=['jail', '--in={workspace}', '--net={network}']"];
    run(&project, "touch made", &settings).exits(0);
    assert!(project.path("made").exists());
    assert_eq!(
        recorded(&project),
        format!("--in={}\n--net=false\n/bin/sh\n-c\nsh job.sh\n", project.workspace().display())
    );
}

#[test]
fn a_container_is_confined_and_is_removed_at_the_time_limit() {
    for engine in ["docker", "podman"] {
        let project = Project::new();
        project.write(".git/HEAD", "ref: refs/heads/main\n").write(".env", "PASSED=canary-1234\n");
        install_recorder(&project, engine, "test $1 != run || sleep 300");
        let backend = format!("sandbox.backend={engine}");
        let settings =
            [&backend, "sandbox.image=tools", "sandbox.timeout=1s", "sandbox.env=['PASSED']", "sandbox.memory_mb=64"];
        assert_mentions(&run(&project, "", &settings).exits(1).rejection(), &["time limit"]);

        let calls = recorded(&project);
        let name = calls.lines().find_map(|line| line.strip_prefix("--name=")).unwrap();
        assert_mentions(&calls, &["--network=none", "--cap-drop=ALL", "--user=", "--memory=64m", "--pids-limit=4096"]);
        assert_mentions(&calls, &["/.git\",readonly", "source=/dev/null", "--env=PASSED\n", "tools\n-c\nsh job.sh\n"]);
        assert!(calls.ends_with(&format!("rm\n--force\n{name}\n")) && !calls.contains("canary"));
    }
}

#[test]
fn a_missing_image_stops_the_run() {
    let project = Project::new();
    project.install("docker", "echo no such image >&2; exit 1");
    run(&project, "touch ran", &["sandbox.backend=docker", "sandbox.image=tools"])
        .exits(2)
        .mentions(&["no such image"]);
    assert!(!project.path("ran").exists());
}

const NETSTAT: &str = "cat <<END
Active Internet connections (including servers)
Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)
tcp4       0      0  192.168.1.9.50123      192.168.1.1.443        ESTABLISHED
tcp6       0      0  ::1.5432               *.*                    LISTEN
tcp4       0      0  127.0.0.1.6379         *.*                    LISTEN
tcp46      0      0  *.8080                 *.*                    LISTEN
END";

#[test]
fn sandbox_exec_gets_paths_as_parameters_of_a_profile_that_denies_by_default() {
    let project = Project::new();
    project.write("api/.env", "TOKEN=canary-1234\n").install("netstat", NETSTAT);
    install_recorder(&project, "sandbox-exec", "");
    run(&project, "", &["sandbox.backend=sandbox-exec", "sandbox.connect=['localhost:5432']"]).exits(0);
    let (calls, workspace) = (recorded(&project), project.workspace().display().to_string());
    let (parameters, profile) = calls.split_once("\n-p\n").unwrap();
    assert!(!profile.contains(&workspace) && !profile.contains("*:*"));
    assert_mentions(profile, &["(deny default)", "/bin/sh\n-c\nsh job.sh"]);

    let rules_for = |path: String| -> String {
        let names = parameters.lines().filter_map(|line| line.strip_prefix("-D")?.strip_suffix(&format!("={path}")));
        names.flat_map(|name| profile.lines().filter(move |rule| rule.contains(&format!("\"{name}\"")))).collect()
    };
    assert_mentions(&rules_for(workspace.clone()), &["(allow file-read* file-write* (subpath"]);
    assert_mentions(&rules_for(format!("{workspace}/api/.env")), &["(deny file-read-data file-write*"]);
    assert_mentions(&rules_for(format!("{workspace}/api")), &["(deny file-write-unlink (literal"]);
    let closed: Vec<_> =
        profile.lines().filter_map(|rule| rule.strip_prefix("(deny network-outbound (remote ip ")).collect();
    assert_eq!(closed, [r#""localhost:6379"))"#, r#""localhost:8080"))"#]);
}

#[test]
fn sandbox_exec_starts_nothing_where_the_users_services_cannot_be_listed() {
    let project = Project::new();
    project.install("netstat", "exit 1");
    install_recorder(&project, "sandbox-exec", "");
    run(&project, "", &["sandbox.backend=sandbox-exec"]).exits(3).mentions(&["netstat"]);
    assert!(!project.beside("calls").exists());
}
