//! The lines that tell of each event. Colour is added only for a terminal.

use console::{StyledObject, style};

use super::summary::{criterion_line, duration, task_line};
use crate::events::{Event, Stage};
use crate::run::{CriterionState, FAILED, Point, label};
use crate::text::{counted, inert, pattern, title};

const MAX_DIFF_LINES: usize = 60;
const MAX_DETAIL_LINES: usize = 4;
const RESEARCH: &str = "research: it writes notes and a report (--no-research for code)";

fn paint(text: &str) -> StyledObject<String> {
    style(inert(text)).for_stderr()
}

pub fn describe(event: &Event) -> Option<String> {
    Some(match event {
        Event::RunStarted {
            run, workspace, model, profile, profile_reason, sandbox, check, research, budget, ..
        } => {
            let rows = [
                ("Run", run.clone()),
                ("Workspace", workspace.display().to_string()),
                ("Model", model.clone()),
                ("Profile", format!("{}, {profile_reason}", label(profile))),
                ("Sandbox", sandbox.clone()),
                ("Check", check.as_deref().unwrap_or("none yet, and a result without one is not verified").to_owned()),
            ];
            let budget = super::spending::budget(*budget).map(|limits| ("Budget", limits));
            let kind = research.then(|| ("Kind", RESEARCH.to_owned()));
            let row =
                |(name, value): (&str, String)| format!("{} {}", paint(&format!("{name:9}")).dim(), inert(&value));
            rows.into_iter().chain(budget).chain(kind).map(row).collect::<Vec<_>>().join("\n")
        }
        Event::ResearchChosen => format!("\nThe objective is a question, so this is {RESEARCH}"),
        Event::Planned { tasks, repair, criteria, milestones } => {
            let list = |heading: &str, rows: Vec<&String>| {
                let rows: String = (1..)
                    .zip(rows)
                    .map(|(number, text)| format!("\n  {number}. {}", inert(&title(text, 300))))
                    .collect();
                if rows.is_empty() { rows } else { format!("\n{}{rows}", paint(heading).bold()) }
            };
            let is_new = criteria.iter().all(|it| it.state == CriterionState::Unmet);
            let aims = list("Criteria", criteria.iter().filter(|_| is_new).map(|it| &it.text).collect())
                + &list("Milestones", milestones.iter().collect());
            let rows: String = tasks.iter().map(|task| format!("\n  {}", inert(&task_line(task)))).collect();
            format!("{aims}\n{}{rows}", paint(if *repair { "Repair" } else { "Plan" }).bold())
        }
        Event::PlanRevised { reason, added } => {
            let rows: String = added.iter().map(|task| format!("\n  + {}", inert(&task_line(task)))).collect();
            format!("  {}{rows}", paint(reason).yellow())
        }
        Event::ToolCalled { name, arguments, ok, result, .. } => {
            let values = serde_json::from_str::<serde_json::Map<_, _>>(arguments).unwrap_or_default().into_values();
            let words: Vec<String> =
                values.map(|value| value.as_str().map_or(value.to_string(), str::to_owned)).collect();
            let problem = if *ok { String::new() } else { format!("\n    {}", title(result, 200)) };
            paint(&format!("  · {name} {}{problem}", title(&words.join(" "), 120))).dim().to_string()
        }
        Event::SourceOpened { source, .. } => {
            paint(&format!("  source: {}", title(&source.to_string(), 200))).dim().to_string()
        }
        Event::PlanDrafted(draft) => return super::reflection::draft(draft),
        Event::PlanCritiqued(critique) => format!("\n{}", super::reflection::critique(critique)),
        Event::Reviewed(review) => format!("\n{}", super::review::findings(review)),
        Event::CriteriaJudged { judged, met, total, tasks_done, tasks_total, tokens } => {
            let heading =
                format!("Criteria met: {met} of {total}. Tasks done: {tasks_done} of {tasks_total}. Tokens: {tokens}.");
            judged
                .iter()
                .fold(format!("\n{}", paint(&heading).bold()), |text, it| format!("{text}\n{}", criterion_line(it)))
        }
        Event::GapsFound(gaps) => paint(&gaps.remarks().join("\n")).yellow().to_string(),
        Event::Measured(Point { task: None, value, .. }) => format!("At the start the number is {value}"),
        Event::Measured(Point { value, kept: true, .. }) => format!("  the number is now {value}"),
        Event::InstructionAdded { text } => format!("  from now on: {}", inert(&title(text, 300))),
        Event::QuestionAnswered { answer, by_default: true, .. } => {
            paint(&format!("  nobody answered, so the default applies: {}", title(answer, 200))).yellow().to_string()
        }
        Event::Assumed(assumption) => paint(&format!("  nobody is there to answer: {assumption}")).yellow().to_string(),
        Event::LessonsRecalled { lessons, .. } => {
            paint(&format!("  recalled {}", counted(lessons.len(), "lesson"))).dim().to_string()
        }
        Event::LessonLearned { text, .. } => paint(&format!("  learned: {}", title(text, 200))).dim().to_string(),
        Event::TaskStarted { task, description, continued } => {
            let remark = if *continued { ", continued" } else { "" };
            format!("\n{}", paint(&format!("Task {task}{remark}: {}", title(description, 200))).bold())
        }
        Event::TaskChanged { task, description } => {
            format!("  task {task} is now: {}", inert(&title(description, 400)))
        }
        Event::TaskRouted { agent, file_path, .. } => {
            paint(&format!("  {agent}{}", file_path.as_ref().map(|path| format!(" on {path}")).unwrap_or_default()))
                .dim()
                .to_string()
        }
        Event::ModelChosen { role, label, reason, changed: true, .. } => {
            paint(&format!("  {role} uses {label}: {}", title(reason, 200))).dim().to_string()
        }
        Event::Progress { activity, done_bytes, total_bytes } => {
            format!("{}: {} of {} MB", inert(activity), done_bytes / 1_000_000, total_bytes / 1_000_000)
        }
        Event::Waiting { reason, seconds } => {
            paint(&format!("  the model failed ({reason}); trying again in {seconds:.0} s")).yellow().to_string()
        }
        Event::CommandFinished { command, passed, output, .. } => {
            format!("  $ {}{}", inert(&title(command, 300)), details(if *passed { output } else { "" }))
        }
        Event::SetupFinished { command, passed, .. } => {
            format!("Setup `{}` {}", inert(&title(command, 200)), if *passed { "is done" } else { "failed" })
        }
        Event::Committed { commit, branch, .. } => {
            paint(&format!("  committed {commit:.10} to {branch}")).dim().to_string()
        }
        Event::CheckFinished { stage, command, passed, tests, millis, accepted_failures, output, .. } => {
            let command = inert(&title(command, 80));
            let which = match stage {
                Stage::Baseline => "At the start the check",
                Stage::Task => "  the task's check",
                Stage::Objective => "  the check",
                Stage::Probe => "On a first try, one of the project's test commands",
                Stage::Nearby => "  near the change, the check",
                Stage::OldTests => "With the tests as they were, the check",
                Stage::NewTests => "  with the new tests, which should fail for now, the check",
                Stage::WithoutChange => &format!("Without the change, where it should fail, `{command}`"),
                Stage::Evidence => &format!("With the change, `{command}`"),
                Stage::Final => "\nThe check",
            };
            let tests = tests
                .map(|tests| format!("{} passed, {} failed, ", counted(tests.passed as usize, "test"), tests.failed))
                .unwrap_or_default();
            let verdict = match (passed, accepted_failures) {
                (true, 0) => paint("passes").green(),
                (true, _) => paint("fails only in tests that were set aside").yellow(),
                (false, _) => paint("fails").red(),
            };
            // No rejection follows to say why, and without a count the cause may not be a test at all.
            let why = details(if *stage == Stage::Baseline && !passed && tests.is_empty() { output } else { "" });
            format!("{which} {verdict} ({tests}{}){why}", duration(std::time::Duration::from_millis(*millis)))
        }
        Event::AttemptRejected { attempt, reason, .. } => {
            let (first, rest) = reason.split_once('\n').unwrap_or((reason, ""));
            format!(
                "  {} {}{}",
                paint(&format!("try {attempt} rejected:")).yellow(),
                inert(&title(first, 300)),
                details(rest)
            )
        }
        Event::TaskDone { task, diff, provisional } => {
            let verdict = if *provisional {
                paint(&format!("~ task {task} is kept for a repair to build on")).yellow()
            } else {
                paint(&format!("✓ task {task} done")).green()
            };
            format!("{}  {verdict}", coloured_diff(diff))
        }
        Event::TaskFailed { task, reason } => {
            format!("  {} {}", paint(&format!("✗ task {task} failed:")).red(), inert(&title(reason, 300)))
        }
        Event::TaskDropped { description, reason, .. } => {
            paint(&format!("  dropped \"{}\": {}", title(description, 60), title(reason, 200))).dim().to_string()
        }
        Event::Warning { message } => format!("{} {}", paint("warning:").yellow().bold(), inert(message)),
        Event::ContextChosen { .. }
        | Event::Measured(_)
        | Event::Undone { .. }
        | Event::Settled(_)
        | Event::Published(_)
        | Event::ModelChosen { .. }
        | Event::ModelCalled { .. }
        | Event::QuestionAsked { .. }
        | Event::QuestionAnswered { .. }
        | Event::RunFinished { .. } => return None,
    })
}

