//! `loopwright mcp`, met through the official Python client and as raw JSON-RPC.

mod official;
mod protocol;
mod rights;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};

use crate::support::*;

struct Client {
    process: Child,
    lines: Receiver<String>,
    last_id: u64,
    /// The parameters of each progress notification so far.
    progress: Vec<Value>,
}

impl Client {
    fn raw(project: &Project, flags: &[&str]) -> Self {
        Self::start(project.command(&[&["mcp"], flags].concat())).greeted()
    }

    fn greeted(mut self) -> Self {
        let about = json!({"name": "test", "version": "1"});
        self.request("initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about}));
        self.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        self
    }

    /// `mode` is `auto` for the newest protocol, or `legacy` for the one with a handshake.
    fn official(project: &Project, mode: &str) -> Self {
        let server = project.command(&["mcp"]);
        let mut command = project.program(python_with(&["mcp==2.4.1"]).join("python"));
        command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/mcp_server/official_client.py")).arg(mode);
        command.arg(server.get_program()).args(server.get_args());
        command.envs(server.get_envs().filter_map(|(name, value)| Some((name, value?))));
        Self::start(command)
    }

    fn start(mut command: Command) -> Self {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (output, (sender, lines)) = (BufReader::new(process.stdout.take().unwrap()), channel());
        std::thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self { process, lines, last_id: 0, progress: Vec::new() }
    }

    fn send(&mut self, line: impl std::fmt::Display) {
        self.process.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    fn begin(&mut self, method: &str, params: Value) {
        self.last_id += 1;
        self.send(json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}));
    }

    /// The next message that is no notification. Any line that is not protocol fails the test.
    fn response(&mut self) -> Value {
        loop {
            let line = wait_for("a response", || self.lines.try_recv().ok());
            let message: Value = serde_json::from_str(&line).unwrap();
            assert_eq!(message["jsonrpc"], "2.0");
            if message["method"] != "notifications/progress" {
                return message;
            }
            self.progress.push(message["params"].clone());
        }
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.begin(method, params);
        let response = self.response();
        assert_eq!(response["id"], self.last_id, "{response}");
        response
    }

    #[track_caller]
    fn outcome(&mut self, name: &str, arguments: Value, is_error: bool) -> Value {
        let response = self.request("tools/call", json!({"name": name, "arguments": arguments}));
        let result = &response["result"];
        assert_eq!(result["isError"], is_error, "{response}");
        assert_eq!(result["content"][0]["text"], result["structuredContent"].to_string());
        result["structuredContent"].clone()
    }

    #[track_caller]
    fn call(&mut self, name: &str, arguments: Value) -> Value {
        self.outcome(name, arguments, false)
    }

    /// The cause and the hint.
    #[track_caller]
    fn refused(&mut self, name: &str, arguments: Value) -> String {
        let outcome = self.outcome(name, arguments, true);
        format!("{}\n{}", outcome["error"].as_str().unwrap(), outcome["hint"].as_str().unwrap())
    }

    fn read(&mut self, path: &str) -> Result<String, String> {
        let response = self.request("resources/read", json!({"uri": format!("loopwright://{path}")}));
        let text = response["result"]["contents"][0]["text"].as_str();
        text.map(str::to_owned).ok_or_else(|| response["error"]["message"].to_string())
    }

    #[track_caller]
    fn read_json(&mut self, path: &str) -> Value {
        serde_json::from_str(&self.read(path).unwrap()).unwrap()
    }

    /// Closes standard input, and gives the exit status.
    fn close(&mut self) -> Option<i32> {
        self.process.stdin.take();
        self.exit_status()
    }

    fn exit_status(&mut self) -> Option<i32> {
        wait_for("the server to end", || self.process.try_wait().unwrap()).code()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn tasks(tasks: &[Value]) -> Value {
    json!({"checklist": plan(tasks), "yes": true})
}

/// A run whose command writes `started`, and then hangs the first time that it is given.
fn hanging_run(project: &Project) -> Value {
    let hang = format!("touch started; sh -c 'sleep 600; :' {}", project.workspace().join("hanging").display());
    project.model.script("command_executor", [shell(&hang), shell("touch finished")]);
    tasks(&[command_task()])
}

#[track_caller]
fn assert_stopped_cleanly(project: &Project) {
    wait_for("the run to pause", || (project.show()["status"] == "paused").then_some(()));
    assert_eq!(project.show()["reason"], "interrupted");
    assert!(!project.path("started").exists());
    let processes = Command::new("ps").args(["-Aww", "-o", "args"]).output().unwrap().stdout;
    assert!(!String::from_utf8_lossy(&processes).contains(project.path("hanging").to_str().unwrap()));
}
