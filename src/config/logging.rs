//! The keys of `[log]`.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LogConfig {
    pub format: LogFormat,
    /// The size at which the file is rotated.
    pub max_kb: NonZeroU32,
    /// How many rotated files stay.
    pub keep: u8,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    Text,
    Json,
}

impl Default for LogConfig {
    fn default() -> Self {
        Self { format: LogFormat::Text, max_kb: const { NonZeroU32::new(5120).unwrap() }, keep: 5 }
    }
}
