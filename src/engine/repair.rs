//! A red final check leads to a bounded number of further tasks.

use super::Engine;
use crate::checklist::{Checklist, Task};
use crate::config::Profile;
use crate::error::Result;
use crate::events::Event;
use crate::gate::Protection;
use crate::path::RelPath;
use crate::run::{Run, TaskState};
use crate::syntax::Language;
use crate::text::pattern;

impl Engine<'_> {
    /// Whether there are new tasks to do.
    pub(super) fn plan_repair(&self) -> Result<bool> {
        let run = self.state();
        let limits = &self.settings.config.limits;
        let Some(failure) = run.latest.as_ref().map(|check| check.output.as_str()) else { return Ok(false) };
        if run.is_research()
            || run.repair_rounds >= limits.repairs
            || run.tasks.len() >= limits.tasks
            || run.first_failed().is_some()
        {
            return Ok(false);
        }
        let suspect = self.suspect(&run, failure)?;
        let lacks_a_file = pattern!("No module named|Cannot find module|No such file").is_match(failure);
        if suspect.is_none() && self.exhausted_file(&run).is_some() && !lacks_a_file {
            return Ok(false);
        }
        // A user's own checklist is run as it is, unplanned.
        let planned = if run.given_checklist {
            Checklist::default()
        } else {
            self.ask_planner(&run, None, Some(failure))?.unwrap_or_default()
        };
        let (mut plan, known): (_, Vec<Task>) = (planned, run.tasks.iter().map(|state| state.task.clone()).collect());
        let mut events = self.tidy(&mut plan, &run, &known)?;
        plan.tasks.truncate(limits.tasks - known.len());
        if plan.tasks.is_empty() {
            let Some(suspect) = suspect else {
                return self.commit(events, |_| {}).map(|()| false);
            };
            plan.tasks.push(Task {
                description: format!("Repair {suspect} so that the check passes"),
                file_path: Some(suspect.to_string()),
                ..Task::default()
            });
        }
        plan.renumber(run.next_task_id());
        events.push(Event::Planned { tasks: plan.tasks.clone(), repair: true });
        self.commit(events, |run| {
            run.repair_rounds += 1;
            run.tasks.extend(plan.tasks.into_iter().map(|task| TaskState { is_repair: true, ..TaskState::new(task) }));
        })?;
        Ok(true)
    }

    /// The code of a small model's only task has had all its samples, and a repair would be more of the same.
    fn exhausted_file<'r>(&self, run: &'r Run) -> Option<&'r RelPath> {
        let [only] = &run.tasks[..] else { return None };
        let code = only.changes.iter().map(|change| &change.path).find(|path| Language::of(path).is_some());
        code.filter(|_| only.provisional && self.choice.profile == Profile::Small)
    }

    /// The file likeliest to be at fault: the last that the failure names, else one that the run changed.
    fn suspect(&self, run: &Run, failure: &str) -> Result<Option<RelPath>> {
        let protection = Protection::new(run, &self.settings)?;
        let changed = run
            .landed()
            .into_iter()
            .rev()
            .flat_map(|state| &state.changes)
            .filter(|change| !change.is_folder() && change.after.is_some());
        let files = self.workspace.files();
        let mut suspects = files.clone();
        suspects.retain(|path| crate::text::mentions(failure, path.as_str()));
        suspects.sort_by_key(|path| std::cmp::Reverse(failure.rfind(path.as_str())));
        suspects.extend(changed.map(|change| change.path.clone()));
        if self.choice.profile == Profile::Small {
            suspects.extend(
                self.rank(&files, failure)?.into_iter().map(|hit| hit.path).filter(|path| Language::of(path).is_some()),
            );
        }
        suspects.retain(|path| !run.is_write_up(path));
        suspects.retain(|path| !protection.covers(path) && !path.is_test() && Some(path) != self.exhausted_file(run));
        let repairs_of = |path: &RelPath| {
            run.tasks
                .iter()
                .filter(|state| state.is_repair && state.task.file_path.as_deref() == Some(path.as_str()))
                .count()
        };
        Ok(suspects.into_iter().min_by_key(repairs_of))
    }
}
