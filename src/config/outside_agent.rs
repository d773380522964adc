//! A coding agent of the user's, such as Claude Code, in the place of a model.

use std::path::PathBuf;
use std::sync::Arc;

use reqwest::Url;

use super::{ModelChoice, ModelConfig, SandboxConfig, Service, Settings, Source};
use crate::error::{Error, Result};

/// An argument of a plain command.
pub const PROMPT_PLACE: &str = "{prompt}";

#[derive(Debug)]
pub struct Preset {
    pub name: &'static str,
    pub command: &'static str,
    pub package: &'static str,
    /// What the user runs to log in.
    pub program: &'static str,
    /// The variable that moves its folder, and the usual place below the home folder.
    folder: (&'static str, &'static str),
    /// It notes where its conversations lie, so a link in a passing home folder will not do.
    needs_real_path: bool,
    /// The file in that folder which holds the login.
    login: &'static str,
    /// What in that folder it would run or obey outside the sandbox.
    settings: &'static [&'static str],
    hosts: &'static [&'static str],
    /// Any of them does instead of a login.
    keys: &'static [&'static str],
    passed: &'static [&'static str],
    variables: &'static [(&'static str, &'static str)],
}

pub static PRESETS: [Preset; 3] = [
    Preset {
        name: "claude",
        command: "claude-agent-acp",
        package: "@agentclientprotocol/claude-agent-acp",
        program: "claude",
        folder: ("CLAUDE_CONFIG_DIR", ".claude"),
        needs_real_path: false,
        login: ".credentials.json",
        settings: &["settings.json", "CLAUDE.md", "agents", "commands", "hooks", "plugins", "skills", "local"],
        hosts: &["api.anthropic.com", "platform.claude.com"],
        keys: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
        passed: &["ANTHROPIC_BASE_URL", "ANTHROPIC_MODEL"],
        variables: &[("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"), ("DISABLE_AUTOUPDATER", "1")],
    },
    Preset {
        name: "codex",
        command: "codex-acp",
        package: "@agentclientprotocol/codex-acp",
        program: "codex",
        folder: ("CODEX_HOME", ".codex"),
        needs_real_path: true,
        login: "auth.json",
        settings: &["config.toml", "AGENTS.md", "hooks.json", "prompts", "rules"],
        hosts: &["chatgpt.com", "auth.openai.com", "api.openai.com"],
        keys: &["CODEX_API_KEY", "OPENAI_API_KEY"],
        passed: &[],
        // Its own sandbox does not start inside another.
        variables: &[
            ("INITIAL_AGENT_MODE", "agent-full-access"),
            ("NO_BROWSER", "1"),
            ("CODEX_CONFIG", r#"{"analytics": {"enabled": false}, "check_for_update_on_startup": false}"#),
        ],
    },
    Preset {
        name: "qwen",
        command: "qwen --acp",
        package: "@qwen-code/qwen-code",
        program: "qwen",
        folder: ("QWEN_HOME", ".qwen"),
        needs_real_path: false,
        login: "oauth_creds.json",
        settings: &["settings.json", "QWEN.md", ".env", "agents", "commands", "extensions", "skills"],
        hosts: &[
            "chat.qwen.ai",
            "dashscope.aliyuncs.com",
            "dashscope-intl.aliyuncs.com",
            "coding.dashscope.aliyuncs.com",
            "coding-intl.dashscope.aliyuncs.com",
        ],
        keys: &["OPENAI_API_KEY"],
        passed: &["OPENAI_BASE_URL", "OPENAI_MODEL"],
        variables: &[("QWEN_USAGE_STATISTICS_ENABLED", "false"), ("QWEN_TELEMETRY_ENABLED", "false")],
    },
];

#[derive(Clone)]
pub struct OutsideAgent {
    pub name: String,
    pub argv: Vec<String>,
    pub preset: Option<&'static Preset>,
    pub hosts: Vec<Service>,
    /// They hold its login, and it may write them.
    pub folders: Vec<PathBuf>,
    pub variables: Vec<(String, String)>,
    pub sandbox: SandboxConfig,
}

/// Its variables may hold keys.
impl std::fmt::Debug for OutsideAgent {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.name)
    }
}

