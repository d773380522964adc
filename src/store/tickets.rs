//! What has been done about each labelled issue of a forge.

use std::collections::BTreeSet;

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use super::{Store, to_json};
use crate::error::Result;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ticket {
    pub repository: String,
    pub issue: u64,
    /// The name of the job that follows it.
    pub job: String,
    /// The id of the last labelling that was acted on.
    pub labelling: i64,
    /// Of the issue's text then. Empty if it was edited before it could be read.
    pub digest: String,
    /// The latest.
    pub run: Option<String>,
    pub pull: Option<u64>,
    /// Follow-ups since the last labelling.
    pub rounds: u32,
    /// The keys of the comments, reviews, red commits and conflicts that were acted on.
    pub handled: BTreeSet<String>,
    /// Those of them that are to get an answer when the latest run has ended.
    pub unanswered: Vec<String>,
    /// The question that the progress comment shows.
    pub asked: Option<i64>,
    pub is_closed: bool,
}

impl Store {
    pub fn tickets(&self, repository: &str) -> Result<Vec<Ticket>> {
        self.select("SELECT record FROM tickets WHERE repository = ?1 ORDER BY issue", [repository])
    }

    pub fn save_ticket(&self, ticket: &Ticket) -> Result<()> {
        write_ticket(&self.connection.lock(), ticket)
    }
}

pub(super) fn write_ticket(connection: &Connection, ticket: &Ticket) -> Result<()> {
    let row = params![ticket.repository, ticket.issue as i64, to_json(ticket)?];
    Ok(connection.execute("REPLACE INTO tickets VALUES (?1, ?2, ?3)", row).map(drop)?)
}
