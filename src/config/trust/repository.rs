//! The settings of a repository that a batch has cloned. Nobody is there to trust them.

use toml::{Table, Value};

use super::keys::claims_at;
use crate::config::layers::lay_over;
use crate::config::load::{Tables, parse_table};
use crate::config::sources::Layer;
use crate::config::{BackendChoice, Config, Settings};
use crate::error::Result;

/// These tell of the project. The other keys tell of a machine, its models or its owner.
const OF_THE_PROJECT: [&str; 8] = ["check", "tools", "gate", "commands", "limits", "budget", "planning", "review"];

impl Settings {
    /// Adds the harmless settings of an `agent.toml`, and names the rest.
    pub fn with_harmless(&self, text: String) -> Result<(Self, Vec<String>)> {
        let mut theirs = parse_table(&Layer { file: "agent.toml".into(), text, ..Layer::default() })?;
        let mut tables = Tables::parse(&self.sources, self.overrides.is_borrowed)?;
        let mut beneath = Table::try_from(Config::default()).unwrap_or_default();
        [&tables.user, &tables.project].into_iter().for_each(|table| lay_over(&mut beneath, table.clone()));
        let has_sandbox = self.config.sandbox.backend != BackendChoice::None;
        let left_out = keep_harmless(&[], &mut theirs, Some(&beneath), has_sandbox);
        lay_over(&mut tables.project, theirs);
        Ok((Self::of_tables(self.overrides.clone(), self.sources.clone(), &tables)?, left_out))
    }
}

fn keep_harmless(place: &[&str], table: &mut Table, beneath: Option<&Table>, has_sandbox: bool) -> Vec<String> {
    let mut left_out = Vec::new();
    table.retain(|key, value| {
        let (path, beneath) = ([place, &[key]].concat(), beneath.and_then(|table| table.get(key)));
        let is_kept = match value {
            _ if !OF_THE_PROJECT.contains(&path[0]) => false,
            Value::Table(inner) if !inner.is_empty() => {
                left_out.extend(keep_harmless(&path, inner, beneath.and_then(Value::as_table), has_sandbox));
                return !inner.is_empty();
            }
            _ => claims_at(&path, value, beneath, has_sandbox).is_empty(),
        };
        left_out.extend((!is_kept).then(|| path.join(".")));
        is_kept
    });
    left_out
}
