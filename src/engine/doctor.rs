//! Tries things outside a run: one command in the sandbox, and the examinations of `doctor`.

use std::sync::OnceLock;

use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::verify::choose_check;
use super::work_area::{LockedWorkspace, Shell, secrets_of};
use crate::config::{NamedModel, Settings};
use crate::error::{Error, Result};
use crate::gate::cannot_start;
use crate::rules::Class;
use crate::sandbox::{Job, Outcome, Sandbox};
use crate::secrets::Secrets;
use crate::text::{counted, title};
use crate::threads::side_by_side;
use crate::tools::remote::{Launcher, Offer};
use crate::workspace::{Repository, git_version};

pub struct Doctor {
    locked: LockedWorkspace,
    sandbox: Sandbox,
    settings: Settings,
    secrets: Secrets,
    cancel: CancellationToken,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub name: String,
    pub ok: bool,
    pub detail: String,
}

impl Finding {
    pub fn new(name: impl Into<String>, found: Result<String>) -> Self {
        let explain =
            |error: Error| error.hint.into_iter().fold(error.message, |cause, hint| format!("{cause}\n{hint}"));
        Self { name: name.into(), ok: found.is_ok(), detail: found.unwrap_or_else(explain) }
    }
}

impl Doctor {
    pub fn new(settings: Settings, cancel: CancellationToken) -> Result<Self> {
        let locked = LockedWorkspace::open(&settings, &settings.workspace_root()?)?;
        let sandbox = Sandbox::new(&settings, locked.workspace.root(), locked.store.folder())?;
        let secrets = secrets_of(&locked.workspace, &settings);
        Ok(Self { locked, sandbox, settings, secrets, cancel })
    }

    /// Runs `script` as a model's command would be run. The second value holds notes for the user.
    pub fn command(&self, script: &str) -> Result<(Outcome, Vec<String>)> {
        let (network, note) = match self.settings.config.commands.class_of(script) {
            Class::Allow { network } => (network, None),
            Class::Ask { why, .. } => (false, Some(format!("a run would ask for permission first: {why}"))),
            Class::Deny { why } => {
                return Err(Error::usage(format!("the command is denied: {why}"))
                    .hint("the rules are under [commands] in agent.toml"));
            }
        };
        let (outcome, warnings) = self.run(Job { script, network, ..Job::default() })?;
        Ok((outcome, self.locked.warnings.iter().cloned().chain(note).chain(warnings).collect()))
    }

    fn run(&self, mut job: Job) -> Result<(Outcome, Vec<String>)> {
        let Self { locked: LockedWorkspace { workspace, .. }, sandbox, secrets, cancel, .. } = self;
        let tree = workspace.snapshot()?;
        if job.is_check && sandbox.traces(&job) {
            // As in a run, the user's own check may write large files. Nothing here is rolled back.
            job.tracing = Some(workspace.start_trace(&Default::default())?);
        }
        let ended = Shell { workspace, sandbox, secrets, cancel }.run(job, &tree)?;
        workspace.note_planted_links(&workspace.snapshot_since(&tree)?).map(|()| ended)
    }

    pub fn examine(&self) -> Vec<Finding> {
        let mut findings =
            vec![Finding::new("sandbox", self.examine_sandbox()), Finding::new("git", Ok(self.examine_git()))];
        findings.extend(self.examine_models());
        let agents = crate::model::installed_agents(self.locked.workspace.root());
        findings
            .extend(agents.into_iter().map(|(name, _, standing)| Finding::new(format!("agent {name}"), Ok(standing))));
        findings.push(Finding::new("check", self.examine_check()));
        findings.extend(self.examine_servers());
        findings
            .into_iter()
            .map(|found| Finding { detail: self.secrets.redact(&found.detail).into_owned(), ..found })
            .collect()
    }

