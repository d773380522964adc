//! Decay, statistics and repair.

use std::collections::BTreeMap;

use chrono::Utc;
use serde::Serialize;

use super::learning::RETIRED_BELOW;
use super::lesson::DECAY_PERIOD;
use super::{Lesson, Memory};
use crate::error::Result;
use crate::run::label;
use crate::secrets::Secrets;

/// What is left of a lesson's confidence after each period without use.
const AFTER_PERIOD: f64 = 0.8;

#[derive(Debug, Default, Serialize)]
pub struct Statistics {
    pub active: usize,
    pub retired: usize,
    pub pinned: usize,
    pub recalls: u64,
    pub failures: u64,
    pub by_category: BTreeMap<String, usize>,
    pub by_source: BTreeMap<String, usize>,
}

impl Memory {
    pub fn decay(&self) -> Result<()> {
        let now = Utc::now();
        let due = || self.select::<Lesson>("SELECT record FROM lessons WHERE decays <= ?1", [now.timestamp()]);
        if due()?.is_empty() {
            return Ok(());
        }
        self.atomically(|| {
            for mut lesson in due()? {
                let periods = 1 + lesson.decays().map_or(0, |first| (now - first).num_days() / DECAY_PERIOD.num_days());
                (lesson.confidence, lesson.last_decayed) =
                    (lesson.confidence * AFTER_PERIOD.powf(periods as f64), Some(now));
                lesson.retired = lesson.confidence < RETIRED_BELOW;
                let detail = format!("unused since {}", lesson.last_used.format("%F"));
                self.save(&lesson, if lesson.retired { "retired" } else { "decayed" }, &detail)?;
            }
            Ok(())
        })
    }

    pub fn statistics(&self) -> Result<Statistics> {
        let mut counts = Statistics::default();
        for lesson in self.list(None, true)? {
            counts.recalls += u64::from(lesson.recalls);
            counts.failures += u64::from(lesson.failures);
            counts.retired += usize::from(lesson.retired);
            if !lesson.retired {
                counts.active += 1;
                counts.pinned += usize::from(lesson.pinned);
                *counts.by_source.entry(label(lesson.source)).or_default() += 1;
                *counts.by_category.entry(lesson.category).or_default() += 1;
            }
        }
        Ok(counts)
    }

    /// Rebuilds the word index, and returns the problems that only the user can mend.
    pub fn examine(&self, secrets: &Secrets) -> Result<Vec<String>> {
        let mut problems: Vec<String> = self.select("SELECT json_quote(quick_check) FROM pragma_quick_check", [])?;
        problems.retain(|verdict| verdict != "ok");
        let lessons = self.atomically(|| {
            let lessons = self.list(None, true)?;
            self.connection.execute("DELETE FROM words", [])?;
            lessons.iter().try_for_each(|lesson| self.write(lesson)).map(|()| lessons)
        })?;
        for lesson in lessons {
            let id = &lesson.id;
            if lesson.holds_secret(secrets) {
                problems.push(format!(
                    "lesson {id} holds what is now a secret; `loopwright memory forget {id}` removes it"
                ));
            } else if let Some(root) = lesson.workspace.as_ref().filter(|root| !lesson.retired && !root.is_dir()) {
                problems.push(format!("lesson {id} is for {}, which is gone", root.display()));
            }
        }
        Ok(problems)
    }
}
