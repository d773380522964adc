//! Finds the simple commands of a script, wherever they stand.

use std::collections::HashMap;

use tree_sitter::{Node, Tree};

use super::command::{Step, is_option};
use super::word::{children, source, unquoted, words};
use crate::syntax::{Language, descendants};
use crate::text::pattern;

/// Of wrappers and of scripts within scripts.
const MAX_NESTING: usize = 24;
/// Of a script and those within it, together.
const MAX_BYTES: usize = 512 << 10;
/// The parser's work grows with the square of a chain's length.
const MAX_OPERATORS_IN_LINE: usize = 2000;

#[derive(Default)]
pub struct Reader {
    pub steps: Vec<Step>,
    depth: usize,
    bytes: usize,
}

/// What the syntax around a command adds to it.
#[derive(Default)]
struct Surroundings<'t> {
    redirects: Vec<Node<'t>>,
    piped: Option<String>,
}

type Around<'t> = HashMap<usize, Surroundings<'t>>;

impl Reader {
    pub fn steps_of(read: impl FnOnce(&mut Self)) -> Vec<Step> {
        let mut reader = Self::default();
        read(&mut reader);
        reader.steps
    }

    pub fn nested(&mut self, read: impl FnOnce(&mut Self)) {
        if self.depth >= MAX_NESTING {
            return self.steps.push(Step::PastLimits);
        }
        self.depth += 1;
        read(self);
        self.depth -= 1;
    }

    pub fn script(&mut self, script: &str) {
        self.bytes += script.len();
        let Some(tree) = (self.bytes <= MAX_BYTES).then(|| parse(script)).flatten() else {
            return self.steps.push(Step::PastLimits);
        };
        if tree.root_node().has_error() {
            self.steps.push(Step::Unknown("a script that does not parse"));
        }
        let mut around = Around::new();
        for node in descendants(tree.root_node()) {
            match node.kind() {
                "redirected_statement" => note_redirects(node, &mut around),
                "pipeline" => note_echoes(node, script, &mut around),
                "command" => self.simple_command(node, script, &mut around),
                "heredoc_redirect" => self.backquotes_in(node, script),
                "file_redirect" if opens_socket(node, script) => self.steps.push(Step::Unknown("a raw connection")),
                _ => {}
            }
        }
        // The grammar takes a line that starts with a backslash for more words of the command above, unless indented.
        if script.contains("\n\\") {
            self.script(&script.replace("\n\\", "\n \\"));
        }
    }

    fn simple_command<'t>(&mut self, node: Node<'t>, script: &str, around: &mut Around<'t>) {
        let Surroundings { mut redirects, piped: mut input } = around.remove(&node.id()).unwrap_or_default();
        redirects.extend(field(node, "redirect"));
        let mut parts = [field(node, "name"), field(node, "argument")].concat();
        let mut next_in_pipe = None;
        for redirect in redirects {
            // The grammar hangs the words after a redirection on the redirection.
            parts.extend(field(redirect, "destination").into_iter().skip(1).chain(field(redirect, "argument")));
            for child in children(redirect) {
                match child.kind() {
                    "heredoc_body" => input = Some(source(child, script).to_owned()),
                    "pipeline" => next_in_pipe = first_command(child),
                    _ if redirect.kind() == "herestring_redirect" => input = Some(unquoted(child, script)),
                    _ => {}
                }
            }
        }
        parts.sort_by_key(Node::start_byte);
        let words = words(&parts, script);
        if let Some(next) = next_in_pipe.filter(|_| words == ["cat"]) {
            around.entry(next.id()).or_default().piped = input.take();
        }
        self.command(&words, input.as_deref());
    }

    /// The grammar leaves backquotes in a here-document as text, though the shell runs them.
    fn backquotes_in(&mut self, heredoc: Node<'_>, script: &str) {
        let part = |kind| children(heredoc).into_iter().find(|child| child.kind() == kind);
        let is_quoted = part("heredoc_start").is_some_and(|start| source(start, script).contains(['\'', '"', '\\']));
        let Some(body) = part("heredoc_body").filter(|_| !is_quoted) else { return };
        let found = pattern!(r"(?s)\\.|`([^`]*)`").captures_iter(source(body, script));
        for inner in found.filter_map(|found| found.get(1)) {
            self.nested(|reader| reader.script(inner.as_str()));
        }
    }
}

fn parse(script: &str) -> Option<Tree> {
    if script.lines().any(|line| line.matches(['|', '&', '<']).count() > MAX_OPERATORS_IN_LINE) {
        return None;
    }
    Language::Shell.parse(script)
}

fn field<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}

fn first_command(node: Node<'_>) -> Option<Node<'_>> {
    std::iter::successors(Some(node), |node| node.named_child(0)).find(|node| node.kind() == "command")
}

/// The grammar gives the redirections of a list's last command to the whole list.
fn note_redirects<'t>(statement: Node<'t>, around: &mut Around<'t>) {
    let mut body = statement.child_by_field_name("body");
    while let Some(group) = body.filter(|node| matches!(node.kind(), "list" | "pipeline" | "negated_command")) {
        body = children(group).pop();
    }
    if let Some(command) = body {
        let redirects = children(statement).into_iter().filter(|child| child.kind().ends_with("_redirect"));
        around.entry(command.id()).or_default().redirects.extend(redirects);
    }
}

fn note_echoes<'t>(pipeline: Node<'t>, script: &str, around: &mut Around<'t>) {
    let stages: Vec<Node> = children(pipeline).into_iter().filter(Node::is_named).collect();
    for (writer, reader) in stages.iter().zip(stages.iter().skip(1)) {
        if writer.child_by_field_name("name").is_some_and(|name| source(name, script) == "echo") {
            let text = words(&field(*writer, "argument"), script).into_iter().skip_while(|word| is_option(word));
            around.entry(reader.id()).or_default().piped = Some(text.collect::<Vec<_>>().join(" "));
        }
    }
}

fn opens_socket(redirect: Node<'_>, script: &str) -> bool {
    let target = redirect.child_by_field_name("destination").map(|node| unquoted(node, script));
    target.is_some_and(|path| path.starts_with("/dev/tcp/") || path.starts_with("/dev/udp/"))
}
