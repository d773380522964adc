//! The tools of the MCP servers that agent.toml names.

mod catalog;
mod connection;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use parking_lot::Mutex;
use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;

use self::catalog::Catalog;
pub use self::catalog::Offer;
use self::connection::{Connection, Failure, Patience};
use crate::config::{McpServer, Settings};
use crate::sandbox::{Job, Sandbox};
use crate::secrets::Secrets;
use crate::threads::side_by_side;

/// A run's servers: none until their tools are first wanted, and ended when this is dropped.
pub type Servers = OnceLock<Started>;

#[derive(Debug)]
pub struct RemoteCall {
    pub name: String,
    pub arguments: Map<String, Value>,
}

#[derive(Default)]
pub struct Started {
    pub offers: Vec<Offer>,
    /// For each server, notes on the tools that were left out, or why it did not start.
    pub reports: Vec<(String, Result<Vec<String>, String>)>,
    /// A server that was lost leaves the reason in its place.
    connections: BTreeMap<String, Mutex<Result<Connection, String>>>,
    secrets: Secrets,
}

pub enum CallError {
    Failed(String),
    /// This call has cost the run its server.
    Lost(String),
}

/// What servers are started with.
pub struct Launcher<'a> {
    pub settings: &'a Settings,
    pub sandbox: &'a Sandbox,
    pub secrets: &'a Secrets,
    pub cancel: &'a CancellationToken,
    /// The most that the tools' definitions may take of a prompt.
    pub max_bytes: usize,
}

impl Launcher<'_> {
    pub fn servers(&self) -> impl Iterator<Item = (&String, &McpServer)> {
        self.settings.config.mcp.iter().filter(|(_, server)| server.enabled)
    }

    /// All at once, so that the waits do not add up. `shields` says what to hide and keep read-only.
    pub fn start(&self, shields: &Job) -> Started {
        let secrets = self.secrets.clone();
        let open = |name: &String, server: &McpServer| {
            let value = |name: &String| Some((name.clone(), self.settings.environment.get(name)?));
            let process = self.sandbox.start_server(server, server.env.iter().filter_map(value).collect(), shields);
            let process = process.map_err(|error| [error.message].into_iter().chain(error.hint).collect::<Vec<_>>());
            let key = format!("mcp.{name}.start_timeout");
            let patience = Patience { time: server.start_timeout, key, cancel: self.cancel };
            Connection::open(process.map_err(|parts| parts.join("; "))?, &patience, &secrets)
        };
        let opened = side_by_side(self.servers(), |(name, server)| (name, open(name, server)));
        let (mut catalog, mut connections, mut reports) = (Catalog::new(self.max_bytes), BTreeMap::new(), Vec::new());
        for (name, opened) in opened {
            let report = opened.map(|(connection, tools)| {
                connections.insert(name.clone(), Mutex::new(Ok(connection)));
                catalog.add(&self.settings.config, name, &tools, &secrets)
            });
            reports.push((name.clone(), report));
        }
        Started { offers: catalog.offers, reports, connections, secrets }
    }
}

impl Started {
    pub fn is_running(&self, server: &str) -> bool {
        self.connections.get(server).is_some_and(|connection| connection.lock().is_ok())
    }

    /// A server that does not answer is ended, since it could otherwise write after the call.
    pub fn call(
        &self,
        offer: &Offer,
        server: &McpServer,
        arguments: Map<String, Value>,
        cancel: &CancellationToken,
    ) -> Result<String, CallError> {
        let name = &offer.server;
        let gone = |why: &str| format!("the MCP server {name} is gone for the rest of this run: {why}");
        let mut slot = self.connections.get(name).ok_or_else(|| CallError::Failed(gone("it did not start")))?.lock();
        let connection = slot.as_ref().map_err(|why| CallError::Failed(gone(why)))?;
        let patience = Patience { time: server.timeout, key: format!("mcp.{name}.timeout"), cancel };
        match connection.call(&offer.tool, arguments, &patience) {
            Ok(text) => Ok(self.secrets.redact(&text).into_owned()),
            Err(Failure::Call(why)) => Err(CallError::Failed(self.secrets.redact(&why).into_owned())),
            Err(Failure::Server(why)) => {
                let lost = std::mem::replace(&mut *slot, Err(why.clone()));
                Err(CallError::Lost(gone(&lost.map_or(why.clone(), |lost| lost.close(&why, &self.secrets)))))
            }
        }
    }
}
