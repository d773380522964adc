//! The runs of each batch, side by side.

use std::cmp::Reverse;
use std::collections::HashMap;

use chrono::{DateTime, TimeDelta, Utc};
use serde::Serialize;

use crate::store::RunSummary;

const NEWS_FOR: TimeDelta = TimeDelta::days(7);

#[derive(Serialize)]
pub struct Batch {
    pub batch: String,
    pub objective: String,
    pub started: DateTime<Utc>,
    /// In the order of their repositories.
    pub runs: Vec<RunSummary>,
}

impl Batch {
    /// Newest first.
    pub fn group(runs: impl IntoIterator<Item = RunSummary>) -> Vec<Self> {
        let mut batches = HashMap::<String, Self>::new();
        for run in runs {
            let Some(id) = run.batch.as_ref().map(|batch| batch.id.clone()) else { continue };
            let first = |id: &String| Self {
                batch: id.clone(),
                objective: run.objective.clone(),
                started: run.started,
                runs: Vec::new(),
            };
            batches.entry(id).or_insert_with_key(first).runs.push(run);
        }
        let mut batches: Vec<Self> = batches.into_values().collect();
        batches.sort_by_key(|batch| Reverse(batch.started));
        for batch in &mut batches {
            batch.runs.sort_by_cached_key(|run| run.batch.as_ref().map(|batch| batch.repository.clone()));
        }
        batches
    }

    pub fn is_news(&self) -> bool {
        Utc::now() - self.started < NEWS_FOR || !self.runs.iter().all(RunSummary::is_concluded)
    }
}
