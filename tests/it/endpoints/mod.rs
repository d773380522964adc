//! Endpoints that differ from OpenAI's, or misbehave.

mod discovery;
mod limits;
mod outages;
mod quirks;
mod tool_calls;

use crate::support::*;

/// The writer gets `replies` first, and then a good one.
#[track_caller]
fn write_after(project: &Project, replies: impl IntoIterator<Item = Reply>, options: &[&str]) -> Outcome {
    project.model.script("code_writer", replies.into_iter().chain([fenced("a").into()]));
    project.run_tasks(&[write_task("a.txt")], options).exits(0)
}

/// The bodies of the writer's requests.
fn sent(project: &Project) -> Vec<Value> {
    let requests = project.model.requests().into_iter();
    requests.filter(|request| request.role == "code_writer").map(|request| request.body).collect()
}

fn whole(status: u16, body: Value) -> Reply {
    Reply::raw(status, &[("Content-Type", "application/json"), ("Retry-After", "0")], &body.to_string())
}

fn refusal(status: u16, message: &str) -> Reply {
    whole(status, json!({"error": {"message": message}}))
}

fn events(chunks: &[Value]) -> Reply {
    let body: String = chunks.iter().map(|chunk| format!("data: {chunk}\n\n")).collect();
    Reply::raw(200, &[("Content-Type", "text/event-stream")], &body)
}

fn delta(delta: Value) -> Value {
    json!({"choices": [{"delta": delta}]})
}

fn end(reason: &str) -> Value {
    json!({"choices": [{"finish_reason": reason}]})
}

fn with_usage(text: &str, usage: Value) -> Reply {
    events(&[json!({"usage": usage}), delta(json!({"content": text})), end("stop")])
}

fn writers_tokens(outcome: &Outcome) -> [u64; 2] {
    let call = outcome.events_named("model_called").into_iter().find(|call| call["role"] == "code_writer").unwrap();
    ["prompt_tokens", "completion_tokens"].map(|name| call[name].as_u64().unwrap())
}
