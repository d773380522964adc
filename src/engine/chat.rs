//! A conversation about the workspace, on the workers' loop. It holds the workspace only while it answers.

use super::explorer::Explorer;
use super::footing::Footing;
use super::{Engine, Host};
use crate::agents::{Briefing, chat};
use crate::config::{Profile, Settings};
use crate::context::Excerpt;
use crate::error::Result;
use crate::model::Message;
use crate::run::{Run, Status};
use crate::tools::Audience;

pub struct Chat<'e> {
    explorer: Explorer<'e>,
}

pub struct Said {
    pub text: String,
    /// The objective of a run that the model wants started.
    pub objective: Option<String>,
}

impl<'h> Engine<'h> {
    /// An engine for work that is no run. Its record keeps its calls and its journal, and is not listed.
    pub fn aside(settings: Settings, purpose: &str, host: Host<'h>) -> Result<Self> {
        let run = unlisted_run(&settings, purpose)?;
        let engine = Self::assemble(settings, run, host, Footing::to_work)?;
        let detected = || crate::gate::detect_check(&engine.workspace).map(|check| check.command);
        let check = engine.settings.config.check.clone().or_else(detected).filter(|check| !check.is_empty());
        engine.commit(Vec::new(), |run| run.check = check)?;
        engine.seek_leave_to_run_unconfined()?;
        Ok(engine)
    }

    /// Like `aside`, for work that only reads and calls a model. It can go on beside a run.
    pub fn onlooker(settings: Settings, purpose: &str, host: Host<'h>) -> Result<Self> {
        let run = unlisted_run(&settings, purpose)?;
        let engine = Self::assemble(settings, run, host, Footing::to_read)?;
        engine.commit(Vec::new(), |_| {})?;
        Ok(engine)
    }

    pub fn chat(&'h self) -> Chat<'h> {
        self.lock.lock().take();
        Chat { explorer: Explorer::new(self, None, Audience::Chat) }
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

fn unlisted_run(settings: &Settings, purpose: &str) -> Result<Run> {
    Ok(Run {
        id: Run::new_id(),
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
        engine.withdraw(crate::events::QuestionKind::Permission, None)?;
        engine.run.lock().permits.retain(|permit| permit.allowed.is_some());
        self.explorer.hear(self.with_excerpts(message)?);
        let reply = engine.holding_workspace(|| {
            engine.transaction(|attempt| {
                engine.fitting(|| {
                    let files = engine.overview(&engine.workspace.files());
                    let briefing = Briefing { files, guidance: engine.guidance(None), ..Briefing::default() };
                    self.explorer.converse(attempt, &chat::prompt(&engine.prompts, &briefing)?)
                })
            })
        })?;
        let text = engine.secrets.redact(&chat::read(&reply)).into_owned();
        self.explorer.history.push(vec![Message::new(crate::model::Speaker::Assistant, text.clone())]);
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
