//! A project's own download caches and tools, which outlive a run. No project can spoil another's.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// In a script, the prefix for package managers that the machine lacks. Its `bin` is searched last.
pub const TOOLS: &str = r#""${LOOPWRIGHT_TOOLS:?}""#;

const PLACES: [(&str, &str); 11] = [
    ("LOOPWRIGHT_TOOLS", "tools"),
    ("XDG_CACHE_HOME", "cache"),
    ("UV_PYTHON_INSTALL_DIR", "python"),
    ("npm_config_cache", "npm"),
    ("npm_config_store_dir", "pnpm"),
    ("YARN_GLOBAL_FOLDER", "yarn"),
    ("BUN_INSTALL_CACHE_DIR", "bun"),
    ("GRADLE_USER_HOME", "gradle"),
    ("NUGET_PACKAGES", "nuget"),
    ("GEM_HOME", "gems"),
    ("GOMODCACHE", "go"),
];

#[derive(Clone, Default)]
pub struct Caches(Option<PathBuf>);

impl Caches {
    /// They lie outside the state folder, which no command may see.
    pub fn of(project: &Path) -> Self {
        let name = blake3::hash(project.as_os_str().as_encoded_bytes()).to_hex();
        Self(dirs::cache_dir().map(|caches| caches.join("loopwright/projects").join(&name[..16])))
    }

    /// The first download makes it.
    pub fn folder(&self, has_network: bool) -> Option<&Path> {
        let folder = self.0.as_deref()?;
        (folder.is_dir() || (has_network && crate::store::create_private_folder(folder).is_ok())).then_some(folder)
    }

    /// `is_kept` tells the variables for which the user's own folder is used instead.
    pub fn variables(&self, has_network: bool, is_kept: impl Fn(&str) -> bool) -> Vec<(String, OsString)> {
        let Some(folder) = self.folder(has_network) else { return Vec::new() };
        let usual = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths(std::env::split_paths(&usual).chain([folder.join("tools/bin")])).ok();
        let maven = [OsString::from("-Dmaven.repo.local="), folder.join("maven").into()].into_iter().collect();
        let places = PLACES.map(|(variable, place)| (variable, folder.join(place).into_os_string()));
        let all = places.into_iter().chain(path.map(|path| ("PATH", path))).chain([("MAVEN_OPTS", maven)]);
        all.filter(|(variable, _)| !is_kept(variable)).map(|(variable, value)| (variable.to_owned(), value)).collect()
    }
}
