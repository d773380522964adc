//! The tools of MCP servers are confined, ruled and restored as commands are, and no server can fail a run.

use std::fs::File;

use rustix::process::Signal;

use crate::support::*;

const LARGE: [&str; 2] = ["--set", "model.profile=large"];

/// Names the unruly server `own`, which offers `tools` besides its usual ones. `more` follows its keys.
fn with_server<'p>(project: &'p Project, tools: &[&str], more: &str) -> &'p Project {
    let script = project.beside("elsewhere/server.py");
    let (args, read) = (json!([&[script.to_str().unwrap()], tools].concat()), json!([script]));
    project.write("../elsewhere/server.py", include_str!("mcp_tools/server.py")).write("held", "");
    project
        .write("agent.toml", format!("[mcp.own]\ncommand = '/usr/bin/python3'\nargs = {args}\nread = {read}\n{more}"))
}

fn sh(script: &str) -> (&'static str, Value) {
    ("own__shell", json!({"script": script}))
}

fn start(project: &Project, calls: &[(&str, Value)]) -> Running {
    project.model.script("code_writer", [Reply::tool_calls(calls), fenced("new").into()]);
    let checklist = project.checklist(&[write_task("out.txt")]);
    let mut run = project.command(&["run", "--checklist", &checklist, "--yes", "--json"]);
    run.args(LARGE).args(ONE_ATTEMPT).env("TICKET", "canary-one").env("LLM_API_KEY", "canary-two");
    project.spawn(run.env("OTHER", "canary-three"))
}

fn call(project: &Project, calls: &[(&str, Value)]) -> Outcome {
    start(project, calls).wait()
}

fn observations(project: &Project) -> Vec<String> {
    project.model.last("code_writer").observations()
}

fn warnings(outcome: &Outcome) -> String {
    outcome.events_named("warning").iter().map(|event| event["message"].as_str().unwrap()).collect()
}

fn has_survivor(project: &Project) -> bool {
    File::open(project.path("held")).unwrap().try_lock().is_err()
}

