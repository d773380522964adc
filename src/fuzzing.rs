//! What the fuzzer drives: the parsers of a model's output. Any panic is a finding. `fuzz/run` starts it.

use serde_json::json;

use crate::agents::code::{Author, Target};
use crate::agents::{change, code, lenient_json, planner};
use crate::config::Api;
use crate::edit::{Ambiguity, Meaning, TextFile};
use crate::error::Result;
use crate::model::http::Assembly;
use crate::model::{Reply, ToolSpec, read_calls};
use crate::path::RelPath;
use crate::rules::{Class, CommandRules};

/// Parts the file from the reply in an input of `edit`.
const SEPARATOR: &str = "\n~~~~\n";

pub fn fuzz_target(name: &str) -> Option<fn(&[u8])> {
    Some(match name {
        "reply" => |bytes| reply(&String::from_utf8_lossy(bytes)),
        "edit" => edit,
        "stream" => stream,
        "command" => |bytes| command(&String::from_utf8_lossy(bytes)),
        _ => return None,
    })
}

struct NewFiles;

impl change::Files for NewFiles {
    fn target(&self, path: &str, _: bool) -> Result<Target, String> {
        Ok(Target { path: RelPath::parse(path)?, bytes: None, shown: 0..0, neighbours: None })
    }
}

/// Has the first thing removed that its block leaves out.
struct Terse;

impl Author for Terse {
    fn task(&self) -> &str {
        "Change it"
    }

    fn scope(&self) -> Option<String> {
        Some(self.task().to_owned())
    }

    fn ask(&self, ambiguity: &Ambiguity) -> Result<Option<Meaning>> {
        Ok(ambiguity.left_out.first().map(|name| Meaning::Without(vec![name.clone()])))
    }

    fn kept_unasked(&self, _: &RelPath, _: &[String]) -> Result<()> {
        Ok(())
    }
}

fn reply(text: &str) {
    let _ = (lenient_json(text), planner::read_checklist(text, 500));
    let reply = Reply { text: text.to_owned(), ..Reply::default() };
    change::read(&reply, None, &NewFiles, &Terse);
    let tool = ToolSpec { name: "run".to_owned(), description: String::new(), parameters: json!({}) };
    assert!(text.starts_with(&read_calls(reply, &[tool]).text));
}

/// The input is a file's name on a line of its own, its content, and a reply.
fn edit(bytes: &[u8]) {
    if let Some(file) = TextFile::decode(bytes) {
        assert!(file.encode(&file.text).ok().is_none_or(|again| again == bytes), "an unedited file has changed");
    }
    let text = String::from_utf8_lossy(bytes);
    let Some((name, (file, answer))) =
        text.split_once('\n').and_then(|(name, rest)| Some((name, rest.split_once(SEPARATOR)?)))
    else {
        return;
    };
    let Ok(path) = RelPath::parse(name) else { return };
    let (lines, reply) = (file.lines().count(), Reply { text: answer.to_owned(), ..Reply::default() });
    for (shown, neighbours) in [(0..lines, None), (lines / 3..lines - lines / 3, Some(Vec::new()))] {
        let target = Target { path: path.clone(), bytes: Some(file.into()), shown, neighbours };
        let _ = code::read(&reply, &target, &Terse);
    }
}

/// The input is one chunk after another.
fn stream(bytes: &[u8]) {
    for api in [Api::Chat, Api::Responses, Api::Messages, Api::Gemini] {
        let mut assembly = Assembly::default();
        let mut chunks = serde_json::Deserializer::from_slice(bytes).into_iter().map_while(Result::ok);
        if chunks.all(|chunk| assembly.add(api, &chunk).is_ok()) {
            let text = assembly.text().to_owned();
            assert!(assembly.finish("origin").ok().is_none_or(|reply| reply.text == text));
        }
    }
}

fn command(script: &str) {
    let rules = CommandRules { deny: vec!["forbidden".to_owned()], ..CommandRules::default() };
    rules.class_of(script);
    let class = rules.class_of(&format!("forbidden\n{script}"));
    assert!(!matches!(class, Class::Allow { .. }), "what follows a denied command has made it allowed");
}

#[test]
fn the_seeds_and_past_findings_pass() {
    for name in ["reply", "edit", "stream", "command"] {
        let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/seeds").join(name);
        let mut inputs =
            folder.read_dir().unwrap().map(|entry| std::fs::read(entry.unwrap().path()).unwrap()).peekable();
        assert!(inputs.peek().is_some(), "{name} has no seeds");
        inputs.for_each(|input| fuzz_target(name).unwrap()(&input));
    }
}
