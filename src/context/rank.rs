//! Ranks files by several signals, and then the chunks of the best files.

use std::collections::HashMap;
use std::ops::Range;

use super::bag::Term;
use super::index::{Current, Index, Summary};
use super::query::Query;
use super::record::{Chunks, bare_name};
use super::signals::{Signal, Signals, bm25, rarity};
use super::terms::{for_each_term, name_term};
use crate::error::Result;
use crate::path::RelPath;
use crate::workspace::Workspace;

/// The files whose chunks are looked at.
const SHORTLIST: usize = 150;
/// The best chunks, whose references count for the files that define them.
const REFERRERS: usize = 10;
const NAMED_BOOST: f32 = 2.0;
const FRAME_BOOST: f32 = 3.0;
/// Each further chunk of a file counts for less, so that one long file does not fill the list.
const FURTHER_CHUNK: f32 = 0.85;

#[derive(Debug, Clone)]
pub struct Hit {
    pub path: RelPath,
    pub lines: Range<usize>,
    pub name: String,
    pub score: f32,
}

/// For each field of a file, the query's terms that it has, with their counts.
struct Candidate<'p> {
    path: &'p RelPath,
    length: f32,
    words: Vec<(usize, f32)>,
    name_words: Vec<(usize, f32)>,
    defines: Vec<(usize, f32)>,
    places: Vec<(usize, f32)>,
    imports: Vec<Term>,
    signals: Signals,
    chunks: Chunks,
    chunk_scores: Vec<f32>,
}

impl Index {
    /// The chunks of `files` that have to do with the query, best first.
    pub fn rank(&self, workspace: &Workspace, files: &[RelPath], query: &str) -> Result<Vec<Hit>> {
        let query = Query::parse(query);
        self.with(workspace, files, |index| {
            let (mut candidates, mut definers) = (Vec::new(), HashMap::<Term, Vec<&RelPath>>::new());
            index.each(files, |path, summary| {
                summary.defines.terms().for_each(|name| definers.entry(name).or_default().push(path));
                candidates.push(Candidate::new(path, &summary, &query));
            })?;
            weigh_files(&mut candidates, &query);
            candidates.retain(|file| file.signals.total(file.path) > 0.0);
            candidates.sort_by_cached_key(|file| std::cmp::Reverse(file.signals.total(file.path).to_bits()));
            candidates.truncate(SHORTLIST);
            weigh_chunks(index, &mut candidates, &query)?;
            weigh_references(&mut candidates, &definers);
            let mut hits: Vec<Hit> = candidates.into_iter().flat_map(Candidate::into_hits).collect();
            hits.sort_by(|a, b| b.score.total_cmp(&a.score));
            Ok(hits)
        })
    }
}

impl<'p> Candidate<'p> {
    fn new(path: &'p RelPath, summary: &Summary, query: &Query) -> Self {
        Self {
            path,
            length: summary.length,
            words: summary.words.matches(&query.terms),
            name_words: summary.name_words.matches(&query.terms),
            defines: summary.defines.matches(&query.terms),
            places: query.places_of(path),
            imports: summary.imports.terms().collect(),
            signals: Signals::default(),
            chunks: Chunks::default(),
            chunk_scores: Vec::new(),
        }
    }

    fn into_hits(self) -> Vec<Hit> {
        let (total, best) = (self.signals.total(self.path), largest(self.chunk_scores.iter().copied()));
        tracing::trace!(path = %self.path, signals = ?self.signals, length = self.length, total, "ranked");
        let mut scored: Vec<_> = self.chunks.heads.into_iter().zip(self.chunk_scores).collect();
        scored.sort_by(|a, b| b.1.total_cmp(&a.1));
        // A file that only its path recommends is stood for by its first chunk.
        scored.truncate(scored.iter().filter(|(_, score)| *score > 0.0).count().max(1));
        let shares = std::iter::successors(Some(total), |share| Some(share * FURTHER_CHUNK));
        let hits = scored.into_iter().zip(shares).map(|((head, score), share)| Hit {
            path: self.path.clone(),
            lines: head.lines,
            name: head.name,
            score: if best > 0.0 { share * score / best } else { share },
        });
        hits.collect()
    }
}

fn largest(values: impl Iterator<Item = f32>) -> f32 {
    values.fold(0.0, f32::max)
}

/// Scales a signal so that the best file has 1.
fn set_relative(files: &mut [Candidate], signal: Signal, value: impl Fn(&Candidate) -> f32) {
    let values: Vec<f32> = files.iter().map(value).collect();
    let best = largest(values.iter().copied()).max(f32::MIN_POSITIVE);
    files.iter_mut().zip(values).for_each(|(file, value)| file.signals.set(signal, value / best));
}

/// In how many of the lists each number stands.
fn tally<'m>(lists: impl Iterator<Item = &'m Vec<(usize, f32)>>) -> impl Fn(usize) -> f32 {
    let mut counts = Vec::new();
    for &(number, _) in lists.flatten() {
        counts.resize(counts.len().max(number + 1), 0.0);
        counts[number] += 1.0;
    }
    move |number| counts.get(number).copied().unwrap_or(0.0)
}

