//! The keys of `[memory]`.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MemoryConfig {
    /// Whether runs learn and recall.
    pub enabled: bool,
    /// The most lessons in one prompt. The default depends on the profile.
    pub lessons: Option<usize>,
}

impl Default for MemoryConfig {
    fn default() -> Self {
        Self { enabled: true, lessons: None }
    }
}
