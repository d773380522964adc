//! The critic: a plan in, an approval or findings out.

use serde_json::json;

use super::planner::{Situation, shown};
use super::{Caller, Role, decide, object_schema};
use crate::checklist::remarks;
use crate::config::Profile;
use crate::error::Result;
use crate::run::{Critique, Draft};

/// The inner error says why the reply was of no use.
pub fn judge(caller: &dyn Caller, situation: &Situation, draft: &Draft) -> Result<Result<Critique, String>> {
    let profile = caller.prompts().profile;
    let mut prompt = caller.prompts().fill(Role::Critic, situation, json!({"plan": shown(&draft.plan, profile)}))?;
    let mut findings = json!({"type": "array", "items": {"type": "string"}});
    if profile == Profile::Small {
        findings["maxItems"] = 2.into();
    }
    prompt.schema = Some(object_schema(json!({"approved": {"type": "boolean"}, "findings": findings})));
    decide(caller, prompt, |json| {
        let approved = json["approved"].as_bool().ok_or(r#"the JSON needs "approved": true or false"#)?;
        let findings = remarks(&json["findings"]);
        if !approved && findings.is_empty() {
            return Err("a plan that is not approved needs a finding".to_owned());
        }
        Ok(Critique { draft: draft.draft, approved, findings })
    })
}
