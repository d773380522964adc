//! An inbox: each text or Markdown file in its folder becomes a run, once, and gets its report beside it.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tracing::warn;

use super::Job;
use super::notifier::Notifier;
use crate::error::{Error, IoContext, Result};
use crate::run::Run;
use crate::store::{Letter, Store};
use crate::text::read_input;

const REPORT_ENDING: &str = "report.md";
/// A file that was written this recently may not be whole.
const REST: Duration = Duration::from_millis(700);

pub(super) struct Inbox {
    job: Job,
    folder: PathBuf,
    notifier: Notifier,
    next_scan: Option<Instant>,
}

impl Inbox {
    pub fn new(job: Job, notifier: Notifier) -> Result<Self> {
        let folder = job.config.folder.clone().unwrap_or_default();
        let made = std::fs::create_dir_all(&folder).and_then(|()| folder.canonicalize());
        let folder = made.cannot(format_args!("create the inbox {}", folder.display()))?;
        if job.workspace.starts_with(&folder) {
            return Err(Error::usage(format!("the inbox {} is or holds its workspace", folder.display()))
                .hint("give it a folder of its own"));
        }
        Ok(Self { job, folder, notifier, next_scan: Some(Instant::now()) })
    }

    pub fn notice(&mut self, path: Option<&Path>) {
        if path.is_none_or(|path| path.starts_with(&self.folder)) {
            self.next_scan.get_or_insert(Instant::now() + REST);
        }
    }

    pub fn due(&self) -> Option<Instant> {
        self.next_scan.or(self.notifier.next_poll())
    }

    /// Whether it queued a run.
    pub fn collect(&mut self, store: &Store) -> Result<bool> {
        if self.due().is_none_or(|due| due > Instant::now()) {
            return Ok(false);
        }
        self.notifier.follow(if self.folder.is_dir() { std::slice::from_ref(&self.folder) } else { &[] });
        let entries = std::fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut letters: Vec<_> = entries
            .filter_map(|entry| {
                Some((entry.metadata().ok().filter(|found| found.is_file())?.modified().ok()?, entry.path()))
            })
            .filter(|(_, file)| is_letter(file))
            .collect();
        letters.sort();
        let (mut has_queued, mut next_scan) = (false, None);
        for (modified, file) in letters {
            if modified.elapsed().is_ok_and(|age| age < REST) {
                next_scan = Some(Instant::now() + REST / 2);
            } else {
                has_queued |= self.read(store, &file)?;
            }
        }
        self.next_scan = next_scan;
        Ok(has_queued)
    }

    fn read(&self, store: &Store, file: &Path) -> Result<bool> {
        let text = read_input(file);
        let digest = blake3::hash(text.as_ref().unwrap_or_else(|refusal| &refusal.message).as_bytes()).to_hex();
        // Two letters may differ only in their extension.
        let has_twin =
            file.extension().is_some_and(|extension| extension != "md") && file.with_extension("md").exists();
        let report =
            if has_twin { file.with_added_extension(REPORT_ENDING) } else { file.with_extension(REPORT_ENDING) };
        let letter = Letter { path: &file.to_string_lossy(), digest: &digest, report: &report.to_string_lossy() };
        match text {
            _ if store.has_read(&letter)? => Ok(false),
            Ok(text) if text.trim().is_empty() => Ok(false),
            Ok(text) => self.job.enqueue(store, &store.job(&self.job.key)?, &text, None, Some(letter)).map(|_| true),
            Err(Error { message, hint, .. }) => {
                warn!(job = self.job.config.name, "{message}");
                write_report(&report, &format!("# Not run\n\n    {message}: {}\n", hint.unwrap_or_default()));
                store.mark_read(&letter).map(|()| false)
            }
        }
    }
}

fn is_letter(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    [".md", ".markdown", ".txt"].iter().any(|ending| name.ends_with(ending))
        && !name.starts_with(['.', '~'])
        && !name.ends_with(&format!(".{REPORT_ENDING}"))
}

pub(super) fn deliver_report(store: &Store, run: &Run, place: &Path) {
    match crate::engine::report_of(store, run) {
        Ok(report) => write_report(place, &report),
        Err(fault) => warn!(run = run.id, "cannot make the report: {fault}"),
    }
}

/// Renaming replaces a link that may stand there, instead of writing through it.
fn write_report(place: &Path, report: &str) {
    use std::io::Write;
    use std::os::unix::fs::PermissionsExt;
    let mut builder = tempfile::Builder::new();
    let scratch = builder.permissions(PermissionsExt::from_mode(0o666)).tempfile_in(place.parent().unwrap_or(place));
    let written =
        scratch.and_then(|mut file| file.write_all(report.as_bytes()).and_then(|()| Ok(file.persist(place)?)));
    let _ = written.inspect_err(|cause| warn!("cannot write the report {}: {cause}", place.display()));
}
