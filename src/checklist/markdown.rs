//! Markdown in which outside text stays text.

use crate::text::{in_fence, inert, pattern, title};

pub fn page(heading: &str, sections: &[(&str, String)]) -> String {
    let filled = sections.iter().filter(|(_, body)| !body.is_empty());
    filled.fold(format!("# {heading}\n"), |page, (name, body)| format!("{page}\n## {name}\n\n{body}\n"))
}

pub fn bullets<'a>(lines: impl IntoIterator<Item = &'a String>) -> String {
    lines.into_iter().map(|line| format!("- {}", plain(line))).collect::<Vec<_>>().join("\n")
}

/// One line in which nothing is markup.
pub fn plain(text: &str) -> String {
    let line = inert(&title(text, usize::MAX));
    let line = pattern!(r"[\\`*\[\]<>#|&~$_]|^[-+=]").replace_all(&line, r"\$0");
    pattern!(r"^([0-9]+)([.)](?: |$))").replace(&line, r"$1\$2").replace("://", r"\://")
}

pub fn fenced(language: &str, text: &str) -> String {
    in_fence(language, &inert(text))
}
