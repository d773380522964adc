//! A note or report may cite only what the run opened. Whether a source bears a claim out is not judged.

use std::ops::Range;

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};
use url::Url;

use crate::path::RelPath;
use crate::run::Source;
use crate::text::{pattern, percent_decoded, title};

const MAX_DOCUMENT_BYTES: usize = 200_000;
const MAX_LISTED_CHARS: usize = 1200;

pub struct Citations<'c> {
    pub opened: &'c [Source],
    /// Links may be relative to it.
    pub document: &'c RelPath,
}

impl<'c> Citations<'c> {
    /// The sources that `text` cites. The error is what the model is told.
    pub fn check(&self, text: &str) -> Result<Vec<&'c Source>, String> {
        if text.len() > MAX_DOCUMENT_BYTES {
            return Err(format!("the text is over {} kB; shorten it", MAX_DOCUMENT_BYTES / 1000));
        }
        let (mut cited, mut unopened) = (Vec::new(), std::collections::BTreeSet::new());
        for target in self.targets(text) {
            match self.find(&target) {
                Some(source) if cited.contains(&source) => {}
                Some(source) => cited.push(source),
                None => drop(unopened.insert(target)),
            }
        }
        if unopened.is_empty() {
            return Ok(cited);
        }
        Err(format!(
            "it cites what this run never opened: {}\nOpen that or leave it out; an address that is only an example \
             goes in backticks. {}",
            title(&Vec::from_iter(unopened).join(", "), MAX_LISTED_CHARS),
            self.choices()
        ))
    }

    /// The opened sources that `text` cites, whatever else it does.
    pub fn opened_in(&self, text: &str) -> Vec<Source> {
        self.targets(text).iter().filter_map(|target| self.find(target)).cloned().collect()
    }

    pub fn check_report(&self, text: &str) -> Result<(), String> {
        if self.check(text)?.is_empty() {
            return Err(format!("the report cites nothing; cite as [path:line] or <URL>. {}", self.choices()));
        }
        Ok(())
    }

    /// A link to the source that works from the document's folder.
    pub fn link(&self, source: &Source) -> String {
        let Source::File { path } = source else { return format!("<{source}>") };
        let encode = |part: &str| String::from_iter(url::form_urlencoded::byte_serialize(part.as_bytes()));
        let parts: Vec<String> = path.as_str().split('/').map(|part| encode(part).replace('+', "%20")).collect();
        let up = "../".repeat(self.document.as_str().matches('/').count());
        format!("[{}]({up}{})", crate::checklist::markdown::plain(path.as_str()), parts.join("/"))
    }

    fn choices(&self) -> String {
        match self.opened.iter().map(Source::to_string).collect::<Vec<_>>().join(", ") {
            names if names.is_empty() => "Nothing has been opened yet.".to_owned(),
            names => format!("Opened so far: {}", title(&names, MAX_LISTED_CHARS)),
        }
    }

    fn targets(&self, text: &str) -> Vec<String> {
        let (mut targets, prose) = links_and_prose(text);
        let address = pattern!(r#"(?i-u:https?)://[^\s<>"`\]|]+"#);
        let is_file = |word: &str| {
            RelPath::parse(without_lines(word)).is_ok_and(|path| path.has_usual_extension() && !path.stem().is_empty())
        };
        let mut in_list_of_sources = false;
        for line in prose.lines() {
            let names_sources =
                pattern!(r"(?i-u)^[#*_ >-]*(?:sources?|references?|citations?)[*_ ]*(?::|$)|^\[\^?[0-9]+\]")
                    .is_match(line);
            let stands_alone = !line.trim_end_matches(['*', '_', ':', ' ']).contains([':', ']']);
            if line.starts_with('#') || (names_sources && stands_alone) {
                in_list_of_sources = names_sources;
            }
            let is_listed = in_list_of_sources || names_sources;
            // In code, an address is an example.
            let outside_code = pattern!("`[^`]*`").replace_all(line, " ");
            let found = address.find_iter(if is_listed { line } else { &outside_code });
            targets.extend(found.map(|found| without_punctuation(found.as_str()).to_owned()));
            let bracketed = pattern!(r"\[([^\[\]\s]+)\]").captures_iter(&outside_code).map(|found| found[1].to_owned());
            targets.extend(bracketed.filter(|word| is_file(word) || self.find(word).is_some()));
            let rest = address.replace_all(line, " ");
            let words = pattern!(r#"[^\s`*"'<>\[\](),;|]+"#).find_iter(&rest);
            let words = words.map(|word| without_punctuation(word.as_str()));
            let cites = |word: &&str| is_file(word) && (is_listed || without_lines(word) != *word);
            targets.extend(words.filter(cites).map(str::to_owned));
        }
        targets
    }

    fn find(&self, target: &str) -> Option<&'c Source> {
        let (page, file) = (page_key(target), percent_decoded(without_lines(target)));
        let from_root = RelPath::parse(file.trim_start_matches('/')).ok();
        let from_document = self.beside_document(&file);
        self.opened.iter().find(|source| match source {
            Source::File { path } => [&from_root, &from_document].into_iter().flatten().any(|named| named == path),
            Source::Page { url, asked } => page.is_some() && [page_key(url), page_key(asked)].contains(&page),
        })
    }

    fn beside_document(&self, mut link: &str) -> Option<RelPath> {
        let mut folder = self.document.parent();
        while let Some(rest) = link.strip_prefix("../") {
            (folder, link) = (folder?.parent(), rest);
        }
        RelPath::parse(&folder.map_or(link.to_owned(), |folder| format!("{folder}/{link}"))).ok()
    }
}

