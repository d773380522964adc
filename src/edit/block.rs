//! Decides where a block of code goes in an existing file: over all of it, over the region that
//! was shown, or definition by definition.

use std::ops::Range;

use super::reindent;
use super::splice::{Patch, Side};
use crate::intent::Intent;
use crate::syntax::{Item, ItemKind, Language, all_items};
use crate::text::indentation;

pub struct Block<'a> {
    pub code: &'a str,
    pub language: Option<Language>,
    /// The lines of the file that the model saw.
    pub shown: Range<usize>,
    pub intent: &'a Intent,
}

impl Block<'_> {
    pub fn place_in(&self, text: &str) -> Result<String, String> {
        let old_lines: Vec<&str> = text.lines().collect();
        let given: Vec<&str> = self.code.lines().collect();
        let margin = given.iter().find(|line| !line.trim().is_empty()).map_or("", |line| indentation(line));
        let flush = reindent(&given, margin, "").join("\n");
        let new_lines: Vec<&str> = flush.lines().collect();
        let items = |text: &str| self.language.map(|language| language.items(text)).unwrap_or_default();
        let (old_items, new_items) = (items(text), self.items_of(&flush));
        let (old, new) = (Side { lines: &old_lines, items: &old_items }, Side { lines: &new_lines, items: &new_items });

        let saw_all = self.shown.len() >= old_lines.len();
        let is_structured = old.items.iter().any(Item::is_named) && new.items.iter().any(Item::is_named);
        let only_adds = new.items.iter().any(Item::is_definition)
            && new.items.iter().all(|item| {
                item.kind != ItemKind::Statement
                    && !all_items(old.items).iter().any(|known| known.is_named() && known.name == item.name)
            });
        let whole = if is_structured {
            self.covers(old.items, new.items, saw_all) && !self.is_bare_part(old.items, new.items)
        } else if only_adds {
            old.items.iter().all(|item| item.kind == ItemKind::Comment)
                || self.intent.says(&["rewrit", "refactor", "convert"])
        } else {
            saw_all || self.repeats_unseen(&old_lines, &given)
        };
        if whole && (margin.is_empty() || !is_structured) {
            return Ok(self.with_header(&old, &new));
        }
        let mut patches = Vec::new();
        if (is_structured || only_adds)
            && self.language.is_some_and(|language| language.error_lines(&self.as_parsed(&flush)).is_empty())
        {
            self.splice(&old, &new, None, &mut patches)?;
        } else {
            patches.push((self.shown.clone(), given.iter().map(|line| (*line).to_owned()).collect()));
        }
        Ok(patched(&old_lines, patches))
    }

    /// Whether the block has every definition but none of the file's imports, or none of its other code.
    fn is_bare_part(&self, old: &[Item], new: &[Item]) -> bool {
        let has = |items: &[Item], kinds: &[ItemKind]| items.iter().any(|item| kinds.contains(&item.kind));
        let lacks = |kinds: &[ItemKind]| has(old, kinds) && !has(new, kinds);
        let drops_one = old.iter().any(|item| {
            item.is_named() && self.intent.asks_to_drop(&item.name) && new.iter().all(|kept| kept.name != item.name)
        });
        let drops_imports = self.intent.asks_removal() && self.intent.says(&["import"]);
        !drops_one
            && (lacks(&[ItemKind::Variable, ItemKind::Statement]) || (lacks(&[ItemKind::Import]) && !drops_imports))
    }

    /// Whether the block has most of the lines outside the region shown, and so means the whole file.
    fn repeats_unseen(&self, old: &[&str], given: &[&str]) -> bool {
        let given: std::collections::HashSet<&&str> = given.iter().collect();
        let unseen = old.iter().enumerate().filter(|(row, line)| !self.shown.contains(row) && !line.trim().is_empty());
        unseen.clone().filter(|(_, line)| given.contains(line)).count() * 2 > unseen.count()
    }

    /// A bare method is no valid program in every language; inside a class on the same line it is.
    pub(super) fn as_parsed(&self, code: &str) -> String {
        let in_class = format!("class Bare {{ {code}\n}}");
        let is_broken = |code: &str| self.language.is_some_and(|language| !language.error_lines(code).is_empty());
        if is_broken(code) && !is_broken(&in_class) { in_class } else { code.to_owned() }
    }

    fn items_of(&self, code: &str) -> Vec<Item> {
        let parsed = self.as_parsed(code);
        let items = self.language.map(|language| language.items(&parsed)).unwrap_or_default();
        if parsed == code { items } else { items.into_iter().flat_map(|class| class.members).collect() }
    }

    /// Whether `new` accounts for everything named in `old`.
    pub(super) fn covers(&self, old: &[Item], new: &[Item], may_remove: bool) -> bool {
        let keeps_definitions = old.iter().any(Item::is_definition);
        old.iter().filter(|item| item.is_named()).all(|item| match new.iter().find(|other| other.name == item.name) {
            Some(other) => self.covers(&item.members, &other.members, may_remove),
            // Next to all the definitions, a missing variable is a choice; a missing entry point is an oversight.
            None if !item.is_definition() && keeps_definitions && may_remove && item.name != "__main__" => true,
            None => may_remove && self.intent.asks_to_drop(&item.name),
        })
    }

    /// The block as the whole file. Models tend to drop the comment at the top, such as a licence.
    fn with_header(&self, old: &Side, new: &Side) -> String {
        let is_comment = |item: &&Item| item.kind == ItemKind::Comment;
        let starts_with_comment =
            new.items.first().is_some_and(|item| is_comment(&item) || item.lines.start < item.code_line);
        let header_end = match old.items.iter().find(|item| !is_comment(item)) {
            Some(first) if !starts_with_comment && !self.intent.asks_removal() && !self.intent.names("comment") => {
                first.lines.start
            }
            _ => 0,
        };
        let header = old.lines[..header_end].iter().filter(|_| old.items.first().is_some_and(|item| is_comment(&item)));
        header.flat_map(|line| [line, "\n"]).chain([self.code]).collect()
    }
}

