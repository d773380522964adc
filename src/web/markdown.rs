//! Markdown as a tree of known elements and plain text, from which the page builds its nodes.

use serde::Serialize;

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Markup {
    Text(String),
}

pub fn parse(text: &str) -> Vec<Markup> {
    vec![Markup::Text(text.to_owned())]
}
