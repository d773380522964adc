//! HTML as readable text, in bounded memory and depth whatever the page holds.

use std::io::{self, Read};

use html2text::{Element, Handle, RcDom, config};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::guard;
use crate::text::pattern;

/// Below this only the words are kept.
const MAX_DEPTH: usize = 100;
const MAX_TAGS_AND_LINES: usize = 400_000;
/// Further links keep their words and lose their address.
const MAX_LINKS: usize = 300;
/// Wide enough to leave a paragraph on one line.
const WIDTH: usize = 10_000;
const NOT_CONTENT: &str =
    "script style noscript template nav footer dialog button select textarea svg canvas iframe object audio video";

/// html2text does not export it.
type Node = <Handle as std::ops::Deref>::Target;

pub fn title_and_text(html: &str, url: &Url, stop: &CancellationToken) -> Result<(String, String), String> {
    if html.bytes().filter(|byte| matches!(byte, b'<' | b'\n' | b'\r')).count() > MAX_TAGS_AND_LINES {
        return Err(format!("a page of more than {MAX_TAGS_AND_LINES} tags and lines is refused"));
    }
    convert(html, url, stop).map_err(|cause| format!("the page cannot be turned into text: {cause}"))
}

fn convert(html: &str, url: &Url, stop: &CancellationToken) -> Result<(String, String), html2text::Error> {
    // The parser copies each of these that is left open into every later block, so that a small page could fill
    // the memory. Under another name they are ordinary elements.
    let formatting = pattern!(r"(?i)<(/?)(a|b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)([\s/>])");
    let html = formatting.replace_all(html, "<${1}x-$2$3");
    let dom = config::plain().parse_html(Stoppable { bytes: html.as_bytes(), stop })?;
    let bar = leaves(&config::plain().parse_html(&b"<p> | "[..])?.document);
    let mut cleaner = Cleaner { url, bar, links: 0, title: None };
    let content = cleaner.children(&dom.document, 0);
    Ok((render(cleaner.title.unwrap_or_default())?, render(content)?))
}

fn render(nodes: Vec<Handle>) -> Result<String, html2text::Error> {
    let dom = RcDom::default();
    dom.document.children.replace(nodes);
    let config = config::plain().allow_width_overflow().no_link_wrapping();
    let text = config.render_to_string(config.dom_to_render_tree(&dom)?, WIDTH)?;
    Ok(pattern!(r"\n\s*\n").replace_all(text.trim(), "\n\n").into_owned())
}

/// Parsing takes time by the square of the depth, so it must be able to end early.
struct Stoppable<'s> {
    bytes: &'s [u8],
    stop: &'s CancellationToken,
}

impl Read for Stoppable<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.stop.is_cancelled() { Err(io::ErrorKind::TimedOut.into()) } else { self.bytes.read(buffer) }
    }
}

struct Cleaner<'c> {
    url: &'c Url,
    /// The text that goes between a row's cells.
    bar: Vec<Handle>,
    links: usize,
    title: Option<Vec<Handle>>,
}

impl Cleaner<'_> {
    fn children(&mut self, node: &Handle, depth: usize) -> Vec<Handle> {
        if depth >= MAX_DEPTH {
            return leaves(node);
        }
        node.children.take().into_iter().filter_map(|child| self.cleaned(child, depth + 1)).collect()
    }

    fn cleaned(&mut self, node: Handle, depth: usize) -> Option<Handle> {
        let mut data = node.data.clone();
        let Element { name, attrs, .. } = &mut data else { return Some(node) };
        if is_clutter(&node) {
            return None;
        }
        let mut children = self.children(&node, depth);
        let attrs = attrs.get_mut();
        attrs.retain_mut(|attribute| match &*attribute.name.local {
            "href" => self.link(&attribute.value).map(|url| attribute.value = url.as_str().into()).is_some(),
            other => matches!(other, "src" | "alt"),
        });
        let plain = match &*name.local {
            "title" => {
                self.title.get_or_insert(children);
                return None;
            }
            "x-a" if !attrs.is_empty() => "a",
            "x-code" => "code",
            "x-s" | "x-strike" => "del",
            // A row becomes one line: drawn columns cost tokens, and break sentences apart.
            "table" | "thead" | "tbody" | "tfoot" | "tr" | "caption" => "div",
            "td" | "th" => {
                children.extend(self.bar.iter().cloned());
                "span"
            }
            "main" | "article" | "section" | "header" | "aside" | "figure" | "figcaption" | "summary" => "div",
            other => other,
        };
        name.local = plain.into();
        let cleaned = Node::new(data);
        cleaned.children.replace(children);
        Some(cleaned)
    }

    fn link(&mut self, href: &str) -> Option<Url> {
        let url = guard::parse(href, Some(self.url)).ok().filter(|_| !href.starts_with('#') && self.links < MAX_LINKS);
        url.inspect(|_| self.links += 1)
    }
}

