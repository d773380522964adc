//! Export and import.

use std::collections::HashSet;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{Lesson, Memory};
use crate::error::{Error, Result};
use crate::secrets::Secrets;
use crate::text::{lookalike_hint, plain_key, title};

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
        let blank = json!(Lesson::default());
        let keys: Vec<&str> = blank.as_object().into_iter().flat_map(Map::keys).map(String::as_str).collect();
        self.atomically(|| {
            for (place, entry) in (1..).zip(entries) {
                let read = lesson_of(entry, &keys).map_err(|why| title(&secrets.redact(&why), 200));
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
    let document = serde_json::from_str(text).map_err(|cause| match lookalike_hint(text, cause.line()) {
        Some(hint) if cause.is_syntax() => invalid(&cause).hint(hint),
        _ => invalid(&cause),
    })?;
    let mut document = respelt(document, &["format", "lessons"]).map_err(|why| invalid(&why))?;
    if document["format"].as_u64().is_some_and(|format| format > FORMAT) {
        return Err(Error::usage("the export was written by a newer version of Loopwright").hint("upgrade Loopwright"));
    }
    match document.get_mut("lessons").map(Value::take).unwrap_or(document) {
        Value::Array(entries) if entries.len() <= MAX_LESSONS => Ok(entries),
        Value::Array(entries) => {
            Err(Error::usage(format!("the export has {} lessons, and the limit is 100,000", entries.len()))
                .hint("split it"))
        }
        _ => Err(invalid(&"it needs a list of `lessons`")),
    }
}

fn lesson_of(entry: Value, keys: &[&str]) -> Result<Lesson, String> {
    let mut lesson: Lesson = serde_json::from_value(respelt(entry, keys)?).map_err(|cause| cause.to_string())?;
    // With a trailing slash it would match no workspace.
    lesson.workspace = lesson.workspace.map(|root| root.components().collect());
    Ok(lesson)
}

/// Spells an object's keys as `known` does. To pass over a misspelt `workspace` would make a lesson hold everywhere.
fn respelt(json: Value, known: &[&str]) -> Result<Value, String> {
    let Value::Object(given) = json else { return Ok(json) };
    let mut object = Map::new();
    for (key, value) in given {
        let within = |slips| {
            let plain = plain_key(&key);
            known.iter().find(|name| strsim::osa_distance(&plain_key(name), &plain) <= slips)
        };
        if let Some(name) = known.iter().find(|name| **name == key).or_else(|| within(0)) {
            if object.insert((*name).to_owned(), value).is_some() {
                return Err(format!("{name:?} is given twice"));
            }
        } else if let Some(meant) = within(1).filter(|name| name.len() > 2) {
            return Err(format!("unknown key {key:?}; did you mean {meant:?}?"));
        }
    }
    Ok(object.into())
}
