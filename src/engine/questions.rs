//! The one way to ask a person: a stored question that any front can answer.

use std::time::Duration;

use super::Engine;
use crate::checklist::TaskId;
use crate::error::{Error, Result};
use crate::events::{Answer, Event, Question, QuestionKind};
use crate::text::{clip, title};

const POLL: Duration = Duration::from_millis(100);

impl Engine<'_> {
    fn stored_question(&self, kind: QuestionKind, task: Option<TaskId>) -> Result<Option<Question>> {
        let questions = self.store.questions_of(&self.run_id())?;
        Ok(questions.into_iter().find(|question| question.kind == kind && question.task == task))
    }

    /// Opens a question, unless the task has one of this kind.
    pub(super) fn pose(&self, kind: QuestionKind, task: Option<TaskId>, text: &str) -> Result<()> {
        if self.stored_question(kind, task)?.is_some() {
            return Ok(());
        }
        let question = self.store.add_question(&self.run_id(), task, kind, self.secrets.redact(text).into_owned())?;
        self.emit(Event::QuestionAsked { id: question.id, kind, text: question.text })
    }

    /// `None` where nobody is there: the question stays open, and asking again finds its answer.
    pub(super) fn ask(&self, kind: QuestionKind, task: Option<TaskId>, text: &str) -> Result<Option<Answer>> {
        let run = self.run_id();
        self.pose(kind, task, text)?;
        while let Some(question) = self.stored_question(kind, task)? {
            self.stop_if_cancelled()?;
            if let Some(answer) = question.answer {
                self.store.close_questions(&run, Some(question.id))?;
                self.emit(Event::QuestionAnswered { id: question.id, answer: answer.clone() })?;
                return match Answer::parse(kind, &answer) {
                    Answer::Quit => {
                        Err(Error::paused("stopped at your request").hint("`loopwright resume` goes on from here"))
                    }
                    Answer::Abort => Err(Error::failed("aborted at your request")),
                    answer => Ok(Some(answer)),
                };
            }
            if !self.is_attended() {
                break;
            }
            if let Some(typed) = self.front.poll_answer(&question, POLL) {
                // If another front was quicker, its answer is the one read next.
                let _ = self.store.answer(question.id, &typed);
            }
        }
        Ok(None)
    }

    /// A model's own question. Its answer reaches every later prompt of the run.
    pub(super) fn ask_for_worker(&self, task: Option<TaskId>, question: &str) -> Result<String> {
        let question = clip(question.trim(), 2000);
        let answer = match self.ask(QuestionKind::Worker, task, &question)?.ok_or_else(Error::parked)? {
            Answer::Words(words) => self.secrets.redact(&words).into_owned(),
            _ => "decide that yourself".to_owned(),
        };
        let told = format!("asked \"{}\", they answered: {answer}", title(&self.secrets.redact(&question), 400));
        self.commit(Vec::new(), |run| run.instructions.push(told)).map(|()| answer)
    }

    /// Takes up a question that was left open.
    pub(super) fn await_answer_for_worker(&self, task: Option<TaskId>) -> Result<()> {
        let left = self.stored_question(QuestionKind::Worker, task)?;
        left.map_or(Ok(()), |question| self.ask_for_worker(task, &question.text).map(drop))
    }

    pub(super) fn is_attended(&self) -> bool {
        self.front.is_attended() && !self.run.lock().options.yes
    }

    /// The text of a question of this kind that an earlier sitting left for this task.
    pub(super) fn question_left(&self, kind: QuestionKind, task: TaskId) -> Result<Option<String>> {
        Ok(self.stored_question(kind, Some(task))?.map(|question| question.text))
    }

    /// Closes a question that `--yes` or a person's absence has made needless.
    pub(super) fn withdraw(&self, kind: QuestionKind, task: Option<TaskId>) -> Result<()> {
        let questions = self.store.questions_of(&self.run_id())?;
        let mut needless = questions.iter().filter(|question| question.kind == kind && question.task == task);
        needless.try_for_each(|question| self.store.close_questions(&question.run, Some(question.id)))
    }

    pub(super) fn parked_tasks(&self) -> Result<Vec<TaskId>> {
        let (attended, yes) = (self.is_attended(), self.run.lock().options.yes);
        let parks = |kind| match kind {
            QuestionKind::Plan | QuestionKind::Task => false,
            QuestionKind::FailedTask => !attended && !yes,
            QuestionKind::Permission | QuestionKind::Worker => !attended,
        };
        let questions = self.store.questions_of(&self.run_id())?;
        Ok(questions
            .into_iter()
            .filter(|question| question.answer.is_none() && parks(question.kind))
            .filter_map(|question| question.task)
            .collect())
    }

    pub(super) fn pause_for_open_questions(&self) -> Result<()> {
        let Some(open) = self.store.questions_of(&self.run_id())?.into_iter().next() else { return Ok(()) };
        let shortcut = if matches!(open.kind, QuestionKind::Permission | QuestionKind::Worker) {
            ""
        } else {
            "; or use --yes to approve plans and tasks"
        };
        let hint = format!("answer with `loopwright answer {} TEXT`, then `loopwright resume`{shortcut}", open.id);
        Err(Error::paused(format!("question {} is open: {}", open.id, title(&open.text, 200))).hint(hint))
    }
}
