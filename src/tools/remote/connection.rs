//! One running server, and the protocol that is spoken with it.

use std::time::{Duration, Instant};

use rmcp::model::{
    CallToolRequestParams, CallToolResult, ClientCapabilities, ClientConfig, ContentBlock, Implementation,
    ProtocolVersion, ResourceContents, Tool,
};
use rmcp::service::RunningService;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{RoleClient, ServiceError, ServiceExt};
use serde_json::{Map, Value};
use tokio::net::unix::pipe;
use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;

use crate::sandbox::{Exit, Outcome, Pipes, Resident};
use crate::secrets::Secrets;
use crate::text::{clip, inert};

const MAX_MESSAGE_MIB: usize = 4;
const MAX_PAGES: usize = 50;
const CENSUS_INTERVAL: Duration = Duration::from_millis(100);
const LAST_WORDS_BYTES: usize = 600;

pub struct Connection {
    resident: Resident,
    client: RunningService<RoleClient, ClientConfig>,
    runtime: Runtime,
}

/// What ends a wait for the server.
pub struct Patience<'a> {
    pub time: Duration,
    /// The key that sets `time`.
    pub key: String,
    pub cancel: &'a CancellationToken,
}

pub enum Failure {
    /// Of this call alone.
    Call(String),
    /// The server has gone, or may still be at work, and must be ended.
    Server(String),
}

impl Connection {
    /// Greets the server and lists its tools. The error says why that failed.
    pub fn open(
        (resident, pipes): (Resident, Pipes),
        patience: &Patience,
        secrets: &Secrets,
    ) -> Result<(Self, Vec<Tool>), String> {
        let runtime = crate::net::runtime().map_err(|cause| cause.to_string())?;
        match runtime.block_on(patience.watch(&resident, greet(pipes))) {
            Ok(Ok((client, tools))) => {
                resident.pause();
                Ok((Self { resident, client, runtime }, tools))
            }
            Ok(Err(cause)) => Err(end(resident, &format!("the handshake failed ({cause})"), secrets)),
            Err(why) => Err(end(resident, &why, secrets)),
        }
    }

    pub fn call(&self, tool: &str, arguments: Map<String, Value>, patience: &Patience) -> Result<String, Failure> {
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        self.resident.resume();
        let answer = self.runtime.block_on(patience.watch(&self.resident, self.client.call_tool(request)));
        self.resident.pause();
        match answer.map_err(Failure::Server)? {
            Ok(result) if result.is_error == Some(true) => Err(Failure::Call(text_of(result))),
            Ok(result) => Ok(text_of(result)),
            Err(ServiceError::TransportClosed | ServiceError::TransportSend(_)) => {
                Err(Failure::Server("it closed the connection".to_owned()))
            }
            Err(ServiceError::ResponseTooLarge { .. }) => {
                Err(Failure::Call(format!("the result is over the limit of {MAX_MESSAGE_MIB} MiB; ask for less")))
            }
            Err(cause) => Err(Failure::Call(cause.to_string())),
        }
    }

    /// Returns `why`, with what the server left behind.
    pub fn close(self, why: &str, secrets: &Secrets) -> String {
        end(self.resident, why, secrets)
    }
}

type Greeted = (RunningService<RoleClient, ClientConfig>, Vec<Tool>);

async fn greet(Pipes { input, output }: Pipes) -> Result<Greeted, Box<dyn std::error::Error>> {
    let (input, output) = (pipe::Sender::from_owned_fd(input.into())?, pipe::Receiver::from_owned_fd(output.into())?);
    let transport = AsyncRwTransport::new_client(output, input).with_max_line_length(MAX_MESSAGE_MIB << 20);
    // With no capabilities, a server can ask for neither the model nor the user.
    let identity = Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
    let config = ClientConfig::new(ClientCapabilities::default(), identity);
    let client = config.with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE).serve(transport).await?;
    let tools = client.list_all_tools_with_max_pages(MAX_PAGES).await?.items;
    Ok((client, tools))
}

impl Patience<'_> {
    /// The error says why `work` was given up.
    async fn watch<T>(&self, resident: &Resident, work: impl Future<Output = T>) -> Result<T, String> {
        let (started, mut work) = (Instant::now(), std::pin::pin!(work));
        loop {
            match self.cancel.run_until_cancelled(tokio::time::timeout(CENSUS_INTERVAL, &mut work)).await {
                None => return Err("it was interrupted".to_owned()),
                Some(Ok(value)) => return Ok(value),
                Some(Err(_)) if started.elapsed() > self.time => {
                    return Err(format!(
                        "it gave no answer within {} ({})",
                        humantime::format_duration(self.time),
                        self.key
                    ));
                }
                Some(Err(_)) => resident.excess().map_or(Ok(()), |exit| Err(account_of(exit)))?,
            }
        }
    }
}

fn account_of(exit: Exit) -> String {
    Outcome { exit, output: String::new(), elapsed: Duration::ZERO }.report()
}

fn end(resident: Resident, why: &str, secrets: &Secrets) -> String {
    /// As a shell reports the signal that the keeper sends.
    const KILLED: i32 = 128 + 9;
    let (status, errors) = resident.end();
    let shown = |text: &str| inert(&clip(secrets.redact(text).trim(), LAST_WORDS_BYTES));
    let why = match status {
        None | Some(KILLED) => shown(why),
        Some(status) => format!("it exited with status {status}"),
    };
    if errors.trim().is_empty() { why } else { format!("{why}; its standard error: {}", shown(&errors)) }
}

fn text_of(result: CallToolResult) -> String {
    let text_of_part = |part| match part {
        ContentBlock::Text(part) => part.text,
        ContentBlock::ResourceLink(link) => format!("[a link to {}]", link.uri),
        ContentBlock::Resource(part) => match part.resource {
            ResourceContents::TextResourceContents { text, .. } => text,
            _ => "[a binary file, not shown]".to_owned(),
        },
        _ => "[an image or a sound, not shown]".to_owned(),
    };
    match (result.content.is_empty(), result.structured_content) {
        (true, Some(data)) => data.to_string(),
        (true, None) => "[no content]".to_owned(),
        (false, _) => result.content.into_iter().map(text_of_part).collect::<Vec<_>>().join("\n"),
    }
}
