//! A project's files may be a stranger's, so only their harmless settings apply unless the user trusts the rest.

mod claim;
mod keys;
mod paths;
mod record;
mod repository;
mod variables;

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub use claim::Digest;
use claim::{Claim, Origin, Shown};
pub use record::TrustRecord;

use super::load::Tables;
use super::{Overrides, QueueConfig, Settings, SnapshotConfig, Sources};
use crate::error::{Error, Result};

/// Read from the process alone, never from a `.env`.
const TRUST_VARIABLE: &str = "LOOPWRIGHT_TRUST";

/// What the command line says for a settings file. It never speaks for the `.env` beside it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    #[default]
    Found,
    /// By `--config`.
    Named,
    /// Named, but within a run's reach, so trusted only with the settings that it had then.
    Pinned(BTreeSet<Digest>),
}

/// Valid settings, of which some may still await trust.
pub struct Draft {
    settings: Settings,
    claims: Vec<Claim>,
}

impl Draft {
    pub fn load(mut overrides: Overrides) -> Result<Self> {
        let sources = Sources::read(overrides.config.as_deref())?;
        overrides.config = Some(sources.project.file.clone()).filter(|file| file.exists());
        Self::new(overrides, sources)
    }

    pub fn new(overrides: Overrides, sources: Sources) -> Result<Self> {
        let tables = Tables::parse(&sources, overrides.is_borrowed)?;
        let settings = Settings::of_tables(overrides, sources, &tables)?;
        let claims = match settings.sources.project.is_users() {
            true => Vec::new(),
            false => {
                [keys::claims(&settings, &tables), paths::claims(&settings, &tables)?, variables::claims(&settings)]
                    .concat()
            }
        };
        let mut draft = Self { settings, claims };
        draft.admit_trusted()?;
        Ok(draft)
    }

    fn admit_trusted(&mut self) -> Result<()> {
        let Self { settings, claims } = self;
        if settings.overrides.standing == Standing::Named {
            let of_file = claims.iter().filter(|claim| claim.origin == Origin::File).map(|claim| claim.digest.clone());
            let of_file: BTreeSet<Digest> = of_file.collect();
            settings.sources.accepted.extend(of_file.clone());
            if paths::is_within_reach(settings) {
                settings.overrides.standing = Standing::Pinned(of_file);
            }
        }
        if let Standing::Pinned(digests) = &settings.overrides.standing {
            settings.sources.accepted.extend(digests.clone());
        }
        if std::env::var(TRUST_VARIABLE).is_ok_and(|value| matches!(value.as_str(), "1" | "true")) {
            settings.sources.accepted.extend(claims.iter().map(|claim| claim.digest.clone()));
        } else if !claims.is_empty() {
            settings.sources.accepted.extend(TrustRecord::of(&settings.sources.project.file)?.read());
        }
        Ok(())
    }

    fn pending(&self) -> impl Iterator<Item = &Claim> {
        self.claims.iter().filter(|claim| claim.is_needed && !self.settings.sources.accepted.contains(&claim.digest))
    }

    pub fn is_trusted(&self) -> bool {
        self.pending().next().is_none()
    }

    pub fn trusted(self) -> Result<Settings> {
        if self.is_trusted() { Ok(self.settings) } else { Err(self.refusal()) }
    }

    /// Good for redacting, printing and reading what is stored, and never for starting work.
    pub fn into_unchecked(self) -> Settings {
        self.settings
    }

    /// Good for the workspace's own files too, but not for running or contacting anything.
    pub fn for_files(mut self) -> Result<Settings> {
        if self.pending().any(|claim| claim.key == "workspace") {
            return Err(self.refusal());
        }
        if self.pending().any(|claim| claim.key.starts_with("snapshots")) {
            self.settings.config.snapshots = SnapshotConfig::default();
        }
        Ok(self.settings)
    }

    /// For a command that contacts nothing but the queue.
    pub fn queue(&self) -> Result<&QueueConfig> {
        match self.pending().any(|claim| claim.key.starts_with("queue")) {
            true => Err(self.refusal()),
            false => Ok(&self.settings.config.queue),
        }
    }

    pub fn file(&self) -> &Path {
        &self.settings.sources.project.file
    }

    /// All that trust would cover.
    pub fn shown(&self) -> Vec<Shown> {
        claim::show(&self.settings, self.claims.iter())
    }

    /// What trust would add.
    pub fn shown_new(&self) -> Vec<Shown> {
        let accepted = &self.settings.sources.accepted;
        claim::show(&self.settings, self.claims.iter().filter(|claim| !accepted.contains(&claim.digest)))
    }

    /// The settings that await trust, and what to do about them.
    pub fn refusal(&self) -> Error {
        let lines: String = claim::show(&self.settings, self.pending()).iter().map(|it| format!("\n  {it}")).collect();
        let flag = match self.file() == self.settings.current_folder.join("agent.toml") {
            true => String::new(),
            false => format!(" --config {}", shell_words::quote(&self.file().to_string_lossy())),
        };
        let folder = self.settings.sources.project.folder().display();
        Error::usage(format!("these settings in {folder} need your trust:{lines}"))
            .hint(format!("if you agree to them, run `loopwright trust{flag}`; in CI, set {TRUST_VARIABLE}=1"))
    }

    /// Records trust in the settings as they were read, whatever the files hold by now.
    pub fn trust(mut self) -> Result<Settings> {
        self.settings.sources.accepted.extend(self.claims.iter().map(|claim| claim.digest.clone()));
        self.record_accepted()
    }

    /// Records only the trust that there is already, such as that in a named file.
    pub fn record_accepted(self) -> Result<Settings> {
        let digests = self.claims.iter().map(|claim| claim.digest.clone());
        let accepted = digests.filter(|digest| self.settings.sources.accepted.contains(digest));
        TrustRecord::of(self.file())?.write(accepted.collect())?;
        Ok(self.settings)
    }
}
