//! How a schedule, a watch, an inbox or a forge stands.

use std::path::PathBuf;

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::job::{Job, hold_of};
use crate::config::When;
use crate::engine::as_it_stands;
use crate::error::Result;
use crate::store::{RunSummary, Store};

const NEXT_TIMES: usize = 3;

#[derive(Serialize)]
pub struct JobStanding {
    pub name: String,
    #[serde(flatten)]
    pub trigger: Trigger,
    pub objective: String,
    pub workspace: PathBuf,
    pub when: When,
    pub last: Option<RunSummary>,
    /// Why it starts no run now.
    pub held_up: Option<String>,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Trigger {
    /// `next` leaves out the slots that it will skip to back off.
    Schedule {
        cron: String,
        timezone: String,
        next: Vec<DateTime<Utc>>,
    },
    Watch {
        paths: Vec<String>,
    },
    Inbox {
        folder: PathBuf,
    },
    Forge {
        label: String,
    },
}

impl Job {
    pub fn standing(&self, store: &Store) -> Result<JobStanding> {
        let (config, state) = (&self.config, store.job(&self.key)?);
        let trigger = match (&config.cron, &config.folder) {
            (Some(expression), _) => {
                let cron = config.timing()?;
                let times = std::iter::successors(cron.after(Utc::now()), |time| cron.after(*time));
                let next = times.skip(state.resting_slots as usize).take(NEXT_TIMES).collect();
                Trigger::Schedule { cron: expression.clone(), timezone: cron.zone.name().to_owned(), next }
            }
            (_, Some(folder)) => Trigger::Inbox { folder: folder.clone() },
            _ if let Some(label) = &config.label => Trigger::Forge { label: label.clone() },
            _ => Trigger::Watch { paths: config.paths.clone() },
        };
        let last = state.last_run.as_ref().map(|id| store.summary(id)).transpose()?.flatten();
        Ok(JobStanding {
            name: config.name.clone(),
            trigger,
            objective: config.objective.clone(),
            workspace: self.workspace.clone(),
            when: config.when,
            last: last.map(|summary| as_it_stands(store, summary)).transpose()?,
            held_up: self
                .paused_run(store)?
                .map(|run| hold_of(&run))
                .or(state.rest())
                .or(state.note.filter(|_| config.label.is_some())),
        })
    }
}
