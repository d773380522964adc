//! A mock of GitHub's API for one repository, as an Enterprise server would have it. Git goes to a folder.

use std::collections::HashMap;
use std::io::Write;
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use reqwest::Url;

use super::openapi::{Exchange, assert_described};
use super::site::{AGENT, OWNER, STRANGER, Site};
use super::text;
use crate::support::*;

/// So that every list of some length has several.
const PAGE: usize = 2;
pub const BOT: &str = "helper[bot]";

pub struct Mock {
    pub site: Site,
    pub state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    /// It meets the agent's next requests, the last first.
    pub trouble: Vec<Trouble>,
    /// While this is set, each new comment or pull request is made, but its answer is lost.
    pub loses_answers: bool,
    /// When each of the agent's requests came, and the status that it got.
    pub answered: Vec<(Instant, u16)>,
    pub log_of_failure: Option<String>,
    /// Keyed by the path that lists them.
    lists: HashMap<String, Vec<Value>>,
    edited: HashMap<String, String>,
    last_id: i64,
    bare: PathBuf,
    exchanges: Vec<Exchange>,
}

#[derive(Clone, Copy)]
pub enum Trouble {
    Outage,
    RateLimit { seconds: u32 },
}

impl Mock {
    pub fn start(project: &Project) -> Self {
        let bare = project.beside("it.git");
        let (git_url, state) = (bare.display().to_string(), Arc::new(Mutex::new(State { bare, ..State::default() })));
        let shared = state.clone();
        let port = serve_http(move |request, stream| shared.lock().unwrap().serve(&request, stream)).port();
        project.git(&["init", "-q", "--bare", "-b", "main", &git_url]);
        project.git(&[
            "config",
            &format!("url.{git_url}.insteadOf"),
            &format!("http://127.0.0.1:{port}/{OWNER}/it.git"),
        ]);
        let site = Site {
            port,
            is_github: true,
            root_token: "root".into(),
            agent_token: "token-of-the-agent".into(),
            git_url,
        };
        site.adopt(project);
        Self { site, state }
    }

    pub fn assert_follows_description(&self) {
        std::mem::take(&mut self.state.lock().unwrap().exchanges).iter().for_each(assert_described);
    }
}

impl State {
    fn serve(&mut self, request: &Received, stream: &mut TcpStream) -> std::io::Result<()> {
        let [method, target, _] = request.line().split(' ').collect::<Vec<_>>()[..] else { return Ok(()) };
        let url = Url::parse(&format!("http://{}{target}", request.headers["host"])).unwrap();
        let query: HashMap<String, String> = url.query_pairs().into_owned().collect();
        let (person, body) = (request.headers.get("sudo"), serde_json::from_slice(&request.body).unwrap_or_default());
        let is_known =
            request.headers.get("authorization").is_some_and(|it| person.is_some() || it.ends_with("the-agent"));
        let (mut headers, path) = (String::new(), url.path().trim_start_matches("/api/v3"));
        let (mut status, mut answer) = match self.trouble.pop_if(|_| person.is_none()) {
            Some(Trouble::Outage) => (503, Value::Null),
            Some(Trouble::RateLimit { seconds }) => {
                headers += &format!("Retry-After: {seconds}\r\n");
                (403, json!({"message": "You have exceeded a secondary rate limit"}))
            }
            None if path == "/api/v1/version" => (404, Value::Null),
            None if path == "/meta" => (200, json!({})),
            None if path == "/log" && !is_known => (200, json!(self.log_of_failure)),
            None if !is_known || path == "/log" => (401, json!({"message": "Bad credentials"})),
            None if path == "/api/graphql" => (200, self.graphql(&body)),
            None => {
                let (status, response) = self.rest(person.map_or(AGENT, String::as_str), method, path, &query, &body);
                let (method, path, query) = (method.to_owned(), path.to_owned(), query.keys().cloned().collect());
                self.exchanges.push(Exchange {
                    method,
                    path,
                    query,
                    request: body,
                    status,
                    response: response.clone(),
                });
                (status, response)
            }
        };
        if status == 302 {
            headers += "Location: /log\r\n";
        }
        if let Some(items) = answer.as_array_mut().filter(|_| person.is_none()) {
            let page: usize = query.get("page").map_or(1, |page| page.parse().unwrap());
            if items.len() > page * PAGE {
                let others = url.as_str().split("&page=").next().unwrap();
                headers += &format!("Link: <{others}&page={}>; rel=\"next\"\r\n", page + 1);
            }
            *items = items.iter().skip((page - 1) * PAGE).take(PAGE).cloned().collect();
        }
        let mut body = answer.as_str().map_or(answer.to_string(), str::to_owned);
        // GitHub's tag is of the page alone, so a full page stays the same when another comes after it.
        let tag = format!("\"{}\"", blake3::hash(body.as_bytes()));
        if status == 200 && request.headers.get("if-none-match") == Some(&tag) {
            (status, body) = (304, String::new());
        }
        self.answered.extend(person.is_none().then(|| (Instant::now(), status)));
        if self.loses_answers && status == 201 && person.is_none() {
            return Ok(());
        }
        let length = body.len();
        write!(
            stream,
            "HTTP/1.1 {status} Mock\r\nConnection: close\r\nETag: {tag}\r\n{headers}Content-Length: {length}\r\n\r\n{body}"
        )
    }

