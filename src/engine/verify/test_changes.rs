//! Holds the new code to the tests as they were, and asks a person once about those that the run has changed.

use std::sync::Arc;

use super::checks::Checks;
use super::versions::put_back_tests;
use crate::checklist::Task;
use crate::config::Settings;
use crate::engine::questions::{Questions, is_yes, tests_question};
use crate::engine::record::{Log, Record};
use crate::engine::work_area::WorkArea;
use crate::error::Result;
use crate::events::{Event, Stage};
use crate::gate::{Protection, Stance, TextChange, never_started};
use crate::path::RelPath;
use crate::question::{Answer, Question, QuestionKind};
use crate::run::{Change, CheckResult, Run, Status, TaskState, TaskStatus};
use crate::text::{clip, listed, mentions};
use crate::workspace::{Repository, Workspace};

const MAX_DIFF_BYTES: usize = 40_000;
const MAX_NAMED_FAILURES: usize = 30;

pub struct TestChanges<'h> {
    pub log: Arc<Log<'h>>,
    pub record: Arc<Record<'h>>,
    pub settings: Arc<Settings>,
    pub workspace: Arc<Workspace>,
    pub area: Arc<WorkArea<'h>>,
    pub questions: Arc<Questions<'h>>,
    pub checks: Arc<Checks<'h>>,
}

/// The run's changes to the user's tests and the check's configuration.
#[derive(Default)]
struct Touched {
    additions: Vec<Change>,
    alterations: Vec<Change>,
}

impl Touched {
    fn all(&self) -> Vec<Change> {
        Change::combine(self.additions.iter().chain(&self.alterations))
    }

    /// Additions are in question only if nothing else explains why the old tests fail.
    fn in_question(&self) -> &[Change] {
        if self.alterations.is_empty() { &self.additions } else { &self.alterations }
    }
}

