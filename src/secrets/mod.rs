//! Keeps credentials out of prompts, logs, events and changes.

mod masks;
mod names;
mod restore;
mod search;
mod shapes;
mod values;

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

pub use masks::{Mask, Presumed, Reach};
pub use names::Name;
pub use search::Search;

pub const MARKER: &str = "[REDACTED]";

#[derive(Clone, Default)]
pub struct Secrets {
    /// Secret whatever the sources say: the user's own keys.
    firm: BTreeSet<Mask>,
    /// Secret unless the sources spell them out.
    supposed: BTreeSet<Mask>,
    search: OnceLock<Search>,
    /// The word before each marker that was put in, by which a copy of it is known.
    leads: Arc<Mutex<HashSet<String>>>,
}

/// How a marker in the model's text relates to those that stood for secrets.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Marker {
    /// Nothing has been masked, so it is the model's own text.
    Original,
    Unclear,
    Copied,
}

impl Secrets {
    /// Adds a value that is secret as a whole, even if it is a URL.
    pub fn add(&mut self, value: &str) {
        let value = value.trim();
        let whole = values::is_url(value).then(|| Mask::anywhere(value));
        self.insist(
            Mask::of_credential("", value).into_iter().chain(Mask::of_parts(value, Presumed::Plain)).chain(whole),
        );
    }

    /// Adds masks that no source can lift, but for those of words that anyone might write.
    pub fn insist(&mut self, masks: impl IntoIterator<Item = Mask>) {
        let (firm, weak): (Vec<_>, Vec<_>) = masks.into_iter().partition(|mask| mask.reach == Reach::Anywhere);
        self.firm.extend(firm);
        self.suppose(weak);
    }

    pub fn suppose(&mut self, masks: impl IntoIterator<Item = Mask>) {
        self.supposed.extend(masks);
        self.search.take();
    }

    /// Lifts the masks that `spelled_out` picks from those that can be lifted.
    pub fn release(&mut self, spelled_out: impl FnOnce(Vec<Mask>) -> BTreeSet<Mask>) {
        self.supposed = &self.supposed - &spelled_out(self.supposed.difference(&self.firm).cloned().collect());
        self.search.take();
    }

    fn search(&self) -> &Search {
        self.search.get_or_init(|| Search::new(self.firm.union(&self.supposed).cloned().collect()))
    }

    /// Where the secrets are, in order. Those that overlap are joined, so that no remainder shows.
    fn places(&self, text: &str) -> Vec<Range<usize>> {
        let mut places: Vec<_> =
            self.search().find(text).map(|(_, place)| place).chain(shapes::keys_in(text)).collect();
        places.sort_by_key(|place| place.start);
        places.dedup_by(|next, kept| {
            let overlaps = next.start < kept.end;
            kept.end = if overlaps { kept.end.max(next.end) } else { kept.end };
            overlaps
        });
        places
    }

    pub fn count_in(&self, text: &str) -> usize {
        self.places(text).len()
    }

    pub fn redact<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let places = self.places(text);
        if places.is_empty() {
            return Cow::Borrowed(text);
        }
        self.leads.lock().extend(places.iter().map(|place| lead(&text[..place.start]).to_owned()));
        Cow::Owned(replaced(text, places.into_iter().map(|place| (place, MARKER))))
    }

    pub fn has_masked(&self) -> bool {
        !self.leads.lock().is_empty()
    }

    /// For a text that another process redacted.
    pub fn note_masks(&self, text: &str) {
        self.leads.lock().extend(text.match_indices(MARKER).map(|(at, _)| lead(&text[..at]).to_owned()));
    }

    /// Redacts every string in a value.
    pub fn redact_within<T: serde::Serialize + serde::de::DeserializeOwned>(&self, value: T) -> T {
        self.redact_within_but(value, &|_| false)
    }

    /// `is_public` is asked only about strings that have something to mask.
    pub fn redact_within_but<T>(&self, value: T, is_public: &dyn Fn(&str) -> bool) -> T
    where
        T: serde::Serialize + serde::de::DeserializeOwned,
    {
        let redacted = serde_json::to_value(&value).and_then(|mut json| {
            self.redact_json(&mut json, is_public);
            serde_json::from_value(json)
        });
        redacted.unwrap_or(value)
    }

    fn redact_json(&self, json: &mut serde_json::Value, is_public: &dyn Fn(&str) -> bool) {
        match json {
            serde_json::Value::String(text) => match self.redact(text) {
                Cow::Owned(masked) if !is_public(text) => *text = masked,
                _ => {}
            },
            serde_json::Value::Array(list) => list.iter_mut().for_each(|entry| self.redact_json(entry, is_public)),
            serde_json::Value::Object(map) => map.values_mut().for_each(|entry| self.redact_json(entry, is_public)),
            _ => {}
        }
    }

    /// Whether `after` holds a known secret that `before` did not.
    pub fn added(&self, before: &str, after: &str) -> bool {
        self.search().find(after).any(|(mask, _)| mask.reach == Reach::Anywhere && !before.contains(&mask.text))
    }

    /// The most suspect of the markers on the lines that `after` adds, if it has more of them than `before`.
    pub fn added_marker(&self, before: &str, after: &str) -> Option<Marker> {
        if after.matches(MARKER).count() <= before.matches(MARKER).count() {
            return None;
        }
        let (leads, old) = (self.leads.lock(), before.lines().collect::<HashSet<_>>());
        let judge = |lead: &str| match lead {
            _ if leads.is_empty() => Marker::Original,
            lead if leads.contains(lead) => Marker::Copied,
            _ => Marker::Unclear,
        };
        let new = after.lines().filter(|line| !old.contains(line));
        new.flat_map(|line| line.match_indices(MARKER).map(|(at, _)| judge(lead(&line[..at])))).max()
    }
}

/// What has the shape of a key in `after`, and is not in `before`.
pub fn added_keys(before: &str, after: &str) -> Vec<Mask> {
    shapes::keys_in(after).map(|place| &after[place]).filter(|key| !before.contains(key)).map(Mask::anywhere).collect()
}

/// The last word of the last line.
fn lead(text: &str) -> &str {
    let line = text.rsplit('\n').next().unwrap_or_default();
    line.rsplit(|c: char| !c.is_alphanumeric() && c != '_').find(|word| !word.is_empty()).unwrap_or_default()
}

/// The places are in order, and do not overlap.
fn replaced<'n>(text: &str, places: impl Iterator<Item = (Range<usize>, &'n str)>) -> String {
    let (mut result, mut end) = (String::with_capacity(text.len()), 0);
    for (place, new) in places {
        result.extend([&text[end..place.start], new]);
        end = place.end;
    }
    result + &text[end..]
}
