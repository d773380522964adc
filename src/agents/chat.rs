//! A conversation about the workspace.

use serde_json::json;

use super::{Briefing, Prompt, Prompts, Role, reply};
use crate::error::Result;
use crate::model::Reply;

pub fn prompt(prompts: &Prompts, briefing: &Briefing) -> Result<Prompt> {
    prompts.fill(Role::Chat, briefing, json!({}))
}

pub fn read(reply: &Reply) -> String {
    let text = reply::without_thoughts(&reply.text).unwrap_or_default().trim();
    if reply.cut_off { format!("{text}\n[The reply was cut off.]") } else { text.to_owned() }
}
