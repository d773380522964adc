//! Each workspace's reviews, kept for their scores over time.

use std::path::Path;

use rusqlite::params;

use super::{Store, to_json};
use crate::error::Result;
use crate::run::Review;

const KEPT: u32 = 1000;

impl Store {
    pub fn add_review(&self, workspace: &Path, review: &Review) -> Result<()> {
        let (connection, workspace) = (self.connection.lock(), workspace.to_string_lossy());
        connection
            .execute("INSERT INTO reviews (workspace, review) VALUES (?1, ?2)", params![workspace, to_json(review)?])?;
        let prune = "DELETE FROM reviews WHERE number IN
                     (SELECT number FROM reviews WHERE workspace = ?1 ORDER BY number DESC LIMIT -1 OFFSET ?2)";
        connection.execute(prune, params![workspace, KEPT])?;
        Ok(())
    }

    /// The oldest first.
    pub fn reviews(&self, workspace: &Path) -> Result<Vec<Review>> {
        self.select("SELECT review FROM reviews WHERE workspace = ?1 ORDER BY number", [workspace.to_string_lossy()])
    }
}
