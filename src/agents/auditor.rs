//! The auditor: says of each criterion whether the project meets it, and what would show that.

use serde::Serialize;
use serde_json::{Value, json};

use super::{Guidance, Prompt, Prompts, Role, decide_through, object_schema, text_field};
use crate::checklist::{StatedCriterion, read_criteria};
use crate::error::{Refusable, Result};
use crate::model::Reply;

#[derive(Debug, Default, Serialize)]
pub struct Brief {
    pub objective: String,
    #[serde(flatten)]
    pub guidance: Guidance,
    pub check: Option<String>,
    pub check_passes: Option<bool>,
    /// The tests that still fail, and do not count.
    pub excepted: Option<String>,
    pub notes: String,
    pub set_aside: Vec<String>,
    pub diff: String,
    pub criteria: Vec<String>,
    /// Whether it is to name what the criteria leave out, and for that, the other criteria.
    pub may_add: bool,
    pub others: Vec<String>,
}

#[derive(Debug, Clone, Default)]
pub struct Claim {
    pub is_met: bool,
    /// False where the reply only approves or rejects the whole.
    pub is_specific: bool,
    pub test: Option<String>,
    pub command: Option<String>,
    pub note: String,
}

pub struct Audit {
    /// One for each criterion, in order.
    pub claims: Vec<Claim>,
    pub missing: Vec<StatedCriterion>,
}

pub fn audit(prompts: &Prompts, ask: impl FnMut(&Prompt) -> Result<Reply>, brief: &Brief) -> Refusable<Audit> {
    let mut prompt = prompts.fill(Role::Auditor, brief, json!({}))?;
    let (text, optional) = (json!({"type": "string"}), json!({"type": ["string", "null"]}));
    let claim = object_schema(json!({
        "id": {"type": "integer"}, "met": {"type": "boolean"}, "test": optional, "command": optional, "note": text,
    }));
    let mut fields = json!({"criteria": {"type": "array", "items": claim}});
    if brief.may_add {
        fields["missing"] = json!({"type": "array", "items": text});
    }
    prompt.schema = Some(object_schema(fields));
    decide_through(ask, prompt, |json| {
        let claims = (1..=brief.criteria.len()).map(|id| claim_on(json, id)).collect::<Result<_, _>>()?;
        Ok(Audit { claims, missing: read_criteria(if brief.may_add { &json["missing"] } else { &Value::Null })? })
    })
}

fn claim_on(reply: &Value, id: usize) -> Result<Claim, String> {
    let is_meant = |entry: &&Value| entry["id"].to_string().trim_matches('"') == id.to_string();
    let entry = reply["criteria"].as_array().into_iter().flatten().find(is_meant);
    let words = |name| entry.and_then(|entry| text_field(entry, name).ok()).map(str::to_owned);
    match (entry.and_then(|entry| entry["met"].as_bool()), reply["approved"].as_bool()) {
        (Some(is_met), _) => {
            let (test, command, note) = (words("test"), words("command"), words("note").unwrap_or_default());
            Ok(Claim { is_met, is_specific: true, test, command, note })
        }
        (None, Some(is_met)) => {
            Ok(Claim { is_met, note: crate::checklist::remarks(&reply["findings"]).join("; "), ..Claim::default() })
        }
        _ => Err(format!(r#""criteria" needs an entry with the "id" {id} and "met": true or false"#)),
    }
}
