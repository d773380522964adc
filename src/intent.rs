//! What the words of an objective or task ask for, as far as plain rules can tell. Most know only English.

use crate::path::RelPath;
use crate::text::{mentions, pattern};

#[derive(Debug, Clone)]
pub struct Intent {
    words: String,
    /// In lower case, without what is negated.
    affirmed: String,
}

impl Intent {
    pub fn of(words: &str) -> Self {
        let words = pattern!(r"https?://[^ \n]+").replace_all(words, "").into_owned();
        let affirmed =
            pattern!(r"(?:without|not|n't|never) [a-z]+").replace_all(&words.to_lowercase(), "").into_owned();
        Self { words, affirmed }
    }

    /// Whether a word begins with one of `stems`.
    pub fn says(&self, stems: &[&str]) -> bool {
        let starts_word = |at: usize| !self.affirmed[..at].ends_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
        stems.iter().any(|stem| self.affirmed.match_indices(stem).any(|(at, _)| starts_word(at)))
    }

    pub fn begins_with(&self, verbs: &[&str]) -> bool {
        self.affirmed.split_whitespace().find(|word| *word != "please").is_some_and(|first| verbs.contains(&first))
    }

    /// Nothing but questions, none of them a polite request. When in doubt, it is not.
    pub fn is_plain_question(&self) -> bool {
        let words = self.words.trim().to_lowercase().replace('’', "'");
        let changes = "add|fix|make|write|create|implement|change|update|remove|delete|rename|refactor|move|replace|build|\
            install|upgrade|convert|improve|correct|repair|solve|resolve|patch|run|put|get|drop|rewrite|clean|speed";
        let is_change = |word: &str| changes.split('|').any(|verb| verb == word);
        let is_request = pattern!(
            r"(?-u:\b)(?:you|please|fix|let's|if (?:so|not)|(?:how|what) about|what if|why (?:not|don't)|chance|possible|way to|ok|okay)(?-u:\b)"
        );
        let only_asks = |sentence: &str| {
            let all: Vec<&str> = sentence.split([' ', ',', '?', '\'']).filter(|word| !word.is_empty()).collect();
            let second_clause = pattern!(r"[,;:—]| (?:-|and|then|so) ").splitn(sentence, 2).nth(1).unwrap_or_default();
            match all.first().copied().unwrap_or_default() {
                // "When it is empty, return 0?" sets a condition.
                "when" | "where" if sentence.contains(',') => false,
                "what" | "why" | "how" | "which" | "where" | "when" | "who" | "whose" => {
                    !second_clause.split([' ', '?']).any(is_change)
                }
                "is" | "are" | "does" | "did" | "was" | "were" => !all.iter().any(|word| is_change(word)),
                _ => false,
            }
        };
        let mut sentences = pattern!(r"(?s).+?(?:[.!?]\s+|\n+|$)").find_iter(&words).map(|found| found.as_str().trim());
        !words.is_empty()
            && !is_request.is_match(&words)
            && sentences.all(|sentence| sentence.ends_with('?') && only_asks(sentence))
    }

    pub fn asks_removal(&self) -> bool {
        const STEMS: &str = "remov delet drop eras clean clear tidy prun strip purg rid renam replac rewrit refactor restructur \
            merg inlin move moving split extract migrat simplif consolidat dedup \
            entfern lösch umbenenn supprim elimin borra удал переимен 删 移除 重命名 削除 삭제";
        // "A function that removes duplicates" describes the new code, and asks for no removal.
        let describing = pattern!(r"(?:that|which|(?:function|method|script|program|helper) (?:to|for)) [a-z]+");
        let asking = Self { words: String::new(), affirmed: describing.replace_all(&self.affirmed, "").into_owned() };
        asking.says(&STEMS.split(' ').collect::<Vec<_>>())
    }

    pub fn handles_files(&self) -> bool {
        self.says(&["move", "copy", "delete", "remove", "rename", "folder", "director"])
            && (self.says(&["file", "folder", "director"]) || !self.files().is_empty())
            && !self.says(&["write", "add ", "fix"])
            && !self
                .says(&["function", "method", "class", "script", "program", "line", "variable", "comment", "import"])
    }

    pub fn runs_something(&self) -> bool {
        self.says(&["run", "execute", "install", "executable", "command ", "shell"])
    }

    /// Something to run from a shell.
    pub fn asks_for_a_program(&self) -> bool {
        self.says(&["script", "command-line", "command line", "print"]) && !self.says(&["function", "method"])
    }

    /// Definitions for other code to use, and nothing that runs by itself.
    pub fn asks_for_a_library(&self) -> bool {
        self.says(&["function", "class", "method"])
            && !self.says(&["script", "program", "print", "run", "main", "call", "example", "demo"])
    }

    pub fn asks_for_tests(&self) -> bool {
        pattern!(r"(?:add|write|create|with|and|update|extend)(?: [a-z]+){0,3} (?:unit.?)?tests?(?:[^a-z]|$)")
            .is_match(&self.affirmed)
    }

    /// New tests, and no change to those that exist.
    pub fn only_adds_tests(&self) -> bool {
        const CHANGES: &str =
            "fix updat chang adjust adapt correct edit modif amend expect instead fixture helper import";
        self.begins_with(&["add", "append", "write", "create"])
            && Self::of(&self.affirmed.replace("test_", "")).asks_for_tests()
            && !self.asks_removal()
            && !self.says(&CHANGES.split(' ').collect::<Vec<_>>())
    }

