//! A scripted endpoint that answers in the API it is asked in, and records what it is asked.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Weak};
use std::thread;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::http::Received;
use super::{Api, Reply};

pub struct Endpoint {
    address: SocketAddr,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    scripts: HashMap<String, VecDeque<Reply>>,
    requests: Vec<Request>,
}

#[derive(Debug, Clone)]
pub struct Request {
    pub role: String,
    pub path: String,
    /// With names in lower case.
    pub headers: HashMap<String, String>,
    pub body: Value,
}

impl Endpoint {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = Self { address: listener.local_addr().unwrap(), state: Arc::default() };
        let state = Arc::downgrade(&endpoint.state);
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| state.strong_count() > 0) {
                let state = state.clone();
                thread::spawn(move || serve(stream, &state));
            }
        });
        let approval = json!({"approved": true, "findings": []});
        endpoint
            .always("recommender", "Write the code.")
            .always("assigner", json!({"agent": "code_writer"}))
            .always("tutor_router", json!({"wants": "help"}))
            .always("relevance", "5")
            .always("feedback", json!({"action": "keep", "description": ""}))
            .always("clarifier", approval.clone())
            .always("summariser", approval.clone())
            .always("committer", approval.clone())
            .always("auditor", approval.clone())
            .always("critic", approval.clone())
            .always("reviewer", approval);
        endpoint
    }

    pub fn url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    /// The same server under another base URL, which shows in [`Request::path`].
    pub fn url_under(&self, prefix: &str) -> String {
        format!("http://{}/{prefix}/v1", self.address)
    }

    /// Replaces the role's replies. The last one repeats.
    pub fn script(&self, role: &str, replies: impl IntoIterator<Item = impl Into<Reply>>) -> &Self {
        self.state.lock().scripts.insert(role.to_owned(), replies.into_iter().map(Into::into).collect());
        self
    }

    pub fn always(&self, role: &str, reply: impl Into<Reply>) -> &Self {
        self.script(role, [reply])
    }

    /// Answers the requests that have no role and whose path ends so. A route can also be given a [`Self::script`].
    pub fn serve(&self, route: &str, answer: Value) -> &Self {
        self.always(route, Reply::raw(200, &[("Content-Type", "application/json")], &answer.to_string()))
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().requests.clone()
    }

    pub fn roles(&self) -> Vec<String> {
        self.requests().into_iter().map(|request| request.role).collect()
    }

    pub fn prompts(&self, role: &str) -> Vec<String> {
        self.requests().iter().filter(|request| request.role == role).map(Request::prompt).collect()
    }

    #[track_caller]
    pub fn last(&self, role: &str) -> Request {
        self.requests().into_iter().rfind(|request| request.role == role).expect("the role should have been called")
    }

    pub fn calls(&self, role: &str) -> usize {
        self.prompts(role).len()
    }

    #[track_caller]
    pub fn wait_for_calls(&self, role: &str, count: usize) {
        super::wait_for(role, || (self.calls(role) >= count).then_some(()));
    }
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        if thread::panicking() {
            for request in self.requests() {
                println!("--- prompt to {}\n{}", request.role, request.prompt());
            }
        }
        // Wakes the listener, which ends once the state is gone.
        self.state = Arc::default();
        let _ = TcpStream::connect(self.address);
    }
}

impl Request {
    fn route(&self) -> &str {
        self.path.split('?').next().unwrap()
    }

    pub fn api(&self) -> Api {
        match self.route().rsplit(['/', ':']).next().unwrap() {
            "responses" => Api::Responses,
            "messages" => Api::Messages,
            "streamGenerateContent" => Api::Gemini,
            _ => Api::Chat,
        }
    }

    /// What the thinking in the reply to this request is signed with. Gemini's must be base 64.
    pub fn signature(&self) -> String {
        format!("signed{:010}", self.body.to_string().len())
    }

    /// The conversation, in any API, as a flat list of its texts, calls and results.
    fn parts(&self) -> Vec<Part> {
        let keys = ["system", "systemInstruction", "messages", "input", "contents"];
        keys.iter().flat_map(|key| Part::all_in(&self.body[key])).collect()
    }

