//! Merges a run's branch: first on trial, where no file is touched, and then in the user's checkout, in their name.

use super::Repository;
use super::git::Git;
use crate::error::{Error, IoContext, Result};
use crate::path::RelPath;
use crate::text::{clip, listed, title};

pub const MERGE_HOOKS: [&str; 2] = ["pre-merge-commit", "post-merge"];
/// Each is there while git is in the middle of something.
const UNFINISHED: [&str; 5] = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"];

pub struct TrialMerge {
    pub head: String,
    pub tip: String,
    /// On no branch. Its files have any conflicts marked.
    pub commit: String,
    /// From the repository's top.
    pub conflicts: Vec<String>,
}

/// The files that a merge changes, as the checkout has them now.
pub struct Landing {
    touched: Vec<String>,
    /// Those that are uncommitted, and already as the merge has them.
    ahead: Vec<String>,
    /// The tree of HEAD with those.
    tree: String,
}

impl Repository {
    pub fn try_merge(&self, branch: &str, into: &str) -> Result<TrialMerge> {
        let gone = || Error::usage(format!("the branch {branch} is gone")).hint("start a new run");
        let tip = self.tip_of(branch).ok_or_else(gone)?;
        let head =
            self.resolve(into).ok_or(Error::usage("the current branch has no commit").hint("make a first one"))?;
        self.merge_on_trial(tip, head)
    }

    pub fn merge_on_trial(&self, tip: String, head: String) -> Result<TrialMerge> {
        let arguments = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", &head, &tip];
        let output = self.git(&arguments).output_from(&[])?;
        let listing = String::from_utf8_lossy(&output.stdout);
        let mut fields = listing.split_terminator('\0').map(str::to_owned);
        let (Some(0 | 1), Some(tree)) = (output.status.code(), fields.next()) else {
            let cause = title(&String::from_utf8_lossy(&output.stderr), 300);
            return Err(Error::usage(format!("git cannot merge {tip:.10}: {cause}"))
                .hint("this takes git 2.38 or later, and branches with a common history"));
        };
        let commit = self.commit_tree(&tree, &[&head, &tip], "Trial merge\n")?;
        Ok(TrialMerge { head, tip, commit, conflicts: fields.collect() })
    }

    /// Of the trial's conflicts, those that lie in the workspace and are marked in `commit`.
    pub fn marked_conflicts(&self, commit: &str, conflicts: &[String]) -> Vec<RelPath> {
        let is_marked = |file: &&String| {
            self.git(&["--literal-pathspecs", "grep", "-q", "-E", "^(<{7}|>{7}) ", commit, "--", file]).line().is_ok()
        };
        let inside = |file: &String| RelPath::below(&self.top.join(&self.prefix), &self.top.join(file));
        conflicts.iter().filter(is_marked).filter_map(inside).collect()
    }

    /// Refuses where the merge would be mixed with the user's own work, or overwrite it.
    pub fn prepare_landing(&self, trial: &TrialMerge) -> Result<Landing> {
        let refuse = |why: String, hint: &str| Err(Error::usage(why).hint(format!("{hint}, then merge again")));
        if UNFINISHED.iter().any(|name| self.own_path(name).is_ok_and(|path| path.exists())) {
            return refuse("git is in the middle of a merge, a rebase or the like".to_owned(), "finish or abort it");
        }
        if self.resolve("HEAD").as_ref() != Some(&trial.head) {
            return refuse("the current branch has moved meanwhile".to_owned(), "see that it is the right one");
        }
        let staged = self.git(&["diff-index", "--cached", "--name-only", "-z", "HEAD"]).list()?;
        if !staged.is_empty() {
            return refuse(format!("you have staged changes in {}", listed(staged)), "commit or unstage them");
        }
        let touched = self.differences(&trial.head, &trial.commit)?;
        let folder = tempfile::tempdir().cannot("create a temporary folder")?;
        let private = |arguments: &[&str]| self.git(arguments).env("GIT_INDEX_FILE", folder.path().join("index"));
        private(&["read-tree", &trial.head]).line()?;
        private(&["update-index", "--add", "--remove", "-z", "--stdin"]).line_from(&paths(&touched))?;
        let tree = private(&["write-tree"]).line()?;
        let (ahead, to_come) = (self.differences(&trial.head, &tree)?, self.differences(&tree, &trial.commit)?);
        let overlap: Vec<&String> = ahead.iter().filter(|file| to_come.contains(file)).collect();
        if !overlap.is_empty() {
            let why = format!("the merge would overwrite your uncommitted {}", listed(overlap));
            return refuse(why, "commit or stash that");
        }
        Ok(Landing { touched, ahead, tree })
    }