    /// All at once, so that the waits for those that are down do not add up.
    fn examine_models(&self) -> Vec<Finding> {
        let (models, cancel) = (self.settings.each_model(), &self.cancel);
        let is_alone = self.settings.config.models.is_empty();
        let probe = |label: &str, model: Result<NamedModel>| {
            let answer = model.and_then(|model| Ok((crate::model::probe(&model.choice, cancel)?, model.tier.name())));
            if is_alone {
                Finding::new("model", answer.map(|(answer, _)| answer))
            } else {
                Finding::new(format!("model {label}"), answer.map(|(answer, tier)| format!("{tier} tier; {answer}")))
            }
        };
        let all_resolve = models.iter().all(|(_, model)| model.is_ok());
        let routing = self.settings.model_set().err().filter(|_| all_resolve);
        let probed = side_by_side(models, |(label, model)| probe(label, model));
        probed.into_iter().chain(routing.map(|error| Finding::new("routing", Err(error)))).collect()
    }

    fn examine_servers(&self) -> Vec<Finding> {
        let Self { settings, sandbox, secrets, cancel, .. } = self;
        let launcher = Launcher { settings, sandbox, secrets, cancel, max_bytes: usize::MAX };
        if launcher.servers().next().is_none() {
            return Vec::new();
        }
        let started = OnceLock::new();
        let start = |shields: &Job| {
            started.get_or_init(|| launcher.start(shields));
            Ok(Outcome::of(|| Ok(String::new())))
        };
        let failure = self.run(Job { stand_in: Some(&start), ..Job::default() }).err();
        let started = started.into_inner().unwrap_or_default();
        let line = |offer: &Offer| match &offer.class {
            Class::Ask { why, .. } => format!("{}, which asks first: {why}", offer.spec.name),
            _ => offer.spec.name.clone(),
        };
        let findings = started.reports.into_iter().map(|(name, report)| {
            let tools: Vec<String> = started.offers.iter().filter(|offer| offer.server == name).map(line).collect();
            let heading = format!("starts, and offers {}", counted(tools.len(), "tool"));
            let detail = report.map(|notes| [vec![heading], tools, notes].concat().join("\n- "));
            let failed =
                |why| Error::usage(format!("did not start: {why}")).hint(format!("see [mcp.{name}] in agent.toml"));
            Finding::new(format!("mcp {name}"), detail.map_err(failed))
        });
        findings.chain(failure.map(|error| Finding::new("mcp", Err(error)))).collect()
    }

    fn examine_sandbox(&self) -> Result<String> {
        let (outcome, _) = self.run(Job { script: ":", ..Job::default() })?;
        if !outcome.passed() {
            return Err(Error::usage(format!("{} cannot run a command: {}", self.sandbox.name(), outcome.report())));
        }
        let reason = self.sandbox.fallback_reason().map(|why| format!(", since {why}")).unwrap_or_default();
        Ok(self
            .sandbox
            .weaknesses()
            .iter()
            .fold(self.sandbox.name() + &reason, |text, weakness| format!("{text}\n- {weakness}")))
    }

    /// Only `--commit` and `--isolate` need git.
    fn examine_git(&self) -> String {
        match (git_version(), Repository::around(self.locked.workspace.root())) {
            (Ok(version), Ok(_)) => format!("{version}; the workspace is in a repository"),
            (Ok(version), Err(_)) => format!("{version}; the workspace is in no repository, as --commit needs"),
            (Err(_), _) => "not installed, so --commit and --isolate will not work".to_owned(),
        }
    }

    fn examine_check(&self) -> Result<String> {
        let Some((script, _)) = &choose_check(self.settings.config.check.clone(), &self.locked.workspace) else {
            return Ok("none is configured or detected, so only tests that a run writes can verify it".to_owned());
        };
        let (outcome, warnings) = self.run(Job { script, is_check: true, ..Job::default() })?;
        let notes: String = warnings.iter().flat_map(|warning| ["\n- ", warning]).collect();
        match cannot_start(script, &outcome, "") {
            Some(why) => {
                Err(Error::usage(format!("`{script}` cannot start inside the sandbox: {}{notes}", title(&why, 400)))
                    .hint("a run offers to install what the project declares, and a job needs `allow_install` for that; `read` under [sandbox] opens a hidden program"))
            }
            None if outcome.passed() => Ok(format!("`{script}` runs inside the sandbox, and passes")),
            None => {
                let last = outcome.output.trim().lines().last().unwrap_or_default();
                Ok(format!("`{script}` runs inside the sandbox, and fails: {}{notes}", title(last, 200)))
            }
        }
    }
}
