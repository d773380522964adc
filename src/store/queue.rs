//! The daemon's queue, and what it remembers of each job.

use std::collections::BTreeMap;
use std::path::PathBuf;

use chrono::{DateTime, Utc};
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use super::runs::write_run;
use super::tickets::{Ticket, write_ticket};
use super::{RunSummary, Store, durably, to_json};
use crate::error::Result;
use crate::path::RelPath;
use crate::run::{BlobId, Run};

#[derive(Debug, Deserialize)]
pub struct Queued {
    pub summary: RunSummary,
    pub job: Option<String>,
    pub report: Option<PathBuf>,
    /// One of its questions has an answer that it has not acted on.
    pub is_answered: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct JobState {
    /// Its settings when it was last seen; a change starts it afresh.
    pub definition: String,
    pub last_slot: Option<DateTime<Utc>>,
    pub missed: u64,
    /// Runs that have failed in a row.
    pub failures: u32,
    /// Slots that it still sits out after failures.
    pub resting_slots: u32,
    pub resting_until: Option<DateTime<Utc>>,
    /// The last time that it did not run as planned, and why.
    pub note: Option<String>,
    pub last_run: Option<String>,
    /// The paused run of which the user has been told that it holds the job up.
    pub told_of: Option<String>,
}

impl JobState {
    /// How it backs off, if it does now.
    pub fn rest(&self) -> Option<String> {
        let time = match self.resting_until.filter(|until| *until > Utc::now()) {
            Some(until) => format!("waits until {}", until.format("%F %R UTC")),
            None if self.resting_slots > 0 => {
                format!("skips {}", crate::text::counted(self.resting_slots as usize, "slot"))
            }
            None => return None,
        };
        Some(format!("it has failed {} times in a row, so it backs off and {time}", self.failures))
    }
}

/// What is recorded in the same transaction as a new run, so that its cause is used up exactly once.
#[derive(Default)]
pub struct Cause<'c> {
    pub job: Option<(&'c str, &'c JobState)>,
    pub letter: Option<Letter<'c>>,
    pub ticket: Option<&'c Ticket>,
}

pub struct Letter<'l> {
    pub path: &'l str,
    pub digest: &'l str,
    pub report: &'l str,
}

impl Store {
    pub fn enqueue(&self, run: &Run, Cause { job, letter, ticket }: &Cause) -> Result<()> {
        durably(&mut self.connection.lock(), |connection| {
            let transaction = connection.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
            write_run(&transaction, &Run::default(), &mut run.clone())?;
            let (key, report) = (job.map(|(key, _)| key), letter.as_ref().map(|letter| letter.report));
            transaction
                .execute("INSERT INTO queue (run, job, report) VALUES (?1, ?2, ?3)", params![run.id, key, report])?;
            job.map(|(key, state)| write_job(&transaction, key, state)).transpose()?;
            letter.as_ref().map(|letter| write_letter(&transaction, letter)).transpose()?;
            ticket.map(|ticket| write_ticket(&transaction, ticket)).transpose()?;
            Ok(transaction.commit()?)
        })
    }

    /// One that is in the queue keeps its place.
    pub fn requeue(&self, run: &str) -> Result<()> {
        durably(&mut self.connection.lock(), |connection| {
            Ok(connection.execute("INSERT OR IGNORE INTO queue (run) VALUES (?1)", [run]).map(drop)?)
        })
    }

    /// Oldest first.
    pub fn queue(&self) -> Result<Vec<Queued>> {
        let query = "SELECT json_object('summary', json(summary), 'job', job, 'report', report, 'is_answered', json(iif(EXISTS
                         (SELECT 1 FROM questions WHERE NOT closed AND run = queue.run AND answer IS NOT NULL), 'true', 'false')))
                     FROM queue JOIN runs ON runs.id = queue.run ORDER BY queue.number";
        self.select(query, [])
    }

    /// One that has not started is left paused.
    pub fn dequeue(&self, run: &str) -> Result<()> {
        let connection = self.connection.lock();
        connection.execute("DELETE FROM queue WHERE run = ?1", [run])?;
        connection.execute(
            "UPDATE runs SET status = 'paused', summary = json_set(summary, '$.status', 'paused'),
                 record = json_set(record, '$.status', 'paused', '$.reason', 'stopped before it began')
             WHERE id = ?1 AND status = 'queued'",
            [run],
        )?;
        Ok(())
    }

    pub fn is_queued(&self, run: &str) -> Result<bool> {
        Ok(self.connection.lock().prepare_cached("SELECT 1 FROM queue WHERE run = ?1")?.exists([run])?)
    }

    /// A run that has used up a budget of its own gives way to its job's next one. It stays resumable.
    pub fn dequeue_spent(&self, job: &str) -> Result<()> {
        let query =
            "DELETE FROM queue WHERE job = ?1 AND EXISTS (SELECT 1 FROM runs WHERE id = queue.run AND status = 'paused'
                         AND record ->> '$.pause.resume_after' IS NULL AND record ->> '$.pause.reason' = 'budget')";
        Ok(self.connection.lock().execute(query, [job]).map(drop)?)
    }

    pub fn has_queued(&self, job: &str) -> Result<bool> {
        Ok(self.connection.lock().prepare_cached("SELECT 1 FROM queue WHERE job = ?1")?.exists([job])?)
    }

    pub fn job(&self, key: &str) -> Result<JobState> {
        Ok(self.select("SELECT state FROM jobs WHERE key = ?1", [key])?.pop().unwrap_or_default())
    }

    pub fn jobs(&self) -> Result<Vec<JobState>> {
        self.select("SELECT state FROM jobs", [])
    }

    /// `None` for a watch that is new, or that watched something else.
    pub fn watched(&self, job: &str, scope: &str) -> Result<Option<BTreeMap<RelPath, BlobId>>> {
        Ok(self.select("SELECT files FROM watched WHERE job = ?1 AND scope = ?2", [job, scope])?.pop())
    }

    pub fn save_watched(&self, job: &str, scope: &str, files: &BTreeMap<RelPath, BlobId>) -> Result<()> {
        let row = [job, scope, &to_json(files)?];
        Ok(self.connection.lock().execute("REPLACE INTO watched VALUES (?1, ?2, ?3)", row).map(drop)?)
    }

    pub fn save_job(&self, key: &str, state: &JobState) -> Result<()> {
        write_job(&self.connection.lock(), key, state)
    }

    pub fn has_read(&self, letter: &Letter) -> Result<bool> {
        let query = "SELECT 1 FROM letters WHERE path = ?1 AND digest = ?2";
        Ok(self.connection.lock().prepare_cached(query)?.exists([letter.path, letter.digest])?)
    }

    pub fn mark_read(&self, letter: &Letter) -> Result<()> {
        write_letter(&self.connection.lock(), letter)
    }

    /// Differs from the last value whenever another process has written.
    pub fn version(&self) -> Result<i64> {
        Ok(self.connection.lock().prepare_cached("PRAGMA data_version")?.query_row([], |row| row.get(0))?)
    }
}

fn write_job(connection: &Connection, key: &str, state: &JobState) -> Result<()> {
    Ok(connection.execute("REPLACE INTO jobs VALUES (?1, ?2)", [key, &to_json(state)?]).map(drop)?)
}

fn write_letter(connection: &Connection, letter: &Letter) -> Result<()> {
    Ok(connection.execute("REPLACE INTO letters VALUES (?1, ?2)", [letter.path, letter.digest]).map(drop)?)
}
