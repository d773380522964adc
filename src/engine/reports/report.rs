//! The Markdown report of a run.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::checklist::markdown::{bullets, fenced, page, plain};
use crate::error::{IoContext, Result};
use crate::events::Event;
use crate::question::Question;
use crate::run::{Change, CheckResult, Evidence, ReviewDecision, Run, Status, TaskState, label};
use crate::store::{Store, create_private_folder};
use crate::text::{clip, title};
use crate::workspace::Workspace;

/// The longest list that is still a quick read.
const MAX_LINES: usize = 30;

pub fn report_path(store: &Store, id: &str) -> PathBuf {
    store.folder().join("reports").join(format!("{id}.md"))
}

/// The report that the run left, or else a new one.
pub fn report_of(store: &Store, run: &Run) -> Result<String> {
    std::fs::read_to_string(report_path(store, &run.id)).or_else(|_| current_report(store, run))
}

pub fn save_report(store: &Store, run: &Run) -> Result<PathBuf> {
    let (path, text) = (report_path(store, &run.id), current_report(store, run)?);
    path.parent().map(create_private_folder).transpose()?;
    let draft = path.with_extension("part");
    let written = std::fs::write(&draft, text).and_then(|()| std::fs::rename(&draft, &path));
    if written.is_err() {
        // A report from before the run was resumed would now be untrue.
        let _ = [&draft, &path].map(std::fs::remove_file);
    }
    written.cannot("write the report").map(|()| path)
}

/// The run as it stands now, which after an undo is not how it ended.
pub fn current_report(store: &Store, run: &Run) -> Result<String> {
    let reason = run.reason.iter().map(|reason| fenced("text", &clip(reason, 1500)));
    let next = match &run.fate {
        Some(fate) => Some(plain(&format!("It was {fate}."))),
        None if let Some(url) = run.pull_request_url() => Some(format!("Its pull request is <{url}>.")),
        None if run.status == Status::Paused => Some(format!("`loopwright resume {}` goes on with it.", run.id)),
        None => run
            .branch()
            .map(|_| format!("`loopwright merge {0}` takes its work, and `loopwright discard {0}` drops it.", run.id)),
    };
    let next = run.remark_on_undo().map(|remark| plain(&remark)).into_iter().chain(next);
    let questions = store.questions_of(&run.id)?;
    let open = questions.iter().filter(|question| question.answer.is_none());
    let sections = [
        ("Objective", plain(&title(&run.objective, 1000))),
        ("Verdict", paragraphs([verdict(run)].into_iter().chain(reason).chain(next))),
        ("Open questions", paragraphs(open.take(MAX_LINES).map(question))),
        ("Assumptions", assumptions(run)),
        ("Criteria", bullets(&run.standings().iter().map(ToString::to_string).collect::<Vec<_>>())),
        ("Number", number(run)),
        ("Tasks", list(run.states(), task)),
        ("Changes", changes(store, run)),
        ("Sources opened", list(run.sources.iter(), ToString::to_string)),
        ("Check", check(run)),
        ("What the tests do not notice", bullets(&run.proof.gaps.remarks())),
        ("Cautions on the plan", list(run.reflection.open_findings().iter(), Clone::clone)),
        ("Review", review(run)),
        ("Cost", format!("{}.", store.usage(&run.id)?)),
        ("Warnings", bullets(&warnings(store, run))),
        ("Details", details(run)),
    ];
    Ok(page(&format!("Run {}: {}", run.id, label(run.status)), &sections))
}

/// Each once, and however many: one that is left out could be the one that says what was not checked.
fn warnings(store: &Store, run: &Run) -> Vec<String> {
    let mut seen = HashSet::new();
    let all = store.events(&run.id).unwrap_or_default().into_iter().filter_map(warning);
    all.filter(|message| seen.insert(message.clone())).map(|message| clip(&message, 1500)).collect()
}

/// What went wrong after the verdict, which is the last event that a front hears.
pub fn late_warnings(store: &Store, run: &Run) -> Vec<String> {
    store.events(&run.id).unwrap_or_default().into_iter().rev().map_while(warning).collect()
}