    /// The text of every message.
    pub fn prompt(&self) -> String {
        let texts = self.parts().into_iter().filter_map(|part| match part {
            Part::Text(text) | Part::Result { text, .. } => Some(text),
            Part::Call { .. } => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }

    pub fn offered_tools(&self) -> Vec<String> {
        let tools = self.body["tools"][0].get("functionDeclarations").unwrap_or(&self.body["tools"]);
        let name = |tool: &Value| tool.get("function").unwrap_or(tool)["name"].as_str().unwrap().to_owned();
        tools.as_array().into_iter().flatten().map(name).collect()
    }

    /// The tools' results. Like a strict endpoint, this insists that each call is followed by its own.
    #[track_caller]
    pub fn observations(&self) -> Vec<String> {
        let (mut awaited, mut results) = (VecDeque::new(), Vec::new());
        for part in self.parts() {
            match part {
                Part::Call { id } => awaited.push_back(id),
                Part::Result { id, text } => {
                    assert_eq!(awaited.pop_front(), Some(id), "a result without its call");
                    results.push(text);
                }
                Part::Text(_) => assert!(awaited.is_empty(), "a call without its result"),
            }
        }
        assert!(awaited.is_empty(), "a call without its result");
        results
    }

    fn read(stream: &TcpStream) -> io::Result<Self> {
        let Received { head, headers, body } = Received::read(stream)?;
        let path = head.split(' ').nth(1).ok_or(io::ErrorKind::UnexpectedEof)?.to_owned();
        let role = headers.get("x-loopwright-role").cloned().unwrap_or_default();
        Ok(Self { role, path, headers, body: serde_json::from_slice(&body).unwrap_or_default() })
    }
}

enum Part {
    Text(String),
    Call { id: Value },
    Result { id: Value, text: String },
}

impl Part {
    fn all_in(value: &Value) -> Vec<Self> {
        let result = |id: &Value, content: &Value| {
            let text = content.as_str().or(content[0]["text"].as_str()).unwrap().to_owned();
            vec![Self::Result { id: id.clone(), text }]
        };
        let (call, response) = (&value["functionCall"], &value["functionResponse"]);
        match (value, value["type"].as_str().or(value["role"].as_str()).unwrap_or_default()) {
            (Value::Null, _) | (_, "reasoning") => Vec::new(),
            (Value::String(text), _) => vec![Self::Text(text.clone())],
            (Value::Array(items), _) => items.iter().flat_map(Self::all_in).collect(),
            (_, "function" | "tool_use") => vec![Self::Call { id: value["id"].clone() }],
            (_, "function_call") => vec![Self::Call { id: value["call_id"].clone() }],
            (_, "tool") => result(&value["tool_call_id"], &value["content"]),
            (_, "tool_result") => result(&value["tool_use_id"], &value["content"]),
            (_, "function_call_output") => result(&value["call_id"], &value["output"]),
            _ if call.is_object() => vec![Self::Call { id: call["name"].clone() }],
            _ if response.is_object() => result(&response["name"], &response["response"]["output"]),
            _ => ["text", "content", "parts", "tool_calls"].iter().flat_map(|key| Self::all_in(&value[key])).collect(),
        }
    }
}

impl State {
    fn reply_to(&mut self, request: &Request) -> Reply {
        let is_route = |key: &&String| key.starts_with('/') && request.route().ends_with(*key);
        let key = self.scripts.keys().find(is_route).unwrap_or(&request.role).clone();
        // Each start asks the server about itself, which is of no interest to a test that has no answer for it.
        if key.is_empty() && !self.scripts.contains_key("") {
            return Reply::raw(404, &[], "");
        }
        self.requests.push(request.clone());
        let scripted = self.scripts.get_mut(&key).and_then(|queue| match queue.len() {
            1 => queue.front().cloned(),
            _ => queue.pop_front(),
        });
        scripted.unwrap_or_else(|| {
            let error = json!({"error": {"message": format!("the test has no script for {:?}", request.role)}});
            Reply::raw(400, &[("Content-Type", "application/json")], &error.to_string())
        })
    }
}

fn serve(mut stream: TcpStream, state: &Weak<Mutex<State>>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let request = Request::read(&stream)?;
    let reply = state.upgrade().ok_or(io::ErrorKind::NotConnected)?.lock().reply_to(&request);
    reply.send(&request, &mut stream)
}
