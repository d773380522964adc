//! Reviews as text.

use std::collections::BTreeMap;

use crate::run::{Finding, Omission, Review, ReviewDecision, Reviews};
use crate::text::{counted, inert};

const MAX_NAMES: usize = 12;

pub fn findings(review: &Review) -> String {
    inert(&account("Review", review))
}

pub fn report(review: &Review) -> String {
    account(&format!("Review of {}", review.subject), review)
}

/// For the closing summary.
pub fn outcome(reviews: &Reviews) -> Option<String> {
    let (last, earlier) = reviews.rounds.split_last()?;
    let mut lines = vec![account(if earlier.is_empty() { "Review" } else { "Second review" }, last)];
    if let Some(first) = earlier.first().filter(|_| last.has_gaps()) {
        lines.push("  Found before, and not known to be fixed:".to_owned());
        lines.extend(first.serious().map(finding_line));
    }
    if reviews.decision == Some(ReviewDecision::Accept) {
        lines.push("  The findings were accepted as they are.".to_owned());
    }
    if reviews.outdated {
        lines.push("  The work has changed since this review.".to_owned());
    }
    Some(inert(&lines.join("\n")))
}

pub fn history(reviews: &[Review]) -> String {
    if reviews.is_empty() {
        return "Nothing has been reviewed in this workspace yet.".to_owned();
    }
    let row = |review: &Review| {
        let time = review.reviewed_at.with_timezone(&chrono::Local).format("%Y-%m-%d %H:%M");
        let mark = if review.score_derived { "*" } else { " " };
        let score = review.score.map_or("-".to_owned(), |score| format!("{score:.1}"));
        let (all, serious) = (review.findings.len(), review.serious().count());
        let gaps = if review.has_gaps() { " (incomplete)" } else { "" };
        format!("{time}  {score:>5}{mark} {all:>8}  {serious:>7}  {}{gaps}\n", review.subject)
    };
    let note = if reviews.iter().any(|review| review.score_derived) { "* derived from the findings" } else { "" };
    format!("When              Score  Findings  Serious  Of\n{}{note}", reviews.iter().map(row).collect::<String>())
}

fn account(heading: &str, review: &Review) -> String {
    let mut unread = BTreeMap::<Omission, Vec<&str>>::new();
    review.unread.iter().for_each(|left| unread.entry(left.reason).or_default().push(&left.file));
    let lines = [format!("{heading}: {}", verdict(review))].into_iter().chain(review.findings.iter().map(finding_line));
    lines.chain(unread.into_iter().map(unread_line)).collect::<Vec<_>>().join("\n")
}

fn verdict(review: &Review) -> String {
    let Some(score) = review.score else {
        return if review.has_gaps() { "no usable reply, so nothing was judged." } else { "nothing to read." }
            .to_owned();
    };
    let word = match (review.approved, review.has_gaps()) {
        (true, _) => "approved",
        (_, true) => "incomplete",
        _ => "not approved",
    };
    let derived = if review.score_derived { " (derived from the findings)" } else { "" };
    format!("{word}, {score:.1}/10{derived}, {}.", counted(review.findings.len(), "finding"))
}

fn finding_line(finding: &Finding) -> String {
    format!("  {finding}")
}

fn unread_line((reason, files): (Omission, Vec<&str>)) -> String {
    let why = match reason {
        Omission::OverLimit => "Not read, or only in part (past the limit; see review.parts)",
        Omission::NoUsableReply => "Not judged (no usable reply)",
        Omission::LongLines => "Read with very long lines cut",
        Omission::Secret => "Not read (secret)",
        Omission::NotText => "Not read (binary, very large or a link)",
        Omission::LockFile => "Not read (lock file)",
    };
    let (named, rest) = files.split_at(files.len().min(MAX_NAMES));
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more (--json names all)", rest.len()) };
    format!("  {why}: {}{more}", named.join(", "))
}
