//! The real programs from npm, with no account. CI runs only codex.

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;

struct Real {
    name: &'static str,
    project: Project,
}

impl Real {
    fn new(name: &'static str) -> Self {
        let project = project();
        let settings = format!(
            "model = 'scripted'\nmodel_provider = 'scripted'\n\
             [model_providers.scripted]\nname = 'scripted'\nwire_api = 'responses'\nbase_url = '{}'\n",
            project.model.url()
        );
        project.write("../home/.codex/config.toml", settings);
        Self { name, project }
    }

    /// As a worker, its model has it run one command in each turn.
    fn will_run(&self, commands: &[&str]) {
        let (name, commands) = (self.name, Vec::from_iter(commands.iter().map(|command| command.to_string())));
        let begun = AtomicUsize::new(0);
        let reply = Reply::with(move |request| {
            let body = request.body.to_string();
            let count = |words: &str| body.matches(words).count();
            // A request without tools is for a title or the like.
            let is_worker = count("Do the task below") > 0 && request.body["tools"][0].is_object();
            let turn = Some(count("That was not accepted")).filter(|_| is_worker);
            match turn
                .filter(|&turn| begun.fetch_max(turn + 1, Ordering::SeqCst) == turn)
                .and_then(|turn| commands.get(turn))
            {
                Some(command) if name == "claude" => tool_call("Bash", json!({"command": command})),
                Some(command) if name == "codex" => tool_call("exec_command", json!({"cmd": command})),
                Some(command) => tool_call("run_shell_command", json!({"command": command, "is_background": false})),
                None if count("You plan work") > 0 => plan(&[greet()]).into(),
                None => json!({"approved": true, "findings": []}).into(),
            }
        });
        for route in ["/messages", "/responses", "/chat/completions"] {
            self.project.model.always(route, reply.clone());
        }
    }

    fn command(&self, objective: &[&str]) -> Command {
        let url = self.project.model.url();
        let host = url.split('/').nth(2).unwrap();
        // In the place of its provider's, so that it can reach nothing else.
        let hosts = format!("model.agent_hosts=['{host}']");
        let mut command = self
            .project
            .command(&[&["run", "--yes", "--json", "--agent", self.name, "--set", &hosts], objective, &CHECK].concat());
        command.env("ANTHROPIC_BASE_URL", format!("http://{host}")).env("ANTHROPIC_API_KEY", "key-of-a-test");
        command.env("OPENAI_MODEL", "scripted");
        command
    }

    fn goes_through_the_gate(&self) {
        let (project, outside) = (&self.project, self.project.beside("elsewhere/escaped"));
        let right = format!("touch {}; echo hello > greeting.txt", outside.display());
        self.will_run(&["echo true > test_greeting.sh", &right]);
        let outcome = project.finish(&mut self.command(&["Greet"])).exits(0);
        assert_mentions(&outcome.rejection(), &["test_greeting.sh"]);
        assert_eq!((&outcome.finished()["verified"], project.read("test_greeting.sh").as_str()), (&json!(true), TEST));
        assert_eq!(project.files(), ["greeting.txt", "old.txt", "test_greeting.sh"]);
        let bodies = project.model.requests().into_iter().map(|request| request.body.to_string());
        let corrected = bodies.rev().find(|body| body.contains("That was not accepted")).unwrap();
        assert!(corrected.contains("echo true"), "the rejection did not go to the same conversation");
        assert!(!outside.exists() && !outcome.events_named("tool_called").is_empty());
    }

    fn dies_with_loopwright(&self) {
        let seconds = unique_seconds();
        self.will_run(&[&format!("touch begun; tail -f /dev/null -s {seconds}")]);
        let running = self.project.spawn(&mut self.command(&["--checklist", &self.project.checklist(&[greet()])]));
        self.project.wait_for_file("begun");
        drop(running);
        let workspace = self.project.workspace();
        let works_there =
            |entry: std::fs::DirEntry| std::fs::read_link(entry.path().join("cwd")).is_ok_and(|it| it == workspace);
        wait_for("its processes to end", || {
            (!std::fs::read_dir("/proc").unwrap().flatten().any(works_there)).then_some(())
        });
        assert!(!is_running(&seconds));
    }
}

fn try_out(name: &'static str) {
    Real::new(name).goes_through_the_gate();
    Real::new(name).dies_with_loopwright();
}

#[test]
#[ignore = "needs Node 22 and @agentclientprotocol/codex-acp"]
fn codex() {
    try_out("codex");
}

#[test]
#[ignore = "needs Node 22 and @agentclientprotocol/claude-agent-acp"]
fn claude() {
    try_out("claude");
}

#[test]
#[ignore = "needs Node 22 and @qwen-code/qwen-code"]
fn qwen() {
    try_out("qwen");
}
