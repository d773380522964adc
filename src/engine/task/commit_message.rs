//! Has a landed task's commit message written in the project's own style.

use super::TaskRunner;
use crate::agents::committer::{Subject, write_message};
use crate::checklist::TaskId;
use crate::error::Result;
use crate::run::{Change, Delivery};
use crate::text::clip;
use crate::workspace::Repository;

const EXAMPLES: usize = 10;
const MAX_DIFF_BYTES: usize = 12_000;

impl TaskRunner<'_> {
    pub(super) fn word_commit(&self, id: TaskId) -> Result<()> {
        let run = self.record.state();
        let (Some(Delivery { base, merging: None, .. }), Some(state)) = (&run.delivery, run.task(id)) else {
            return Ok(());
        };
        if !self.models.tuning().writes_commit_messages || Change::files(&state.changes).next().is_none() {
            return Ok(());
        }
        let history =
            base.as_ref().and_then(|base| Repository::around(&run.workspace).ok()?.messages(base, EXAMPLES).ok());
        // Redacted first, since a cut could leave half of a secret.
        let short = |text: &str, most| clip(self.log.secrets.redact(text).trim(), most);
        let subject = Subject {
            examples: history.iter().flatten().map(|message| short(message, 300)).collect(),
            objective: short(&run.objective, 1500),
            task: short(&state.task.description, 1000),
            diff: short(&self.workspace.diff(&state.changes)?, MAX_DIFF_BYTES.min(self.models.context_bytes() / 2)),
        };
        // The work has landed, and a plain message will do. An outage or a spent budget stops the next call too.
        let Ok(Some(message)) = write_message(&self.models.calls(Some(&state.task)), &subject) else { return Ok(()) };
        let message = self.log.secrets.redact(&message).into_owned();
        self.record.commit(Vec::new(), |run| run.update_task(id, |state| state.message = Some(message)))
    }
}
