//! What a broken `agent.toml` still tells. The daemon works on meanwhile, so its runs must stay within reach.

use std::path::PathBuf;

use super::{Common, open_store, output};
use crate::config::{Draft, Overrides, Settings, Sources};
use crate::error::{Error, Result};
use crate::run::Run;
use crate::store::Store;
use crate::text::pattern;

pub struct Salvaged {
    /// Good for redacting and for reading what is stored, and never for starting work.
    pub settings: Settings,
    knows_workspace: bool,
}

impl Salvaged {
    /// A fault in anything but the file's text is still an error.
    pub fn load(common: &Common) -> Result<Self> {
        let fault = match common.draft() {
            Ok(draft) => return Ok(Self { settings: draft.into_unchecked(), knows_workspace: true }),
            Err(fault) => fault,
        };
        let Some(salvaged) = Self::from_broken_file(common) else { return Err(fault) };
        let fault = salvaged.settings.secrets().redact(&fault.message).into_owned();
        output::warn(&format!("going on without the settings, which are broken: {fault}"));
        Ok(salvaged)
    }

    fn from_broken_file(common: &Common) -> Option<Self> {
        let mut sources = Sources::read(common.config.as_deref()).ok()?;
        let overrides = Overrides { config: Some(sources.project.file.clone()), ..common.overrides() };
        let are_valid =
            |sources: &Sources| Draft::new(Overrides { set: Vec::new(), ..overrides.clone() }, sources.clone()).is_ok();
        if are_valid(&sources) {
            return None;
        }
        let (text, users_text) = (std::mem::take(&mut sources.project.text), sources.user.text.clone());
        if !are_valid(&sources) {
            sources.user.text.clear();
        }
        let load = |text: &str| {
            let mut sources = sources.clone();
            sources.project.text = text.to_owned();
            Draft::new(overrides.clone(), sources).ok().map(Draft::into_unchecked)
        };
        let is_header = |line: &str| line.trim_start().starts_with('[') && line.parse::<toml::Table>().is_ok();
        let top: Vec<&str> = text.lines().take_while(|line| !is_header(line)).collect();
        let own_line = || load(top.iter().find(|line| pattern!(r"^\s*workspace\s*=").is_match(line))?);
        let located = load(&top.join("\n")).or_else(own_line);
        let knows_workspace = located.is_some() || common.workspace.is_some();
        let mut settings = located.or_else(|| load(""))?;
        assume_secrets(&mut settings, &format!("{text}\n{users_text}"));
        Some(Self { settings, knows_workspace })
    }

    /// `None` where the fault may lie in the very key that names it.
    pub fn workspace(&self) -> Result<Option<PathBuf>> {
        self.knows_workspace.then(|| self.settings.workspace_root()).transpose()
    }

    /// The named run, or else the latest in this workspace.
    pub fn find_run(&self, id: Option<&str>) -> Result<(Store, Run)> {
        let (store, run) = self.find_record(id)?;
        run.refuse_if_shared().map(|()| (store, run))
    }

    /// It may be a worker's record of a shared run.
    pub fn find_record(&self, id: Option<&str>) -> Result<(Store, Run)> {
        let root = self.workspace()?;
        if root.is_none() && id.is_none() {
            return Err(Error::usage("the broken settings do not tell which workspace is meant")
                .hint("name a run that `loopwright status` lists, or give --workspace"));
        }
        let store = open_store()?;
        let run = store.find_run(id, &root.unwrap_or_default())?;
        Ok((store, run))
    }
}

/// Which key a word belongs to is unknown, so every variable that the text names counts as a secret.
fn assume_secrets(settings: &mut Settings, text: &str) {
    let lines = || text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let words = lines().flat_map(|line| pattern!(r"[A-Za-z_][A-Za-z0-9_]*").find_iter(line));
    let named = words.map(|word| word.as_str().to_owned()).filter(|name| settings.environment.get(name).is_some());
    settings.config.sandbox.env.extend(named);
    let webhook = lines().find_map(|line| pattern!(r#"webhook.*?(https?://[^\s"']+)"#).captures(line));
    if let Some(found) = webhook {
        settings.config.notify.webhook = serde_json::from_value(found[1].into()).ok();
    }
}
