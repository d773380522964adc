//! Export and import.

use std::collections::HashSet;

use serde::Serialize;
use serde_json::{Value, json};

use super::{Lesson, Memory};
use crate::error::{Error, Result};
use crate::secrets::Secrets;

const FORMAT: u64 = 1;
const MAX_LESSONS: usize = 100_000;

#[derive(Debug, Default, Serialize)]
pub struct Imported {
    pub dry_run: bool,
    pub added: usize,
    pub known: usize,
    /// Why each of the others was left out.
    pub refused: Vec<String>,
}

impl Memory {
    pub fn export(&self, secrets: &Secrets) -> Result<Value> {
        let mut lessons = self.list(None, true)?;
        lessons.retain(|lesson| !lesson.holds_secret(secrets));
        Ok(json!({"format": FORMAT, "lessons": lessons}))
    }

    /// A lesson whose id or words are known already is left as it is.
    pub fn import(&self, text: &str, secrets: &Secrets, dry_run: bool) -> Result<Imported> {
        let (mut outcome, mut seen) = (Imported { dry_run, ..Imported::default() }, HashSet::new());
        let entries = entries_of(text)?;
        self.atomically(|| {
            for (place, entry) in (1..).zip(entries) {
                let read = serde_json::from_value::<Lesson>(entry)
                    .map_err(|cause| crate::text::title(&secrets.redact(&cause.to_string()), 200));
                match read.and_then(|lesson| lesson.validate(secrets).map(|()| lesson).map_err(|error| error.message)) {
                    Err(why) => outcome.refused.push(format!("entry {place}: {why}")),
                    Ok(lesson) if !seen.insert(lesson.gist()) || !seen.insert(lesson.id.clone()) => outcome.known += 1,
                    Ok(lesson) if self.find(&lesson.id)?.or(self.with_gist_of(&lesson)?).is_some() => {
                        outcome.known += 1
                    }
                    Ok(lesson) => {
                        outcome.added += 1;
                        (!dry_run).then(|| self.save(&lesson, "imported", "")).transpose()?;
                    }
                }
            }
            Ok(outcome)
        })
    }
}

fn entries_of(text: &str) -> Result<Vec<Value>> {
    let invalid = |why: &dyn std::fmt::Display| {
        Error::usage(format!("that is no export of lessons: {why}")).hint("`loopwright memory export` writes one")
    };
    let mut document: Value = serde_json::from_str(text).map_err(|cause| invalid(&cause))?;
    if document["format"].as_u64().is_some_and(|format| format > FORMAT) {
        return Err(Error::usage("the export was written by a newer version of Loopwright").hint("upgrade Loopwright"));
    }
    match document.get_mut("lessons").map(Value::take).unwrap_or(document) {
        Value::Array(entries) if entries.len() <= MAX_LESSONS => Ok(entries),
        _ => Err(invalid(&"it needs a list of at most 100,000 `lessons`")),
    }
}
