//! Asks the relevance prompt about chunks, and remembers its scores by content.

use crate::agents::{Role, relevance};
use crate::checklist::Task;
use crate::config::{Settings, Source};
use crate::context::{Excerpt, Hit, ScoreCache};
use crate::engine::models::{Member, Models};
use crate::error::Result;
use crate::text::title;
use crate::workspace::Workspace;

/// As many chunks are rated as were asked for, but no fewer or more than these.
const SHORTLIST: (usize, usize) = (8, 32);
const MAX_TASK_CHARACTERS: usize = 600;
const MAX_CHUNK_BYTES: usize = 2000;

pub struct Relevance<'r> {
    pub settings: &'r Settings,
    pub workspace: &'r Workspace,
    pub models: &'r Models<'r>,
}

impl Relevance<'_> {
    /// The best hits in the order of the model's scores, and a remark if it left some unscored.
    pub fn rate_best(&self, query: &str, mut hits: Vec<Hit>, limit: usize) -> Result<(Vec<Hit>, Option<String>)> {
        hits.truncate(limit.clamp(SHORTLIST.0, SHORTLIST.1));
        let rated = self.rate(query, hits)?;
        let unrated = rated.iter().filter(|(_, score)| score.is_none()).count();
        let remark = (unrated > 0)
            .then(|| format!("The model gave no score for {unrated} of {} chunks; they count as 0.", rated.len()));
        Ok((rated.into_iter().map(|(hit, score)| Hit { score: score.unwrap_or(0.0), ..hit }).collect(), remark))
    }

    /// The hits with their scores, best first. `None` where the reply held no score.
    fn rate(&self, query: &str, hits: Vec<Hit>) -> Result<Vec<(Hit, Option<f32>)>> {
        let excerpt = |hit: Hit| {
            let excerpt = Excerpt::of(&hit.path, &self.workspace.text(&hit.path)?, hit.lines.clone(), MAX_CHUNK_BYTES);
            Some((hit, excerpt))
        };
        let (hits, excerpts): (Vec<Hit>, Vec<Excerpt>) = hits.into_iter().filter_map(excerpt).unzip();
        let mut rated: Vec<_> = hits.into_iter().zip(self.scores(None, query, &excerpts)?).collect();
        rated.sort_by(|a, b| b.1.unwrap_or(-1.0).total_cmp(&a.1.unwrap_or(-1.0)));
        Ok(rated)
    }

    /// One score for each excerpt, from 0 to 10.
    pub fn scores(&self, task: Option<&Task>, wording: &str, excerpts: &[Excerpt]) -> Result<Vec<Option<f32>>> {
        if excerpts.is_empty() {
            return Ok(Vec::new());
        }
        let (wording, judge) = (title(wording, MAX_TASK_CHARACTERS), self.models.preferred_for(Role::Relevance));
        let cache = ScoreCache::open(&self.workspace.state_file("relevance.db"));
        let question = self.question_digest(judge, &wording);
        // Line numbers are left out, so that an edit above a chunk does not cost its score.
        let key =
            |at: usize| digest(&[question.as_bytes(), excerpts[at].path.as_str().as_ref(), excerpts[at].text.as_ref()]);
        let mut scores: Vec<Option<f32>> = (0..excerpts.len()).map(|at| cache.get(&key(at))).collect();
        let unknown: Vec<usize> = (0..scores.len()).filter(|&at| scores[at].is_none()).collect();
        let batch_size = self.models.tuning().shown.shortlist;
        // The start of a chunk tells what it is about.
        let max_bytes = MAX_CHUNK_BYTES.min(self.models.context_bytes() / batch_size);
        let ask = |batch: &[usize]| {
            let pieces: Vec<String> = batch.iter().map(|&at| excerpts[at].start(max_bytes).to_string()).collect();
            relevance::scores(&self.models.calls(task), &wording, &pieces)
        };
        let replies = self.models.each(Role::Relevance, unknown.chunks(batch_size), ask);
        for (batch, reply) in unknown.chunks(batch_size).zip(&replies) {
            for (&at, &score) in batch.iter().zip(reply.iter().flatten()) {
                scores[at] = score;
                // While it is down, the score is another model's.
                score.filter(|_| judge.outage().is_none()).inspect(|&score| cache.put(&key(at), score));
            }
        }
        replies.into_iter().try_for_each(|reply| reply.map(drop))?;
        Ok(scores)
    }

    /// Stands for all but the chunk: the model, the user's own prompt if there is one, and the task.
    fn question_digest(&self, judge: &Member, wording: &str) -> blake3::Hash {
        let choice = &judge.model.choice;
        let place = match &choice.source {
            Source::Endpoint { url, .. } => url.as_str(),
            Source::Embedded | Source::Agent(_) => "",
        };
        let folder = self.settings.config.prompts_dir.as_ref();
        let prompt = folder.and_then(|folder| std::fs::read(folder.join("relevance.md")).ok()).unwrap_or_default();
        digest(&[place.as_ref(), choice.name.as_ref(), &prompt, wording.as_ref()])
    }
}

fn digest(parts: &[&[u8]]) -> blake3::Hash {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&part.len().to_le_bytes()).update(part);
    }
    hasher.finalize()
}
