//! Pure text editing: every function here takes text and returns text, or the reason why not.

mod block;
mod confine;
mod indent;
mod omissions;
mod placeholder;
mod polish;
mod search_replace;
mod splice;
mod text_file;

use similar::{DiffOp, TextDiff, TextMerge};

pub use block::{Ambiguity, Block, Meaning};
pub use confine::{Definition, changed_unasked, confine, definitions};
pub use placeholder::new_placeholder;
pub use polish::{Neighbour, polish};
pub use search_replace::{Draft, Replacement, apply_replacements};
pub use text_file::TextFile;

/// Past this, a diff is still correct but may not be the shortest.
const DIFF_TIME_LIMIT: std::time::Duration = std::time::Duration::from_secs(2);

/// Combines two descendants of `base`, unless they changed the same lines.
pub fn merge(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    let merge = TextMerge::from_lines(base, ours, theirs);
    let mut merged = Vec::new();
    let is_text = [base, ours, theirs].iter().all(|bytes| !bytes.contains(&0));
    (is_text && !merge.is_conflicted() && merge.to_writer(&mut merged).is_ok()).then_some(merged)
}

/// The hunks of a unified diff, without file headers.
pub fn hunks(before: &str, after: &str) -> String {
    TextDiff::configure().timeout(DIFF_TIME_LIMIT).diff_lines(before, after).unified_diff().to_string()
}

fn diff(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    TextDiff::configure().timeout(DIFF_TIME_LIMIT).diff_slices(old, new).ops().to_vec()
}
