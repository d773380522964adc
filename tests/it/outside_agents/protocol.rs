//! Permissions and errors over ACP, with a scripted agent.

use super::*;

fn run(project: &Project, argument: &str, more: &[&str]) -> Outcome {
    project.write("../tools/agent.py", include_str!("scripted_agent.py"));
    project.install("helper", r#"exec python3 "$(dirname "$0")/agent.py" "$@""#);
    project.run_tasks(&[greet()], &[&["--agent", &shell_words::join(["helper", argument])], &CHECK[..], more].concat())
}

#[test]
fn its_words_and_calls_are_events() {
    let outcome = run(&project(), "echo hello > greeting.txt", &[]).exits(0);
    let told: Vec<String> =
        outcome.events_named("tool_called").iter().map(|it| format!("{} {}", it["name"], it["arguments"])).collect();
    assert_mentions(&told[0], &["says", "I will run a command."]);
    assert_mentions(&told[1], &["execute", "echo hello"]);
}

#[test]
fn its_requests_go_by_the_command_rules_and_wait_for_an_answer() {
    let project = project();
    run(&project, "tee greeting.txt < old.txt", &["--set", "commands.deny=['tee *']", ONE_ATTEMPT[0], ONE_ATTEMPT[1]])
        .exits(1);
    assert!(!project.path("greeting.txt").exists());

    run(&project, "printf hello > greeting.txt", &["--set", "commands.ask=['printf *']"]).exits(3);
    assert_mentions(project.question()["text"].as_str().unwrap(), &["printf hello"]);
    project.answer("yes");
    project.cli(&["resume"]).exits(0);
    assert_eq!(project.read("greeting.txt"), "hello");
}

#[test]
fn a_usage_limit_pauses_until_it_lifts_and_a_missing_login_is_named() {
    let project = project();
    run(&project, "32003", &[]).exits(3).mentions(&["usage limit", "2099-01-01"]);
    run(&project, "32000", &[]).exits(3).mentions(&["has no login"]);
    project.install("helper", "echo broken >&2; exit 1");
    project.run("Greet", &["--agent", "helper"]).exits(3).mentions(&["helper failed", "broken"]);
}
