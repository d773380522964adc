use std::process::Command;

use proptest::prelude::*;
use tempfile::TempDir;

use super::*;
use crate::config::SnapshotConfig;

const ONE_COMMIT: &str = "git init -q --template= -b main; mkdir .git/hooks; echo mine > .git/hooks/pre-push; \
    echo a > a; git add a; git commit -qm one";
const COMMIT: &str = "echo b > b; git add b; git commit -qm two";

struct Fixture {
    folder: TempDir,
    workspace: Workspace,
}

impl Fixture {
    fn guarded(setup: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let top = folder.path().canonicalize().unwrap();
        for name in ["work", "outside"] {
            fs::create_dir(top.join(name)).unwrap();
        }
        let workspace = Workspace::open(&top.join("work"), &top.join("state"), &SnapshotConfig::default()).unwrap();
        let fixture = Self { folder, workspace };
        fixture.sh(&format!("echo other > ../outside/pre-push; {ONE_COMMIT}; {setup}"));
        fixture.guard();
        fixture
    }

    /// Every name, kind, mode and content.
    fn fingerprint(&self) -> String {
        self.sh("find . ../outside -exec ls -ld {} + | awk '{print $1, $9, $11}' | sort; \
            find . ../outside -type f -exec cksum {} + | sort")
    }

    fn guard(&self) {
        self.workspace.guard_repositories(&self.workspace.snapshot().unwrap().repositories).unwrap();
    }

    fn restore(&self, keep_commits: bool) -> Vec<String> {
        self.workspace.restore_repositories(keep_commits).unwrap()
    }

    #[track_caller]
    fn sh(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(self.workspace.root()).env_clear();
        shell.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.folder.path());
        for key in ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"] {
            shell.env(key, "test");
        }
        let output = shell.env("GIT_CONFIG_NOSYSTEM", "1").output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    #[track_caller]
    fn undoes(&self, damage: &str, expected: &[&str]) {
        let before = self.fingerprint();
        for keep_commits in [false, true] {
            self.guard();
            self.sh(damage);
            assert_eq!(self.restore(keep_commits), expected, "{damage}, {keep_commits}");
            assert_eq!(self.fingerprint(), before, "{damage}, {keep_commits}");
        }
    }
}

#[test]
fn damage_is_undone_and_named() {
    let fixture = Fixture::guarded(":");
    fixture.undoes(":", &[]);
    fixture.undoes("echo x > .git/hooks/pre-commit", &[".git/hooks/pre-commit"]);
    fixture.undoes("echo evil > .git/hooks/pre-push", &[".git/hooks/pre-push"]);
    fixture.undoes("chmod +x .git/hooks/pre-push", &[".git/hooks/pre-push"]);
    fixture.undoes("git config core.pager x", &[".git/config"]);
    fixture.undoes("mkdir .git/info; echo x > .git/info/attributes", &[".git/info/attributes"]);
    fixture.undoes("rm .git/config; mkdir .git/config; touch .git/config/x", &[".git/config"]);
    fixture.undoes("rm .git/config; mkfifo .git/config", &[".git/config"]);
    fixture.undoes("chmod 0 .git/hooks .git", &[".git"]);
    fixture.undoes("rm -rf .git", &[".git"]);
    fixture.undoes("echo junk > .git/HEAD", &[".git/HEAD"]);
    fixture.undoes("rm -r .git/refs/heads", &[".git/refs/heads"]);
    fixture.undoes("rm -rf .git/objects", &[".git/objects"]);
    let blob = ".git/objects/78/981922613b2afb6025042ff6bd878ac1994e85";
    fixture.undoes(&format!("chmod +w {blob}; echo x > {blob}"), &[blob]);
    fixture.undoes("rm -rf .git/objects/78", &[".git/objects/78"]);
}

#[test]
fn no_link_is_followed() {
    let fixture = Fixture::guarded("mkdir sub; echo 'gitdir: ../.git' > sub/.git");
    fixture.undoes("rm -r .git/hooks; ln -s ../../outside .git/hooks", &[".git/hooks"]);
    fixture.undoes("ln -sf ../../outside/pre-push .git/config", &[".git/config"]);
    fixture.undoes("rm -rf .git; ln -s ../outside .git", &[".git"]);
    fixture.undoes("rm -r sub; ln -s ../outside sub", &["sub/.git"]);
    fixture.undoes("echo 'gitdir: x' > sub/.git", &["sub/.git"]);
    fixture.undoes("rm sub/.git; git init -q sub", &["sub/.git"]);
}

