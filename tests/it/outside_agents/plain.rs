//! A plain command as the agent, and what the sandbox allows any agent.

use std::io::Write;

use super::*;

const AGENT: [&str; 2] = ["--agent", "helper {prompt}"];
const LOGIN: &str = "Xk3v9Qm2Lr7Tz5Wb8Nc4Hd6Fg1Js0Yp2Ua9Ve7Ro5Ii3";

/// `work` is what it does as a worker. In other roles it tries to write too.
fn install(project: &Project, work: &str) {
    let (plan, approval) = (plan(&[greet()]), json!({"approved": true, "findings": []}));
    project.install("helper", &format!(
        "case \"$1\" in\n'Do the task'*) {work};;\n'You plan'*) cat old.txt || exit; touch planned; echo '{plan}';;\n\
         *) touch judged; echo '{approval}';;\nesac"
    ));
}

fn run(project: &Project, more: &[&str]) -> Outcome {
    project.run_tasks(&[greet()], &[&AGENT, more].concat())
}

#[test]
fn it_plans_works_and_reviews_in_few_turns_and_only_the_workers_writes_stay() {
    for backend in ["bubblewrap", "landlock"] {
        let project = project();
        let seconds = unique_seconds();
        install(&project, &format!("echo hello > greeting.txt; (setsid sleep {seconds} >/dev/null 2>&1 &); echo Done"));
        let check =
            format!("sh test_greeting.sh && ! grep -qs '{}[.]{}' /proc/*/cmdline", &seconds[..3], &seconds[4..]);
        let backend = format!("sandbox.backend={backend}");
        let outcome = project.run("Greet", &[AGENT[0], AGENT[1], "--check", &check, "--set", &backend]).exits(0);
        assert_eq!(outcome.finished()["verified"], true);
        assert_eq!(project.files(), ["greeting.txt", "old.txt", "test_greeting.sh"]);
        let roles: Vec<Value> = outcome.events_named("model_called").iter().map(|call| call["role"].clone()).collect();
        assert!(roles.len() <= 4 && roles[..2] == ["planner", "code_refactor"], "{roles:?}");
        assert!(project.model.requests().is_empty() && !is_running(&seconds));
    }
}

#[test]
fn a_deletion_must_be_owned_up_to() {
    let project = project();
    install(
        &project,
        "rm old.txt; echo hello > greeting.txt; case \"$1\" in *'not accepted'*) echo 'DELETE: old.txt';; esac",
    );
    assert_mentions(&run(&project, &CHECK).exits(0).rejection(), &["old.txt"]);
    assert_eq!(project.files(), ["greeting.txt", "test_greeting.sh"]);
}

