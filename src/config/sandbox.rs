//! The keys of `[sandbox]`.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::minutes;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxConfig {
    pub backend: BackendChoice,
    pub network: bool,
    pub env: Vec<String>,
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    #[serde(with = "humantime_serde")]
    pub timeout: Duration,
    #[serde(with = "humantime_serde")]
    pub check_timeout: Duration,
}

impl Default for SandboxConfig {
    fn default() -> Self {
        Self {
            backend: BackendChoice::Auto,
            network: false,
            env: Vec::new(),
            read: Vec::new(),
            write: Vec::new(),
            timeout: minutes(10),
            check_timeout: minutes(30),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BackendChoice {
    Auto,
    #[serde(alias = "bwrap")]
    Bubblewrap,
    Landlock,
    None,
}
