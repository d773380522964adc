//! One worker on one task: asks for a proposal, and asks again after a rejection.

use super::TaskRunner;
use super::findings::planner_findings;
use super::opening::Briefed;
use super::renaming::rename_everywhere;
use super::retries::Retries;
use super::routing::Route;
use super::unmasking::Unmasking;
use crate::agents::code::{self, Author, Target};
use crate::agents::{Caller, Prompt, change, clarifier, command, delegate, file_manager, rename};
use crate::edit::{Ambiguity, Meaning};
use crate::engine::research::Researcher;
use crate::engine::tool_loop::{Earlier, Entry, ToolLoop};
use crate::engine::work_area::{Attempt, Proposal};
use crate::error::{Error, Kind, Refusable, Result, refuse, unless_refused};
use crate::gate::Protection;
use crate::model::Reply;
use crate::path::RelPath;
use crate::profile::Way;
use crate::run::TaskState;
use crate::text::{clip, listed};
use crate::tools::Audience;
use crate::workspace::MAX_TEXT_BYTES;

pub struct Worker<'w> {
    runner: &'w TaskRunner<'w>,
    state: &'w TaskState,
    wording: String,
    briefed: Option<Briefed>,
    /// The model is in the middle of an attempt on that prompt.
    is_resumed: bool,
    pub tools: ToolLoop<'w>,
    researcher: Option<Researcher<'w>>,
    last_reply: Reply,
}

impl<'w> Worker<'w> {
    /// It starts where the last worker on this task was stopped, and so do the `retries`.
    pub fn new(runner: &'w TaskRunner<'w>, state: &'w TaskState, retries: &mut Retries) -> Result<Self> {
        let run = runner.record.state();
        let has_specification = run.first_check().and(run.baseline.as_ref()).is_some_and(|check| !check.passed);
        let (audience, researcher) = match retries.route {
            Route::Research(agent) => {
                (Audience::Researcher, Some(Researcher::new(&runner.research, &state.task, agent)))
            }
            // A user's own checklist is run as it is.
            _ => (Audience::Worker { may_revise: !run.given_checklist, has_specification }, None),
        };
        let mut tools = ToolLoop::new(&runner.toolbox, Some(&state.task), audience);
        let Earlier { opening, rejected, last_reply } = tools.take_up()?;
        rejected.into_iter().for_each(|rejected| retries.reject(None, rejected));
        let briefed = opening.map(|it| Briefed::load(it, &retries.route, &runner.workspace)).transpose()?.flatten();
        let wording = state.task.wording();
        if let Some(Briefed { prompt, .. }) = &briefed {
            tools.tell_unless_known(&prompt.messages, "Your task is now", &wording);
            let check = run.check.as_deref().unwrap_or_default();
            tools.tell_unless_known(&prompt.messages, "The project's check is now", check);
        }
        Ok(Self { runner, state, wording, is_resumed: briefed.is_some(), briefed, tools, researcher, last_reply })
    }

    /// A refusal says what was wrong with the reply.
    pub fn propose(&mut self, attempt: &mut Attempt, retries: &Retries) -> Refusable<Proposal> {
        if let Some(researcher) = &mut self.researcher {
            return researcher.propose(&mut self.tools, attempt, retries.samples, retries.problem.as_deref());
        }
        let (prompt, target) = self.runner.models.fitting(|| {
            let Briefed { prompt, target, .. } = self.next_prompt(retries)?;
            let reply = self.tools.converse(Some(attempt), &prompt);
            self.briefed.take_if(|_| reply.as_ref().is_err_and(|error| error.kind == Kind::PromptTooLong));
            let reply = reply?;
            self.last_reply = Reply { text: prompt.without_examples(&reply.text).unwrap_or(reply.text), ..reply };
            Ok::<_, Error>((prompt, target))
        })?;
        if let Some(objection) = self.tools.visits.objection.take() {
            return refuse(objection);
        }
        if matches!(retries.route, Route::Delegated(_)) {
            delegate::removals(&self.last_reply.text).for_each(|pattern| _ = attempt.declare_removed(&pattern));
            return Ok(Proposal::Edits(Vec::new()));
        }
        let proposal = self.read_reply(attempt, &retries.route, target.clone())?;
        let Proposal::Edits(edits) = &proposal else { return Ok(proposal) };
        let Some(place) = self.runner.gate.syntax.advice(edits) else { return Ok(proposal) };
        let Some(second) = self.advise(prompt, &place)? else { return Ok(proposal) };
        let first = std::mem::replace(&mut self.last_reply, second);
        match unless_refused(self.read_reply(attempt, &retries.route, target))? {
            Some(Proposal::Edits(edits)) if !edits.is_empty() => Ok(Proposal::Edits(edits)),
            _ => {
                self.last_reply = first;
                Ok(proposal)
            }
        }
    }