fn weigh_files(files: &mut [Candidate], query: &Query) {
    let total = files.len() as f32;
    let mean_length = files.iter().map(|file| file.length).sum::<f32>() / total;
    let rarities = |field: for<'c> fn(&'c Candidate) -> &'c Vec<(usize, f32)>| -> Vec<f32> {
        let having = tally(files.iter().map(field));
        (0..query.terms.len()).map(|term| rarity(having(term), total)).collect()
    };
    let (as_word, in_name) = (rarities(|file| &file.words), rarities(|file| &file.name_words));
    let defining: Vec<f32> = (0..query.terms.len()).map(tally(files.iter().map(|file| &file.defines))).collect();
    let fitting: Vec<f32> = (0..query.place_count()).map(tally(files.iter().map(|file| &file.places))).collect();
    let stress = |term: usize| query.weights[term] * (1.0 + 2.0 * query.in_title[term]);

    set_relative(files, Signal::Words, |file| {
        bm25(&file.words, file.length / mean_length, |term| as_word[term] * query.weights[term])
    });
    set_relative(files, Signal::TitleWords, |file| {
        bm25(&file.words, file.length / mean_length, |term| as_word[term] * query.in_title[term])
    });
    set_relative(files, Signal::NameWords, |file| bm25(&file.name_words, 1.0, |term| in_name[term] * stress(term)));
    set_relative(files, Signal::Definitions, |file| {
        let worth =
            |&(term, _): &(usize, f32)| query.as_name[term] * stress(term) * as_word[term] / defining[term].sqrt();
        file.defines.iter().map(worth).sum()
    });
    let number_of: HashMap<Term, usize> = query.terms.iter().copied().zip(0..).collect();
    let worth_of = |text: &str| {
        let (mut worth, mut words) = (0.0, 0.0_f32);
        for_each_term(text, |term| {
            words += 1.0;
            worth += number_of.get(&Term::of(term)).map_or(0.0, |&term| stress(term) * as_word[term]);
        });
        worth / words.max(1.0).sqrt()
    };
    set_relative(files, Signal::FileName, |file| worth_of(file.path.stem()));
    set_relative(files, Signal::Folder, |file| file.path.parent().map_or(0.0, |folder| worth_of(folder.name())));
    for file in files {
        file.signals.set(Signal::Mention, largest(file.places.iter().map(|&(place, weight)| weight / fitting[place])));
    }
}

fn weigh_chunks(index: &Current, files: &mut [Candidate], query: &Query) -> Result<()> {
    let mut matches = Vec::new();
    for file in files.iter_mut() {
        file.chunks = index.chunks(file.path)?;
        let count_in = |bag: super::bag::Bag| -> Vec<(usize, f32)> {
            let counts = file.words.iter().map(|&(term, _)| (term, bag.count(query.terms[term])));
            counts.filter(|(_, count)| *count > 0.0).collect()
        };
        matches.push(file.chunks.iter().map(|(_, bag)| count_in(bag)).collect::<Vec<_>>());
    }
    let total = matches.iter().map(Vec::len).sum::<usize>() as f32;
    let mean_length = files.iter().map(|file| file.length).sum::<f32>() / total;
    let having = tally(matches.iter().flatten());
    let weight = |term| rarity(having(term), total) * query.weights[term] * (1.0 + query.in_title[term]);
    let weights: Vec<f32> = (0..query.terms.len()).map(weight).collect();
    for (file, matches) in files.iter_mut().zip(&matches) {
        let frames = query.lines_in(file.path);
        let scores = file.chunks.heads.iter().zip(matches).map(|(head, found)| {
            let words = bm25(found, head.length as f32 / mean_length, |term| weights[term]);
            let words = words * (1.0 + (NAMED_BOOST - 1.0) * query.surety_of(bare_name(&head.name)));
            if frames.iter().any(|line| head.lines.contains(line)) { (words + 1.0) * FRAME_BOOST } else { words }
        });
        file.chunk_scores = scores.collect();
    }
    set_relative(files, Signal::BestChunk, |file| largest(file.chunk_scores.iter().copied()));
    Ok(())
}

/// A test or a caller that fits the query points at the code that it uses.
fn weigh_references(files: &mut [Candidate], definers: &HashMap<Term, Vec<&RelPath>>) {
    let mut best: Vec<(f32, &Candidate, _)> = files
        .iter()
        .flat_map(|file| {
            file.chunk_scores.iter().zip(file.chunks.iter()).map(move |(&score, (_, bag))| (score, file, bag))
        })
        .collect();
    best.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut credit = HashMap::<RelPath, f32>::new();
    for (score, referrer, bag) in best.into_iter().take(REFERRERS) {
        let mut shares = HashMap::<&RelPath, f32>::new();
        for homes in bag.terms().filter_map(|name| definers.get(&name)).filter(|homes| !homes.contains(&referrer.path))
        {
            homes.iter().for_each(|home| *shares.entry(home).or_default() += 1.0 / homes.len() as f32);
        }
        for (home, share) in shares {
            let is_imported = referrer.imports.contains(&name_term(home.stem()));
            *credit.entry(home.clone()).or_default() += score * share.min(2.0) * if is_imported { 1.0 } else { 0.2 };
        }
    }
    set_relative(files, Signal::References, |file| credit.get(file.path).copied().unwrap_or(0.0));
}
