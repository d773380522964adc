//! Finds the few lessons that bear on a text.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap};

use rusqlite::params;

use super::lesson::words_of;
use super::versions::VersionRange;
use super::{Lesson, Memory, Source};
use crate::error::Result;
use crate::text::clip;
use crate::workspace::Workspace;

const MAX_QUERY_BYTES: usize = 2000;
const MAX_QUERY_WORDS: usize = 64;
const SHORTLIST: usize = 40;
/// With embeddings, so many of the surest lessons are compared by meaning as well.
const COMPARED_BY_MEANING: u32 = 200;
const NEAR_IN_MEANING: f32 = 0.45;
/// The share of the shorter one's words that a learned lesson and a text must have in common.
const MIN_OVERLAP: f64 = 0.3;

pub struct Occasion<'o> {
    pub text: &'o str,
    pub workspace: &'o Workspace,
    pub most: usize,
}

impl Memory {
    /// The lessons in force that share a word with the text, best first. Without a workspace, those of all.
    pub fn search(&self, text: &str, workspace: Option<&std::path::Path>, limit: usize) -> Result<Vec<Lesson>> {
        let query = "SELECT record FROM lessons
                     WHERE number = ?1 AND NOT retired AND (?2 IS NULL OR workspace IS NULL OR workspace = ?2)";
        let workspace = workspace.map(|root| root.to_string_lossy());
        let in_force = |number| self.select(query, params![number, workspace]).map(|mut found| found.pop()).transpose();
        self.ranked(text)?.into_iter().filter_map(in_force).take(limit).collect()
    }

    /// Lessons' numbers by the rarity of the words that they share with the text. A lesson holds each word once,
    /// so FTS5's own ranking would add little, at three times the cost.
    fn ranked(&self, text: &str) -> Result<Vec<i64>> {
        let total: f64 =
            self.connection.query_row("SELECT ifnull(max(number), 0) FROM lessons", [], |row| row.get(0))?;
        let mut holders = self.connection.prepare_cached("SELECT rowid FROM words WHERE words MATCH ?1")?;
        let mut scores: HashMap<i64, f64> = HashMap::new();
        for word in words_of(&clip(text, MAX_QUERY_BYTES)).iter().take(MAX_QUERY_WORDS) {
            let rows = holders.query_map([format!("\"{}\"", word.replace('"', ""))], |row| row.get(0))?;
            let numbers: Vec<i64> = rows.collect::<Result<_, _>>()?;
            let rarity = (total / numbers.len() as f64).ln_1p();
            numbers.into_iter().for_each(|number| *scores.entry(number).or_default() += rarity);
        }
        let mut scored: Vec<(i64, f64)> = scores.into_iter().collect();
        scored.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
        Ok(scored.into_iter().map(|(number, _)| number).collect())
    }

    /// `similarities` gives each text's nearness in meaning to the occasion's, where embeddings are on.
    pub fn recall(
        &self,
        occasion: &Occasion,
        similarities: Option<impl FnOnce(&[String]) -> Vec<f32>>,
    ) -> Result<Vec<Lesson>> {
        let (root, words) = (occasion.workspace.origin(), words_of(&clip(occasion.text, MAX_QUERY_BYTES)));
        let found = self.search(occasion.text, Some(root), SHORTLIST)?.into_iter();
        let mut scored: Vec<(f64, Lesson)> =
            found.filter_map(|lesson| Some((overlap(&lesson, &words)?, lesson))).collect();
        if let Some(similarities) = similarities {
            let query = "SELECT record FROM lessons WHERE NOT retired AND (workspace IS NULL OR workspace = ?1) ORDER BY confidence DESC LIMIT ?2";
            let mut others: Vec<Lesson> = self.select(query, params![root.to_string_lossy(), COMPARED_BY_MEANING])?;
            others.retain(|other| !scored.iter().any(|(_, lesson)| lesson.id == other.id));
            let texts: Vec<String> = others.iter().map(|lesson| format!("{} {}", lesson.task, lesson.text)).collect();
            let near = if texts.is_empty() { Vec::new() } else { similarities(&texts) };
            scored.extend(
                near.into_iter()
                    .zip(others)
                    .filter(|(near, _)| *near >= NEAR_IN_MEANING)
                    .map(|(near, lesson)| (near.into(), lesson)),
            );
        }
        scored.sort_by(|a, b| (b.0 * b.1.confidence).total_cmp(&(a.0 * a.1.confidence)));
        let manifests = LazyCell::new(|| manifests_of(occasion.workspace));
        let applies = |lesson: &Lesson| {
            lesson.versions.as_deref().and_then(VersionRange::parse).is_none_or(|range| range.is_met_in(&manifests))
        };
        Ok(scored.into_iter().map(|(_, lesson)| lesson).filter(applies).take(occasion.most).collect())
    }
}

/// One telling word is enough for what a person wrote down on purpose.
fn overlap(lesson: &Lesson, words: &BTreeSet<String>) -> Option<f64> {
    let own = lesson.words();
    let shared = own.intersection(words).count();
    let share = shared as f64 / own.len().min(words.len()).max(1) as f64;
    let is_enough = match lesson.source {
        Source::Person | Source::Client => shared > 0,
        Source::Fix | Source::Correction => shared >= words.len().clamp(1, 2) && share >= MIN_OVERLAP,
    };
    is_enough.then_some(share)
}

/// Lock files come first, since they tell what is really installed.
fn manifests_of(workspace: &Workspace) -> String {
    let mut manifests = workspace.files();
    manifests.retain(|path| path.is_manifest());
    manifests.sort_by_key(|path| !path.name().contains("lock"));
    manifests.iter().filter_map(|path| workspace.text(path)).collect::<Vec<_>>().join("\n")
}
