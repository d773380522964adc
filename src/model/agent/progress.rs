//! What an agent says and does during a turn, on its way to the listener.

use std::borrow::Cow;
use std::cell::RefCell;
use std::path::PathBuf;
use std::time::Duration;

use super::MAX_REPLY_BYTES;
use crate::error::Result;
use crate::model::Listener;
use crate::text::pattern;

/// What an agent asks leave for.
pub enum Wish {
    Run(String),
    Write,
    Other,
}

/// One of its tool calls that has ended.
pub struct Activity {
    pub name: String,
    pub title: String,
    pub ok: bool,
    pub result: String,
    /// The files that it has read.
    pub opened: Vec<PathBuf>,
    pub elapsed: Duration,
}

/// Its login is not known here, so whatever looks like a token is hidden.
pub fn masked(text: &str) -> Cow<'_, str> {
    pattern!(r"[A-Za-z0-9_-]{40,}").replace_all(text, |found: &regex::Captures| {
        let kinds = [char::is_ascii_digit, char::is_ascii_lowercase, char::is_ascii_uppercase];
        let is_random = kinds.iter().all(|is_of_kind| found[0].chars().filter(is_of_kind).count() > 2);
        if is_random { "[a token]".to_owned() } else { found[0].to_owned() }
    })
}

pub struct Progress<'l> {
    listener: RefCell<&'l mut dyn Listener>,
    /// What it has said since its last tool call.
    text: RefCell<String>,
}

impl<'l> Progress<'l> {
    pub fn new(listener: &'l mut dyn Listener) -> Self {
        Self { listener: listener.into(), text: RefCell::default() }
    }

    pub fn text(&self) -> String {
        masked(&self.text.borrow()).into_owned()
    }

    pub fn said(&self, more: &str) {
        const SHOWN_BYTES: usize = 8000;
        let mut text = self.text.borrow_mut();
        if text.len() < MAX_REPLY_BYTES {
            text.push_str(&console::strip_ansi_codes(more));
            let tail = &text[text.ceil_char_boundary(text.len().saturating_sub(SHOWN_BYTES))..];
            let _ = self.listener.borrow_mut().text(&masked(tail));
        }
    }

    /// Tells of what it has said so far, which is then no part of its answer.
    pub fn pass_on_remark(&self) {
        let remark = masked(self.text.take().trim()).into_owned();
        if !remark.is_empty() {
            let (name, result, opened, elapsed) = ("says".to_owned(), String::new(), Vec::new(), Duration::ZERO);
            self.listener.borrow_mut().acted(Activity { name, title: remark, ok: true, result, opened, elapsed });
        }
    }

    pub fn acted(&self, activity: Activity) {
        let (title, result) = (masked(&activity.title).into_owned(), masked(&activity.result).into_owned());
        self.listener.borrow_mut().acted(Activity { title, result, ..activity });
    }

    pub fn may_go_on(&self) -> Result<()> {
        self.listener.borrow_mut().may_go_on()
    }
}
