//! The protocol's requests. The engine is synchronous, so each one that uses it gets a thread.

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, GetPromptRequestParams, GetPromptResponse, Implementation,
    ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult, ListToolsResult, PaginatedRequestParams,
    ReadResourceRequestParams, ReadResourceResponse, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::sync::{Semaphore, oneshot};
use tokio_util::sync::CancellationToken;

use super::progress::{Progress, relay};
use super::{Service, prompts, resources, tools};
use crate::engine::Host;
use crate::error::{Error, IoContext, Kind, Result};
use crate::text::title;
use crate::threads::STACK_BYTES;

const MAX_REQUESTS_AT_ONCE: u32 = 32;
const INSTRUCTIONS: &str = "Loopwright works in one workspace. `run` plans an objective, makes the changes and checks \
    them. Report success only where the result says `verified: true`. A paused run lists its `questions`: `answer` \
    them, then `resume`. If an answer is refused as the user's to give, pass the hint on to the user.";

type Context = RequestContext<RoleServer>;
type Page = Option<PaginatedRequestParams>;

#[derive(Clone)]
pub struct Handler {
    service: Arc<Service>,
    stop: CancellationToken,
    slots: Arc<Semaphore>,
}

impl Handler {
    pub fn new(service: Service, stop: CancellationToken) -> Self {
        Self { service: Arc::new(service), stop, slots: Arc::new(Semaphore::new(MAX_REQUESTS_AT_ONCE as usize)) }
    }

    pub async fn wait_until_idle(&self) {
        let _ = self.slots.acquire_many(MAX_REQUESTS_AT_ONCE).await;
    }

    /// Does the work on a thread, and passes its progress out and a cancellation in.
    async fn perform<T: Send + 'static>(
        &self,
        context: &Context,
        work: impl FnOnce(&Service, Host) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let slot = self.slots.clone().try_acquire_owned().map_err(|_| {
            Error::paused(format!("{MAX_REQUESTS_AT_ONCE} requests are under way")).hint("wait for one to end")
        })?;
        let (service, cancel) = (self.service.clone(), self.stop.child_token());
        let _cancel_on_return = cancel.clone().drop_guard();
        let ((front, messages), (sender, outcome)) = (Progress::channel(), oneshot::channel());
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            let _ = sender.send(work(&service, Host { front: &front, cancel }));
            drop(slot);
        });
        thread.cannot("start a thread")?;
        context.ct.run_until_cancelled(relay(messages, context)).await.ok_or_else(Error::interrupted)?;
        outcome.await.map_err(|_| {
            Error::failed("the request ended without a result").hint("the server's standard error has the cause")
        })?
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_resources().enable_prompts().build())
            .with_server_info(Implementation::new("loopwright", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(&self, _: Page, _: Context) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::all().into_iter().map(|tool| tool.definition).collect()))
    }

    async fn call_tool(&self, request: CallToolRequestParams, context: Context) -> Result<CallToolResponse, ErrorData> {
        let tool = tools::all().into_iter().find(|tool| tool.definition.name == request.name).ok_or_else(|| {
            let unknown = Error::usage(format!("there is no tool {:?}", title(&request.name, 100)));
            protocol_error(unknown.hint("tools/list names them"))
        })?;
        let arguments = request.arguments.unwrap_or_default();
        let result = self.perform(&context, move |service, host| tool.call(service, arguments, host)).await;
        Ok(result.unwrap_or_else(|error| tools::Outcome::from(error).into_result()).into())
    }

    async fn list_resources(&self, _: Page, context: Context) -> Result<ListResourcesResult, ErrorData> {
        let listed = self.perform(&context, |service, _| resources::list(service)).await;
        listed.map(ListResourcesResult::with_all_items).map_err(protocol_error)
    }

    async fn list_resource_templates(&self, _: Page, _: Context) -> Result<ListResourceTemplatesResult, ErrorData> {
        Ok(ListResourceTemplatesResult::with_all_items(resources::templates()))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let read = self.perform(&context, move |service, _| resources::read(service, &request.uri)).await;
        read.map(Into::into).map_err(|error| match error.kind {
            Kind::Usage => ErrorData::resource_not_found(with_hint(&error), None),
            _ => protocol_error(error),
        })
    }

    async fn list_prompts(&self, _: Page, _: Context) -> Result<ListPromptsResult, ErrorData> {
        Ok(ListPromptsResult::with_all_items(prompts::list()))
    }

    async fn get_prompt(&self, request: GetPromptRequestParams, _: Context) -> Result<GetPromptResponse, ErrorData> {
        prompts::fill(&request.name, &request.arguments.unwrap_or_default()).map(Into::into).map_err(protocol_error)
    }
}

fn protocol_error(error: Error) -> ErrorData {
    match error.kind {
        Kind::Usage => ErrorData::invalid_params(with_hint(&error), None),
        _ => ErrorData::internal_error(with_hint(&error), None),
    }
}

fn with_hint(error: &Error) -> String {
    error.hint.iter().fold(error.message.clone(), |message, hint| format!("{message}; hint: {hint}"))
}
