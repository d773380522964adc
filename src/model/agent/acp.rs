//! One turn over the Agent Client Protocol.

use std::collections::HashMap;
use std::io;
use std::time::Instant;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    Content, ContentBlock, ContentChunk, InitializeRequest, LoadSessionRequest, NewSessionRequest,
    PermissionOptionKind, PromptRequest, RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse,
    ResumeSessionRequest, SelectedPermissionOutcome, SessionId, SessionNotification, SessionUpdate, TextContent,
    ToolCall, ToolCallContent, ToolCallId, ToolCallStatus, ToolCallUpdate, ToolKind, Usage,
};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{self as acp, Agent, Client, Lines};
use chrono::{TimeDelta, Utc};
use futures_util::{SinkExt, TryStreamExt};
use serde_json::Value;
use tokio::net::unix::pipe;
use tokio::sync::mpsc;
use tokio_util::codec::{FramedRead, FramedWrite, LinesCodec};

use super::Venue;
use super::progress::{Activity, Progress, Wish};
use crate::config::{OutsideAgent, TokenUsage};
use crate::error::{Error, Result};
use crate::text::clip;

const MAX_LINE_BYTES: usize = 64 << 20;
const NEEDS_LOGIN: i32 = -32000;
const QUOTA_EXCEEDED: i32 = -32003;

/// What the turn has used, if the agent tells, or else the agent's own error.
type Ending = Result<Option<TokenUsage>, acp::Error>;

enum News {
    /// What comes before this is a replay of earlier turns.
    Prompted(SessionId),
    Update(Box<SessionUpdate>),
    Asks(Box<(RequestPermissionRequest, Responder<RequestPermissionResponse>)>),
}

/// `news` is the part of `whole` that an agent which remembers the conversation lacks.
pub async fn take_turn(
    (input, output): (pipe::Sender, pipe::Receiver),
    venue: Venue<'_>,
    [whole, news]: [&str; 2],
    progress: &Progress<'_>,
) -> Result<Ending> {
    let outgoing = SinkExt::<String>::sink_map_err(FramedWrite::new(input, LinesCodec::new()), io::Error::other);
    let incoming = FramedRead::new(output, LinesCodec::new_with_max_length(MAX_LINE_BYTES)).map_err(io::Error::other);
    let (sender, mut heard) = mpsc::unbounded_channel();
    let (updates, wishes, root, earlier) = (sender.clone(), sender.clone(), venue.root, venue.session.take());
    let client = Client
        .v1()
        .on_receive_notification(
            async move |notification: SessionNotification, _| {
                let _ = updates.send(News::Update(Box::new(notification.update)));
                Ok(())
            },
            acp::on_receive_notification!(),
        )
        .on_receive_request(
            async move |request: RequestPermissionRequest, responder, _| {
                let _ = wishes.send(News::Asks(Box::new((request, responder))));
                Ok(())
            },
            acp::on_receive_request!(),
        );
    let turn = client.connect_with(Lines::new(outgoing, incoming), async |to: ConnectionTo<Agent>| {
        let able = to.send_request(InitializeRequest::new(ProtocolVersion::V1)).block_task().await?.agent_capabilities;
        let resumed = match earlier.filter(|_| whole != news).map(SessionId::new) {
            Some(id) if able.session_capabilities.resume.is_some() => {
                to.send_request(ResumeSessionRequest::new(id.clone(), root)).block_task().await.ok().map(|_| id)
            }
            Some(id) if able.load_session => {
                to.send_request(LoadSessionRequest::new(id.clone(), root)).block_task().await.ok().map(|_| id)
            }
            _ => None,
        };
        let (id, text) = match resumed {
            Some(id) => (id, news),
            None => (to.send_request(NewSessionRequest::new(root)).block_task().await?.session_id, whole),
        };
        let _ = sender.send(News::Prompted(id.clone()));
        to.send_request(PromptRequest::new(id, vec![ContentBlock::Text(TextContent::new(text))])).block_task().await
    });
    let (mut turn, mut hearing) = (std::pin::pin!(turn), Hearing { venue, progress, calls: HashMap::new() });
    let response = loop {
        tokio::select! {
            Some(news) = heard.recv() => hearing.hear(news)?,
            response = &mut turn => break response,
        }
    };
    std::iter::from_fn(|| heard.try_recv().ok()).try_for_each(|news| hearing.hear(news))?;
    let count = |tokens: u64| u32::try_from(tokens).unwrap_or(u32::MAX);
    let usage = |usage: Usage| TokenUsage {
        prompt: count(usage.total_tokens.saturating_sub(usage.output_tokens)),
        cached: count(usage.cached_read_tokens.unwrap_or(0)),
        cache_write: count(usage.cached_write_tokens.unwrap_or(0)),
        completion: count(usage.output_tokens),
    };
    Ok(response.map(|response| response.usage.map(usage)))
}

