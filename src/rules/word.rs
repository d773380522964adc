//! Words as the shell would pass them on. What only running could tell is left as `$name`.

use tree_sitter::Node;

use crate::text::pattern;

const COMPUTED: &str = "${_}";

pub fn source<'s>(node: Node<'_>, script: &'s str) -> &'s str {
    script.get(node.byte_range()).unwrap_or_default()
}

pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).collect()
}

/// `nodes` must be in source order.
pub fn words(nodes: &[Node<'_>], script: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    let mut end = 0;
    for &node in nodes {
        // The grammar splits a word at a continued line.
        let continues = script.get(end..node.start_byte()).is_some_and(|gap| gap.split("\\\n").all(str::is_empty));
        match words.last_mut() {
            Some(last) if continues => last.push_str(&unquoted(node, script)),
            _ => words.push(unquoted(node, script)),
        }
        end = node.end_byte();
    }
    words
}

pub fn unquoted(word: Node<'_>, script: &str) -> String {
    let (mut text, mut pending) = (String::new(), vec![word]);
    while let Some(node) = pending.pop() {
        let written = source(node, script);
        let inside = |opening: usize| written.get(opening..written.len().saturating_sub(1)).unwrap_or_default();
        match node.kind() {
            "command_name" | "concatenation" | "translated_string" => pending.extend(children(node).into_iter().rev()),
            "raw_string" => text.push_str(inside(1)),
            "ansi_c_string" => text.push_str(&decoded(inside(2))),
            "string" => text.push_str(&double_quoted(node, script)),
            "$" if script.get(node.end_byte()..).is_some_and(|rest| rest.starts_with('"')) => {}
            "simple_expansion" => text.push_str(written),
            _ if node.named_child_count() > 0 => text.push_str(COMPUTED),
            _ => text.push_str(&pattern!(r"(?s)\\(?:\n|(.))").replace_all(written, "$1")),
        }
    }
    text
}

fn double_quoted(string: Node<'_>, script: &str) -> String {
    let literal = |from: usize, to: usize| {
        pattern!(r#"\\(?:\n|([$`"\\]))"#).replace_all(script.get(from..to).unwrap_or_default(), "$1")
    };
    let (mut text, mut from) = (String::new(), string.start_byte() + 1);
    for part in children(string) {
        if matches!(part.kind(), "command_substitution" | "expansion" | "arithmetic_expansion") {
            // The grammar counts the blanks before a substitution as part of it.
            text.push_str(&literal(from, part.end_byte() - source(part, script).trim_start().len()));
            text.push_str(COMPUTED);
            from = part.end_byte();
        }
    }
    text + &literal(from, string.end_byte().saturating_sub(1))
}

/// The inside of `$'…'`.
fn decoded(text: &str) -> String {
    let escape = pattern!(r"\\(?:[0-7]{1,3}|x[[:xdigit:]]{1,2}|u[[:xdigit:]]{1,4}|[nt\\'])");
    let character = |found: &regex::Captures| {
        let code = |digits, radix| u32::from_str_radix(digits, radix).ok().and_then(char::from_u32).unwrap_or('?');
        String::from(match found[0].split_at(2) {
            (r"\n", _) => '\n',
            (r"\t", _) => '\t',
            (r"\\", _) => '\\',
            (r"\'", _) => '\'',
            (r"\x" | r"\u", digits) => code(digits, 16),
            _ => code(&found[0][1..], 8),
        })
    };
    escape.replace_all(text, character).into_owned()
}
