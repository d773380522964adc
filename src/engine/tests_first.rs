//! Tests that the model writes before the code. They count once they are seen to fail, and are then protected.

use super::Engine;
use super::attempt::Attempt;
use crate::config::Profile;
use crate::error::Result;
use crate::events::Stage;
use crate::gate::{detect_check, never_started};
use crate::run::{Change, CheckResult, Run, TaskState};

/// The command that runs the new tests, and its red result.
pub(super) struct FailingTests {
    pub command: String,
    pub result: CheckResult,
}

impl Engine<'_> {
    /// `None` where the change is no such thing, or its tests prove nothing.
    pub(super) fn see_tests_fail(
        &self,
        attempt: &mut Attempt,
        run: &Run,
        state: &TaskState,
    ) -> Result<Option<FailingTests>> {
        if self.choice.profile == Profile::Small || !comes_before_the_code(run, &attempt.changes()) {
            return Ok(None);
        }
        // The check in a user's own checklist means what it says: it must pass.
        if run.given_checklist && state.task.check.is_some() {
            return Ok(None);
        }
        let detected = || detect_check(&self.workspace).map(|check| check.command);
        let Some(command) = run.check.clone().or(state.task.check.clone()).or_else(detected) else { return Ok(None) };
        let mut result = self.check(attempt, &command, Stage::NewTests, Some(state.task.id))?;
        let mut command = command;
        // The project's check may not reach the new tests.
        if let Some(own) = state.task.check.clone().filter(|own| result.passed && *own != command) {
            result = self.check(attempt, &own, Stage::NewTests, Some(state.task.id))?;
            command = own;
        }
        let problem = match &result {
            CheckResult { cheated: true, .. } => return Ok(None),
            CheckResult { passed: true, .. } => "pass already",
            CheckResult { output, .. } if never_started(&command, output) => "cannot be run",
            _ => return Ok(Some(FailingTests { command, result })),
        };
        self.warn(format!("the new tests of task {} {problem}, so they prove nothing", state.task.id)).map(|()| None)
    }
}

/// A red check has its evidence already.
fn comes_before_the_code(run: &Run, changes: &[Change]) -> bool {
    let only_tests =
        |changes: &[Change]| Change::files(changes).all(|path| path.is_test() || path.name() == "__init__.py");
    let has_code = Change::files(&run.changes())
        .any(|path| crate::syntax::Language::of(path).is_some() && !path.is_test() && path.name() != "__init__.py");
    Change::files(changes).any(|path| path.is_test())
        && only_tests(changes)
        && !has_code
        && run.pending().count() > 1
        && (run.baseline.as_ref().is_none_or(|check| check.passed) || !run.failing_tests.is_empty())
}

impl FailingTests {
    /// From here on the objective's check includes them.
    pub fn record(self, run: &mut Run, changes: &[Change]) {
        run.failing_tests.extend(Change::files(changes).cloned());
        run.check = Some(match run.check.take() {
            Some(check) if check != self.command => format!("(\n{check}\n) && (\n{}\n)", self.command),
            _ => self.command,
        });
        run.baseline.get_or_insert(self.result);
    }
}
