//! Compares the criteria with the workspace. A model points at what shows each, and the program looks.

mod showing;

use std::sync::Arc;

use super::briefing::Briefer;
use super::models::Models;
use super::questions::Questions;
use super::record::{Log, Record};
use super::tool_loop::{ToolLoop, Toolbox};
use super::verify::{Checks, Prover};
use crate::agents::auditor::{Audit, Brief, audit};
use crate::checklist::MAX_CRITERIA;
use crate::error::Result;
use crate::events::Event;
use crate::run::{Change, Criteria, Criterion, CriterionState, Purpose, Run, TaskStatus};
use crate::text::{clip, title};
use crate::tools::Audience;
use crate::workspace::Workspace;

/// The criteria in one request.
const BATCH: usize = 20;
/// How often a model may add to the criteria, so that it cannot keep a run going for ever.
const MAX_ADDITIONS: u32 = 2;
const MAX_DIFF_BYTES: usize = 30_000;

pub struct Auditor<'h> {
    pub log: Arc<Log<'h>>,
    pub record: Arc<Record<'h>>,
    pub workspace: Arc<Workspace>,
    pub models: Arc<Models<'h>>,
    pub questions: Arc<Questions<'h>>,
    pub briefer: Arc<Briefer<'h>>,
    pub toolbox: Arc<Toolbox<'h>>,
    pub checks: Arc<Checks<'h>>,
    pub prover: Arc<Prover<'h>>,
}

