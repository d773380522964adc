//! What one command may read outside the workspace, and what it missed there.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use super::{Job, Outcome, Sandbox};
use crate::text::pattern;

/// With more secret files than this to hide, the folders stay closed.
const MAX_HIDDEN: usize = 1000;
const MAX_NAMED: usize = 5;
const MAX_EXAMINED: usize = 200;

/// The places around the workspace that its project needs, by their real paths.
#[derive(Clone, Default)]
pub struct Outside {
    pub readable: Vec<PathBuf>,
    /// The secret files in those.
    pub hidden: Vec<PathBuf>,
    /// The links on the way to them, each with its text.
    pub links: Vec<(PathBuf, PathBuf)>,
    /// Where links to dependencies lead that were not followed.
    pub closed: Vec<PathBuf>,
    /// Cargo would build in a folder above, which is read-only.
    pub has_cargo_workspace: bool,
}

impl Outside {
    fn is_open(&self) -> bool {
        self.hidden.len() <= MAX_HIDDEN
    }
}

impl Sandbox {
    pub(super) fn readable_outside<'j>(&self, job: &'j Job) -> impl Iterator<Item = PathBuf> + use<'j> {
        let (outside, state) = (&job.shields.outside, self.state_folder.canonicalize().unwrap_or_default());
        let workspace = self.workspace.clone();
        // Of the state folder, only the private copy that the workspace lies in.
        let is_allowed = move |path: &&PathBuf| !path.starts_with(&state) || workspace.starts_with(path);
        outside.readable.iter().filter(|_| outside.is_open()).filter(is_allowed).cloned()
    }

    /// Without what the user has opened by name, or for writing.
    pub(super) fn hidden_outside(&self, outside: &Outside) -> Vec<PathBuf> {
        let real = |paths: &[PathBuf]| paths.iter().filter_map(|path| path.canonicalize().ok()).collect::<Vec<_>>();
        let (read, write) = (real(&self.config.read), real(&self.config.write));
        let is_hidden = |file: &&PathBuf| {
            outside.is_open() && !read.contains(file) && !write.iter().any(|folder| file.starts_with(folder))
        };
        outside.hidden.iter().filter(is_hidden).cloned().collect()
    }

    /// For the user alone: the paths that a failed command wanted and the sandbox withheld, each told once.
    pub fn withheld_from(&self, job: &Job, outcome: &Outcome) -> Vec<String> {
        if outcome.passed() || !["bubblewrap", "landlock", "sandbox-exec"].contains(&self.name().as_str()) {
            return Vec::new();
        }
        let is_in = |folders: &[PathBuf], path: &Path| folders.iter().any(|folder| path.starts_with(folder));
        let (readable, writable) = (self.readable(job), self.writable(job));
        let barred = [self.forbidden(), job.shields.outside.hidden.clone()].concat();
        let home = dirs::home_dir().unwrap_or_default();
        let is_candidate = |path: &PathBuf| {
            !is_in(&writable, path)
                && !is_in(&barred, path)
                && !home.starts_with(path)
                && !["/proc", "/dev", "/sys"].iter().any(|special| path.starts_with(special))
        };
        let named = |complaint| self.paths_named(&outcome.output, complaint);
        let unseen = named(pattern!(
            r"(?i)no such file|not found|permission denied|ENOENT|EACCES|cannot find|can't open|cannot open|not a git repo"
        ));
        // Landlock refuses a write as it does a read.
        let unwritten = named(pattern!(r"(?i)read-only file system|EROFS|permission denied|EACCES"));
        let mut hidden: Vec<PathBuf> = unseen.into_iter().filter_map(|path| path.canonicalize().ok()).collect();
        hidden.extend(job.shields.outside.closed.iter().cloned());
        hidden.retain(|path| is_candidate(path) && !is_in(&readable, path) && !self.workspace.starts_with(path));
        let is_opened = |path: &PathBuf| is_candidate(path) && is_in(&job.shields.outside.readable, path);
        let read_only = unwritten.into_iter().filter(is_opened);
        let read_only =
            read_only.filter_map(|path| Some(path.ancestors().find(|it| it.exists())?.to_owned())).collect();

        let mut told = self.told.lock();
        let mut tell = |paths: Vec<PathBuf>, what: &str, remedy: &str| {
            let new = paths.into_iter().filter(|path| told.insert(path.clone())).take(MAX_NAMED);
            let names: Vec<String> = new.map(|path| path.to_string_lossy().into_owned()).collect();
            let setting = format!("{remedy} = {}", serde_json::json!(names));
            (!names.is_empty()).then(|| {
                format!("a command failed, and the sandbox {what} {}; if it needs that, {setting}", names.join(", "))
            })
        };
        tell(hidden, "hides", "set sandbox.read")
            .into_iter()
            .chain(tell(read_only, "lets it only read", "choose a wider --workspace, or set sandbox.write"))
            .collect()
    }

    /// The paths in the lines that make this complaint, and in the lines before, where some tools put them.
    fn paths_named(&self, output: &str, complaint: &regex::Regex) -> BTreeSet<PathBuf> {
        let lines: Vec<&str> = output.lines().collect();
        let complaints = lines.iter().enumerate().filter(|(_, line)| complaint.is_match(line));
        let near = complaints.filter_map(|(at, _)| lines.get(at.saturating_sub(3)..=at)).flatten();
        let path = pattern!(r#"(?:^|[\s'"`(=‘])((?:\.\.)?/[^\s'"`:,()’]+)"#);
        // A path with a line number is the code that complains.
        let is_frame = |rest: &str| pattern!(r#"^(?::|", line )[0-9]"#).is_match(rest);
        let words = near.flat_map(|line| {
            path.captures_iter(line).filter_map(|found| found.get(1)).filter(|word| !is_frame(&line[word.end()..]))
        });
        words.take(MAX_EXAMINED).map(|word| without_dots(&self.workspace.join(word.as_str()))).collect()
    }
}

fn without_dots(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut plain, part| {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
        plain
    })
}