pub fn failure(agent: &OutsideAgent, cause: &acp::Error, stderr: &str) -> Error {
    let (name, data) = (&agent.name, cause.data.clone().unwrap_or_default());
    match i32::from(cause.code) {
        NEEDS_LOGIN => Error::paused(format!("{name} is installed, but has no login"))
            .hint(format!("log in with `{}`, then try again", agent.preset.map_or(name.as_str(), |it| it.program))),
        QUOTA_EXCEEDED => {
            let lifts = data["resetsAt"].as_str().and_then(|time| time.parse().ok());
            let time = lifts.filter(|time| *time > Utc::now()).unwrap_or(Utc::now() + TimeDelta::minutes(30));
            let pause = Error::paused(format!("{name} has reached its usage limit: {}", clip(&cause.message, 300)));
            Error {
                resume_after: Some(time),
                ..pause.hint(format!("`loopwright resume` after {time}; the daemon does that itself"))
            }
        }
        _ => {
            let detail = if data.is_null() { String::new() } else { format!(" {}", clip(&data.to_string(), 500)) };
            Error::paused(format!("{name} failed: {}{detail}\n{stderr}", clip(&cause.message, 500)))
                .hint("`loopwright doctor` tests it; then run `loopwright resume`")
        }
    }
}

struct Hearing<'h, 'v, 'p> {
    venue: Venue<'v>,
    progress: &'h Progress<'p>,
    /// Those that have not ended.
    calls: HashMap<ToolCallId, (ToolCall, Instant)>,
}

impl Hearing<'_, '_, '_> {
    fn hear(&mut self, news: News) -> Result<()> {
        match news {
            News::Prompted(id) => *self.venue.session = Some(id.to_string()),
            News::Update(update) if self.venue.session.is_some() => match *update {
                SessionUpdate::AgentMessageChunk(ContentChunk { content: ContentBlock::Text(chunk), .. }) => {
                    self.progress.said(&chunk.text);
                }
                SessionUpdate::ToolCall(call) => self.track(call.into()),
                SessionUpdate::ToolCallUpdate(update) => self.track(update),
                _ => {}
            },
            News::Update(_) => {}
            News::Asks(asked) => {
                let (request, responder) = *asked;
                let is_allowed = (self.venue.permit)(wish_of(self.updated(request.tool_call)))?;
                // Never "always", which it would save for its work outside the sandbox too.
                let kind = if is_allowed { PermissionOptionKind::AllowOnce } else { PermissionOptionKind::RejectOnce };
                let outcome = match request.options.iter().find(|option| option.kind == kind) {
                    Some(it) => {
                        RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(it.option_id.clone()))
                    }
                    None => RequestPermissionOutcome::Cancelled,
                };
                let _ = responder.respond(RequestPermissionResponse::new(outcome));
            }
        }
        Ok(())
    }

    fn updated(&mut self, ToolCallUpdate { tool_call_id: id, fields, .. }: ToolCallUpdate) -> &ToolCall {
        let (call, _) = self.calls.entry(id.clone()).or_insert_with(|| {
            self.progress.pass_on_remark();
            (ToolCall::new(id, ""), Instant::now())
        });
        call.update(fields);
        call
    }

    fn track(&mut self, update: ToolCallUpdate) {
        let id = update.tool_call_id.clone();
        let has_ended = matches!(self.updated(update).status, ToolCallStatus::Completed | ToolCallStatus::Failed);
        let Some((call, started)) = has_ended.then(|| self.calls.remove(&id)).flatten() else { return };
        let texts = call.content.iter().filter_map(|content| match content {
            ToolCallContent::Content(Content { content: ContentBlock::Text(text), .. }) => Some(text.text.as_str()),
            _ => None,
        });
        let (ok, name) = (call.status == ToolCallStatus::Completed, crate::run::label(call.kind));
        let opened = call.locations.iter().filter(|_| ok && call.kind == ToolKind::Read).map(|it| it.path.clone());
        let (result, opened, elapsed) = (texts.collect(), opened.collect(), started.elapsed());
        self.progress.acted(Activity { name, title: call.title, ok, result, opened, elapsed });
    }
}

fn wish_of(call: &ToolCall) -> Wish {
    match (call.kind, call.raw_input.as_ref().map_or(&Value::Null, |input| &input["command"])) {
        (_, Value::String(command)) => Wish::Run(command.clone()),
        (_, Value::Array(words)) => Wish::Run(shell_words::join(words.iter().filter_map(Value::as_str))),
        (ToolKind::Execute, _) => Wish::Run(call.title.clone()),
        (ToolKind::Edit | ToolKind::Delete | ToolKind::Move, _) => Wish::Write,
        _ => Wish::Other,
    }
}
