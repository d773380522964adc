//! The results of a search, in the form that every front gives as JSON.

use serde::Serialize;

use super::Engine;
use crate::context::Hit;
use crate::error::Result;
use crate::path::RelPath;

/// As many chunks are rated as were asked for, but no fewer or more than these.
const SHORTLIST: (usize, usize) = (8, 32);

#[derive(Serialize)]
pub struct Found {
    pub path: RelPath,
    pub start_line: usize,
    pub end_line: usize,
    pub score: f64,
    pub name: String,
}

impl From<Hit> for Found {
    fn from(Hit { path, lines, name, score }: Hit) -> Self {
        Self { path, start_line: lines.start + 1, end_line: lines.end, score: score.into(), name }
    }
}

impl Engine<'_> {
    /// The best hits in the order of the model's scores, and a remark if it left some unscored.
    pub fn rate_best(&self, query: &str, mut hits: Vec<Hit>, limit: usize) -> Result<(Vec<Hit>, Option<String>)> {
        hits.truncate(limit.clamp(SHORTLIST.0, SHORTLIST.1));
        let rated = self.rate(query, hits)?;
        let unrated = rated.iter().filter(|(_, score)| score.is_none()).count();
        let remark = (unrated > 0)
            .then(|| format!("The model gave no score for {unrated} of {} chunks; they count as 0.", rated.len()));
        Ok((rated.into_iter().map(|(hit, score)| Hit { score: score.unwrap_or(0.0), ..hit }).collect(), remark))
    }
}