fn warning(event: Event) -> Option<String> {
    if let Event::Warning { message } = event { Some(message) } else { None }
}

/// Holds no outside text.
pub fn verdict(run: &Run) -> String {
    let verdict = verdict_of_check(run);
    if run.write_ups().is_empty() { verdict } else { format!("{verdict} {}", crate::run::CITATIONS_CAVEAT) }
}

fn verdict_of_check(run: &Run) -> String {
    let left = run.remark_on_failures();
    match run.evidence {
        _ if run.status == Status::Failed => "Failed.".into(),
        _ if run.status != Status::Done => format!("The run is {}.", label(run.status)),
        _ if run.was_undone() => "Done, but no longer verified.".into(),
        Evidence::None if run.check.is_none() => "Done, but not verified: there was no check.".into(),
        Evidence::None if left.is_some() => {
            format!("Done, but not verified: the check still fails in {}.", left.unwrap_or_default())
        }
        Evidence::None => "Done, but not verified: the check shows nothing about this work.".into(),
        Evidence::StayedGreen => "Done, but not verified: the check passes without this work too.".into(),
        _ if !run.verified() => "Done, but not verified: for some criteria there is only a model's opinion.".into(),
        Evidence::ModelWritten if left.is_some() => {
            format!("Done and verified by tests that the model wrote, but for {}.", left.unwrap_or_default())
        }
        Evidence::ModelWritten => {
            "Done and verified: the check passes, on tests that the model wrote and that fail without the change."
                .into()
        }
        Evidence::Improved => "Done and verified: the number is better than at the start.".into(),
        _ if left.is_some() => format!("Done and verified, but for {}.", left.unwrap_or_default()),
        Evidence::RedToGreen => "Done and verified: the check failed before and passes now.".into(),
    }
}

fn assumptions(run: &Run) -> String {
    let overrule = format!("To overrule one, say what is right: `loopwright run --continue={} TEXT`.", run.id);
    let listed = list(run.assumptions.iter(), ToString::to_string);
    if listed.is_empty() { listed } else { paragraphs([listed, overrule]) }
}

/// The best value after each try, as a Mermaid chart.
fn number(run: &Run) -> String {
    let (Some(goal), Some((first, last))) = (&run.options.goal, run.measurements.span()) else { return String::new() };
    let points = &run.measurements.points;
    let best = points.iter().scan(first, |best, point| {
        *best = if point.kept { point.value } else { *best };
        Some(best.to_string())
    });
    let (tries, kept) = (points.len() - 1, points.iter().filter(|point| point.kept).count() - 1);
    let chart = format!(
        "xychart-beta\n    x-axis \"Try\" 0 --> {}\n    line [{}]",
        tries.max(1),
        best.collect::<Vec<_>>().join(", ")
    );
    let account = format!("From {first} to {last}. Of {tries} measured changes, {kept} were kept.");
    paragraphs([fenced("sh", &clip(&goal.command, 1000)), account, fenced("mermaid", &chart)])
}

fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn list<T>(items: impl ExactSizeIterator<Item = T>, line: impl Fn(T) -> String) -> String {
    let more = (items.len() > MAX_LINES).then(|| format!("and {} more", items.len() - MAX_LINES));
    bullets(&items.take(MAX_LINES).map(line).chain(more).collect::<Vec<_>>())
}

fn question(question: &Question) -> String {
    let (id, choices) = (question.id, question.kind.choices().replace("Enter:", "yes:").replace("yes: yes", "yes"));
    let choices = choices.replace("yes: let it decide", "\"\": let it decide");
    let how = format!("Answer with `loopwright answer {id} TEXT`. {}", plain(&choices));
    paragraphs([fenced("text", &clip(&question.text, 2000)), how])
}

fn task(state: &TaskState) -> String {
    let status = if state.undone { "taken back".to_owned() } else { label(state.status) };
    let reason = state.reason.as_ref().map(|reason| format!(" ({})", title(reason, 200))).unwrap_or_default();
    format!("Task {}, {status}: {}{reason}", state.task.id, title(&state.task.description, 120))
}

