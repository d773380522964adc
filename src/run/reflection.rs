//! The drafts of a plan, and what the critic said of each.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Reflection {}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Draft {}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Critique {}