/// From the process alone, since a project's `.env` must not send the user's login elsewhere.
fn own_variable(name: &str) -> Option<(String, String)> {
    std::env::var(name).ok().filter(|value| !value.is_empty()).map(|value| (name.to_owned(), value))
}

impl Preset {
    fn folder(&self) -> Option<PathBuf> {
        let (variable, usual) = self.folder;
        own_variable(variable).map(|(_, path)| path.into()).or_else(|| Some(dirs::home_dir()?.join(usual)))
    }

    fn login_file(&self) -> Option<PathBuf> {
        Some(self.folder()?.join(self.login))
    }

    /// The file is not opened.
    pub fn has_login(&self) -> bool {
        self.login_file().is_some_and(|file| file.exists()) || self.keys.iter().any(|key| own_variable(key).is_some())
    }
}

impl OutsideAgent {
    pub fn speaks_acp(&self) -> bool {
        self.argv.iter().all(|word| word != PROMPT_PLACE)
    }

    /// Files that hold the login, or folders whose own files may.
    pub fn logins(&self) -> Vec<PathBuf> {
        let known = self.preset.and_then(Preset::login_file);
        known.map_or_else(|| self.folders.clone(), |file| vec![file])
    }

    pub fn settings_files(&self) -> Vec<PathBuf> {
        let Some((preset, folder)) = self.preset.and_then(|it| Some((it, it.folder()?))) else { return Vec::new() };
        let folder = folder.canonicalize().unwrap_or(folder);
        preset.settings.iter().map(|name| folder.join(name)).collect()
    }
}

impl Settings {
    pub(super) fn outside_agent(&self, given: &str, origin: &'static str, config: &ModelConfig) -> Result<ModelChoice> {
        let preset = PRESETS.iter().find(|preset| preset.name == given);
        let argv = shell_words::split(preset.map_or(given, |preset| preset.command)).unwrap_or_default();
        let program = argv.first().ok_or_else(|| {
            Error::usage(format!("the agent from {origin} is no command")).hint("name claude, codex, qwen or a command")
        })?;
        let name = preset.map_or(program.rsplit('/').next().unwrap_or(program), |preset| preset.name).to_owned();
        let (mut hosts, mut folders, mut variables) = (config.agent_hosts.clone(), Vec::new(), Vec::new());
        if let Some(preset) = preset {
            let usual = preset.hosts.iter().filter(|_| config.agent_hosts.is_empty());
            hosts.extend(usual.map(|&host| Service::Tcp { host: host.to_owned(), port: 443 }));
            folders.extend(preset.folder());
            let path = preset.folder().filter(|_| preset.needs_real_path).map(|path| path.display().to_string());
            variables.extend(path.map(|path| (preset.folder.0.to_owned(), path)));
            variables.extend(preset.variables.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())));
            variables
                .extend([preset.keys, preset.passed, &[preset.folder.0]].concat().into_iter().filter_map(own_variable));
        }
        folders.extend(config.agent_folders.clone());
        variables.extend(config.agent_env.iter().filter_map(|name| own_variable(name)));
        let urls =
            variables.iter().filter(|(name, _)| name.ends_with("_URL")).filter_map(|(_, url)| Url::parse(url).ok());
        hosts.extend(
            urls.filter_map(|url| format!("{}:{}", url.host_str()?, url.port_or_known_default()?).try_into().ok()),
        );
        let sandbox = self.config.sandbox.clone();
        let agent = OutsideAgent { name: name.clone(), argv, preset, hosts, folders, variables, sandbox };
        Ok(ModelChoice::new(name, Source::Agent(Arc::new(agent)), origin, config.clone()))
    }

    /// No check or other command may read these.
    pub fn agent_logins(&self) -> Vec<PathBuf> {
        let named =
            self.config.models.values().chain([&self.config.model]).flat_map(|model| model.agent_folders.clone());
        named.chain(PRESETS.iter().filter_map(Preset::login_file)).collect()
    }
}

pub(super) fn agent_keys() -> impl Iterator<Item = &'static str> {
    PRESETS.iter().flat_map(|preset| preset.keys).copied()
}
