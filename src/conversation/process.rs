//! A turn runs in a process of its own, so that its memory, its model and any crash go with it.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::mpsc::Receiver;

use serde::{Deserialize, Serialize};

use super::Speech;
use crate::child;
use crate::config::{Overrides, Sources};
use crate::error::{Error, IoContext};
use crate::store::{Failure, SavedMessage, to_json};

/// The first line of the process's input. The end of that input stops the turn.
#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    pub conversation: i64,
    pub learner: Option<String>,
    pub earlier: Vec<SavedMessage>,
    pub speech: Speech,
    pub overrides: Overrides,
    pub sources: Sources,
}

/// A line of its output.
#[derive(Serialize, Deserialize)]
pub(super) enum News {
    /// The unlisted run that makes the calls from here on.
    LogsUnder(String),
    /// What holds the turn up, such as a download. Empty once that is over.
    Delay(String),
    /// What the model had written when the turn was cut short.
    Written(String),
    Ended(Result<Answer, Failure>),
}

/// What can be seen of a turn from outside.
#[derive(Clone, Default)]
pub(super) struct Signs {
    pub run: String,
    pub delay: String,
    pub written: String,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Answer {
    pub text: String,
    /// Of a run that is to be queued.
    pub objective: Option<String>,
}

/// Returns once the process is gone. It is stopped when the sender of `stopped` is dropped.
pub(super) fn carry_out(order: Order, stopped: Receiver<()>, show: impl Fn(&Signs)) -> Result<Answer, Failure> {
    let order = to_json(&order)?;
    let mut child = child::command("--turn")?.stdout(Stdio::piped()).spawn().cannot("start a turn")?;
    if let Some(mut input) = child.stdin.take() {
        std::thread::spawn(move || {
            // If the process has died already, that is reported.
            let _ = writeln!(input, "{order}");
            drop(order);
            let _ = stopped.recv();
        });
    }
    let lines = child.stdout.take().into_iter().flat_map(|output| BufReader::new(output).lines().map_while(Result::ok));
    let (mut signs, mut ending) = (Signs::default(), None);
    for news in lines.filter_map(|line| serde_json::from_str(&line).ok()) {
        match news {
            News::LogsUnder(run) => signs.run = run,
            News::Delay(delay) => signs.delay = delay,
            News::Written(written) => signs.written = written,
            News::Ended(ended) => ending = Some(ended),
        }
        show(&signs);
    }
    let status = child.wait().cannot("wait for a turn")?;
    let crash = || Error::failed(format!("the process that was answering ended with {status}"));
    ending.unwrap_or_else(|| Err(crash().hint("send your message again").into()))
}
