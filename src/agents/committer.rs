//! The committer: a change and the project's latest commit messages in, a message in their style out.

use serde::Serialize;
use serde_json::json;

use super::{Caller, Role, object_schema, reply, text_field};
use crate::error::Result;
use crate::text::{clip, title};

#[derive(Serialize)]
pub struct Subject {
    pub examples: Vec<String>,
    pub objective: String,
    pub task: String,
    pub diff: String,
}

/// `None` where the reply is no message, which is not worth a second call.
pub fn write_message(caller: &dyn Caller, subject: &Subject) -> Result<Option<String>> {
    let mut prompt = caller.prompts().fill(Role::Committer, subject, json!({}))?;
    prompt.schema = Some(object_schema(json!({"subject": {"type": "string"}, "body": {"type": "string"}})));
    let message = reply::json(&caller.call(&prompt)?, |json| {
        let (subject, body) = (text_field(json, "subject")?, text_field(json, "body").unwrap_or_default());
        Ok(format!("{}\n\n{}", title(subject, 100), clip(body, 2000)).trim().to_owned())
    });
    Ok(message.ok())
}
