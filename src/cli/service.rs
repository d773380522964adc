//! The file that has a service manager keep the daemon running.

use std::ffi::OsString;

use crate::config::{Settings, Standing, state_folder};
use crate::error::{Error, IoContext, Result};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Manager {
    Systemd,
    Launchd,
}

pub const NATIVE_MANAGER: &str = if cfg!(target_os = "macos") { "launchd" } else { "systemd" };

/// Longer than the daemon waits for its runs.
const STOP_SECONDS: u32 = 30;

pub struct Service {
    command: Vec<String>,
    folder: String,
    variables: Vec<(&'static str, String)>,
}

impl Service {
    pub fn new(settings: &Settings, json: bool) -> Result<Self> {
        let overrides = &settings.overrides;
        if !overrides.set.is_empty() || overrides.base_url.is_some() || overrides.agent.is_some() {
            return Err(Error::usage(
                "--set, --agent and --base-url are not written to a service file, as they may hold secrets",
            )
            .hint("put those settings in agent.toml"));
        }
        let workspace = overrides.workspace.as_ref().map(|_| settings.workspace_root()).transpose()?;
        let mut command = vec![text(std::env::current_exe().cannot("find the program")?)?, "daemon".to_owned()];
        // To name a file that was only found would trust all that it may ever hold.
        let named = overrides.config.clone().filter(|_| overrides.standing != Standing::Found);
        for (flag, value) in [
            ("config", named.map(text)),
            ("workspace", workspace.map(text)),
            ("model", overrides.model.clone().map(text)),
        ] {
            command.extend(value.transpose()?.map(|value| format!("--{flag}={value}")));
        }
        command.extend(json.then(|| "--json".to_owned()));
        let path = text(std::env::var_os("PATH").unwrap_or("/usr/bin:/bin".into()))?;
        let folder = text(std::env::current_dir().cannot("find the current folder")?)?;
        let mut variables = vec![("LOOPWRIGHT_HOME", text(state_folder()?)?), ("PATH", path)];
        variables.extend(std::env::var_os("XDG_CONFIG_HOME").map(text).transpose()?.map(|it| ("XDG_CONFIG_HOME", it)));
        Ok(Self { command, folder, variables })
    }

    pub fn file_for(&self, manager: Manager) -> String {
        match manager {
            Manager::Systemd => self.unit(),
            Manager::Launchd => self.property_list(),
        }
    }

    fn unit(&self) -> String {
        let quoted = |word: &str| format!("\"{}\"", word.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%"));
        let command = self.command.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ");
        let variables = self.variables.iter().map(|(name, value)| quoted(&format!("{name}={value}")));
        let variables = variables.collect::<Vec<_>>().join(" ");
        // This key takes no quotes; the slash protects a last space or backslash.
        let folder = self.folder.trim_end_matches('/').replace('%', "%%") + "/";
        format!(
            "[Unit]\nDescription=Loopwright daemon\n\n[Service]\n\
             # The colon keeps a dollar sign as it is.\nExecStart=:{command}\n\
             WorkingDirectory={folder}\nEnvironment={variables}\nRestart=on-failure\nRestartSec=10\n\
             # SIGTERM goes to the daemon alone, which stops its runs.\nKillMode=mixed\nTimeoutStopSec={STOP_SECONDS}\n\
             # One check that runs out of memory must not stop the daemon.\nOOMPolicy=continue\n\n\
             [Install]\nWantedBy=default.target\n"
        )
    }

    fn property_list(&self) -> String {
        let string = |text: &str| {
            format!("<string>{}</string>", text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
        };
        let command: String = self.command.iter().map(|word| format!("\n    {}", string(word))).collect();
        let variables = self.variables.iter().map(|(name, value)| format!("\n    <key>{name}</key>{}", string(value)));
        let (variables, folder) = (variables.collect::<String>(), string(&self.folder));
        format!(
            r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>loopwright</string>
  <key>ProgramArguments</key>
  <array>{command}
  </array>
  <key>WorkingDirectory</key>{folder}
  <key>EnvironmentVariables</key>
  <dict>{variables}
  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ExitTimeOut</key><integer>{STOP_SECONDS}</integer>
</dict>
</plist>
"#
        )
    }
}

fn text(value: impl Into<OsString>) -> Result<String> {
    let value = value.into();
    value.to_str().filter(|text| !text.contains(char::is_control)).map(str::to_owned).ok_or_else(|| {
        Error::usage(format!("{} cannot stand in a service file", value.display()))
            .hint("use names in UTF-8, without control characters")
    })
}
