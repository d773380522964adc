//! What the tutor says, for the terminal or as Markdown. No text in it can become markup, save `code` in a line.

use super::learner::Score;
use super::marking::Finding;
use crate::agents::tutor_text::Piece;
use crate::text::{in_fence, inert, pattern, title};

#[derive(Default)]
pub struct Answer {
    heading: Option<String>,
    pub(super) pieces: Vec<Piece>,
    pub score: Option<Score>,
    pub finding: Option<Finding>,
}

impl Answer {
    pub(super) fn headed(heading: &str) -> Self {
        Self { heading: Some(title(heading, 200)), ..Self::default() }
    }

    pub(super) fn saying(words: impl Into<String>) -> Self {
        Self { pieces: vec![Piece::Words(words.into())], ..Self::default() }
    }

    pub(super) fn say(&mut self, words: impl Into<String>) {
        self.pieces.push(Piece::Words(words.into()));
    }

    pub(super) fn show(&mut self, code: String) {
        self.pieces.push(Piece::Code(code));
    }

    pub fn plain(&self) -> String {
        let pieces = self.pieces.iter().map(|piece| match piece {
            Piece::Words(words) => words.clone(),
            Piece::Code(code) => code.lines().map(|line| format!("    {line}")).collect::<Vec<_>>().join("\n"),
        });
        inert(&self.heading.iter().cloned().chain(pieces).collect::<Vec<_>>().join("\n\n"))
    }

    pub fn markdown(&self) -> String {
        let heading = self.heading.iter().map(|heading| format!("### {}", escaped(&inert(heading))));
        let pieces = self.pieces.iter().map(|piece| match piece {
            Piece::Words(words) => inert(words).lines().map(escaped).collect::<Vec<_>>().join("  \n"),
            Piece::Code(code) => in_fence("python", inert(code).trim_end()),
        });
        heading.chain(pieces).collect::<Vec<_>>().join("\n\n")
    }
}

fn escaped(line: &str) -> String {
    let marks = pattern!(r"(?<code>`[^`]+`(?:$|[^`\\\[\]<>*_#|~&]))|^[-+=]|^\d+[.)]|[`\\\[\]<>*_#|~&]");
    let escape = |found: &regex::Captures| {
        let (start, mark) = found[0].split_at(found[0].len() - found[0].chars().next_back().map_or(0, char::len_utf8));
        if found.name("code").is_some() { found[0].to_owned() } else { format!("{start}\\{mark}") }
    };
    marks.replace_all(line.trim(), escape).into_owned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Parser, Tag};

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded_cases())]

        #[test]
        fn no_text_becomes_markup(text in r"([-`*_#>=!~\\ \n\ta界]|```|<b>|\[a\]\(b\)|1\. |<http://a>){0,16}") {
            let mut answer = Answer::saying(&text);
            answer.show(text);
            let mut blocks = 0;
            for event in Parser::new(&answer.markdown()) {
                blocks += usize::from(matches!(event, Event::Start(Tag::CodeBlock(_))));
                let is_frame = matches!(event, Event::Start(Tag::Paragraph | Tag::CodeBlock(_)) | Event::End(_));
                prop_assert!(is_frame || matches!(event, Event::Text(_) | Event::Code(_) | Event::HardBreak), "{event:?}");
            }
            prop_assert_eq!(blocks, 1);
        }
    }
}
