use clap::Args;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::salvage::Salvaged;
use super::view::{breakdown, reflection, summary};
use super::{Common, output};
use crate::checklist::TaskId;
use crate::engine::{RunDetails, current_report, diff_of, true_status};
use crate::error::{Error, IoContext, Result};
use crate::run::{Delivery, Run};
use crate::store::{Call, Store};

#[derive(Args)]
pub struct Show {
    /// [default: the latest in this workspace]
    run: Option<String>,
    /// Print the changes as a unified diff
    #[arg(long)]
    diff: bool,
    /// Print every prompt and reply
    #[arg(long)]
    calls: bool,
    /// Print every draft of the plan, and what the critic said of it
    #[arg(long, conflicts_with_all = ["diff", "calls", "task"])]
    plan: bool,
    /// Print the Markdown report
    #[arg(long, conflicts_with_all = ["diff", "calls", "plan", "task"])]
    report: bool,
    /// Only this task, with the code that it was shown
    #[arg(long, value_name = "ID")]
    task: Option<TaskId>,
}

impl Show {
    pub fn execute(self, common: &Common) -> Result<()> {
        let salvaged = Salvaged::load(common)?;
        let (_scratch, store, mut run) = self.find(common, &salvaged)?;
        let settings = salvaged.settings;
        if let Some(id) = self.task {
            run.require_task(id)?;
            run.tasks.retain(|state| state.task.id == id);
        }
        if self.calls {
            run.refuse_if_pruned()?;
        }
        let diff = self.diff.then(|| diff_of(&settings, &store, &run)).transpose()?;
        let report =
            self.report.then(|| current_report(&store, &settings.secrets().redact_within(run.clone()))).transpose()?;
        let mut calls = if self.calls { store.calls(&run.id)? } else { Vec::new() };
        calls.retain(|call| self.task.is_none() || call.task == self.task);
        let details = RunDetails { status: run.status, ..RunDetails::of(&store, &run, self.task)? };

        if common.json {
            let mut shown = json!(details);
            report.into_iter().for_each(|report| shown["report_text"] = report.into());
            diff.into_iter().for_each(|diff| shown["diff"] = diff.into());
            self.calls.then(|| shown["calls"] = json!(calls));
            self.plan.then(|| shown["drafts"] = json!(run.reflection.drafts));
            self.plan.then(|| shown["critiques"] = json!(run.reflection.critiques));
            output::print_json(&shown);
        } else if let Some(report) = report {
            output::print(&report);
        } else if self.plan && run.reflection.drafts.is_empty() {
            output::print("This run has no drafts. `loopwright show` lists its tasks.");
        } else if self.plan {
            output::print(&reflection::history(&run.reflection));
        } else if self.diff || self.calls {
            calls
                .iter()
                .map(transcript)
                .chain(diff)
                .filter(|text| !text.is_empty())
                .for_each(|text| output::print(&text));
            let shared = run.delivery.as_ref().filter(|it| self.diff && it.start.is_some() && run.fate.is_none());
            if let Some(Delivery { branch, .. }) = shared {
                output::progress(&format!(
                    "The branch holds earlier work too; `git diff ...{branch}` shows all that `merge` brings in."
                ));
            }
        } else {
            let place = match &run.batch {
                Some(batch) => format!("Repository: {}", batch.repository),
                None => format!("Workspace: {}", run.workspace.display()),
            };
            output::print(&format!("Objective: {}\n{place}\nModel: {}", run.objective, run.model));
            output::print_styled(&summary(&run, details.usage, None));
            run.reason.iter().for_each(|reason| output::print(&format!("Reason: {reason}")));
            Some(breakdown(&details.usage_by))
                .iter()
                .filter(|text| !text.is_empty())
                .for_each(|text| output::print(text));
            for chunk in details.tasks.iter().filter(|_| self.task.is_some()).flat_map(|task| &task.chunks) {
                let score = chunk.score.map(|score| format!(", score {score:.1}")).unwrap_or_default();
                output::print(&format!(
                    "Saw {}:{}-{} ({}{score})",
                    chunk.path, chunk.start_line, chunk.end_line, chunk.why
                ));
            }
        }
        Ok(())
    }

    /// A shared run is copied into a store that lasts as long as the folder.
    fn find(&self, common: &Common, salvaged: &Salvaged) -> Result<(Option<TempDir>, Store, Run)> {
        let own = salvaged.find_record(self.run.as_deref());
        let needs_own = self.diff || self.calls;
        let queue = if needs_own && own.is_ok() { None } else { common.queue_of(self.run.as_deref())? };
        let Some((queue, id)) = queue else {
            let (store, run) = own?;
            let status = true_status(&store, run.status, &run.workspace);
            return Ok((None, store, Run { status, ..run }));
        };
        let folder = tempfile::tempdir().cannot("create a temporary folder")?;
        let store = Store::open(folder.path())?;
        let run = queue.copy_into(id, &store)?;
        if needs_own {
            return Err(Error::usage(format!("the prompts and snapshots of run {id} stay on its workers"))
                .hint(format!("ask there, or fetch the branch loopwright/{id} once it is pushed")));
        }
        Ok((Some(folder), store, run))
    }
}

fn transcript(call: &Call) -> String {
    let message = |message: &Value| {
        format!(
            "[{}]\n{}\n",
            message["role"].as_str().unwrap_or_default(),
            message["content"].as_str().unwrap_or_default()
        )
    };
    let prompt: String = call.messages.as_array().into_iter().flatten().map(message).collect();
    let task = call.task.map(|id| format!(", task {id}")).unwrap_or_default();
    format!(
        "==== {}{task} ({} + {} tokens)\n{prompt}[reply]\n{}",
        call.role, call.prompt_tokens, call.completion_tokens, call.reply
    )
}
