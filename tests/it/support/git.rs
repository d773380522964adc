//! The user's own git, with no settings but the repository's.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::Project;

impl Project {
    /// Runs git in the workspace as the project's user, and returns its output without the final newline.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        let mut git = self.program("git");
        git.args(args).env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_OPTIONAL_LOCKS", "0");
        for role in ["AUTHOR", "COMMITTER"] {
            git.env(format!("GIT_{role}_NAME"), "User").env(format!("GIT_{role}_EMAIL"), "user@example.com");
        }
        self.hand_over();
        let output = git.output().unwrap();
        assert!(output.status.success(), "git {args:?} failed: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').to_owned()
    }

    /// Makes the workspace a repository on the branch `main`, with all its files committed.
    #[track_caller]
    pub fn init_repository(&self) -> &Self {
        self.git(&["init", "-q", "-b", "main", "--template="]);
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", "Start"]);
        self
    }

    /// Like [`Self::init_repository`], with the identity that a merge needs.
    pub fn init_own_repository(&self) -> &Self {
        self.init_repository().git(&["config", "user.name", "Owner"]);
        self.git(&["config", "user.email", "owner@example.com"]);
        self
    }

    #[track_caller]
    pub fn commit_file(&self, name: &str, content: &str) -> &Self {
        self.write(name, content).git(&["add", name]);
        self.git(&["commit", "-qm", &format!("Change {name}")]);
        self
    }

    pub fn add_hook(&self, hook: &str, script: &str) -> &Self {
        let name = format!(".git/hooks/{hook}");
        self.write(&name, format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(self.path(&name), Permissions::from_mode(0o755)).unwrap();
        self
    }

    /// An isolated run that writes one file, and the run's id.
    #[track_caller]
    pub fn isolated_run(&self, name: &str, content: &str, more: &[&str]) -> String {
        self.model.always("code_writer", super::fenced(content));
        let outcome = self.run_tasks(&[super::write_task(name)], &[&["--isolate"], more].concat()).exits(0);
        outcome.finished()["run"].as_str().unwrap().to_owned()
    }

    /// Adds settings under which the user's own `git commit` would fail or rewrite files.
    pub fn make_git_awkward(&self) -> &Self {
        let settings = [
            ("user.useConfigOnly", "true"),
            ("commit.gpgsign", "true"),
            ("gpg.program", "false"),
            ("core.autocrlf", "true"),
        ];
        for (key, value) in settings {
            self.git(&["config", key, value]);
        }
        for hook in ["pre-commit", "commit-msg", "post-checkout", "reference-transaction", "post-index-change"] {
            self.add_hook(hook, &format!("touch '{}'\nexit 1", self.path("hook-ran").display()));
        }
        self
    }

    /// [`Self::tree`] without what delivering a branch adds to the repository.
    pub fn checkout(&self) -> BTreeMap<String, String> {
        let delivery = [".git/objects", ".git/refs/heads/loopwright", ".git/logs/refs/heads/loopwright"];
        let is_delivery = |path: &str| delivery.iter().any(|folder| Path::new(path).starts_with(folder));
        self.tree().into_iter().filter(|(path, _)| !is_delivery(path)).collect()
    }

    /// The latest run's branch.
    #[track_caller]
    pub fn branch(&self) -> String {
        self.show()["branch"].as_str().expect("the run should have a branch").to_owned()
    }
}
