//! How lessons come in, merge, and are judged by what follows their recall.

use chrono::Utc;

use super::{Fault, Lesson, Memory, Source};
use crate::error::Result;
use crate::secrets::Secrets;

/// A repeat closes this share of the gap to certainty, and a recall that goes well a smaller one.
const REINFORCEMENT: f64 = 0.3;
const CONFIRMATION: f64 = 0.05;
/// What is left of a lesson's confidence when its fault comes in spite of it.
const AFTER_FAILURE: f64 = 0.6;
pub(super) const RETIRED_BELOW: f64 = 0.2;
/// The share of their words that two accounts of one fault must have in common to be one lesson.
const SAME_ACCOUNT: f64 = 0.7;

impl Memory {
    /// Returns the lesson as it is stored, which may be an older one that says the same.
    pub fn learn(&self, new: Lesson, secrets: &Secrets) -> Result<Lesson> {
        new.validate(secrets)?;
        self.atomically(|| {
            let origin = new.run.as_ref().map(|run| format!("in run {run}")).unwrap_or_default();
            let Some(mut known) = self.twin_of(&new)? else { return self.add(new, &origin) };
            // Wording that was retired for failing gains nothing by turning up again.
            if known.retired && known.failures > 0 && new.source == Source::Fix {
                return Ok(known);
            }
            known.confidence = (known.confidence + (1.0 - known.confidence) * REINFORCEMENT).max(new.confidence);
            (known.repeats, known.last_used, known.retired) = (known.repeats.saturating_add(1), Utc::now(), false);
            known.source = if new.source == Source::Fix { known.source } else { new.source };
            known.pinned |= new.pinned;
            known.tags = known
                .tags
                .iter()
                .chain(new.tags.iter().filter(|tag| !known.tags.contains(tag)))
                .take(20)
                .cloned()
                .collect();
            self.save(&known, "reinforced", &origin).map(|()| known)
        })
    }

    /// A new account of a fault takes the place of one that has failed to prevent it.
    fn add(&self, mut new: Lesson, origin: &str) -> Result<Lesson> {
        let failed = self.about_fault(&new)?.into_iter().find(|old| old.failures > 0 && !old.is_kept());
        if let Some(old) = failed {
            new.parent = Some(old.id.clone());
            self.save(&Lesson { retired: true, ..old }, "reworded", &format!("as {}", new.id))?;
        }
        self.save(&new, "added", origin).map(|()| new)
    }

    fn twin_of(&self, new: &Lesson) -> Result<Option<Lesson>> {
        let words = super::lesson::words_of(&new.text);
        let is_alike = |old: &Lesson| {
            let others = super::lesson::words_of(&old.text);
            old.failures == 0
                && words.intersection(&others).count() as f64 >= SAME_ACCOUNT * words.union(&others).count() as f64
        };
        Ok(self.with_gist_of(new)?.or(self.about_fault(new)?.into_iter().find(is_alike)))
    }

    pub(super) fn with_gist_of(&self, lesson: &Lesson) -> Result<Option<Lesson>> {
        Ok(self.select("SELECT record FROM lessons WHERE gist = ?1 LIMIT 1", [lesson.gist()])?.pop())
    }

    /// The newest first.
    fn about_fault(&self, lesson: &Lesson) -> Result<Vec<Lesson>> {
        let (Some(fault), Some(workspace)) = (&lesson.fault, &lesson.workspace) else { return Ok(Vec::new()) };
        let query =
            "SELECT record FROM lessons WHERE workspace = ?1 AND record ->> 'fault' = ?2 ORDER BY number DESC LIMIT 20";
        self.select(query, [workspace.to_string_lossy().as_ref(), fault])
    }

    /// `faults` are those that came in a task whose prompt held these lessons.
    pub fn judge(&self, recalled: &[Lesson], faults: &[Fault], succeeded: bool, run: &str) -> Result<()> {
        self.atomically(|| {
            for id in recalled.iter().map(|lesson| &lesson.id) {
                let Some(mut lesson) = self.find(id)? else { continue };
                let detail = format!("in run {run}");
                if faults.iter().any(|fault| Some(fault.signature()) == lesson.fault) {
                    (lesson.confidence, lesson.failures) =
                        (lesson.confidence * AFTER_FAILURE, lesson.failures.saturating_add(1));
                    lesson.retired |= lesson.confidence < RETIRED_BELOW && !lesson.is_kept();
                    self.save(
                        &lesson,
                        if lesson.retired { "retired" } else { "weakened" },
                        &format!("its fault came again {detail}"),
                    )?;
                } else if succeeded {
                    lesson.confidence += (1.0 - lesson.confidence) * CONFIRMATION;
                    self.save(&lesson, "confirmed", &detail)?;
                }
            }
            Ok(())
        })
    }

    pub fn mark_recalled(&self, lessons: &[Lesson], run: &str) -> Result<()> {
        self.atomically(|| {
            for stored in lessons.iter().map(|lesson| self.find(&lesson.id)) {
                let Some(old) = stored? else { continue };
                let lesson = Lesson { recalls: old.recalls.saturating_add(1), last_used: Utc::now(), ..old };
                self.save(&lesson, "recalled", &format!("in run {run}"))?;
            }
            Ok(())
        })
    }
}