#[test]
fn a_submodule_is_guarded_like_its_parent() {
    let fixture = Fixture::guarded(
        "git clone -q . ../source; git -c protocol.file.allow=always submodule -q add ../source lib/hooks",
    );
    fixture.undoes("git -C lib/hooks config core.pager x", &[".git/modules/lib/hooks/config"]);
    fixture.undoes("rm -rf .git/modules", &[".git/modules"]);
    fixture.guard();
    fixture.sh(&format!("cd lib/hooks; {COMMIT}"));
    assert_eq!(fixture.restore(true), [""; 0]);
}

#[test]
fn a_commit_stands_during_a_check_even_on_a_branch_named_like_a_setting() {
    let fixture = Fixture::guarded(":");
    fixture.sh(&format!("git checkout -qb hooks/config; {COMMIT}; git pack-refs --all; touch .git/hooks/x"));
    assert_eq!(fixture.restore(true), [".git/hooks/x"]);
    assert_eq!(fixture.sh("git log --format=%s"), "two\none\n");
}

#[test]
fn a_commands_commit_is_taken_back_but_not_lost() {
    let fixture = Fixture::guarded(":");
    fixture.sh(COMMIT);
    assert!(fixture.restore(false).contains(&".git/index".to_owned()));
    assert_eq!(fixture.sh("git log --format=%s; git status --short"), "one\n?? b\n");
    let kept = "git log --format=%s $(cat ../state/workspaces/*/kept/*/.git/refs/heads/main)";
    assert_eq!(fixture.sh(kept), "two\none\n");
}

#[test]
fn a_repository_started_afresh_is_no_commit() {
    let fixture = Fixture::guarded(":");
    fixture.sh(&format!("rm -rf .git; git init -q -b main; {COMMIT}"));
    fixture.restore(true);
    assert_eq!(fixture.sh("git fsck --no-dangling; git log --format=%s"), "one\n");
}

#[test]
fn a_refreshed_index_and_a_lock_are_not_reported() {
    for version in [2, 4] {
        let setup = format!("{COMMIT}; git update-index --index-version {version}; touch .git/config.lock");
        let fixture = Fixture::guarded(&setup);
        let before = fixture.sh("cksum .git/index");
        assert_ne!(fixture.sh("rm .git/config.lock; touch -t 200101010000 a; git status -s; cksum .git/index"), before);
        assert_eq!(fixture.restore(false), [""; 0]);
    }
}

#[test]
fn a_guard_holds_until_it_is_restored_and_no_longer() {
    let fixture = Fixture::guarded(":");
    fixture.sh("touch .git/hooks/planted");
    fixture.guard();
    fixture.restore(false);
    fixture.sh("touch .git/hooks/users");
    assert_eq!(fixture.restore(false), [""; 0]);
    assert_eq!(fixture.sh("ls .git/hooks"), "pre-push\nusers\n");
}

#[test]
fn a_large_pack_survives_removal_and_its_loss_is_told() {
    let pack = format!(".git/objects/pack/pack-{}.pack", "0".repeat(40));
    let fixture = Fixture::guarded(&format!("dd if=/dev/null of={pack} bs=1048576 seek=16"));
    fixture.sh(&format!("rm {pack}"));
    assert_eq!(fixture.restore(true), std::slice::from_ref(&pack));
    let fixture = Fixture::guarded(&format!("dd if=/dev/null of={pack} bs=1048576 seek=16"));
    fixture.sh(&format!(": > {pack}"));
    assert!(fixture.workspace.restore_repositories(true).unwrap_err().message.contains(&pack));
    assert_eq!(fixture.restore(true), [""; 0]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, ..crate::testing::seeded_cases() })]

    #[test]
    fn any_damage_is_undone(acts in prop::collection::vec((0..5usize, 0..8usize), 1..6)) {
        let fixture = Fixture::guarded(":");
        let before = fixture.fingerprint();
        let places = ["hooks", "config", "refs", "HEAD", "objects", "index", "logs", "new"];
        let verbs = [":", "echo x >", "mkdir", "ln -s ../../outside", "mkfifo"];
        for (verb, place) in acts {
            fixture.sh(&format!("rm -rf .git/{1}; {0} .git/{1}", verbs[verb], places[place]));
        }
        fixture.restore(false);
        prop_assert_eq!(fixture.fingerprint(), before);
    }

    #[test]
    fn a_damaged_index_is_read_safely(count in 1..4u8, version in 2..5u8, rest: Vec<u8>) {
        let index = [b"DIRC", &[0, 0, 0, version, 0, 0, 0, count][..], &rest].concat();
        prop_assert!(!index::stage_the_same(&index, b"DIRC\0\0\0\x02\0\0\0\0"));
    }
}
