//! Retries and deadlines on the way to the model.

use std::time::Duration;

use crate::support::*;

#[track_caller]
fn succeeds_after(first: Reply, options: &[&str]) -> Project {
    let project = Project::new();
    project.model.script("code_writer", [first, fenced("a").into()]);
    project.run_tasks(&[write_task("a.txt")], options).exits(0);
    assert_eq!(project.files(), ["a.txt"]);
    project
}

#[test]
fn a_busy_endpoint_is_asked_again() {
    succeeds_after(Reply::raw(429, &[("Retry-After", "0")], r#"{"error": {"code": 429}}"#), &[]);
}

#[test]
fn a_silent_endpoint_is_asked_again_after_the_idle_deadline() {
    succeeds_after(Reply::stall(), &["--set", "model.idle_timeout=1s"]);
}

#[test]
fn a_slow_reply_is_waited_for() {
    let project = succeeds_after(Reply::from(fenced("slow")).after(Duration::from_millis(300)), &[]);
    assert_eq!(project.read("a.txt"), "slow\n");
}

#[test]
fn a_call_to_a_tool_that_was_not_offered_does_nothing() {
    succeeds_after(Reply::tool_calls(&[("run", shell("touch unasked.txt"))]), &[]);
}

#[test]
fn a_refused_key_stops_after_one_request() {
    let project = Project::new();
    project.model.always("planner", Reply::raw(401, &[], r#"{"error": {"message": "no"}}"#));
    assert_ne!(project.run("Write a file", &[]).mentions(&["401", "key"]).code, Some(0));
    assert_eq!(project.model.requests().len(), 1);
}

#[test]
fn several_calls_in_one_reply_are_each_answered() {
    let project = Project::with_profile(Profile::Large);
    project.write("one.txt", "first\n").write("two.txt", "second\n");
    let looks =
        Reply::tool_calls(&[("read_file", json!({"path": "one.txt"})), ("read_file", json!({"path": "two.txt"}))]);
    project.model.script("code_writer", [looks, fenced("a").into()]);
    project.run_tasks(&[write_task("a.txt")], &[]).exits(0);
    let body = project.model.requests().into_iter().rfind(|request| request.role == "code_writer").unwrap().body;
    assert_eq!(body["tools"][0]["type"], "function");
    let [asked, _, second] = body["messages"].as_array().unwrap().last_chunk().unwrap();
    assert_eq!(asked["tool_calls"][1]["id"], second["tool_call_id"]);
    assert_mentions(second["content"].as_str().unwrap(), &["second"]);
}
