//! `[research]`: what may be read from the web. Nothing, until it is turned on.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ResearchConfig {
    pub fetch: bool,
    /// A service that answers as SearXNG does.
    pub search_url: Option<String>,
}
