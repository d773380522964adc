//! An outside coding agent as the model. It is started for each turn, and all its processes end with the turn.

mod acp;
mod progress;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio_util::sync::CancellationToken;

pub use self::progress::{Activity, Wish};
use self::progress::{Progress, masked};
use super::{Listener, Message, Model, Reply, Request, Speaker};
use crate::config::{ModelChoice, OutsideAgent, PRESETS, TokenUsage, state_folder};
use crate::error::{Error, IoContext, Result};
use crate::sandbox::{Job, Outcome, Pipes, Resident, Sandbox, find_agent, find_program};
use crate::scratch::Scratch;
use crate::text::{clip, estimate_tokens, listed};

const TICK: Duration = Duration::from_millis(250);
const TIME_TO_LEAVE: Duration = Duration::from_secs(2);
const MAX_REPLY_BYTES: usize = 4 << 20;

pub struct AgentModel {
    pub agent: Arc<OutsideAgent>,
    time_limit: Duration,
    cancel: CancellationToken,
}

/// Where a turn takes place, and who decides there.
pub struct Venue<'v> {
    pub sandbox: &'v Sandbox,
    pub root: &'v Path,
    /// Says what to shield and trace.
    pub like: &'v Job<'v>,
    pub may_write: bool,
    /// The agent's name for the conversation. Where it still knows that, it is sent only what is new.
    pub session: &'v mut Option<String>,
    pub permit: &'v dyn Fn(Wish) -> Result<bool>,
}

impl AgentModel {
    pub fn new(agent: &Arc<OutsideAgent>, choice: &ModelChoice, cancel: CancellationToken) -> Result<Self> {
        find_agent(agent, &state_folder()?)?;
        Ok(Self { agent: agent.clone(), time_limit: choice.config.timeout, cancel })
    }

    pub fn turn(&self, venue: Venue, request: &Request, listener: &mut dyn Listener) -> Result<Reply> {
        let (agent, whole, is_worker) = (&*self.agent, as_one_text(&request.messages), venue.may_write);
        self.warn_once(listener);
        let runtime = crate::net::runtime().cannot("set up the agent's connection")?;
        let (mut resident, pipes, proxy) = venue.sandbox.start_agent(agent, venue.like, &whole, is_worker)?;
        let progress = Progress::new(listener);
        let talk = async {
            let Pipes { input, output } = pipes;
            let output = pipe::Receiver::from_owned_fd(output.into()).cannot("hear the agent")?;
            if !agent.speaks_acp() {
                drop(input);
                return read_plainly(output, &progress).await.map(|()| Ok(None));
            }
            let input = pipe::Sender::from_owned_fd(input.into()).cannot("reach the agent")?;
            let news =
                request.messages.rsplit(|message| message.speaker == Speaker::Assistant).next().unwrap_or_default();
            acp::take_turn((input, output), venue, [&whole, &as_one_text(news)], &progress).await
        };
        let ended = runtime.block_on(async {
            tokio::select! {
                usage = talk => Ok(usage),
                halt = self.watch(&resident, &progress) => Err(halt),
            }
        });
        resident.wait_at_most(if ended.is_ok() { TIME_TO_LEAVE } else { Duration::ZERO });
        let (code, stderr) = resident.end();
        let stderr = clip(&masked(stderr.trim()), 1000);
        let explain = |mut error: Error| {
            let refused = proxy.refused();
            error.message = masked(error.message.trim()).into_owned();
            if !refused.is_empty() {
                error.message += &format!(
                    "\nIt was kept from {}; `agent_hosts` under [model] lists the hosts that it may reach.",
                    listed(refused)
                );
            }
            error
        };
        let usage = ended??.map_err(|cause| explain(acp::failure(agent, &cause, &stderr)))?;
        if !agent.speaks_acp() && code != Some(0) {
            let failure = format!(
                "{} ended with status {}: {}\n{stderr}",
                agent.name,
                code.unwrap_or(-1),
                clip(&progress.text(), 1000)
            );
            return Err(explain(Error::paused(failure).hint("mend the cause, then run `loopwright resume`")));
        }
        let text = progress.text();
        if is_worker {
            progress.pass_on_remark();
        }
        let estimate = TokenUsage {
            prompt: request.estimated_tokens(),
            completion: estimate_tokens(&text),
            ..TokenUsage::default()
        };
        Ok(Reply { text, usage: usage.unwrap_or(estimate), ..Reply::default() })
    }

