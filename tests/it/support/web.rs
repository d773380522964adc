//! A daemon that serves the page on a free port, and a client for its API.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use super::{PATIENCE, Project, Running, assert_mentions, wait_for};

pub struct Web {
    pub daemon: Running,
    pub port: u16,
    pub token: String,
    /// The page's address, with the token.
    pub link: String,
}

pub struct Response {
    pub status: u16,
    /// The status line and the headers, in lower case.
    pub head: String,
    pub body: String,
}

/// A stream of server-sent events.
pub struct Feed(BufReader<TcpStream>);

#[derive(Debug, Default)]
pub struct Sent {
    /// Empty for an unnamed event.
    pub name: String,
    pub id: Option<i64>,
    pub data: Value,
}

impl Web {
    /// `more` are further arguments of `daemon`.
    #[track_caller]
    pub fn start(project: &Project, more: &[&str]) -> Self {
        let daemon = project.spawn(&mut project.command(&[&["daemon", "--set", "web.enabled=true"], more].concat()));
        daemon.wait_for_log("ready", 1);
        let address = project.cli(&["web", "--json"]).exits(0).json();
        let text = |key: &str| address[key].as_str().unwrap().to_owned();
        Self { daemon, port: address["port"].to_string().parse().unwrap(), token: text("token"), link: text("url") }
    }

    /// `path` is below `/api`, here and in the methods that follow.
    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.call("GET", path, "application/json", b"").is(200).json()
    }

    pub fn post(&self, path: &str, body: Value) -> Response {
        self.call("POST", path, "application/json", body.to_string().as_bytes())
    }

    pub fn call(&self, method: &str, path: &str, content_type: &str, body: &[u8]) -> Response {
        let headers = [("Authorization", &*format!("Bearer {}", self.token)), ("Content-Type", content_type)];
        self.raw(method, &format!("/api{path}"), &headers, body)
    }

    /// Asks until the answer is as wanted.
    #[track_caller]
    pub fn wait_until(&self, path: &str, is_wanted: impl Fn(&Value) -> bool) -> Value {
        wait_for(path, || {
            std::thread::sleep(std::time::Duration::from_millis(25));
            Some(self.get(path)).filter(&is_wanted)
        })
    }

    #[track_caller]
    pub fn follow(&self, path: &str, headers: &[(&str, &str)]) -> Feed {
        let token = format!("Bearer {}", self.token);
        let headers = [&[("Authorization", &*token)], headers].concat();
        let (head, reader) = open(self.port, "GET", &format!("/api{path}"), &headers, b"");
        assert_mentions(&head, &[" 200 ", "text/event-stream"]);
        Feed(reader)
    }

    /// Sends no token, and `target` is the whole path.
    pub fn raw(&self, method: &str, target: &str, headers: &[(&str, &str)], body: &[u8]) -> Response {
        exchange(self.port, method, target, headers, body)
    }
}

/// One request to a server on loopback.
pub fn exchange(port: u16, method: &str, target: &str, headers: &[(&str, &str)], body: &[u8]) -> Response {
    let (head, mut reader) = open(port, method, target, headers, body);
    let mut body = Vec::new();
    // A server that has refused a body may reset the connection after its answer.
    let _ = reader.read_to_end(&mut body);
    Response { status: head[9..12].parse().unwrap(), head, body: String::from_utf8(body).unwrap() }
}

/// HTTP/1.0 has no chunks to decode.
fn open(
    port: u16,
    method: &str,
    target: &str,
    headers: &[(&str, &str)],
    body: &[u8],
) -> (String, BufReader<TcpStream>) {
    let mut request = format!("{method} {target} HTTP/1.0\r\nContent-Length: {}\r\n", body.len());
    if headers.iter().all(|(name, _)| *name != "Host") {
        request += &format!("Host: 127.0.0.1:{}\r\n", port);
    }
    request.extend(headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    let _ = stream.write_all(&[request.as_bytes(), b"\r\n", body].concat());
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut head).unwrap() > 2 {}
    (head.to_lowercase(), reader)
}

impl Response {
    #[track_caller]
    pub fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "wrong status, with {}", self.body);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).expect("the body should be JSON")
    }

    /// An error in the API's form, which mentions the words.
    #[track_caller]
    pub fn refuses(self, status: u16, words: &[&str]) {
        let error = self.is(status).json()["error"].take();
        assert_mentions(&format!("{} {}", error["message"].as_str().unwrap(), error["hint"].as_str().unwrap()), words);
    }
}

impl Feed {
    /// The events up to and including the first that is wanted.
    #[track_caller]
    pub fn until(&mut self, is_wanted: impl Fn(&Sent) -> bool) -> Vec<Sent> {
        let (mut events, mut next, started) = (Vec::new(), Sent::default(), std::time::Instant::now());
        for line in self.0.by_ref().lines().map(Result::unwrap).take_while(|_| started.elapsed() < PATIENCE) {
            match line.split_once(": ") {
                Some(("event", name)) => next.name = name.to_owned(),
                Some(("id", id)) => next.id = id.parse().ok(),
                Some(("data", data)) => {
                    next.data = serde_json::from_str(data).unwrap();
                    let is_last = is_wanted(&next);
                    events.push(std::mem::take(&mut next));
                    if is_last {
                        return events;
                    }
                }
                _ => {}
            }
        }
        panic!("the wanted event did not come after {events:?}");
    }
}
