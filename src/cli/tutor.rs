use std::io::IsTerminal;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::view::{Console, wrap};
use super::{Common, open_store, output};
use crate::config::Settings;
use crate::engine::Host;
use crate::error::{Error, Kind, Result};
use crate::model::{Message, Speaker};
use crate::tutor::{self, COMMANDS, DEFAULT_LEARNER, Progress, Seat, Submission, Turn};

#[derive(Args)]
pub struct Tutor {
    /// Without one, a conversation starts
    #[command(subcommand)]
    step: Option<Step>,
    /// Whose level and history to use
    #[arg(long, global = true, value_name = "NAME", default_value = DEFAULT_LEARNER)]
    learner: String,
}

#[derive(Subcommand)]
enum Step {
    /// Get a new Python exercise, in place of the open one
    #[command(after_help = "Example:\n  loopwright tutor exercise dictionaries")]
    Exercise { topic: Vec<String> },
    /// Read the open exercise again
    #[command(after_help = "Example:\n  loopwright tutor show")]
    Show,
    /// Get a hint on the open exercise
    #[command(after_help = "Example:\n  loopwright tutor hint \"How do I skip the empty lines?\"")]
    Hint { question: Vec<String> },
    /// Have a folder, a zip or a single file tested and reviewed
    #[command(after_help = "Example:\n  loopwright tutor hand-in solution.zip")]
    HandIn { path: PathBuf },
    /// Print your level and history
    #[command(after_help = "Example:\n  loopwright tutor progress --json")]
    Progress,
    /// State your level, from 1 (beginner) to 5 (expert)
    #[command(after_help = "Example:\n  loopwright tutor level 3")]
    Level { level: u8 },
}

struct Lesson<'l> {
    common: &'l Common,
    first_settings: Settings,
    seat: Seat<'l>,
    console: &'l Console,
    cancel: CancellationToken,
    earlier: Vec<Message>,
}

impl Tutor {
    pub fn execute(self, common: &Common) -> Result<()> {
        let only_reads = matches!(self.step, Some(Step::Progress));
        let first_settings = if only_reads { common.draft()?.into_unchecked() } else { common.settings()? };
        let console = Console::new(common.json);
        let cancel = console.host()?.cancel;
        let mut lesson = Lesson {
            common,
            first_settings,
            seat: Seat { learner: &self.learner, lesson: None },
            console: &console,
            cancel,
            earlier: Vec::new(),
        };
        match self.step {
            Some(step) => lesson.take(step.into_turn()?, ""),
            None => lesson.converse(),
        }?;
        if lesson.cancel.is_cancelled() { Err(Error::interrupted()) } else { Ok(()) }
    }
}

impl Lesson<'_> {
    fn converse(&mut self) -> Result<()> {
        let Progress { level, level_name, .. } = self.progress()?;
        output::progress(&format!(
            "You are at level {level}: {level_name}. Ask about Python, or type\n{COMMANDS}, /hand-in PATH, /quit"
        ));
        while let Some(line) = self.console.next_message(&self.cancel) {
            let taken = match line.as_str() {
                "" => continue,
                "/quit" | "/exit" => break,
                line => parse(line).and_then(|turn| self.take(turn, line)),
            };
            match taken {
                // A person can try again; a script must hear of the failure.
                Err(error) if error.kind != Kind::Interrupted && std::io::stdin().is_terminal() => {
                    output::report(&error);
                }
                taken => taken?,
            }
        }
        Ok(())
    }

    fn take(&mut self, turn: Turn, line: &str) -> Result<()> {
        if matches!(turn, Turn::Progress) {
            let progress = self.progress()?;
            if self.common.json {
                output::print_json(&progress)
            } else {
                output::print(&progress.to_string())
            }
            return Ok(());
        }
        let host = Host { front: self.console, cancel: self.cancel.clone() };
        let settings = self.common.settings_again(&self.first_settings)?;
        let answer = tutor::respond(settings, self.seat, &self.earlier, turn, host);
        self.console.hide_live();
        let answer = answer?;
        if self.common.json {
            output::print_json(&json!({
                "event": "tutor_reply",
                "text": answer.markdown(),
                "score": answer.score,
                "finding": answer.finding,
                "learner": self.progress()?,
            }));
        } else {
            output::print(&wrap::to_fit(&console::Term::stdout(), &answer.plain()));
        }
        self.earlier.extend([Message::new(Speaker::User, line), Message::new(Speaker::Assistant, answer.plain())]);
        Ok(())
    }

    fn progress(&self) -> Result<Progress> {
        tutor::progress(&open_store()?, self.seat)
    }
}

impl Step {
    fn into_turn(self) -> Result<Turn> {
        Ok(match self {
            Self::Exercise { topic } => Turn::Exercise(topic.join(" ")),
            Self::Show => Turn::Repeat,
            Self::Hint { question } => Turn::Hint(question.join(" ")),
            Self::HandIn { path } => Turn::HandIn(Submission::from_path(&path)?),
            Self::Level { level } => Turn::Level(level),
            Self::Progress => Turn::Progress,
        })
    }
}

fn parse(line: &str) -> Result<Turn> {
    match line.strip_prefix("/hand-in ") {
        Some(path) => Submission::from_path(&typed_path(path.trim())).map(Turn::HandIn),
        None => Turn::typed(line),
    }
}

/// No shell has read it, and a terminal quotes a file that is dropped on it.
fn typed_path(typed: &str) -> PathBuf {
    let unquoted = shell_words::split(typed).ok().filter(|words| words.len() == 1).map(|words| words.concat());
    let path = unquoted.unwrap_or(typed.to_owned());
    path.strip_prefix("~/").and_then(|rest| Some(dirs::home_dir()?.join(rest))).unwrap_or(path.into())
}
