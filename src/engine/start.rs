//! Starts or resumes a run. Input is checked before anything is created.

use super::Engine;
use super::record::Host;
use super::request::NewRun;
use super::succession::{follow, predecessor, supersede};
use super::verify::choose_check;
use super::work_area::prepare_delivery;
use crate::config::{BudgetConfig, Settings, state_folder};
use crate::error::{Error, Kind, Result};
use crate::events::{Event, TokenBudget};
use crate::run::{Approval, Criteria, Resumption, Run, Status, TaskState};
use crate::store::Store;

impl<'h> Engine<'h> {
    pub fn start(settings: Settings, new: NewRun, host: Host<'h>) -> Result<Self> {
        let objective = new.objective.trim().to_owned();
        let run = new.into_run(&settings, settings.workspace_root()?)?;
        let engine = Self::begin(settings, run, host)?;
        // Only now is it known what the workspace holds secret, and what its sources spell out.
        if !objective.is_empty() {
            engine.record.lock().objective = engine.log.secrets.redact(&objective).into_owned();
        }
        Ok(engine)
    }

    fn begin(settings: Settings, mut run: Run, host: Host<'h>) -> Result<Self> {
        let mut new = run.unstarted.take().unwrap_or_default();
        run.options.accept_failing |= settings.config.gate.accept_failing;
        run.overrides = settings.overrides.clone();
        let earlier = new.continues.then(|| predecessor(&Store::open(&state_folder()?)?, &run)).transpose()?;
        super::pull_request::prepare(&settings, &mut run, earlier.as_ref())?;
        run.delivery = prepare_delivery(&run)?;
        earlier.iter().try_for_each(|earlier| follow(&mut run, earlier, &mut new))?;
        let engine = Self::assemble(settings, run, host)?;
        if engine
            .log
            .store
            .find_run(Some(&engine.log.id), engine.area.workspace.root())
            .is_ok_and(|stored| stored.unstarted.is_none())
        {
            return Err(
                Error::paused("the run was started elsewhere meanwhile").hint("`loopwright show` tells how it stands")
            );
        }
        let mut checklist = new.checklist;
        if let Some(checklist) = &mut checklist {
            engine.area.workspace.settle_paths(checklist).map_err(|why| {
                Error::usage(format!("the checklist is not valid: {why}")).hint("mend it and run again")
            })?;
        }
        // The project's check says nothing of a report.
        let is_code = !engine.record.lock().is_research();
        // Nor does a report's check say anything of code.
        let earlier_check = earlier.as_ref().filter(|run| !run.is_research()).and_then(|run| run.check.clone());
        // What was detected then is detected again, unless tests that the model wrote are part of it.
        let was_detected = earlier.as_ref().is_none_or(|run| run.check_is_detected || earlier_check.is_none());
        let has_own_tests = earlier.as_ref().is_some_and(|run| !run.failing_tests.is_empty());
        let check_is_detected =
            is_code && was_detected && new.check.is_none() && engine.settings.config.check.is_none();
        let earlier_check = earlier_check.filter(|_| !was_detected || has_own_tests);
        let usual_check = engine.settings.config.check.clone().or(earlier_check);
        let named_check = new.check.or(usual_check.filter(|_| is_code));
        let check =
            (is_code || named_check.is_some()).then(|| choose_check(named_check, &engine.area.workspace)).flatten();
        let inherited = engine.test_changes.left_unapproved(earlier)?;
        let mut run = engine.record.lock();
        run.test_changes.inherited = inherited;
        run.check_is_guess = check.as_ref().is_some_and(|(_, is_guess)| *is_guess);
        (run.check, run.check_is_detected) = (check.map(|(command, _)| command), check_is_detected);
        run.criteria = checklist.as_ref().map(|list| Criteria::of(&list.design)).unwrap_or_default();
        run.given_checklist = checklist.is_some();
        run.approval = if checklist.is_some() { Approval::Plan } else { Approval::Pending };
        run.add_tasks(checklist.into_iter().flat_map(|list| list.tasks).map(TaskState::new));
        drop(run);
        Ok(engine)
    }

    pub fn resume(settings: Settings, mut run: Run, mut terms: Resumption, host: Host<'h>) -> Result<Self> {
        terms.validate(&run)?;
        terms.accept_failing |= settings.config.gate.accept_failing;
        terms.apply(&mut run);
        if !run.workspace.is_dir() || !run.root().is_dir() {
            return Err(Error::usage(format!("the run's workspace {} is gone", run.root().display()))
                .hint("put it back, or start a new run"));
        }
        let (settings, warning) = super::batch::prepare(settings, &mut run)?;
        if run.unstarted.is_some() {
            let engine = Self::begin(settings, run, host)?;
            warning.into_iter().try_for_each(|warning| engine.log.emit(warning))?;
            return Ok(engine);
        }
        let engine = Self::assemble(settings, run, host)?;
        // Read again under the lock, and after any recovery.
        let mut run = engine.log.store.find_run(Some(&engine.log.id), engine.area.workspace.root())?;
        if run.status.has_ended() {
            return Err(Error::usage("the run has ended meanwhile").hint("`loopwright show` tells how"));
        }
        run.reopen_undone_tasks()?;
        terms.apply(&mut run);
        run.overrides = engine.settings.overrides.clone();
        // The user may have changed anything meanwhile.
        run.latest = None;
        *engine.record.lock() = run;
        Ok(engine)
    }

    /// A check that `resume` named and that cannot start must not end a run which has work to show.
    pub(super) fn spare_landed_work(&self, error: Error) -> Error {
        if error.kind != Kind::Usage || self.record.lock().landed().is_empty() {
            return error;
        }
        Error::paused(error.message).hint("mend that, or name another check with `loopwright resume --check CMD`")
    }

    pub(super) fn announce(&self) -> Result<()> {
        let Run { id, workspace, objective, check, .. } = self.record.state();
        let caveat =
            if self.area.sandbox.weaknesses().is_empty() { "" } else { " (`loopwright doctor` lists its limits)" };
        let BudgetConfig { task_tokens, run_tokens, .. } = self.models.budget;
        let (profile, profile_reason) = self.models.set().profile();
        let started = Event::RunStarted {
            run: id,
            workspace,
            objective,
            model: self.models.set().to_string(),
            profile,
            profile_reason,
            sandbox: self.area.sandbox.name() + caveat,
            check,
            research: self.record.lock().is_research(),
            budget: TokenBudget { task_tokens, run_tokens },
        };
        self.record.commit(vec![started], |run| {
            (run.status, run.reason, run.pause) = (Status::Running, None, None);
            (run.model, run.process) = (self.models.names(), Some(std::process::id()));
        })?;
        supersede(&self.log.store, &self.record.state())
    }
}
