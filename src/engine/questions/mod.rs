//! The one way to ask a person: a stored question that any front can answer.

mod assumptions;
mod defaults;
mod grants;
mod installs;
mod notes;
mod permission;
mod requests;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

pub use grants::{SET_ASIDE, asks_to_lift, granted_by, is_yes, plan_question, sets_failures_aside, tests_question};

use super::record::{Log, Record};
use super::reports::notify_of_question;
use crate::checklist::TaskId;
use crate::config::Settings;
use crate::error::{Error, Result};
use crate::events::Event;
use crate::question::{Answer, Question, QuestionKind};
use crate::run::Approval;
use crate::text::title;
use crate::workspace::Workspace;

pub const POLL: Duration = Duration::from_millis(100);

pub struct Questions<'h> {
    log: Arc<Log<'h>>,
    record: Arc<Record<'h>>,
    settings: Arc<Settings>,
    workspace: Arc<Workspace>,
    /// Held while a person is asked: questions come one at a time.
    asking: Mutex<()>,
}

impl<'h> Questions<'h> {
    pub fn new(log: Arc<Log<'h>>, record: Arc<Record<'h>>, settings: Arc<Settings>, workspace: Arc<Workspace>) -> Self {
        Self { log, record, settings, workspace, asking: Mutex::default() }
    }

    pub fn stored_question(&self, kind: QuestionKind, task: Option<TaskId>) -> Result<Option<Question>> {
        let questions = self.log.store.questions_of(&self.log.id)?;
        Ok(questions.into_iter().find(|question| question.kind == kind && question.task == task))
    }

    /// Opens a question, unless the task has one of this kind.
    pub fn pose(&self, kind: QuestionKind, task: Option<TaskId>, text: &str) -> Result<()> {
        if self.stored_question(kind, task)?.is_some() {
            return Ok(());
        }
        let text = self.log.secrets.redact(text).into_owned();
        let id = self.log.store.add_question(&self.record.state(), task, kind, &text)?;
        self.log.emit(Event::QuestionAsked { id, kind, text })?;
        self.notify(id);
        Ok(())
    }

    /// Tells a user who is away. A fault in that is no reason to stop.
    fn notify(&self, id: i64) {
        let run = self.record.state();
        if run.unlisted || self.is_attended() {
            return;
        }
        let open = self.log.store.questions_of(&run.id).unwrap_or_default();
        let Some(question) = open.iter().find(|open| open.id == id && self.due_default(open).is_none()) else { return };
        let faults = notify_of_question(&self.settings, &self.log.redacted(run), question);
        let _ = faults.into_iter().try_for_each(|fault| self.log.warn(fault));
    }

    /// `None` where nobody is there: the question stays open, and asking again finds its answer.
    pub fn ask(&self, kind: QuestionKind, task: Option<TaskId>, text: &str) -> Result<Option<Answer>> {
        Ok(self.obtain(kind, task, text)?.map(|(answer, _)| answer))
    }

    /// For a question that holds up the whole run, and so pauses it. The second value is false for a default.
    pub fn ask_for_run(&self, kind: QuestionKind, text: &str) -> Result<(Answer, bool)> {
        match self.obtain(kind, None, text)? {
            Some(answered) => Ok(answered),
            None => Err(self.pause_for(self.stored_question(kind, None)?.as_slice()).unwrap_or_else(Error::parked)),
        }
    }

    fn obtain(&self, kind: QuestionKind, task: Option<TaskId>, text: &str) -> Result<Option<(Answer, bool)>> {
        let _turn = self.is_attended().then(|| self.asking.lock());
        self.log.stop_if_cancelled()?;
        self.pose(kind, task, text)?;
        while let Some(question) = self.stored_question(kind, task)? {
            self.log.stop_if_cancelled()?;
            if let Some(answer) = question.answer.as_deref().or_else(|| self.due_default(&question)) {
                return self.conclude_question(&question, answer).map(Some);
            }
            if self.is_attended() {
                // If another front was quicker, its answer is the one read next.
                let _ =
                    self.log.front.poll_answer(&question, POLL).map(|typed| self.log.store.answer(question.id, &typed));
            } else if task.is_none() && self.default_is_near(&question) {
                self.log.sleep(POLL)?;
            } else {
                break;
            }
        }
        Ok(None)
    }