fn is_clutter(node: &Handle) -> bool {
    let Element { name, attrs, .. } = &node.data else { return false };
    NOT_CONTENT.split(' ').any(|clutter| clutter == &*name.local)
        || attrs.borrow().iter().any(|attribute| {
            matches!(
                (&*attribute.name.local, &*attribute.value),
                ("hidden", "" | "hidden" | "true")
                    | ("aria-hidden", "true")
                    | ("role", "navigation" | "banner" | "contentinfo" | "search")
            )
        })
}

/// Takes the text out of a node, in order and without recursion.
fn leaves(node: &Handle) -> Vec<Handle> {
    let (mut found, mut pending) = (Vec::new(), vec![node.clone()]);
    while let Some(node) = pending.pop() {
        pending.extend(node.children.take().into_iter().rev().filter(|child| !is_clutter(child)));
        found.extend((!matches!(node.data, Element { .. } | html2text::Document)).then_some(node));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(html: &str) -> Result<(String, String), String> {
        title_and_text(html, &Url::parse("http://a.test/docs/").unwrap(), &CancellationToken::new())
    }

    #[test]
    fn content_stays_and_clutter_goes() {
        let (title, text) = read(
            "<title>Tides &amp; moons</title><style>p{}</style><nav>Home</nav><h1>Tides</h1><script>go()</script>\
             <p>They <b>rise</b>: see <a href=more>this</a>, <a href='javascript:go()'>that</a>.<p hidden>Psst</p>\
             <table><tr><th>Port<th>Rise<tr><td colspan=999999999>Brest<td>7 m</table><pre>a\n  b</pre><footer>Legal",
        )
        .unwrap();
        assert_eq!(title, "Tides & moons");
        for kept in ["# Tides", "They rise: see [this][1], that.", "Port | Rise |\nBrest | 7 m", "a\n  b", "docs/more"]
        {
            assert!(text.contains(kept), "{kept} in {text}");
        }
        assert!(["p{}", "Home", "go()", "Psst", "Legal"].iter().all(|gone| !text.contains(gone)), "{text}");
    }

    #[test]
    fn deep_and_unclosed_tags_keep_their_words() {
        let unclosed: String = (0..1000).map(|number| format!("<b id={number}>")).collect();
        let deep = ["<div>", "<blockquote>", "<table><td>", "<ul><li>"].map(|tag| tag.repeat(600));
        for start in deep.into_iter().chain([format!("<p>{unclosed}{}", "<p>x".repeat(1000))]) {
            assert!(read(&format!("{start}needle")).unwrap().1.contains("needle"));
        }
        assert!(read(&"<p>".repeat(MAX_TAGS_AND_LINES + 1)).unwrap_err().contains("refused"));
    }

    #[test]
    fn any_soup_of_tags_is_read() {
        let pieces: Vec<&str> = "<table>,<tr>,<td>,</table>,<ol start=-9>,<li>,<dl>,<dd>,<pre>,</pre>,<a href=x>,</a>,\
            <h1>,<sup>,<s>,<img src=a alt=b>,<math>,<br>,<!--,-->,<,界,\t,\0,&#x202e;, word"
            .split(',')
            .collect();
        let mut random = fastrand::Rng::with_seed(9);
        for _ in 0..200 {
            let html: String = (0..random.usize(..60)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            assert!(read(&html).is_ok(), "{html}");
        }
    }
}