fn patched(lines: &[&str], mut patches: Vec<Patch>) -> String {
    patches.sort_by_key(|(range, _)| (range.start, range.end));
    let mut result: Vec<&str> = Vec::new();
    let mut next = 0;
    for (range, replacement) in &patches {
        result.extend(lines.get(next..range.start.min(lines.len())).unwrap_or_default());
        result.extend(replacement.iter().map(String::as_str));
        next = next.max(range.end);
    }
    result.extend(lines.get(next..).unwrap_or_default());
    result.iter().flat_map(|line| [line, "\n"]).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn place(language: Language, text: &str, code: &str, words: &str) -> String {
        Block { code, language: Some(language), shown: 0..text.lines().count(), intent: &Intent::of(words) }
            .place_in(text)
            .unwrap()
    }

    const BOX: &str = "class Box:\n    def open(self):\n        return 1\n";

    #[test]
    fn a_bare_method_joins_its_class() {
        let expected = format!("{BOX}\n    def shut(self):\n        return 2\n");
        assert_eq!(place(Language::Python, BOX, "def shut(self):\n    return 2\n", "add shut"), expected);
        assert_eq!(
            place(Language::Python, BOX, "class Box:\n    def shut(self):\n        return 2\n", "add shut"),
            expected
        );
        assert_eq!(
            place(Language::JavaScript, "class Box {\n  open() {}\n}\n", "shut() {\n  return 2;\n}\n", "add shut"),
            "class Box {\n  open() {}\n\n  shut() {\n    return 2;\n  }\n}\n",
        );
    }

    #[test]
    fn one_function_replaces_its_namesake_and_brings_its_import() {
        let text = "# keep\ndef a():\n    return 1\n\n\ndef b():\n    return 2\n";
        assert_eq!(
            place(Language::Python, text, "import os\n\ndef a():\n    return os.sep\n\nprint(a())\n", "fix a"),
            "import os\n# keep\ndef a():\n    return os.sep\n\n\ndef b():\n    return 2\n",
        );
    }

    #[test]
    fn a_definition_goes_only_when_asked() {
        let text = "def old():\n    pass\ndef kept():\n    pass\n";
        assert_eq!(place(Language::Python, text, "def kept():\n    pass\n", "remove old"), "def kept():\n    pass\n");
        assert_eq!(place(Language::Python, text, "def kept():\n    pass\n", "fix kept without removing old"), text);
    }

    #[test]
    fn a_lone_function_never_takes_the_rest_of_the_file_with_it() {
        let script = "import sys\ndef count():\n    return 1\nprint(count())\n";
        assert_eq!(
            place(Language::Python, script, "def count():\n    return 2\n", "fix count"),
            script.replace('1', "2")
        );
        for words in ["Add a function that removes duplicates", "Clean up the input"] {
            assert!(
                place(Language::Python, "def a():\n    pass\n", "def b():\n    pass\n", words).starts_with("def a()")
            );
        }
    }

    #[test]
    fn a_method_replaces_only_the_one_in_the_class_named() {
        let text = format!("{BOX}{}", BOX.replace("Box", "Jar"));
        let fixed = place(Language::Python, &text, "def open(self):\n    return 2\n", "fix Jar.open");
        assert_eq!(fixed, format!("{BOX}{}", BOX.replace("Box", "Jar").replace('1', "2")));
        assert!(place(Language::Python, BOX, "def open(path):\n    return 2\n", "add open").starts_with(BOX));
    }

    #[test]
    fn one_setting_leaves_the_others() {
        assert_eq!(place(Language::Python, "A = 1\nB = 2\n", "B = 3\n", "change it"), "A = 1\nB = 3\n");
    }

    proptest! {
        #![proptest_config(crate::testing::seeded_cases())]

        #[test]
        fn well_formed_blocks_never_lose_a_function(
            old in proptest::collection::btree_set("[a-e]", 1..5), new in proptest::collection::btree_set("[c-h]", 1..4),
        ) {
            let source = |names: &std::collections::BTreeSet<String>, value: u8| -> String {
                names.iter().map(|name| format!("def {name}():\n    return {value}\n")).collect()
            };
            let placed = place(Language::Python, &source(&old, 1), &source(&new, 2), "improve");
            for name in old.union(&new) {
                let expected = format!("def {name}():\n    return {}\n", if new.contains(name) { 2 } else { 1 });
                prop_assert_eq!(placed.matches(&expected).count(), 1);
            }
        }
    }
}
