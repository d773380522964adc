//! What went wrong in an attempt, reduced to one line that is the same when it goes wrong again.

use crate::text::{pattern, title};

#[derive(Debug, Clone)]
pub struct Fault {
    pub category: &'static str,
    pub line: String,
}

impl Fault {
    /// `reason` is why the gate rejected a change.
    pub fn of(reason: &str) -> Self {
        let (first, details) = reason.split_once('\n').unwrap_or((reason, ""));
        let kinds = [
            ("the command", "command"),
            ("syntax error", "syntax"),
            ("new findings", "lint"),
            ("setup command", "setup"),
            ("check", "check"),
        ];
        let category = kinds
            .into_iter()
            .find(|(sign, _)| first.contains(sign) && !first.contains("protected"))
            .map_or("guard", |(_, kind)| kind);
        let is_summary = |line: &&str| {
            pattern!(r"^(?:FAILED|=|\[exit status|\[…|Traceback|test result|error: (?:test failed|could not compile)|\d+ \w+.* in [\d.]+s\b)")
                .is_match(line)
        };
        let lines = || {
            details
                .lines()
                .map(str::trim)
                .filter(|line| line.contains(char::is_alphabetic))
                .filter(|line| !is_summary(line))
        };
        let telling = lines()
            .rfind(|line| pattern!(r"(?i)error\b|exception|not found|no such|denied|panicked|expected").is_match(line));
        Self { category, line: title(telling.or(lines().next_back()).unwrap_or(first), 160) }
    }

    pub fn signature(&self) -> String {
        pattern!("[0-9]+").replace_all(&self.line.to_lowercase(), "0").into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_runners_count_is_not_taken_for_the_fault() {
        let reason = "the check fails:\nE   ModuleNotFoundError: No module named 'shop'\n1 error in 0.48s";
        assert_eq!(Fault::of(reason).line, "E ModuleNotFoundError: No module named 'shop'");
    }
}
