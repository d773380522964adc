//! Takes the code out of a reply, even where it has fences of its own.

use super::choice::{Candidate, choose, is_terminal, label_fits};
use super::without_thoughts;
use crate::path::RelPath;
use crate::syntax::{ItemKind, Language};
use crate::text::{Fence, pattern};

/// Bounds the parses spent on deciding where a block ends.
const MAX_ENDINGS_TRIED: usize = 8;
const MAX_BLOCKS: usize = 20;
const UNCLOSED: &str = "the code block was cut off; it must end with a closing fence";

#[derive(Clone, Copy)]
struct FenceLine<'t> {
    row: usize,
    fence: Fence<'t>,
    /// No text follows it.
    is_last: bool,
}

fn fences<'t>(lines: &[&'t str]) -> Vec<FenceLine<'t>> {
    let last = lines.iter().rposition(|line| !line.trim().is_empty());
    let fence_line = |(row, line): (usize, &&'t str)| {
        Some(FenceLine { row, fence: Fence::parse(line)?, is_last: Some(row) == last })
    };
    lines.iter().enumerate().filter_map(fence_line).collect()
}

impl FenceLine<'_> {
    /// The bare fences that could close this one: those that leave every fence between them paired.
    fn endings(&self, all: &[FenceLine]) -> Vec<usize> {
        let later = all.get(all.partition_point(|other| other.row <= self.row)..).unwrap_or_default();
        let peers = || later.iter().filter(|other| other.fence.is_peer_of(&self.fence));
        // An indented fence is the block's own text, unless nothing else can close it.
        let is_flush = |other: &&FenceLine| other.fence.margin.len() <= self.fence.margin.len();
        let closers: Vec<&FenceLine> =
            peers().filter(|other| is_flush(other) || (later.len() == 1 && other.is_last)).collect();
        let paired =
            closers.iter().enumerate().take_while(|(between, other)| between % 2 == 0 || other.fence.label.is_empty());
        let even = paired.filter(|(between, other)| between % 2 == 0 && other.fence.label.is_empty());
        even.map(|(_, other)| other.row).collect()
    }

    /// The row of its closing fence.
    fn end(&self, lines: &[&str], all: &[FenceLine], language: Option<Language>) -> Result<usize, String> {
        let endings = self.endings(all);
        let is_sound = |end: &&usize| {
            language.is_some_and(|language| language.error_lines(&self.content(lines, **end)).is_empty())
        };
        match endings[..] {
            [] => Err(UNCLOSED.to_owned()),
            [only] => Ok(only),
            _ => endings.iter().take(MAX_ENDINGS_TRIED).find(is_sound).copied().ok_or_else(|| {
                "it is unclear where the code block ends; give only the file, inside a fence longer than any in it"
                    .to_owned()
            }),
        }
    }

    fn content(&self, lines: &[&str], end: usize) -> String {
        lines[self.row + 1..end]
            .iter()
            .flat_map(|line| [line.strip_prefix(self.fence.margin).unwrap_or(line), "\n"])
            .collect()
    }

    fn is_labelled(&self, language: Language) -> bool {
        let label = self.fence.label.to_lowercase();
        label == language.tag()
            || RelPath::parse(&format!("x.{label}")).is_ok_and(|named| Language::of(&named) == Some(language))
    }
}

/// The content for the file at `path`, whose text is `current`.
pub fn code_block(answer: &str, path: &RelPath, current: &str) -> Result<String, String> {
    let lines: Vec<&str> = answer.lines().collect();
    let all = fences(&lines);
    let language = Language::of(path);
    let Some(first) = all.first() else {
        // A single word of prose is valid code too, but it has no `#!` line, and imports and defines nothing.
        let is_code = |language: &Language| {
            let is_telling = |item: &crate::syntax::Item| item.is_definition() || item.kind == ItemKind::Import;
            language.error_lines(answer).is_empty()
                && (answer.trim_start().starts_with("#!") || language.items(answer).iter().any(is_telling))
        };
        return language
            .filter(is_code)
            .map(|_| format!("{}\n", answer.trim()))
            .ok_or("the reply has no fenced code block".to_owned());
    };
    if matches!(path.extension(), "md" | "markdown" | "mdx" | "rst") {
        return document(&lines, &all, first);
    }
    let (mut blocks, mut from) = (Vec::new(), 0);
    // A reply that is stopped after its code may end with the opening of another block.
    while let Some(opening) = all.iter().find(|line| line.row >= from && (from == 0 || !line.is_last)) {
        if blocks.len() == MAX_BLOCKS {
            return Err(format!("the reply has too many code blocks; give {path} in a single one"));
        }
        let label = opening.fence.label;
        let is_other = !label.is_empty()
            && !label_fits(label, path)
            && ((is_terminal(label) && path.has_usual_extension())
                || all.iter().any(|line| label_fits(line.fence.label, path)));
        let end = match opening.endings(&all).first() {
            Some(&end) if is_other => end,
            _ => opening.end(&lines, &all, language)?,
        };
        let caption =
            lines[from..opening.row].iter().rfind(|line| !line.trim().is_empty()).copied().unwrap_or_default();
        blocks.push(Candidate { label, caption, code: opening.content(&lines, end) });
        from = end + 1;
    }
    choose(blocks, path, current)
}

