//! A pull request's text: the evidence for each run on its branch.

use crate::checklist::markdown::plain;
use crate::config::Settings;
use crate::engine::reports::{changed_files, verdict};
use crate::error::Result;
use crate::events::Spending;
use crate::forge::defused;
use crate::run::{CriterionState, Run, Standing, Status};
use crate::store::Store;
use crate::text::title;

/// GitHub takes 65,536 characters.
const MAX_RUNS_BYTES: usize = 45_000;
const MAX_ITEMS: usize = 30;

/// Outside text as one line that is no markup, and mentions nothing.
pub fn inline(text: &str, max_chars: usize) -> String {
    plain(&defused(&title(text, max_chars)))
}

fn list(heading: &str, items: impl IntoIterator<Item = String>) -> String {
    let mut items: Vec<String> = items.into_iter().collect();
    let more = items.len().saturating_sub(MAX_ITEMS);
    items.truncate(MAX_ITEMS);
    items.extend((more > 0).then(|| format!("and {more} more")));
    let lines: String = items.iter().map(|item| format!("\n- {item}")).collect();
    if lines.is_empty() { lines } else { format!("**{heading}**\n{lines}\n\n") }
}

/// What an ended run has shown, or why it failed.
pub fn standing(run: &Run) -> String {
    // Later lines hold the output of commands, with this machine's paths.
    let reason = run.reason.as_deref().and_then(|reason| reason.lines().next()).unwrap_or_default();
    format!("{} {}", verdict(run), inline(reason, 300)).trim().to_owned()
}

/// `runs` are oldest first. The second value is whether all that the branch holds is verified.
pub fn describe(
    settings: &Settings,
    store: &Store,
    runs: &[Run],
    issue: Option<u64>,
    is_as_checked: bool,
) -> Result<(String, bool)> {
    let delivering: Vec<&Run> = runs.iter().filter(|run| run.has_delivered()).collect();
    let is_verified = is_as_checked && delivering.iter().all(|run| run.verified());
    let opening = match (is_verified, is_as_checked) {
        (true, _) => "**Verified:** for each run below, something failed without its work and passes with it.",
        (_, true) => "**Not verified,** so this is a draft. Each run below says what was shown.",
        (_, false) => "**Not verified,** so this is a draft: the branch has commits that came after the checks.",
    };
    let is_done = delivering.last().is_some_and(|run| run.status == Status::Done);
    let link =
        issue.map(|issue| format!("{} #{issue}.\n\n", if is_done { "Closes" } else { "Part of" })).unwrap_or_default();
    let mut sections: Vec<String> = delivering.iter().map(|run| section(run)).collect();
    while sections.len() > 1 && sections.iter().map(String::len).sum::<usize>() > MAX_RUNS_BYTES {
        sections.remove(1);
    }
    let files = runs.last().map(|last| changed_files(settings, store, last)).transpose()?.unwrap_or_default();
    let tests = |is_new: bool| {
        let such = files.iter().filter(move |file| file.tests && (file.change == "new") == is_new);
        such.map(|it| {
            format!("{} (+{} −{})", inline(it.path.as_str(), 200), it.added.unwrap_or(0), it.removed.unwrap_or(0))
        })
    };
    let changed = Some(list("Existing tests that changed", tests(false))).filter(|list| !list.is_empty());
    let mut spent = Spending::default();
    for run in runs {
        spent += store.usage(&run.id)?;
    }
    let text = format!(
        "{opening}\n\n{link}{}### Tests\n\n{}{}### Cost\n\n{spent}. A model wrote this change, and Loopwright ran the checks.\n",
        sections.concat(),
        changed.unwrap_or("No existing test was changed.\n\n".to_owned()),
        list("New tests", tests(true)),
    );
    Ok((text, is_verified))
}

fn section(run: &Run) -> String {
    let criterion = |Standing { text, state, evidence }| {
        let state = match state {
            CriterionState::Shown => "Shown",
            CriterionState::Reviewed => "Only a model's opinion",
            CriterionState::Unmet => "Not met",
        };
        let how = evidence.map(|how| format!(": {}", inline(&how, 400))).unwrap_or_default();
        format!("{} — *{state}*{how}", inline(&text, 300))
    };
    let lines = |texts: Vec<String>| texts.into_iter().map(|text| inline(&text, 400));
    let findings =
        run.reviews.rounds.last().iter().flat_map(|review| &review.findings).map(ToString::to_string).collect();
    [
        format!("### Run {}\n\n{}\n\n", run.id, standing(run)),
        list("What was done", run.landed().iter().map(|state| inline(&state.task.description, 200))),
        list("Criteria", run.standings().into_iter().map(criterion)),
        list("Assumed, with nobody there to ask", lines(run.assumptions.iter().map(ToString::to_string).collect())),
        list("What the tests do not notice", lines(run.proof.gaps.remarks())),
        list("What a model's review found", lines(findings)),
    ]
    .concat()
}
