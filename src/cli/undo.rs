use clap::Args;

use super::{Common, output};
use crate::checklist::TaskId;
use crate::engine::{UndoRequest, Undone, undo};
use crate::error::Result;
use crate::path::RelPath;
use crate::text::{counted, title};

#[derive(Args)]
pub struct Undo {
    /// [default: the latest in this workspace]
    run: Option<String>,
    /// Only this task
    #[arg(long, value_name = "ID")]
    task: Option<TaskId>,
    /// Bring undone work back, and never undo
    #[arg(long)]
    bring_back: bool,
    /// Also revert files where your later edits overlap the change; a copy of each is kept
    #[arg(long)]
    force: bool,
}

impl Undo {
    pub fn execute(self, common: &Common) -> Result<()> {
        let (_, run) = common.find_run(self.run.as_deref())?;
        let request = UndoRequest { task: self.task, undone: self.bring_back.then_some(false), force: self.force };
        let undone = undo(&common.draft()?.for_files()?, &run, request)?;
        undone.warnings.iter().for_each(|warning| output::warn(warning));
        if common.json {
            output::print_json(&undone)
        } else {
            output::print(&self.account(&undone))
        }
        Ok(())
    }

    fn account(&self, Undone { run, undone, files, conflicts, kept, replaced, .. }: &Undone) -> String {
        let names = |paths: &[RelPath]| title(&paths.iter().map(RelPath::as_str).collect::<Vec<_>>().join(", "), 300);
        let what = self.task.map_or(format!("run {run}"), |id| format!("task {id} of run {run}"));
        let part = if conflicts.is_empty() {
            ""
        } else if files.is_empty() {
            " nothing of"
        } else {
            " part of"
        };
        let mut lines = vec![format!("{}{part} {what}.", if *undone { "Undid" } else { "Brought back" })];
        if !files.is_empty() {
            lines.push(format!("Changed {}: {}", counted(files.len(), "file"), names(files)));
        }
        if !conflicts.is_empty() {
            lines.push(format!("Left as they are, since later edits overlap the change: {}", names(conflicts)));
            lines.push(
                "To complete this, take those edits out and repeat it, or add --force, which keeps copies.".to_owned(),
            );
        }
        lines.extend(kept.iter().map(|copy| format!("Kept a copy of an overwritten file: {}", copy.display())));
        lines.extend(replaced.iter().flat_map(crate::run::Replaced::notice));
        let is_reversible = conflicts.is_empty() && !self.bring_back;
        lines.extend(is_reversible.then(|| "The same command again reverses this.".to_owned()));
        lines.join("\n")
    }
}
