//! The code writer and the code refactor. Each understands the other's reply form too.

use std::ops::Range;

use serde_json::json;

use super::{Briefing, Prompt, Prompts, Role, reply};
use crate::checklist::{Agent, WorkKind};
use crate::edit::{Ambiguity, Block, Meaning, Neighbour, TextFile, confine, polish};
use crate::error::{Refusable, Result, refuse};
use crate::model::Reply;
use crate::path::RelPath;
use crate::prose;
use crate::syntax::Language;
use crate::text::mentions;
use crate::workspace::FileEdit;

const MARK: char = '\u{feff}';

/// The task's file as the worker saw it.
#[derive(Debug, Clone)]
pub struct Target {
    pub path: RelPath,
    /// `None` for a new file.
    pub bytes: Option<Vec<u8>>,
    pub shown: Range<usize>,
    /// Set where forgotten imports are to be added.
    pub neighbours: Option<Vec<Neighbour>>,
}

pub fn prompt(prompts: &Prompts, agent: Agent, briefing: &Briefing, path: &RelPath) -> Result<Prompt> {
    let language = Language::of(path);
    let arguments = language.and_then(Language::arguments);
    // A test that runs a script names its file. Others call what the file defines.
    let is_called = !briefing.tests.is_empty() && !briefing.tests.iter().any(|test| mentions(test, path.name()));
    let has_functions = is_called || !prose::functions(&briefing.task).is_empty();
    let is_program = arguments.is_some() && briefing.kind == Some(WorkKind::Script) && !has_functions;
    let own = json!({
        "path": path,
        "renaming": false,
        "language": language.map_or("", Language::tag),
        "program": is_program,
        "arguments": arguments.filter(|_| is_program),
    });
    let mut prompt = prompts.fill(Role::Worker(agent), briefing, own)?;
    prompt.ends_with_block = language.filter(|_| prompts.tuning.stops_after_code);
    let is_library = is_called || briefing.kind == Some(WorkKind::Edit);
    prompt.ends_at_examples =
        prompts.tuning.stops_after_code && is_library && briefing.current.is_none() && !path.is_test();
    Ok(prompt)
}

/// The worker whose reply is read.
pub trait Author {
    /// The words of its task.
    fn task(&self) -> &str;
    /// The words whose definitions are the only ones that it may reword, if there is such a limit.
    fn scope(&self) -> Option<String>;
    /// `None` is no answer.
    fn ask(&self, ambiguity: &Ambiguity) -> Result<Option<Meaning>>;
    /// Its block left these out, and they stay although it did not say that they should.
    fn kept_unasked(&self, path: &RelPath, names: &[String]) -> Result<()>;
}

pub fn read(reply: &Reply, target: &Target, author: &dyn Author) -> Refusable<FileEdit> {
    edit(reply::answer(reply)?, target, author)
}

pub(super) fn edit(answer: &str, target: &Target, author: &dyn Author) -> Refusable<FileEdit> {
    let Target { path, bytes, shown, neighbours } = target;
    let mut file =
        TextFile::decode(bytes.as_deref().unwrap_or_default()).ok_or_else(|| format!("{path} is not a text file"))?;
    let edited = if let Some(code) = block_in(answer, target, &file.text) {
        let code = code?;
        let code = code.strip_prefix(MARK).filter(|_| bytes.is_some()).unwrap_or(&code);
        if code.trim().is_empty() && !file.text.trim().is_empty() {
            return refuse("the code block is empty");
        }
        let (language, task, ask) = (Language::of(path), author.task(), &|ambiguity: &Ambiguity| author.ask(ambiguity));
        let (placed, kept) = Block { code, path, language, shown: shown.clone(), task, ask }.place_in(&file.text)?;
        if !kept.is_empty() {
            author.kept_unasked(path, &kept)?;
        }
        placed
    } else if file.has_mark() && answer.contains(&format!("SEARCH\n{MARK}")) {
        // An edit that quotes the byte-order mark also says whether it stays.
        let edited = reply::apply_edits(answer, &format!("{MARK}{}", file.text))?;
        if !edited.starts_with(MARK) {
            file.drop_mark();
        }
        edited
    } else {
        reply::apply_edits(answer, &file.text)?
    };
    let scope = Language::of(path).zip(author.scope());
    let edited = scope.map(|(language, words)| confine(language, &file.text, &edited, &words)).unwrap_or(edited);
    let edited = neighbours.as_ref().map(|neighbours| polish(path, &file.text, &edited, neighbours)).unwrap_or(edited);
    Ok(FileEdit::Write { path: path.clone(), base: bytes.clone(), content: file.encode(&edited)? })
}

/// `None` where the answer is edits. A file may well be about edit markers, and then its block begins as a file does.
fn block_in(answer: &str, target: &Target, text: &str) -> Option<Result<String, String>> {
    let block = || reply::code_block(answer, &target.path, text);
    let markers = |text: &str| text.lines().filter(|line| reply::starts_edit(line)).count();
    if markers(answer) == 0 {
        return Some(block());
    }
    let code = block().ok().filter(|code| markers(code) == markers(answer))?;
    let first = code.lines().next().filter(|line| !reply::starts_edit(line) && line.trim() != target.path.as_str())?;
    let is_file = target.bytes.is_none() || (text.lines().next() == Some(first) && !first.trim().is_empty());
    is_file.then_some(Ok(code))
}
