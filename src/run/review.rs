//! What a reviewer found.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Reviews {}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Review {}
