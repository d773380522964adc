use std::io::{IsTerminal, Write};

use clap::Args;
use serde_json::json;

use super::{Common, output};
use crate::error::{Error, Result};
use crate::model::{LocalServer, find_local_server};
use crate::text::inert;

#[derive(Args)]
pub struct Init {
    /// Use the local model server that is found, without asking
    #[arg(long, short)]
    yes: bool,
}

impl Init {
    pub fn execute(&self, common: &Common) -> Result<()> {
        let file = common.config.clone().unwrap_or("agent.toml".into());
        let server = if file.exists() { None } else { find_local_server(common.model.as_deref()) };
        let is_taken = server.as_ref().is_some_and(|server| self.yes || (!common.json && is_wanted(server)));
        let text = settings(common, server.as_ref(), is_taken);
        let written = std::fs::File::create_new(&file).and_then(|mut created| created.write_all(text.as_bytes()));
        written.map_err(|cause| {
            Error::usage(format!("cannot create {}: {cause}", file.display()))
                .hint("edit the file that is there, or name another with --config")
        })?;
        if common.json {
            let server = server.map(|it| json!({"base_url": it.url.as_str(), "name": it.model, "used": is_taken}));
            output::print_json(&json!({"config": file, "server": server}));
            return Ok(());
        }
        if let Some(LocalServer { url, model }) = server {
            output::print(&match is_taken {
                true => format!("Using {model} at {url}."),
                false => format!("Found {model} at {url}. To use it, uncomment `base_url` and `name` under [model]."),
            });
        }
        output::print(&format!("Wrote {}. `loopwright config check` tests your edits to it.", file.display()));
        Ok(())
    }
}

fn is_wanted(LocalServer { url, model }: &LocalServer) -> bool {
    if !(std::io::stdin().is_terminal() && std::io::stderr().is_terminal()) {
        return false;
    }
    let _ = write!(std::io::stderr(), "A model server is running at {url}. Use its model {}? [Y/n]\n> ", inert(model));
    let answer = std::io::stdin().lines().next().and_then(|line| line.ok());
    answer.is_some_and(|answer| matches!(answer.trim().to_lowercase().as_str(), "" | "y" | "yes"))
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
