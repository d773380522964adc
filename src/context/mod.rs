//! Finds the code that matters for a task and fits it into a prompt.

mod bag;
mod chunks;
mod dependencies;
mod embeddings;
mod excerpt;
mod index;
mod packer;
mod query;
mod rank;
mod record;
mod scores;
mod signals;
mod terms;

pub use excerpt::{Excerpt, file_list};
pub use index::Index;
pub use packer::{Packer, Why};
pub use rank::Hit;
pub use scores::ScoreCache;
pub use terms::for_each_term;
