//! A worker's first prompt. It is stored, so that a conversation goes on with the very text that it began with.

use super::routing::Route;
use crate::agents::code::Target;
use crate::agents::{Prompt, Role};
use crate::checklist::Agent;
use crate::engine::tool_loop::{Opening, ShownFile};
use crate::error::Result;
use crate::path::RelPath;
use crate::profile::Way;
use crate::workspace::Workspace;

/// The first prompt on a route, and the file as that shows it.
#[derive(Clone)]
pub struct Briefed {
    pub route: Route,
    pub prompt: Prompt,
    pub target: Option<Target>,
}

impl Briefed {
    pub fn save(&self, workspace: &Workspace) -> Result<Opening> {
        let content =
            workspace.save_contents(self.target.as_ref().and_then(|it| it.bytes.as_deref()).as_slice())?.pop();
        Ok(Opening {
            agent: assignment(&self.route).0,
            messages: self.prompt.messages.clone(),
            schema: self.prompt.schema.clone(),
            target: self.target.as_ref().map(|it| ShownFile {
                path: it.path.clone(),
                content,
                lines: it.shown.clone(),
            }),
        })
    }

    /// `None` where it was written for another agent or file.
    pub fn load(opening: Opening, route: &Route, workspace: &Workspace) -> Result<Option<Self>> {
        let Opening { agent, messages, schema, target } = opening;
        if assignment(route) != (agent, target.as_ref().map(|target| &target.path)) {
            return Ok(None);
        }
        let bytes =
            target.as_ref().and_then(|it| it.content.as_ref()).map(|blob| workspace.content(blob)).transpose()?;
        let target = target.map(|ShownFile { path, lines, .. }| Target { path, bytes, shown: lines, neighbours: None });
        let prompt = Prompt { schema, ..Prompt::new(Role::Worker(agent), messages) };
        Ok(Some(Self { route: route.clone(), prompt, target }))
    }
}

fn assignment(route: &Route) -> (Agent, Option<&RelPath>) {
    match route {
        Route::Code(agent, path) => (*agent, Some(path)),
        Route::Rename { path, .. } => (Agent::CodeRefactor, Some(path)),
        Route::Effect { way: Way::Operations, .. } => (Agent::FileManager, None),
        Route::Effect { .. } => (Agent::CommandExecutor, None),
        Route::Research(agent) | Route::Delegated(agent) => (*agent, None),
    }
}