/// The last telling lines of some output, indented. Some runners end without naming what failed.
fn details(text: &str) -> String {
    let is_noise = pattern!(r"^    at |^\s*(?:Start at|Duration|Time:|Snapshots:|Ran all test suites)");
    let lines: Vec<&str> =
        text.lines().filter(|line| line.contains(char::is_alphanumeric) && !is_noise.is_match(line)).collect();
    let last = &lines[lines.len().saturating_sub(MAX_DETAIL_LINES)..];
    let failed = Vec::from_iter(text.lines().filter_map(|line| line.strip_prefix(FAILED)));
    let is_named = |name: &&str| last.iter().any(|line| line.contains(name));
    let names = (!failed.iter().all(is_named)).then(|| format!("failing: {}", failed.join(", ")));
    let shown = names.as_deref().into_iter().chain(last.iter().copied());
    shown.map(|line| format!("\n    {}", paint(&title(line, 200)).dim())).collect()
}

fn coloured_diff(diff: &str) -> String {
    let coloured = |line: &str| {
        let painted = paint(&line[..line.floor_char_boundary(400)]);
        let painted = match line.as_bytes() {
            [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', ..] | [b'@', ..] => painted.dim(),
            [b'+', ..] => painted.green(),
            [b'-', ..] => painted.red(),
            _ => painted,
        };
        format!("    {painted}\n")
    };
    let mut shown: String = diff.lines().take(MAX_DIFF_LINES).map(coloured).collect();
    if let Some(more) = diff.lines().count().checked_sub(MAX_DIFF_LINES).filter(|&more| more > 0) {
        shown += &format!("    … {} more; see `loopwright show --diff`\n", counted(more, "line"));
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rejection_names_the_failing_tests_and_no_timings() {
        let vitest = "FAILED a.test.ts > joins\nAssertionError: no\n 1| a\n 2| b\n Test Files  1 failed (1)\n\
            Tests  1 failed | 1 passed (2)\n   Start at  10:00:00\n   Duration  301ms\n";
        let shown = details(vitest);
        assert!(shown.contains("failing: a.test.ts > joins") && !shown.contains("301ms"), "{shown}");
        assert!(!details("FAILED t.py::a - assert 1\n1 failed in 0.03s\n").contains("failing:"));
    }
}
