//! The clones that the runs of a batch work from.

use std::path::Path;

use super::git::Git;
use super::{Remote, Repository};
use crate::error::{Error, Result};

impl Repository {
    /// It fetches nothing, since a token may be needed for that. Safe to repeat.
    pub fn set_up_clone(folder: &Path, url: &str) -> Result<Self> {
        crate::store::create_private_folder(folder)?;
        // Only one run uses a clone at a time, so these are left from a crash.
        for lock in ["config.lock", "index.lock", "HEAD.lock", "refs/loopwright/fetched.lock"] {
            let _ = std::fs::remove_file(folder.join(".git").join(lock));
        }
        Git::new(folder, &["init", "--quiet", "--template="]).line()?;
        Git::new(folder, &["config", "--local", "--", "remote.origin.url", url]).line()?;
        Self::around(folder)
    }

    pub fn check_out(&self, commit: &str) -> Result<()> {
        self.git(&["checkout", "--quiet", "--force", "--detach", commit]).line().map(drop)
    }

    /// It follows no link.
    pub fn committed(&self, commit: &str, path: &str) -> Option<Vec<u8>> {
        self.git(&["cat-file", "blob", &format!("{commit}:{path}")]).bytes_from(&[]).ok()
    }
}

impl Remote {
    /// `name` is a branch, a tag, `HEAD` or a commit's whole id.
    pub fn fetch_commit(&self, name: &str) -> Result<String> {
        const FETCHED: &str = "refs/loopwright/fetched";
        let Err(cause) = self.fetch_as(name, FETCHED) else {
            return self.repository.resolve(FETCHED).ok_or_else(|| self.lacks(name));
        };
        let is_absent = self.git(&["ls-remote", "--", &self.name, name]).line().is_ok_and(|found| found.is_empty());
        Err(if is_absent { self.lacks(name) } else { cause })
    }

    fn lacks(&self, name: &str) -> Error {
        Error::usage(format!("{name} names no commit in {}", self.url))
            .hint("make a first commit, or name a branch, tag or commit with --ref")
    }
}

/// A run's unfinished commits wait under refs that are no branches, where any machine finds them.
/// Each is named by its commit, so no push can replace another.
#[cfg(feature = "temporal")]
impl Remote {
    pub fn deposit(&self, run: &str, commit: &str) -> Result<()> {
        self.send(&[format!("{commit}:refs/loopwright/{run}/{commit}")])
    }

    /// Without a commit, all of the run's.
    pub fn withdraw(&self, run: &str, commit: Option<&str>) -> Result<()> {
        let pattern = format!("refs/loopwright/{run}/{}", commit.unwrap_or("*"));
        let listing = self.git(&["ls-remote", "--", &self.name, &pattern]).line()?;
        let removals: Vec<_> =
            listing.lines().filter_map(|line| Some(format!(":{}", line.split_once('\t')?.1))).collect();
        if removals.is_empty() { Ok(()) } else { self.send(&removals) }
    }
}
