//! Excerpts that together stay within a budget, with nothing shown twice.

use std::ops::Range;

use super::Excerpt;
use crate::events::SeenChunk;
use crate::path::RelPath;

/// Code seldom has more bytes than this to a token.
const BYTES_PER_TOKEN: usize = 3;

/// Why an excerpt is shown. A prompt gives them in this order, from the outline to the text to change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Why {
    Surroundings,
    Dependency,
    Earlier,
    Fits,
    Relevant,
    Test,
    Target,
}

impl Why {
    fn wording(self) -> &'static str {
        match self {
            Self::Surroundings => "signatures around it",
            Self::Dependency => "the code uses it",
            Self::Earlier => "made by an earlier task",
            Self::Fits => "it fits",
            Self::Relevant => "relevant",
            Self::Test => "its test",
            Self::Target => "the task's file",
        }
    }
}

struct Packed {
    excerpt: Excerpt,
    why: Why,
    score: Option<f32>,
}

pub struct Packer {
    bytes: usize,
    tokens: u32,
    packed: Vec<Packed>,
    taken: usize,
}

impl Packer {
    pub fn new(bytes: usize, tokens: u32) -> Self {
        Self { bytes, tokens, packed: Vec::new(), taken: 0 }
    }

    /// In bytes.
    pub fn room(&self) -> usize {
        self.bytes.min((self.tokens as usize).saturating_mul(BYTES_PER_TOKEN))
    }

    pub fn tokens_left(&self) -> u32 {
        self.tokens
    }

    /// Leaves out what does not fit.
    pub fn add(&mut self, excerpt: Excerpt, why: Why, score: Option<f32>) {
        let is_repeat = why != Why::Surroundings && self.shows(&excerpt.path, &excerpt.lines);
        let left = self.bytes.checked_sub(excerpt.text.len()).zip(self.tokens.checked_sub(excerpt.tokens()));
        if let Some(left) = left.filter(|_| !is_repeat && !excerpt.text.trim().is_empty()) {
            (self.bytes, self.tokens) = left;
            self.packed.push(Packed { excerpt, why, score });
        }
    }

    /// The excerpts added since the last call, in the order for a prompt.
    pub fn take_new(&mut self) -> Vec<Excerpt> {
        let from = std::mem::replace(&mut self.taken, self.packed.len());
        self.packed[from..].sort_by_key(|packed| packed.why);
        self.packed[from..].iter().map(|packed| packed.excerpt.clone()).collect()
    }

    pub fn has(&self, path: &RelPath) -> bool {
        self.packed.iter().any(|Packed { excerpt, .. }| excerpt.path == *path)
    }

    pub fn shows(&self, path: &RelPath, lines: &Range<usize>) -> bool {
        self.packed.iter().any(|Packed { excerpt, .. }| excerpt.overlaps(path, lines))
    }

    pub fn shows_whole(&self, path: &RelPath) -> bool {
        self.packed.iter().any(|Packed { excerpt, .. }| excerpt.path == *path && excerpt.is_whole())
    }

    pub fn seen(&self) -> Vec<SeenChunk> {
        let seen = |Packed { excerpt, why, score }: &Packed| SeenChunk {
            path: excerpt.path.clone(),
            start_line: excerpt.lines.start + 1,
            end_line: excerpt.lines.end,
            why: why.wording().to_owned(),
            score: *score,
        };
        self.packed.iter().map(seen).collect()
    }
}