    /// Ends only when the turn has to.
    async fn watch(&self, resident: &Resident, progress: &Progress<'_>) -> Error {
        let started = Instant::now();
        loop {
            if tokio::time::timeout(TICK, self.cancel.cancelled()).await.is_ok() {
                return Error::interrupted();
            }
            if let Err(halt) = progress.may_go_on() {
                return halt;
            }
            if let Some(exit) = resident.excess() {
                return Error::stuck(
                    Outcome { exit, output: self.agent.name.clone(), elapsed: started.elapsed() }.report(),
                );
            }
            if started.elapsed() > self.time_limit {
                let limit = humantime::format_duration(self.time_limit);
                return Error::paused(format!("{} has not ended its turn in {limit}", self.agent.name))
                    .hint("`loopwright resume` goes on with its edits, and model.timeout gives it longer");
            }
        }
    }

    fn warn_once(&self, listener: &mut dyn Listener) {
        let marker = state_folder().map(|folder| folder.join(format!("told-of-{}", self.agent.name)));
        if !self.agent.folders.is_empty() && marker.is_ok_and(|marker| std::fs::File::create_new(marker).is_ok()) {
            listener.warning(&format!(
                "{} keeps its login in {}, so the commands that it runs can read that. Checks cannot, and a change that holds it is refused",
                self.agent.name,
                listed(self.agent.folders.iter().map(|folder| folder.display()))
            ));
        }
    }
}

impl Model for AgentModel {
    fn name(&self) -> String {
        self.agent.name.clone()
    }

    /// For a role whose prompt holds all that it needs, so the agent is given an empty folder.
    fn complete(&self, request: &Request, listener: &mut dyn Listener) -> Result<Reply> {
        let folder = Scratch::new().cannot("create a temporary folder")?;
        let sandbox = &Sandbox::of(self.agent.sandbox.clone(), folder.path(), &state_folder()?)?;
        let (like, session, permit) = (&Job::default(), &mut None, &|_| Ok(false));
        self.turn(Venue { sandbox, root: folder.path(), like, may_write: false, session, permit }, request, listener)
    }
}

async fn read_plainly(mut output: pipe::Receiver, progress: &Progress<'_>) -> Result<()> {
    let mut bytes = Vec::new();
    while output.read_buf(&mut bytes).await.cannot("hear the agent")? > 0 {
        // Whole lines, so that no character is cut.
        let whole = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        let ready = if bytes.len() > MAX_REPLY_BYTES { bytes.len() } else { whole };
        progress.said(&String::from_utf8_lossy(bytes.drain(..ready).as_slice()));
    }
    progress.said(&String::from_utf8_lossy(&bytes));
    Ok(())
}

fn as_one_text(messages: &[Message]) -> String {
    let text = |message: &Message| match message.speaker {
        Speaker::Assistant => format!("You answered:\n{}", message.content),
        _ => message.content.clone(),
    };
    messages.iter().map(text).collect::<Vec<_>>().join("\n\n")
}

/// How each agent that the user has some part of stands. The second value is whether it can be used.
pub fn installed_agents(workspace: &Path) -> Vec<(&'static str, bool, String)> {
    let has = |command: &str| find_program(command.split(' ').next().unwrap_or(command), workspace).is_some();
    let found = PRESETS.iter().filter(|preset| has(preset.command) || has(preset.program));
    let standing = found.map(|preset| match (has(preset.command), preset.has_login()) {
        (false, _) => (preset.name, false, format!("needs its adapter: `npm install -g {}`", preset.package)),
        (_, false) => (preset.name, false, format!("is installed, but has no login: run `{}`", preset.program)),
        _ => (preset.name, true, format!("is installed and has a login: use it with --agent {}", preset.name)),
    });
    standing.collect()
}
