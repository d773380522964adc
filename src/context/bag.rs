//! Terms with their counts, as sorted numbers that can be searched where they lie in the index.

/// A term's hash. Its last byte is free for a count.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(u64);

const COUNT: u64 = 0xff;

impl Term {
    /// FNV-1a, since the value is stored and must be the same in every build.
    pub fn of(text: &str) -> Self {
        let hash = text
            .bytes()
            .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
        Self(hash << 8)
    }
}

#[derive(Clone, Copy)]
pub struct Bag<'b>(&'b [[u8; 8]]);

pub fn pack(mut terms: Vec<Term>) -> Vec<u8> {
    terms.sort_unstable();
    terms.chunk_by(Term::eq).flat_map(|same| (same[0].0 | COUNT.min(same.len() as u64)).to_le_bytes()).collect()
}

impl<'b> Bag<'b> {
    pub fn new(packed: &'b [u8]) -> Self {
        Self(packed.as_chunks().0)
    }

    pub fn count(self, term: Term) -> f32 {
        let found = self.0.binary_search_by_key(&term.0, |entry| u64::from_le_bytes(*entry) & !COUNT);
        found.map_or(0.0, |at| f32::from(self.0[at][0]))
    }

    /// The place in `terms` of each that is here, with its count.
    pub fn matches(self, terms: &[Term]) -> Vec<(usize, f32)> {
        terms.iter().map(|&term| self.count(term)).enumerate().filter(|(_, count)| *count > 0.0).collect()
    }

    pub fn terms(self) -> impl Iterator<Item = Term> + 'b {
        self.0.iter().map(|entry| Term(u64::from_le_bytes(*entry) & !COUNT))
    }
}