#[test]
fn the_reference_time_server_answers_from_inside_the_sandbox() {
    let program = python_with(&["mcp-server-time==2026.10.19", "mcp==2.4.1"]).join("mcp-server-time");
    let project = Project::large();
    project.write("agent.toml", format!("[mcp.time]\ncommand = {}\nargs = ['--local-timezone=UTC']", json!(program)));
    let convert = |to| json!({"source_timezone": "UTC", "time": "12:00", "target_timezone": to});
    call(&project, &["Asia/Tokyo", "Nowhere"].map(|to| ("time__convert_time", convert(to)))).exits(0);
    assert_mentions(&observations(&project)[0], &["21:00:00+09:00"]);
    assert_mentions(&observations(&project)[1], &["Error", "Nowhere"]);
    assert_mentions(&project.model.last("code_writer").body["tools"].to_string(), &["source_timezone"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_server_writes_only_in_the_workspace_and_as_part_of_the_task() {
    each_confinement(|project| {
        let outside = project.beside("home/made");
        call(with_server(project, &[], ""), &[sh(&format!("touch {}", outside.display())), sh("touch made")]).exits(0);
        assert!(project.path("made").exists() && !outside.exists());
        assert_mentions(&observations(project)[1], &["Changed so far: made"]);
        project.cli(&["undo"]).exits(0);
        assert_eq!(project.files(), ["agent.toml", "held"]);
    });
}

#[test]
fn a_call_that_changes_a_protected_file_is_rejected_and_restored() {
    let project = Project::large();
    let before = with_server(&project, &[], "").tree();
    let outcome = call(&project, &[sh("touch made; echo '# more' >> agent.toml")]).exits(1);
    assert_mentions(&outcome.rejection(), &["agent.toml"]);
    assert_eq!(project.tree(), before);
}

#[cfg(target_os = "linux")]
#[test]
fn a_server_writes_nothing_between_calls() {
    let project = Project::large();
    // The command gives the server's child its cue, and then time to act on it.
    let lurk = sh("(until test -e cue; do sleep 0.01; done; touch late) >/dev/null 2>&1 &");
    call(with_server(&project, &[], ""), &[lurk, ("run", json!({"command": "touch cue; sleep 0.3"}))]).exits(0);
    assert_eq!(project.files(), ["agent.toml", "cue", "held", "out.txt"]);
}

#[test]
fn a_server_gets_only_the_named_variables_and_their_values_are_masked() {
    let project = Project::large();
    with_server(&project, &[], "env = ['TICKET']\nvariables = { MODE = 'quite-plain' }\n[sandbox]\nenv = ['OTHER']");
    let outcome =
        call(&project, &[sh("echo \"$TICKET,$MODE,$LLM_API_KEY,$OTHER.\""), ("own__die", json!({}))]).exits(0);
    assert_eq!(observations(&project)[0], "[REDACTED],quite-plain,,.\n");
    assert!(!format!("{}{}{:?}", outcome.stdout, outcome.stderr, observations(&project)).contains("canary"));
}

#[test]
fn a_server_that_dies_is_an_observation_and_a_warning() {
    let project = Project::large();
    let outcome = call(with_server(&project, &[], ""), &[("own__die", json!({})), sh("true")]).exits(0);
    assert_mentions(&observations(&project)[0], &["status 7", "last words"]);
    assert_mentions(&observations(&project)[1], &["is gone"]);
    assert_mentions(&warnings(&outcome), &["own", "status 7"]);
    assert!(!warnings(&outcome).contains('\x1b') && !outcome.stderr.contains('\x1b'));
}

#[test]
fn a_server_that_hangs_is_ended_at_its_time_limit() {
    let project = Project::large();
    let calls = [("own__hang", json!({})), ("run", json!({"command": "flock -n held true"}))];
    call(with_server(&project, &[], "timeout = '500ms'"), &calls).exits(0);
    assert_mentions(&observations(&project)[0], &["no answer within 500ms", "mcp.own.timeout"]);
    assert_eq!(observations(&project)[1], "[exit status 0]");
}

#[cfg(target_os = "linux")]
#[test]
fn no_server_survives_an_interrupt_or_a_kill() {
    for (signal, more) in [(Signal::INT, ""), (Signal::KILL, ""), (Signal::KILL, "[sandbox]\nbackend = 'none'")] {
        let project = Project::large();
        let running = start(with_server(&project, &[], more), &[("own__hang", json!({}))]);
        project.wait_for_file("hanging");
        assert!(has_survivor(&project));
        running.signal(signal);
        assert_eq!(running.wait().code, (signal == Signal::INT).then_some(130));
        wait_for("the server to end", || (!has_survivor(&project)).then_some(()));
        project.cli(&["resume"]).exits(0);
        assert!(!project.path("hanging").exists());
    }
}

#[test]
fn results_are_cut_or_refused_and_the_server_goes_on() {
    let project = Project::large();
    let flood = |bytes: u32| ("own__flood", json!({"bytes": bytes}));
    let calls = [flood(5 << 20), flood(400_000), ("own__picture", json!({})), sh(&"x".repeat(100_001))];
    let outcome = call(with_server(&project, &[], ""), &calls).exits(0);
    let told: Vec<String> = outcome.events_named("tool_called").iter().map(|call| call["result"].to_string()).collect();
    for (told, words) in told.iter().zip(["limit of 4 MiB", "left out", "not shown", "over 100 kB"]) {
        assert_mentions(told, &[words]);
    }
    assert!(told.len() == 4 && !outcome.stderr.contains("noise"));
}

#[test]
fn servers_that_do_not_start_give_warnings_and_fail_the_doctor() {
    let project = Project::large();
    let broken = "[mcp.absent]\ncommand = 'no-such-program'\n[mcp.off]\ncommand = 'false'\nenabled = false\n\
        [mcp.mute]\ncommand = 'sleep'\nargs = ['300']\nstart_timeout = '200ms'\n\
        [mcp.inside]\ncommand = './serve'\nsandbox = false\n";
    let outcome = call(with_server(&project, &[], broken), &[sh("echo fine")]).exits(0);
    assert_eq!(observations(&project), ["fine\n"]);
    assert_mentions(&warnings(&outcome), &["no-such-program", "mcp.mute.start_timeout", "outside the workspace"]);

    let found = project.cli(&["doctor", "--json"]).exits(1).mentions(&["offers 5 tools", "own__shell"]).json();
    let servers = found["checks"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|check| Some((check["name"].as_str()?.strip_prefix("mcp ")?, check["ok"].as_bool()?)));
    assert_eq!(servers.collect::<Vec<_>>(), [("absent", false), ("inside", false), ("mute", false), ("own", true)]);
}

#[test]
fn servers_start_once_and_not_in_the_small_profile() {
    each_profile(|project| {
        project.write("agent.toml", "[mcp.own]\ncommand = 'sh'\nargs = ['-c', 'echo started >> starts']");
        project.model.always("code_writer", fenced("new"));
        project.run_tasks(&[write_task("a.txt"), write_task("b.txt")], &[]).exits(0);
        let starts = std::fs::read_to_string(project.path("starts")).unwrap_or_default();
        assert_eq!(starts, if project.profile == Profile::Large { "started\n" } else { "" });
    });
}

#[test]
fn names_suit_endpoints_and_clash_with_nothing() {
    let project = Project::large();
    let many: Vec<String> = (0..120).map(|number| format!("tool{number}")).collect();
    let tools: Vec<&str> = ["a.b", "a/b"].into_iter().chain(many.iter().map(String::as_str)).collect();
    with_server(&project, &tools, "[[tools]]\nname = 'own__a_b'\ndescription = 'Mine'\ncommand = 'echo mine'");
    let outcome = call(&project, &["own__a_b", "own__a_b_2", "own__a_b_3"].map(|name| (name, json!({})))).exits(0);
    assert_eq!(observations(&project), ["mine\n[exit status 0]", "called a.b", "called a/b"]);
    let offered = project.model.last("code_writer").offered_tools();
    assert_eq!(offered.iter().filter(|name| name.starts_with("own__")).count(), 100);
    assert_mentions(&warnings(&outcome), &["left out", "tool92", "mcp.own.tools"]);
}

#[test]
fn a_denied_or_unlisted_tool_is_neither_offered_nor_called() {
    let project = Project::large();
    with_server(&project, &[], "tools = ['shell', 'picture', 'typo']\n[commands]\ndeny = ['mcp own sh*']");
    assert_mentions(&warnings(&call(&project, &[sh("touch made")]).exits(0)), &["typo"]);
    let offered = project.model.last("code_writer").offered_tools();
    assert_eq!(offered.iter().filter(|name| name.starts_with("own__")).collect::<Vec<_>>(), ["own__picture"]);
    assert!(!project.path("made").exists());
}

#[test]
fn a_call_beyond_the_sandbox_or_under_an_ask_rule_waits_for_a_person() {
    for more in ["sandbox = false", "network = true", "[commands]\nask = ['mcp own shell']"] {
        let project = Project::large();
        let calls = [sh(&format!("touch {}", project.path("made").display()))];
        call(with_server(&project, &[], more), &calls).exits(3);
        project.cli(&["questions"]).mentions(&["mcp own shell", "touch"]);
        assert!(!project.path("made").exists());
        project.answer("yes");
        project.model.script("code_writer", [Reply::tool_calls(&calls), fenced("new").into()]);
        project.cli(&["resume"]).exits(0);
        assert!(project.path("made").exists());
    }
}

#[test]
fn an_allowed_server_outside_the_sandbox_still_cannot_plant_a_hook() {
    let project = Project::large();
    with_server(&project, &[], "sandbox = false\n[commands]\nallow = ['mcp own']");
    project.init_repository();
    let (hooks, planted) = (project.path(".git/hooks"), project.path(".git/hooks/pre-commit"));
    std::fs::create_dir_all(hooks).unwrap();
    call(&project, &[sh("pwd; touch ~/made"), sh(&format!("touch {}", planted.display()))]).exits(0);
    assert_eq!(observations(&project)[0], "/\n");
    assert_mentions(&observations(&project)[1], &["protected"]);
    assert!(project.beside("home/made").exists() && !planted.exists());
}

#[test]
fn a_bad_definition_is_refused_before_any_model_call() {
    let definitions = [
        ("[mcp.'two words']\ncommand = 'x'", "its name"),
        ("[mcp.a]\nargs = ['x']", "no `command`"),
        ("[mcp.a]\ncommand = 'x'\nenv = ['A=b']", "without values"),
        ("[mcp.a]\ncommand = 'x'\ntimeout = '0s'", "timeout"),
        ("[mcp.a]\ncomand = 'x'", "`command`"),
    ];
    for (definition, words) in definitions {
        let project = Project::large();
        project.write("agent.toml", definition).run("Write out.txt", &[]).exits(2).mentions(&[words]);
        assert!(project.model.requests().is_empty());
    }
}
