//! Runs the `git` program on the user's repository, as a rule without its hooks.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use super::Workspace;
use crate::error::{Error, Result};
use crate::path::RelPath;
use crate::text::title;

const NEUTRAL: [&str; 5] = [
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "core.safecrlf=false",
    "core.splitIndex=false",
    "core.sparseCheckout=false",
];

pub(super) struct Git(Command);

impl Git {
    pub fn new(folder: &Path, arguments: &[&str]) -> Self {
        let neutral: Vec<&str> = NEUTRAL.iter().flat_map(|setting| ["-c", setting]).collect();
        let Self(mut git) = Self::as_user(folder, &[&neutral, arguments].concat());
        // In its own group, Ctrl-C does not leave it half done.
        git.env("GIT_OPTIONAL_LOCKS", "0").process_group(0);
        Self(git)
    }

    /// With the user's settings and hooks, and their terminal for a key's passphrase.
    pub fn as_user(folder: &Path, arguments: &[&str]) -> Self {
        let mut git = Command::new("git");
        git.current_dir(folder).args(arguments);
        // These are set when Loopwright itself is started by a hook.
        git.env_remove("GIT_DIR").env_remove("GIT_INDEX_FILE").env_remove("GIT_WORK_TREE");
        Self(git)
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.0.arg(argument);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    pub fn line(self) -> Result<String> {
        self.line_from(&[])
    }

    pub fn line_from(self, input: &[u8]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes_from(input)?).trim_end_matches('\n').to_owned())
    }

    /// What it prints with `-z`.
    pub fn list(self) -> Result<Vec<String>> {
        Ok(self.line()?.split_terminator('\0').map(str::to_owned).collect())
    }

    /// Whatever its status.
    pub fn output_from(mut self, input: &[u8]) -> Result<Output> {
        let missing = |cause| Error::usage(format!("cannot run git: {cause}")).hint("install git");
        let piped = self.0.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().map_err(missing)?;
        let stdin = child.stdin.take();
        std::thread::scope(|scope| {
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
            child.wait_with_output().map_err(missing)
        })
    }

    pub fn bytes_from(self, input: &[u8]) -> Result<Vec<u8>> {
        let output = self.output_from(input)?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let cause = title(&String::from_utf8_lossy(&output.stderr), 300);
        Err(Error::paused(format!("git failed: {cause}")).hint("mend that, then run `loopwright resume`"))
    }
}

pub fn git_version() -> Result<String> {
    Git::new(Path::new("/"), &["--version"]).line()
}

impl Workspace {
    /// Sorted.
    fn tracked(&self) -> &[String] {
        self.tracked.get_or_init(|| Git::new(&self.root, &["ls-files", "-z"]).list().unwrap_or_default())
    }

    pub(super) fn tracks_anything(&self) -> bool {
        !self.tracked().is_empty()
    }

    pub(super) fn tracks(&self, path: &RelPath) -> bool {
        self.tracked().binary_search_by(|tracked| tracked.as_str().cmp(path.as_str())).is_ok()
    }

    /// Whether the user's repository tracks a file in this folder.
    pub(super) fn tracks_inside(&self, folder: &str) -> bool {
        let tracked = self.tracked();
        let prefix = format!("{folder}/");
        tracked.get(tracked.partition_point(|path| *path < prefix)).is_some_and(|path| path.starts_with(&prefix))
    }

    /// Those of `paths` that git would not add.
    pub(super) fn ignored(&self, paths: &[&str]) -> Vec<String> {
        let input: String = paths.iter().flat_map(|path| ["./", path, "\0"]).collect();
        // It fails where nothing is ignored.
        let listing = Git::new(&self.root, &["check-ignore", "-z", "--stdin"]).line_from(input.as_bytes());
        let listing = listing.unwrap_or_default();
        listing.split_terminator('\0').map(|path| path.trim_start_matches("./").to_owned()).collect()
    }
}
