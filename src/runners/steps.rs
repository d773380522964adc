//! The steps of a check such as `a && b`, in which a test that fails already would keep `b` from ever running.

use crate::text::pattern;

/// Printed after each step that passes.
const MARK: &str = "[loopwright: step passed]\n";

pub struct Steps<'c> {
    /// Earlier steps that later ones depend on, such as `cd`.
    setting: Vec<&'c str>,
    steps: Vec<&'c str>,
}

impl<'c> Steps<'c> {
    /// `None` for a script whose exit status could be that of any of its commands.
    pub fn of(check: &'c str) -> Option<Self> {
        let (check, mut steps) = (check.trim(), Vec::new());
        let (mut start, mut depth, mut quote, mut previous) = (0, 0_usize, None, ' ');
        let mut characters = check.char_indices().peekable();
        while let Some((at, character)) = characters.next() {
            match (quote, character) {
                (Some(open), _) if open == character => quote = None,
                (None | Some('"' | '`'), '\\') => drop(characters.next()),
                (Some(_), _) => {}
                (None, '\'' | '"' | '`') => quote = Some(character),
                (None, '#') if previous.is_whitespace() => return None,
                (None, '(') => depth += 1,
                (None, ')') => depth = depth.checked_sub(1)?,
                _ if depth > 0 => {}
                (None, '&') if characters.next_if(|(_, next)| *next == '&').is_some() => {
                    steps.push(check.get(start..at)?.trim());
                    start = at + 2;
                }
                (None, '&') if matches!(previous, '<' | '>') => {}
                (None, '|') if previous != '|' => {}
                (None, '&' | '|' | ';' | '\n') => return None,
                _ => {}
            }
            previous = character;
        }
        steps.push(check.get(start..)?.trim());
        (quote.is_none() && depth == 0 && !steps.contains(&"")).then_some(Self { setting: Vec::new(), steps })
    }

    pub(super) fn list(&self) -> &[&'c str] {
        &self.steps
    }

    pub fn script(&self) -> String {
        let marked = self.steps.join(&format!(" && echo '{}' && ", MARK.trim_end()));
        self.setting.iter().copied().chain([marked.as_str()]).collect::<Vec<_>>().join(" && ")
    }

    /// Takes the marks out of the script's output, and gives the steps after the one that it ended in.
    pub fn rest(self, output: &mut String) -> Option<Self> {
        let passed = output.matches(MARK).count();
        *output = output.replace(MARK, "");
        let (done, steps) = self.steps.split_at_checked(passed + 1).filter(|(_, rest)| !rest.is_empty())?;
        let setting = self.setting.iter().chain(done).filter(|step| sets_shell(step));
        Some(Self { setting: setting.copied().collect(), steps: steps.to_vec() })
    }
}

pub(super) fn sets_shell(step: &str) -> bool {
    pattern!(r"^(?:(?:cd|export|\.|source|set|unset|eval|umask|ulimit)\s|\w+=\S*$)").is_match(step)
}
