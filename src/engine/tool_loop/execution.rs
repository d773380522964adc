//! Carries out a tool call. Whatever can write goes through the attempt.

use super::ToolLoop;
use super::toolbox::{Actions, Toolbox};
use crate::checklist::TaskId;
use crate::engine::verify::{Suite, Tolerated};
use crate::engine::work_area::Attempt;
use crate::error::{Refusable, Result, refuse};
use crate::gate::{Protection, TextChange};
use crate::path::RelPath;
use crate::run::{Change, Source};
use crate::runners::with_named_tests;
use crate::sandbox::{Job, Outcome};
use crate::text::title;
use crate::tools::reading::Reader;
use crate::tools::{Action, Audience, ToolRequest, web};

impl ToolLoop<'_> {
    /// A refusal is what the model is told.
    pub fn execute(&mut self, attempt: Option<&mut Attempt>, request: ToolRequest) -> Refusable<String> {
        let Toolbox { workspace, models, search, actions, .. } = self.toolbox;
        let reader = Reader { workspace, max_bytes: models.observation_bytes() };
        Ok(match request {
            ToolRequest::ReadFile { path, start_line, end_line } => {
                let file = reader.open(&path)?;
                let (shown, is_whole) = reader.read(&file, start_line, end_line)?;
                self.has_opened(Source::File { path: file.path.clone() })?;
                if is_whole {
                    self.seen.set(&file.path, Some(file.bytes));
                }
                shown
            }
            ToolRequest::FetchUrl { url, part } => self.read_page(url, part.unwrap_or(1))?,
            ToolRequest::WebSearch { query } => web::list_hits(&self.toolbox.search_web(&query)?),
            ToolRequest::Outline { path } => reader.outline(&reader.open(&path)?),
            ToolRequest::ListFiles { path } => reader.list(path.as_deref())?,
            ToolRequest::Search { pattern, path } => reader.search(&pattern, path.as_deref())?,
            ToolRequest::FindCode { query } => Reader::list_hits(&search.rank(&workspace.files(), &query)?),
            ToolRequest::StartRun { objective } => {
                self.requested_run = Some(objective);
                "The run starts after your answer. Say in a sentence what it will do.".to_owned()
            }
            ToolRequest::Action(action) => match actions.as_ref().zip(attempt) {
                Some((actions, attempt)) => self.act(actions, attempt, action)?,
                None => return refuse("only the tools that read can be used here"),
            },
        })
    }

    fn act(&mut self, actions: &Actions, attempt: &mut Attempt, action: Action) -> Refusable<String> {
        let (questions, task) = (&actions.questions, self.task_id());
        match action {
            Action::Run { command, network } => {
                let (script, before) = (crate::agents::command::vetted(&command)?, attempt.changes());
                let outcome = match network {
                    Some(true) => attempt.command(questions.permit_with_network(task, script)?)?,
                    _ => actions.environment.run_command(attempt, task, script)?,
                };
                Ok(told(&outcome, &before, attempt))
            }
            Action::Custom(call) => {
                let network = questions.permit(task, &call.spelled_out())?.network;
                Ok(run(attempt, Job { script: &call.script, env: call.variables, network, ..Job::default() })?)
            }
            Action::Remote(call) => actions.call_remote(attempt, task, call),
            Action::AddPackage { names, dev } => {
                actions.environment.add_packages(attempt, self.task, &names, dev.unwrap_or_default())
            }
            Action::RunCheck { tests } => actions.run_check(attempt, task, &tests.unwrap_or_default()),
            Action::AskUser { question, assumption } => {
                Ok(questions.ask_for_worker(task, &question, assumption.as_deref())?)
            }
            Action::Edit(edit) => self.edit(actions, attempt, edit),
            Action::ReportConflict { test, reason } => {
                let reason = format!(
                    "the worker finds that {} contradicts the objective: {}",
                    title(&test, 200),
                    title(&reason, 1000)
                );
                self.task
                    .map(|task| actions.record.fail_task(task, &actions.log.secrets.redact(&reason)))
                    .transpose()?;
                let hint = "mend the test or the objective, or let the test be changed with --allow-edit";
                Err(crate::error::Error::failed(reason).hint(hint).into())
            }
            Action::Reapply {} => self.reapply(attempt),
            Action::RevisePlan { reason, add, drop } => actions.revise_plan(
                task.unwrap_or_default(),
                &reason,
                add.unwrap_or_default(),
                &drop.unwrap_or_default(),
            ),
        }
    }

    /// A researcher may cite only what is on record.
    pub(super) fn has_opened(&self, source: Source) -> Result<()> {
        let task = self.task_id().filter(|_| self.audience == Audience::Researcher);
        task.zip(self.toolbox.actions.as_ref())
            .map_or(Ok(()), |(task, actions)| actions.record.record_source(task, source))
    }

    /// A later part is of the same copy as the one before it.
    fn read_page(&mut self, asked: String, part: usize) -> Refusable<String> {
        let page = match self.last_page.take().filter(|(url, _)| *url == asked && part > 1) {
            Some((_, page)) => page,
            None => self.toolbox.fetch(&asked)?,
        };
        let shown = web::show_part(&page, part, self.toolbox.models.observation_bytes());
        if shown.is_ok() {
            self.has_opened(Source::Page { url: page.url.clone(), asked: asked.clone() })?;
        }
        self.last_page = Some((asked, page));
        Ok(shown?)
    }

    fn reapply(&mut self, attempt: &mut Attempt) -> Refusable<String> {
        let rejected = &self.conversation.rejected;
        if rejected.is_empty() {
            return refuse("no change of yours has been applied and then rejected");
        }
        if !attempt.redo(rejected)? {
            return refuse("those files have changed since; send the change again");
        }
        let workspace = &self.toolbox.workspace;
        for Change { path, after, .. } in rejected.iter().filter(|change| !change.is_folder()) {
            // The model has not seen what someone else's change has added to it.
            let (now, own) = (workspace.read(path), workspace.content_of(after.as_ref())?);
            self.seen.set(path, now.filter(|now| own.as_ref() == Some(now)));
        }
        let lacks = match Change::files(rejected).any(|path| path.is_manifest()) {
            true => " Packages that it had installed are gone until you call add_package for them again.",
            false => "",
        };
        Ok(format!("Your change is back in {}. Further edits go on top of it.{lacks}", file_names(rejected)))
    }
}

