//! What a command must leave alone inside the workspace, and by which means each back end sees to that.

use std::path::{Path, PathBuf};

use super::backend::Backend;
use super::{Job, Outside, Sandbox};
use crate::error::{Error, Result};
use crate::path::RelPath;

/// Each mount slows the start of a command, so past this many the monitor stands in for them.
const QUICK_MOUNTS: usize = 500;
/// Bubblewrap takes 9,000 arguments, and a mount needs three.
const MAX_MOUNTS: usize = 2500;

#[derive(Clone, Default)]
pub struct Shields {
    /// Every `.git`. Only a mount shields these for certain; see [`Sandbox::shields_repositories`].
    pub repositories: Vec<RelPath>,
    pub read_only: Vec<RelPath>,
    /// Files that must not be read either.
    pub hidden: Vec<RelPath>,
    pub outside: Outside,
}

impl Shields {
    pub(super) fn is_empty(&self) -> bool {
        self.read_only.is_empty() && self.hidden.is_empty()
    }
}

pub(super) struct Mounts {
    read_only: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
}

impl Mounts {
    /// Mounting a link would bring its target into the sandbox.
    pub fn read_only(&self) -> impl Iterator<Item = &Path> {
        self.read_only.iter().map(PathBuf::as_path).filter(|path| !path.is_symlink())
    }
}

impl Sandbox {
    pub fn shields_repositories(&self) -> bool {
        self.backend().is_ok_and(Backend::has_mounts)
    }

    /// Whether [`Shields`] are enforced, by mounts or by the monitor.
    pub fn shields_files(&self) -> bool {
        self.shields_repositories() || self.has_monitor()
    }

    /// Whether it shields no file although the user did not choose such a back end.
    pub fn fails_to_shield(&self) -> bool {
        self.name() == "landlock" && !self.shields_files()
    }

    /// Whether it can record what this job changes, and back files up just before that.
    pub fn traces(&self, job: &Job) -> bool {
        (job.stand_in.is_none() || job.is_traceable) && self.has_monitor()
    }

    pub(super) fn has_monitor(&self) -> bool {
        self.backend().is_ok_and(Backend::has_monitor)
    }

    /// What is mounted, and what is left to the monitor.
    pub(super) fn divide(&self, shields: &Shields) -> Result<(Mounts, Shields)> {
        let (mut mounted, mut rest) = (shields.clone(), Shields::default());
        let is_monitored =
            |paths: &[RelPath]| self.has_monitor() && (!self.shields_repositories() || paths.len() > QUICK_MOUNTS);
        if is_monitored(&mounted.read_only) {
            rest.read_only = std::mem::take(&mut mounted.read_only);
        }
        if is_monitored(&mounted.hidden) {
            rest.hidden = std::mem::take(&mut mounted.hidden);
        }
        if self.has_monitor() && !self.shields_repositories() {
            rest.read_only.append(&mut mounted.repositories);
        }
        let on_disk = |paths: &[RelPath]| paths.iter().map(|path| path.on_disk(&self.workspace)).collect::<Vec<_>>();
        let read_only = [on_disk(&mounted.repositories), on_disk(&mounted.read_only), self.pinned.clone()].concat();
        let hidden = [on_disk(&mounted.hidden), self.hidden_outside(&shields.outside)].concat();
        let count = read_only.len() + hidden.len();
        if count > MAX_MOUNTS && self.shields_repositories() {
            let what = "repositories and large, excluded or secret files";
            return Err(Error::usage(format!(
                "{} can shield {MAX_MOUNTS} paths, and the workspace has {count} {what}",
                self.name()
            ))
            .hint("list the folders that hold them under `exclude` in [snapshots], or choose a narrower --workspace"));
        }
        Ok((Mounts { read_only, hidden }, rest))
    }
}
