//! A run that follows on from another: it goes to where that one's work is, and is told what that one left.

use crate::checklist::{Agent, Checklist, Task};
use crate::error::{Error, Result};
use crate::events::Event;
use crate::path::RelPath;
use crate::run::{Change, Delivery, Fate, Merging, ReviewDecision, Run, Status, Unstarted};
use crate::store::Store;
use crate::text::{clip, listed, title};
use crate::workspace::Repository;

/// The run that `run` is to follow.
pub fn predecessor(store: &Store, run: &Run) -> Result<Run> {
    let missing = || {
        Error::usage(format!("there is no such earlier run in {} to continue", run.workspace.display()))
            .hint("leave out --continue")
    };
    let earlier = match &run.follows {
        Some(id) => Some(store.find_run(Some(id), &run.workspace)?),
        None => store.last_worked(&run.workspace)?,
    };
    let earlier = earlier.filter(|it| it.workspace == run.workspace && !it.unlisted).ok_or_else(missing)?;
    match earlier.fate {
        Some(Fate::Merged { .. }) => Ok(earlier),
        Some(Fate::Continued { .. }) if !earlier.options.isolate => Ok(earlier),
        _ => earlier.refuse_if_settled().map(|()| earlier),
    }
}

/// Puts `run` on the branch of `earlier`, where the work is only there.
pub fn follow(run: &mut Run, earlier: &Run, new: &mut Unstarted) -> Result<()> {
    run.follows = Some(earlier.id.clone());
    run.earlier = Some(account_of(earlier));
    run.earlier_files = Change::files(&earlier.changes()).cloned().collect();
    let Some(delivery) = earlier.delivery.as_ref().filter(|_| earlier.fate.is_none()) else { return Ok(()) };
    let (repository, branch) = (Repository::around(&run.workspace)?, &delivery.branch);
    let start = earlier.branch().and_then(|branch| repository.tip_of(branch));
    let is_here = start.as_deref().or(earlier.tip()).is_some_and(|tip| repository.contains(other_side(run), tip));
    let builds_on_branch = earlier.options.isolate || run.options.isolate || run.options.commit || new.resolves;
    if is_here || !builds_on_branch {
        return Ok(());
    }
    if earlier.branch().is_some() && (start.is_none() || repository.is_checked_out(branch)) {
        return Err(Error::usage(format!(
            "the branch {branch} of run {} is gone, or checked out elsewhere",
            earlier.id
        ))
        .hint("leave out --continue, to work on the files as they are here"));
    }
    run.options.isolate |= earlier.options.isolate || new.resolves;
    run.options.allow_install |= earlier.options.allow_install;
    run.may_install_declared = earlier.may_install_declared.filter(|is_allowed| *is_allowed);
    if run.options.isolate && earlier.options.isolate && earlier.root().is_dir() {
        run.set_up_for.clone_from(&earlier.set_up_for);
    }
    let mut own = match &start {
        Some(_) => Delivery { branch: branch.clone(), base: start.clone(), start, ..Delivery::default() },
        None => Delivery { branch: branch.clone(), base: delivery.base.clone(), ..Delivery::default() },
    };
    if new.resolves {
        new.checklist = begin_merge(run, &mut own, &repository)?;
    }
    run.delivery = Some(own);
    Ok(())
}

/// Where the run's work is bound for.
fn other_side(run: &Run) -> &str {
    run.options.git_ref.as_deref().unwrap_or("HEAD")
}

/// Gives a task for each file in conflict. Where there is none, the planner is to mend the check.
fn begin_merge(run: &mut Run, delivery: &mut Delivery, repository: &Repository) -> Result<Option<Checklist>> {
    let trial = repository.try_merge(&delivery.branch, other_side(run))?;
    let files = repository.marked_conflicts(&trial.commit, &trial.conflicts);
    if files.len() < trial.conflicts.len() {
        let why = "not all of the conflicts are between lines of the workspace's files";
        return Err(Error::usage(format!("{why}: {}", listed(&trial.conflicts)))
            .hint(format!("`git merge {}` lets you resolve them", delivery.branch)));
    }
    let named = run.options.git_ref.as_ref().map(|name| name.trim_start_matches("refs/remotes/").to_owned());
    let name = named.or(repository.current_branch()).unwrap_or("HEAD".to_owned());
    let task = |(id, path): (_, &RelPath)| Task {
        id,
        description: format!("Resolve the merge conflict in {path}"),
        file_path: Some(path.to_string()),
        context: Some(format!(
            "The first side of each conflict is from {name}, and the second is the earlier run's. \
             Keep what both meant, and remove the markers."
        )),
        agent: Some(Agent::CodeRefactor),
        ..Task::default()
    };
    let tasks: Vec<Task> = (1..).zip(&files).map(task).collect();
    run.lifted.extend(files);
    delivery.base = Some(trial.commit);
    delivery.merging = Some(Merging { commit: trial.head, name, conflicts: trial.conflicts, result: None });
    Ok((!tasks.is_empty()).then(|| Checklist { tasks, ..Checklist::default() }))
}

/// Records that `run` has taken over. One that is paused in the workspace itself can still be resumed.
pub fn supersede(store: &Store, run: &Run) -> Result<()> {
    let Some(mut earlier) = run.follows.as_deref().map(|id| store.find_run(Some(id), &run.workspace)).transpose()?
    else {
        return Ok(());
    };
    let has_branch = earlier.delivery.is_some() && earlier.copy_name() == run.copy_name();
    if earlier.fate.is_some() || !(has_branch || (earlier.status == Status::Failed && earlier.branch().is_none())) {
        return Ok(());
    }
    settle(store, &mut earlier, Fate::Continued { by: run.id.clone() })
}

/// Ends the run, if it has not ended, with all that waits on it.
pub fn settle(store: &Store, run: &mut Run, fate: Fate) -> Result<()> {
    if !run.status.has_ended() {
        store.dequeue(&run.id)?;
    }
    run.meet(fate.clone());
    store.close_questions(&run.id, None)?;
    store.save(run, &[Event::Settled(fate)])
}

/// What a run set out to do, did and left, for the one that continues it.
fn account_of(run: &Run) -> String {
    let before = run.earlier.as_deref().map(|account| format!("{}\n", clip(account, 600))).unwrap_or_default();
    let done = run.landed().into_iter().map(|state| {
        let files: Vec<&str> = Change::files(&state.changes).take(10).map(RelPath::as_str).collect();
        format!("\n- {} ({})", title(&state.task.description, 120), files.join(", "))
    });
    let account = clip(&format!("{before}{}{}", clip(&run.objective, 1200), done.collect::<String>()), 3000);
    let review = run.reviews.rounds.last().filter(|_| run.reviews.decision != Some(ReviewDecision::Accept));
    let findings = review.iter().flat_map(|review| &review.findings).map(|it| format!("Its review found: {it}"));
    let unmet = run.criteria.unmet().filter(|_| run.criteria.are_stated).map(|it| format!("Not met: {}", it.text));
    let assumed = run.assumptions.iter().map(|it| format!("Nobody was there to answer: {it}"));
    let left: String = findings.chain(unmet).chain(assumed).map(|line| format!("\n{}", title(&line, 400))).collect();
    account + &clip(&left, 3000)
}
