//! Makes settings of the user's file, the project's over it, and the command line over both.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::environment::Environment;
use super::layers::lay_over;
use super::sources::Layer;
use super::{Config, Draft, Sources, Standing};
use crate::error::{Error, IoContext, Result};
use crate::text::{lookalike_hint, nearest, pattern};

/// What the command line says about settings. A run keeps it, so that `resume` continues alike.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Overrides {
    pub config: Option<PathBuf>,
    /// How `config` was come by. The path alone earns no trust.
    pub standing: Standing,
    pub workspace: Option<PathBuf>,
    pub set: Vec<String>,
    pub model: Option<String>,
    pub base_url: Option<String>,
    pub agent: Option<String>,
    /// The settings file is another project's, so its `check`, `setup` and `allow_edit` do not apply.
    pub is_borrowed: bool,
}

impl Overrides {
    /// These overrides, with the gaps filled from `earlier`.
    pub fn over(self, earlier: Overrides) -> Overrides {
        let (config, standing) = match earlier.config {
            Some(file) if self.config.is_none() && file.exists() => (Some(file), earlier.standing),
            _ => (self.config, self.standing),
        };
        let names_model = self.model.is_some() || self.base_url.is_some();
        Overrides {
            config,
            standing,
            workspace: self.workspace.or(earlier.workspace),
            set: [earlier.set, self.set].concat(),
            model: self.model.or(earlier.model),
            base_url: self.base_url.or(earlier.base_url),
            agent: self.agent.or(earlier.agent.filter(|_| !names_model)),
            is_borrowed: self.is_borrowed || earlier.is_borrowed,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Settings {
    pub config: Config,
    /// Its `config` is the project's file that was read, if any.
    pub overrides: Overrides,
    pub sources: Sources,
    pub environment: Environment,
    pub(super) current_folder: PathBuf,
}

impl Settings {
    /// Fails while the project has settings that await trust.
    pub fn load(overrides: Overrides) -> Result<Self> {
        Draft::load(overrides)?.trusted()
    }

    /// Like [`Self::load`], from files that were read earlier.
    pub fn from_sources(overrides: Overrides, sources: Sources) -> Result<Self> {
        Draft::new(overrides, sources)?.trusted()
    }

    pub(super) fn of_tables(overrides: Overrides, sources: Sources, tables: &Tables) -> Result<Self> {
        let current_folder = std::env::current_dir().cannot("find the current folder")?;
        let mut table = tables.user.clone();
        lay_over(&mut table, tables.project.clone());
        let mut config = config_of(&table)?;
        for assignment in &overrides.set {
            config = assign(&mut table, assignment)?;
        }
        let config = config.anchored(sources.project.folder());
        config.validate()?;
        let names_endpoint = config_of(&tables.project)?.model.base_url.is_some();
        let environment = sources.project.environment.over(&sources.user.environment, names_endpoint);
        Ok(Self { config, overrides, sources, environment, current_folder })
    }
}

/// What each of the two files sets.
pub(super) struct Tables {
    pub user: toml::Table,
    pub project: toml::Table,
}

impl Tables {
    pub fn parse(sources: &Sources, is_borrowed: bool) -> Result<Self> {
        let (user, mut project) = (parse_table(&sources.user)?, parse_table(&sources.project)?);
        project.retain(|key, _| !(is_borrowed && matches!(key, "check" | "setup" | "allow_edit")));
        // Each project would decide where a relative one leads.
        let is_relative = |path: &Path| path.is_relative() && !path.starts_with("~");
        if let Some((key, path)) = config_of(&user)?.paths_mut().into_iter().find(|(_, path)| is_relative(path)) {
            let file = sources.user.file.display();
            return Err(Error::usage(format!("{file}: the path {} under `{key}` is relative", path.display()))
                .hint("this file serves every project, so start the path with / or ~/"));
        }
        Ok(Self { user, project })
    }
}

pub(super) fn config_of(table: &toml::Table) -> Result<Config> {
    Config::deserialize(table.clone()).map_err(|cause| explain("agent.toml", &cause))
}

pub(super) fn parse_table(Layer { file, text, .. }: &Layer) -> Result<toml::Table> {
    let located = |cause: toml::de::Error| {
        let before = cause.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let line = before.matches('\n').count() + 1;
        (explain(&format!("{}, line {line}", file.display()), &cause), line)
    };
    let table: toml::Table =
        toml::from_str(text).map_err(located).map_err(|(error, line)| match lookalike_hint(text, line) {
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
