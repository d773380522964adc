//! What the index holds of one file.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::bag::{Bag, Term, pack};
use super::chunks::chunks;
use super::terms::{for_each_term, name_term};
use crate::path::RelPath;
use crate::syntax::{ItemKind, all_items, outline_of};

pub const MAX_INDEXED_BYTES: u64 = 1 << 20;
/// Code with longer lines than this on average is minified or generated.
const MAX_MEAN_LINE_BYTES: usize = 300;

/// Each list of bytes is a packed `Bag`.
#[derive(Default)]
pub struct Record {
    pub length: u32,
    pub words: Vec<u8>,
    pub defines: Vec<u8>,
    /// The words within the names that it defines.
    pub name_words: Vec<u8>,
    /// The words of its import lines.
    pub imports: Vec<u8>,
    pub chunks: Chunks,
}

#[derive(Default)]
pub struct Chunks {
    pub heads: Vec<ChunkHead>,
    /// The bags of all chunks, one after another.
    pub words: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
pub struct ChunkHead {
    pub lines: Range<usize>,
    pub name: String,
    pub length: u32,
    bag: Range<usize>,
}

impl Chunks {
    pub fn iter(&self) -> impl Iterator<Item = (&ChunkHead, Bag<'_>)> {
        self.heads.iter().map(|head| (head, Bag::new(self.words.get(head.bag.clone()).unwrap_or_default())))
    }
}

impl Record {
    /// Empty for a file that is not worth searching.
    pub fn of(path: &RelPath, text: &str) -> Self {
        let lines: Vec<&str> = text.lines().collect();
        if is_generated(path, text, lines.len()) {
            return Self::default();
        }
        let items = outline_of(path, text);
        let text_of = |range: &Range<usize>| lines.get(range.clone()).unwrap_or_default().iter().copied();
        let (mut all, mut record) = (Vec::new(), Self::default());
        for chunk in chunks(path, &lines, &items) {
            let terms = terms_of(text_of(&chunk.lines).chain([chunk.name.as_str()]));
            all.extend(&terms);
            let (length, start) = (terms.len() as u32, record.chunks.words.len());
            record.chunks.words.extend(pack(terms));
            let bag = start..record.chunks.words.len();
            record.chunks.heads.push(ChunkHead { lines: chunk.lines, name: chunk.name, length, bag });
        }
        let top_variables = items.iter().filter(|item| item.kind == ItemKind::Variable);
        let named = all_items(&items).into_iter().filter(|item| item.is_definition()).chain(top_variables);
        let names: Vec<&str> = named.map(|item| bare_name(&item.name)).filter(|name| !name.is_empty()).collect();
        let imports = items.iter().filter(|item| item.kind == ItemKind::Import).flat_map(|item| text_of(&item.lines));
        Self {
            length: all.len() as u32,
            words: pack(all),
            defines: pack(names.iter().map(|name| name_term(name)).collect()),
            name_words: pack(terms_of(names.into_iter())),
            imports: pack(terms_of(imports)),
            ..record
        }
    }
}

fn terms_of<'t>(texts: impl Iterator<Item = &'t str>) -> Vec<Term> {
    let mut terms = Vec::new();
    texts.for_each(|text| for_each_term(text, |term| terms.push(Term::of(term))));
    terms
}

/// `parse` for `Reader::parse`. A Rust `impl` block defines no name.
pub fn bare_name(name: &str) -> &str {
    if name.contains(' ') { "" } else { name.rsplit([':', '.']).next().unwrap_or_default() }
}

fn is_generated(path: &RelPath, text: &str, lines: usize) -> bool {
    let is_prose = matches!(path.extension(), "md" | "markdown" | "txt" | "rst");
    (!is_prose && text.len() > 1000 && text.len() / lines.max(1) > MAX_MEAN_LINE_BYTES)
        || path.name().contains(".min.")
        || matches!(path.extension(), "map" | "svg")
        || path.is_lock_file()
}
