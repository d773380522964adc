//! The keys of `[review]`.

use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReviewConfig {
    /// The default depends on the profile.
    pub enabled: Option<bool>,
    /// Prompts for one review.
    pub parts: NonZeroUsize,
    /// Fix tasks for one run.
    pub fixes: usize,
}

impl Default for ReviewConfig {
    fn default() -> Self {
        Self { enabled: None, parts: const { NonZeroUsize::new(8).unwrap() }, fixes: 5 }
    }
}
