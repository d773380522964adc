use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use super::{Common, output};
use crate::config::{Draft, Overrides, Standing, user_file};
use crate::error::{Error, IoContext, Result};
use crate::model::{LocalServer, find_local_server, installed_agents};

#[derive(Args)]
pub struct Init {
    /// Use the local model server that is found, without asking
    #[arg(long, short)]
    yes: bool,
    /// Write your own settings file, which serves every project
    #[arg(long, conflicts_with_all = ["config", "workspace"])]
    user: bool,
}

impl Init {
    pub fn execute(&self, common: &Common) -> Result<()> {
        let file = if self.user { prepare_user_file()? } else { common.settings_file().to_owned() };
        let server = if file.exists() { None } else { find_local_server(common.model.as_deref()) };
        let is_taken = common.agent.is_none()
            && server.as_ref().is_some_and(|server| self.yes || (!common.json && is_wanted(server)));
        let agents = installed_agents(&std::env::current_dir().cannot("find the current folder")?.join("workspace"));
        let mut text = settings(common, server.as_ref().filter(|_| common.agent.is_none()), is_taken);
        if let Some(agent) = &common.agent {
            text = text.replacen("# agent = \"claude\"", &format!("agent = {}", toml::Value::from(agent.as_str())), 1);
        }
        let written = std::fs::File::create_new(&file).and_then(|mut created| created.write_all(text.as_bytes()));
        written.map_err(|cause| {
            Error::usage(format!("cannot create {}: {cause}", file.display()))
                .hint("edit the file that is there, or name another with --config")
        })?;
        if let Err(fault) = trust(&file) {
            output::warn(&format!("the file is not recorded as trusted: {fault}"));
        }
        if common.json {
            let server = server.map(|it| json!({"base_url": it.url.as_str(), "name": it.model, "used": is_taken}));
            let agents: Vec<_> = agents.iter().map(|(name, ready, _)| json!({"name": name, "ready": ready})).collect();
            output::print_json(&json!({"config": file, "server": server, "agents": agents}));
            return Ok(());
        }
        if let Some(LocalServer { url, model }) = server {
            output::print(&match is_taken {
                true => format!("Using {model} at {url}."),
                false => format!("Found {model} at {url}. To use it, uncomment `base_url` and `name` under [model]."),
            });
        }
        agents.iter().for_each(|(name, _, standing)| output::print(&format!("The agent {name} {standing}.")));
        output::print(&format!("Wrote {}. `loopwright config check` tests your edits to it.", file.display()));
        Ok(())
    }
}

fn prepare_user_file() -> Result<PathBuf> {
    let file = user_file().ok_or_else(|| Error::usage("there is no home folder for your settings").hint("set HOME"))?;
    file.parent().map(std::fs::create_dir_all).transpose().cannot("create the folder for your settings")?;
    Ok(file)
}

/// As a named file, so that a `.env` which was there already gains nothing.
fn trust(file: &Path) -> Result<()> {
    let named = Overrides { config: Some(file.to_owned()), standing: Standing::Named, ..Overrides::default() };
    Draft::load(named)?.record_accepted().map(drop)
}

fn is_wanted(LocalServer { url, model }: &LocalServer) -> bool {
    if !(std::io::stdin().is_terminal() && std::io::stderr().is_terminal()) {
        return false;
    }
    let answer = output::read_answer(&format!("A model server is running at {url}. Use its model {model}? [Y/n]"));
    matches!(answer.as_deref(), Some("" | "y" | "yes"))
}

fn settings(common: &Common, server: Option<&LocalServer>, is_taken: bool) -> String {
    let assignment = |key: &str, value: &str| format!("{key} = {}", toml::Value::from(value));
    // Without that key, a project's own folder is the workspace.
    let workspace = match &common.workspace {
        Some(folder) => assignment("workspace", &std::path::absolute(folder).unwrap_or_default().to_string_lossy()),
        None => "# workspace = \"workspace\"".to_owned(),
    };
    let mut changes = vec![("workspace = ", workspace)];
    if let Some(LocalServer { url, model }) = server {
        let margin = if is_taken { "" } else { "# " };
        changes.push(("# base_url = ", format!("{margin}{}", assignment("base_url", url.as_str()))));
        changes.push(("# name = ", format!("{margin}{}", assignment("name", model))));
    }
    let changed = |line: &str| match changes.iter().position(|(start, _)| line.starts_with(start)) {
        Some(position) => changes.remove(position).1 + "\n",
        None => format!("{line}\n"),
    };
    include_str!("../../agent.toml").lines().map(changed).collect()
}
