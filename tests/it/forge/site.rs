//! What people do on a forge, through its API and with git.

use std::process::Command;
use std::time::Duration;

use super::text;
use crate::support::*;

pub const OWNER: &str = "owner";
pub const STRANGER: &str = "stranger";
/// Whose token Loopwright has. It may write, but is no administrator.
pub const AGENT: &str = "agent";

pub struct Site {
    pub port: u16,
    pub is_github: bool,
    /// With it, a request can be made in anyone's name.
    pub root_token: String,
    pub agent_token: String,
    /// Where people push.
    pub git_url: String,
}

impl Site {
    pub fn command(&self, project: &Project, args: &[&str]) -> Command {
        let mut command = project.command(args);
        command.env(if self.is_github { "GH_TOKEN" } else { "GITEA_TOKEN" }, &self.agent_token);
        command
    }

    /// Makes it the project's `origin`, with the project's commits.
    pub fn adopt(&self, project: &Project) {
        project.git(&["remote", "add", "origin", &format!("http://127.0.0.1:{}/{OWNER}/it.git", self.port)]);
        project.git(&["push", "-q", &self.git_url, "main"]);
    }

    /// `path` is below the repository, unless it starts with a slash.
    #[track_caller]
    pub fn call(&self, user: &str, method: &str, path: &str, body: Value) -> Value {
        let below = if path.starts_with('/') { String::new() } else { format!("/repos/{OWNER}/it/") };
        let target = format!("/api/{}{below}{path}", if self.is_github { "v3" } else { "v1" });
        let token = format!("Bearer {}", self.root_token);
        let headers = [("Authorization", token.as_str()), ("Sudo", user), ("Content-Type", "application/json")];
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let response = exchange(self.port, method, &target, &headers, body.as_bytes());
        assert!(response.status < 300, "{method} {path}: {} {}", response.status, response.body);
        serde_json::from_str(&response.body).unwrap_or_default()
    }

    #[track_caller]
    pub fn list(&self, path: &str) -> Vec<Value> {
        self.call(OWNER, "GET", path, Value::Null).as_array().cloned().unwrap_or_default()
    }

    pub fn open_issue(&self, user: &str, title: &str, body: &str) -> u64 {
        self.call(user, "POST", "issues", json!({"title": title, "body": body}))["number"].as_u64().unwrap()
    }

    pub fn label(&self, issue: u64) {
        self.call(OWNER, "POST", &format!("issues/{issue}/labels"), json!({"labels": ["loopwright"]}));
    }

    pub fn label_again(&self, issue: u64) {
        self.call(OWNER, "DELETE", &format!("issues/{issue}/labels"), Value::Null);
        self.label(issue);
    }

    pub fn comment(&self, user: &str, issue: u64, body: &str) {
        self.call(user, "POST", &format!("issues/{issue}/comments"), json!({"body": body}));
    }

    pub fn review_line(&self, user: &str, pull: u64, path: &str, body: &str) {
        let line = if self.is_github { "line" } else { "new_position" };
        let review = json!({"event": "COMMENT", "comments": [{"path": path, line: 1, "body": body}]});
        self.call(user, "POST", &format!("pulls/{pull}/reviews"), review);
    }

    /// The agent's comments on an issue, or in a pull request's conversation.
    pub fn said(&self, issue: u64) -> Vec<String> {
        of_agent(self.list(&format!("issues/{issue}/comments")))
    }

    pub fn said_on_lines(&self, pull: u64) -> Vec<String> {
        let of_review = |review: &Value| self.list(&format!("pulls/{pull}/reviews/{}/comments", review["id"]));
        of_agent(match self.is_github {
            true => self.list(&format!("pulls/{pull}/comments")),
            false => self.list(&format!("pulls/{pull}/reviews")).iter().flat_map(of_review).collect(),
        })
    }

    pub fn pulls(&self) -> Vec<Value> {
        self.list("pulls?state=all")
    }

    #[track_caller]
    pub fn wait_for_progress(&self, issue: u64, words: &str) -> String {
        until(words, || self.said(issue).into_iter().find(|body| body.contains(words)))
    }

    /// The only one, once it tells of so many runs.
    #[track_caller]
    pub fn wait_for_pull(&self, runs: usize) -> Value {
        until("the pull request", || {
            let pulls = self.pulls();
            assert!(pulls.len() <= 1, "{pulls:?}");
            pulls.into_iter().find(|pull| text(&pull["body"]).matches("### Run ").count() == runs)
        })
    }

    /// A person's commit, from a clone of their own.
    pub fn push_file(&self, project: &Project, branch: &str, name: &str, content: &str) -> String {
        let _ = std::fs::remove_dir_all(project.beside("clone"));
        project.git(&["clone", "-q", "-b", branch, &self.git_url, "../clone"]);
        project.write(&format!("../clone/{name}"), content);
        for args in [&["add", name][..], &["commit", "-qm", "A person's change"], &["push", "-q"]] {
            project.git(&[&["-C", "../clone"], args].concat());
        }
        project.git(&["-C", "../clone", "rev-parse", "HEAD"])
    }

    /// The branch's tip on the forge.
    pub fn fetch(&self, project: &Project, branch: &str) -> String {
        project.git(&["fetch", "-q", &self.git_url, branch]);
        project.git(&["rev-parse", "FETCH_HEAD"])
    }
}

fn of_agent(comments: Vec<Value>) -> Vec<String> {
    comments.iter().filter(|it| it["user"]["login"] == AGENT).map(|it| text(&it["body"]).to_owned()).collect()
}

#[track_caller]
pub fn until<T>(what: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    wait_for(what, || {
        std::thread::sleep(Duration::from_millis(100));
        poll()
    })
}