fn changes(store: &Store, run: &Run) -> String {
    let files: Vec<Change> = run.changes().into_iter().filter(|change| !change.is_folder()).collect();
    if files.is_empty() {
        return plain(&run.remark_on_no_change());
    }
    let workspace = Workspace::open(&run.workspace, store.folder(), &Default::default()).ok();
    let line = |change: &Change| {
        let counts = workspace.as_ref().and_then(|workspace| workspace.lines_changed(change));
        let counts = counts.map(|(added, removed)| format!(", +{added} -{removed}")).unwrap_or_default();
        format!("{}: {}{counts}", change.path, change.name())
    };
    let place = if run.options.isolate && run.fate.is_none() { "The work is only on" } else { "The commits are on" };
    let branch = run.branch().map(|branch| format!("{place} the branch `{branch}`.")).unwrap_or_default();
    let more = format!("`loopwright show {} --diff` prints the diff.", run.id);
    paragraphs([
        list(files.iter(), line),
        list(run.removals().into_iter(), |removal| removal),
        plain(&run.remark_on_lifted().unwrap_or_default()),
        branch,
        more,
    ])
}

fn check(run: &Run) -> String {
    let Some(command) = &run.check else { return String::new() };
    let outcome = |check: &Option<CheckResult>| match check {
        None => "no result",
        Some(check) if !check.passed => "failed",
        Some(check) if check.accepted_failures.is_empty() => "passed",
        Some(_) => "failed only in tests that were set aside",
    };
    let results = format!("At the start: {}. At the end: {}.", outcome(&run.baseline), outcome(&run.latest));
    let (when, shown) = if run.latest.is_some() { ("end", &run.latest) } else { ("start", &run.baseline) };
    let output = shown.iter().map(|check| check.output.trim_end()).filter(|output| !output.is_empty());
    let output = output.map(|output| format!("Its output at the {when}:\n\n{}", fenced("text", &clip(output, 2000))));
    let set_aside = shown.iter().map(|check| ("Set aside", &check.accepted_failures));
    let named = set_aside.chain([("Flaky", &run.flaky_tests)]).filter(|(_, names)| !names.is_empty());
    let named = named.map(|(heading, names)| {
        format!("{heading}:\n\n{}", fenced("text", &clip(&Vec::from_iter(names.iter().cloned()).join("\n"), 4000)))
    });
    let doubt = run.proof.doubt.iter().map(|doubt| plain(&format!("That shows nothing, since {doubt}.")));
    paragraphs([fenced("sh", &clip(command, 1000)), results].into_iter().chain(doubt).chain(named).chain(output))
}

fn review(run: &Run) -> String {
    let Some((last, earlier)) = run.reviews.rounds.split_last() else { return String::new() };
    let mut said = vec![if last.approved { "Approved." } else { "Not approved." }];
    said.extend(last.has_gaps().then_some("Some of the change was not reviewed."));
    said.extend((run.reviews.decision == Some(ReviewDecision::Accept)).then_some("The findings were accepted."));
    said.extend(run.reviews.outdated.then_some("The work has changed since."));
    let unsettled = earlier.iter().filter(|_| last.has_gaps()).flat_map(|review| review.serious());
    let findings: Vec<_> = last.findings.iter().chain(unsettled).collect();
    paragraphs([said.join(" "), list(findings.into_iter(), |finding| title(&finding.to_string(), 300))])
}

fn details(run: &Run) -> String {
    let started = run.started.format("%Y-%m-%d %H:%M UTC");
    let mut lines = vec![format!("Workspace: {}", run.workspace.display()), format!("Started: {started}")];
    lines.extend(run.job.iter().map(|job| format!("Job: {job}")));
    lines.extend((!run.model.is_empty()).then(|| format!("Model: {}", run.model)));
    lines.extend(run.kept.iter().map(|copy| format!("Kept a copy of an overwritten file: {}", copy.display())));
    lines.extend(run.replaced.iter().flat_map(crate::run::Replaced::notice));
    list(lines.into_iter(), |line| line)
}
