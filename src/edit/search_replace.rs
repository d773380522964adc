//! Applies SEARCH/REPLACE edits, with falling strictness, and only where the match is unique.

use std::ops::Range;

use super::reindent;
use crate::text::indentation;

#[derive(Debug, Clone, PartialEq)]
pub struct Replacement {
    /// Lines joined by `\n`, without a final one.
    pub search: String,
    /// `None` deletes the lines.
    pub replace: Option<String>,
}

/// The form in which a line is compared. Lines for which it gives nothing are passed over.
type Form = fn(&str) -> Option<String>;

/// All of the edits, or none.
pub fn apply_replacements(text: &str, edits: &[Replacement]) -> Result<String, String> {
    edits.iter().enumerate().try_fold(text.to_owned(), |text, (index, edit)| {
        apply(&text, edit).map_err(|why| format!("edit {} of {}: {why}", index + 1, edits.len()))
    })
}

fn apply(text: &str, edit: &Replacement) -> Result<String, String> {
    let replacement = edit.replace.as_deref();
    if edit.search.trim().is_empty() {
        if text.trim().is_empty() {
            return Ok(format!("{}\n", replacement.unwrap_or_default()));
        }
        return Err(format!(
            "the SEARCH text is empty; quote the place to change from lines 1 to {}",
            text.lines().count()
        ));
    }
    let lines: Vec<&str> = text.lines().collect();
    let wanted: Vec<&str> = edit.search.lines().collect();

    let exact = |line: &str| Some(line.to_owned());
    let trimmed = |line: &str| Some(line.trim().to_owned());
    let loose =
        |line: &str| Some(line.split_whitespace().collect::<Vec<_>>().join(" ")).filter(|line| !line.is_empty());
    let forms: [Form; 3] = [exact, trimmed, loose];
    for form in forms {
        match find_lines(&lines, &wanted, form).as_slice() {
            [] => {}
            [only] => return Ok(replace_lines(text, &lines, only.clone(), &wanted, replacement)),
            several => return Err(ambiguous(several.iter().map(|found| found.start))),
        }
    }
    let within_lines: Vec<usize> = text.match_indices(&edit.search).map(|(at, _)| at).collect();
    match within_lines.as_slice() {
        [] => Err(format!(
            "the SEARCH text is not in the file. The nearest lines are:\n{}",
            nearest_lines(&lines, &wanted)
        )),
        [_] => Ok(text.replacen(&edit.search, replacement.unwrap_or_default(), 1)),
        several => Err(ambiguous(several.iter().map(|&at| text[..at].matches('\n').count()))),
    }
}

fn find_lines(lines: &[&str], wanted: &[&str], form: Form) -> Vec<Range<usize>> {
    let wanted: Vec<String> = wanted.iter().filter_map(|line| form(line)).collect();
    let lines: Vec<(usize, String)> =
        lines.iter().enumerate().filter_map(|(row, line)| Some((row, form(line)?))).collect();
    let matching = lines.windows(wanted.len().max(1)).filter(|window| window.iter().map(|(_, line)| line).eq(&wanted));
    matching.map(|window| window[0].0..window[window.len() - 1].0 + 1).collect()
}

fn replace_lines(
    text: &str,
    lines: &[&str],
    found: Range<usize>,
    wanted: &[&str],
    replacement: Option<&str>,
) -> String {
    fn first_indent<'a>(lines: &[&'a str]) -> &'a str {
        lines.iter().find(|line| !line.trim().is_empty()).map_or("", |line| indentation(line))
    }
    let given: Vec<&str> = replacement.map(|text| text.split('\n').collect()).unwrap_or_default();
    let (searched, actual) = (first_indent(wanted), first_indent(&lines[found.clone()]));
    // A replacement may have the right indentation although its search did not.
    let from = if first_indent(&given) == actual { actual } else { searched };
    let shifted = reindent(&given, from, actual);
    let kept_before = lines[..found.start].iter().copied();
    let result: Vec<&str> =
        kept_before.chain(shifted.iter().map(String::as_str)).chain(lines[found.end..].iter().copied()).collect();
    result.join("\n") + if text.ends_with('\n') && !result.is_empty() { "\n" } else { "" }
}

fn ambiguous(rows: impl Iterator<Item = usize>) -> String {
    let numbers: Vec<String> = rows.take(10).map(|row| (row + 1).to_string()).collect();
    format!(
        "the SEARCH text occurs more than once, at lines {}; quote more lines to make it unique",
        numbers.join(", ")
    )
}

fn nearest_lines(lines: &[&str], wanted: &[&str]) -> String {
    const COMPARED_LINES: usize = 5;
    let start = |line: &str| line.trim().chars().take(120).collect::<String>();
    let likeness = |row: usize| -> f64 {
        let pairs = lines[row..].iter().zip(wanted).take(COMPARED_LINES);
        pairs.map(|(line, wanted)| strsim::sorensen_dice(&start(line), &start(wanted))).sum()
    };
    let best =
        (0..lines.len()).map(|row| (row, likeness(row))).max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(row, _)| row);
    let shown = lines.iter().enumerate().skip(best.saturating_sub(1)).take(wanted.len().min(20) + 2);
    shown.map(|(row, line)| format!("{}: {}", row + 1, crate::text::clip(line, 300))).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded_cases())]

        #[test]
        fn a_unique_line_is_replaced_and_nothing_else(
            before in "([a-c ]{0,5}\n){0,5}", after in "([a-c ]{0,5}\n){0,5}", indent in " {0,4}", new in "[d-f]{1,5}",
        ) {
            let edit = Replacement { search: "target".to_owned(), replace: Some(new.clone()) };
            let edited = apply_replacements(&format!("{before}{indent}target\n{after}"), &[edit]);
            prop_assert_eq!(edited, Ok(format!("{before}{indent}{new}\n{after}")));
        }

        #[test]
        fn any_edit_applies_or_names_itself(text in "[a界 \t\n]{0,30}", search in "[a界 \t\n]{0,8}", replace in "[b界 \t\n]{0,8}") {
            if let Err(why) = apply_replacements(&text, &[Replacement { search, replace: Some(replace) }]) {
                prop_assert!(why.starts_with("edit 1 of 1"));
            }
        }
    }
}
