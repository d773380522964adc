//! Tests that the model writes before the code. They count once they are seen to fail, and are then protected.

use super::gate::Gate;
use crate::ecosystems::detect_check;
use crate::engine::work_area::Attempt;
use crate::error::Result;
use crate::events::Stage;
use crate::gate::never_started;
use crate::path::RelPath;
use crate::run::{Change, CheckResult, Run, TaskState};
use crate::syntax::Language;

pub enum NewTests {
    Failing {
        command: String,
        result: CheckResult,
    },
    /// They pass without the code, or cannot be run.
    Idle,
}

impl Gate<'_> {
    pub fn writes_tests_first(&self, attempt: &Attempt, run: &Run, state: &TaskState) -> bool {
        // The check in a user's own checklist means what it says: it must pass.
        let must_pass = run.given_checklist && state.task.check.is_some();
        self.strategy.tuning().writes_tests_first && !must_pass && comes_before_the_code(run, &attempt.changes())
    }

    /// `None` where running them did harm.
    pub fn try_new_tests(&self, attempt: &mut Attempt, run: &Run, state: &TaskState) -> Result<Option<NewTests>> {
        let (id, changes) = (state.task.id, attempt.changes());
        let mut problem = "cannot be run";
        for command in self.commands_for_new_tests(run, state, &changes) {
            match self.checks.check(attempt, &command, Stage::NewTests, Some(id))? {
                CheckResult { cheated: true, .. } => return Ok(None),
                result if never_started(&command, &result.output) => {}
                CheckResult { passed: true, .. } => problem = "pass already",
                result => return Ok(Some(NewTests::Failing { command, result })),
            }
        }
        self.log.warn(format!("the new tests of task {id} {problem}, so they do not join the check"))?;
        Ok(Some(NewTests::Idle))
    }

    /// Each command that may reach the new tests, and that nothing else is known to turn red.
    fn commands_for_new_tests(&self, run: &Run, state: &TaskState, changes: &[Change]) -> Vec<String> {
        // A check that asserts failure is red just when the tests pass.
        let own = state.task.check.clone().filter(|own| !own.trim_start().starts_with('!'));
        let of_run = run.check.clone().filter(|_| run.failing_tests.is_empty() || own.is_none());
        // Older tests that the run does not check may have been failing all along.
        let has_older_tests = || {
            let new = Change::combine(run.changes().iter().chain(changes));
            let is_new = |path: &RelPath| new.iter().any(|change| change.path == *path && change.before.is_none());
            self.workspace.files().iter().any(|path| path.is_test() && !is_new(path))
        };
        let detected = (run.check.is_none() && !has_older_tests()).then(|| detect_check(&self.workspace)).flatten();
        let mut commands: Vec<_> = [of_run, own, detected.map(|check| check.command)].into_iter().flatten().collect();
        commands.dedup();
        commands
    }
}

fn belongs_to_tests(path: &RelPath) -> bool {
    path.is_test() || path.name() == "__init__.py"
}

/// What a project's first tests need in order to run.
fn is_scaffolding(path: &RelPath) -> bool {
    path.is_manifest() || path.name().starts_with('.') || matches!(path.extension(), "ini" | "cfg" | "toml" | "json")
}

fn has_code(run: &Run) -> bool {
    let is_code = |path: &RelPath| Language::of(path).is_some() && !belongs_to_tests(path) && !is_scaffolding(path);
    Change::files(&run.changes()).any(is_code)
}

fn comes_before_the_code(run: &Run, changes: &[Change]) -> bool {
    // A check that is red on the user's own tests has its evidence already.
    let proves_nothing =
        |(command, before): (&String, &CheckResult)| before.passed || never_started(command, &before.output);
    Change::files(changes).any(RelPath::is_test)
        && Change::files(changes).all(|path| belongs_to_tests(path) || is_scaffolding(path))
        && !has_code(run)
        && run.pending().count() > 1
        && (run.check.as_ref().zip(run.baseline.as_ref()).is_none_or(proves_nothing) || !run.failing_tests.is_empty())
}

impl NewTests {
    /// From here on the objective's check includes those that fail.
    pub fn record(self, run: &mut Run, changes: &[Change]) {
        let Self::Failing { command, result } = self else { return };
        run.failing_tests.extend(Change::files(changes).filter(|path| belongs_to_tests(path)).cloned());
        run.check_before_new_tests.get_or_insert(run.check.clone().unwrap_or_default());
        run.check = Some(match run.check.take() {
            Some(check) if check != command => format!("(\n{check}\n) && (\n{command}\n)"),
            _ => command,
        });
        run.baseline.get_or_insert(result);
    }
}
