//! Breaks long lines between words, where a terminal would break them anywhere.

use console::{Term, measure_text_width, strip_ansi_codes};

/// Diffs and program output are indented this far, and stay as they are.
const VERBATIM_INDENT: usize = 4;

pub fn to_fit(terminal: &Term, text: &str) -> String {
    let Some((_, columns)) = terminal.size_checked().filter(|_| terminal.is_term()) else { return text.to_owned() };
    text.split('\n').map(|line| wrap(line, columns.into())).collect::<Vec<_>>().join("\n")
}

fn wrap(line: &str, columns: usize) -> String {
    let indent = crate::text::indentation(&strip_ansi_codes(line)).len();
    if indent >= VERBATIM_INDENT {
        return line.to_owned();
    }
    let (mut wrapped, mut column, hanging) = (String::new(), 0, indent + VERBATIM_INDENT - 1);
    for word in line.split_inclusive(' ') {
        let width = measure_text_width(word.trim_end());
        if column + width >= columns && column > hanging && hanging + width < columns {
            wrapped = format!("{}\n{:hanging$}", wrapped.trim_end(), "");
            column = hanging;
        }
        wrapped += word;
        column += measure_text_width(word);
    }
    wrapped
}

#[cfg(test)]
mod tests {
    #[test]
    fn prose_breaks_between_words_and_code_does_not() {
        assert_eq!(super::wrap("  1. one two three four", 16), "  1. one two\n     three four");
        assert_eq!(super::wrap("    +one two three four", 16), "    +one two three four");
    }
}
