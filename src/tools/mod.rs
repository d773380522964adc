//! The one registry of what a model may call before it answers, and the looks that only read.

mod builtin;
mod custom;
mod named_tests;
pub mod reading;
pub mod remote;
pub mod web;

use serde::Deserialize;
use serde_json::{Value, json};

pub use custom::Invocation;
pub use named_tests::with_named_tests;

use crate::config::{ResearchConfig, ToolConfig};
use crate::error::{Error, Result};
use crate::model::{ToolCall, ToolSpec};
use crate::text::title;

/// Who is looking decides what is offered.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Audience {
    Planner,
    Worker {
        may_revise: bool,
    },
    Chat,
    /// A chat that does not hold the workspace, and so only reads.
    Onlooker,
    /// It only reads.
    Researcher,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "name", content = "arguments", rename_all = "snake_case")]
pub enum Look {
    ReadFile {
        path: String,
        start_line: Option<usize>,
        end_line: Option<usize>,
    },
    ListFiles {
        path: Option<String>,
    },
    Search {
        pattern: String,
        path: Option<String>,
    },
    FindCode {
        query: String,
    },
    Outline {
        path: String,
    },
    FetchUrl {
        url: String,
        part: Option<usize>,
    },
    WebSearch {
        query: String,
    },
    Run {
        command: String,
    },
    RunCheck {
        tests: Option<Vec<String>>,
    },
    AskUser {
        question: String,
    },
    Reapply {},
    RevisePlan {
        reason: String,
        add: Option<Vec<Value>>,
        drop: Option<Vec<crate::checklist::TaskId>>,
    },
    StartRun {
        objective: String,
    },
    AddPackage {
        names: Vec<String>,
        dev: Option<bool>,
    },
    #[serde(skip)]
    Remote(remote::RemoteCall),
    #[serde(skip)]
    Custom(Invocation),
}

pub struct Registry<'c> {
    specs: Vec<ToolSpec>,
    custom: &'c [ToolConfig],
    remote: Vec<String>,
}

impl<'c> Registry<'c> {
    pub fn new(
        audience: Audience,
        has_check: bool,
        web: &ResearchConfig,
        custom: &'c [ToolConfig],
        remote: Vec<ToolSpec>,
    ) -> Self {
        let own = custom.iter().map(|tool| ToolSpec {
            name: tool.name.clone(),
            description: tool.description.clone(),
            parameters: tool.schema(),
        });
        let names = remote.iter().map(|spec| spec.name.clone()).collect();
        let specs = builtin::specs(audience, has_check, web).into_iter().chain(own).chain(remote).collect();
        Self { specs, custom, remote: names }
    }

    pub fn specs(&self) -> Vec<ToolSpec> {
        self.specs.clone()
    }

    /// The error is what the model is told.
    pub fn look(&self, call: &ToolCall) -> Result<Look, String> {
        if !self.specs.iter().any(|spec| spec.name == call.name) {
            let names: Vec<&str> = self.specs.iter().map(|spec| spec.name.as_str()).collect();
            return Err(format!("there is no tool {:?}; there are: {}", title(&call.name, 80), names.join(", ")));
        }
        let text = Some(call.arguments.trim()).filter(|text| !matches!(*text, "" | "null")).unwrap_or("{}");
        let arguments =
            serde_json::from_str(text).map_err(|cause| format!("the arguments are no JSON object: {cause}"))?;
        match self.custom.iter().find(|tool| tool.name == call.name) {
            Some(tool) => Invocation::new(tool, arguments).map(Look::Custom),
            None if self.remote.contains(&call.name) => {
                Ok(Look::Remote(remote::RemoteCall { name: call.name.clone(), arguments }))
            }
            None => Look::deserialize(json!({"name": call.name, "arguments": arguments}))
                .map_err(|cause| format!("bad arguments: {cause}")),
        }
    }
}

/// Two tools of one name could not be told apart.
pub fn refuse_clashing_names(custom: &[ToolConfig], web: &ResearchConfig) -> Result<()> {
    let audiences = [Audience::Worker { may_revise: true }, Audience::Chat];
    let mut taken: Vec<String> =
        audiences.into_iter().flat_map(|audience| builtin::specs(audience, true, web)).map(|spec| spec.name).collect();
    for tool in custom {
        if taken.contains(&tool.name) {
            return Err(Error::usage(format!("there is a tool named {} already", tool.name))
                .hint("give it another `name` under [[tools]]"));
        }
        taken.push(tool.name.clone());
    }
    Ok(())
}
