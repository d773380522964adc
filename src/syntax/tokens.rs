//! What to highlight in a piece of code. The grammars name their nodes alike, so one rule serves them all.

use std::ops::Range;

use serde::Serialize;
use tree_sitter::Node;

use super::{Language, descendants};

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Token {
    Keyword,
    String,
    Number,
    Comment,
    Function,
    Type,
}

impl Language {
    /// In order, and never overlapping.
    pub fn tokens(self, code: &str) -> Vec<(Range<usize>, Token)> {
        let Some(tree) = self.parse(code) else { return Vec::new() };
        let mut tokens: Vec<(Range<usize>, Token)> = Vec::new();
        let mut defined = None;
        for node in descendants(tree.root_node()) {
            if ["function", "method", "class"].iter().any(|word| node.kind().contains(word)) {
                defined = node.child_by_field_name("name").or(defined);
            }
            let is_free = tokens.last().is_none_or(|(last, _)| last.end <= node.start_byte());
            let token = if defined == Some(node) { Some(Token::Function) } else { token_of(node) };
            let token = token.filter(|_| is_free && code.get(node.byte_range()).is_some());
            tokens.extend(token.map(|token| (node.byte_range(), token)));
        }
        tokens
    }
}

fn token_of(node: Node) -> Option<Token> {
    let kind = node.kind();
    let has = |words: &[&str]| words.iter().any(|word| kind.contains(word));
    match kind {
        _ if !node.is_named() => kind.bytes().all(|byte| byte.is_ascii_lowercase()).then_some(Token::Keyword),
        "true" | "false" | "none" | "null" | "nil" | "self" | "this" | "mutable_specifier" => Some(Token::Keyword),
        "type_identifier" | "primitive_type" | "predefined_type" => Some(Token::Type),
        "command_name" => Some(Token::Function),
        _ if has(&["comment"]) => Some(Token::Comment),
        _ if has(&["string", "char_literal"]) => Some(Token::String),
        _ if has(&["integer", "float", "number", "int_literal"]) => Some(Token::Number),
        _ => None,
    }
}
