//! The planner: an objective and a view of the workspace in, a checklist out.

use serde::Serialize;
use serde_json::{Value, json};

use super::{Guidance, Prompt, Prompts, Role, decide_through, object_schema};
use crate::checklist::{self, Checklist};
use crate::config::Profile;
use crate::error::Result;
use crate::model::Reply;

/// A small model left alone keeps adding tasks until its reply is cut off.
const MAX_SMALL_TASKS: usize = 8;

#[derive(Debug, Default, Serialize)]
pub struct Situation {
    pub objective: String,
    #[serde(flatten)]
    pub standing: Guidance,
    pub earlier: Option<String>,
    pub check: Option<String>,
    /// At the start of the run.
    pub check_passes: Option<bool>,
    pub files: String,
    pub excerpts: Vec<String>,
    /// The tasks of the plan that is being amended or repaired.
    pub tasks: Vec<String>,
    pub failure: Option<String>,
    pub guidance: Option<String>,
}

/// `vet` may refuse a plan for what only the workspace shows. The inner error is the last refusal.
pub fn plan(
    prompts: &Prompts,
    ask: impl FnMut(&Prompt) -> Result<Reply>,
    situation: &Situation,
    max_tasks: usize,
    vet: impl Fn(&mut Checklist) -> Result<(), String>,
) -> Result<Result<Checklist, String>> {
    let mut prompt = prompts.fill(Role::Planner, situation, json!({}))?;
    prompt.schema = Some(schema(prompts.profile));
    decide_through(ask, prompt, |json| {
        let mut plan = checklist::parse(json, max_tasks)?;
        vet(&mut plan)
            .and_then(|()| checklist::validate(&plan))
            .map_err(|why| format!("the plan is not valid: {why}"))?;
        Ok(plan)
    })
}

fn schema(profile: Profile) -> Value {
    let (text, optional) = (json!({"type": "string"}), json!({"type": ["string", "null"]}));
    let tasks = match profile {
        Profile::Small => {
            let task = object_schema(json!({"file_path": optional, "description": text}));
            json!({"type": "array", "items": task, "minItems": 1, "maxItems": MAX_SMALL_TASKS})
        }
        Profile::Large => {
            let (id, ids) = (json!({"type": "integer"}), json!({"type": "array", "items": {"type": "integer"}}));
            let fields = json!({"id": id, "description": text, "file_path": optional, "context": optional, "depends_on": ids, "check": optional});
            json!({"type": "array", "items": object_schema(fields)})
        }
    };
    object_schema(json!({"tasks": tasks}))
}
