//! Runs and their events, written together.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use rusqlite::{Connection, params};
use serde::Serialize;

use super::{RunSummary, Store, durably, now, to_json};
use crate::error::{Error, Result};
use crate::events::Event;
use crate::run::{Run, label};

const LISTED: &str = "summary ->> 'unlisted' IS NOT 1";
const NOT_SHARED: &str = "summary ->> '$.batch.is_shared' IS NOT 1";

impl Store {
    /// Saves the run and the events that tell of its change, in one transaction.
    pub fn save(&self, run: &Run, events: &[Event]) -> Result<()> {
        self.save_since(&Run::default(), &mut run.clone(), events)
    }

    /// Leaves alone the tasks and drafts that are as in `saved`. `run` ends up unchanged.
    pub fn save_since(&self, saved: &Run, run: &mut Run, events: &[Event]) -> Result<()> {
        let is_durable = run.journal.is_some();
        let mut write = |connection: &mut Connection| {
            let transaction = connection.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
            write_run(&transaction, saved, run)?;
            for event in events {
                insert_event(&transaction, &run.id, event)?;
            }
            Ok(transaction.commit()?)
        };
        let connection = &mut self.connection.lock();
        if is_durable { durably(connection, write) } else { write(connection) }
    }

    /// Leaves the rest of the record alone, which a process that holds the workspace may be writing.
    pub fn set_next_check(&self, run: &str, check: &str) -> Result<()> {
        let update = "UPDATE runs SET record = json_set(record, '$.next_check', ?2) WHERE id = ?1";
        Ok(self.connection.lock().execute(update, [run, check]).map(drop)?)
    }

    /// Enters work that is no run, so that its events and calls are pruned in their time.
    pub fn open_log(&self, id: &str, workspace: &Path, purpose: &str) -> Result<()> {
        self.save(&Run::unlisted(id.to_owned(), workspace.to_owned(), purpose), &[])
    }

    pub fn record(&self, run: &str, event: &Event) -> Result<()> {
        insert_event(&self.connection.lock(), run, event)
    }

    pub fn events(&self, run: &str) -> Result<Vec<Event>> {
        self.select("SELECT event FROM events WHERE run = ?1 ORDER BY number", [run])
    }

    /// Each with its number, as JSON with the time `at` which it happened.
    pub fn events_after(&self, run: &str, number: i64, limit: u32) -> Result<Vec<(i64, serde_json::Value)>> {
        let query = "SELECT json_array(number, json_set(event, '$.at', at)) FROM events
                     WHERE run = ?1 AND number > ?2 ORDER BY number LIMIT ?3";
        self.select(query, params![run, number, limit])
    }

    /// Each task's last `ContextChosen`.
    pub fn chosen_context(&self, run: &str) -> Result<Vec<Event>> {
        let query = r#"SELECT event, max(number) FROM events INDEXED BY chosen_context
                       WHERE run = ?1 AND event GLOB '{"event":"context_chosen"*' GROUP BY event ->> 'task'"#;
        self.select(query, [run])
    }

    /// The latest `ToolCalled` events of the planner, newest first.
    pub fn planner_tool_calls(&self, run: &str, limit: u32) -> Result<Vec<Event>> {
        let query = r#"SELECT event FROM events INDEXED BY planner_tool_calls
                       WHERE run = ?1 AND event GLOB '{"event":"tool_called","task":null*' ORDER BY number DESC LIMIT ?2"#;
        self.select(query, params![run, limit])
    }

    /// Those with a run that is at work, or was when it was killed.
    pub fn running_workspaces(&self) -> Result<Vec<PathBuf>> {
        self.select("SELECT DISTINCT json_quote(workspace) FROM runs WHERE status = 'running'", [])
    }

    /// The named run, or else the latest in the workspace.
    pub fn find_run(&self, id: Option<&str>, workspace: &Path) -> Result<Run> {
        let (found, missing) = match id {
            Some(id) => {
                (self.select("SELECT record FROM whole_runs WHERE id = ?1", [id])?, format!("there is no run {id:?}"))
            }
            None => (
                self.select(
                    &format!(
                        "SELECT record FROM whole_runs WHERE workspace = ?1 AND {LISTED} ORDER BY number DESC LIMIT 1"
                    ),
                    [workspace.to_string_lossy()],
                )?,
                format!("there is no run yet in {}", workspace.display()),
            ),
        };
        found
            .into_iter()
            .next()
            .ok_or_else(|| Error::usage(missing).hint("`loopwright status --all` lists the runs of every workspace"))
    }

