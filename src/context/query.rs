//! What a text asks for: its words, the names that it mentions, and the files that it points at.

use std::collections::HashMap;

use super::bag::Term;
use super::terms::{for_each_term, name_term};
use crate::path::RelPath;
use crate::text::{clip, pattern};

/// Of a longer query, the start and the end count.
const MAX_QUERY_BYTES: usize = 16_000;
const MAX_TERMS: usize = 600;
const MAX_PLACES: usize = 200;
/// How much a word of prose counts as a name, beside one that is written like code.
const PLAIN_NAME: f32 = 0.3;

#[derive(Default)]
pub struct Query {
    pub terms: Vec<Term>,
    /// For each term, its weight by how often it stands in the query.
    pub weights: Vec<f32>,
    /// For each term, 1 where it stands in the first line, which usually says what the rest is about.
    pub in_title: Vec<f32>,
    /// For each term, how surely it names a definition.
    pub as_name: Vec<f32>,
    places: Vec<Place>,
}

/// A path, a module or a frame of a stack trace.
struct Place {
    /// With `/` between its parts and at its start.
    path: String,
    /// Set for a module's name, which may go on with a definition's and has no extension.
    is_module: bool,
    line: Option<usize>,
    weight: f32,
}

impl Query {
    pub fn parse(text: &str) -> Self {
        let (text, mut query, mut places) = (clip(text.trim(), MAX_QUERY_BYTES), Self::default(), HashMap::new());
        for (row, line) in text.lines().enumerate() {
            for_each_term(line, |term| {
                let (term, next) = (Term::of(term), query.terms.len());
                if next < MAX_TERMS && *places.entry(term).or_insert(next) == next {
                    query.terms.push(term);
                    query.weights.push(0.0);
                    query.in_title.push(f32::from(row == 0));
                }
                places.get(&term).into_iter().for_each(|&at| query.weights[at] += 1.0);
            });
        }
        query.weights.iter_mut().for_each(|count| *count = 1.0 + count.ln());
        query.as_name = vec![0.0; query.terms.len()];
        for word in pattern!(r"[A-Za-z_][A-Za-z0-9_]*").find_iter(&text) {
            let (before, name, after) = (&text[..word.start()], word.as_str(), &text[word.end()..]);
            let is_code = before.ends_with(['`', '.', ':'])
                || after.starts_with(['(', '`'])
                || name.contains('_')
                || name[1..].contains(char::is_uppercase);
            if let Some(&at) = places.get(&name_term(name)) {
                query.as_name[at] = query.as_name[at].max(if is_code { 1.0 } else { PLAIN_NAME });
            }
        }
        query.places = places_in(&text);
        query
    }

    pub fn surety_of(&self, name: &str) -> f32 {
        let term = name_term(name);
        self.terms.iter().position(|&known| known == term).map_or(0.0, |at| self.as_name[at])
    }

    pub fn place_count(&self) -> usize {
        self.places.len()
    }

    /// The places that fit this file, each by its number and with its weight.
    pub fn places_of(&self, path: &RelPath) -> Vec<(usize, f32)> {
        self.fitting(path).map(|(number, place)| (number, place.weight)).collect()
    }

    /// The lines, from 0, that stack frames point at in this file.
    pub fn lines_in(&self, path: &RelPath) -> Vec<usize> {
        self.fitting(path).filter_map(|(_, place)| place.line?.checked_sub(1)).collect()
    }

    fn fitting(&self, path: &RelPath) -> impl Iterator<Item = (usize, &Place)> {
        let file = format!("/{path}");
        // Installed code lacks the repository's outer folders, so the last folder and the name decide.
        let tail = file[file.rmatch_indices('/').nth(1).map_or(0, |(at, _)| at)..].to_owned();
        let module = path.parent().map(|folder| format!("/{}/{}/", folder.name(), path.stem()));
        self.places.iter().enumerate().filter(move |(_, place)| match &module {
            _ if !place.is_module => file.ends_with(&place.path) || place.path.ends_with(&tail),
            module => module.as_ref().is_some_and(|module| place.path.contains(module)),
        })
    }
}

fn places_in(text: &str) -> Vec<Place> {
    let text = text.replace('\\', "/");
    // The two ranges stand for the letters beyond ASCII, since Unicode's `\w` takes milliseconds to compile.
    let paths = pattern!(concat!(
        r"([[:word:]\xC0-\u{1FFF}\u{3040}-\u{D7FF}@./-]*[[:word:]\xC0-\u{1FFF}\u{3040}-\u{D7FF}]",
        r#"\.[A-Za-z][[:word:]]{0,4})(?-u:\b)(?:(?:", line | in line |:|#L|\()([0-9]{1,7}))?"#,
    ));
    let mut places: Vec<Place> = paths
        .captures_iter(&text)
        .map(|found| Place {
            path: format!("/{}", found[1].trim_start_matches(['.', '/'])),
            is_module: false,
            line: found.get(2).and_then(|line| line.as_str().parse().ok()),
            weight: 1.0,
        })
        .collect();
    // The frame nearest to the fault comes last in Python, and first elsewhere.
    let mut frames: Vec<&mut Place> = places.iter_mut().filter(|place| place.line.is_some()).collect();
    if text.contains("most recent call last") || text.contains("\", line ") {
        frames.reverse();
    }
    (0..).zip(frames).for_each(|(depth, frame)| frame.weight = 1.0 / (1.0 + 0.3 * depth as f32));
    places.extend(pattern!(r"(?-u)\w+(?:(?:\.|::)\w+)+").find_iter(&text).map(|found| Place {
        path: format!("/{}/", found.as_str().replace("::", "/").replace('.', "/")),
        is_module: true,
        line: None,
        weight: 0.5,
    }));
    places.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    let mut known = std::collections::HashSet::new();
    places.retain(|place| known.insert((place.path.clone(), place.line)));
    places.truncate(MAX_PLACES);
    places
}
