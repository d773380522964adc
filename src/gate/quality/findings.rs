//! Compares a tool's output before and after a change.

use std::collections::HashMap;

use crate::path::RelPath;
use crate::text::pattern;

struct Finding {
    line: String,
    /// The line without what an unrelated edit would shift.
    essence: String,
}

/// The lines of `after` that `before` does not account for, each counted as often as it occurs.
pub fn new_findings(before: &str, after: &str) -> Vec<String> {
    let (mut old, mut new) = (findings(before), findings(after));
    // Unmoved ones are paired first, so that among equal findings the added one is named.
    cancel(&mut old, &mut new, |finding| &finding.line);
    cancel(&mut old, &mut new, |finding| &finding.essence);
    new.into_iter().map(|finding| finding.line).collect()
}

/// Code that is yet to be written cannot be the cause of such a finding.
pub fn stands_without_the_code(finding: &str) -> bool {
    // The first word is the place. The codes are pycodestyle's, which are about layout.
    pattern!(r"\s.*\b(?:(?i:unused|never used)|[EW][1-7]\d\d|max-len)\b").is_match(finding)
}

pub fn lies_in(finding: &str, path: &RelPath) -> bool {
    finding.trim_start_matches("./").starts_with(&format!("{path}:"))
}

fn cancel(old: &mut Vec<Finding>, new: &mut Vec<Finding>, key: fn(&Finding) -> &String) {
    let mut unpaired: HashMap<String, Vec<Finding>> = HashMap::new();
    for finding in old.drain(..) {
        unpaired.entry(key(&finding).clone()).or_default().push(finding);
    }
    new.retain(|finding| unpaired.get_mut(key(finding)).and_then(Vec::pop).is_none());
    old.extend(unpaired.into_values().flatten());
}

fn findings(output: &str) -> Vec<Finding> {
    let output = console::strip_ansi_codes(output);
    let (mut found, mut heading) = (Vec::new(), "");
    for line in output.lines().map(str::trim_end) {
        // eslint names a file once, above its findings.
        if pattern!(r"^/[^:]*\.\w+$").is_match(line) {
            heading = line;
        } else if pattern!(r"^\s+[0-9]+:[0-9]+\s").is_match(line) && !heading.is_empty() {
            found.push(finding(&format!("{heading}:{}", line.trim_start())));
        } else if !is_chatter(line) {
            found.push(finding(line.trim_start()));
        }
    }
    found
}

fn finding(line: &str) -> Finding {
    // Digits within a word, as in `E501` or `a2.py`, tell findings apart.
    let masked = pattern!(r"(^|[^\w/-])[0-9]+(?:\.[0-9]+)?(?:m?s)?\b").replace_all(line, "$1#");
    let essence = masked.trim_start_matches("./").split_whitespace().collect::<Vec<_>>().join(" ");
    Finding { line: line.to_owned(), essence }
}

fn is_chatter(line: &str) -> bool {
    let has_place = pattern!(r"\.[A-Za-z]\w*(?::[0-9]+|\([0-9]+,)").is_match(line);
    let is_excerpt = pattern!(r"^\s*(?:>?\s*[0-9]*\s*[|│]|[\^~|_.=*\s-]*$)|: note: See https?:").is_match(line);
    let is_progress = pattern!(concat!(
        r"^\s*(?:(?:Compiling|Checking|Checked|Finished|Blocking|Downloading|Downloaded|Updating|Locking|Done in)\s",
        r"|go: (?:downloading|finding) |# \S+(?: \[\S+\])?$|> \S|npm (?:notice|warn) |make(?:\[[0-9]+\])?: |\*{5,} Module )",
    ));
    let is_summary = pattern!(concat!(
        r"(?i)\b(?:[0-9]+|no) (?:\w+ )?(?:errors?|warnings?|problems?|issues?|files?|offenses?|fix(?:es|able)?)\b",
        r"|^all (?:checks passed|done|matched files)|^(?:ok|success)\W*$|has been rated|build failed, waiting",
    ));
    is_excerpt || (!has_place && (is_progress.is_match(line) || is_summary.is_match(line)))
}
