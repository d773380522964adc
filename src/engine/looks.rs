//! Carries out a look. Whatever can write goes through the attempt.

use super::attempt::Attempt;
use super::explorer::Explorer;
use crate::error::Result;
use crate::gate::{Protection, TextChange};
use crate::path::RelPath;
use crate::run::{Change, Source};
use crate::sandbox::{Job, Outcome};
use crate::text::title;
use crate::tools::reading::Reader;
use crate::tools::{Look, web, with_named_tests};

/// The error is what the model is told.
type Observation = std::result::Result<String, String>;

impl Explorer<'_> {
    pub(super) fn take(&mut self, attempt: &mut Attempt, look: Look) -> Result<Observation> {
        let engine = self.engine;
        let reader = Reader { workspace: &engine.workspace, max_bytes: engine.observation_bytes() };
        Ok(match look {
            Look::ReadFile { path, start_line, end_line } => {
                match reader.open(&path).and_then(|file| Ok((reader.read(&file, start_line, end_line)?, file))) {
                    Ok(((shown, is_whole), file)) => {
                        self.has_opened(Source::File { path: file.path.clone() })?;
                        self.seen.extend(is_whole.then_some((file.path, file.bytes)));
                        Ok(shown)
                    }
                    Err(problem) => Err(problem),
                }
            }
            Look::FetchUrl { url, part } => self.read_page(url, part.unwrap_or(1))?,
            Look::WebSearch { query } => engine.search_web(&query)?.map(|hits| web::list_hits(&hits)),
            Look::Outline { path } => reader.open(&path).map(|file| reader.outline(&file)),
            Look::ListFiles { path } => reader.list(path.as_deref()),
            Look::Search { pattern, path } => reader.search(&pattern, path.as_deref()),
            Look::FindCode { query } => Ok(Reader::list_hits(&engine.rank(&engine.workspace.files(), &query)?)),
            Look::Run { command } => match crate::agents::command::vetted(&command) {
                Ok(script) => match engine.permit(self.task, script)? {
                    Ok(job) => Ok(run(attempt, job)?),
                    Err(refusal) => Err(refusal),
                },
                Err(problem) => Err(problem),
            },
            Look::Custom(call) => match engine.permit(self.task, &call.spelled_out())? {
                Ok(Job { network, .. }) => {
                    Ok(run(attempt, Job { script: &call.script, env: call.variables, network, ..Job::default() })?)
                }
                Err(refusal) => Err(refusal),
            },
            Look::Remote(call) => self.call_remote(attempt, call)?,
            Look::AddPackage { names, dev } => self.add_packages(attempt, &names, dev.unwrap_or_default())?,
            Look::RunCheck { tests } => self.run_check(attempt, &tests.unwrap_or_default())?,
            Look::AskUser { question } => {
                Ok(format!("The user says: {}", engine.ask_for_worker(self.task, &question)?))
            }
            Look::Reapply {} => self.reapply(attempt)?,
            Look::RevisePlan { reason, add, drop } => engine.revise_plan(
                self.task.unwrap_or_default(),
                &reason,
                add.unwrap_or_default(),
                &drop.unwrap_or_default(),
            )?,
            Look::StartRun { objective } => {
                self.requested_run = Some(objective);
                Ok("The run starts after your answer. Say in a sentence what it will do.".to_owned())
            }
        })
    }

    fn run_check(&self, attempt: &mut Attempt, tests: &[String]) -> Result<Observation> {
        let script = match with_named_tests(&self.engine.state().check.unwrap_or_default(), tests) {
            Ok(script) => script,
            problem => return Ok(problem),
        };
        // `setup` has the network, so it must not run on a change to what is protected.
        let protection = Protection::new(&self.engine.state(), &self.engine.settings)?;
        for change in attempt.changes().iter().filter(|change| !change.is_folder()) {
            if let Some(objection) = protection.objection(&TextChange::load(&self.engine.workspace, change)?) {
                return Ok(Err(objection));
            }
        }
        if self.task.is_none() {
            // With no baseline to tell its usual outputs from harm, all that it writes is reverted.
            return run(attempt, Job { script: &script, is_check: true, ..Job::default() }).map(Ok);
        }
        if let Some(failure) = self.engine.set_up(attempt)? {
            return Ok(Err(failure));
        }
        let (outcome, harmed) = attempt.check(&script)?;
        let harm = harmed.map(|path| format!("\nIt changed or deleted {path}, which is protected and was restored."));
        Ok(Ok(report(&outcome) + &harm.unwrap_or_default()))
    }

    fn reapply(&mut self, attempt: &mut Attempt) -> Result<Observation> {
        if self.rejected.is_empty() {
            return Ok(Err("no change of yours has been applied and then rejected".to_owned()));
        }
        if !attempt.redo(&self.rejected)? {
            return Ok(Err("those files have changed since; send the change again".to_owned()));
        }
        for path in Change::files(&self.rejected) {
            self.seen.extend(self.engine.workspace.read(path).map(|bytes| (path.clone(), bytes)));
        }
        Ok(Ok(format!("Your change is back in {}. Further edits go on top of it.", names(&self.rejected))))
    }

    /// Notes what a rejected attempt is about to lose.
    pub(super) fn forget(&mut self, changes: Vec<Change>) -> Result<()> {
        for change in changes.iter().filter(|change| self.seen.contains_key(&change.path)).collect::<Vec<_>>() {
            match self.engine.workspace.content_of(change.before.as_ref())? {
                Some(bytes) => self.seen.insert(change.path.clone(), bytes),
                None => self.seen.remove(&change.path),
            };
        }
        self.rejected = changes;
        Ok(())
    }
}

fn run(attempt: &mut Attempt, job: Job) -> Result<String> {
    let before = attempt.changes();
    let mut told = report(&attempt.command(job)?);
    match attempt.changes() {
        now if now == before => {}
        now if now.is_empty() => told += "\n[The files are now as they were at the start.]",
        now => told += &format!("\n[Changed so far: {}]", names(&now)),
    }
    Ok(told)
}

fn report(outcome: &Outcome) -> String {
    if outcome.passed() {
        format!("{}\n[exit status 0]", outcome.report()).trim_start().to_owned()
    } else {
        outcome.report()
    }
}

pub(super) fn names(changes: &[Change]) -> String {
    title(&Change::files(changes).map(RelPath::as_str).collect::<Vec<_>>().join(", "), 500)
}