    /// Tells the model once of a place that looks like a syntax error. `None` where there is no room for that.
    fn advise(&self, mut prompt: Prompt, place: &str) -> Result<Option<Reply>> {
        prompt.push_advice(&self.last_reply.text, place);
        match self.runner.models.calls(Some(&self.state.task)).call(&prompt) {
            Err(error) if error.kind == Kind::PromptTooLong => Ok(None),
            reply => reply.map(Some),
        }
    }

    fn read_reply(&self, attempt: &Attempt, route: &Route, mut target: Option<Target>) -> Refusable<Proposal> {
        let (TaskRunner { log, record, settings, workspace, models, .. }, reply) = (self.runner, &self.last_reply);
        let own_file = target.as_ref().map(|target| &target.path);
        let unmasking = Unmasking::new(self, &log.secrets, &reply.text);
        let several = models.tuning().edits_several_files.then(|| change::read(reply, own_file, &unmasking, self));
        if let Some(edits) = several.flatten() {
            return Ok(Proposal::Edits(unmasking.restore(edits?)));
        }
        // Tool calls have made the change, and the reply only tells of it.
        if self.tools.conversation.has_edited && change::is_prose(reply) {
            return Ok(Proposal::Edits(Vec::new()));
        }
        // Its tool calls may have changed the file since it was shown.
        if let Some(target) = &mut target
            && let Some(draft) = attempt.changes().iter().find(|change| change.path == target.path)
        {
            if self.tools.seen.get(&target.path).is_none() && !change::has_edits(&reply.text) {
                return refuse(format!("the lines of {} that you were shown have moved; give edits", target.path));
            }
            (target.bytes, target.shown) = (workspace.content_of(draft.after.as_ref())?, 0..usize::MAX);
        } else if let Some(target) = &mut target
            && let Some(seen) = self.tools.seen.get(&target.path).filter(|seen| target.bytes.as_ref() != Some(seen))
        {
            // It has read the file again after someone else's change.
            (target.bytes, target.shown) = (Some(seen.clone()), 0..usize::MAX);
        }
        if let Route::Rename { home, .. } = route
            && let Ok(rename) = rename::read(reply)
        {
            let run = record.state();
            let (protection, words) =
                (Protection::new(&run, settings)?, format!("{}\n{}", run.objective, self.state.task.wording()));
            return Ok(Proposal::Edits(rename_everywhere(workspace, &protection, home, &words, &rename)?));
        }
        Ok(match target {
            Some(Target { path, bytes: None, .. }) if workspace.exists(&path) && workspace.read(&path).is_none() => {
                return refuse(unreadable(&path));
            }
            Some(target) => Proposal::Edits(unmasking.restore(vec![code::read(reply, &unmasking.mask(target), self)?])),
            None => match route {
                Route::Effect { way: Way::Command, .. } => Proposal::Command(command::read(reply)?),
                Route::Effect { way: Way::Script, .. } => Proposal::Command(command::read_script(reply)?),
                _ => Proposal::Edits(file_manager::read(reply)?),
            },
        })
    }

    fn next_prompt(&mut self, retries: &Retries) -> Result<Briefed> {
        let TaskRunner { workspace, models, .. } = self.runner;
        let is_resumed = std::mem::take(&mut self.is_resumed);
        let is_fresh = |target: &Target| is_resumed || workspace.read(&target.path) == target.bytes;
        let briefed =
            self.briefed.take().filter(|it| it.route == retries.route && it.target.as_ref().is_none_or(is_fresh));
        let briefed = briefed.map_or_else(|| self.brief(&retries.route), Ok)?;
        let briefed = self.briefed.insert(briefed);
        briefed.prompt.wants_room |= self.last_reply.cut_off;
        let (mut next, room) = (briefed.clone(), models.context_bytes());
        next.prompt.resample = retries.samples;
        match &retries.problem {
            None => {}
            Some(problem) if models.tuning().learns_from_rejection => next.prompt.push_correction(
                &clip(&self.last_reply.text, room / 4),
                &clip(problem, room / 10),
                !self.tools.conversation.rejected.is_empty() && !models.tuning().delegates,
            ),
            // It would repeat a mistake that it sees.
            Some(problem) => next.prompt.push_note(&format!("Note on an earlier try: {}", clip(problem, room / 8))),
        }
        Ok(next)
    }

