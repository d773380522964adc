//! The one registry of what a model may call before it answers, and the tools that only read.

mod builtin;
mod custom;
mod matching;
pub mod reading;
pub mod remote;
pub mod web;

use serde::Deserialize;
use serde_json::{Value, json};

pub use custom::Invocation;

use crate::config::{ResearchConfig, ToolConfig};
use crate::error::{Error, Result};
use crate::model::{ToolCall, ToolSpec};
use crate::text::title;

/// Who is calling decides what is offered.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Audience {
    Planner,
    Worker {
        may_revise: bool,
        /// The check failed at the start.
        has_specification: bool,
    },
    Chat,
    /// A chat that does not hold the workspace.
    ReadOnlyChat,
    Researcher,
}

impl Audience {
    /// Whether it may run commands, and so write.
    pub fn may_act(self) -> bool {
        !matches!(self, Self::Researcher | Self::ReadOnlyChat)
    }
}

#[derive(Debug, Deserialize)]
#[serde(tag = "name", content = "arguments", rename_all = "snake_case")]
pub enum ToolRequest {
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
    StartRun {
        objective: String,
    },
    #[serde(skip)]
    Action(Action),
}

impl ToolRequest {
    /// `None` unless it is a valid call of a tool that only reads.
    pub fn reading(call: &ToolCall) -> Option<Self> {
        let arguments: Value = serde_json::from_str(&call.arguments).ok()?;
        Self::deserialize(json!({"name": call.name, "arguments": arguments})).ok()
    }
}

/// A call that writes, runs something or asks the user.
#[derive(Debug, Deserialize)]
#[serde(tag = "name", content = "arguments", rename_all = "snake_case")]
pub enum Action {
    Run {
        command: String,
        network: Option<bool>,
    },
    RunCheck {
        tests: Option<Vec<String>>,
    },
    AskUser {
        question: String,
        assumption: Option<String>,
    },
    Reapply {},
    RevisePlan {
        reason: String,
        add: Option<Vec<Value>>,
        drop: Option<Vec<crate::checklist::TaskId>>,
    },
    AddPackage {
        names: Vec<String>,
        dev: Option<bool>,
    },
    ReportConflict {
        test: String,
        reason: String,
    },
    #[serde(skip)]
    Edit(Edit),
    #[serde(skip)]
    Remote(remote::RemoteCall),
    #[serde(skip)]
    Custom(Invocation),
}

#[derive(Debug, Deserialize)]
#[serde(tag = "name", content = "arguments")]
pub enum Edit {
    #[serde(rename = "edit_file")]
    Replace { path: String, old_text: String, new_text: String, all: Option<bool> },
    #[serde(rename = "write_file")]
    Write { path: String, content: String },
    #[serde(rename = "move_file")]
    Move { from: String, to: String },
    #[serde(rename = "delete_file")]
    Delete { path: String },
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
        // A user's tool keeps a name that a built-in one has taken since.
        let builtin = builtin::specs(audience, has_check, web)
            .into_iter()
            .filter(|spec| custom.iter().all(|tool| tool.name != spec.name));
        let specs = builtin.chain(own).chain(remote).collect();
        Self { specs, custom, remote: names }
    }

    pub fn specs(&self) -> Vec<ToolSpec> {
        self.specs.clone()
    }

    /// The error is what the model is told.
    pub fn request(&self, call: &ToolCall) -> Result<ToolRequest, String> {
        if !self.specs.iter().any(|spec| spec.name == call.name) {
            let names: Vec<&str> = self.specs.iter().map(|spec| spec.name.as_str()).collect();
            return Err(format!("there is no tool {:?}; there are: {}", title(&call.name, 80), names.join(", ")));
        }
        let text = Some(call.arguments.trim()).filter(|text| !matches!(*text, "" | "null")).unwrap_or("{}");
        let arguments =
            serde_json::from_str(text).map_err(|cause| format!("the arguments are no JSON object: {cause}"))?;
        let action = match self.custom.iter().find(|tool| tool.name == call.name) {
            Some(tool) => Action::Custom(Invocation::new(tool, arguments)?),
            None if self.remote.contains(&call.name) => {
                Action::Remote(remote::RemoteCall { name: call.name.clone(), arguments })
            }
            None => {
                let json = json!({"name": call.name, "arguments": arguments});
                let request = match call.name.as_str() {
                    name if builtin::READING.contains(&name) => ToolRequest::deserialize(json),
                    name if builtin::EDITING.contains(&name) => {
                        Edit::deserialize(json).map(Action::Edit).map(ToolRequest::Action)
                    }
                    _ => Action::deserialize(json).map(ToolRequest::Action),
                };
                return request.map_err(|cause| format!("bad arguments: {cause}"));
            }
        };
        Ok(ToolRequest::Action(action))
    }
}

/// Two tools of one name could not be told apart.
pub fn refuse_clashing_names(custom: &[ToolConfig], web: &ResearchConfig) -> Result<()> {
    let audiences = [Audience::Worker { may_revise: true, has_specification: false }, Audience::Chat];
    let mut taken: Vec<String> =
        audiences.into_iter().flat_map(|audience| builtin::specs(audience, true, web)).map(|spec| spec.name).collect();
    taken.retain(|name| !builtin::EDITING.contains(&name.as_str()));
    for tool in custom {
        if taken.contains(&tool.name) {
            return Err(Error::usage(format!("there is a tool named {} already", tool.name))
                .hint("give it another `name` under [[tools]]"));
        }
        taken.push(tool.name.clone());
    }
    Ok(())
}
