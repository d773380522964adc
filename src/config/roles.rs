//! Settings that are given role by role.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

use super::Tier;
use crate::error::{Error, Result};
use crate::text::{nearest, title};

/// Every role, with the tier that serves it unless `[routing]` says otherwise.
const ROLES: [(&str, Tier); 27] = [
    ("planner", Tier::Strong),
    ("installer", Tier::Strong),
    ("critic", Tier::Strong),
    ("refiner", Tier::Strong),
    ("reviewer", Tier::Strong),
    ("auditor", Tier::Strong),
    ("feedback", Tier::Fast),
    ("recommender", Tier::Fast),
    ("assigner", Tier::Fast),
    ("relevance", Tier::Fast),
    ("committer", Tier::Fast),
    ("tutor_router", Tier::Fast),
    ("clarifier", Tier::Balanced),
    ("summariser", Tier::Balanced),
    ("chat", Tier::Balanced),
    ("tutor", Tier::Balanced),
    ("exercise_writer", Tier::Balanced),
    ("solution_writer", Tier::Balanced),
    ("test_writer", Tier::Balanced),
    ("tutor_reviewer", Tier::Balanced),
    ("code_writer", Tier::Balanced),
    ("code_refactor", Tier::Balanced),
    ("command_executor", Tier::Balanced),
    ("file_manager", Tier::Balanced),
    ("researcher", Tier::Balanced),
    ("note_taker", Tier::Balanced),
    ("editor", Tier::Strong),
];

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RoleConfig {
    pub temperature: Option<f64>,
    pub max_tokens: Option<NonZeroU32>,
}

pub(super) fn usual_tier(role: &str) -> Tier {
    ROLES.iter().find(|(name, _)| *name == role).map_or(Tier::Balanced, |&(_, tier)| tier)
}

pub(super) fn refuse_unknown<'r>(table: &str, mut roles: impl Iterator<Item = &'r String>) -> Result<()> {
    let names = ROLES.map(|(name, _)| name);
    let Some(wrong) = roles.find(|role| !names.contains(&role.as_str())) else { return Ok(()) };
    let hint = format!("the nearest valid role is `{}`", nearest(wrong, names).unwrap_or_default());
    Err(Error::usage(format!("{table}: unknown role `{}`", title(wrong, 80))).hint(hint))
}
