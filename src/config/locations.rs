//! Where the workspace, the state folder and the user's settings are, and where a setting's path leads.

use std::path::{Path, PathBuf};

use super::{Config, Settings};
use crate::error::{Error, IoContext, Result};

const MANIFESTS: [&str; 12] = [
    "Cargo.toml",
    "pyproject.toml",
    "setup.py",
    "requirements.txt",
    "package.json",
    "go.mod",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "Gemfile",
    "CMakeLists.txt",
    "Makefile",
];

pub fn state_folder() -> Result<PathBuf> {
    let chosen = std::env::var_os("LOOPWRIGHT_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
    let folder = chosen
        .or_else(|| Some(dirs::state_dir().or_else(dirs::data_local_dir)?.join("loopwright")))
        .ok_or_else(|| Error::usage("there is no home folder to keep state in").hint("set LOOPWRIGHT_HOME"))?;
    std::path::absolute(folder).cannot("find the state folder")
}

/// The user's own settings, which lie beneath those of every project.
pub fn user_file() -> Option<PathBuf> {
    Some(dirs::config_dir()?.join("loopwright/agent.toml"))
}

impl Config {
    /// Every path in the settings, with its key.
    pub(super) fn paths_mut(&mut self) -> Vec<(&'static str, &mut PathBuf)> {
        let mut paths = Vec::new();
        paths.extend(self.workspace.iter_mut().map(|path| ("workspace", path)));
        paths.extend(self.prompts_dir.iter_mut().map(|path| ("prompts_dir", path)));
        paths.extend(self.sandbox.read.iter_mut().map(|path| ("sandbox.read", path)));
        paths.extend(self.sandbox.write.iter_mut().map(|path| ("sandbox.write", path)));
        paths.extend(self.mcp.values_mut().flat_map(|server| server.paths_mut()).map(|path| ("mcp", path)));
        let models = self.models.values_mut().chain([&mut self.model]);
        paths.extend(models.flat_map(|model| &mut model.agent_folders).map(|path| ("agent_folders", path)));
        let Self { schedule, watch, inbox, forge, .. } = self;
        for (key, jobs) in [("schedule", schedule), ("watch", watch), ("inbox", inbox), ("forge", forge)] {
            let named = jobs.iter_mut().flat_map(|job| job.workspace.iter_mut().chain(&mut job.folder));
            paths.extend(named.map(|path| (key, path)));
        }
        paths
    }

    /// Makes each path a full one, counting from `folder`.
    pub(super) fn anchored(mut self, folder: &Path) -> Self {
        for (_, path) in self.paths_mut() {
            *path = match (path.strip_prefix("~"), dirs::home_dir()) {
                (Ok(rest), Some(home)) => home.join(rest),
                _ => folder.join(&*path),
            };
        }
        self
    }
}

impl Settings {
    /// Creates nothing. Only a workspace that no flag named may be missing.
    pub fn workspace_root(&self) -> Result<PathBuf> {
        let here = &self.current_folder;
        let root = match (&self.overrides.workspace, &self.config.workspace) {
            (Some(flagged), _) if !flagged.exists() => return Err(missing_workspace(flagged)),
            (Some(named), _) | (None, Some(named)) => here.join(named),
            (None, None) => self.usual_workspace(),
        };
        if root.exists() && !root.is_dir() {
            return Err(Error::usage(format!("the workspace {} is not a folder", root.display()))
                .hint("name a folder with --workspace"));
        }
        Ok(root.canonicalize().unwrap_or(root))
    }

    /// For a command that only reads.
    pub fn existing_workspace(&self) -> Result<PathBuf> {
        let root = self.workspace_root()?;
        if root.exists() { Ok(root) } else { Err(missing_workspace(&root)) }
    }

    pub(super) fn usual_workspace(&self) -> PathBuf {
        let here = &self.current_folder;
        if is_project(here) { here.clone() } else { here.join("workspace") }
    }
}

fn missing_workspace(root: &Path) -> Error {
    Error::usage(format!("the workspace {} does not exist", root.display()))
        .hint("create the folder, or name another with --workspace")
}

pub(super) fn is_in_repository(folder: &Path) -> bool {
    folder.ancestors().any(|above| above.join(".git").exists())
}

fn is_project(folder: &Path) -> bool {
    is_in_repository(folder) || MANIFESTS.iter().any(|name| folder.join(name).is_file())
}