    /// Whether the checkout's files are the merged ones already, with nothing else uncommitted.
    pub fn holds_merge(&self, Landing { touched, ahead, .. }: &Landing) -> bool {
        let status = self.git(&["status", "--porcelain", "-z", "--untracked-files=all", "--no-renames"]).list();
        ahead == touched && status.is_ok_and(|files| files.len() == touched.len())
    }

    /// Commits the trial's tree on the current branch, and gives that commit. On an error nothing has changed.
    pub fn land(&self, trial: &TrialMerge, is_squashed: bool, message: &str) -> Result<String> {
        let Landing { touched, ahead, tree } = self.prepare_landing(trial)?;
        let as_user = |arguments: &[&str], input: &[u8]| {
            let output = Git::as_user(&self.top, arguments).output_from(input)?;
            let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
            let refusal =
                Error::failed(format!("git refused the merge, so nothing was changed:\n{}", clip(said.trim(), 3000)));
            output.status.success().then_some(()).ok_or(refusal.hint("mend that, then merge again"))
        };
        let hooks = self.active_hooks(&MERGE_HOOKS);
        as_user(&["update-index", "--add", "--remove", "-z", "--stdin"], &paths(&ahead))?;
        let _ = as_user(&["update-index", "-q", "--refresh"], &[]);
        let unstage = || self.git(&["reset", "--quiet"]).line();
        as_user(&["read-tree", "-m", "-u", &trial.head, &trial.commit], &[]).inspect_err(|_| drop(unstage()))?;
        let commit = || {
            if !is_squashed {
                std::fs::write(self.own_path("MERGE_HEAD")?, format!("{}\n", trial.tip)).cannot("begin the merge")?;
                // With this mode, git records both parents where it could have fast-forwarded.
                std::fs::write(self.own_path("MERGE_MODE")?, "no-ff").cannot("begin the merge")?;
                hooks.contains(&MERGE_HOOKS[0]).then(|| as_user(&["hook", "run", MERGE_HOOKS[0]], &[])).transpose()?;
            }
            as_user(&["commit", "--quiet", "--allow-empty", "--file=-"], message.as_bytes())
        };
        if let Err(error) = commit() {
            let restore =
                ["--literal-pathspecs", "restore", "-SW", "--pathspec-from-file=-", "--pathspec-file-nul", "-s", &tree];
            (!touched.is_empty()).then(|| self.git(&restore).line_from(&paths(&touched))).transpose()?;
            return unstage().and(Err(error));
        }
        if hooks.contains(&MERGE_HOOKS[1]) {
            let _ = as_user(&["hook", "run", MERGE_HOOKS[1], "--", if is_squashed { "1" } else { "0" }], &[]);
        }
        Ok(self.resolve("HEAD").unwrap_or_default())
    }

    fn differences(&self, from: &str, to: &str) -> Result<Vec<String>> {
        self.git(&["diff-tree", "-r", "--name-only", "-z", from, to]).list()
    }
}

fn paths(files: &[String]) -> Vec<u8> {
    files.iter().flat_map(|file| [file.as_str(), "\0"]).collect::<String>().into_bytes()
}
