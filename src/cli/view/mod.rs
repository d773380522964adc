//! The terminal as a front: lines that scroll, a live area below them, and questions.

pub mod batch;
mod editor;
mod keyboard;
mod lines;
mod live;
pub mod reflection;
pub mod review;
mod spending;
mod summary;
mod turns;
pub mod wrap;

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use console::style;
use parking_lot::Mutex;

pub use spending::breakdown;
pub use summary::{summary, task_line};

use super::{output, signals};
use crate::engine::{Finished, Front, Host};
use crate::error::{Error, Result};
use crate::events::Event;
use crate::question::{Question, QuestionKind};
use crate::text::inert;

pub struct Console {
    json: bool,
    /// `plan` prints the checklist itself, as its result.
    hides_plan: bool,
    live: Option<Mutex<live::Live>>,
    turns: Mutex<turns::Turns>,
    started: Mutex<Instant>,
}

impl Console {
    pub fn new(json: bool) -> Self {
        let is_live =
            !json && std::io::stderr().is_terminal() && std::env::var("TERM").is_ok_and(|term| term != "dumb");
        Self {
            json,
            hides_plan: false,
            live: is_live.then(Mutex::default),
            turns: Mutex::default(),
            started: Mutex::new(Instant::now()),
        }
    }

    pub fn for_planning() -> Self {
        Self { hides_plan: true, ..Self::new(false) }
    }

    pub fn host(&self) -> Result<Host<'_>> {
        Ok(Host { front: self, cancel: signals::cancel_on_signal()? })
    }

    pub fn hide_live(&self) {
        self.live.iter().for_each(|live| live.lock().hide());
    }

    /// The next line of a conversation. `None` at the end of the input, or on a signal.
    pub fn next_message(&self, cancel: &tokio_util::sync::CancellationToken) -> Option<String> {
        let line = if std::io::stdin().is_terminal() {
            let _ = console::Term::stderr().write_str(&format!("\n{} ", style(">").bold().for_stderr()));
            let mut polls = std::iter::repeat_with(|| keyboard::read_line(Duration::from_millis(100), "/quit"));
            polls.find(|line| line.is_some() || cancel.is_cancelled())??
        } else {
            std::io::stdin().lines().next()?.ok()?.trim().to_owned()
        };
        *self.started.lock() = Instant::now();
        self.live.iter().for_each(|live| *live.lock() = live::Live::default());
        Some(line)
    }

    /// Prints the closing summary, and gives the command's result.
    pub fn conclude(&self, Finished { run, usage, error }: Finished) -> Result<()> {
        self.hide_live();
        if !self.json {
            let summary = summary(&run, usage, Some(self.started.lock().elapsed()));
            output::print_styled(&wrap::to_fit(&console::Term::stdout(), &summary));
        }
        let falls_short = run.options.require_verified && !run.verified();
        let unverified = || Error::failed("the run is done, but not verified").hint("--require-verified asks for more");
        error.or_else(|| falls_short.then(unverified)).map_or(Ok(()), |mut error| {
            if error.kind == crate::error::Kind::Interrupted {
                error.hint = Some("`loopwright resume` goes on from here".to_owned());
            }
            Err(error)
        })
    }
}

impl Front for Console {
    fn event(&self, event: &Event) {
        if self.json {
            return output::print_json(event);
        }
        let mut turns = self.turns.lock();
        for event in turns.admit(event) {
            let text = lines::describe(&event).filter(|_| !(self.hides_plan && matches!(event, Event::Planned { .. })));
            match (&self.live, turns.attribute(&event, text).map(|text| wrap::to_fit(&console::Term::stderr(), &text)))
            {
                (Some(live), text) => live.lock().event(&event, text),
                (None, text) => text.iter().for_each(|text| output::progress(text)),
            }
        }
    }

    fn streaming(&self, role: &str, so_far: &str) {
        let turns = self.turns.lock();
        self.live.iter().filter(|_| turns.posed.is_none()).for_each(|live| live.lock().streaming(role, so_far));
    }

    fn edit(&self, text: &str) -> Result<String> {
        self.hide_live();
        editor::edit(text)
    }

    fn is_attended(&self) -> bool {
        std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
    }

    fn poll_answer(&self, question: &Question, patience: Duration) -> Option<String> {
        if self.turns.lock().posed.replace(question.id) != Some(question.id) {
            self.hide_live();
            // The details below the first line have just been shown.
            let shows_all = self.json
                || matches!(question.kind, QuestionKind::Permission | QuestionKind::Install | QuestionKind::Worker);
            let text = if shows_all { &question.text } else { question.text.lines().next().unwrap_or_default() };
            if let Some((_, details)) =
                question.text.split_once('\n').filter(|_| !shows_all && question.kind == QuestionKind::Tests)
            {
                let _ = console::Term::stderr().write_line(&format!("\n{}", inert(details)));
            }
            let (text, choices) =
                (style(inert(text)).bold().for_stderr(), style(question.kind.choices()).dim().for_stderr());
            let terminal = console::Term::stderr();
            let _ = terminal.write_str(&wrap::to_fit(&terminal, &format!("\n{text}\n{choices}\n> ")));
        }
        keyboard::read_line(patience, "quit")
    }
}
