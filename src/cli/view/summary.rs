//! The closing summary: what was done, and what was verified and how.

use std::time::Duration;

use console::{StyledObject, style};

use crate::checklist::{Agent, Task};
use crate::engine::verdict_of;
use crate::events::Spending;
use crate::run::{CITATIONS_CAVEAT, CriterionState, Publication, Run, Standing, Status, TaskState, TaskStatus, label};
use crate::text::{counted, inert, title};

pub fn summary(run: &Run, usage: Spending, elapsed: Option<Duration>) -> String {
    let mut lines = vec![String::new()];
    lines.extend(run.states().map(task_outcome));
    let heading = match run.status {
        Status::Done if run.verified() => style("Done and verified.".to_owned()).green(),
        Status::Done => style("Done, but not verified.".to_owned()).yellow(),
        Status::Failed => style("Failed.".to_owned()).red(),
        other => style(format!("The run is {}.", label(other))).yellow(),
    };
    lines.push(format!("{} {}", heading.bold(), inert(&verdict_of(run))).trim_end().to_owned());

    let lacks_check = run.status == Status::Done && run.check.is_none() && !run.is_research();
    lines.extend(lacks_check.then(|| "--check CMD names the command that shows whether work is right.".to_owned()));
    lines.extend(run.assumptions.iter().map(|it| inert(&format!("Nobody was there to answer: {it}"))));
    lines.extend(criteria(run));
    lines.extend(run.proof.gaps.remarks().iter().map(|remark| inert(remark)));
    lines.extend(research(run));
    lines.extend(super::review::outcome(&run.reviews));
    let changes = run.changes();
    let files: Vec<&str> =
        changes.iter().filter(|change| !change.is_folder()).map(|change| change.path.as_str()).collect();
    lines.push(if files.is_empty() {
        inert(&run.remark_on_no_change())
    } else {
        inert(&format!("Changed {}: {}", counted(files.len(), "file"), title(&files.join(", "), 300)))
    });
    lines.extend(run.removals().into_iter().chain(run.remark_on_lifted()).map(|remark| inert(&remark)));
    let place = if run.options.isolate && run.fate.is_none() { "The work is only on" } else { "The commits are on" };
    lines.extend(run.branch().map(|branch| format!("{place} the branch {branch}.")));
    lines.extend(match &run.fate {
        Some(fate) => Some(inert(&format!("The run was {fate}."))),
        None if run.is_for_remote() => match (&run.publication, &run.batch) {
            (Some(Publication::Pushed), Some(batch)) => Some(inert(&format!("It was pushed to {}", batch.repository))),
            _ => run.pull_request_url().map(|url| inert(&format!("The pull request is {url}"))),
        },
        None if run.status.has_ended() && run.branch().is_some() => Some(
            "Next: `loopwright merge`, `loopwright run --continue TEXT` to correct it, or `loopwright discard`."
                .to_owned(),
        ),
        None => None,
    });
    lines.extend(
        run.kept.iter().take(20).map(|copy| inert(&format!("Kept a copy of an overwritten file: {}", copy.display()))),
    );
    lines.extend(run.replaced.iter().flat_map(crate::run::Replaced::notice).map(|notice| inert(&notice)));
    let time = elapsed.map(|elapsed| format!(", {}", duration(elapsed))).unwrap_or_default();
    lines.push(style(format!("Run {}: {usage}{time}", run.id)).dim().to_string());
    lines.join("\n")
}

fn criteria(run: &Run) -> Vec<String> {
    let standings = run.standings();
    let met = standings.iter().filter(|criterion| criterion.state != CriterionState::Unmet).count();
    let heading = format!("Criteria: {met} of {} met", standings.len());
    let is_of_interest = !run.is_research() && !run.was_undone() && (run.criteria.are_stated || run.status.has_ended());
    [heading].into_iter().chain(standings.iter().map(criterion_line)).filter(|_| is_of_interest).collect()
}

pub fn criterion_line(criterion: &Standing) -> String {
    inert(&format!("  {criterion}"))
}

fn research(run: &Run) -> Vec<String> {
    let write_ups = run.write_ups();
    let caveat =
        write_ups.first().map(|_| format!("{} opened. {CITATIONS_CAVEAT}", counted(run.sources.len(), "source")));
    let reports = write_ups.iter().filter(|(agent, _)| *agent == Agent::Editor);
    caveat.into_iter().chain(reports.map(|(_, path)| inert(&format!("The report is {path}")))).collect()
}

fn task_outcome(state: &TaskState) -> String {
    let note = match (&state.reason, state.undone) {
        (Some(reason), _) => format!(" ({}: {})", label(state.status), title(reason, 100)),
        (None, true) => " (undone)".to_owned(),
        (None, false) => String::new(),
    };
    format!(
        "{} {}",
        mark(state.status),
        inert(&format!("{}. {}{note}", state.task.id, title(&state.task.description, 72)))
    )
}

pub fn task_line(task: &Task) -> String {
    let file = task.file_path.as_ref().map(|path| format!(" [{path}]")).unwrap_or_default();
    let check = task.check.as_ref().map(|check| format!(" (check: {})", title(check, 200))).unwrap_or_default();
    format!("{}. {}{file}{}{check}", task.id, title(&task.description, 300), task.declared.remark())
}

pub fn mark(status: TaskStatus) -> StyledObject<&'static str> {
    match status {
        TaskStatus::Done => style("✓").green(),
        TaskStatus::Failed => style("✗").red(),
        TaskStatus::Dropped | TaskStatus::Blocked => style("-").dim(),
        TaskStatus::Pending => style("○").dim(),
    }
}

pub fn duration(elapsed: Duration) -> String {
    match elapsed.as_secs() {
        0..60 => format!("{:.1} s", elapsed.as_secs_f32()),
        seconds => format!("{} min {} s", seconds / 60, seconds % 60),
    }
}
