//! Paths of a project's file that lead out of the project, by their spelling or through links.

use std::path::{Component, Path, PathBuf};

use super::claim::{Claim, Origin};
use crate::config::Settings;
use crate::config::load::{Tables, config_of};
use crate::error::Result;

/// As many as Linux follows.
const MAX_LINKS: u32 = 40;

/// Each holds the place that is reached, so a link that is bent later needs trust again.
pub(super) fn claims(settings: &Settings, tables: &Tables) -> Result<Vec<Claim>> {
    let folder = settings.sources.project.folder();
    let (project, mut config) = (destination(folder), config_of(&tables.project)?.anchored(folder));
    let mut reached: Vec<(&str, PathBuf)> = Vec::new();
    for (key, path) in config.paths_mut() {
        let real = destination(path);
        // The other keys need trust anyway, and show their paths.
        if !is_inside(&real, &project) && (matches!(key, "workspace" | "prompts_dir") || real != *path) {
            reached.push((key, real));
        }
    }
    // Even a link within the project could put its `.env` into a prompt.
    reached.extend(config.prompts_dir.iter().flat_map(|dir| links_in(dir)).map(|real| ("prompts_dir", real)));
    if settings.config.workspace.is_none() {
        let real = destination(&settings.usual_workspace());
        let here = destination(&settings.current_folder);
        reached.extend((real != here && !is_inside(&real, &here)).then_some(("workspace", real)));
    }
    let leads_to = |(key, real): (&str, PathBuf)| Claim {
        is_needed: key != "workspace" || settings.overrides.workspace.is_none(),
        note: Some("where it leads".to_owned()),
        ..Claim::new(Origin::File, key, real.to_string_lossy().into())
    };
    let model = config.model.name.and_then(|name| model_claim(&name, &settings.current_folder, &project));
    Ok(reached.into_iter().map(leads_to).chain(model).collect())
}

/// Without an endpoint, a model's name is a path or something to download.
fn model_claim(name: &str, here: &Path, project: &Path) -> Option<Claim> {
    let path = here.join(name);
    let places: Vec<PathBuf> = [destination(&path)].into_iter().chain(links_in(&path)).collect();
    let is_harmless = match path.exists() {
        true => places.iter().all(|real| is_inside(real, project)),
        false => !name.contains('/'),
    };
    let leads_to = path.exists().then(|| format!("it leads to {places:?}"));
    let claim = Claim::new(Origin::File, "model.name", serde_json::json!([name, leads_to]));
    (!is_harmless).then_some(Claim { shown_value: name.into(), note: leads_to, ..claim })
}

/// Whether the commands of a run could write to the project's file.
pub(super) fn is_within_reach(settings: &Settings) -> bool {
    let (config, file) = (&settings.config, &settings.sources.project.file);
    let jobs = config.jobs().flat_map(|job| &job.workspace);
    let servers = config.mcp.values().flat_map(|server| &server.write);
    let workspace = settings.workspace_root().ok();
    let places = [destination(file), crate::config::sources::identity(file)];
    let mut writable = workspace.iter().chain(jobs).chain(servers).chain(&config.sandbox.write);
    writable.any(|folder| places.iter().any(|place| place.starts_with(destination(folder))))
}

/// Git runs what is written into `.git`, so that counts as outside.
fn is_inside(real: &Path, project: &Path) -> bool {
    real.strip_prefix(project).is_ok_and(|rest| !rest.iter().any(|name| name.eq_ignore_ascii_case(".git")))
}

fn links_in(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut places: Vec<PathBuf> = entries.filter(|path| path.is_symlink()).map(|link| destination(&link)).collect();
    places.sort();
    places
}

/// Like `canonicalize`, but also for what does not exist yet, and for links to such a place.
fn destination(path: &Path) -> PathBuf {
    follow(PathBuf::new(), path, &mut { MAX_LINKS })
}

fn follow(mut reached: PathBuf, path: &Path, links_left: &mut u32) -> PathBuf {
    for part in path.components() {
        if part == Component::ParentDir {
            reached.pop();
        } else if part != Component::CurDir {
            reached.push(part);
        }
        if let Ok(target) = reached.read_link() {
            let Some(fewer) = links_left.checked_sub(1) else { return PathBuf::from("/") };
            *links_left = fewer;
            reached.pop();
            reached = follow(reached, &target, links_left);
        }
    }
    reached
}