/// A document may hold any number of blocks, so it runs to the last fence.
fn document(lines: &[&str], all: &[FenceLine], opening: &FenceLine) -> Result<String, String> {
    let is_wrapper =
        matches!(opening.fence.label.to_lowercase().as_str(), "" | "md" | "markdown" | "mdx" | "rst" | "text");
    let is_wrapped = is_wrapper && !lines[..opening.row].iter().any(|line| line.starts_with("# "));
    let is_final =
        |end: &usize| all.iter().all(|other| other.row <= *end || !other.fence.marks.starts_with(opening.fence.marks));
    // As in a reply that gives the document before and after.
    let first_line = |line: &FenceLine| lines.get(line.row + 1).map(|it| it.trim()).filter(|it| !it.is_empty());
    let begins_again = |other: &FenceLine| {
        other.row > opening.row
            && other.fence.marks.starts_with(opening.fence.marks)
            && first_line(other).is_some_and(|it| Some(it) == first_line(opening))
    };
    if is_wrapped && all.iter().any(begins_again) {
        return Err("the reply has the document twice; give it once".to_owned());
    }
    let end = opening.endings(all).pop().filter(|end| is_wrapped && is_final(end));
    Ok(opening.content(lines, end.ok_or("put the whole document inside one closed fence of four backticks")?))
}

/// Whether a valid block has closed and something else has begun.
pub fn talks_on_after_code(so_far: &str, language: Language) -> bool {
    let Some(answer) = without_thoughts(so_far).filter(|answer| !answer.contains("<<<<<<<")) else { return false };
    let lines: Vec<&str> = answer.trim_end().lines().collect();
    let all = fences(&lines);
    let Some(opening) = all.first().filter(|first| first.fence.label.is_empty() || first.is_labelled(language)) else {
        return false;
    };
    // Only the first line after the block is looked at, so that a broken block is not parsed on every token.
    let just_closed = |end: &usize| lines[end + 1..].iter().filter(|line| !line.trim().is_empty()).count() == 1;
    opening
        .endings(&all)
        .into_iter()
        .find(just_closed)
        .is_some_and(|end| language.error_lines(&opening.content(&lines, end)).is_empty())
}

/// The first block, closed where its definitions end and a demonstration of them begins.
pub fn before_examples(so_far: &str, language: Language) -> Option<String> {
    let answer = without_thoughts(so_far)?;
    let start = pattern!(r"(?m)^(?:print\(|assert |console\.log\()").find(answer)?.start();
    let lines: Vec<&str> = answer[..start].trim_end().lines().collect();
    let [opening] = fences(&lines)[..] else { return None };
    let so_far = opening.content(&lines, lines.len());
    let items = language.items(&so_far);
    let last = items.iter().rfind(|item| item.is_definition() || item.name == "module.exports")?;
    // Variables after the last definition set the example up, unless a definition needs them.
    let code = opening.content(&lines, (opening.row + 1 + last.lines.end).min(lines.len()));
    let is_needed = |item: &crate::syntax::Item| {
        item.lines.start >= last.lines.end
            && item.name.chars().any(char::is_uppercase)
            && crate::text::mentions(&code, &item.name)
    };
    let is_whole = language.error_lines(&so_far).is_empty() && !items.iter().any(is_needed);
    // JavaScript's exports often come after the examples.
    (is_whole && (language == Language::Python || code.contains("export")))
        .then(|| format!("{0}\n{code}{0}", opening.fence.marks))
}
