//! Stores a conversation as it goes, and takes it up again after a question, a pause or a crash.

use std::collections::BTreeSet;

use super::ToolLoop;
use super::execution::file_names;
use super::seen::{Seen, SeenUpdate};
use super::transcript::{Entry, Opening, Rejected};
use crate::engine::work_area::{Attempt, Unshelved};
use crate::error::{Fallible, Kind, Refusable, Result, refuse};
use crate::model::{Reply, ToolCall};
use crate::path::RelPath;
use crate::run::Change;
use crate::secrets::MARKER;
use crate::text::{clip, listed};
use crate::tools::{Action, ToolRequest};

/// The entries that are yet to be stored.
#[derive(Default)]
pub struct Pending {
    entries: Vec<Entry>,
    has_masks: bool,
}

/// The part of a transcript that is the worker's own.
#[derive(Default)]
pub struct Earlier {
    pub opening: Option<Opening>,
    pub rejected: Vec<Rejected>,
    pub last_reply: Reply,
}

impl ToolLoop<'_> {
    /// From here on the conversation is stored. It starts with what was stored for this task.
    pub fn take_up(&mut self) -> Result<Earlier> {
        let entries = self.toolbox.log.store.transcript(&self.toolbox.log.id, self.task_id())?;
        self.replay(entries)
    }

    /// For the planner, which goes on only with the same request, and counts its corrections anew.
    pub fn take_up_subject(&mut self, subject: &str) -> Result<()> {
        let log = &self.toolbox.log;
        let entries = log.store.transcript(&log.id, None)?;
        if matches!(entries.first(), Some(Entry::Subject(earlier)) if *earlier == log.secrets.redact(subject)) {
            self.replay(entries)?;
            self.conversation.corrections = 0;
            return Ok(());
        }
        log.store.discard_transcript(&log.id, None)?;
        self.replay(Vec::new())?;
        self.enter(Entry::Subject(subject.to_owned()));
        Ok(())
    }

    fn replay(&mut self, entries: Vec<Entry>) -> Result<Earlier> {
        let (mut earlier, mut seen) = (Earlier::default(), SeenUpdate::new());
        let has_masks = entries.iter().any(|entry| matches!(entry, Entry::Masked));
        self.is_resuming = !entries.is_empty();
        for entry in entries {
            // So that the gate knows a copy of one.
            entry.told().into_iter().filter(|_| has_masks).for_each(|text| self.toolbox.log.secrets.note_masks(text));
            match &entry {
                Entry::Briefed(opening) => earlier.opening = Some(opening.clone()),
                Entry::Rejected(rejected) => earlier.rejected.push(rejected.clone()),
                Entry::Saw(update) => seen.extend(update.clone()),
                _ => {}
            }
            self.conversation.apply(entry);
            self.conversation.answer.iter().for_each(|answer| earlier.last_reply = answer.clone());
        }
        self.seen = Seen::load(&self.toolbox.workspace, seen)?;
        self.pending = Some(Pending { entries: Vec::new(), has_masks });
        Ok(earlier)
    }

    /// Discards the transcript of work that is over. Any other error pauses the run, or ends it and all its transcripts.
    pub fn conclude<T, E: Fallible>(&self, outcome: Result<T, E>) -> Result<T, E> {
        if outcome.as_ref().err().and_then(E::error).is_none_or(|error| error.kind == Kind::Stuck) {
            self.toolbox.log.store.discard_transcript(&self.toolbox.log.id, self.task_id())?;
        }
        outcome
    }

    /// It is stored with the next `save`.
    pub fn enter(&mut self, entry: Entry) {
        if let Some(pending) = &mut self.pending {
            pending.entries.extend(entry.clone().masked(&self.toolbox.log.secrets));
        }
        self.conversation.apply(entry);
    }

    fn note_edits(&mut self, attempt: &Attempt) {
        if let Some(update) = attempt.since_shelved(&self.conversation.shelf) {
            self.enter(Entry::Edited(update));
        }
    }

    /// Stores the new entries in one step with the state of the files, so that the two always agree.
    pub fn save(&mut self, attempt: Option<&Attempt>) -> Result<()> {
        if self.pending.is_none() {
            return Ok(());
        }
        attempt.into_iter().for_each(|attempt| self.note_edits(attempt));
        let (log, task, saw) = (&self.toolbox.log, self.task_id(), self.seen.save(&self.toolbox.workspace)?);
        let Some(Pending { entries, has_masks }) = &mut self.pending else { return Ok(()) };
        entries.extend((!saw.is_empty()).then_some(Entry::Saw(saw)));
        if !*has_masks && log.secrets.has_masked() {
            *has_masks = true;
            entries.push(Entry::Masked);
        }
        log.store.extend_transcript(&log.id, task, &std::mem::take(entries))
    }

    /// Puts the edits of a conversation that was taken up into a new attempt, and tells the model what else is new.
    pub fn go_on(&mut self, attempt: &mut Attempt) -> Result<()> {
        if !std::mem::take(&mut self.is_resuming) {
            return Ok(());
        }
        self.resumed_at = self.conversation.next_call().map(|next| next.position);
        if !self.toolbox.models.tuning().calls_tools && self.conversation.history.is_empty() {
            // It has made no edits, and is briefed anew.
            self.seen = Seen::default();
            return Ok(());
        }
        let (workspace, shelf) = (&self.toolbox.workspace, &self.conversation.shelf);
        let Unshelved { merged, blocked, uninstalled } = attempt.unshelve(shelf)?;
        let others = self.seen.outdated(workspace).filter(|path| !shelf.holds(path)).cloned();
        let changed: BTreeSet<RelPath> = others.chain(merged).collect();
        // A rewrite from memory would undo the other change.
        changed.iter().chain(Change::files(&blocked)).for_each(|path| self.seen.set(path, None));

        let mut news = Vec::new();
        if !changed.is_empty() {
            news.push(format!(
                "Someone else changed {}. Keep their changes, and read those files again before you edit them.",
                listed(&changed)
            ));
        }
        if Change::files(&blocked).next().is_some() {
            let (files, diff) =
                (file_names(&blocked), self.toolbox.log.secrets.redact(&workspace.diff(&blocked)?).into_owned());
            news.push(format!(
                "Someone else changed {files} where you had, so this part of your work is no longer in the files. \
                 Read them, keep their changes, and make yours again where it still applies:\n{}",
                clip(&diff, self.toolbox.models.observation_bytes())
            ));
            self.toolbox.log.warn(format!(
                "{files} changed while the run waited, and stays as it is; the model is asked to make its edit there again"
            ))?;
        }
        if !uninstalled.is_empty() {
            news.push(format!("These packages were uninstalled, so install them again: {}.", listed(&uninstalled)));
        }
        if !news.is_empty() {
            self.enter(Entry::Noted(format!("[The work was paused meanwhile. {}]", news.join("\n"))));
        }
        self.save(Some(attempt))
    }

    /// The result of a call that was read from the transcript, where it is not to be carried out.
    pub fn result_on_record(&self, call: &ToolCall, position: usize) -> Option<Refusable<String>> {
        let first = self.resumed_at?;
        match self.registry.request(call).ok()? {
            ToolRequest::Action(Action::AskUser { question, .. }) => self
                .toolbox
                .actions
                .as_ref()
                .filter(|_| position == first)?
                .questions
                .answer_on_record(&question)
                .map(Ok),
            // What a server has done outside the workspace was not rolled back.
            ToolRequest::Action(Action::Remote(_)) if position == first => {
                Some(refuse("the work was paused during this call, which may or may not have taken effect"))
            }
            _ => call.arguments.contains(MARKER).then(|| {
                refuse("the work was paused, and this call was stored with a part of it masked; make it again")
            }),
        }
    }

    /// Notes what a rejected attempt is about to lose.
    pub fn reject(&mut self, rejected: Rejected, attempt: &Attempt) -> Result<()> {
        // For the removals that it meant.
        self.note_edits(attempt);
        for change in &rejected.changes {
            if self.seen.get(&change.path).is_some() {
                self.seen.set(&change.path, self.toolbox.workspace.content_of(change.before.as_ref())?);
            }
        }
        self.enter(Entry::Rejected(rejected));
        self.save(None)
    }
}
