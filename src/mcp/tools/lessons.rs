//! `memory_search`, `memory_export` and `memory_import`.

use rmcp::model::JsonObject;
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::json;

use super::{Effect, Outcome, Service, Tool};
use crate::engine::Host;
use crate::error::Result;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Search {
    /// Words that a lesson may hold.
    query: String,
    /// How many lessons to list. Default: 10.
    limit: Option<u16>,
}

impl Tool for Search {
    const NAME: &str = "memory_search";
    const DESCRIPTION: &str = "Find lessons from earlier runs that apply in this workspace.";
    const EFFECT: Effect = Effect::Reads;

    fn call(self, service: &Service, _: Host) -> Result<Outcome> {
        let lessons = service.memory()?.search(&self.query, Some(&service.root()?), self.limit.unwrap_or(10).into())?;
        Ok(Outcome::of(json!({"lessons": lessons})))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Export {}

impl Tool for Export {
    const NAME: &str = "memory_export";
    const DESCRIPTION: &str = "Give the lessons in the form that `memory_import` takes. Those of other workspaces \
        are included only with --trust-client.";
    const EFFECT: Effect = Effect::Reads;

    fn call(self, service: &Service, _: Host) -> Result<Outcome> {
        let mut export = service.memory()?.export(&service.secrets()?)?;
        let here = json!(service.root()?.to_string_lossy());
        if let Some(lessons) = export["lessons"].as_array_mut().filter(|_| !service.trusts_client) {
            lessons.retain(|lesson| lesson["workspace"].is_null() || lesson["workspace"] == here);
        }
        Ok(Outcome::of(export))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Import {
    /// The lessons of an export. The smallest is {"text": "…"}.
    lessons: Vec<JsonObject>,
    /// The format of that export.
    format: Option<u64>,
    /// Only say what would be added.
    #[serde(default)]
    dry_run: bool,
}

impl Tool for Import {
    const NAME: &str = "memory_import";
    const DESCRIPTION: &str =
        "Add the lessons that are not known yet. Without --trust-client they apply in this workspace alone, and decay.";
    const EFFECT: Effect = Effect::Records;

    fn call(mut self, service: &Service, _: Host) -> Result<Outcome> {
        // A lesson reaches the prompts of every run that it applies to.
        let here = json!(service.root()?.to_string_lossy());
        for lesson in self.lessons.iter_mut().filter(|_| !service.trusts_client) {
            let limits = [("workspace", here.clone()), ("source", json!("client")), ("pinned", json!(false))];
            lesson.extend(limits.map(|(key, value)| (key.to_owned(), value)));
        }
        let export = json!({"format": self.format, "lessons": self.lessons}).to_string();
        service.memory()?.import(&export, &service.secrets()?, self.dry_run).map(Outcome::of)
    }
}
