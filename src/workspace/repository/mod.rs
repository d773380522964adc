//! Undoes what a command did to a `.git`, for sandboxes that cannot make it read-only.

mod index;
mod mirror;
mod parts;
mod restore;
#[cfg(test)]
mod tests;

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use mirror::Mirror;

use super::Workspace;
use super::kept::KEPT;
use super::write::SCRATCH_NAME;
use crate::error::{Error, IoContext, Result};
use crate::path::RelPath;
use crate::store::{create_private_folder, from_json, to_json};

/// Lists the guarded repositories, and exists only from a guard until its restore is complete.
const ARMED: &str = "armed.json";

impl Workspace {
    /// Records each `.git` as it is now.
    pub fn guard_repositories(&self, repositories: &[RelPath]) -> Result<()> {
        // Otherwise the work of a command that was cut short would be recorded as the user's.
        self.restore_repositories(true)?;
        if repositories.is_empty() {
            return Ok(());
        }
        let mirrors = self.mirrors();
        let mut wanted = Vec::new();
        for repository in repositories {
            let mut mirror = Mirror::open(&self.root, &mirrors, repository);
            create_private_folder(&mirror.folder)?;
            mirror.update()?;
            wanted.push(mirror.folder);
        }
        for stale in fs::read_dir(&mirrors).into_iter().flatten().flatten() {
            if !wanted.contains(&stale.path()) {
                let _ = fs::remove_dir_all(stale.path());
            }
        }
        save(&mirrors.join(ARMED), &repositories)
    }

    /// Returns what had to be put back; a folder stands for all that it holds. Whatever is
    /// overwritten is first copied to `kept/`. With `keep_commits`, refs, the index and logs stand
    /// unless the repository was wrecked.
    pub fn restore_repositories(&self, keep_commits: bool) -> Result<Vec<String>> {
        let mirrors = self.mirrors();
        let armed = mirrors.join(ARMED);
        let repositories: Vec<RelPath> = match fs::read_to_string(&armed) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            read => from_json(&read.cannot(format_args!("read {}", armed.display()))?)?,
        };
        let kept = self.state.join(KEPT).join(chrono::Utc::now().format("git-%Y%m%d-%H%M%S%.6f").to_string());
        let mut report = restore::Report::default();
        // One repository's failure must not leave a hook in the next.
        let restore =
            |repository| Mirror::open(&self.root, &mirrors, repository).restore(keep_commits, &kept, &mut report);
        let outcomes: Vec<Result<()>> = repositories.iter().map(restore).collect();
        outcomes.into_iter().collect::<Result<()>>()?;
        fs::remove_file(&armed).cannot(format_args!("remove {}", armed.display()))?;
        match report.lost.first() {
            Some(path) => Err(Error::paused(format!("a command damaged {path}, and there is no whole copy of it"))
                .hint("run `git fsck`, fetch what it misses from a remote, then run `loopwright resume`")),
            None => Ok(report.put_back.iter().map(RelPath::to_string).collect()),
        }
    }

    fn mirrors(&self) -> PathBuf {
        self.state.join("repositories")
    }
}

fn save(file: &Path, record: &impl serde::Serialize) -> Result<()> {
    let json = to_json(record)?;
    replace(file, |scratch| File::create_new(scratch)?.write_all(json.as_bytes()))
        .cannot(format_args!("write {}", file.display()))
}

/// In one step, and never through a link that stands at `path`.
fn replace(path: &Path, create: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    let scratch = path.with_file_name(SCRATCH_NAME);
    let clear = || fs::remove_file(&scratch).or_else(|_| fs::remove_dir_all(&scratch));
    let _ = clear();
    create(&scratch).and_then(|()| fs::rename(&scratch, path)).inspect_err(|_| drop(clear()))
}

/// Keeps the time, since git judges by the index's age which of its entries to distrust.
fn copy(from: &Path, to: &Path, mode: u32) -> io::Result<()> {
    let mut file = File::create_new(to)?;
    file.set_permissions(Permissions::from_mode(mode))?;
    io::copy(&mut File::open(from)?, &mut file)?;
    file.set_modified(from.metadata()?.modified()?)
}
