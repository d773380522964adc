//! Lets an outside agent take its turn in the workspace: a worker inside its attempt, and any other role only reading.

use std::cell::RefCell;
use std::path::PathBuf;

use parking_lot::Mutex;

use super::ToolLoop;
use super::toolbox::Actions;
use crate::agents::{Caller, Prompt};
use crate::checklist::TaskId;
use crate::engine::models::Calls;
use crate::engine::work_area::{Attempt, Shell};
use crate::error::{Error, Result, unless_refused};
use crate::model::{Activity, AgentModel, Listener, Reply, Request, Venue, Wish};
use crate::rules::Class;
use crate::run::{Change, Source};
use crate::sandbox::{Job, Outcome};
use crate::tools::Audience;

/// What is kept of an outside agent's turns in one conversation.
#[derive(Default)]
pub struct Visits {
    session: Option<String>,
    /// Why its last change must not reach the gate.
    pub objection: Option<String>,
}

impl ToolLoop<'_> {
    /// Only when the call is sent is it known whether it goes to an agent.
    pub(super) fn call(&mut self, attempt: Option<&mut Attempt>, prompt: &Prompt) -> Result<Reply> {
        let toolbox = self.toolbox;
        let Some(actions) = &toolbox.actions else { return toolbox.models.calls(self.task).call(prompt) };
        let (task, may_write) = (self.task, matches!(self.audience, Audience::Worker { .. }));
        let state = RefCell::new((self, attempt.filter(|_| may_write)));
        let host = |model: &AgentModel, request: &Request, listener: &mut dyn Listener| {
            let (this, attempt) = &mut *state.borrow_mut();
            this.host(actions, attempt.as_deref_mut(), model, request, listener)
        };
        Calls { host: Some(&host), ..toolbox.models.calls(task) }.call(prompt)
    }

    fn host(
        &mut self,
        actions: &Actions,
        attempt: Option<&mut Attempt>,
        model: &AgentModel,
        request: &Request,
        listener: &mut dyn Listener,
    ) -> Result<Reply> {
        let (Actions { log, workspace, area, .. }, task, may_write) = (actions, self.task_id(), attempt.is_some());
        let (sandbox, root) = (&area.sandbox, workspace.root());
        let turn =
            Mutex::new((Noting { listener, opened: Vec::new() }, &mut self.visits.session, Err(Error::interrupted())));
        let stand_in = |like: &Job| {
            let (listener, session, reply) = &mut *turn.lock();
            let permit = &|wish| actions.permit_agent(task, wish, may_write);
            *reply = model.turn(Venue { sandbox, root, like, may_write, session, permit }, request, listener);
            // What it has written is taken stock of, however its turn has ended.
            Ok(Outcome::of(|| Ok(String::new())))
        };
        let Some(attempt) = attempt else {
            let shell = Shell { workspace, sandbox, secrets: &log.secrets, cancel: &log.cancel };
            stand_in(&Job { shields: shell.shields(&Job::default(), &workspace.snapshot()?)?, ..Job::default() })?;
            let (Noting { opened, .. }, _, reply) = turn.into_inner();
            let opened = opened.iter().filter_map(|path| workspace.resolve(path.to_str()?).ok());
            return opened.into_iter().try_for_each(|path| self.has_opened(Source::File { path })).and(reply);
        };
        let outcome = attempt.command(Job { stand_in: Some(&stand_in), is_traceable: true, ..Job::default() });
        let ((.., reply), changes) = (turn.into_inner(), attempt.changes());
        // A turn that was cut short leaves its edits for `resume`.
        self.conversation.has_edited |= !changes.is_empty();
        self.save(Some(attempt))?;
        let (outcome, reply) = (outcome?, reply?);
        let leak = sandbox.find_login(&model.agent, &Change::files(&changes).collect::<Vec<_>>(), &log.cancel)?;
        let leak = leak.map(|file| format!("{file} holds a part of your login"));
        self.visits.objection = leak.or((!outcome.passed()).then(|| outcome.report()));
        Ok(reply)
    }
}

impl Actions<'_> {
    /// Only a worker's wish is put to the user. No answer could give it the network.
    fn permit_agent(&self, task: Option<TaskId>, wish: Wish, is_worker: bool) -> Result<bool> {
        let Wish::Run(script) = wish else { return Ok(is_worker || matches!(wish, Wish::Other)) };
        match self.questions.class_of(&script) {
            Class::Allow { .. } => Ok(true),
            class @ Class::Ask { network, .. } if is_worker && (!network || self.settings.config.sandbox.network) => {
                Ok(unless_refused(self.questions.ask_permission(task, &script, class))?.is_some())
            }
            _ => Ok(false),
        }
    }
}

/// Notes the files that a researcher may then cite.
struct Noting<'l> {
    listener: &'l mut dyn Listener,
    opened: Vec<PathBuf>,
}

impl Listener for Noting<'_> {
    fn text(&mut self, so_far: &str) -> std::ops::ControlFlow<()> {
        self.listener.text(so_far)
    }

    fn warning(&mut self, message: &str) {
        self.listener.warning(message);
    }

    fn acted(&mut self, activity: Activity) {
        self.opened.extend(activity.opened.clone());
        self.listener.acted(activity);
    }

    fn may_go_on(&mut self) -> Result<()> {
        self.listener.may_go_on()
    }
}