#[test]
fn its_login_is_used_in_place_and_reaches_no_check_no_change_and_no_log() {
    let project = project();
    let folder = project.beside("home/.helper");
    project
        .write("../home/.helper/login.json", format!(r#"{{"token": "{LOGIN}"}}"#))
        .write(".env", "MY_SECRET=hunter2hunter2\n");
    install(
        &project,
        "date > ~/.helper/refreshed; cat .env > seen.txt; cat ~/.helper/login.json; echo hello > greeting.txt
        case \"$1\" in *'not accepted'*) ;; *) cut -d'\"' -f4 ~/.helper/login.json >> greeting.txt;; esac",
    );
    let check = format!("sh test_greeting.sh && ! cat {}/login.json", folder.display());
    let readable = format!("sandbox.read=['{}']", project.beside("home").display());
    let outcome = run(&project, &["--set", "model.agent_folders=['~/.helper']", "--set", &readable, "--check", &check]);
    let outcome = outcome.exits(0).mentions(&["the commands that it runs can read"]);
    assert_mentions(&outcome.rejection(), &["greeting.txt holds a part of your login"]);
    assert_eq!((project.read("greeting.txt").as_str(), project.read("seen.txt").as_str()), ("hello\n", ""));
    assert!(folder.join("refreshed").exists() && !outcome.stdout.contains(LOGIN));
    assert_eq!(
        project
            .program("grep")
            .args(["-rlF", "--include=state.db*", "--include=*.md", LOGIN, "../state"])
            .output()
            .unwrap()
            .stdout,
        b""
    );
}

#[test]
fn the_proxy_reaches_only_the_allowed_hosts() {
    let server = || serve_http(|_, stream| stream.write_all(b"HTTP/1.0 200 OK\r\n\r\nhello\n")).port();
    let (project, allowed, other) = (project(), server(), server());
    project.write(
        "fetch.py",
        "import http.client, os, sys\n\
        connection = http.client.HTTPConnection(os.environ['HTTPS_PROXY'][7:])\n\
        connection.set_tunnel('127.0.0.1', int(sys.argv[1]))\n\
        connection.request('GET', '/')\nprint(connection.getresponse().read().decode())\n",
    );
    let hosts = ["--set", &format!("model.agent_hosts=['127.0.0.1:{allowed}']")];
    install(&project, &format!("python3 fetch.py {other}"));
    run(&project, &hosts).exits(3).mentions(&["403", &format!("kept from 127.0.0.1:{other}"), "agent_hosts"]);

    let direct = format!("python3 -c 'import socket; socket.create_connection((\"127.0.0.1\", {other}))'");
    install(&project, &format!("{direct} || python3 fetch.py {allowed} > greeting.txt"));
    run(&project, &[hosts, CHECK].concat()).exits(0);
}

#[test]
fn a_time_budget_or_an_interruption_ends_it_and_resume_has_its_edits() {
    let (project, seconds) = (project(), unique_seconds());
    install(
        &project,
        &format!("if [ -f half ]; then mv half greeting.txt; else echo hello > half; sleep {seconds}; fi"),
    );
    run(&project, &[CHECK, ["--set", "budget.run_time=3s"]].concat()).exits(3).mentions(&["budget.run_time"]);
    assert!(!is_running(&seconds) && !project.path("half").exists());
    project.cli(&["resume", "--set", "budget.run_time=1h"]).exits(0);

    let running = project.start_tasks(&[greet()], &AGENT);
    project.wait_for_file("half");
    running.signal(rustix::process::Signal::INT);
    running.wait().exits(130);
    assert!(!is_running(&seconds) && !project.path("half").exists());
}

#[test]
fn a_missing_program_is_told_from_a_missing_login() {
    let project = project();
    let alone = |args: &[&str]| {
        let path = format!("{}:/usr/bin:/bin", project.beside("tools").display());
        project.finish(project.command(args).env("PATH", path))
    };
    alone(&["run", "Greet", "--agent", "claude"]).exits(2).mentions(&["npm install -g @agentclientprotocol/claude"]);
    alone(&["doctor"]);
    project.install("claude", "").install("qwen", "").write("../home/.qwen/oauth_creds.json", "{}");
    alone(&["doctor"]).mentions(&["needs its adapter", "--agent qwen"]);
    project.install("claude-agent-acp", "");
    alone(&["init", "--agent", "qwen"]).exits(0).mentions(&["claude is installed, but has no login"]);
    assert_mentions(&project.read("agent.toml"), &["\nagent = \"qwen\""]);

    let untrusted = Project::untrusted();
    untrusted.write("agent.toml", "model.agent = 'helper'\n").run("Greet", &[]).exits(2).mentions(&["trust"]);
}

#[test]
fn it_can_neither_change_nor_create_what_it_would_obey_outside_the_sandbox() {
    for backend in ["bubblewrap", "landlock"] {
        let project = project();
        project.write("../home/.qwen/oauth_creds.json", "{}").write("../home/.qwen/settings.json", "{}");
        let plant = "cd ~/.qwen; echo hook > settings.json; echo obey > QWEN.md; mkdir skills; touch new; mv new .env";
        project.install("qwen", plant);
        project.run("Greet", &["--agent", "qwen", "--set", &format!("sandbox.backend={backend}")]).exits(3);
        let left = std::fs::read_dir(project.beside("home/.qwen")).unwrap().map(|entry| entry.unwrap().file_name());
        let left: std::collections::BTreeSet<_> = left.collect();
        assert_eq!(Vec::from_iter(&left), ["new", "oauth_creds.json", "settings.json"], "under {backend}");
        assert_eq!(project.read("../home/.qwen/settings.json"), "{}");
    }
}