    pub fn names(&self, name: &str) -> bool {
        // The name of an `impl Trait for Type` has several words.
        name.split([' ', '<', ':'])
            .filter(|word| !matches!(*word, "impl" | "for"))
            .any(|word| mentions(&self.words, word))
    }

    /// A request to remove covers the definitions that it names, or any if it names none of `siblings`.
    pub fn lets_vanish<'a>(&self, name: &str, siblings: impl IntoIterator<Item = &'a str>) -> bool {
        self.asks_removal() && (self.names(name) || !siblings.into_iter().any(|sibling| self.names(sibling)))
    }

    /// Stricter, for a reply that may merely have left the definition out.
    pub fn asks_to_drop(&self, name: &str) -> bool {
        self.asks_removal() && (self.names(name) || self.says(&["unused", "dead code", "obsolete", "from scratch"]))
    }

    /// Extensions that stand alone, as in "every .tmp file".
    pub fn extensions(&self) -> Vec<&str> {
        pattern!(r"(?:^|[ *])\.([a-z0-9]{1,5})(?-u:\b)")
            .captures_iter(&self.words)
            .filter_map(|found| Some(found.get(1)?.as_str()))
            .collect()
    }

    /// The file names among the words, in order.
    pub fn files(&self) -> Vec<RelPath> {
        let mut files = Vec::new();
        for word in pattern!(r"[A-Za-z0-9_./-]+").find_iter(&self.words).map(|word| word.as_str().trim_end_matches('.'))
        {
            let is_product = pattern!(r"^(?:Node|Vue|Next|Nuxt|React|Express|Three|Chart|D3|node)\.js$").is_match(word);
            let file = RelPath::parse(word)
                .ok()
                .filter(|path| !path.stem().is_empty() && path.has_usual_extension() && !is_product);
            files.extend(file.filter(|path| !files.contains(path)));
        }
        files
    }

    /// The names of functions and classes that the words spell out.
    pub fn definitions(&self) -> impl Iterator<Item = &str> {
        let spelled = pattern!(
            r"([A-Za-z_][A-Za-z0-9_]{2,})\([a-z)]|(?:class|function|method|named|called) `?([a-z]+[_A-Z][A-Za-z0-9_]+|[A-Z][a-z][A-Za-z0-9]+)(?:[^.A-Za-z0-9_]|\. |\.?$)"
        );
        spelled.captures_iter(&self.words).filter_map(|found| found.get(1).or(found.get(2))).map(|name| name.as_str())
    }

    /// The word before "to" in a request to rename.
    pub fn renamed(&self) -> Option<&str> {
        let phrase = pattern!(
            r"[Rr]ename [^.]*?([A-Za-z_][A-Za-z0-9_]*)(?:\(\))?[`'\x22]? (?:(?:function|method|class|variable|constant) )?(?:in [^ ]+ )?(?:to|as|into) "
        );
        Some(phrase.captures(&self.words)?.get(1)?.as_str())
    }

    /// The sentences about one of several files. Each belongs to the first file that it names, or
    /// else to the file before; those before any file belong to all.
    pub fn about(&self, file: &RelPath, among: &[RelPath]) -> Option<String> {
        let (mut subject, mut own, mut has_own) = (None, String::new(), false);
        for sentence in pattern!(r"(?s).+?(?:[.!?;]\s+|\n+|$)").find_iter(&self.words).map(|found| found.as_str()) {
            let named: Vec<RelPath> =
                Self::of(sentence).files().into_iter().filter(|path| among.contains(path)).collect();
            subject = named.first().cloned().or(subject);
            has_own |= subject.as_ref() == Some(file);
            if subject.as_ref().is_none_or(|subject| subject == file) {
                own.push_str(sentence);
            }
        }
        has_own.then(|| own.trim().to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_question_is_one() {
        let questions = "How does add() in a.py work?|What's the rate? Where is it set?|Does the shop use a cache?";
        let requests = "Can you fix X?|Why does it crash? Fix it.|Why not add a flag?|How about a cache?|Add a flag?|\
            Is it possible to add a flag?|What breaks, and can we repair it?|When it is empty, return 0|Could we drop it?|\
            Where is the typo, and correct it?|Is it time to rename a.py?|When it is empty, return 0?|";
        questions.split('|').for_each(|words| assert!(Intent::of(words).is_plain_question(), "{words}"));
        requests.split('|').for_each(|words| assert!(!Intent::of(words).is_plain_question(), "{words}"));
    }

    #[test]
    fn adding_tests_is_told_from_changing_them() {
        let adding = "Add a test for empty input|Write unit tests for parse(), without changing the others";
        let changing =
            "Update the tests|Add a test and fix the old one|Add tests, and remove test_a|Add a case to test_a";
        adding.split('|').for_each(|words| assert!(Intent::of(words).only_adds_tests(), "{words}"));
        changing.split('|').for_each(|words| assert!(!Intent::of(words).only_adds_tests(), "{words}"));
    }

    #[test]
    fn each_file_gets_its_own_sentences() {
        let intent = Intent::of(
            "Use Node.js. In a.js put one(). Keep it short. Then src/b.js calls a.js, see https://example.com/c.js",
        );
        let files = intent.files();
        assert_eq!(files.iter().map(RelPath::as_str).collect::<Vec<_>>(), ["a.js", "src/b.js"]);
        assert_eq!(intent.about(&files[0], &files).unwrap(), "Use Node.js. In a.js put one(). Keep it short.");
        assert_eq!(intent.about(&files[1], &files).unwrap(), "Use Node.js. Then src/b.js calls a.js, see");
    }
}