    /// The latest run in the workspace that got further than a plan, had work to do and was not discarded.
    pub fn last_worked(&self, workspace: &Path) -> Result<Option<Run>> {
        let query = &format!(
            "SELECT record FROM whole_runs WHERE workspace = ?1 AND status NOT IN ('planned', 'queued') AND {LISTED}
             AND summary ->> 'needless' IS NOT 1 AND summary ->> '$.fate.kind' IS NOT 'discarded' ORDER BY number DESC LIMIT 1"
        );
        Ok(self.select(query, [workspace.to_string_lossy()])?.pop())
    }

    /// The latest run that worked in the workspace itself, and not in a copy.
    pub fn last_in_place(&self, workspace: &Path) -> Result<Option<Run>> {
        let query = &format!(
            "SELECT record FROM whole_runs WHERE workspace = ?1 AND status NOT IN ('planned', 'queued') AND {LISTED}
             AND record ->> '$.options.isolate' IS NOT 1 ORDER BY number DESC LIMIT 1"
        );
        Ok(self.select(query, [workspace.to_string_lossy()])?.pop())
    }

    /// Runs that stopped without ending cleanly. Ask only while holding the workspace's lock.
    pub fn cut_short(&self, workspace: &Path) -> Result<Vec<Run>> {
        self.select(
            "SELECT record FROM whole_runs WHERE workspace = ?1 AND (unsettled OR status = 'running')",
            [workspace.to_string_lossy()],
        )
    }

