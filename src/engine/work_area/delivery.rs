//! `--commit` and `--isolate`: a branch that follows the run's landed tasks, and a private copy to work in.

use super::WorkArea;
use crate::error::{Error, Result};
use crate::events::Event;
use crate::run::{BRANCH_PREFIX, Change, Delivery, Run, TaskState};
use crate::text::{clip, inert, listed, title};
use crate::workspace::{COMMIT_HOOKS, Repository, Workspace};

/// Fixes the branch and the commit that it starts from.
pub fn prepare_delivery(run: &Run) -> Result<Option<Delivery>> {
    let options = &run.options;
    if !options.commit && !options.isolate {
        return Ok(None);
    }
    let name = options.git_ref.as_deref().unwrap_or("HEAD");
    let base = Repository::around(&run.workspace)?.resolve(name);
    if options.isolate && base.is_none() {
        return Err(Error::usage(format!("{name} names no commit to copy"))
            .hint("make a first commit, or name a branch, tag or commit with --ref"));
    }
    Ok(Some(Delivery { branch: format!("{BRANCH_PREFIX}{}", run.id), base, ..Delivery::default() }))
}

/// Makes an isolated run's copy, unless it has one.
pub fn make_copy(run: &mut Run, origin: &Workspace) -> Result<()> {
    let (place, isolate) = (origin.place_for_copy(run.copy_name()), run.options.isolate);
    if let Some(Delivery { base: Some(base), copy: copy @ None, .. }) = run.delivery.as_mut().filter(|_| isolate) {
        *copy = Some(Repository::around(origin.root())?.copy_to(&place, base)?);
    }
    Ok(())
}

impl WorkArea<'_> {
    /// Brings the branch up to date with the landed tasks. Safe to repeat after a crash.
    pub fn deliver(&self) -> Result<()> {
        let _landing = self.landing.lock();
        let run = self.record.state();
        let Some(Delivery { branch, base, start, merging, .. }) = &run.delivery else { return Ok(()) };
        let repository = Repository::around(&run.workspace)?;
        let mut tip = None;
        for state in run.landed() {
            if state.delivered {
                tip = state.commit.clone().or(tip);
                continue;
            }
            let (id, parent) = (state.task.id, tip.as_deref().or(base.as_deref()));
            let words = state.message.clone().unwrap_or_else(|| plain_message(&run, state));
            // A forge acts on what a commit's message mentions.
            let words = if run.is_for_remote() { crate::forge::defused(&words) } else { words };
            let message = inert(&format!("{words}\n\nLoopwright-Run: {}, task {id}\n", run.id));
            let commit = repository.commit(&self.workspace, parent, &state.changes, &message)?;
            let left_out = commit.left_out.iter().map(|path| Event::Warning {
                message: format!("{path} is left out of the commit: its change rests on your uncommitted work"),
            });
            let lost = commit.private.iter().filter(|_| run.options.isolate).take(20).map(|path| Event::Warning {
                message: format!("{path} is ignored or secret, so the branch will not have it"),
            });
            let nested = (!commit.nested.is_empty()).then(|| {
                let files = listed(&commit.nested);
                format!("the branch will not have {files}: what lies in a submodule or nested repository needs a commit there")
            });
            let hooks =
                if commit.id.is_some() && tip.is_none() { repository.active_hooks(&COMMIT_HOOKS) } else { Vec::new() };
            let skipped = (!hooks.is_empty())
                .then(|| format!("the commits on {branch} are made without running your hooks: {}", listed(hooks)));
            let notes = nested.into_iter().chain(skipped).map(|message| Event::Warning { message });
            let committed = commit.id.iter().filter(|_| merging.is_none()).map(|commit| Event::Committed {
                task: id,
                branch: branch.clone(),
                commit: commit.clone(),
            });
            self.record.commit(left_out.chain(lost).chain(notes).chain(committed).collect(), |run| {
                run.update_task(id, |state| (state.delivered, state.commit) = (true, commit.id.clone()));
            })?;
            tip = commit.id.or(tip);
        }
        let is_ours = |now: &Option<String>| now == start || run.states().any(|state| state.commit == *now);
        self.move_branch(&repository, branch, self.record.state().tip(), is_ours)?;
        self.log.front.checkpoint()
    }

    /// For a run that makes its branch fit another: puts all of its work on the branch, as one merge commit.
    pub fn conclude_merge(&self) -> Result<()> {
        let run = self.record.state();
        let Some(Delivery { branch, base: Some(base), start: Some(start), merging: Some(merging), .. }) = &run.delivery
        else {
            return Ok(());
        };
        let (repository, last) = (Repository::around(&run.workspace)?, run.last_commit().unwrap_or(base));
        let marked = repository.marked_conflicts(last, &merging.conflicts);
        if !marked.is_empty() {
            return Err(Error::failed(format!("conflicts are still marked in {}", listed(marked)))
                .hint(format!("the branch is as it was; `git merge {branch}` lets you resolve them")));
        }
        let message = inert(&format!("Merge branch '{}' into {branch}\n\nLoopwright-Run: {}\n", merging.name, run.id));
        let commit = repository.commit_tree(&format!("{last}^{{tree}}"), &[start, &merging.commit], &message)?;
        self.record.commit(Vec::new(), |run| {
            let merging = run.delivery.iter_mut().flat_map(|delivery| &mut delivery.merging);
            merging.for_each(|merging| _ = merging.result.get_or_insert(commit.clone()));
        })?;
        self.deliver()
    }

    fn move_branch(
        &self,
        repository: &Repository,
        branch: &str,
        tip: Option<&str>,
        is_ours: impl Fn(&Option<String>) -> bool,
    ) -> Result<()> {
        let now = repository.tip_of(branch);
        if now.as_deref() == tip {
            return Ok(());
        }
        if (now.is_none() || is_ours(&now)) && !repository.is_checked_out(branch) {
            return repository.move_branch(branch, now.as_deref(), tip);
        }
        let place = tip.map(|tip| format!("; the run's work is commit {tip}")).unwrap_or_default();
        self.log.warn(format!("{branch} is checked out or has commits of yours, so it was not moved{place}"))
    }
}

/// For where no model has written one.
fn plain_message(run: &Run, TaskState { task, changes, .. }: &TaskState) -> String {
    let (subject, objective) = (title(&task.description, 72), clip(run.objective.trim(), 1000));
    let whole = Some(clip(task.description.trim(), 1000)).filter(|whole| *whole != subject && *whole != objective);
    let why = (objective != subject).then(|| format!("For the objective: {objective}"));
    let files = format!("Changes {}.", listed(Change::files(changes)));
    [Some(subject), whole, Some(files), why].into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}
