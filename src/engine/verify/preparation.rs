//! Makes a project ready to be checked: installs what it declares, and settles which check can run.

use std::sync::Arc;

use super::checks::Checks;
use super::environment::Environment;
use super::installation::LACKS_PACKAGES;
use crate::agents::installer::{Setting, propose};
use crate::context::{Excerpt, file_list};
use crate::ecosystems::{all_of, descriptions, detect_check, recipes};
use crate::engine::models::Models;
use crate::engine::questions::Questions;
use crate::engine::record::{Log, Record};
use crate::error::{Error, Result, unless_refused};
use crate::events::Stage;
use crate::path::RelPath;
use crate::run::{CheckResult, Commands};
use crate::text::{clip, title};
use crate::workspace::Workspace;

/// The commands that a model found for this project, and that worked.
const LEARNT: &str = "commands.json";
const MAX_PROPOSALS: usize = 2;

pub struct Preparation<'h> {
    pub log: Arc<Log<'h>>,
    pub record: Arc<Record<'h>>,
    pub workspace: Arc<Workspace>,
    pub models: Arc<Models<'h>>,
    pub questions: Arc<Questions<'h>>,
    pub environment: Arc<Environment<'h>>,
    pub checks: Arc<Checks<'h>>,
}

impl Preparation<'_> {
    /// Before the baseline.
    pub fn prepare(&self) -> Result<()> {
        self.environment.set_up_at_start()?;
        let run = self.record.state();
        if !run.runs_commands() || run.baseline.is_some() || !run.landed().is_empty() {
            return Ok(());
        }
        if run.check_is_detected
            && self
                .learnt()
                .map(|learnt| self.try_commands(&learnt))
                .transpose()?
                .is_some_and(|failure| failure.is_none())
        {
            return Ok(());
        }
        let detected =
            run.check_is_detected.then(|| detect_check(&self.workspace)).flatten().map(|check| check.command);
        let failure = self.environment.install_declared(&run)?;
        // The check of a run that this one continues may hold more than is detected.
        let is_detected = run.check_is_detected && run.check == detected;
        self.environment.follow_interpreter()?;
        if is_detected {
            self.choose_check()?;
            if (failure.is_some() || self.has_unknown_tests()) && self.ask_model(failure.clone())? {
                return Ok(());
            }
        }
        failure.map_or(Ok(()), |failure| {
            Err(Error::usage(failure)
                .hint("install the dependencies yourself, or name the command as `setup` in agent.toml"))
        })
    }

    /// After tasks have landed or been rolled back, what is installed and the check must fit the files again.
    pub fn follow_changes(&self) -> Result<()> {
        self.environment.set_up_after_restore()?;
        let run = self.record.state();
        if !run.runs_commands() || !run.changes().iter().any(|change| change.path.is_manifest()) {
            return Ok(());
        }
        let first_check =
            (run.check_is_detected && run.check.is_none()).then(|| detect_check(&self.workspace)).flatten();
        if run.check.is_some() || first_check.is_some() {
            self.environment.install_declared(&run)?.map(|failure| self.log.warn(failure)).transpose()?;
        }
        // A check that cannot start is no reason to fail work that never had one.
        let first_check = first_check.and_then(|_| detect_check(&self.workspace)).map(|check| check.command);
        if let Some(command) = first_check
            && self.runs_tests(&command)?
        {
            self.record.commit(Vec::new(), |run| {
                let nothing_ran = CheckResult { tests: Some(Default::default()), ..CheckResult::default() };
                (run.check, run.check_before_new_tests, run.baseline) =
                    (Some(command), Some(String::new()), Some(nothing_ran));
            })?;
        }
        self.environment.follow_interpreter()
    }

    /// A lesser part whose tests cannot run here, for want of a browser say, would hold every change up.
    fn choose_check(&self) -> Result<()> {
        let mut checks: Vec<String> = Vec::new();
        for check in recipes(&self.workspace).into_iter().filter_map(|recipe| recipe.check) {
            if checks.is_empty() || self.runs_tests(&check)? {
                checks.push(check);
            } else {
                self.log.warn(format!("`{}` runs no test here, so it is left out of the check", title(&check, 120)))?;
            }
        }
        let check = all_of(checks.iter().map(String::as_str));
        if check.is_none() || check == self.record.lock().check {
            Ok(())
        } else {
            self.record.commit(Vec::new(), |run| run.check = check)
        }
    }

    fn runs_tests(&self, command: &str) -> Result<bool> {
        let result = self.try_check(command)?;
        Ok(result.passed || ran_tests(&result))
    }

    fn try_check(&self, command: &str) -> Result<CheckResult> {
        self.environment.alone(|attempt| self.checks.check(attempt, command, Stage::Probe, None))
    }

    fn has_unknown_tests(&self) -> bool {
        let files = std::cell::LazyCell::new(|| self.workspace.files());
        self.record.lock().check.is_none()
            && files.iter().any(RelPath::is_workflow)
            && files.iter().any(RelPath::is_test)
    }

    /// Whether it found commands that work.
    fn ask_model(&self, mut failure: Option<String>) -> Result<bool> {
        for _ in (0..MAX_PROPOSALS).filter(|_| self.models.tuning().calls_tools) {
            // One that waits for permission must be the one that the answer applies to.
            let waiting = self.record.lock().proposed_commands.clone();
            let commands = match waiting {
                Some(commands) => commands,
                None => {
                    unless_refused(self.models.fitting(|| propose(&self.models.calls(None), &self.setting(&failure))))?
                        .unwrap_or_default()
                }
            };
            if commands.check.is_none() {
                break;
            }
            self.record.commit(Vec::new(), |run| run.proposed_commands = Some(commands.clone()))?;
            failure = match self.refusal_of(&commands)? {
                None => self.try_commands(&commands)?,
                refusal => refusal,
            };
            self.record.commit(Vec::new(), |run| run.proposed_commands = None)?;
            if failure.is_none() {
                // Without the file, the next run asks the model again.
                let _ = std::fs::write(self.workspace.project_file(LEARNT), serde_json::json!(commands).to_string());
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Permission for the usual commands does not cover a model's.
    fn refusal_of(&self, Commands { install, check }: &Commands) -> Result<Option<String>> {
        let permit = || {
            install.iter().try_for_each(|script| {
                self.questions.ask_for_network(None, script, "a model proposes it to install the project")
            })?;
            check.iter().try_for_each(|script| self.questions.permit(None, script).map(drop))
        };
        permit().err().map(|setback| setback.refusal()).transpose()
    }

    /// Gives how they failed. If they work, their check becomes the run's.
    fn try_commands(&self, Commands { install, check }: &Commands) -> Result<Option<String>> {
        let Some(check) = check else { return Ok(Some("there is no check".to_owned())) };
        // A model's word that a command tests something is worth nothing; the project's own files or the runner must show it.
        let is_documented = descriptions(&self.workspace)
            .iter()
            .filter_map(|path| self.workspace.text(path))
            .any(|text| check.contains([' ', '/']) && text.contains(check.as_str()));
        let works = |result: &CheckResult| ran_tests(result) || (result.passed && is_documented);
        let mut result = self.try_check(check)?;
        if let Some(script) = install.as_ref().filter(|_| !(works(&result) && result.passed)) {
            let is_permitted = self
                .record
                .lock()
                .permits
                .iter()
                .any(|permit| permit.script == *script && permit.allowed == Some(true));
            if is_permitted || self.questions.ask_to_install(script, LACKS_PACKAGES)? {
                if let Some(failure) = self.environment.alone(|attempt| self.environment.install(attempt, script))? {
                    return Ok(Some(failure));
                }
                result = self.try_check(check)?;
            }
        }
        if !works(&result) {
            return Ok(Some(format!("`{check}` ran no test:\n{}", result.output)));
        }
        self.record
            .commit(Vec::new(), |run| (run.check, run.check_is_guess) = (Some(check.clone()), true))
            .map(|()| None)
    }

    fn learnt(&self) -> Option<Commands> {
        serde_json::from_slice(&std::fs::read(self.workspace.project_file(LEARNT)).ok()?).ok()
    }

    fn setting(&self, failure: &Option<String>) -> Setting {
        const MAX_FILES: usize = 8;
        let room = self.models.context_bytes() / 2;
        let excerpt = |path: RelPath| {
            Some(Excerpt::of(&path, &self.workspace.text(&path)?, 0..usize::MAX, room / MAX_FILES).to_string())
        };
        Setting {
            files: file_list(&self.workspace.files(), room / 16),
            excerpts: descriptions(&self.workspace).into_iter().take(MAX_FILES).filter_map(excerpt).collect(),
            failure: failure.as_ref().map(|failure| clip(failure, room / 8)),
        }
    }
}

fn ran_tests(result: &CheckResult) -> bool {
    result.tests.is_some_and(|tests| tests.passed > 0 || tests.failed > 0)
}