impl Auditor<'_> {
    /// Judges the criteria whose milestone has come, unless nothing has happened since it last did.
    pub fn audit(&self) -> Result<()> {
        let run = self.record.state();
        let moment = [run.tasks.len(), run.landed().len(), run.criteria.milestone];
        if run.criteria.judged_at == Some(moment) || !self.has_work(&run) {
            return Ok(());
        }
        let mut criteria = run.criteria.clone();
        if criteria.list.is_empty() {
            criteria.list.push(Criterion { text: title(&run.objective, 1000), ..Criterion::default() });
        }
        let (milestone, is_last) = (criteria.milestone, !criteria.has_later_milestone());
        // Later work may have broken what was shown. Commands take time, so they wait for the last milestone.
        let has_claim = |it: &Criterion| match it.state {
            CriterionState::Unmet => it.is_fixed,
            _ => it.test.is_some() || (is_last && it.command.is_some()),
        };
        self.try_claims(
            &run,
            criteria.list.iter_mut().filter(|it| it.milestone <= milestone && has_claim(it)).collect(),
        )?;
        self.consult(&run, &mut criteria)?;

        for (place, criterion) in criteria.list.iter_mut().enumerate() {
            if run.criteria.list.get(place).is_none_or(|old| old.state == CriterionState::Unmet) {
                criterion.met_after = run.landed().len();
            }
        }
        let is_news = |(place, now): &(usize, &Criterion)| {
            run.criteria.list.get(*place).is_none_or(|old| (old.state, &old.evidence) != (now.state, &now.evidence))
        };
        let judged = Event::CriteriaJudged {
            judged: criteria.list.iter().enumerate().filter(is_news).map(|(_, it)| it.standing()).collect(),
            met: criteria.met(),
            total: criteria.list.len(),
            tasks_done: run.states().filter(|state| state.status == TaskStatus::Done).count(),
            tasks_total: run.tasks.len(),
            tokens: self.log.store.usage(&run.id)?.usage.tokens(),
        };
        // That the objective is met in a model's opinion would say less than the verdict is about to.
        let events = (criteria.are_stated || criteria.met() == 0).then_some(judged).into_iter().collect();
        let criteria = self.log.redacted(Criteria { judged_at: Some(moment), ..criteria });
        self.record.commit(events, |run| run.criteria = criteria)
    }

    fn has_work(&self, run: &Run) -> bool {
        let has_run_well = run.first_failed().is_none() && run.latest.as_ref().is_none_or(|check| check.passed);
        let is_planned = self.models.tuning().plans_in_rounds && !run.given_checklist && run.options.goal.is_none();
        !run.is_research() && (run.criteria.are_stated || (is_planned && has_run_well && run.criteria.met() == 0))
    }

    /// Asks the model about those that are open. Where the program finds a claim of its false, it is asked once more.
    fn consult(&self, run: &Run, criteria: &mut Criteria) -> Result<()> {
        let has_new_tests = run.landed().last().is_some_and(|state| state.purpose == Some(Purpose::CloseGaps));
        let is_open = |it: &Criterion| {
            it.state == CriterionState::Unmet || (has_new_tests && it.state == CriterionState::Reviewed)
        };
        let is_due = |it: &Criterion| it.milestone <= criteria.milestone && !it.is_fixed && is_open(it);
        let mut open: Vec<usize> = (0..criteria.list.len()).filter(|&place| is_due(&criteria.list[place])).collect();
        // The user's own list is final.
        let mut may_add = criteria.are_stated
            && !criteria.has_later_milestone()
            && criteria.additions < MAX_ADDITIONS
            && !run.given_checklist
            && run.reflection.drafts.last().is_some_and(|draft| draft.author != crate::run::Author::User);
        let has_lost_task = run.states().any(|state| state.is_set_aside);
        for is_second_turn in [false, true] {
            let mut again = Vec::new();
            for batch in open.chunks(BATCH) {
                let brief = self.brief(run, criteria, batch, std::mem::take(&mut may_add), is_second_turn)?;
                let Some(Audit { claims, missing }) = self.ask(&brief)? else {
                    // Nobody has said that the objective is not met.
                    let unjudged = criteria.list.iter_mut().filter(|_| !criteria.are_stated && !has_lost_task);
                    unjudged.for_each(|it| it.settle(CriterionState::Reviewed, ""));
                    continue;
                };
                let mut claimed = Vec::new();
                for (&place, claim) in batch.iter().zip(claims) {
                    let criterion = &mut criteria.list[place];
                    let is_met = claim.is_met && (claim.is_specific || !has_lost_task);
                    criterion
                        .settle(if is_met { CriterionState::Reviewed } else { CriterionState::Unmet }, &claim.note);
                    // The objective itself is shown by the run's evidence, if there is any work to show.
                    let counts = is_met && (criteria.are_stated || run.changes().is_empty());
                    (criterion.test, criterion.command) =
                        if counts { (claim.test, claim.command) } else { (None, None) };
                    claimed.extend(counts.then_some(place));
                }
                let picked = criteria.list.iter_mut().enumerate().filter(|(place, _)| claimed.contains(place));
                self.try_claims(run, picked.map(|(_, criterion)| criterion).collect())?;
                again.extend(claimed.into_iter().filter(|&place| criteria.list[place].state == CriterionState::Unmet));
                let known = criteria.list.len();
                for text in missing.into_iter().map(|it| it.text) {
                    let is_new = criteria.list.len() < MAX_CRITERIA && criteria.list.iter().all(|it| it.text != text);
                    criteria.list.extend(is_new.then(|| Criterion {
                        text,
                        milestone: criteria.milestone,
                        ..Criterion::default()
                    }));
                }
                criteria.additions += u32::from(criteria.list.len() > known);
                again.extend(known..criteria.list.len());
            }
            open = again;
        }
        Ok(())
    }

    /// `None` where the reply is of no use.
    fn ask(&self, brief: &Brief) -> Result<Option<Audit>> {
        self.questions.await_permits(None)?;
        self.questions.await_answer_for_worker(None)?;
        let mut tools = ToolLoop::new(&self.toolbox, None, Audience::Planner);
        let asked = self.checks.experiment(|attempt| {
            Ok(audit(&self.models.prompts, |prompt| tools.converse(Some(attempt), prompt), brief))
        })?;
        let why = match asked.map_err(crate::error::Setback::refusal) {
            Ok(audit) => return Ok(Some(audit)),
            Err(Err(error)) if error.kind.is_resumable() => return Err(error),
            Err(Err(error)) => error.message,
            Err(Ok(why)) => why,
        };
        self.log.stop_if_cancelled()?;
        self.log.warn(format!("the auditor gave no usable reply: {why}")).map(|()| None)
    }

    fn brief(
        &self,
        run: &Run,
        criteria: &Criteria,
        batch: &[usize],
        may_add: bool,
        is_second_turn: bool,
    ) -> Result<Brief> {
        let room = self.models.context_bytes();
        let since = run.criteria.judged_at.map_or(0, |[_, landed, _]| landed);
        let latest = Change::combine(run.landed().into_iter().skip(since).flat_map(|state| &state.changes));
        let mut latest = if latest.is_empty() { run.changes() } else { latest };
        latest.retain(|change| !change.path.is_lock_file() && !self.workspace.is_secret(&change.path));
        let worded = |criterion: &Criterion| match criterion.evidence.as_ref().filter(|_| is_second_turn) {
            _ if !criteria.are_stated => "All that the objective and the user ask for is done.".to_owned(),
            Some(found) => {
                format!("{} (You called it met, but {found}. Name something else, or call it unmet.)", criterion.text)
            }
            None => criterion.text.clone(),
        };
        let others = criteria.list.iter().enumerate().filter(|(place, _)| may_add && !batch.contains(place));
        let set_aside = run.states().rev().filter(|state| state.is_set_aside).take(BATCH);
        Ok(Brief {
            objective: clip(&run.objective, room / 2),
            guidance: self.briefer.guidance(None),
            check: run.check.clone(),
            check_passes: run.latest.as_ref().map(|check| check.passed),
            excepted: run.remark_on_failures(),
            notes: criteria.notes.clone(),
            set_aside: set_aside.map(|state| title(&state.task.description, 160)).collect(),
            diff: clip(&self.log.secrets.redact(&self.workspace.diff(&latest)?), MAX_DIFF_BYTES.min(room / 3)),
            criteria: batch.iter().map(|&place| worded(&criteria.list[place])).collect(),
            others: others.map(|(_, criterion)| title(&criterion.text, 120)).collect(),
            may_add,
        })
    }
}