/// Where the links lead, and the text with links and code blocks blanked out.
fn links_and_prose(text: &str) -> (Vec<String>, String) {
    let (mut targets, mut prose) = (Vec::new(), text.as_bytes().to_vec());
    let mut blank = |range: Range<usize>| {
        prose[range].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
    };
    for (event, range) in Parser::new_ext(text, Options::ENABLE_FOOTNOTES).into_offset_iter() {
        match event {
            Event::Start(Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. }) => {
                let leads_away = link_type != LinkType::Email && !dest_url.is_empty() && !dest_url.starts_with('#');
                if leads_away {
                    targets.push(dest_url.into_string());
                    blank(range);
                }
            }
            Event::Start(Tag::CodeBlock(_)) => blank(range),
            Event::Html(html) | Event::InlineHtml(html) => {
                let attributes = pattern!(r#"(?:href|src)=["']?([^"'#\s>][^"'\s>]*)"#).captures_iter(&html);
                targets.extend(attributes.map(|found| found[1].to_owned()));
            }
            _ => {}
        }
    }
    (targets, String::from_utf8_lossy(&prose).into_owned())
}

fn page_key(address: &str) -> Option<String> {
    let mut url = Url::parse(address).ok().filter(Url::has_host)?;
    url.set_fragment(None);
    Some(url.as_str().trim_end_matches('/').to_owned())
}

fn without_lines(target: &str) -> &str {
    pattern!(r"(?::L?[0-9][0-9L:,–-]*|#.+)$").find(target).map_or(target, |lines| &target[..lines.start()])
}

/// A closing parenthesis stays where the address opens one.
fn without_punctuation(word: &str) -> &str {
    let word = word.trim_end_matches(|c| ".,;:!?*'".contains(c) || (c == ')' && !word.contains('(')));
    word.strip_suffix(')').filter(|rest| rest.ends_with(')')).unwrap_or(word)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn cited(text: &str) -> Result<usize, String> {
        let opened = [
            Source::File { path: RelPath::parse("shop/__init__.py").unwrap() },
            Source::File { path: RelPath::parse("Makefile").unwrap() },
            Source::Page { url: "https://a.test/Tax_(law)".into(), asked: "http://a.test/old".into() },
        ];
        let citations = Citations { opened: &opened, document: &RelPath::parse("notes/a.md").unwrap() };
        citations.check(text).map(|sources| sources.len())
    }

    #[test]
    fn each_form_of_citation_is_checked() {
        for form in
            ["[x](@)", "So [@].", "![x](@)", "[x][1]\n\n[1]: @", "<a href='@'>", "## Sources\n\n- `@`", "Source: @."]
        {
            for opened in ["shop/__init__.py", "shop/__init__.py:3-4", "http://a.test/old/#top"] {
                assert_eq!(cited(&form.replace('@', opened)), Ok(1), "{form} {opened}");
            }
            for other in ["shop/cart.py", "https://a.test/Tax", "http://a.test/old?page=2"] {
                assert!(cited(&form.replace('@', other)).is_err(), "{form} {other}");
            }
        }
        assert_eq!(cited("See [Makefile:2] (https://a.test/Tax_(law)), and [it](../shop/__init__.py#L3)."), Ok(3));
        assert!(cited("As `shop/cart.py:12` shows").unwrap_err().contains("shop/cart.py:12"));
    }

    #[test]
    fn examples_and_mentions_are_no_citations() {
        let text = "No setup.py [1]; try `http://localhost:80` or [this](#top).\n\n```\nhttps://b.test a.py:3\n```\n";
        assert_eq!(cited(text), Ok(0));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded_cases())]

        #[test]
        fn a_link_by_the_program_is_found_after_any_prose(name in "[a-z][a-z界 #%+()\\[\\]_]{0,8}\\.py", prose in "[a-z界 \n#*\\[(]{0,30}") {
            let opened = [Source::File { path: RelPath::parse(&format!("a/{name}")).unwrap() }];
            let citations = Citations { opened: &opened, document: &RelPath::parse("b/c/d.md").unwrap() };
            prop_assert_eq!(citations.check_report(&format!("{prose}\n\nSee {}", citations.link(&opened[0]))), Ok(()));
        }
    }
}
