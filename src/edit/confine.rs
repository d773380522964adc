//! Holds a small model's edit to the definitions that its task names.

use std::ops::Range;

use crate::syntax::{Item, Language};
use crate::text::mentions;

#[derive(Debug)]
pub struct Definition {
    pub name: String,
    lines: Range<usize>,
    code: String,
}

impl PartialEq for Definition {
    fn eq(&self, other: &Self) -> bool {
        self.code.split_whitespace().eq(other.code.split_whitespace())
    }
}

/// Those at the top level.
pub fn definitions(language: Language, text: &str) -> Vec<Definition> {
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let definition = |Item { name, lines: range, .. }| Definition {
        name,
        code: lines.get(range.clone()).unwrap_or_default().concat(),
        lines: range,
    };
    language.items(text).into_iter().filter(Item::is_definition).map(definition).collect()
}

/// Where the words name definitions of the file: the others that changed or went, though they neither use those nor are used by them.
pub fn changed_unasked<'d>(words: &str, old: &'d [Definition], new: &[Definition]) -> Vec<&'d Definition> {
    let named: Vec<&Definition> = old.iter().chain(new).filter(|it| mentions(words, &it.name)).collect();
    let is_related = |it: &Definition| {
        let mut versions = old.iter().chain(new).filter(|version| version.name == it.name);
        versions.any(|it| named.iter().any(|named| mentions(&it.code, &named.name) || mentions(&named.code, &it.name)))
    };
    old.iter().filter(|it| !named.is_empty() && !new.contains(it) && !is_related(it)).collect()
}

/// `after`, with each definition that it rewords unasked as it was.
pub fn confine(language: Language, before: &str, after: &str, words: &str) -> String {
    let (old, new) = (definitions(language, before), definitions(language, after));
    let (unasked, mut lines) = (changed_unasked(words, &old, &new), after.split_inclusive('\n').collect::<Vec<_>>());
    let is_unique = |name: &str| [&old, &new].iter().all(|all| all.iter().filter(|it| it.name == name).count() == 1);
    let mut end = lines.len();
    for reworded in new.iter().rev().filter(|it| is_unique(&it.name)) {
        let Some(original) = unasked.iter().find(|it| it.name == reworded.name && it.code.ends_with('\n')) else {
            continue;
        };
        if reworded.lines.end <= end {
            lines.splice(reworded.lines.clone(), [original.code.as_str()]);
            end = reworded.lines.start;
        }
    }
    lines.concat()
}