impl TestChanges<'_> {
    /// For a run that would otherwise be done. Gives whether tests were restored, so that there is more to do.
    pub fn settle(&self) -> Result<bool> {
        let run = self.record.state();
        let is_done = !run.falls_short()
            && run.reviews.open_findings().is_empty()
            && run.latest.as_ref().is_none_or(|check| check.passed);
        let touched = if is_done && !run.is_research() { self.touched(&run)? } else { Touched::default() };
        let asked = self.questions.stored_question(QuestionKind::Tests, None)?;
        // An answer holds only for the work that its question showed.
        let asked = asked.filter(|_| run.test_changes.asked_after == run.landed().len() && !touched.all().is_empty());
        let text = match asked {
            Some(question) => question.text,
            None => {
                self.questions.withdraw(QuestionKind::Tests, None)?;
                let old = self.run_old_tests(&run, &touched)?;
                if touched.alterations.is_empty() && old.as_ref().is_none_or(|old| old.passed) {
                    return Ok(false);
                }
                if let Some(unmet) = old.as_ref().and_then(|old| unmet_specification(&run, old, &touched)) {
                    return self.restore(
                        &run,
                        &touched.all(),
                        &format!("What failed at the start must pass as it was, and does not: {unmet}."),
                    );
                }
                self.record.commit(Vec::new(), |run| run.test_changes.asked_after = run.landed().len())?;
                self.question(&touched, old.as_ref())?
            }
        };
        let reason = loop {
            match self.questions.ask_for_run(QuestionKind::Tests, &text)?.0 {
                Answer::Yes | Answer::All => {
                    let approved = touched.all().into_iter().map(|change| change.path);
                    return self.record.commit(Vec::new(), |run| run.lifted.extend(approved)).map(|()| false);
                }
                Answer::No => break "The user does not want them changed.".to_owned(),
                Answer::Words(words) => break format!("The user says: {}", self.log.secrets.redact(&words)),
                _ => {}
            }
        };
        self.restore(&run, touched.in_question(), &reason)
    }

    /// What the last run altered without an answer, and is still there. To commit it is to approve of it.
    pub fn left_unapproved(&self, followed: Option<Run>) -> Result<Vec<Change>> {
        let (store, run) = (&self.log.store, self.record.state());
        let may_hold_some = |last: &Run| last.status != Status::Done || !last.test_changes.inherited.is_empty();
        let last = match run.options.isolate {
            true => followed.filter(|followed| followed.copy_name() == run.copy_name()),
            false => store.last_in_place(self.workspace.origin())?,
        };
        let Some(last) = last.filter(|last| !last.pruned && may_hold_some(last)) else {
            return Ok(Vec::new());
        };
        let approves = |question: &Question| {
            question.kind == QuestionKind::Tests && question.answer.as_ref().is_some_and(|it| is_yes(question.kind, it))
        };
        let mut left = self.touched(&last)?.alterations;
        if left.is_empty() || store.questions_of(&last.id)?.iter().any(approves) {
            return Ok(Vec::new());
        }
        // A run's own commits approve of nothing.
        let repository = Repository::around(self.workspace.root()).ok().filter(|_| !run.options.isolate);
        let uncommitted = repository.map(|_| self.workspace.uncommitted());
        let uncommitted = uncommitted.transpose()?;
        left.retain(|Change { path, after, .. }| {
            self.workspace.content_of(after.as_ref()).is_ok_and(|content| content == self.workspace.read(path))
                && uncommitted.as_ref().is_none_or(|files| files.iter().any(|file| file.path == *path))
        });
        Ok(left)
    }

    fn touched(&self, run: &Run) -> Result<Touched> {
        // Tests that were written first may have gone into a file of the user's, and taken from it.
        let protection = Protection::new(&Run { failing_tests: Vec::new(), ..run.clone() }, &self.settings)?;
        let mut touched = Touched::default();
        let changes = Change::combine(run.test_changes.inherited.iter().chain(&run.changes()));
        for change in changes.into_iter().filter(|change| !change.is_folder()) {
            match protection.stance(&TextChange::load(&self.workspace, &change)?) {
                Stance::Free => {}
                Stance::Addition => touched.additions.push(change),
                // Steps that passed the gate one by one may add up to what it refuses.
                Stance::Alteration | Stance::Refused(_) => touched.alterations.push(change),
            }
        }
        Ok(touched)
    }

    /// `None` where there is nothing to run. The transaction is never committed.
    fn run_old_tests(&self, run: &Run, touched: &Touched) -> Result<Option<CheckResult>> {
        let had_tests =
            |command: &&str| run.baseline.as_ref().is_some_and(|check| !never_started(command, &check.output));
        let mut changes = touched.all();
        let Some(command) = run.first_check().filter(had_tests).filter(|_| !changes.is_empty()) else {
            return Ok(None);
        };
        // New test files may need what was added to the old ones.
        let is_new_test = |Change { path, before, .. }: &Change| {
            before.is_none() && path.has_test_name() && !mentions(command, path.name())
        };
        changes.extend(run.changes().into_iter().filter(is_new_test));
        self.area.transaction(|attempt| {
            put_back_tests(&self.workspace, attempt, &changes)?;
            self.checks.check_twice_if_red(attempt, command, Stage::OldTests, None).map(Some)
        })
    }

    fn question(&self, touched: &Touched, old: Option<&CheckResult>) -> Result<String> {
        let outcome = match old {
            None => "There is no check to show how the tests as they were would fare.".to_owned(),
            Some(CheckResult { passed: true, .. }) => "The tests as they were still pass.".to_owned(),
            Some(old @ CheckResult { failures: Some(_), .. }) => {
                let failures = old.open_failures().unwrap_or_default();
                let named: String =
                    failures.iter().take(MAX_NAMED_FAILURES).map(|name| format!("\n- {name}")).collect();
                format!("Of the tests as they were, {} now fail:{named}", failures.len())
            }
            Some(old) => format!("The tests as they were now fail:\n{}", clip(&old.output, 2000)),
        };
        let (changes, paths) =
            (touched.in_question(), Change::files(touched.in_question()).cloned().collect::<Vec<_>>());
        Ok(format!("{}\n{outcome}\n\n{}", tests_question(&paths), clip(&self.workspace.diff(changes)?, MAX_DIFF_BYTES)))
    }

    /// It lands as a task of its own, so that the branch and `undo` follow. The task that changed them is tried again.
    fn restore(&self, run: &Run, changes: &[Change], reason: &str) -> Result<bool> {
        let paths: Vec<RelPath> = Change::files(changes).cloned().collect();
        let restoring = Task {
            id: run.next_task_id(),
            description: format!("Restore the tests in {}", listed(&paths)),
            ..Task::default()
        };
        let may_retry = paths.iter().any(|path| !run.test_changes.denied.contains(path));
        let retry = may_retry.then(|| retry_of(run, &paths, restoring.id + 1, reason)).flatten();
        self.area.transaction(|attempt| {
            put_back_tests(&self.workspace, attempt, changes)?;
            let (changes, added) =
                (attempt.changes(), std::iter::once(restoring.clone()).chain(retry.clone()).collect());
            let done = Event::TaskDone {
                task: restoring.id,
                diff: clip(&self.workspace.diff(&changes)?, MAX_DIFF_BYTES),
                provisional: false,
            };
            attempt.commit(vec![Event::PlanRevised { reason: reason.to_owned(), added }, done], |run| {
                let landed = run.next_landing();
                run.add_tasks([TaskState { status: TaskStatus::Done, changes, landed, ..TaskState::new(restoring) }]);
                run.add_tasks(retry.map(TaskState::new));
                run.failing_tests.retain(|path| !paths.contains(path));
                run.test_changes.denied.extend(paths);
                run.latest = None;
            })
        })?;
        self.area.deliver().map(|()| true)
    }
}

/// The tests that failed at the start and, in their old form, still do.
fn unmet_specification(run: &Run, old: &CheckResult, touched: &Touched) -> Option<String> {
    let at_start = run.baseline.as_ref().filter(|check| !check.passed && !old.passed)?;
    match at_start.open_failures().zip(old.failures.as_ref()) {
        Some((then, now)) => Some(listed(then.intersection(now))).filter(|names| !names.is_empty()),
        // Without names, an alteration might be what the old tests object to.
        None => touched.alterations.is_empty().then(|| clip(&old.output, 1000)),
    }
}

fn retry_of(run: &Run, restored: &[RelPath], id: crate::checklist::TaskId, reason: &str) -> Option<Task> {
    let landed = run.landed();
    let author = &landed.iter().rfind(|state| Change::files(&state.changes).any(|path| restored.contains(path)))?.task;
    let changes = run.changes();
    let code = Change::files(&changes).find(|path| !restored.contains(path) && !path.is_test());
    let file_path = code.filter(|_| author.path().is_some_and(|path| restored.contains(&path))).map(RelPath::to_string);
    let news = format!(
        "This was tried, and its changes stay, but {} is back as it was. {reason} Make the work fit those tests.",
        listed(restored)
    );
    Some(Task {
        id,
        file_path: file_path.or(author.file_path.clone()),
        context: Some(author.context.iter().fold(news, |news, context| format!("{context}\n{news}"))),
        depends_on: Vec::new(),
        ..author.clone()
    })
}