    fn graphql(&mut self, request: &Value) -> Value {
        let (query, variables) = (text(&request["query"]), &request["variables"]);
        if let Some(pull) = self.list("pulls").iter_mut().find(|pull| pull["node_id"] == variables["id"]) {
            pull["draft"] = query.contains("convertPullRequestToDraft").into();
        }
        json!({"data": {"repository": {"issue": {"lastEditedAt": self.edited.get(&variables["number"].to_string())}}}})
    }

    fn list(&mut self, path: &str) -> &mut Vec<Value> {
        self.lists.entry(path.to_owned()).or_default()
    }

    /// With an id, and the fields of all `parts`.
    fn add(&mut self, list: &str, parts: &[&Value]) -> (u16, Value) {
        self.last_id += 1;
        let mut item = json!({"id": self.last_id});
        parts.iter().for_each(|part| merge(&mut item, part));
        self.list(list).push(item.clone());
        (201, item)
    }

    fn numbered(&mut self, list: &str, number: &str) -> &mut Value {
        self.list(list).iter_mut().find(|it| it["number"] == number.parse::<u64>().unwrap()).unwrap()
    }

    fn rest(
        &mut self,
        login: &str,
        method: &str,
        path: &str,
        query: &HashMap<String, String>,
        body: &Value,
    ) -> (u16, Value) {
        let user = json!({"login": login, "id": 7, "type": if login == BOT { "Bot" } else { "User" }});
        let now = chrono::Utc::now().to_rfc3339();
        let stamp = json!({"user": user, "html_url": "https://code.example/page", "updated_at": now});
        let number = self.list("issues").len() + self.list("pulls").len() + 1;
        let below = path.trim_start_matches(&format!("/repos/{OWNER}/it")).trim_start_matches('/');
        let answer = match (method, &below.split('/').collect::<Vec<_>>()[..]) {
            ("GET", ["user"]) => user,
            ("GET", [""]) => json!({"default_branch": "main"}),
            ("GET", ["collaborators", who, "permission"]) => {
                json!({"permission": if *who == STRANGER { "read" } else { "write" }})
            }
            ("POST", ["issues"]) => {
                return self.add(below, &[body, &stamp, &json!({"number": number, "state": "open", "labels": []})]);
            }
            ("GET", ["issues"]) => {
                let is_wanted = |it: &&Value| it["state"] == "open" && it["labels"][0]["name"] == query["labels"];
                self.list(below).iter().filter(is_wanted).cloned().collect()
            }
            ("GET" | "PATCH", ["issues", number]) => {
                self.edited.extend(body["body"].is_string().then(|| (number.to_string(), now)));
                merge(self.numbered("issues", number), body);
                self.numbered("issues", number).clone()
            }
            ("POST", ["issues", number, "labels"]) => {
                let label = json!({"name": body["labels"][0]});
                self.numbered("issues", number)["labels"] = json!([label]);
                let event = json!({"event": "labeled", "actor": user, "label": label, "created_at": now});
                self.add(&format!("issues/{number}/events"), &[&event]);
                json!([label])
            }
            ("DELETE", ["issues", number, "labels"]) => {
                self.numbered("issues", number)["labels"] = json!([]);
                return (204, Value::Null);
            }
            ("POST", ["issues", _, "comments"]) => return self.add(below, &[body, &stamp]),
            ("PATCH", ["issues", "comments", id]) => {
                let comment =
                    self.lists.values_mut().flatten().find(|it| it["id"] == id.parse::<i64>().unwrap()).unwrap();
                merge(comment, body);
                comment.clone()
            }
            ("POST", ["pulls"]) => {
                let own = json!({"number": number, "state": "open", "node_id": "PR", "merged_at": null});
                let sides = json!({"head": {"ref": body["head"]}, "base": {"ref": body["base"]}});
                let pull = self.add(below, &[body, &stamp, &own, &sides]).1;
                return (201, self.with_tips(pull));
            }
            ("GET", ["pulls"]) => {
                let is_wanted = |it: &Value| {
                    query.get("head").is_none_or(|head| *head == format!("{OWNER}:{}", text(&it["head"]["ref"])))
                };
                self.list(below).clone().into_iter().filter(is_wanted).map(|it| self.with_tips(it)).collect()
            }
            ("GET" | "PATCH", ["pulls", number]) => {
                merge(self.numbered("pulls", number), body);
                let pull = self.numbered("pulls", number).clone();
                self.with_tips(pull)
            }
            ("POST", ["pulls", number, "reviews"]) => {
                let own = json!({"user": user, "html_url": stamp["html_url"], "body": "", "state": "COMMENTED"});
                let review = self.add(below, &[&own]).1;
                let place = json!({"pull_request_review_id": review["id"], "diff_hunk": "@@ -0,0 +1 @@\n+hello"});
                self.add(&format!("pulls/{number}/comments"), &[&body["comments"][0], &stamp, &place]);
                review
            }
            ("POST", ["pulls", number, "comments", id, "replies"]) => {
                let own = json!({"user": user, "html_url": stamp["html_url"], "body": "", "state": "COMMENTED"});
                let review = self.add(&format!("pulls/{number}/reviews"), &[&own]).1;
                let place = json!({"in_reply_to_id": id.parse::<i64>().unwrap(), "pull_request_review_id": review["id"], "path": "b.txt"});
                return self.add(&format!("pulls/{number}/comments"), &[body, &stamp, &place]);
            }
            ("POST", ["statuses", commit]) => return self.add(&format!("commits/{commit}/status"), &[body]),
            ("GET", ["commits", _, "status"]) => json!({"statuses": self.list(below)}),
            ("GET", ["commits", _, "check-runs"]) => json!({"check_runs": []}),
            ("GET", ["actions", "runs"]) => json!({"workflow_runs": [{"id": 1, "conclusion": "failure"}]}),
            ("GET", ["actions", "runs", _, "jobs"]) => {
                json!({"jobs": [{"id": 2, "name": "test", "conclusion": "failure"}]})
            }
            ("GET", ["actions", "jobs", _, "logs"]) => return (302, Value::Null),
            ("GET", ["issues" | "pulls", _, _]) => self.list(below).clone().into(),
            _ => panic!("the mock has no {method} {path}"),
        };
        (200, answer)
    }

    fn with_tips(&self, mut pull: Value) -> Value {
        for side in ["head", "base"] {
            let tip =
                Command::new("git").current_dir(&self.bare).args(["rev-parse", text(&pull[side]["ref"])]).output();
            pull[side]["sha"] = String::from_utf8(tip.unwrap().stdout).unwrap().trim().into();
        }
        pull
    }
}

fn merge(into: &mut Value, fields: &Value) {
    fields.as_object().into_iter().flatten().for_each(|(name, value)| into[name] = value.clone());
}
