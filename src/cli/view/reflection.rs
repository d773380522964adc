//! Drafts and critiques as text.

use crate::run::{Critique, Draft};

pub fn draft(_: &Draft) -> Option<String> {
    None
}

pub fn critique(_: &Critique) -> Option<String> {
    None
}
