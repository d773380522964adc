//! The sandboxes and the users that a test of safety runs under.

use std::fs;
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::Path;
use std::process::Command;

use super::Project;

pub(super) const NOBODY: u32 = 65534;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Backend {
    /// Left to the program, as it is outside [`each_confinement`].
    Auto,
    Bubblewrap,
    Landlock,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum User {
    Current,
    /// Only root can become this user.
    Nobody,
}

/// Runs the test on a fresh project in each sandbox, as the current user and, if that is root, as an ordinary one.
pub fn each_confinement(test: impl Fn(&Project)) {
    let is_root = rustix::process::geteuid().is_root();
    for backend in [Backend::Bubblewrap, Backend::Landlock] {
        for user in [User::Current, User::Nobody].into_iter().filter(|&user| is_root || user == User::Current) {
            let _named = NamedOnFailure(backend, user);
            test(&Project::confined(backend, user));
        }
    }
}

struct NamedOnFailure(Backend, User);

impl Drop for NamedOnFailure {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("--- failed under {:?} as the user {:?}", self.0, self.1);
        }
    }
}

impl User {
    pub(super) fn can_reach(self, path: &Path) -> bool {
        let is_open = |path: &Path| path.metadata().is_ok_and(|metadata| metadata.mode() & 0o001 != 0);
        path.exists() && (self == Self::Current || path.ancestors().all(is_open))
    }
}

/// Puts the binary where anyone may run it, since the checkout may lie in a private folder.
pub(super) fn share_binary(binary: &Path, to: &Path) {
    if binary.metadata().unwrap().mode() & 0o005 != 0o005 || fs::hard_link(binary, to).is_err() {
        // A copy written by this process could still be open in another test's fork, and so be busy.
        assert!(Command::new("install").args(["-m", "755"]).arg(binary).arg(to).status().unwrap().success());
    }
}

/// Gives the ordinary user all that is below `path`. A running program may remove files meanwhile.
pub(super) fn hand_over(path: &Path, except: &Path) {
    let Some(metadata) = path.symlink_metadata().ok().filter(|_| path != except) else { return };
    if metadata.uid() != NOBODY {
        let _ = lchown(path, Some(NOBODY), Some(NOBODY));
    }
    if metadata.is_dir() {
        fs::read_dir(path).into_iter().flatten().flatten().for_each(|entry| hand_over(&entry.path(), except));
    }
}
