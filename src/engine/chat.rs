//! A conversation about the workspace, on the workers' loop. It holds the workspace only while it answers.

use super::checks::choose_check;
use super::explorer::Explorer;
use super::footing::Footing;
use super::{Engine, Front, Host};
use crate::agents::{Briefing, chat};
use crate::config::{Profile, Settings};
use crate::context::Excerpt;
use crate::error::{IoContext, Result};
use crate::model::{Message, Speaker};
use crate::run::{Run, Status};
use crate::tools::Audience;

pub struct Chat<'e> {
    explorer: Explorer<'e>,
    /// Whether each answer must first take the workspace.
    takes_workspace: bool,
}

pub struct Said {
    pub text: String,
    /// The objective of a run that the model wants started.
    pub objective: Option<String>,
}

impl<'h> Engine<'h> {
    /// An engine for work that is no run. Its record keeps its calls and its journal, and is not listed.
    pub fn aside(settings: Settings, purpose: &str, host: Host<'h>) -> Result<Self> {
        let run = unlisted_run(&settings, purpose, host.front)?;
        let engine = Self::assemble(settings, run, host, Footing::to_work)?;
        let check = choose_check(engine.settings.config.check.clone(), &engine.workspace);
        engine.commit(Vec::new(), |run| run.check = check.map(|(command, _)| command))?;
        engine.seek_leave_to_run_unconfined()?;
        Ok(engine)
    }

    /// Like `aside`, for work that only reads and calls a model. It can go on beside a run.
    pub fn onlooker(settings: Settings, purpose: &str, host: Host<'h>) -> Result<Self> {
        let run = unlisted_run(&settings, purpose, host.front)?;
        let engine = Self::assemble(settings, run, host, Footing::to_read)?;
        engine.commit(Vec::new(), |_| {})?;
        Ok(engine)
    }

    pub fn chat(&'h self) -> Chat<'h> {
        self.lock.lock().take();
        Chat { explorer: Explorer::new(self, None, Audience::Chat), takes_workspace: true }
    }

    fn holding_workspace<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let _held = self.workspace.lock()?;
        self.restorer()
            .recover(&self.store, self.workspace.root())?
            .into_iter()
            .try_for_each(|told| self.warn(told))?;
        work()
    }
}

/// One answer in a conversation that is kept elsewhere. Where the workspace or a sandbox cannot be had, it only reads.
pub fn answer_in_chat(settings: Settings, earlier: &[Message], message: &str, host: Host) -> Result<Said> {
    // A small model runs no command, so no run need wait for it.
    let may_look = settings.lineup()?.profile().0 == Profile::Large;
    let holder = || Engine::aside(settings.clone(), "chat", Host { front: host.front, cancel: host.cancel.clone() });
    let (engine, audience) = match may_look.then(holder) {
        Some(Ok(engine)) => (engine, Audience::Chat),
        _ => {
            std::fs::create_dir_all(settings.workspace_root()?).cannot("create the workspace")?;
            (Engine::onlooker(settings, "chat", host)?, Audience::Onlooker)
        }
    };
    let mut chat = Chat { explorer: Explorer::new(&engine, None, audience), takes_workspace: false };
    // An answer is dropped with its question, so that what remains starts with the user.
    for exchange in earlier.split_inclusive(|message| message.speaker == Speaker::Assistant) {
        chat.explorer.history.push(exchange.to_vec());
    }
    chat.say(message)
}

fn unlisted_run(settings: &Settings, purpose: &str, front: &dyn Front) -> Result<Run> {
    let id = Run::new_id();
    front.logs_under(&id)?;
    Ok(Run {
        id,
        workspace: settings.workspace_root()?,
        objective: purpose.to_owned(),
        started: chrono::Utc::now(),
        status: Status::Done,
        is_aside: true,
        ..Run::default()
    })
}

impl Chat<'_> {
    pub fn say(&mut self, message: &str) -> Result<Said> {
        let engine = self.explorer.engine;
        // A request that the user broke off must not receive the answer to the next one.
        engine.halt.lock().take();
        engine.withdraw(crate::question::QuestionKind::Permission, None)?;
        engine.run.lock().permits.retain(|permit| permit.allowed.is_some());
        self.explorer.hear(self.with_excerpts(message)?);
        let takes_workspace = self.takes_workspace;
        let mut converse = || {
            engine.transaction(|attempt| {
                engine.fitting(|| {
                    let files = engine.overview(&engine.workspace.files());
                    let briefing = Briefing { files, guidance: engine.guidance(None), ..Briefing::default() };
                    self.explorer.converse(attempt, &chat::prompt(&engine.prompts, &briefing)?)
                })
            })
        };
        let reply = if takes_workspace { engine.holding_workspace(converse) } else { converse() }?;
        let text = engine.secrets.redact(&chat::read(&reply)).into_owned();
        self.explorer.history.push(vec![Message::new(Speaker::Assistant, text.clone())]);
        Ok(Said { text, objective: self.explorer.requested_run.take() })
    }

    /// Tells the model what happened outside the conversation.
    pub fn note(&mut self, news: &str) {
        self.explorer.hear(format!("[{news}]"));
    }

    /// A small model cannot look, so the program finds the code for it.
    fn with_excerpts(&self, message: &str) -> Result<String> {
        let Engine { workspace, choice, .. } = self.explorer.engine;
        if choice.profile == Profile::Large {
            return Ok(message.to_owned());
        }
        let limit = self.explorer.engine.context_bytes() / 4;
        let hits = self.explorer.engine.rank(&workspace.files(), message)?.into_iter().take(2);
        let excerpts =
            hits.filter_map(|hit| Some(Excerpt::of(&hit.path, &workspace.text(&hit.path)?, hit.lines, limit)));
        Ok(excerpts.map(|excerpt| format!("{excerpt}\n\n")).chain([message.to_owned()]).collect())
    }
}
