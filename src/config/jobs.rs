//! What the daemon runs: the keys of `[daemon]`, `[[schedule]]`, `[[watch]]`, `[[inbox]]` and `[[forge]]`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{BudgetConfig, Config, Cron, globs};
use crate::error::{Error, Result};

const MAX_ENTRIES: usize = 1000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DaemonConfig {
    /// Runs under way at once.
    pub concurrency: NonZeroUsize,
    /// Look for changes at this interval, instead of being told of them.
    #[serde(with = "humantime_serde")]
    pub poll: Option<Duration>,
}

impl Default for DaemonConfig {
    fn default() -> Self {
        Self { concurrency: const { NonZeroUsize::new(2).unwrap() }, poll: None }
    }
}

/// One table serves all kinds, since serde cannot refuse unknown keys in a shared part.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct JobConfig {
    pub name: String,
    pub objective: String,
    pub workspace: Option<PathBuf>,
    pub check: Option<String>,
    pub setup: Option<String>,
    pub model: Option<String>,
    pub budget: toml::Table,
    pub allow_edit: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub allow_install: bool,
    pub commit: bool,
    pub isolate: bool,
    #[serde(rename = "ref")]
    pub git_ref: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub pr: bool,
    pub when: When,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub research: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub minimize: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub maximize: Option<String>,
    // Of a schedule.
    pub cron: Option<String>,
    pub timezone: Option<String>,
    pub missed: Option<Missed>,
    // Of a watch.
    pub paths: Vec<String>,
    #[serde(with = "humantime_serde")]
    pub debounce: Option<Duration>,
    // Of an inbox.
    pub folder: Option<PathBuf>,
    // Of a forge.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    #[serde(with = "humantime_serde", skip_serializing_if = "Option::is_none")]
    pub interval: Option<Duration>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum When {
    #[default]
    Always,
    CheckFails,
}

/// What becomes of the slots that passed while the daemon was down.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Missed {
    #[default]
    Once,
    Skip,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Trigger {
    Schedule,
    Watch,
    Inbox,
    Forge,
}

impl JobConfig {
    pub fn timing(&self) -> Result<Cron> {
        Cron::parse(self.cron.as_deref().unwrap_or_default(), self.timezone.as_deref())
    }

    fn validate(&self, trigger: Trigger) -> Result<()> {
        use Trigger::{Forge, Inbox, Schedule, Watch};
        let has_goal = self.minimize.is_some() || self.maximize.is_some();
        if self.minimize.is_some() && self.maximize.is_some() {
            return Err(Error::usage("it has both `minimize` and `maximize`").hint("remove one"));
        }
        let keys: [(&str, bool, &[Trigger], bool); 10] = [
            ("name", !self.name.trim().is_empty(), &[Schedule, Watch, Inbox, Forge], true),
            ("objective", !self.objective.trim().is_empty(), &[Schedule, Watch], !has_goal),
            ("cron", self.cron.is_some(), &[Schedule], true),
            ("timezone", self.timezone.is_some(), &[Schedule], false),
            ("missed", self.missed.is_some(), &[Schedule], false),
            ("paths", !self.paths.is_empty(), &[Watch], true),
            ("debounce", self.debounce.is_some(), &[Watch], false),
            ("folder", self.folder.is_some(), &[Inbox], true),
            ("label", self.label.is_some(), &[Forge], true),
            ("interval", self.interval.is_some(), &[Forge], false),
        ];
        for (key, is_set, belongs_to, is_required) in keys {
            match (is_set, belongs_to.contains(&trigger)) {
                (true, false) => return Err(Error::usage(format!("`{key}` does not belong there")).hint("remove it")),
                (false, true) if is_required => return Err(Error::usage(format!("`{key}` is missing")).hint("add it")),
                _ => {}
            }
        }
        BudgetConfig::deserialize(self.budget.clone()).map_err(|cause| {
            Error::usage(format!("budget: {}", cause.message())).hint("it takes the keys of [budget]")
        })?;
        globs(&self.allow_edit).and(globs(&self.paths))?;
        if trigger == Schedule { self.timing().map(drop) } else { Ok(()) }
    }
}

impl Config {
    pub fn jobs(&self) -> impl Iterator<Item = &JobConfig> {
        [&self.schedule, &self.watch, &self.inbox, &self.forge].into_iter().flatten()
    }

    pub(super) fn validate_jobs(&self) -> Result<()> {
        let kinds = [
            ("schedule", Trigger::Schedule, &self.schedule),
            ("watch", Trigger::Watch, &self.watch),
            ("inbox", Trigger::Inbox, &self.inbox),
            ("forge", Trigger::Forge, &self.forge),
        ];
        let mut names = std::collections::HashSet::new();
        for (table, trigger, job) in
            kinds.iter().flat_map(|(table, trigger, jobs)| jobs.iter().map(move |job| (table, trigger, job)))
        {
            let located =
                |error: Error| Error { message: format!("[[{table}]] {:?}: {}", job.name, error.message), ..error };
            job.validate(*trigger).map_err(located)?;
            if !names.insert(&job.name) {
                return Err(located(Error::usage("another job has that name").hint("give each its own")));
            }
            if names.len() > MAX_ENTRIES {
                return Err(Error::usage(format!("there are over {MAX_ENTRIES} jobs")).hint("merge some of them"));
            }
        }
        Ok(())
    }
}
