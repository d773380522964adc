//! What the repository's branches and commits say.

use super::Repository;
use crate::error::Result;
use crate::run::BRANCH_PREFIX;

impl Repository {
    pub fn tip_of(&self, branch: &str) -> Option<String> {
        self.resolve(&format!("refs/heads/{branch}"))
    }

    /// `None` where HEAD is detached.
    pub fn current_branch(&self) -> Option<String> {
        self.git(&["symbolic-ref", "--quiet", "--short", "HEAD"]).line().ok()
    }

    pub fn contains(&self, later: &str, commit: &str) -> bool {
        self.git(&["merge-base", "--is-ancestor", commit, later]).line().is_ok()
    }

    /// The runs' branches that have commits which HEAD lacks, or that are checked out.
    pub fn unmerged_branches(&self) -> Vec<String> {
        let runs = format!("refs/heads/{BRANCH_PREFIX}");
        let listing = self.git(&["for-each-ref", "--no-merged=HEAD", "--format=%(refname:lstrip=2)", &runs]).line();
        listing.unwrap_or_default().lines().map(str::to_owned).chain(self.current_branch()).collect()
    }

    /// Those of the commits in `range`, newest first, without merges.
    pub fn messages(&self, range: &str, most: usize) -> Result<Vec<String>> {
        let most = format!("--max-count={most}");
        self.git(&["log", "-z", "--no-merges", "--no-show-signature", "--format=%B", &most, range, "--"]).list()
    }
}