    /// Ended runs that started before `before` and are not among the workspace's `newest`.
    pub fn expired(&self, workspace: &Path, before: DateTime<Utc>, newest: u32) -> Result<Vec<String>> {
        let query = &format!("SELECT json_quote(id) FROM runs WHERE workspace = ?1 AND status IN ('done', 'failed') AND NOT unsettled
                     AND number <= (SELECT number FROM runs WHERE workspace = ?1 AND {LISTED} ORDER BY number DESC LIMIT 1 OFFSET ?3)
                     AND summary ->> 'pruned' IS NOT 1 AND julianday(summary ->> 'started') <= julianday(?2)");
        self.select(query, params![workspace.to_string_lossy(), before.to_rfc3339(), newest])
    }

    pub fn unended(&self, workspace: &Path) -> Result<Vec<String>> {
        let query = "SELECT json_quote(id) FROM runs WHERE workspace = ?1 AND status NOT IN ('done', 'failed')";
        self.select(query, [workspace.to_string_lossy()])
    }

    pub fn unpruned(&self, workspace: &Path) -> Result<Vec<String>> {
        let query = "SELECT json_quote(id) FROM runs WHERE workspace = ?1 AND summary ->> 'pruned' IS NOT 1";
        self.select(query, [workspace.to_string_lossy()])
    }

    /// Drops the run's events, prompts and replies, and saves it.
    pub fn prune(&self, run: &Run) -> Result<()> {
        let connection = self.connection.lock();
        connection.execute("DELETE FROM events WHERE run = ?1", [&run.id])?;
        connection.execute("UPDATE calls SET messages = '[]', reply = '' WHERE run = ?1", [&run.id])?;
        drop(connection);
        self.save(run, &[])
    }

    /// Those that are not done, or have a branch, and have met no fate. Newest first.
    pub fn open_runs(&self, workspace: Option<&Path>) -> Result<Vec<RunSummary>> {
        let query = &format!(
            "SELECT summary FROM runs WHERE json_valid(summary) AND summary ->> 'fate' IS NULL
             AND (status != 'done' OR summary ->> 'branch' IS NOT NULL) AND (?1 IS NULL OR workspace = ?1) AND {LISTED}
             ORDER BY number DESC"
        );
        self.select(query, [workspace.map(Path::to_string_lossy)])
    }

    /// The run and those before it on its branch, oldest first.
    pub fn runs_on_branch(&self, run: &Run) -> Result<Vec<Run>> {
        let mut runs = vec![run.clone()];
        while let Some(earlier) =
            runs[0].follows.as_deref().map(|id| self.find_run(Some(id), &run.workspace)).transpose()?
            && earlier.copy_name() == run.copy_name()
        {
            runs.insert(0, earlier);
        }
        Ok(runs)
    }

    pub fn summary(&self, run: &str) -> Result<Option<RunSummary>> {
        Ok(self.select("SELECT summary FROM runs WHERE id = ?1", [run])?.pop())
    }

    /// Leaves the rest of the record alone, as `set_next_check` does.
    pub fn mark_stopped(&self, run: &str) -> Result<()> {
        let update =
            "UPDATE runs SET summary = json_set(summary, '$.awaits_answer', json('false'), '$.resume_after', NULL),
                          record = json_set(record, '$.pause', json_object('reason', 'stopped', 'resume_after', NULL))
                      WHERE id = ?1 AND status = 'paused'";
        Ok(self.connection.lock().execute(update, [run]).map(drop)?)
    }

    /// Newest first.
    pub fn summaries(&self, workspace: Option<&Path>, limit: u32) -> Result<Vec<RunSummary>> {
        let scope = if workspace.is_some() { "workspace = ?1" } else { "?1 IS NULL" };
        let query = &format!(
            "SELECT summary FROM runs WHERE {scope} AND {LISTED} AND {NOT_SHARED} ORDER BY number DESC LIMIT ?2"
        );
        self.select(query, params![workspace.map(Path::to_string_lossy), limit])
    }

    /// Those of the batches on this machine's own queue, oldest first.
    pub fn batch_runs(&self) -> Result<Vec<RunSummary>> {
        let query = "SELECT summary FROM runs INDEXED BY batch_runs
                     WHERE json_valid(summary) AND summary ->> '$.batch.is_shared' IS 0 ORDER BY number";
        self.select(query, [])
    }
}

fn insert_event(connection: &Connection, run: &str, event: &Event) -> Result<()> {
    connection
        .execute("INSERT INTO events (run, at, event) VALUES (?1, ?2, ?3)", params![run, now(), to_json(event)?])?;
    Ok(())
}

fn write_parts<T: Serialize>(
    connection: &Connection,
    run: &str,
    list: &str,
    saved: &[Arc<T>],
    parts: &[Arc<T>],
) -> Result<()> {
    let mut replace = connection.prepare_cached("REPLACE INTO run_parts VALUES (?1, ?2, ?3, ?4)")?;
    let is_saved = |position: u32, part| saved.get(position as usize).is_some_and(|old| Arc::ptr_eq(old, part));
    for (position, part) in (0..).zip(parts).filter(|(position, part)| !is_saved(*position, *part)) {
        replace.execute(params![run, list, position, to_json(part)?])?;
    }
    let mut trim =
        connection.prepare_cached("DELETE FROM run_parts WHERE run = ?1 AND list = ?2 AND position >= ?3")?;
    Ok(trim.execute(params![run, list, parts.len() as u32]).map(drop)?)
}

pub(super) fn write_run(connection: &Connection, saved: &Run, run: &mut Run) -> Result<()> {
    write_parts(connection, &run.id, "tasks", &saved.tasks, &run.tasks)?;
    write_parts(connection, &run.id, "drafts", &saved.reflection.drafts, &run.reflection.drafts)?;
    let parts = (std::mem::take(&mut run.tasks), std::mem::take(&mut run.reflection.drafts));
    let record = to_json(run);
    (run.tasks, run.reflection.drafts) = parts;
    let summary = RunSummary::of(run);
    connection.execute(
        "INSERT INTO runs (id, workspace, status, unsettled, summary, record) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
                 ON CONFLICT (id) DO UPDATE SET status = ?3, unsettled = ?4, summary = ?5, record = ?6",
        params![
            run.id,
            run.workspace.to_string_lossy(),
            label(run.status),
            run.journal.is_some(),
            to_json(&summary)?,
            record?
        ],
    )?;
    Ok(())
}
