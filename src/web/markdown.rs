//! Markdown as a tree of known elements and plain text, from which the page builds its nodes.
//! HTML in it stays text, and an image becomes a link, so that nothing is loaded from outside.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};
use serde::Serialize;

use crate::syntax::{Language, Token};

/// What lies deeper keeps its text and loses its form.
const MAX_DEPTH: usize = 24;
const HEADINGS: [&str; 6] = ["h1", "h2", "h3", "h4", "h5", "h6"];

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Markup {
    Text(String),
    Element(Element),
}

#[derive(Debug, Default, Serialize)]
pub struct Element {
    tag: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    href: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    class: Option<Token>,
    #[serde(skip_serializing_if = "Option::is_none")]
    start: Option<u64>,
    children: Vec<Markup>,
}

pub fn parse(text: &str) -> Vec<Markup> {
    children(&mut Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH), 0)
}

fn element(tag: &'static str, children: Vec<Markup>) -> Markup {
    Markup::Element(Element { tag, children, ..Element::default() })
}

/// Reads up to the end of the element that is open.
fn children(events: &mut Parser, depth: usize) -> Vec<Markup> {
    let mut found = Vec::new();
    while let Some(event) = events.next() {
        found.push(match event {
            Event::End(_) => break,
            Event::Start(_) if depth >= MAX_DEPTH => Markup::Text(text_inside(events)),
            Event::Start(Tag::CodeBlock(kind)) => code_block(&kind, &text_inside(events)),
            Event::Start(tag) => container(tag, children(events, depth + 1)),
            Event::Code(code) => element("code", vec![Markup::Text(code.into_string())]),
            Event::HardBreak => element("br", Vec::new()),
            Event::Rule => element("hr", Vec::new()),
            other => Markup::Text(text_of(&other).to_owned()),
        });
    }
    found
}

fn text_of<'e>(event: &'e Event) -> &'e str {
    match event {
        Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => text,
        _ => "\n",
    }
}

fn text_inside(events: &mut Parser) -> String {
    let (mut text, mut open) = (String::new(), 1);
    while open > 0
        && let Some(event) = events.next()
    {
        match event {
            Event::Start(_) => open += 1,
            Event::End(_) => open -= 1,
            other => text += text_of(&other),
        }
    }
    text
}

fn container(tag: Tag, mut children: Vec<Markup>) -> Markup {
    let name = match tag {
        Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
            let url = url::Url::parse(&dest_url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
            let tag = if url.is_some() { "a" } else { "span" };
            return Markup::Element(Element { tag, href: url.map(Into::into), children, ..Element::default() });
        }
        Tag::List(start @ Some(_)) => {
            return Markup::Element(Element { tag: "ol", start, children, ..Element::default() });
        }
        Tag::TableHead => {
            for cell in &mut children {
                if let Markup::Element(cell) = cell {
                    cell.tag = "th";
                }
            }
            "tr"
        }
        Tag::Heading { level, .. } => HEADINGS[level as usize - 1],
        Tag::Paragraph | Tag::HtmlBlock => "p",
        Tag::BlockQuote(_) => "blockquote",
        Tag::List(None) => "ul",
        Tag::Item => "li",
        Tag::Table(_) => "table",
        Tag::TableRow => "tr",
        Tag::TableCell => "td",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        Tag::Strikethrough => "del",
        _ => "span",
    };
    element(name, children)
}

fn code_block(kind: &CodeBlockKind, code: &str) -> Markup {
    let language = match kind {
        CodeBlockKind::Fenced(info) => info.split([' ', ',', ':']).next().and_then(Language::named),
        CodeBlockKind::Indented => None,
    };
    let text = |from: usize, to: usize| Markup::Text(code[from..to].to_owned());
    let (mut parts, mut done) = (Vec::new(), 0);
    for (range, token) in language.map(|language| language.tokens(code)).unwrap_or_default() {
        let children = vec![text(range.start, range.end)];
        let span = Element { tag: "span", class: Some(token), children, ..Element::default() };
        parts.extend([text(done, range.start), Markup::Element(span)]);
        done = range.end;
    }
    parts.push(text(done, code.len()));
    element("pre", vec![element("code", parts)])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn sketch(parts: &[Markup]) -> String {
        let one = |part: &Markup| match part {
            Markup::Text(text) => text.clone(),
            Markup::Element(Element { class: Some(token), children, .. }) => format!("{token:?}«{}»", sketch(children)),
            Markup::Element(Element { tag, children, .. }) => format!("{tag}«{}»", sketch(children)),
        };
        parts.iter().map(one).collect()
    }

    #[test]
    fn html_scripts_and_images_stay_inert() {
        let parsed = parse("<b>x</b> [y](javascript:alert(1)) ![z](https://example.org/z.png)");
        assert_eq!(sketch(&parsed), "p«<b>x</b> span«y» a«z»»");
    }

    #[test]
    fn code_is_highlighted() {
        let parsed = parse("```py\ndef f(): return 'é', 2 # x\n```");
        let expected = "pre«code«Keyword«def» Function«f»(): Keyword«return» String«'é'», Number«2» Comment«# x»\n»»";
        assert_eq!(sketch(&parsed), expected);
    }

    #[test]
    fn deep_nesting_keeps_its_text() {
        assert!(sketch(&parse(&format!("{}deep", "> ".repeat(20_000)))).contains("deep"));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded_cases())]

        #[test]
        fn highlighting_keeps_every_character(tag in "py|rust|js|sh|c|go", code in "[a-f界 \n\"'#/*(){}=1$]{0,40}") {
            let shown = sketch(&parse(&format!("```{tag}\n{code}\n```")));
            let plain = crate::text::pattern!("(pre|code|[A-Z][a-z]+)«|»").replace_all(&shown, "").into_owned();
            prop_assert_eq!(plain, format!("{code}\n"));
        }
    }
}
