//! `[notify]`: the webhook and the command.

use std::io::Write;
use std::sync::mpsc::{self, Receiver};

use crate::support::*;

/// A webhook that answers with these statuses in turn: its URL, and the bodies that it got.
fn webhook(statuses: &'static [u16]) -> (String, Receiver<Value>) {
    let ((sender, bodies), mut statuses) = (mpsc::channel(), statuses.iter());
    let address = serve_http(move |request, stream| {
        let Some(status) = statuses.next() else { return Ok(()) };
        sender.send(serde_json::from_slice(&request.body).unwrap()).unwrap();
        write!(stream, "HTTP/1.1 {status} X\r\ncontent-length: 0\r\nconnection: close\r\n\r\n")
    });
    (format!("http://{address}/hidden-path"), bodies)
}

#[test]
fn the_webhook_gets_escaped_text_and_a_second_try() {
    let (project, (url, bodies)) = (Project::new(), webhook(&[503, 200]));
    project.write("agent.toml", "[notify]\nwebhook_env = 'HOOK'").write(".env", format!("HOOK={url}"));
    project.model.always("code_writer", fenced("a"));
    project.run_tasks(&[with(write_task("a.txt"), "description", "Write <!channel>")], &[]).exits(0);
    let body = bodies.try_iter().nth(1).unwrap();
    assert_eq!([&body["event"], &body["report"]], [&json!("done"), &project.show()["report"]]);
    assert_mentions(body["text"].as_str().unwrap(), &["&lt;!channel&gt;", "not verified"]);
}

#[test]
fn failed_notifications_only_warn_and_hide_the_url() {
    let (project, (url, _bodies)) = (Project::new(), webhook(&[404]));
    project.write("agent.toml", format!("[notify]\nwebhook = '{url}'\ncommand = 'sleep 600'\ntimeout = '1s'"));
    project.model.always("code_writer", fenced("a"));
    let outcome = project.run_tasks(&[write_task("a.txt")], &[]).exits(0).mentions(&["webhook failed", "end in time"]);
    assert_eq!(outcome.finished()["status"], "done");
    let settings = project.cli(&["config", "show"]).exits(0).stdout;
    assert!(!(outcome.stderr + &settings).contains("hidden-path"));
}

#[test]
fn the_command_hears_of_a_question_once_and_runs_elsewhere() {
    let project = Project::new();
    let script = r#"touch stray; (echo "$LOOPWRIGHT_EVENT"; cat) >> "$HOME/heard""#;
    project.write("agent.toml", format!("[notify]\ncommand = '{script}'"));
    project.model.always("planner", plan(&[write_task("a.txt")]));
    project.cli(&["run", "Write a.txt"]).exits(3);
    project.cli(&["resume"]).exits(3);
    let heard = project.read("../home/heard");
    let input: Value = serde_json::from_str(heard.strip_prefix("question\n").unwrap()).unwrap();
    assert_eq!(input["question"], project.question()["id"]);
    assert_eq!(project.files(), ["agent.toml"]);
}

#[test]
fn discord_and_ntfy_find_their_parts_in_the_same_request() {
    let (project, (sender, requests)) = (Project::large(), mpsc::channel());
    let address = serve_http(move |request, stream| {
        sender.send((request.headers.clone(), serde_json::from_slice::<Value>(&request.body).unwrap())).unwrap();
        write!(stream, "HTTP/1.1 204 X\r\nconnection: close\r\n\r\n")
    });
    project.write("agent.toml", format!("[notify]\nwebhook = 'http://{address}/topic'"));
    let tasks: Vec<Value> =
        (0..20).map(|n| task(&format!("``` @everyone {n} {}", "long ".repeat(30)), &format!("{n}.txt"))).collect();
    project.model.always("planner", plan(&tasks));
    project.cli(&["run", "Write them"]).exits(3);
    let (headers, body) = requests.recv().unwrap();
    let content = body["content"].as_str().unwrap();
    assert!(content.chars().count() <= 2000 && content.matches("```").count() == 2 && content.contains("@everyone"));
    assert_eq!(body["allowed_mentions"], json!({"parse": []}));
    assert_eq!([&headers["x-template"], &headers["x-message"]], ["yes", "{{.message}}"]);
}