impl Actions<'_> {
    fn run_check(&self, attempt: &mut Attempt, task: Option<TaskId>, tests: &[String]) -> Refusable<String> {
        let script = with_named_tests(&self.record.state().check.unwrap_or_default(), tests)?;
        // `setup` has the network, so it must not run on a change to what is protected.
        let protection = Protection::new(&self.record.state(), &self.settings)?;
        for change in attempt.changes().iter().filter(|change| !change.is_folder()) {
            if let Some(objection) = protection.objection(&TextChange::load(&self.workspace, change)?) {
                return refuse(objection);
            }
        }
        if task.is_none() {
            // With no baseline to tell its usual outputs from harm, all that it writes is reverted.
            return Ok(run(attempt, Job { script: &script, is_check: true, ..Job::default() })?);
        }
        if let Some(failure) = self.environment.set_up(attempt)? {
            return refuse(failure);
        }
        let set_aside = self.record.state().baseline.map(|check| check.accepted_failures).unwrap_or_default();
        let ran = Suite { area: &self.area, secrets: &self.log.secrets }.run(
            attempt,
            &script,
            Tolerated::Only(&set_aside),
        )?;
        // A test that it asks for by name is one whose failure it wants to see.
        let result = ran.result(&if tests.is_empty() { set_aside } else { Default::default() });
        let told = if ran.outcome.passed() { format!("{}\n[exit status 0]", result.output) } else { result.output };
        let harm =
            ran.harmed.map(|path| format!("\nIt changed or deleted {path}, which is protected and was restored."));
        Ok(told.trim_start().to_owned() + &harm.unwrap_or_default())
    }
}

fn run(attempt: &mut Attempt, job: Job) -> Result<String> {
    let before = attempt.changes();
    let outcome = attempt.command(job)?;
    Ok(told(&outcome, &before, attempt))
}

fn told(outcome: &Outcome, before: &[Change], attempt: &Attempt) -> String {
    let mut told = report(outcome);
    match attempt.changes() {
        now if now == before => {}
        now if now.is_empty() => told += "\n[The files are now as they were at the start.]",
        now => told += &format!("\n[Changed so far: {}]", file_names(&now)),
    }
    told
}

fn report(outcome: &Outcome) -> String {
    if outcome.passed() {
        format!("{}\n[exit status 0]", outcome.report()).trim_start().to_owned()
    } else {
        outcome.report()
    }
}

pub fn file_names(changes: &[Change]) -> String {
    title(&Change::files(changes).map(RelPath::as_str).collect::<Vec<_>>().join(", "), 500)
}
