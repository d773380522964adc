//! `--report` and `--patch`: the files that a run hands to whoever started it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Args;

use super::view::Console;
use super::{open_store, output};
use crate::config::Settings;
use crate::engine::{Finished, current_report, late_warnings};
use crate::error::{Error, Result};
use crate::run::Run;
use crate::workspace::{Workspace, git_version};

#[derive(Args)]
pub struct Artifacts {
    /// Write the Markdown report to this file, whatever the verdict
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Write the changes to this file, for `git apply`
    #[arg(long, value_name = "FILE")]
    patch: Option<PathBuf>,
}

impl Artifacts {
    /// Refuses what could not be written later. It creates nothing.
    pub fn checked(self) -> Result<Self> {
        let check = |file: PathBuf| writable(&file).map_err(|cause| Error::usage(cannot_write(&file, &cause)));
        let check = |file| check(file).map_err(|error| error.hint("name a file in a folder that you may write in"));
        let (report, patch) = (self.report.map(check).transpose()?, self.patch.map(check).transpose()?);
        if report.is_some() && report == patch {
            return Err(Error::usage("--report and --patch name the same file").hint("give each its own"));
        }
        patch.as_ref().map(|_| git_version()).transpose()?;
        Ok(Self { report, patch })
    }

    /// Writes the files and the closing summary. The run's own error goes before a file's.
    pub fn conclude(&self, console: &Console, settings: &Settings, finished: Finished) -> Result<()> {
        let run = finished.run.clone();
        let verdict = console.conclude(finished);
        open_store().iter().flat_map(|store| late_warnings(store, &run)).for_each(|warning| output::warn(&warning));
        let report = self.report.iter().map(|file| write_report(file, settings, &run));
        let patch = self.patch.iter().map(|file| write_patch(file, settings, &run));
        let faults: Vec<Error> = report.chain(patch).filter_map(Result::err).collect();
        faults.iter().for_each(|fault| output::warn(&fault.message));
        let hint = format!("`loopwright resume {}` with the same flags writes it again", run.id);
        let missing = Error::failed("a file that you asked for was not written").hint(hint);
        verdict.and(if faults.is_empty() { Ok(()) } else { Err(missing) })
    }
}

fn write_report(file: &Path, settings: &Settings, run: &Run) -> Result<()> {
    let run = settings.secrets().redact_within(run.clone());
    replace(file, current_report(&open_store()?, &run)?.as_bytes())
}

fn write_patch(file: &Path, settings: &Settings, run: &Run) -> Result<()> {
    run.refuse_if_pruned()?;
    let workspace = Workspace::open(&run.workspace, open_store()?.folder(), &settings.config.snapshots)?;
    let patch = workspace.patch(&run.changes())?;
    for path in &patch.left_out {
        output::warn(&format!("{path} is left out of the patch: it is a secret file, or has no snapshot"));
    }
    replace(file, &patch.bytes)
}

/// The file's real path.
fn writable(file: &Path) -> io::Result<PathBuf> {
    let not_a_file = || io::Error::other("it is not a regular file");
    let file = file.canonicalize().or_else(|_| std::path::absolute(file))?;
    if file.as_os_str().as_encoded_bytes().ends_with(b"/") || (file.exists() && !file.is_file()) {
        return Err(not_a_file());
    }
    file.try_exists()?.then(|| File::options().append(true).open(&file)).transpose()?;
    let (folder, name) = file.parent().zip(file.file_name()).ok_or_else(not_a_file)?;
    tempfile::tempfile_in(folder)?;
    Ok(folder.canonicalize()?.join(name))
}

/// Follows no link that the run may have put in the way.
fn replace(file: &Path, content: &[u8]) -> Result<()> {
    let write = || {
        if file.parent().map(Path::canonicalize).transpose()?.as_deref() != file.parent() {
            return Err(io::Error::other("its folder has become a link"));
        }
        let _ = fs::remove_file(file);
        File::create_new(file)?.write_all(content)
    };
    write().map_err(|cause| Error::failed(cannot_write(file, &cause)))
}

fn cannot_write(file: &Path, cause: &io::Error) -> String {
    format!("cannot write {}: {cause}", file.display())
}
