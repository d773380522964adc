//! Reads `agent.toml` and lays the command line over it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Config;
use super::environment::Environment;
use crate::error::{Error, IoContext, Result};
use crate::text::{lookalike_hint, nearest, pattern, read_input};

/// What the command line says about settings. A run keeps it, so that `resume` continues alike.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Overrides {
    pub config: Option<PathBuf>,
    pub workspace: Option<PathBuf>,
    pub set: Vec<String>,
    pub model: Option<String>,
    pub base_url: Option<String>,
    /// The settings file is another project's, so its `check`, `setup` and `allow_edit` do not apply.
    pub is_borrowed: bool,
}

impl Overrides {
    /// These overrides, with the gaps filled from `earlier`.
    pub fn over(self, earlier: Overrides) -> Overrides {
        Overrides {
            config: self.config.or(earlier.config.filter(|file| file.exists())),
            workspace: self.workspace.or(earlier.workspace),
            set: [earlier.set, self.set].concat(),
            model: self.model.or(earlier.model),
            base_url: self.base_url.or(earlier.base_url),
            is_borrowed: self.is_borrowed || earlier.is_borrowed,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Settings {
    pub config: Config,
    /// Its `config` is the file that was read, if any.
    pub overrides: Overrides,
    /// That file's text.
    pub text: String,
    pub environment: Environment,
    pub(super) current_folder: PathBuf,
}

impl Settings {
    pub fn load(mut overrides: Overrides) -> Result<Self> {
        let current_folder = std::env::current_dir().cannot("find the current folder")?;
        let file = current_folder.join(overrides.config.as_deref().unwrap_or(Path::new("agent.toml")));
        overrides.config = (overrides.config.is_some() || file.exists()).then_some(file);
        let text = overrides.config.as_deref().map(read_input).transpose()?.unwrap_or_default();
        Self::from_text(overrides, text)
    }

    /// `text` stands for the content of `overrides.config`.
    pub fn from_text(overrides: Overrides, text: String) -> Result<Self> {
        let current_folder = std::env::current_dir().cannot("find the current folder")?;
        let file = overrides.config.clone().unwrap_or(current_folder.join("agent.toml"));
        let folder = file.parent().unwrap_or(&current_folder).to_owned();
        let mut table = parse_table(&file, &text)?;
        table.retain(|key, _| !(overrides.is_borrowed && matches!(key, "check" | "setup" | "allow_edit")));
        let mut config = Config::deserialize(table.clone()).map_err(|cause| explain("agent.toml", &cause))?;
        for assignment in &overrides.set {
            config = assign(&mut table, assignment)?;
        }
        let jobs = config.schedule.iter_mut().chain(&mut config.watch).chain(&mut config.inbox);
        let paths = jobs.flat_map(|job| job.workspace.iter_mut().chain(&mut job.folder));
        let paths = paths.chain(&mut config.workspace).chain(&mut config.prompts_dir);
        let paths = paths.chain(config.mcp.values_mut().flat_map(|server| server.paths_mut()));
        for path in paths.chain(&mut config.sandbox.read).chain(&mut config.sandbox.write) {
            *path = match (path.strip_prefix("~"), dirs::home_dir()) {
                (Ok(rest), Some(home)) => home.join(rest),
                _ => folder.join(&*path),
            };
        }
        config.validate()?;
        Ok(Self { config, overrides, text, environment: Environment::load(&folder.join(".env"))?, current_folder })
    }
}

fn parse_table(file: &Path, text: &str) -> Result<toml::Table> {
    let located = |cause: toml::de::Error| {
        let before = cause.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let line = before.matches('\n').count() + 1;
        (explain(&format!("{}, line {line}", file.display()), &cause), line)
    };
    let table = toml::from_str(text).map_err(located).map_err(|(error, line)| match lookalike_hint(text, line) {
        Some(hint) => error.hint(hint),
        None => error,
    })?;
    // Only a parse straight from the text knows the line of a bad key.
    toml::from_str::<Config>(text).map_err(|cause| located(cause).0)?;
    Ok(table)
}

/// Applies `KEY=VALUE`. The value is TOML where that fits the key, and otherwise a plain string.
fn assign(table: &mut toml::Table, assignment: &str) -> Result<Config> {
    let place = format!("--set {}", crate::text::title(assignment, 80));
    let malformed =
        || Error::usage(format!("{place}: expected KEY=VALUE")).hint("for example --set model.profile=small");
    let (key, text) = assignment.split_once('=').ok_or_else(malformed)?;
    let parts: Vec<&str> = key.trim().splitn(8, '.').collect();
    let (last, sections) = parts.split_last().ok_or_else(malformed)?;
    let mut with = |value: toml::Value| {
        let mut section = &mut *table;
        for name in sections {
            section = section.entry(*name).or_insert(toml::Table::new().into()).as_table_mut().ok_or_else(malformed)?;
        }
        section.insert((*last).to_owned(), value);
        Config::deserialize(table.clone()).map_err(|cause| explain(&place, &cause))
    };
    match text.trim().parse::<toml::Value>() {
        Ok(value) => with(value).or_else(|error| with(text.into()).map_err(|_| error)),
        Err(_) => with(text.into()),
    }
}

fn explain(place: &str, cause: &toml::de::Error) -> Error {
    let message = cause.message().trim();
    let mut quoted = pattern!("`([^`]*)`").captures_iter(message).map(|found| found.extract::<1>().1[0]);
    if message.starts_with("unknown field")
        && let Some(wrong) = quoted.next()
        && let Some(meant) = nearest(wrong, quoted)
    {
        let is_top_level = serde_json::json!(Config::default()).get(wrong).is_some_and(|usual| usual.is_null());
        let misplaced =
            if is_top_level { format!("; `{wrong}` itself goes above the first [table]") } else { String::new() };
        return Error::usage(format!("{place}: unknown key `{wrong}`"))
            .hint(format!("the nearest valid key is `{meant}`{misplaced}"));
    }
    Error::usage(format!("{place}: {message}")).hint("`loopwright config show` lists the keys with valid values")
}
