//! Reviews as text.

use crate::run::{Review, Reviews};

pub fn findings(_: &Review) -> Option<String> {
    None
}

/// For the closing summary.
pub fn outcome(_: &Reviews) -> Option<String> {
    None
}
