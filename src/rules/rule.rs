//! One rule, and the commands that it covers.

use std::fmt;

use globset::{Glob, GlobMatcher};

use super::command::{Command, file_name, from_subcommand, is_option, program, valued_options};

const MAX_RULE_BYTES: usize = 1000;

pub struct Rule {
    text: String,
    program: GlobMatcher,
    arguments: Vec<GlobMatcher>,
}

/// How much a rule spells out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Specificity {
    words: usize,
    characters: usize,
}

impl Specificity {
    pub fn of(rule: &str) -> Self {
        let literal = rule.replace(['*', '?'], "");
        Self { words: literal.split_whitespace().count(), characters: literal.split_whitespace().map(str::len).sum() }
    }
}

impl Rule {
    /// The error completes "the rule …".
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.len() > MAX_RULE_BYTES {
            return Err(format!("is longer than {MAX_RULE_BYTES} bytes"));
        }
        let mut words = shell_words::split(text).map_err(|_| "has an open quote")?;
        if words.iter().any(|word| matches!(word.as_str(), "|" | "||" | "&&" | ";")) {
            return Err("holds several commands".into());
        }
        // Any words may follow a rule, or none.
        while words.len() > 1 && words.last().is_some_and(|word| word == "*") {
            words.pop();
        }
        let glob = |word: &str| {
            let glob = Glob::new(word).map_err(|cause| format!("has a bad glob ({})", cause.kind()))?;
            // Unlike a single matcher, a set reports a pattern that is too complex.
            globset::GlobSet::new([&glob]).map_err(|_| "has too complex a glob")?;
            Ok::<_, String>(glob.compile_matcher())
        };
        let (program, arguments) = words.split_first().ok_or("is empty")?;
        Ok(Self {
            text: text.to_owned(),
            program: glob(program.trim_start_matches("./"))?,
            arguments: arguments.iter().map(|word| glob(word)).collect::<Result<_, _>>()?,
        })
    }

    pub fn specificity(&self) -> Specificity {
        Specificity::of(&self.text)
    }

    /// As an allow or network rule: the words must lead.
    pub fn permits(&self, command: &Command) -> bool {
        command.calls().any(|(path, arguments)| {
            self.names(path) && (self.leads(arguments) || self.leads(from_subcommand(path, arguments)))
        })
    }

    /// As an ask or deny rule, which another order of the options must not escape.
    pub fn restricts(&self, command: &Command) -> bool {
        if command.is_wrapper && self.specificity().words == 0 {
            return false;
        }
        self.permits(command)
            || command.calls().any(|(path, arguments)| {
                self.names(path) && self.finds_options(arguments) && self.finds_operands(path, arguments)
            })
    }

    fn names(&self, path: &str) -> bool {
        [path.trim_start_matches("./"), file_name(path), program(path)].iter().any(|name| self.program.is_match(name))
    }

    fn leads(&self, words: &[String]) -> bool {
        self.arguments.len() <= words.len() && self.arguments.iter().zip(words).all(|(glob, word)| glob.is_match(word))
    }

    fn finds_options(&self, words: &[String]) -> bool {
        let given = || words.iter().take_while(|word| *word != "--");
        let has_letter = |letter| given().filter_map(|word| letters(word)).any(|group| group.contains(letter));
        self.arguments.iter().filter(|glob| is_option(glob.glob().glob())).all(|glob| {
            given().any(|word| glob.is_match(word) || word.split_once('=').is_some_and(|(key, _)| glob.is_match(key)))
                || letters(glob.glob().glob()).is_some_and(|group| group.chars().all(has_letter))
        })
    }

    fn finds_operands(&self, path: &str, words: &[String]) -> bool {
        let words = if valued_options(program(path)).is_some() { from_subcommand(path, words) } else { words };
        let mut wanted = self.arguments.iter().filter(|glob| !is_option(glob.glob().glob())).peekable();
        let mut may_be_value = false;
        for word in words {
            if !is_option(word) && wanted.next_if(|glob| glob.is_match(word)).is_none() && !may_be_value {
                break;
            }
            may_be_value = is_option(word) && !word.contains('=');
        }
        wanted.peek().is_none()
    }
}

/// The letters of a group of short options such as `-rf`.
fn letters(word: &str) -> Option<&str> {
    word.strip_prefix('-').filter(|group| group.chars().all(|letter| letter.is_ascii_alphabetic()))
}

impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}