    fn conclude_question(&self, question: &Question, answer: &str) -> Result<(Answer, bool)> {
        let by_default = question.answer.is_none();
        self.log.store.close_questions(&question.run, Some(question.id))?;
        let meant = Answer::parse(question.kind, answer);
        let outcome = meant.outcome(question.kind).to_owned();
        self.log.emit(Event::QuestionAnswered { id: question.id, answer: answer.to_owned(), by_default, outcome })?;
        let who = if by_default { "by the default answer" } else { "at your request" };
        let stop = match meant {
            Answer::Quit => Error::paused(format!("stopped {who}")).hint("`loopwright resume` goes on from here"),
            Answer::Abort => Error::failed(format!("aborted {who}")),
            answer => return Ok((answer, !by_default)),
        };
        // No other task may go on, ask in its turn, or keep the user waiting for a reply.
        self.log.set_halt(Some(stop.clone()));
        if self.record.lock().jobs(&self.settings.config) > 1 && question.task.is_some() {
            self.log.cancel.cancel();
        }
        Err(stop)
    }

    pub fn is_attended(&self) -> bool {
        self.log.front.is_attended() && !self.record.lock().options.yes
    }

    pub fn asks_before_tasks(&self) -> bool {
        self.is_attended() && self.record.lock().approval != Approval::WholeRun
    }

    /// The text of a question of this kind that was left for this task before the run paused.
    pub fn question_left(&self, kind: QuestionKind, task: TaskId) -> Result<Option<String>> {
        Ok(self.stored_question(kind, Some(task))?.map(|question| question.text))
    }

    /// Closes a question that `--yes` or a person's absence has made needless.
    pub fn withdraw(&self, kind: QuestionKind, task: Option<TaskId>) -> Result<()> {
        let questions = self.log.store.questions_of(&self.log.id)?;
        let mut needless = questions.iter().filter(|question| question.kind == kind && question.task == task);
        needless.try_for_each(|question| self.log.store.close_questions(&question.run, Some(question.id)))
    }

    /// Those of pending tasks, answered or not.
    pub fn questions_of_tasks(&self) -> Result<Vec<Question>> {
        let (mut questions, run) = (self.log.store.questions_of(&self.log.id)?, self.record.lock());
        questions.retain(|question| run.pending().any(|state| Some(state.task.id) == question.task));
        Ok(questions)
    }

    pub fn parked_tasks(&self) -> Result<Vec<TaskId>> {
        let (attended, yes) = (self.is_attended(), self.record.lock().options.yes);
        let parks = |question: &Question| match question.kind {
            _ if attended || question.answer.is_some() || self.due_default(question).is_some() => false,
            QuestionKind::Plan
            | QuestionKind::Task
            | QuestionKind::Review
            | QuestionKind::Tests
            | QuestionKind::Install => false,
            QuestionKind::FailedTask => !yes || self.has_default(question.kind),
            QuestionKind::Permission | QuestionKind::Worker => true,
        };
        Ok(self.questions_of_tasks()?.into_iter().filter(parks).filter_map(|question| question.task).collect())
    }

    pub fn pause_for_parked_tasks(&self) -> Result<()> {
        self.pause_for(&self.questions_of_tasks()?).map_or(Ok(()), Err)
    }

    fn pause_for(&self, questions: &[Question]) -> Option<Error> {
        let open = questions.iter().find(|question| question.answer.is_none()).or(questions.first())?;
        let shortcut = match grants::allow_edit_flags(open) {
            Some(flags) => {
                format!("; `loopwright questions` shows the diff, and `loopwright resume {flags}` allows it")
            }
            None if open.kind == QuestionKind::Install => "; or use `loopwright resume --allow-install`".to_owned(),
            None if matches!(open.kind, QuestionKind::Permission | QuestionKind::Worker) => String::new(),
            None => "; or use `loopwright resume --yes` to approve plans and tasks".to_owned(),
        };
        let hint = format!("answer with `loopwright answer {} TEXT`, then `loopwright resume`{shortcut}", open.id);
        let mut pause =
            Error::new(crate::error::Kind::Parked, format!("question {} is open: {}", open.id, title(&open.text, 200)))
                .hint(hint);
        pause.resume_after = questions.iter().filter_map(|question| Some(self.default_for(question)?.1)).min();
        Some(pause)
    }
}
