//! `[mcp.NAME]`: servers whose tools the workers may call.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Config, Settings, minutes};
use crate::error::{Error, Result};
use crate::secrets::Secrets;
use crate::text::{pattern, title};

const MAX_SERVERS: usize = 16;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct McpServer {
    /// A name on `PATH`, or a path.
    pub command: PathBuf,
    pub args: Vec<String>,
    /// The names of variables to pass on. Their values are secret.
    pub env: Vec<String>,
    /// Variables whose values are no secret.
    pub variables: BTreeMap<String, String>,
    /// The tools to offer, if not all.
    pub tools: Option<Vec<String>>,
    pub enabled: bool,
    pub sandbox: bool,
    pub network: bool,
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    #[serde(with = "humantime_serde")]
    pub start_timeout: Duration,
    #[serde(with = "humantime_serde")]
    pub timeout: Duration,
}

impl Default for McpServer {
    fn default() -> Self {
        Self {
            command: PathBuf::new(),
            args: Vec::new(),
            env: Vec::new(),
            variables: BTreeMap::new(),
            tools: None,
            enabled: true,
            sandbox: true,
            network: false,
            read: Vec::new(),
            write: Vec::new(),
            start_timeout: minutes(1),
            timeout: minutes(2),
        }
    }
}

impl McpServer {
    /// How a call could act beyond the sandbox, where nothing can be restored. It completes "the server …".
    pub fn reach(&self) -> Option<&'static str> {
        match self {
            Self { sandbox: false, .. } => Some("runs outside the sandbox"),
            Self { network: true, .. } => Some("has the network"),
            _ => None,
        }
    }

    /// A bare name is left for the search of `PATH`.
    pub(super) fn paths_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let is_path = self.command.components().count() > 1;
        self.read.iter_mut().chain(&mut self.write).chain(is_path.then_some(&mut self.command))
    }

    fn fault(&self, name: &str) -> Option<String> {
        let is_variable = |name: &&String| pattern!("^[A-Za-z_][A-Za-z0-9_]*$").is_match(name);
        let command = self.command.to_string_lossy();
        let mut words = self.args.iter().chain(self.variables.values()).map(String::as_str).chain([&*command]);
        let fault = if !pattern!("^[A-Za-z][A-Za-z0-9_-]{0,23}$").is_match(name) {
            "its name must be a letter and up to 23 more letters, digits, `_` and `-`"
        } else if command.trim().is_empty() {
            "it has no `command`"
        } else if words.any(|word| word.contains('\0')) {
            "its command, arguments or variables hold a NUL"
        } else if self.timeout.is_zero() || self.start_timeout.is_zero() {
            "a timeout of zero leaves it no time"
        } else if !self.env.iter().chain(self.variables.keys()).all(|name| is_variable(&name)) {
            // Not quoted, since it may be a secret that was written in a name's place.
            "`env` and the keys of `variables` must be names of variables, without values"
        } else {
            return None;
        };
        Some(format!("the MCP server {:?} is not valid: {fault}", title(name, 80)))
    }
}

impl Config {
    pub(super) fn validate_servers(&self) -> Result<()> {
        let too_many = (self.mcp.len() > MAX_SERVERS).then(|| format!("there are more than {MAX_SERVERS} MCP servers"));
        match too_many.or_else(|| self.mcp.iter().find_map(|(name, server)| server.fault(name))) {
            Some(fault) => Err(Error::usage(fault).hint("mend it under [mcp.NAME] in agent.toml")),
            None => Ok(()),
        }
    }
}

impl Settings {
    /// Adds the values that the servers' `env` keys name.
    pub(super) fn with_server_secrets(&self, mut secrets: Secrets) -> Secrets {
        let names = self.config.mcp.values().flat_map(|server| &server.env);
        names.filter_map(|name| self.environment.get(name)).for_each(|value| secrets.add(&value));
        secrets
    }
}
