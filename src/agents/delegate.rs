//! A worker that is an outside agent, and changes the files itself.

use serde_json::json;

use super::{Briefing, Prompt, Prompts, Role};
use crate::checklist::{Agent, PathPattern};
use crate::error::Result;
use crate::text::pattern;

pub fn prompt(prompts: &Prompts, agent: Agent, briefing: &Briefing) -> Result<Prompt> {
    prompts.fill_from("delegate", Role::Worker(agent), briefing, json!({}))
}

/// What its account says that it has deleted.
pub fn removals(account: &str) -> impl Iterator<Item = PathPattern> {
    let lines = pattern!(r"(?m)^[-*` ]*DELETE:[*` ]*(.+?)[*` \r]*$").captures_iter(account);
    lines.map(|line| PathPattern::new(&line[1]))
}
