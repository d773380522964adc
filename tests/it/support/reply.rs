//! What the scripted model can answer, and how each answer looks on the wire.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::endpoint::Request;

/// Strings and JSON values convert into a text reply that ends with `stop`.
#[derive(Clone)]
pub struct Reply(Arc<Respond>);

type Respond = dyn Fn(&Request, &mut TcpStream) -> io::Result<()> + Send + Sync;

impl Reply {
    /// The usage that every streamed reply reports.
    pub const PROMPT_TOKENS: u64 = 1000;
    pub const COMPLETION_TOKENS: u64 = 20;

    pub fn ending(text: &str, finish_reason: &str) -> Self {
        let characters: Vec<char> = text.chars().collect();
        let pieces = characters.chunks(characters.len().div_ceil(3).max(1));
        Self::streamed(pieces.map(|piece| json!({"content": String::from_iter(piece)})), finish_reason)
    }

    pub fn tool_calls(calls: &[(&str, Value)]) -> Self {
        let deltas = calls.iter().enumerate().map(|(index, (name, arguments))| {
            let function = json!({"name": name, "arguments": arguments.to_string()});
            let call = json!({"index": index, "id": format!("call_{index}"), "type": "function", "function": function});
            json!({"tool_calls": [call]})
        });
        Self::streamed(deltas, "tool_calls")
    }

    pub fn raw(status: u16, headers: &[(&str, &str)], body: &str) -> Self {
        let mut response = format!("HTTP/1.1 {status} Scripted\r\nConnection: close\r\n");
        response.extend(headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
        response += &format!("Content-Length: {}\r\n\r\n{body}", body.len());
        Self(Arc::new(move |_, stream| stream.write_all(response.as_bytes())))
    }

    /// Says nothing until the client hangs up.
    pub fn stall() -> Self {
        Self(Arc::new(|_, stream| stream.read_to_end(&mut Vec::new()).map(drop)))
    }

    /// Streams this much, and then nothing until the client hangs up.
    pub fn stall_after(text: &str) -> Self {
        let chunk = json!({"choices": [{"index": 0, "delta": {"content": text}}]});
        Self(Arc::new(move |request, stream| {
            write!(stream, "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: {chunk}\n\n")?;
            Self::stall().send(request, stream)
        }))
    }

    pub fn after(self, delay: Duration) -> Self {
        Self::with(move |_| {
            std::thread::sleep(delay);
            self.clone()
        })
    }

    /// Runs while the program waits for the model.
    pub fn with<R: Into<Reply>>(choose: impl Fn(&Request) -> R + Send + Sync + 'static) -> Self {
        Self(Arc::new(move |request, stream| choose(request).into().send(request, stream)))
    }

    pub(super) fn send(&self, request: &Request, stream: &mut TcpStream) -> io::Result<()> {
        (self.0)(request, stream)
    }

    fn streamed(deltas: impl Iterator<Item = Value>, finish_reason: &str) -> Self {
        let mut chunks: Vec<Value> = deltas.map(|delta| json!({"choices": [{"index": 0, "delta": delta}]})).collect();
        chunks.push(json!({"choices": [{"index": 0, "delta": {}, "finish_reason": finish_reason}]}));
        let usage = json!({"prompt_tokens": Self::PROMPT_TOKENS, "completion_tokens": Self::COMPLETION_TOKENS});
        chunks.push(json!({"choices": [], "usage": usage}));
        Self(Arc::new(move |_, stream| {
            stream.write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: text/event-stream\r\n\r\n")?;
            for chunk in &chunks {
                stream.write_all(format!("data: {chunk}\n\n").as_bytes())?;
            }
            stream.write_all(b"data: [DONE]\n\n")
        }))
    }
}

impl From<&str> for Reply {
    fn from(text: &str) -> Self {
        Self::ending(text, "stop")
    }
}

impl From<String> for Reply {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<Value> for Reply {
    fn from(json: Value) -> Self {
        json.to_string().into()
    }
}