    fn brief(&mut self, route: &Route) -> Result<Briefed> {
        let TaskRunner { settings, workspace, models, briefer, .. } = self.runner;
        let path = if let Route::Code(_, path) | Route::Rename { path, .. } = route { Some(path) } else { None };
        let (mut briefing, target) = briefer.brief(self.state, path)?;
        let findings = planner_findings(self.runner, &self.state.task, &briefing.shown)?;
        briefing.findings = findings.texts;
        // What it read of its file before may be older than what it is shown now.
        if let Some(target) = &target {
            let seen = self.tools.seen.get(&target.path).filter(|seen| target.bytes.as_ref() == Some(seen)).cloned();
            self.tools.seen.set(&target.path, seen);
        }
        let shown = briefing.shown.iter().filter_map(|path| Some((path.clone(), workspace.read(path)?)));
        let own = target.iter().filter(|target| briefing.shown.contains(&target.path));
        let own = own.filter_map(|target| Some((target.path.clone(), target.bytes.clone()?)));
        for (path, bytes) in findings.whole.into_iter().chain(shown).chain(own) {
            self.tools.seen.set(&path, Some(bytes));
        }
        let prompt = match route {
            Route::Delegated(agent) => delegate::prompt(&models.prompts, *agent, &briefing),
            Route::Rename { .. } => rename::prompt(&models.prompts, &briefing),
            Route::Code(agent, path) => code::prompt(&models.prompts, *agent, &briefing, path),
            Route::Effect { way: Way::Command, .. } => {
                command::prompt(&models.prompts, &briefing, settings.config.sandbox.network)
            }
            Route::Effect { way: Way::Script, .. } => command::script_prompt(&models.prompts, &briefing),
            Route::Effect { way: Way::Operations, .. } | Route::Research(_) => {
                file_manager::prompt(&models.prompts, &briefing)
            }
        };
        let briefed = Briefed { route: route.clone(), prompt: prompt?, target };
        // Without tools, no conversation builds on it.
        if models.tuning().calls_tools {
            self.tools.enter(Entry::Briefed(briefed.save(workspace)?));
        }
        Ok(briefed)
    }
}

impl Author for Worker<'_> {
    fn task(&self) -> &str {
        &self.wording
    }

    fn scope(&self) -> Option<String> {
        self.runner.models.strategy.scope(&self.runner.record.state(), self.state)
    }

    fn ask(&self, ambiguity: &Ambiguity) -> Result<Option<Meaning>> {
        let (objective, task) = (self.runner.record.lock().objective.clone(), &self.wording);
        let words = if task.contains(&objective) { task.clone() } else { format!("{task}\n(Objective: {objective})") };
        match clarifier::ask(&self.runner.models.calls(Some(&self.state.task)), &words, ambiguity) {
            Err(error) if error.kind == Kind::PromptTooLong => Ok(None),
            meaning => meaning,
        }
    }

    fn kept_unasked(&self, path: &RelPath, names: &[String]) -> Result<()> {
        self.runner.log.warn(format!("the reply was taken for a part of {path}, which keeps {}", listed(names)))
    }
}

impl change::Files for Worker<'_> {
    fn target(&self, given: &str, rewrites: bool) -> Result<Target, String> {
        let workspace = &self.runner.workspace;
        let path = workspace.resolve(given)?;
        let bytes = match (workspace.read(&path), self.tools.seen.get(&path)) {
            (None, _) if workspace.exists(&path) => return Err(unreadable(&path)),
            (Some(_), _) if workspace.is_secret(&path) => return Err(format!("{path} is a secret file")),
            // What the user saved since the model saw the file is merged, not overwritten.
            (Some(_), Some(seen)) if rewrites => Some(seen.clone()),
            (Some(now), None) if rewrites && !now.is_empty() => {
                return Err(format!("{path} exists; read all of it before you replace its text, or give edits"));
            }
            (now, _) => now,
        };
        Ok(Target { path, bytes, shown: 0..usize::MAX, neighbours: None })
    }
}

fn unreadable(path: &RelPath) -> String {
    format!("{path} is unreadable or over {} MiB, and cannot be edited as text", MAX_TEXT_BYTES >> 20)
}
