//! What a script comes down to, and how a command's words are read.

use std::fmt;
use std::rc::Rc;

use crate::text::{pattern, title};

pub enum Step {
    Run(Command),
    /// Describes something whose effect the script does not show.
    Unknown(&'static str),
    PastLimits,
}

pub struct Command {
    /// Its own words, then those of what launches it: `pip list`, `python -m pip list`. None is empty.
    pub spellings: Vec<Rc<[String]>>,
    /// It only starts other commands, which are steps of their own.
    pub is_wrapper: bool,
}

impl Step {
    pub fn is_harmless(&self) -> bool {
        matches!(self, Self::Run(command) if command.is_wrapper || super::defaults::is_harmless(command))
    }
}

impl fmt::Display for Step {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Run(command) => command.fmt(formatter),
            Self::Unknown(what) => formatter.write_str(what),
            Self::PastLimits => formatter.write_str("a script this long or this deeply nested"),
        }
    }
}

impl Command {
    /// Each spelling as the program's path and its arguments.
    pub fn calls(&self) -> impl Iterator<Item = (&str, &[String])> {
        self.spellings.iter().filter_map(|words| words.split_first()).map(|(path, rest)| (path.as_str(), rest))
    }
}

impl fmt::Display for Command {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = self.spellings.last().into_iter().flat_map(|words| words.iter().take(20));
        let words: Vec<String> = words.map(|word| word.chars().take(100).collect()).collect();
        write!(formatter, "`{}`", title(&words.join(" ").replace(char::is_control, " "), 100))
    }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

/// The name without folder or version: `/usr/bin/pip3.12` is `pip`.
pub fn program(path: &str) -> &str {
    let name = file_name(path);
    if pattern!(r"^(?:pip|python)[0-9.]+$").is_match(name) {
        name.trim_end_matches(|character: char| !character.is_alphabetic())
    } else {
        name
    }
}

pub fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

pub fn is_option(word: &str) -> bool {
    word.len() > 1 && word.starts_with(['-', '+'])
}

/// What follows the leading options. `valued` lists those that take the next word.
pub fn after_options<'w>(mut words: &'w [String], valued: &str) -> &'w [String] {
    while let Some((first, rest)) = words.split_first().filter(|(first, _)| is_option(first)) {
        if first == "--" {
            return rest;
        }
        words = if is_among(first, valued) { rest.get(1..).unwrap_or_default() } else { rest };
    }
    words
}

/// The options that take a value before the subcommand, for the programs whose options are known.
pub fn valued_options(program: &str) -> Option<&'static str> {
    Some(match program {
        "git" => "-C -c --git-dir --work-tree --namespace --config-env --attr-source",
        "cargo" => "-C -Z --config --color",
        "go" => "-C",
        "pip" => "--python --proxy --log --cache-dir --timeout --retries --cert --trusted-host",
        "uv" | "poetry" => "-C -P --directory --project --cache-dir --config-file --color",
        "npm" => "-C -w --prefix --workspace --registry --cache --loglevel",
        "pnpm" | "yarn" => "-C -F --dir --filter --cwd --registry",
        _ => return None,
    })
}

pub fn from_subcommand<'w>(path: &str, arguments: &'w [String]) -> &'w [String] {
    after_options(arguments, valued_options(program(path)).unwrap_or_default())
}
